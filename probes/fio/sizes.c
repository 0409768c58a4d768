/* fio's rules for offset, size, filesize and io_size. */
#include <inttypes.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/fio/jobs.h"
#include "probes/shared/trace/trace.h"

static uint64_t zone_bytes(const struct job_spec *spec, const struct data_file *file)
{
    return file->target && file->target->zoning.count ? file->target->zoning.zone_bytes
                                                      : spec->zonesize;
}

static uint64_t product(uint64_t a, uint64_t b)
{
    return b && a > ENDLESS_BYTES / b ? ENDLESS_BYTES : a * b;
}

static uint64_t percent_of(uint64_t whole, uint64_t percent)
{
    return whole / 100 * percent + whole % 100 * percent / 100;
}

static uint64_t absolute_bytes(struct quantity quantity, uint64_t zone)
{
    return quantity.zones ? product(quantity.zones, zone) : quantity.bytes;
}

static uint64_t offset_bytes(struct quantity quantity, const struct job_spec *spec,
                             const struct data_file *file)
{
    return quantity.percent ? percent_of(file->size_bytes, quantity.percent)
                            : absolute_bytes(quantity, zone_bytes(spec, file));
}

static uint64_t start_of(const struct fio_job *job, const struct data_file *file)
{
    const struct job_spec *spec = job->spec;
    if (spec->file_append && file->regular)
        return file->size_bytes;
    const uint64_t start = offset_bytes(spec->offset, spec, file) +
                           product(offset_bytes(spec->offset_increment, spec, file), job->copy);
    const uint64_t step = spec->offset_align ? spec->offset_align : spec_least_size(spec);
    return spec->offset.percent || spec->offset_increment.percent ? divide_up(start, step) * step
                                                                  : start;
}

/* A file that is within filesize keeps its size. */
static uint64_t choose_file_size(const struct fio_job *job, uint32_t index)
{
    const struct bounds sizes = job->spec->filesize;
    const uint64_t own = job->extents[index].file->size_bytes;
    if (sizes.low <= own && own <= sizes.high)
        return own;
    struct random random = {derive_key(job->seed, UINT64_MAX - index)};
    const uint64_t drawn = sizes.low + random_below(&random, sizes.high - sizes.low + 1);
    return max_u64(sizes.low, round_down(drawn, spec_all_sizes(job->spec).low));
}

static uint64_t length_of(const struct fio_job *job, uint32_t index)
{
    const struct job_spec *spec = job->spec;
    const struct data_file *file = job->extents[index].file;
    const uint64_t offset = job->extents[index].offset;
    const uint64_t size = absolute_bytes(spec->size, zone_bytes(spec, file));
    uint64_t end = file->size_bytes;
    if (spec->filesize.low)
        end = choose_file_size(job, index);
    else if (size)
        end = offset + size / job->extent_count;
    else if (spec->fill_device && file->regular && !spec->size.percent)
        end = ENDLESS_BYTES;
    uint64_t length = end - min_u64(end, offset);
    if (spec->size.percent % 100)
        length =
            round_down(min_u64(length, percent_of(end, spec->size.percent)), spec_least_size(spec));
    const uint64_t rest = file->size_bytes - min_u64(file->size_bytes, offset);
    const bool bounded = !file->regular && file->size_bytes > 0 && spec->ioengine != ENGINE_NULL;
    return bounded ? min_u64(length, rest) : length;
}

static bool keep_to_zones(const struct job_spec *spec, struct extent *extent, struct error *error)
{
    const struct data_file *file = extent->file;
    const uint64_t zone = zone_bytes(spec, file);
    if (zone == 0)
        return fail_usage(error, "%s has no zones: give zonesize, and they are emulated",
                          file->path);
    if (spec->zonesize && spec->zonesize != zone)
        return fail_usage(error, "the zones of %s are %s: remove zonesize", file->path,
                          show_bytes(zone).text);
    const uint64_t start = divide_up(extent->offset, zone) * zone;
    const uint64_t end = round_down(extent->offset + extent->length, zone);
    extent->offset = start;
    extent->length = end - min_u64(start, end);
    return (extent->length > 0 && zone >= spec_all_sizes(spec).high) ||
           fail_usage(error, "the range must hold a whole zone of %s, and a zone a request",
                      show_bytes(zone).text);
}

/* fio lets the last request in sequence go past `size`. Here only a read may. */
static void finish_last_read(const struct job_spec *spec, struct extent *extent)
{
    const uint64_t step = spec_all_sizes(spec).low, whole = divide_up(extent->length, step) * step;
    if (!spec_modifies(spec_pattern(spec)) && !spec->rw.random && !spec->zonemode &&
        extent->offset + whole <= extent->file->size_bytes)
        extent->length = whole;
}

static bool too_short(const struct fio_job *job, const struct extent *extent, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (extent->file->size_bytes == 0 && !spec->filesize.low && !spec->size.bytes &&
        !spec->size.zones)
        return fail_usage(error, "%s %s, so it needs size=, such as size=1g",
                          job_touches_files(job) ? extent->file->path
                          : spec->to_dev_null    ? "/dev/null"
                                                 : "the null engine",
                          extent->file->existed || !job_touches_files(job) ? "has no size"
                                                                           : "does not exist");
    return fail_usage(error,
                      "it has %" PRIu64 " bytes of %s from offset %" PRIu64
                      ", less than one request: raise size, or lower bs or offset",
                      extent->length, extent->file->path, extent->offset);
}

/* Only the log's own writes lengthen a file. */
static bool size_by_iolog(struct fio_job *job, struct error *error)
{
    const struct trace *trace = job->spec->trace;
    for (size_t i = 0; i < trace->file_count; i++) {
        struct extent *extent = &job->extents[job->spec->replay_redirect ? 0 : i];
        const struct data_file *file = extent->file;
        extent->length = max_u64(max_u64(1, extent->length), trace->files[i].size_bytes);
        if (extent->length > file->size_bytes && job_touches_files(job) &&
            (!file->regular || job->spec->rw.does[DIRECTION_READ]))
            return fail_usage(error,
                              "its read_iolog needs %s of %s, which has %s: name a larger one with "
                              "replay_redirect",
                              show_bytes(extent->length).text, file->path,
                              show_bytes(file->size_bytes).text);
    }
    for (size_t op = 0; op < OPERATION_COUNT; op++)
        job->size_bytes = job->amount_bytes += trace->ops[op].bytes;
    return true;
}

bool job_size(struct fio_job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (spec->trace)
        return size_by_iolog(job, error);
    const uint64_t share = spec->io_size.percent ? spec->io_size.percent : 100;
    uint64_t total = 0;
    for (uint32_t i = 0; i < job->extent_count; i++) {
        struct extent *extent = &job->extents[i];
        extent->offset = start_of(job, extent->file);
        extent->length = length_of(job, i);
        if (spec->zonemode == ZONES_ZBD && !keep_to_zones(spec, extent, error))
            return false;
        if (extent->length < spec_all_sizes(spec).low)
            return too_short(job, extent, error);
        total = min_u64(ENDLESS_BYTES, total + percent_of(extent->length, share));
        finish_last_read(spec, extent);
    }
    const uint64_t amount = absolute_bytes(spec->io_size, zone_bytes(spec, job->extents[0].file));
    const bool sized = spec->size.bytes && spec->zonemode != ZONES_ZBD;
    job->size_bytes = sized ? min_u64(spec->size.bytes, total) : total;
    job->amount_bytes = amount ? amount : job->size_bytes;
    return total >= spec_least_size(spec) ||
           fail_usage(error, "io_size is less than one request: raise it");
}

struct bounds extent_reach(const struct fio_job *job, const struct extent *extent)
{
    const uint64_t end = extent->offset + extent->length;
    return (struct bounds){extent->offset, job->spec->zonemode == ZONES_STRIDED
                                               ? max_u64(end, extent->file->size_bytes)
                                               : end};
}
