/* The table of job options. docs/reference.md lists the same, and a test keeps them in step. */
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
#define SWITCH(names, field) {names, read_flag, field, 0, INT32_MAX, .alone = true}
#define WHOLE(names, field, least, most) {names, read_whole, field, least, most}
#define TIME(names, field, unit_ns) {names, read_whole, field, 0, TIME_LIMIT_NS, unit_ns}
#define CHOICE(names, field, ...) {names, read_choice, field, .choices = CHOICES(__VA_ARGS__)}
#define STAMP(word) {word, VERIFY_STAMP}

static const struct choice engines[] = {
    {"psync", ENGINE_PSYNC}, {"sync", ENGINE_SYNC}, {"vsync", ENGINE_VSYNC},
    {"pvsync", ENGINE_PVSYNC}, {"pvsync2", ENGINE_PVSYNC2}, {"mmap", ENGINE_MMAP},
    {"splice", ENGINE_SPLICE}, {"falloc", ENGINE_FALLOC},
    {"libaio", ENGINE_LIBAIO}, {"posixaio", ENGINE_POSIXAIO},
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
    SWITCH("stonewall wait_for_previous", AT(stonewall)),
    SWITCH("new_group", AT(new_group)),
    SWITCH("exitall", AT(exitall)),
    SWITCH("exitall_on_error", AT(exitall_on_error)),
    CHOICE("exit_what", AT(exit_what), {"group", EXIT_GROUP}, {"stonewall", EXIT_STAGE},
           {"all", EXIT_ALL}),
    SWITCH("group_reporting", AT(group_reporting)),
    {"startdelay", read_bounds, AT(startdelay), 0, TIME_LIMIT_NS, NS_PER_S},
    {"cpus_allowed", read_cpus, AT(cpus_allowed)},
    {"cpumask", read_cpu_mask, AT(cpus_allowed), 1, UINT64_MAX},
    CHOICE("cpus_allowed_policy", AT(cpus_split), {"shared", 0}, {"split", 1}),
    {"prio", read_optional, AT(prio), 0, 7},
    {"prioclass", read_optional, AT(prioclass), 0, 3},
    {"nice", read_niceness, AT(nice), 0, 20},
    {"ioscheduler", read_text, AT(ioscheduler)},
    {"cgroup", read_text, AT(cgroup)},
    FLAG("cgroup_nodelete", AT(cgroup_nodelete)),

    {"filename", read_filename, AT(filename)},
    {"filename_format", read_text, AT(filename_format)},
    {"directory", read_directories, AT(directories)},
    {"size", read_quantity, AT(size)},
    {"io_size io_limit", read_quantity, AT(io_size)},
    {"filesize", read_bounds, AT(filesize), 1},
    WHOLE("nrfiles nr_files", AT(nrfiles), 1, FILES_LIMIT),
    WHOLE("openfiles", AT(openfiles), 0, INT32_MAX),
    {"file_service_type", read_file_service, AT(file_service), 1},
    {"offset fileoffset", read_quantity, AT(offset)},
    {"offset_increment", read_quantity, AT(offset_increment)},
    WHOLE("offset_align", AT(offset_align), 0, 0),
    CHOICE("fallocate", AT(fallocate), {"native", ALLOCATE_NATIVE}, {"none", ALLOCATE_NONE},
           {"posix", ALLOCATE_POSIX}, {"keep", ALLOCATE_KEEP}, {"truncate", ALLOCATE_TRUNCATE},
           {"0", ALLOCATE_NONE}, {"1", ALLOCATE_POSIX}),
    CHOICE("fadvise_hint", AT(fadvise_hint), {"0", HINT_NONE}, {"1", HINT_BY_PATTERN},
           {"sequential", HINT_SEQUENTIAL}, {"random", HINT_RANDOM}),
    FLAG("overwrite", AT(overwrite)),
    FLAG("invalidate", AT(invalidate)),
    FLAG("unlink", AT(unlink)),
    FLAG("unlink_each_loop", AT(unlink_each_loop)),
    FLAG("file_append", AT(file_append)),
    FLAG("create_only", AT(create_only)),
    FLAG("create_on_open", AT(create_on_open)),
    FLAG("create_fsync", AT(create_fsync)),
    FLAG("allow_file_create", AT(allow_file_create)),
    FLAG("fill_device fill_fs", AT(fill_device)),

    {"read_iolog", read_text, AT(read_iolog)},
    {"replay_redirect", read_text, AT(replay_redirect)},
    FLAG("replay_no_stall", AT(replay_no_stall)),
    WHOLE("replay_time_scale", AT(replay_time_scale), 1, INT32_MAX),

    WHOLE("number_ios", AT(number_ios), 0, 0),
    TIME("runtime timeout", AT(runtime), NS_PER_S),
    SWITCH("time_based", AT(time_based)),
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
    {"bs blocksize", read_each_whole, AT(bs), 1, TRIM_LIMIT_BYTES},
    {"bsrange blocksize_range", read_each_bounds, AT(bsrange), 1, TRIM_LIMIT_BYTES},
    {"bssplit", read_size_split, AT(bssplit), 1, RECORD_LIMIT_BYTES},
    SWITCH("bs_unaligned blocksize_unaligned", AT(bs_unaligned)),
    {"ba blockalign", read_each_whole, AT(blockalign), 1, RECORD_LIMIT_BYTES},
    {"random_distribution", read_distribution, AT(random_distribution)},
    CHOICE("random_generator", AT(lfsr), {"tausworthe", 0}, {"tausworthe64", 0}, {"lfsr", 1}),
    SWITCH("norandommap", AT(norandommap)),
    FLAG("randrepeat allrandrepeat", AT(randrepeat)),
    {"randseed", read_optional, AT(randseed), 0, UINT64_MAX},
    CHOICE("zonemode", AT(zonemode), {"none", ZONES_NONE}, {"strided", ZONES_STRIDED},
           {"zbd", ZONES_ZBD}),
    WHOLE("zonesize", AT(zonesize), 0, 0),
    WHOLE("zonerange", AT(zonerange), 0, 0),
    WHOLE("zoneskip", AT(zoneskip), 0, 0),
    WHOLE("max_open_zones", AT(max_open_zones), 0, 4096),
    WHOLE("job_max_open_zones", AT(job_max_open_zones), 0, 4096),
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
    SWITCH("hipri", AT(hipri)),
    SWITCH("sqthread_poll", AT(sqthread_poll)),
    {"sqthread_poll_cpu", read_optional, AT(sqthread_poll_cpu), 0, 1023},
    FLAG("force_async", AT(force_async)),
    FLAG("atomic", AT(atomic)),
    FLAG("serialize_overlap", AT(serialize_overlap)),
    CHOICE("io_submit_mode", AT(offload), {"inline", 0}, {"offload", 1}),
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
    {"max_latency", read_each_whole, AT(max_latency), 0, TIME_LIMIT_NS, NS_PER_US},
    FLAG("latency_run", AT(latency_run)),
    WHOLE("flow", AT(flow), 0, 1000),
    WHOLE("flow_id", AT(flow_id), 0, INT32_MAX),
    TIME("flow_sleep", AT(flow_sleep), NS_PER_US),

    WHOLE("fsync", AT(fsync), 0, INT32_MAX),
    WHOLE("fdatasync", AT(fdatasync), 0, INT32_MAX),
    FLAG("end_fsync", AT(end_fsync)),
    FLAG("fsync_on_close", AT(fsync_on_close)),

    SWITCH("zero_buffers", AT(zero_buffers)),
    SWITCH("refill_buffers", AT(refill_buffers)),
    FLAG("scramble_buffers", AT(scramble_buffers)),
    {"buffer_pattern", read_pattern, AT(buffer_pattern)},
    WHOLE("buffer_compress_percentage", AT(compress_percentage), 0, 100),
    WHOLE("buffer_compress_chunk", AT(compress_chunk), 0, RECORD_LIMIT_BYTES),
    WHOLE("dedupe_percentage", AT(dedupe_percentage), 0, 100),

    CHOICE("verify", AT(verify), {"0", VERIFY_DECLINED}, {"pattern", VERIFY_PATTERN},
           {"null", VERIFY_PRETEND}, STAMP("md5"), STAMP("crc64"), STAMP("crc32"), STAMP("crc32c"),
           STAMP("crc32c-intel"), STAMP("crc16"), STAMP("crc7"), STAMP("sha1"), STAMP("sha256"),
           STAMP("sha512"), STAMP("sha3-224"), STAMP("sha3-256"), STAMP("sha3-384"),
           STAMP("sha3-512"), STAMP("xxhash"), STAMP("meta"), STAMP("pattern_hdr")),
    FLAG("do_verify", AT(do_verify)),
    FLAG("verify_fatal", AT(verify_fatal)),
    WHOLE("verify_backlog", AT(verify_backlog), 0, INT32_MAX),
    WHOLE("verify_backlog_batch", AT(verify_backlog_batch), 0, INT32_MAX),
    SWITCH("verify_only", AT(verify_only)),
    {"verify_pattern", read_pattern, AT(verify_pattern)},
    WHOLE("verify_pattern_interval", AT(verify_pattern_interval), 0, RECORD_LIMIT_BYTES),
    WHOLE("verify_interval", AT(verify_interval), 0, RECORD_LIMIT_BYTES),
    CHOICE("continue_on_error", AT(continue_on_error), {"none", 0}, {"0", 0},
           {"read", TOLERATE_READ}, {"write", TOLERATE_WRITE}, {"verify", TOLERATE_VERIFY},
           {"io", TOLERATE_READ | TOLERATE_WRITE}, {"all", UINT8_MAX}, {"1", UINT8_MAX}),
    {"ignore_error", read_error_lists, AT(ignore_error)},

    {"percentile_list", read_percentiles, AT(percentile_list)},
    FLAG("clat_percentiles", AT(clat_percentiles)),
    FLAG("lat_percentiles", AT(lat_percentiles)),
    FLAG("slat_percentiles", AT(slat_percentiles)),
    CHOICE("unified_rw_reporting", AT(unified_rw_reporting), {"none", UNIFIED_NONE},
           {"mixed", UNIFIED_MIXED}, {"both", UNIFIED_BOTH}, {"0", UNIFIED_NONE},
           {"1", UNIFIED_MIXED}, {"2", UNIFIED_BOTH}),
    WHOLE("significant_figures", AT(significant_figures), 1, 10),
    FLAG("gtod_reduce", AT(gtod_reduce)),
    FLAG("disable_lat", AT(disable_lat)),
    FLAG("disable_clat", AT(disable_clat)),
    FLAG("disable_slat", AT(disable_slat)),
    FLAG("disk_util", AT(disk_util)),
    FLAG("stats", AT(stats)),
    WHOLE("bwavgtime", AT(bwavgtime_ms), 1, INT32_MAX),
    WHOLE("iopsavgtime", AT(iopsavgtime_ms), 1, INT32_MAX),
    {"write_bw_log", read_text, AT(bw_log), .alone = true},
    {"write_iops_log", read_text, AT(iops_log), .alone = true},
    {"write_lat_log", read_text, AT(lat_log), .alone = true},
    {"write_hist_log", read_text, AT(hist_log), .alone = true},
    WHOLE("log_hist_msec", AT(log_hist_ms), 0, INT32_MAX),
    WHOLE("log_hist_coarseness", AT(log_hist_coarseness), 0, 6),
    {"write_iolog", read_text, AT(write_iolog)},
    WHOLE("log_avg_msec", AT(log_avg_ms), 0, INT32_MAX),
    {"log_max_value log_window_value", read_choice, AT(log_window_value), .alone = true,
     .choices = CHOICES({"avg", LOG_MEAN}, {"max", LOG_MAXIMUM}, {"0", LOG_MEAN},
                        {"1", LOG_MAXIMUM})},
    FLAG("log_offset", AT(log_offset)),
    FLAG("log_unix_epoch", AT(log_unix_epoch)),
    FLAG("per_job_logs", AT(per_job_logs)),

    /* These change nothing here. */
    SWITCH("thread", NO_FIELD),
    WHOLE("threads", NO_FIELD, 0, 0),
    FLAG("create_serialize", NO_FIELD),
    FLAG("allow_mounted_write", NO_FIELD),
    FLAG("unique_filename", NO_FIELD),
    FLAG("softrandommap", NO_FIELD),
    SWITCH("fixedbufs", NO_FIELD),
    SWITCH("registerfiles", NO_FIELD),
    FLAG("userspace_reap", NO_FIELD),
    FLAG("verify_state_save", NO_FIELD),
    FLAG("verify_dump", NO_FIELD),
    FLAG("verifysort", NO_FIELD),
    WHOLE("verifysort_nr", NO_FIELD, 0, 0),
    WHOLE("verify_async", NO_FIELD, 0, 0),
    {"verify_async_cpus", read_text, NO_FIELD},
    FLAG("verify_write_sequence", NO_FIELD),
    FLAG("verify_header_seed", NO_FIELD),
    FLAG("trim_verify_zero", NO_FIELD),
    WHOLE("rwmixcycle", NO_FIELD, 0, 0),
    WHOLE("flow_watermark", NO_FIELD, 0, 0),
    WHOLE("gtod_cpu", NO_FIELD, 0, 0),
    FLAG("error_dump", NO_FIELD),
    FLAG("disable_bw_measurement disable_bw", NO_FIELD),
    FLAG("read_iolog_chunked", NO_FIELD),
    WHOLE("log_entries", NO_FIELD, 0, 0),
    {"nonvectored", read_choice, NO_FIELD, .choices = CHOICES({"-1"}, {"0"}, {"1"}), .alone = true},
    CHOICE("lockfile", NO_FIELD, {"none"}),
    CHOICE("thinktime_spin", NO_FIELD, {"0"}),
    CHOICE("cmd_type", NO_FIELD, {"nvme"}),
    CHOICE("clocksource", NO_FIELD, {"cpu"}, {"clock_gettime"}, {"gettimeofday"}),
    CHOICE("mem iomem", NO_FIELD, {"malloc"}, {"mmap"}, {"shm"}, {"mmapshared"}),
};

/* The rest of fio's language, so that it is told apart from a slip, and abbreviations from it. */
static const char unsupported[] =
    "apptag apptag_mask block_error_percentiles bs_is_seq_rand cdb_len cgroup_weight cmdprio "
    "cmdprio_bssplit cmdprio_class cmdprio_hint cmdprio_percentage comm data_placement "
    "dataplacement deac dedupe_global dedupe_mode dedupe_working_set_percentage dp_scheme "
    "end_syncfs exec_postrun exec_prerun experimental_verify fdp fdp_pli fdp_pli_select filetype "
    "gid hipri_percentage hugepage-size ignore_zone_limits job_start_clock_id libaio_vectored "
    "lockmem log_alternate_epoch log_alternate_epoch_clock_id log_compression "
    "log_compression_cpus log_issue_time log_prio log_store_compressed md_per_io_size "
    "merge_blktrace_file merge_blktrace_iters merge_blktrace_scalars nowait num_range "
    "numa_cpu_nodes numa_mem_policy opendir percentage_sequential pi_act pi_chk plid_select plids "
    "pre_read priohint profile ramp_size random_sequence_stride rate_ignore_thinktime read_mode "
    "readfua recover_zbd_write_error replay_align replay_scale replay_skip sg_write_mode spr_cs "
    "spr_num_regions spr_op sprandom stream_id sync_file_range thinkcycles thinktime_blocks_type "
    "thinktime_iotime thp trim_backlog trim_backlog_batch trim_percentage uid "
    "uncached unit_base verify_bytchk verify_mode verify_offset verify_policy verify_state_load "
    "write_barrier write_hint write_mode write_zone_remainder writefua zone_reset_frequency "
    "zone_reset_threshold zonecapacity";

static const char of_other_engines[] =
    "arguments bindname block brick busy_poll chunck_size chunk_size clientname clustername conf "
    "cont cpuchunks cpuload cpumode cuda_io device-names dir donorname engine_name "
    "exit_on_io_done gpu_dev_id gpu_dev_ids grace_time hdfs_use_direct hdfsdirectory hostname "
    "http_host http_mode http_object_mode http_pass http_s3_key http_s3_keyid http_s3_region "
    "http_s3_security_token http_s3_sse_customer_algorithm http_s3_sse_customer_key "
    "http_s3_storage_class http_swift_auth_token http_user http_verbose https initiator inplace "
    "interface large-block-op-kbytes libblkio_driver libblkio_force_enable_completion_eventfd "
    "libblkio_num_entries libblkio_path libblkio_pre_connect_props libblkio_pre_start_props "
    "libblkio_queue_size libblkio_vectored libblkio_wait_mode libblkio_write_zeroes_on_trim "
    "listen load mss namenode nfs_url no_completion_thread nodelay numruns object_class pingpong "
    "pool port prep program proto protocol rbd_encryption_format rbd_encryption_passphrase "
    "rbdname read-req-num-512-blocks rocm_io single-instance single_instance skip_bad stat_type "
    "std_redirect svcl test-duration threads-per-queue touch_objects ttl uri verb volume "
    "window_size xnvme_admin xnvme_async xnvme_be xnvme_dev_nsid xnvme_dev_subnqn xnvme_iovec "
    "xnvme_mem xnvme_sync";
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

bool job_option_is_a_name(const struct job_option *option)
{
    return option->read == read_text || option->read == read_filename ||
           option->read == read_directories;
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
    enum match other = match_among(unsupported, name);
    if (match_among(of_other_engines, name) == MATCH_WHOLE)
        other = MATCH_WHOLE;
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
                    struct arena *arena, struct error *error)
{
    /* A wrong value leaves the spec as it was, so that one slip gives one complaint. */
    struct job_spec changed = *spec;
    uint64_t ignored = 0;
    const bool given = value && *value;
    char *text = given ? arena_copy(arena, value) : NULL;
    size_t length = given && !job_option_is_a_name(option) ? strlen(text) : 0;
    while (length > 2 && strcmp(text + length - 2, "%%") == 0)
        text[--length] = '\0'; /* as programs leave it that meant it for printf */
    if (given && option->most == 100 && text[strlen(text) - 1] == '%') /* rwmixread=70% */
        text[strlen(text) - 1] = '\0';
    if (!given && !option->alone && option->field != AT(description))
        return fail_usage(error, "it needs a value");
    if (!option->read(&(struct assignment){
            option, &changed,
            option->field == NO_FIELD ? (char *)&ignored : (char *)&changed + option->field, text,
            arena, error}))
        return false;
    *spec = changed;
    return true;
}
