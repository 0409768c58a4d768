/* What one section of a job file asks for: fio's options, typed, with fio's defaults. */
#ifndef STRATA_PROBES_FIO_LANGUAGE_SPEC_H
#define STRATA_PROBES_FIO_LANGUAGE_SPEC_H

#include "core/base/options.h"
#include "core/engine/workload.h"

#define SIZE_SPLIT_LIMIT 64
#define ZONE_SPLIT_LIMIT 256
#define TRIM_LIMIT_BYTES (4 * GIB) /* a request holds one byte less */
#define PERCENTILE_LIMIT 20
#define PATTERN_LIMIT_BYTES 16384
#define PATTERN_OFFSETS_LIMIT 8

/* In the order of fio's comma lists, and numbered as in its logs. */
enum direction { DIRECTION_READ, DIRECTION_WRITE, DIRECTION_TRIM, DIRECTIONS };

enum io_engine {
    ENGINE_PSYNC,
    ENGINE_SYNC,
    ENGINE_VSYNC,
    ENGINE_PVSYNC,
    ENGINE_PVSYNC2,
    ENGINE_MMAP,
    ENGINE_SPLICE,
    ENGINE_FALLOC,
    ENGINE_LIBAIO, /* the first that can queue */
    ENGINE_POSIXAIO,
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
enum exit_reach { EXIT_GROUP, EXIT_STAGE, EXIT_ALL };
enum log_value { LOG_MEAN, LOG_MAXIMUM };
enum { TOLERATE_READ = 1 << 0, TOLERATE_WRITE = 1 << 1, TOLERATE_VERIFY = 1 << 2 };

struct amount {
    uint64_t value;
    enum { AMOUNT_BYTES, AMOUNT_PERCENT } unit;
};

/* A size or an offset. As in fio, a later value in bytes leaves a percentage or zones in force. */
struct quantity {
    uint64_t bytes, percent, zones;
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

struct directories {
    uint32_t count;
    const char *paths[];
};

struct named_file {
    const char *name;
    const char *directory; /* as it stood when the file was named; may be NULL */
};

/* Each filename= adds to the files before it, even a global one's. */
struct file_names {
    const struct file_names *before;
    uint32_t first, end; /* its files' numbers */
    struct named_file files[];
};

struct byte_pattern {
    size_t length;
    uint8_t bytes[PATTERN_LIMIT_BYTES];
    size_t offset_count;
    size_t offsets_at[PATTERN_OFFSETS_LIMIT]; /* where %o stands for the request's offset */
};

/* ignore_error=: of reads, writes and verifying, each in place of EIO and EILSEQ if it has any. */
struct error_lists {
    bool given[3];
    bool has[3][256];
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

struct trace;

/* Fields bear fio's names. Times are in nanoseconds unless the name says otherwise. */
struct job_spec {
    const char *name, *description, *wait_for;
    uint64_t numjobs, loops, kb_base;
    bool stonewall, new_group, exitall, exitall_on_error, group_reporting;
    struct bounds startdelay;
    const struct cpu_list *cpus_allowed;
    uint64_t cpus_split; /* cpus_allowed_policy */
    struct number prio, prioclass;
    int64_t nice;
    uint64_t exit_what, flow, flow_id, flow_sleep;
    const char *ioscheduler, *cgroup;
    bool cgroup_nodelete;

    const char
        *spaced_unit; /* the place of a setting such as "offset = 1m", where fio drops the unit */

    const struct file_names *filename;
    const struct directories *directories;
    const char *filename_format;
    struct quantity size, io_size, offset, offset_increment;
    struct bounds filesize;
    uint64_t nrfiles, openfiles, offset_align, fallocate, fadvise_hint;
    struct file_service file_service;
    bool overwrite, invalidate, unlink, create_only, create_on_open, create_fsync;
    bool allow_file_create, fill_device, file_append, unlink_each_loop;
    bool to_dev_null; /* its one file is that, and it only writes, by a system call */

    const char *read_iolog, *replay_redirect;
    uint64_t replay_time_scale;
    bool replay_no_stall;
    const struct trace *trace; /* of read_iolog */

    uint64_t number_ios, runtime, ramp_time;
    bool time_based, lacks_runtime; /* time_based was asked for, and has no effect */
    struct steady_rule steadystate;
    uint64_t ss_duration, ss_ramp_time, ss_interval;

    struct access rw;
    uint64_t rwmixread, rw_identical;
    uint64_t percentage_random[DIRECTIONS], bs[DIRECTIONS], blockalign[DIRECTIONS];
    struct bounds bsrange[DIRECTIONS];
    const struct split *bssplit[DIRECTIONS];
    struct distribution random_distribution;
    uint64_t lfsr; /* random_generator */
    bool norandommap, randrepeat, bs_unaligned;
    struct number randseed;
    uint64_t zonemode, zonesize, zonerange, zoneskip, max_open_zones, job_max_open_zones;
    bool read_beyond_wp;

    uint64_t ioengine, sync, iodepth, iodepth_low, iomem_align;
    struct number batch_submit, batch_complete_min, batch_complete_max;
    bool direct, hipri, sqthread_poll, force_async, atomic, serialize_overlap;
    struct number sqthread_poll_cpu;
    uint64_t offload; /* io_submit_mode */

    uint64_t rate[DIRECTIONS], rate_iops[DIRECTIONS];
    uint64_t rate_min[DIRECTIONS], rate_iops_min[DIRECTIONS];
    uint64_t poisson, rate_cycle_ms, thinktime, thinktime_blocks;
    uint64_t latency_target, latency_window, max_latency[DIRECTIONS];
    double latency_percentile;
    bool latency_run;

    uint64_t fsync, fdatasync;
    bool end_fsync, fsync_on_close;

    bool zero_buffers, refill_buffers, scramble_buffers;
    const struct byte_pattern *buffer_pattern;
    uint64_t compress_percentage, compress_chunk, dedupe_percentage;

    uint64_t verify, verify_backlog, verify_interval, continue_on_error;
    const struct byte_pattern *verify_pattern;
    uint64_t verify_backlog_batch, verify_pattern_interval;
    const struct error_lists *ignore_error;
    bool do_verify, verify_fatal, verify_only;
    const struct job_spec
        *writer; /* verify_only: the job as written, whose writes this one reads */

    struct percentiles percentile_list;
    bool clat_percentiles, lat_percentiles, slat_percentiles, disk_util, stats;
    bool disable_lat, disable_clat, disable_slat, gtod_reduce;
    uint64_t significant_figures, unified_rw_reporting, bwavgtime_ms, iopsavgtime_ms;
    const char *bw_log, *iops_log, *lat_log, *hist_log; /* "" asks for the job's name */
    const char *write_iolog;
    uint64_t log_avg_ms, log_window_value, log_hist_ms, log_hist_coarseness;
    bool log_offset, log_unix_epoch, per_job_logs;
};

extern const struct job_spec default_spec;

const char *engine_name(const struct job_spec *spec);

static inline bool spec_modifies(const struct job_spec *spec)
{
    return spec->rw.does[DIRECTION_WRITE] || spec->rw.does[DIRECTION_TRIM];
}

/* A mix with no share of writes only reads. */
static inline bool spec_only_reads(const struct job_spec *spec)
{
    return !spec_modifies(spec) || (spec->rw.does[DIRECTION_READ] && spec->rwmixread == 100);
}

static inline bool spec_is_buffered(const struct job_spec *spec)
{
    return (!spec->direct || spec->ioengine == ENGINE_FALLOC) && spec->ioengine <= ENGINE_IO_URING;
}

/* Whose pattern the job follows. */
static inline const struct job_spec *spec_pattern(const struct job_spec *spec)
{
    return spec->writer ? spec->writer : spec;
}

/* The smallest and largest request of a direction, by bs, bsrange or bssplit. */
struct bounds spec_sizes(const struct job_spec *spec, enum direction direction);

/* The same over the directions that the job has. */
struct bounds spec_all_sizes(const struct job_spec *spec);

/* The longest request that needs a buffer. trimwrite writes as much as it has trimmed. */
uint64_t spec_buffer_bytes(const struct job_spec *spec);

/* The smallest of all three directions, used or not: fio rounds percentages to it. */
uint64_t spec_least_size(const struct job_spec *spec);

/* Whether random requests visit each block once a pass. */
bool spec_covers_blocks(const struct job_spec *spec);

/* Settles what options imply for one another, and refuses those that contradict. */
bool spec_settle(struct job_spec *spec, struct error *error);

/* For verify_only: makes a settled job read where it would write. `copy` keeps what it was. */
void spec_turn_to_checking(struct job_spec *spec, struct job_spec *copy);

#endif
