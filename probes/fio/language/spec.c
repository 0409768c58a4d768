/* fio's defaults, and what its options imply for one another. */
#include "probes/fio/language/spec.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/engine/data.h"

const struct job_spec default_spec = {
    .numjobs = 1,
    .loops = 1,
    .kb_base = 1024,
    .filename_format = "$jobname.$jobnum.$filenum",
    .nrfiles = 1,
    .file_service = {.requests = 1},
    .invalidate = true,
    .create_fsync = true,
    .allow_file_create = true,
    .ss_interval = NS_PER_S,
    .rw = {.name = "read", .does = {true}, .run = 1},
    .rwmixread = 50,
    .replay_time_scale = 100,
    .percentage_random = {100, 100, 100},
    .bs = {4096, 4096, 4096},
    .randrepeat = true,
    .iodepth = 1,
    .rate_cycle_ms = 1000,
    .thinktime_blocks = 1,
    .latency_percentile = 100,
    .scramble_buffers = true,
    .compress_chunk = 512,
    .do_verify = true,
    .percentile_list = {17,
                        {1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 99.5, 99.9, 99.95,
                         99.99}},
    .clat_percentiles = true,
    .disk_util = true,
    .stats = true,
    .significant_figures = 4,
    .bwavgtime_ms = 500,
    .iopsavgtime_ms = 500,
    .per_job_logs = true,
};

struct bounds spec_sizes(const struct job_spec *spec, enum direction direction)
{
    const struct split *split = spec->bssplit[direction];
    if (!split)
        return spec->bsrange[direction].low
                   ? spec->bsrange[direction]
                   : (struct bounds){spec->bs[direction], spec->bs[direction]};
    struct bounds sizes = {UINT64_MAX, 0};
    for (size_t i = 0; i < split->count; i++) {
        sizes.low = min_u64(sizes.low, split->parts[i].amount.value);
        sizes.high = max_u64(sizes.high, split->parts[i].amount.value);
    }
    return sizes;
}

struct bounds spec_all_sizes(const struct job_spec *spec)
{
    struct bounds all = {UINT64_MAX, 0};
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        const struct bounds sizes = spec_sizes(spec, direction);
        if (spec->rw.does[direction])
            all = (struct bounds){min_u64(all.low, sizes.low), max_u64(all.high, sizes.high)};
    }
    return all;
}

uint64_t spec_buffer_bytes(const struct job_spec *spec)
{
    const bool *does = spec->rw.does;
    if (spec->ioengine == ENGINE_FALLOC)
        return min_u64(spec_all_sizes(spec).low, MIB);
    if (does[DIRECTION_WRITE] && !spec->trace)
        return spec_all_sizes(spec).high;
    uint64_t largest = min_u64(spec_all_sizes(spec).low, MIB);
    for (enum direction i = 0; i < DIRECTION_TRIM; i++)
        largest = max_u64(largest, does[i] ? spec_sizes(spec, i).high : 0);
    return largest;
}

uint64_t spec_least_size(const struct job_spec *spec)
{
    uint64_t least = UINT64_MAX;
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        least = min_u64(least, spec_sizes(spec, direction).low);
    return least;
}

bool spec_covers_blocks(const struct job_spec *spec)
{
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        if (spec->rw.does[direction] &&
            spec->blockalign[direction] != spec_sizes(spec, direction).low)
            return false;
    return (!spec->norandommap || spec->lfsr) && spec->random_distribution.shape == SHAPE_UNIFORM;
}

static bool check_rates(const struct job_spec *spec, struct error *error)
{
    bool bytes = false, requests = false;
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        bytes = bytes || spec->rate[i] || spec->rate_min[i];
        requests = requests || spec->rate_iops[i] || spec->rate_iops_min[i];
        if ((spec->rate[i] && spec->rate_min[i] > spec->rate[i]) ||
            (spec->rate_iops[i] && spec->rate_iops_min[i] > spec->rate_iops[i]))
            return fail_usage(error, "the minimum rate is above the rate: lower it");
    }
    if (spec->latency_target && !spec->latency_window)
        return fail_usage(error, "latency_target needs latency_window, the time at each depth");
    return !bytes || !requests ||
           fail_usage(error, "rate and rate_iops exclude each other: keep one of them");
}

/* Of copies to which filename_format gives one name, fio runs only the first. */
static bool check_copies(const struct job_spec *spec, struct error *error)
{
    const struct quantity step = spec->offset_increment;
    return spec->numjobs == 1 || spec->filename || !(step.bytes || step.percent || step.zones) ||
           strcasestr(spec->filename_format, "$jobnum") ||
           fail_usage(error, "offset_increment needs filename=, or $jobnum in filename_format");
}

static bool settle_zones(struct job_spec *spec, struct error *error)
{
    if (spec->zonemode == ZONES_NONE && spec->zonesize)
        return fail_usage(error, "zonesize needs zonemode=strided or zonemode=zbd");
    if (spec->zonemode == ZONES_STRIDED && !spec->zonesize)
        return fail_usage(error, "zonemode=strided needs zonesize");
    if (!spec->zonerange)
        spec->zonerange = spec->zonesize;
    if (spec->zonemode == ZONES_STRIDED && spec->zonerange < spec_all_sizes(spec).high)
        return fail_usage(error, "a zone is smaller than a request: raise zonesize or zonerange");
    if (spec->zonemode == ZONES_STRIDED && spec_modifies(spec) && spec->nrfiles > 1)
        return fail_usage(error, "zonemode=strided writes to one file here: give each a job");
    if (spec->zonemode == ZONES_STRIDED && spec_modifies(spec) && spec->rw.skip_bytes)
        return fail_usage(error, "zonemode=strided takes no hole in rw= here: use zoneskip");
    const bool in_zones = spec->size.zones || spec->io_size.zones || spec->offset.zones ||
                          spec->offset_increment.zones;
    if (spec->zonemode != ZONES_ZBD)
        return !in_zones || fail_usage(error, "a size in zones, such as 4z, needs zonemode=zbd");
    if (spec->zoneskip)
        return fail_usage(error, "zoneskip is not supported with zonemode=zbd: remove it");
    return !spec_is_buffered(spec) || !spec_modifies(spec) ||
           fail_usage(error, "zonemode=zbd writes in order only with direct=1: add that");
}

static bool settle_verify(struct job_spec *spec, struct error *error)
{
    if (spec->verify_pattern && spec->verify == VERIFY_NONE)
        spec->verify = VERIFY_PATTERN;
    if (spec->verify == VERIFY_DECLINED)
        spec->verify = VERIFY_NONE;
    if (spec->verify_pattern && (!spec->verify || spec->verify == VERIFY_PRETEND))
        spec->buffer_pattern = spec->verify_pattern;
    /* It turns off only the reading back of writes. */
    spec->do_verify = spec->do_verify || !spec_modifies(spec);
    if (spec->verify == VERIFY_PATTERN && !spec->verify_pattern)
        return fail_usage(error, "verify=pattern needs verify_pattern");
    if (spec->verify_only && spec_modifies(spec) &&
        (!spec->verify || !spec->do_verify || !spec->rw.does[DIRECTION_WRITE]))
        return fail_usage(error, "verify_only would do nothing: it needs verify, do_verify=1 and "
                                 "the rw= that wrote the data");
    if (spec->verify != VERIFY_STAMP)
        return true;
    if (spec->rw.does[DIRECTION_WRITE] && (spec->compress_percentage || spec->dedupe_percentage))
        return fail_usage(error, "verify writes strata's stamp, which neither compresses nor "
                                 "repeats: remove buffer_compress_percentage and "
                                 "dedupe_percentage, or verify");
    if (spec->verify_pattern && spec->verify_interval % DATA_SECTOR_BYTES)
        return fail_usage(error, "verify_interval must be a multiple of %d", DATA_SECTOR_BYTES);
    return true;
}

static bool settle_engine(struct job_spec *spec, struct error *error)
{
    const bool ring = spec->ioengine == ENGINE_IO_URING || spec->ioengine == ENGINE_IO_URING_CMD;
    if (spec->sqthread_poll && !ring)
        return fail_usage(error, "sqthread_poll needs ioengine=io_uring, not %s",
                          engine_name(spec));
    if (spec->hipri && !ring && spec->ioengine != ENGINE_PVSYNC2)
        return fail_usage(error, "hipri needs ioengine=io_uring or pvsync2, not %s",
                          engine_name(spec));
    if (spec->offload && spec->ioengine < ENGINE_LIBAIO && spec->iodepth > 1)
        return fail_usage(error,
                          "io_submit_mode=offload gives ioengine=%s no depth here: use "
                          "libaio or io_uring, or numjobs",
                          engine_name(spec));
    if (spec->atomic && spec->ioengine != ENGINE_PVSYNC2 && spec->ioengine != ENGINE_LIBAIO &&
        spec->ioengine != ENGINE_IO_URING)
        return fail_usage(error, "atomic needs ioengine=libaio, io_uring or pvsync2, not %s",
                          engine_name(spec));
    if (spec->offload && spec->serialize_overlap)
        return fail_usage(error, "serialize_overlap keeps only a job's own requests apart here: "
                                 "remove io_submit_mode=offload");
    if (spec->ioengine == ENGINE_FALLOC && (spec->rw.does[DIRECTION_READ] || spec->verify))
        return fail_usage(error, "ioengine=falloc moves no data: give it an rw= that writes or "
                                 "trims, and no verify");
    if (spec->ioengine == ENGINE_MMAP &&
        (spec->fill_device || spec->create_on_open || spec->file_append))
        return fail_usage(error, "ioengine=mmap cannot lengthen a file: remove %s",
                          spec->fill_device   ? "fill_device"
                          : spec->file_append ? "file_append"
                                              : "create_on_open");
    const struct quantity offset = spec->offset, step = spec->offset_increment;
    if (spec->ioengine == ENGINE_MMAP && spec_modifies(spec) &&
        (offset.bytes || offset.percent || step.bytes || step.percent))
        return fail_usage(error, "with ioengine=mmap fio writes elsewhere than offset says: remove "
                                 "offset and offset_increment, or use psync");
    if (spec->bs_unaligned && !spec_is_buffered(spec) && spec->ioengine != ENGINE_NULL &&
        spec_all_sizes(spec).low < spec_all_sizes(spec).high)
        return fail_usage(error, "bs_unaligned makes sizes that only the page cache takes: remove "
                                 "it, or direct=1");
    if (!spec->iodepth_low || spec->iodepth_low > spec->iodepth)
        spec->iodepth_low = spec->iodepth;
    return true;
}

static bool settle_files(struct job_spec *spec, struct error *error)
{
    const bool repeats = spec->loops > 1 || spec->io_size.bytes;
    spec->unlink_each_loop = spec->unlink_each_loop && (repeats || spec->time_based);
    if (spec->file_append &&
        (repeats || spec->rw.does[DIRECTION_READ] || spec->verify_only || spec->zonemode ||
         spec->trace || (spec->filename && spec->numjobs > 1)))
        return fail_usage(error,
                          "file_append is for one job that writes a file once: remove it, or "
                          "loops, io_size, reads, zones and copies that share the file");
    if (spec->unlink_each_loop &&
        (spec->rw.does[DIRECTION_READ] || spec->verify_only || spec->zonemode || spec->time_based ||
         spec->io_size.bytes || spec->ioengine == ENGINE_MMAP || spec->ioengine > ENGINE_POSIXAIO))
        return fail_usage(error, "unlink_each_loop is for loops that only write, by a blocking "
                                 "engine, libaio or posixaio, without time_based or io_size");
    return true;
}

void spec_turn_to_checking(struct job_spec *spec, struct job_spec *copy)
{
    *copy = *spec;
    spec->writer = spec->zonemode == ZONES_ZBD || spec_only_reads(spec) ? NULL : copy;
    spec->rw.does[DIRECTION_READ] = true;
    spec->rw.does[DIRECTION_WRITE] = spec->rw.does[DIRECTION_TRIM] = false;
    spec->bs[DIRECTION_READ] = spec->bs[DIRECTION_WRITE];
    spec->bsrange[DIRECTION_READ] = spec->bsrange[DIRECTION_WRITE];
    spec->bssplit[DIRECTION_READ] = spec->bssplit[DIRECTION_WRITE];
    spec->blockalign[DIRECTION_READ] = spec->blockalign[DIRECTION_WRITE];
    spec->verify_backlog = 0;
}

bool spec_settle(struct job_spec *spec, struct error *error)
{
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        if (!spec->blockalign[direction] || !spec->rw.random)
            spec->blockalign[direction] = spec_sizes(spec, direction).low;
    if (spec->job_max_open_zones)
        spec->max_open_zones = min_u64(spec->job_max_open_zones * spec->numjobs,
                                       spec->max_open_zones ? spec->max_open_zones : UINT32_MAX);
    if (spec->openfiles > 1 && spec->zonemode == ZONES_STRIDED && spec_modifies(spec))
        return fail_usage(error, "fio drops zonemode=strided with openfiles above 1: remove one");
    if (spec->openfiles >= spec->nrfiles)
        spec->openfiles = 0;
    spec->lacks_runtime = spec->time_based && spec->runtime == 0;
    spec->time_based = spec->time_based && spec->runtime > 0;
    if (spec->hist_log && !spec->log_hist_ms)
        return fail_usage(error, "write_hist_log would stay empty: add log_hist_msec");
    if (spec->gtod_reduce)
        spec->disable_lat = spec->disable_clat = spec->disable_slat = true;
    if (!spec->ss_duration)
        spec->steadystate.name = NULL;
    else if (!spec->steadystate.name)
        spec->steadystate = (struct steady_rule){"iops_slope", STEADY_IOPS, true, true, 0.01};
    if (spec->ss_duration && spec->ss_duration < 2 * spec->ss_interval)
        return fail_usage(error,
                          "steadystate_duration must hold two samples or more: raise it to %s, or "
                          "lower ss_interval",
                          show_ns(2 * spec->ss_interval).text);
    if (spec->ss_duration / spec->ss_interval > 100000)
        return fail_limit(error, "steadystate_duration is past the limit of 100,000 intervals");
    struct bounds *trims = &spec->bsrange[DIRECTION_TRIM];
    if (trims->high == TRIM_LIMIT_BYTES && trims->low <= trims->high / 2)
        trims->high -= trims->low;
    if (spec_buffer_bytes(spec) > RECORD_LIMIT_BYTES ||
        spec_all_sizes(spec).high >= TRIM_LIMIT_BYTES)
        return fail_limit(
            error, "a request is past the limit of 1 GiB, or a trim not under 4 GiB: lower bs");
    const uint64_t smallest = spec_all_sizes(spec).low;
    if (spec->size.bytes && spec->size.bytes < smallest)
        return fail_usage(error, "size is %" PRIu64 " bytes, less than a request of %" PRIu64,
                          spec->size.bytes, smallest);
    return check_rates(spec, error) && check_copies(spec, error) && settle_zones(spec, error) &&
           settle_verify(spec, error) && settle_engine(spec, error) && settle_files(spec, error);
}
