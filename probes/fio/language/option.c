/* The table of job options. docs/coming-from.md lists the same, and a test keeps them in step. */
#include "probes/fio/language/option.h"

#include <string.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/engine/workload.h"
#include "probes/fio/language/script.h"

#define NO_FIELD SIZE_MAX
#define TIME_LIMIT_NS (365 * 86400 * NS_PER_S)

/* clang-format off */
#define CHOICES(...) (const struct choice[]){__VA_ARGS__, {0}}
#define AT(field) offsetof(struct job_spec, field)
#define FLAG(names, field) {names, read_flag, field, .alone = true}
#define WHOLE(names, field, least, most) {names, read_whole, field, least, most}
#define TIME(names, field, unit_ns) {names, read_whole, field, 0, TIME_LIMIT_NS, unit_ns}
#define CHOICE(names, field, ...) {names, read_choice, field, .choices = CHOICES(__VA_ARGS__)}
#define STAMP(word) {word, VERIFY_STAMP}

static const struct choice engines[] = {
    {"psync", ENGINE_PSYNC}, {"sync", ENGINE_SYNC}, {"vsync", ENGINE_VSYNC},
    {"pvsync", ENGINE_PVSYNC}, {"pvsync2", ENGINE_PVSYNC2}, {"libaio", ENGINE_LIBAIO},
    {"io_uring", ENGINE_IO_URING}, {"io_uring_cmd", ENGINE_IO_URING_CMD}, {"sg", ENGINE_SG},
    {"null", ENGINE_NULL}, {"aio", ENGINE_LIBAIO}, {"linuxaio", ENGINE_LIBAIO}, {0},
};

static const struct job_option options[] = {
    {"name", read_text, AT(name)},
    {"description", read_text, AT(description)},
    {"wait_for", read_text, AT(wait_for)},
    WHOLE("numjobs", AT(numjobs), 1, JOBS_LIMIT),
    WHOLE("loops", AT(loops), 0, INT32_MAX),
    CHOICE("kb_base", AT(kb_base), {"1024", 1024}, {"1000", 1000}),
    FLAG("stonewall wait_for_previous", AT(stonewall)),
    FLAG("new_group", AT(new_group)),
    FLAG("exitall", AT(exitall)),
    FLAG("exitall_on_error", AT(exitall_on_error)),
    FLAG("group_reporting", AT(group_reporting)),
    {"startdelay", read_bounds, AT(startdelay), 0, TIME_LIMIT_NS, NS_PER_S},
    {"cpus_allowed", read_cpus, AT(cpus_allowed)},
    CHOICE("cpus_allowed_policy", AT(cpus_split), {"shared", 0}, {"split", 1}),
    {"prio", read_optional, AT(prio), 0, 7},
    {"prioclass", read_optional, AT(prioclass), 0, 3},

    {"filename", read_filename, AT(filename)},
    {"filename_format", read_text, AT(filename_format)},
    {"directory", read_text, AT(directory)},
    {"size", read_amount, AT(size)},
    {"io_size io_limit", read_amount, AT(io_size)},
    {"filesize", read_bounds, AT(filesize), 1},
    WHOLE("nrfiles nr_files", AT(nrfiles), 1, FILES_LIMIT),
    {"file_service_type", read_file_service, AT(file_service), 1},
    {"offset fileoffset", read_amount, AT(offset)},
    {"offset_increment", read_amount, AT(offset_increment)},
    WHOLE("offset_align", AT(offset_align), 0, 0),
    CHOICE("fallocate", AT(fallocate), {"native", ALLOCATE_NATIVE}, {"none", ALLOCATE_NONE},
           {"posix", ALLOCATE_POSIX}, {"keep", ALLOCATE_KEEP}, {"truncate", ALLOCATE_TRUNCATE},
           {"0", ALLOCATE_NONE}, {"1", ALLOCATE_POSIX}),
    CHOICE("fadvise_hint", AT(fadvise_hint), {"0", HINT_NONE}, {"1", HINT_BY_PATTERN},
           {"sequential", HINT_SEQUENTIAL}, {"random", HINT_RANDOM}),
    FLAG("overwrite", AT(overwrite)),
    FLAG("invalidate", AT(invalidate)),
    FLAG("unlink", AT(unlink)),
    FLAG("create_only", AT(create_only)),
    FLAG("create_on_open", AT(create_on_open)),
    FLAG("create_fsync", AT(create_fsync)),
    FLAG("allow_file_create", AT(allow_file_create)),
    FLAG("fill_device fill_fs", AT(fill_device)),

    WHOLE("number_ios", AT(number_ios), 0, 0),
    TIME("runtime timeout", AT(runtime), NS_PER_S),
    FLAG("time_based", AT(time_based)),
    TIME("ramp_time", AT(ramp_time), NS_PER_S),
    {"steadystate ss", read_steady_rule, AT(steadystate)},
    TIME("steadystate_duration ss_dur", AT(ss_duration), NS_PER_S),
    TIME("steadystate_ramp_time ss_ramp", AT(ss_ramp_time), NS_PER_S),
    {"steadystate_check_interval ss_interval", read_whole, AT(ss_interval), 100 * NS_PER_MS,
     TIME_LIMIT_NS, NS_PER_S},

    {"rw readwrite", read_access, AT(rw)},
    CHOICE("rw_sequencer", AT(rw_identical), {"sequential", 0}, {"identical", 1}),
    WHOLE("rwmixread", AT(rwmixread), 0, 100),
    {"rwmixwrite", read_write_mix, AT(rwmixread), 0, 100},
    {"percentage_random", read_each_whole, AT(percentage_random), 0, 100},
    {"bs blocksize", read_each_whole, AT(bs), 1, RECORD_LIMIT_BYTES},
    {"bsrange blocksize_range", read_each_bounds, AT(bsrange), 1, RECORD_LIMIT_BYTES},
    {"bssplit", read_size_split, AT(bssplit), 1, RECORD_LIMIT_BYTES},
    {"ba blockalign", read_each_whole, AT(blockalign), 1, RECORD_LIMIT_BYTES},
    {"random_distribution", read_distribution, AT(random_distribution)},
    CHOICE("random_generator", AT(lfsr), {"tausworthe", 0}, {"tausworthe64", 0}, {"lfsr", 1}),
    FLAG("norandommap", AT(norandommap)),
    FLAG("randrepeat allrandrepeat", AT(randrepeat)),
    {"randseed", read_optional, AT(randseed), 0, UINT64_MAX},
    CHOICE("zonemode", AT(zonemode), {"none", ZONES_NONE}, {"strided", ZONES_STRIDED},
           {"zbd", ZONES_ZBD}),
    WHOLE("zonesize", AT(zonesize), 0, 0),
    WHOLE("zonerange", AT(zonerange), 0, 0),
    WHOLE("zoneskip", AT(zoneskip), 0, 0),
    WHOLE("max_open_zones", AT(max_open_zones), 0, 4096),
    FLAG("read_beyond_wp", AT(read_beyond_wp)),

    {"ioengine", read_choice, AT(ioengine), .choices = engines},
    FLAG("direct", AT(direct)),
    {"buffered", read_opposite_flag, AT(direct), .alone = true},
    CHOICE("sync", AT(sync), {"none", WRITE_PLAIN}, {"0", WRITE_PLAIN}, {"sync", WRITE_SYNC},
           {"1", WRITE_SYNC}, {"dsync", WRITE_DSYNC}),
    WHOLE("iodepth", AT(iodepth), 1, DEPTH_LIMIT),
    WHOLE("iodepth_low", AT(iodepth_low), 0, INT32_MAX),
    {"iodepth_batch iodepth_batch_submit", read_optional, AT(batch_submit), 0, INT32_MAX},
    {"iodepth_batch_complete_min iodepth_batch_complete", read_optional, AT(batch_complete_min),
     0, INT32_MAX},
    {"iodepth_batch_complete_max", read_optional, AT(batch_complete_max), 0, INT32_MAX},
    FLAG("hipri", AT(hipri)),
    FLAG("sqthread_poll", AT(sqthread_poll)),
    WHOLE("iomem_align mem_align", AT(iomem_align), 0, RECORD_LIMIT_BYTES),

    {"rate", read_each_whole, AT(rate)},
    {"rate_iops", read_each_whole, AT(rate_iops), 0, INT32_MAX},
    {"rate_min ratemin", read_each_whole, AT(rate_min)},
    {"rate_iops_min", read_each_whole, AT(rate_iops_min), 0, INT32_MAX},
    WHOLE("rate_cycle ratecycle", AT(rate_cycle_ms), 1, INT32_MAX),
    CHOICE("rate_process", AT(poisson), {"linear", 0}, {"poisson", 1}),
    TIME("thinktime", AT(thinktime), NS_PER_US),
    WHOLE("thinktime_blocks", AT(thinktime_blocks), 1, INT32_MAX),
    TIME("latency_target", AT(latency_target), NS_PER_US),
    TIME("latency_window", AT(latency_window), NS_PER_US),
    {"latency_percentile", read_percentage, AT(latency_percentile)},

    WHOLE("fsync", AT(fsync), 0, INT32_MAX),
    WHOLE("fdatasync", AT(fdatasync), 0, INT32_MAX),
    FLAG("end_fsync", AT(end_fsync)),
    FLAG("fsync_on_close", AT(fsync_on_close)),

    FLAG("zero_buffers", AT(zero_buffers)),
    FLAG("refill_buffers", AT(refill_buffers)),
    FLAG("scramble_buffers", AT(scramble_buffers)),
    {"buffer_pattern", read_pattern, AT(buffer_pattern)},
    WHOLE("buffer_compress_percentage", AT(compress_percentage), 0, 100),
    WHOLE("buffer_compress_chunk", AT(compress_chunk), 0, RECORD_LIMIT_BYTES),
    WHOLE("dedupe_percentage", AT(dedupe_percentage), 0, 100),

    CHOICE("verify", AT(verify), {"0", VERIFY_DECLINED}, {"pattern", VERIFY_PATTERN},
           {"null", VERIFY_PRETEND}, STAMP("md5"), STAMP("crc64"), STAMP("crc32"), STAMP("crc32c"),
           STAMP("crc32c-intel"), STAMP("crc16"), STAMP("crc7"), STAMP("sha1"), STAMP("sha256"),
           STAMP("sha512"), STAMP("sha3-224"), STAMP("sha3-256"), STAMP("sha3-384"),
           STAMP("sha3-512"), STAMP("xxhash"), STAMP("meta")),
    FLAG("do_verify", AT(do_verify)),
    FLAG("verify_fatal", AT(verify_fatal)),
    WHOLE("verify_backlog", AT(verify_backlog), 0, INT32_MAX),
    {"verify_pattern", read_pattern, AT(verify_pattern)},
    WHOLE("verify_interval", AT(verify_interval), 0, RECORD_LIMIT_BYTES),
    CHOICE("continue_on_error", AT(continue_on_error), {"none", 0}, {"0", 0},
           {"read", TOLERATE_READ}, {"write", TOLERATE_WRITE}, {"verify", TOLERATE_VERIFY},
           {"io", TOLERATE_READ | TOLERATE_WRITE}, {"all", UINT8_MAX}, {"1", UINT8_MAX}),

    {"percentile_list", read_percentiles, AT(percentile_list)},
    FLAG("clat_percentiles", AT(clat_percentiles)),
    FLAG("lat_percentiles", AT(lat_percentiles)),
    FLAG("slat_percentiles", AT(slat_percentiles)),
    CHOICE("unified_rw_reporting", AT(unified_rw_reporting), {"none", UNIFIED_NONE},
           {"mixed", UNIFIED_MIXED}, {"both", UNIFIED_BOTH}, {"0", UNIFIED_NONE},
           {"1", UNIFIED_MIXED}, {"2", UNIFIED_BOTH}),
    FLAG("gtod_reduce", AT(gtod_reduce)),
    FLAG("disable_lat", AT(disable_lat)),
    FLAG("disable_clat", AT(disable_clat)),
    FLAG("disable_slat", AT(disable_slat)),
    FLAG("disk_util", AT(disk_util)),
    WHOLE("bwavgtime", AT(bwavgtime_ms), 1, INT32_MAX),
    WHOLE("iopsavgtime", AT(iopsavgtime_ms), 1, INT32_MAX),
    {"write_bw_log", read_text, AT(bw_log), .alone = true},
    {"write_iops_log", read_text, AT(iops_log), .alone = true},
    {"write_lat_log", read_text, AT(lat_log), .alone = true},
    WHOLE("log_avg_msec", AT(log_avg_ms), 0, INT32_MAX),
    FLAG("log_max_value", AT(log_max_value)),
    FLAG("log_offset", AT(log_offset)),
    FLAG("log_unix_epoch", AT(log_unix_epoch)),
    FLAG("per_job_logs", AT(per_job_logs)),

    /* These change nothing here. */
    FLAG("thread", NO_FIELD),
    FLAG("create_serialize", NO_FIELD),
    FLAG("allow_mounted_write", NO_FIELD),
    FLAG("unique_filename", NO_FIELD),
    FLAG("softrandommap", NO_FIELD),
    FLAG("fixedbufs", NO_FIELD),
    FLAG("registerfiles", NO_FIELD),
    FLAG("userspace_reap", NO_FIELD),
    FLAG("verify_state_save", NO_FIELD),
    FLAG("error_dump", NO_FIELD),
    FLAG("disable_bw_measurement disable_bw", NO_FIELD),
    WHOLE("log_entries", NO_FIELD, 0, 0),
    {"nonvectored", read_choice, NO_FIELD, .choices = CHOICES({"-1"}, {"0"}, {"1"}), .alone = true},
    CHOICE("cmd_type", NO_FIELD, {"nvme"}),
    CHOICE("clocksource", NO_FIELD, {"cpu"}, {"clock_gettime"}, {"gettimeofday"}),
    CHOICE("mem iomem", NO_FIELD, {"malloc"}, {"mmap"}),
};

/* The rest of fio's language, so that it is told apart from a slip, and abbreviations from it. */
static const char unsupported[] =
    "atomic block_error_percentiles bs_is_seq_rand bs_unaligned blocksize_unaligned cgroup "
    "cgroup_nodelete cgroup_weight cmdprio cmdprio_bssplit cmdprio_class cmdprio_percentage "
    "cpumask cpuload cpuchunks dataplacement dedupe_global dedupe_mode "
    "dedupe_working_set_percentage dp_scheme exec_postrun exec_prerun exit_what "
    "experimental_verify fdp fdp_pli file_append filetype flow flow_id flow_sleep flow_watermark "
    "force_async gid gtod_cpu hipri_percentage hostname hugepage-size ignore_error "
    "ignore_zone_limits io_submit_mode ioscheduler job_max_open_zones job_start_clock_id "
    "latency_run lockfile lockmem log_alternate_epoch log_alternate_epoch_clock_id "
    "log_compression log_compression_cpus log_hist_coarseness log_hist_msec log_issue_time "
    "log_prio log_store_compressed log_window_value max_latency md_per_io_size "
    "merge_blktrace_file merge_blktrace_iters merge_blktrace_scalars nice nowait num_range "
    "numa_cpu_nodes numa_mem_policy opendir openfiles pi_act pi_chk plid_select plids port "
    "pre_read priohint profile program protocol rate_ignore_thinktime read_iolog "
    "read_iolog_chunked readfua replay_align replay_no_stall replay_redirect replay_scale "
    "replay_skip replay_time_scale serialize_overlap sg_write_mode significant_figures sprandom "
    "sqthread_poll_cpu stats stream_id sync_file_range thinkcycles thinktime_blocks_type "
    "thinktime_iotime thinktime_spin trim_backlog trim_backlog_batch trim_percentage "
    "trim_verify_zero uid uncached unit_base unlink_each_loop verify_async verify_async_cpus "
    "verify_backlog_batch verify_dump verify_header_seed verify_offset verify_only "
    "verify_pattern_interval verify_state_load verify_write_sequence write_barrier write_hint "
    "write_hist_log write_iolog writefua zone_reset_frequency zone_reset_threshold zonecapacity";
/* clang-format on */

const char *engine_name(const struct job_spec *spec)
{
    return engines[spec->ioengine].word;
}

const struct job_option *job_option_at(size_t index)
{
    return index < COUNT_OF(options) ? &options[index] : NULL;
}

enum match { MATCH_NONE, MATCH_START, MATCH_WHOLE };

static enum match match_among(const char *names, const char *typed)
{
    const size_t length = strlen(typed);
    enum match best = MATCH_NONE;
    for (const char *name = names; *name; name += strspn(name, " ")) {
        const size_t own = strcspn(name, " ");
        if (length > 0 && length <= own && strncasecmp(name, typed, length) == 0) {
            if (length == own)
                return MATCH_WHOLE;
            best = MATCH_START;
        }
        name += own;
    }
    return best;
}

bool job_option_is(const struct job_option *option, const char *name)
{
    return match_among(option->names, name) == MATCH_WHOLE;
}

static void explain_unknown(const char *name, struct error *error)
{
    struct text names = {0};
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(options) && strlen(name) < 32; i++)
        text_add(&names, "%s ", options[i].names);
    for (char *rest = names.bytes; rest && *rest;)
        suggestion_offer(&suggestion, strsep(&rest, " "));
    error_set(error, STATUS_INVALID, "usage", "that is no option that strata knows");
    if (suggestion.best)
        error_append(error, ". Did you mean %s?", suggestion.best);
    text_free(&names);
}

const struct job_option *job_option_named(const char *name, struct error *error)
{
    const struct job_option *begun = NULL;
    size_t begun_count = 0;
    for (const struct job_option *option = options; option < options + COUNT_OF(options);
         option++) {
        const enum match match = match_among(option->names, name);
        if (match == MATCH_WHOLE)
            return option;
        if (match == MATCH_START) {
            begun = option;
            begun_count++;
        }
    }
    const enum match other = match_among(unsupported, name);
    if (begun_count == 1 && other == MATCH_NONE)
        return begun;
    if (begun && other != MATCH_WHOLE)
        error_set(error, STATUS_INVALID, "usage", "several options begin so: spell it out");
    else if (other == MATCH_NONE)
        explain_unknown(name, error);
    else
        error_set(error, STATUS_INVALID, "unsupported", "%s",
                  strncasecmp(name, "exec_", 5) == 0
                      ? "a job runs no commands under strata: run this one yourself"
                      : "strata does not support this option: remove it, or run the job under fio");
    return NULL;
}

bool job_option_set(const struct job_option *option, struct job_spec *spec, const char *value,
                    struct pool *pool, struct error *error)
{
    /* A wrong value leaves the spec as it was, so that one slip gives one complaint. */
    struct job_spec changed = *spec;
    uint64_t ignored;
    const bool given = value && *value;
    char *text = given ? pool_keep(pool, must_copy(value)) : NULL;
    if (given && option->most == 100 && text[strlen(text) - 1] == '%') /* rwmixread=70% */
        text[strlen(text) - 1] = '\0';
    if (!given && !option->alone && option->field != AT(description))
        return fail_usage(error, "it needs a value");
    if (!option->read(&(struct assignment){
            option, &changed,
            option->field == NO_FIELD ? (char *)&ignored : (char *)&changed + option->field, text,
            pool, error}))
        return false;
    *spec = changed;
    return true;
}
