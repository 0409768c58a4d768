/* What one section of a job file asks for: fio's options, typed, with fio's defaults. */
#ifndef STRATA_PROBES_FIO_LANGUAGE_SPEC_H
#define STRATA_PROBES_FIO_LANGUAGE_SPEC_H

#include "core/base/options.h"
#include "core/engine/workload.h"

#define SIZE_SPLIT_LIMIT 64
#define ZONE_SPLIT_LIMIT 256
#define PERCENTILE_LIMIT 20
#define PATTERN_LIMIT_BYTES 4096
#define PATTERN_OFFSETS_LIMIT 8

/* In the order of fio's comma lists, and numbered as in its logs. */
enum direction { DIRECTION_READ, DIRECTION_WRITE, DIRECTION_TRIM, DIRECTIONS };

enum io_engine {
    ENGINE_PSYNC,
    ENGINE_SYNC,
    ENGINE_VSYNC,
    ENGINE_PVSYNC,
    ENGINE_PVSYNC2,
    ENGINE_LIBAIO,
    ENGINE_IO_URING,
    ENGINE_IO_URING_CMD,
    ENGINE_SG,
    ENGINE_NULL,
};

enum allocation {
    ALLOCATE_NATIVE,
    ALLOCATE_NONE,
    ALLOCATE_POSIX,
    ALLOCATE_KEEP,
    ALLOCATE_TRUNCATE,
};
enum fadvise_hint { HINT_BY_PATTERN, HINT_NONE, HINT_SEQUENTIAL, HINT_RANDOM };
enum write_sync { WRITE_PLAIN, WRITE_SYNC, WRITE_DSYNC };
enum zone_mode { ZONES_NONE, ZONES_STRIDED, ZONES_ZBD };
enum verify_mode { VERIFY_NONE, VERIFY_PATTERN, VERIFY_PRETEND, VERIFY_STAMP, VERIFY_DECLINED };
enum unified { UNIFIED_NONE, UNIFIED_MIXED, UNIFIED_BOTH };
enum { TOLERATE_READ = 1 << 0, TOLERATE_WRITE = 1 << 1, TOLERATE_VERIFY = 1 << 2 };

/* A size or an offset, which may be relative to the file. */
struct amount {
    uint64_t value;
    enum { AMOUNT_BYTES, AMOUNT_PERCENT, AMOUNT_ZONES } unit;
};

struct bounds {
    uint64_t low, high;
};

/* rw= */
struct access {
    const char *name;
    bool does[DIRECTIONS];
    bool random;
    uint64_t run;       /* random: requests from one new offset to the next */
    int64_t skip_bytes; /* sequential: added after each request */
};

/* So many percent of the requests have this size (bssplit), or go to a zone this long (zoned). */
struct split {
    size_t count;
    struct {
        struct amount amount;
        uint32_t percent;
    } parts[];
};

enum shape { SHAPE_UNIFORM, SHAPE_ZIPF, SHAPE_PARETO, SHAPE_NORMAL, SHAPE_ZONED };

struct distribution {
    enum shape shape;
    double parameter;
    double centre; /* of the range, from 0 to 1; negative if not given */
    const struct split *zones[DIRECTIONS];
};

/* file_service_type= */
struct file_service {
    enum { SERVE_IN_TURN, SERVE_SEQUENTIAL, SERVE_RANDOM } order;
    uint64_t requests; /* to one file before the next is chosen */
    struct distribution distribution;
};

/* Each filename= adds to the files before it, even a global one's, in the directory= of its time.
 */
struct file_names {
    const struct file_names *before;
    const char *list, *directory;
    uint32_t first, end; /* its files' numbers */
};

struct byte_pattern {
    size_t length;
    uint8_t bytes[PATTERN_LIMIT_BYTES];
    size_t offset_count;
    size_t offsets_at[PATTERN_OFFSETS_LIMIT]; /* where %o stands for the request's offset */
};

struct steady_rule {
    const char *name; /* "iops", "bw_slope"...; NULL for none */
    enum { STEADY_IOPS, STEADY_BANDWIDTH, STEADY_LATENCY } figure;
    bool slope, relative;
    double limit; /* percent if relative; else requests or bytes a second, or nanoseconds */
};

struct percentiles {
    size_t count;
    double values[PERCENTILE_LIMIT]; /* ascending */
};

/* Fields bear fio's names. Times are in nanoseconds unless the name says otherwise. */
struct job_spec {
    const char *name, *description, *wait_for;
    uint64_t numjobs, loops, kb_base;
    bool stonewall, new_group, exitall, exitall_on_error, group_reporting;
    struct bounds startdelay;
    const struct cpu_list *cpus_allowed;
    uint64_t cpus_split; /* cpus_allowed_policy */
    struct number prio, prioclass;

    const struct file_names *filename;
    const char *filename_format, *directory;
    struct amount size, io_size, offset, offset_increment;
    struct bounds filesize;
    uint64_t nrfiles, offset_align, fallocate, fadvise_hint;
    struct file_service file_service;
    bool overwrite, invalidate, unlink, create_only, create_on_open, create_fsync;
    bool allow_file_create, fill_device;

    uint64_t number_ios, runtime, ramp_time;
    bool time_based;
    struct steady_rule steadystate;
    uint64_t ss_duration, ss_ramp_time, ss_interval;

    struct access rw;
    uint64_t rwmixread, rw_identical;
    uint64_t percentage_random[DIRECTIONS], bs[DIRECTIONS], blockalign[DIRECTIONS];
    struct bounds bsrange[DIRECTIONS];
    const struct split *bssplit[DIRECTIONS];
    struct distribution random_distribution;
    uint64_t lfsr; /* random_generator */
    bool norandommap, randrepeat;
    struct number randseed;
    uint64_t zonemode, zonesize, zonerange, zoneskip, max_open_zones;
    bool read_beyond_wp;

    uint64_t ioengine, sync, iodepth, iodepth_low, iomem_align;
    struct number batch_submit, batch_complete_min, batch_complete_max;
    bool direct, hipri, sqthread_poll;

    uint64_t rate[DIRECTIONS], rate_iops[DIRECTIONS];
    uint64_t rate_min[DIRECTIONS], rate_iops_min[DIRECTIONS];
    uint64_t poisson, rate_cycle_ms, thinktime, thinktime_blocks;
    uint64_t latency_target, latency_window;
    double latency_percentile;

    uint64_t fsync, fdatasync;
    bool end_fsync, fsync_on_close;

    bool zero_buffers, refill_buffers, scramble_buffers;
    const struct byte_pattern *buffer_pattern;
    uint64_t compress_percentage, compress_chunk, dedupe_percentage;

    uint64_t verify, verify_backlog, verify_interval, continue_on_error;
    const struct byte_pattern *verify_pattern;
    bool do_verify, verify_fatal;

    struct percentiles percentile_list;
    bool clat_percentiles, lat_percentiles, slat_percentiles, disk_util;
    bool disable_lat, disable_clat, disable_slat, gtod_reduce;
    uint64_t unified_rw_reporting, bwavgtime_ms, iopsavgtime_ms;
    const char *bw_log, *iops_log, *lat_log; /* "" asks for the job's name */
    uint64_t log_avg_ms;
    bool log_offset, log_max_value, log_unix_epoch, per_job_logs;
};

extern const struct job_spec default_spec;

const char *engine_name(const struct job_spec *spec);

static inline bool spec_modifies(const struct job_spec *spec)
{
    return spec->rw.does[DIRECTION_WRITE] || spec->rw.does[DIRECTION_TRIM];
}

static inline bool spec_is_buffered(const struct job_spec *spec)
{
    return !spec->direct && spec->ioengine <= ENGINE_IO_URING;
}

/* The smallest and largest request of a direction, by bs, bsrange or bssplit. */
struct bounds spec_sizes(const struct job_spec *spec, enum direction direction);

/* The same over the directions that the job has. */
struct bounds spec_all_sizes(const struct job_spec *spec);

/* Whether random requests visit each block once a pass. */
bool spec_covers_blocks(const struct job_spec *spec);

/* Settles what options imply for one another, and refuses those that contradict. */
bool spec_settle(struct job_spec *spec, struct error *error);

#endif
