/* strata scan: can every sector be read, and how quickly? */
#include <inttypes.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/output.h"
#include "core/engine/measure.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "probes/scan/badblocks.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/exercise/coverage.h"
#include "probes/shared/exercise/findings.h"
#include "probes/shared/exercise/keeping.h"
#include "probes/shared/exercise/plan.h"
#include "probes/shared/exercise/resume.h"
#include "probes/shared/exercise/walk.h"

#define DEFAULT_BLOCK_BYTES 4096
#define SLOW_FACTOR 10                 /* times the median read */
#define SLOW_FLOOR_NS (20 * NS_PER_MS) /* below this, it may as well be the scheduler */
#define SLOW_ROWS_MAX 10

struct scan {
    const char *badblocks;
    struct number block_size, slow, max_errors;
    bool every_sector;
};

struct scan_state {
    struct measurement reading;
    uint64_t passes, reached;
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
static bool set_up(const struct run *run, struct exercise_setup *setup, struct error *error)
{
    (void)error;
    const struct scan *scan = run->state;
    setup->check = "reads";
    setup->depth = 1;
    setup->max_errors = scan->max_errors.value;
    setup->every_sector = scan->every_sector;
    setup->repeat_ns = run->planned_ns;
    setup->record_bytes = plan_default_record(setup);
    return true;
}

static size_t report_slow(const struct exercise *exercise, uint64_t slow_ns, struct result *result)
{
    exercise_find(exercise, "slow_ns", json_count(slow_ns));
    struct table table = {exercise_views(exercise, result), "Slow regions",
                          exercise_find(exercise, "slow", json_array())};
    struct slow_region region;
    size_t count = 0;
    for (size_t zone = 0; surface_next_slow(&exercise->surface, slow_ns, &zone, &region); count++) {
        if (count == SLOW_ROWS_MAX)
            table = (struct table){.list = table.list};
        TABLE_ROW(&table, field_count("offset", "offset", UNIT_COUNT, region.offset),
                  field_count("length", "bytes", UNIT_COUNT, region.length),
                  field_bar(field_count("worst_ns", "slowest", UNIT_NS, region.worst_ns)));
    }
    if (count > SLOW_ROWS_MAX && !exercise->report.hidden)
        view_note(result, "%s more are in the JSON result (--json or -o FILE).",
                  show_count(count - SLOW_ROWS_MAX).text);
    return count;
}

/*
 * Once the whole range has been read, what is left of a burn-in is its time. The rest gets a list
 * of its own, lest it replace the one made so far.
 */
static void offer_resume(const struct run *run, struct exercise *exercise,
                         const struct scan_state *state)
{
    const struct scan *scan = run->state;
    const uint64_t left_ns = state->passes > 0 ? exercise_time_left_ns(exercise) : 0;
    const uint64_t offset = left_ns > 0 ? exercise->setup.job.offset : state->reached;
    struct text *command = command_begin(exercise, run, "scan", "resume", "To resume"), rest = {0};
    text_add(command, " --offset %" PRIu64, offset);
    command_add_number(
        command, "length",
        (struct number){run->settings.length.given, exercise_end(exercise) - offset});
    if (left_ns > 0)
        command_add_time(command, "time", divide_up(left_ns, NS_PER_S) * NS_PER_S);
    command_add_number(command, "max-errors", scan->max_errors);
    command_add_number(command, "block-size", scan->block_size);
    if (scan->slow.given)
        command_add_time(command, "slow", scan->slow.value);
    if (scan->badblocks) {
        text_add(&rest, "%s.rest", scan->badblocks);
        text_add(command, " --badblocks");
        command_add_word(command, text_string(&rest));
        text_free(&rest);
    }
}

static void save_badblocks(const struct run *run, const struct ledger *ledger, bool complete,
                           struct result *result)
{
    const struct scan *scan = run->state;
    const uint64_t block_bytes = number_or(scan->block_size, DEFAULT_BLOCK_BYTES);
    struct text *list = arena_text(&result->arena);
    struct error error;
    uint64_t count;
    const bool listed = badblocks_list(ledger, block_bytes, list, &count, &error);
    if (listed && !complete && count == 0 && output_would_replace(scan->badblocks)) {
        result_conclude(result, "%s is left as it was: the scan ended early, with no bad block.",
                        scan->badblocks);
    } else if (listed && file_replace(scan->badblocks, text_string(list), list->length, &error)) {
        result_find(result, "bad_blocks", json_count(count));
        result_conclude(
            result,
            "%s lists %s bad block%s%s, for a filesystem of %s blocks that begins where "
            "%s does.",
            scan->badblocks, show_count(count).text, plural(count), complete ? "" : " so far",
            show_bytes(block_bytes).text, run->operands[0]);
    } else {
        error.faultless = true;
        result_add_error(result, &error);
    }
}

/* A burn-in may also be stopped between two passes. */
static bool is_complete(const struct exercise *exercise, const struct scan_state *state)
{
    return state->reached == exercise_end(exercise) && exercise_time_left_ns(exercise) == 0;
}

static void judge(const struct exercise *exercise, const struct scan_state *state, size_t slow,
                  struct result *result)
{
    const size_t target = exercise_target(exercise);
    if (!is_complete(exercise, state)) {
        exercise_conclude(exercise, result, "Stopped at offset %s.",
                          show_count(state->reached).text);
        note_early_end(exercise, state->passes, result);
        return;
    }
    const char *times =
        arena_format(&result->arena, ", %s times over", show_count(state->passes).text);
    check_pass(result, "reads", target, "all %s could be read%s%s%s",
               show_bytes(exercise->setup.job.length).text, state->passes > 1 ? times : "",
               slow > 0 ? ", in places slowly" : "",
               note_coverage(exercise, exercise->setup.job.length, result));
}

static void report(const struct run *run, struct exercise *exercise, void *context,
                   struct result *result)
{
    const struct scan *scan = run->state;
    struct scan_state *state = context;
    struct measurement *reading = &state->reading;
    const bool complete = is_complete(exercise, state);
    const uint64_t usual_ns = histogram_quantile(&reading->latency, 0.5);
    const uint64_t slow_ns = number_or(scan->slow, max_u64(SLOW_FLOOR_NS, SLOW_FACTOR * usual_ns));
    /* The reads made in narrowing an error, or of other parts of a disk, look like others' traffic.
     */
    const bool alone = exercise->failed_requests == 0 && exercise->setup.targets == 1;
    const uint32_t flags = QUALITY_CACHED | (alone ? QUALITY_BUSY : 0);
    const struct exercise_phase phase = {"scan", "read", reading, flags};
    report_phases(exercise, &phase, 1, run->seed, result);
    if (!exercise->report.hidden)
        surface_draw(&exercise->surface, slow_ns, result);
    report_damage(exercise, 0, result);
    const size_t slow = report_slow(exercise, slow_ns, result);
    judge(exercise, state, slow, result);
    if (slow > 0)
        exercise_conclude(exercise, result,
                          "%s region%s took over %s for a read. Other traffic does that too: scan "
                          "again to see whether the same places are slow.",
                          show_count(slow).text, plural(slow), show_ns(slow_ns).text);
    exercise_find(exercise, "passes", json_count(state->passes));
    exercise->report.complete = complete;
    if (slow > 0)
        text_format(exercise->report.remark, sizeof exercise->report.remark, "%s slow region%s",
                    show_count(slow).text, plural(slow));
    else if (state->passes > 1 && exercise_is_clean(exercise))
        text_format(exercise->report.remark, sizeof exercise->report.remark, "%s passes",
                    show_count(state->passes).text);
    if (!complete)
        offer_resume(run, exercise, state);
    if (scan->badblocks && exercise->checked_bytes > 0)
        save_badblocks(run, &exercise->ledger, complete, result);
}

static bool work(const struct run *run, struct exercise *exercise, void *context,
                 struct error *error)
{
    struct scan_state *state = context;
    const uint64_t start = exercise->setup.job.offset, end = exercise_end(exercise);
    bool ok = true;
    if (!exercise->resumed)
        state->reached = start;
    while (ok && !interrupt_signal() && !exercise_is_full(exercise) &&
           !is_complete(exercise, state)) {
        char activity[64];
        text_format(activity, sizeof activity,
                    run->planned_ns ? "scanning, pass %" PRIu64 : "scanning", state->passes + 1);
        struct range_walk walk = {.kind = WALK_SCAN,
                                  .activity = activity,
                                  .start = state->reached < end ? state->reached : start,
                                  .count = 1,
                                  .noted = &state->reached};
        ok = walk_run(exercise, &walk, &state->reading, error);
        state->reached = walk.reached;
        state->passes += walk.reached == end;
        exercise_keep(exercise, false);
    }
    return ok;
}

static const struct saved_field kept_fields[] = {{"passes", SAVED_AT(struct scan_state, passes)},
                                                 {"offset", SAVED_AT(struct scan_state, reached)},
                                                 {0}};

static json_t *keep(const void *context)
{
    const struct scan_state *state = context;
    return fields_keep(json_pack("{so}", "scan", measurement_keep(&state->reading)), state,
                       kept_fields);
}

static bool restore(const json_t *kept, const struct exercise *exercise, void *context)
{
    struct scan_state *state = context;
    if (!fields_restore(kept, state, kept_fields))
        return false;
    state->reached = max_u64(state->reached, exercise->setup.job.offset); /* it had not begun */
    return exercise_can_resume_at(exercise, state->reached) &&
           measurement_restore(json_object_get(kept, "scan"), KIND_READ, &state->reading);
}

static const struct exerciser exerciser = {set_up,
                                           work,
                                           sizeof(struct scan_state),
                                           report,
                                           .keep = keep,
                                           .restore = restore,
                                           .maps_speed = true};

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
    if (scan->badblocks && run->operand_count > 1)
        return fail_usage(error, "--badblocks lists the blocks of one filesystem: name one target");
    for (size_t i = 0; i < run->operand_count; i++)
        if (stat(run->operands[i], &status) == 0 && S_ISDIR(status.st_mode))
            return fail_usage(
                error,
                "%s is a directory, and scan reads a disk or a file: `strata info` names "
                "the disk under a directory",
                run->operands[i]);
    run->planned_ns = number_or(run->settings.time, 0);
    run_declare(run, "It reads the range %s.",
                run->planned_ns
                    ? "again and again; the pass that is under way when the time is up is finished"
                    : "once, from start to end");
    return run_open_operands(run, error) && exerciser_plan(run, &exerciser, error);
}

static bool run_scan(struct run *run, struct error *error)
{
    return exerciser_run(run, &exerciser, error);
}

const struct probe scan_probe = {
    .name = "scan",
    .operands = "TARGET...",
    .summary = "Read everything: where is it unreadable or slow?",
    .description =
        "Reads a disk or file from start to end and writes nothing to it, so it is safe on a disk "
        "in use. Each error is narrowed to its sectors. A long dead region is crossed in growing "
        "steps, and its two ends are found exactly. Slow regions are listed, and a map shows the "
        "whole surface.\n"
        "For --badblocks, scan the partition that holds the filesystem: blocks are counted from "
        "the start of the target.\n"
        "Many targets are tested at once, each by itself, and one table says which passed. --time "
        "repeats whole passes until it is up. With -o it is saved as it goes, and --resume carries "
        "it on after a crash.",
    .examples =
        {
            {"strata scan /dev/sdb", "Find unreadable and slow places"},
            {"strata scan /dev/sd[b-y]", "A shelf of disks at once"},
            {"strata scan /dev/sdb --html surface.html", "Keep the map"},
            {"strata scan /dev/sdb1 --badblocks bad.txt --block-size 4K", "A list for e2fsck -l"},
        },
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .figures = "checked_bytes slow.worst_ns targets.bytes_per_s",
    .judging = JUDGING_STRICT,
    .shared = EXERCISE_OPTION_GROUPS | TAKES_RESUME,
    .carried = (const char *const[]){EXERCISE_CARRIED, "slow", NULL},
    .options = options,
    .state_bytes = sizeof(struct scan),
    .plan = plan_scan,
    .run = run_scan,
};
