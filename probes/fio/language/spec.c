#include "probes/fio/language/spec.h"

#include <inttypes.h>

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
    const bool in_zones = spec->size.unit == AMOUNT_ZONES || spec->io_size.unit == AMOUNT_ZONES ||
                          spec->offset.unit == AMOUNT_ZONES ||
                          spec->offset_increment.unit == AMOUNT_ZONES;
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
    if (spec->verify == VERIFY_PATTERN && !spec->verify_pattern)
        return fail_usage(error, "verify=pattern needs verify_pattern");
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
    if (!spec->iodepth_low || spec->iodepth_low > spec->iodepth)
        spec->iodepth_low = spec->iodepth;
    return true;
}

bool spec_settle(struct job_spec *spec, struct error *error)
{
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        if (!spec->blockalign[direction] || !spec->rw.random)
            spec->blockalign[direction] = spec_sizes(spec, direction).low;
    spec->time_based = spec->time_based && spec->runtime > 0;
    if (spec->gtod_reduce)
        spec->disable_lat = spec->disable_clat = spec->disable_slat = true;
    if (!spec->ss_duration)
        spec->steadystate.name = NULL;
    else if (!spec->steadystate.name)
        spec->steadystate = (struct steady_rule){"iops_slope", STEADY_IOPS, true, true, 0.01};
    if (spec->ss_duration && spec->ss_duration < 2 * spec->ss_interval)
        return fail_usage(error, "steadystate_duration must hold two check intervals or more");
    if (spec->ss_duration / spec->ss_interval > 100000)
        return fail_limit(error, "steadystate_duration is past the limit of 100,000 intervals");
    const uint64_t smallest = spec_all_sizes(spec).low;
    if (spec->size.unit == AMOUNT_BYTES && spec->size.value && spec->size.value < smallest)
        return fail_usage(error, "size is %" PRIu64 " bytes, less than a request of %" PRIu64,
                          spec->size.value, smallest);
    return check_rates(spec, error) && settle_zones(spec, error) && settle_verify(spec, error) &&
           settle_engine(spec, error);
}
