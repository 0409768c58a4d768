/* strata scan: can every sector be read, and how quickly? */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/engine/measure.h"
#include "core/result/view.h"
#include "probes/exercise/badblocks.h"
#include "probes/exercise/findings.h"
#include "probes/exercise/plan.h"
#include "probes/exercise/walk.h"

#define DEFAULT_BLOCK_BYTES 4096
#define SLOW_FACTOR 10                 /* times the median read */
#define SLOW_FLOOR_NS (20 * NS_PER_MS) /* below this, it may as well be the scheduler */
#define SLOW_ROWS_MAX 10

struct scan {
    const char *badblocks;
    struct number block_size, slow, max_errors;
    bool every_sector;
};

#define FIELD(name) .field = offsetof(struct scan, name)
static const struct option_spec options[] = {
    {"badblocks", OPTION_OUTPUT, FIELD(badblocks), "FILE",
     .help = "Write the unreadable blocks to FILE, for e2fsck -l and mke2fs -l"},
    {"block-size", OPTION_SIZE, FIELD(block_size), "N",
     "The filesystem's block size, for --badblocks (default 4K)", .least = 512, .most = 64 * KIB},
    {"slow", OPTION_TIME, FIELD(slow), "T",
     "Call a read slow if it takes longer (default: 10 times the median, and at least 20ms)",
     .least = 1},
    {"max-errors", OPTION_COUNT, FIELD(max_errors), "N",
     .help = "Stop after N unreadable stretches (default 0: never)"},
    {"every-sector", OPTION_FLAG, FIELD(every_sector),
     .help = "Try each sector of a dead region, where the default is to step across it"},
    {0},
};

/* Depth 1 leaves room for a disk's other users, and lays each delay at one place. */
static bool make_setup(struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct scan *scan = run->state;
    *setup = (struct exercise_setup){.depth = 1,
                                     .threads = 1,
                                     .max_errors = scan->max_errors.value,
                                     .every_sector = scan->every_sector};
    if (!plan_route(run, setup, error))
        return false;
    setup->record_bytes = plan_default_record(setup);
    return plan_queues(run, setup, error);
}

static bool plan_scan(struct run *run, struct error *error)
{
    const struct scan *scan = run->state;
    const uint64_t block_bytes = scan->block_size.value;
    struct stat status;
    if (scan->block_size.given && !scan->badblocks)
        return fail_usage(error, "--block-size is the unit of --badblocks FILE; for the size of "
                                 "each read, use --record");
    if ((block_bytes & (block_bytes - 1)) != 0)
        return fail_usage(error, "--block-size must be the filesystem's, which is a power of two");
    if (stat(run->operands[0], &status) == 0 && S_ISDIR(status.st_mode))
        return fail_usage(error,
                          "%s is a directory, and scan reads a disk or a file: `strata info` names "
                          "the disk under a directory",
                          run->operands[0]);
    struct exercise_setup setup;
    if (!run_open(run, run->operands[0], error) || !make_setup(run, &setup, error))
        return false;
    run_declare(run, "It reads the range once, from start to end.");
    return true;
}

static size_t report_slow(const struct surface *surface, uint64_t slow_ns, struct result *result)
{
    static const struct column columns[] = {
        {"offset", UNIT_COUNT, false}, {"bytes", UNIT_COUNT, false}, {"slowest", UNIT_NS, true}};
    result_find(result, "slow_ns", json_count(slow_ns));
    json_t *list = result_find(result, "slow", json_array()), *table = NULL;
    struct slow_region region;
    for (size_t zone = 0; surface_next_slow(surface, slow_ns, &zone, &region);) {
        json_push(list,
                  json_pack("{so so so}", "offset", json_count(region.offset), "length",
                            json_count(region.length), "worst_ns", json_count(region.worst_ns)));
        if (!table)
            table = view_table(result, "Slow regions", columns, COUNT_OF(columns));
        if (json_array_size(list) <= SLOW_ROWS_MAX)
            VIEW_ROW(table, json_count(region.offset), json_count(region.length),
                     json_count(region.worst_ns));
    }
    if (json_array_size(list) > SLOW_ROWS_MAX)
        view_note(result, "%s more are in the JSON result (--json or -o FILE).",
                  show_count(json_array_size(list) - SLOW_ROWS_MAX).text);
    return json_array_size(list);
}

/* The rest gets a list of its own, lest it replace the one made so far. */
static void offer_resume(struct run *run, const struct exercise *exercise, uint64_t offset)
{
    const struct scan *scan = run->state;
    struct text command = {0}, rest = {0};
    command_begin(&command, "scan", run, &exercise->setup);
    text_add(&command, " --offset %" PRIu64, offset);
    command_add_number(
        &command, "length",
        (struct number){run->settings.length.given, exercise_end(exercise) - offset});
    command_add_number(&command, "max-errors", scan->max_errors);
    command_add_number(&command, "block-size", scan->block_size);
    if (scan->slow.given)
        text_add(&command, " --slow %" PRIu64 "ms", divide_up(scan->slow.value, NS_PER_MS));
    if (scan->badblocks) {
        text_add(&rest, "%s.rest", scan->badblocks);
        text_add(&command, " --badblocks");
        command_add_word(&command, text_string(&rest));
        text_free(&rest);
    }
    command_offer(&command, "resume", "To resume", &run->result);
}

static void save_badblocks(struct run *run, const struct ledger *ledger, bool complete)
{
    const struct scan *scan = run->state;
    const uint64_t block_bytes = number_or(scan->block_size, DEFAULT_BLOCK_BYTES);
    struct text list = {0};
    struct error error;
    uint64_t count;
    if (badblocks_list(ledger, block_bytes, &list, &count, &error) &&
        file_replace(scan->badblocks, text_string(&list), list.length, &error)) {
        result_find(&run->result, "bad_blocks", json_count(count));
        result_conclude(
            &run->result,
            "%s lists %s bad block%s%s, for a filesystem of %s blocks that begins where "
            "%s does.",
            scan->badblocks, show_count(count).text, count == 1 ? "" : "s",
            complete ? "" : " so far", show_bytes(block_bytes).text, run->operands[0]);
    } else {
        result_add_error(&run->result, &error);
    }
    text_free(&list);
}

static void report(struct run *run, const struct exercise *exercise, struct measurement *reading,
                   uint64_t reached)
{
    const struct scan *scan = run->state;
    struct result *result = &run->result;
    const bool complete = reached == exercise_end(exercise);
    const uint64_t usual_ns = histogram_quantile(&reading->latency, 0.5);
    const uint64_t slow_ns = number_or(scan->slow, max_u64(SLOW_FLOOR_NS, SLOW_FACTOR * usual_ns));
    /* The reads made in narrowing an error would look like other traffic. */
    const uint32_t flags = QUALITY_CACHED | (exercise->failed_requests > 0 ? 0 : QUALITY_BUSY);
    const struct phase phase = {"scan", "read", reading, flags};
    const bool cached = report_phases(exercise, &phase, 1, run->seed, result);
    surface_draw(&exercise->surface, slow_ns, result);
    const bool clean = report_damage(exercise, 0, result);
    const size_t slow = report_slow(&exercise->surface, slow_ns, result);
    if (!complete)
        result_conclude(result, "Stopped at offset %s%s.", show_count(reached).text,
                        clean ? ", with no damage so far" : "");
    else if (clean)
        result_conclude(result, "No damage: all %s could be read.",
                        show_bytes(exercise->checked_bytes).text);
    if (slow > 0)
        result_conclude(result,
                        "%s region%s took over %s for a read. Other traffic does that too: scan "
                        "again to see whether the same places are slow.",
                        show_count(slow).text, slow == 1 ? "" : "s", show_ns(slow_ns).text);
    result_find(result, "complete", json_boolean(complete));
    if (cached)
        conclude_cached(result);
    result_find(result, "resume", json_null());
    if (!complete)
        offer_resume(run, exercise, reached);
    if (scan->badblocks && exercise->checked_bytes > 0)
        save_badblocks(run, &exercise->ledger, complete);
}

static bool run_scan(struct run *run, struct error *error)
{
    struct exercise_setup setup;
    if (!make_setup(run, &setup, error))
        return false;
    struct exercise *exercise = exercise_create(&setup);
    struct measurement *reading = must_allocate(1, sizeof *reading);
    struct walk walk = {
        .kind = WALK_SCAN, .activity = "scanning", .start = setup.job.offset, .count = 1};
    const bool ok = walk_run(exercise, &walk, reading, error);
    report(run, exercise, reading, walk.reached);
    free(reading);
    exercise_free(exercise);
    return ok;
}

const struct probe scan_probe = {
    .name = "scan",
    .operands = "TARGET",
    .summary = "Read everything: where is it unreadable or slow?",
    .description =
        "Reads a disk or file from start to end and writes nothing to it, so it is safe on a disk "
        "in use. Each error is narrowed to its sectors. A long dead region is crossed in growing "
        "steps, and its two ends are found exactly. Slow regions are listed, and a map shows the "
        "whole surface.\n"
        "For --badblocks, scan the partition that holds the filesystem: blocks are counted from "
        "the start of the target.",
    .examples =
        {
            {"strata scan /dev/sdb", "Find unreadable and slow places"},
            {"strata scan /dev/sdb --html surface.html", "Keep the map"},
            {"strata scan /dev/sdb1 --badblocks bad.txt --block-size 4K", "A list for e2fsck -l"},
        },
    .least_operands = 1,
    .most_operands = 1,
    .shared = EXERCISE_OPTION_GROUPS,
    .options = options,
    .state_bytes = sizeof(struct scan),
    .plan = plan_scan,
    .run = run_scan,
};
