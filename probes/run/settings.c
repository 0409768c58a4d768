/* The table of shared options. */
#include "probes/run/settings.h"

#include "backends/route.h"
#include "core/base/clock.h"
#include "probes/run/workload_options.h"

#define TIME_LIMIT_NS (365 * 86400 * NS_PER_S)
#define OFFSET_LIMIT_BYTES (UINT64_C(1) << 62)
#define RUNS_LIMIT 100
#define RATE_LIMIT 1000000000

static const char *backend_choice(size_t index)
{
    if (index < BACKEND_FIRST)
        return index == BACKEND_AUTO ? "auto" : "all";
    const struct backend *backend = backend_at(index - BACKEND_FIRST);
    return backend ? backend->name : NULL;
}

static const char *op_choice(size_t index)
{
    return index < LOAD_PING ? load_name((enum load)index) : NULL;
}

static const char *data_choice(size_t index)
{
    static const char *const words[] = {"random", "zeros", NULL};
    return words[index];
}

#define FIELD(name) offsetof(struct settings, name)

/* clang-format off */
const struct option_spec shared_options[] = {
    {"backend", OPTION_CHOICE_LIST, FIELD(backends), "B",
     "How requests travel; auto, the default, is the fastest uncached way that works",
     .choice = backend_choice, .group = TAKES_BACKEND},
    {"buffered", OPTION_FLAG, FIELD(buffered), NULL,
     "Let libaio, io_uring and posixaio go through the page cache", .group = TAKES_LOAD},
    {"op", OPTION_CHOICE_LIST, FIELD(ops), "O",
     "What to do (default read); rewrite reads a record and writes the same bytes back",
     .choice = op_choice, .group = TAKES_LOAD},
    {"read-percent", OPTION_PERCENT, FIELD(read_percent), "N",
     "The share of reads in --op mixed (default 50)", .most = 1000000, .group = TAKES_LOAD},
    {"record", OPTION_SIZE_LIST, FIELD(records), "N", "The size of each request",
     .least = 1, .most = RECORD_LIMIT_BYTES, .group = TAKES_RECORD},
    {"depth", OPTION_COUNT_LIST, FIELD(depths), "N", "Requests in flight for each thread",
     .least = 1, .most = DEPTH_LIMIT, .group = TAKES_QUEUE},
    {"threads", OPTION_COUNT_LIST, FIELD(threads), "N",
     "Threads that issue requests",
     .least = 1, .most = THREADS_LIMIT, .group = TAKES_QUEUE},
    {"offset", OPTION_SIZE, FIELD(offset), "N", "Where the range starts (default 0)",
     .most = OFFSET_LIMIT_BYTES, .group = TAKES_RANGE},
    {"length", OPTION_SIZE, FIELD(length), "N",
     "The range's length (default: to the end); nothing outside it is touched",
     .least = 1, .most = OFFSET_LIMIT_BYTES, .group = TAKES_RANGE},
    {"size", OPTION_SIZE, FIELD(size), "N",
     "The size of the scratch file in a directory (default 256M)",
     .least = 1, .most = OFFSET_LIMIT_BYTES, .group = TAKES_SIZE},
    {"time", OPTION_TIME, FIELD(time), "T", "How long to measure",
     .least = 1, .most = TIME_LIMIT_NS, .group = TAKES_TIME},
    {"bytes", OPTION_SIZE, FIELD(bytes), "N", "Stop each measurement after exactly N bytes",
     .least = 1, .most = OFFSET_LIMIT_BYTES, .group = TAKES_PACE},
    {"count", OPTION_COUNT, FIELD(count), "N", "Stop each measurement after exactly N requests",
     .least = 1, .most = OFFSET_LIMIT_BYTES, .group = TAKES_PACE},
    {"warmup", OPTION_TIME, FIELD(warmup), "T",
     "Run untimed first (default: none with --time, --bytes or --count)",
     .most = TIME_LIMIT_NS, .group = TAKES_PACE},
    {"rate", OPTION_COUNT, FIELD(rate), "N", "Keep to N requests a second on each target",
     .least = 1, .most = RATE_LIMIT, .group = TAKES_PACE},
    {"bandwidth", OPTION_SIZE, FIELD(bandwidth), "N", "Keep to N bytes a second on each target",
     .least = 1, .most = OFFSET_LIMIT_BYTES, .group = TAKES_PACE},
    {"arrivals", OPTION_CHOICE, FIELD(poisson), "KIND",
     "How paced requests are spaced (default even); poisson is at random, as from many users",
     .choice = arrivals_choice, .group = TAKES_PACE},
    {"record-mix", OPTION_PARSED, FIELD(record_mix), "MIX",
     "Several sizes, each with its percentage of the requests: 4K:70,64K:30",
     .parse = parse_record_mix, .group = TAKES_LOAD},
    {"skew", OPTION_PARSED, FIELD(skew), "SKEW",
     "Make some records popular: zipf:1.2, or 80/20 for 80% of random requests to the first 20% "
     "of the range", .parse = parse_skew, .group = TAKES_LOAD},
    {"sync", OPTION_PARSED, FIELD(sync), "WHEN",
     "When writes are flushed (default end, inside the timed span); fua forces each to the medium, "
     "and a number N flushes after every N",
     .parse = parse_sync, .choice = sync_choice, .group = TAKES_LOAD},
    {"compress", OPTION_PERCENT, FIELD(compress), "N",
     "The percentage of written data that compresses away (default 0)",
     .most = 980000, .group = TAKES_LOAD},
    {"cpus", OPTION_PARSED, FIELD(cpus), "LIST", "Pin the threads to these processors in turn: 0-3,8",
     .parse = parse_cpus, .group = TAKES_LOAD},
    {"poll", OPTION_CHOICE, FIELD(poll), "WHAT",
     "Let io_uring spend a processor on polling, in place of interrupts or system calls (default "
     "none)", .choice = poll_choice, .group = TAKES_LOAD},
    {"data", OPTION_CHOICE, FIELD(zeros), "KIND",
     "What is written (default random: incompressible, no two sectors alike)",
     .choice = data_choice, .group = TAKES_LOAD},
    {"seed", OPTION_COUNT, FIELD(seed), "N",
     "The same seed gives the same offsets and data (default: a fresh one)", .group = TAKES_SEED},
    {"destroy", OPTION_FLAG, FIELD(destroy), NULL,
     "Consent to write to an existing disk or file", .group = TAKES_DESTROY},
    {"force", OPTION_FLAG, FIELD(force), NULL,
     "With --destroy: even if it holds a filesystem or partition table. Nothing overrides in use",
     .group = TAKES_DESTROY},
    {"dry-run", OPTION_FLAG, FIELD(dry_run), NULL,
     "Only say what would be read and written, and for how long", .group = TAKES_RUN},
    {"timeout", OPTION_TIME, FIELD(timeout), "T",
     "A request older than this is a hang (default: past the kernel's own recovery; at least 30s)",
     .least = NS_PER_MS, .most = TIME_LIMIT_NS, .group = TAKES_RUN},
    {"health", OPTION_FLAG, FIELD(health), NULL,
     "Read the disks' health before and after, and report what changed", .group = TAKES_RUN},
    {"start-at", OPTION_TEXT, FIELD(start_at), "TIME",
     "Get ready, then wait until this moment: 2026-01-31T12:00:00Z or @SECONDS",
     .group = TAKES_RUN},
    {"runs", OPTION_COUNT, FIELD(runs), "N",
     "Do it all N times; saved with -o, that is a baseline for compare (default 1)",
     .least = 1, .most = RUNS_LIMIT, .group = TAKES_RUN},
    {"resume", OPTION_INPUT, FIELD(resume_path), "RESULT",
     "Carry on the run that saved this with -o, on its targets, wherever they are now",
     .group = TAKES_RESUME},
    {"fail-if", OPTION_TEXT_LIST, FIELD(fail_if), "TEST",
     "Exit with 1 if this is true of any measurement, as in 'iops<5000' or 'write.p99>10ms'; "
     "'warning' is true of any warning. May be repeated", .group = TAKES_RESULT},
    {"json", OPTION_FLAG, FIELD(json), NULL, "Print the result as JSON", .group = TAKES_RESULT},
    {"output", OPTION_OUTPUT, FIELD(output_path), "FILE", "Save the result as JSON",
     .letter = 'o', .group = TAKES_RESULT},
    {"html", OPTION_OUTPUT, FIELD(html_path), "FILE", "Save a page with charts",
     .group = TAKES_REPORT},
    {"csv", OPTION_OUTPUT, FIELD(csv_path), "FILE", "Save one row for each measurement",
     .group = TAKES_REPORT},
    {"label", OPTION_TEXT_LIST, FIELD(labels), "NAME",
     "What the report calls a target or a saved result; give one for each, in order",
     .group = TAKES_REPORT},
    {"title", OPTION_TEXT, FIELD(title), "TEXT", "The report's heading", .group = TAKES_REPORT},
    {"stream", OPTION_OUTPUT, FIELD(stream_path), "FILE",
     "Write one JSON line a second while it runs", .group = TAKES_RUN},
    {"log", OPTION_OUTPUT, FIELD(log_path), "FILE", "Write every timed request as CSV",
     .group = TAKES_LOG},
    {0},
};
/* clang-format on */

bool settings_single(const struct number_list *list, const char *option, uint64_t otherwise,
                     uint64_t *value, struct error *error)
{
    *value = list->count ? list->values[0] : otherwise;
    return list->count <= 1 || fail_usage(error, "this command takes one value of --%s, not a list",
                                          option + (text_starts_with(option, "--") ? 2 : 0));
}

bool labels_check(const struct text_list *labels, size_t count, struct error *error)
{
    return labels->count == 0 || labels->count == count ||
           fail_usage(error, "there %s %zu to name, but %zu --label: give one for each, in order",
                      count == 1 ? "is" : "are", count, labels->count);
}
