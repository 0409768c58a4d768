/* fio's rules for offset, size, filesize and io_size. */
#include <inttypes.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/fio/jobs.h"

static uint64_t zone_bytes(const struct job_spec *spec, const struct data_file *file)
{
    return file->target && file->target->zoning.count ? file->target->zoning.zone_bytes
                                                      : spec->zonesize;
}

static uint64_t product(uint64_t a, uint64_t b)
{
    return b && a > ENDLESS_BYTES / b ? ENDLESS_BYTES : a * b;
}

static uint64_t in_bytes(struct amount amount, uint64_t whole_bytes, uint64_t zone)
{
    if (amount.unit == AMOUNT_PERCENT)
        return whole_bytes / 100 * amount.value + whole_bytes % 100 * amount.value / 100;
    return amount.unit == AMOUNT_ZONES ? product(amount.value, zone) : amount.value;
}

static uint64_t start_of(const struct fio_job *job, const struct data_file *file)
{
    const struct job_spec *spec = job->spec;
    const uint64_t zone = zone_bytes(spec, file);
    const uint64_t start =
        in_bytes(spec->offset, file->size_bytes, zone) +
        product(in_bytes(spec->offset_increment, file->size_bytes, zone), job->copy);
    const uint64_t step = spec->offset_align ? spec->offset_align : spec_all_sizes(spec).low;
    const bool relative =
        spec->offset.unit == AMOUNT_PERCENT || spec->offset_increment.unit == AMOUNT_PERCENT;
    return relative ? divide_up(start, step) * step : start;
}

static uint64_t draw_file_size(const struct fio_job *job, uint32_t index)
{
    const struct bounds sizes = job->spec->filesize;
    if (sizes.low == sizes.high)
        return sizes.low;
    struct random random = {derive_key(job->seed, UINT64_MAX - index)};
    const uint64_t drawn = sizes.low + random_below(&random, sizes.high - sizes.low + 1);
    return max_u64(sizes.low, round_down(drawn, spec_all_sizes(job->spec).low));
}

static uint64_t length_of(const struct fio_job *job, uint32_t index)
{
    const struct job_spec *spec = job->spec;
    const struct extent *extent = &job->extents[index];
    const struct data_file *file = extent->file;
    const uint64_t rest = file->size_bytes - min_u64(file->size_bytes, extent->offset);
    const uint64_t size = in_bytes(spec->size, file->size_bytes, zone_bytes(spec, file));
    uint64_t length = rest;
    if (spec->filesize.low) {
        const uint64_t file_bytes = draw_file_size(job, index);
        length = file_bytes - min_u64(file_bytes, extent->offset);
    } else if (spec->size.unit == AMOUNT_PERCENT) {
        length = min_u64(rest, round_down(size, spec_all_sizes(spec).low));
    } else if (size) {
        length = size / job->extent_count;
    } else if (spec->fill_device && file->regular) {
        length = ENDLESS_BYTES - min_u64(ENDLESS_BYTES, extent->offset);
    }
    return file->regular || file->size_bytes == 0 ? length : min_u64(length, rest);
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
    if (!spec_modifies(spec) && !spec->rw.random && !spec->zonemode &&
        extent->offset + whole <= extent->file->size_bytes)
        extent->length = whole;
}

static bool too_short(const struct fio_job *job, const struct extent *extent, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (extent->file->size_bytes == 0 && !spec->filesize.low &&
        (!spec->size.value || spec->size.unit == AMOUNT_PERCENT))
        return fail_usage(error, "%s %s, so it needs size=, such as size=1g",
                          job_touches_files(job) ? extent->file->path : "the null engine",
                          extent->file->existed || !job_touches_files(job) ? "has no size"
                                                                           : "does not exist");
    return fail_usage(error,
                      "it has %" PRIu64 " bytes of %s from offset %" PRIu64
                      ", less than one request: raise size, or lower bs or offset",
                      extent->length, extent->file->path, extent->offset);
}

bool job_size(struct fio_job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    uint64_t total = 0;
    for (uint32_t i = 0; i < job->extent_count; i++) {
        struct extent *extent = &job->extents[i];
        extent->offset = start_of(job, extent->file);
        extent->length = length_of(job, i);
        if (spec->zonemode == ZONES_ZBD && !keep_to_zones(spec, extent, error))
            return false;
        if (extent->length < spec_all_sizes(spec).low)
            return too_short(job, extent, error);
        total = min_u64(ENDLESS_BYTES, total + extent->length);
        finish_last_read(spec, extent);
    }
    const uint64_t zone = zone_bytes(spec, job->extents[0].file);
    const bool absolute =
        spec->size.value && spec->size.unit != AMOUNT_PERCENT && spec->zonemode != ZONES_ZBD;
    job->size_bytes = absolute ? spec->size.value : total;
    job->amount_bytes =
        spec->io_size.value ? in_bytes(spec->io_size, job->size_bytes, zone) : job->size_bytes;
    return true;
}

struct bounds extent_reach(const struct fio_job *job, const struct extent *extent)
{
    const uint64_t end = extent->offset + extent->length;
    return (struct bounds){extent->offset, job->spec->zonemode == ZONES_STRIDED
                                               ? max_u64(end, extent->file->size_bytes)
                                               : end};
}
