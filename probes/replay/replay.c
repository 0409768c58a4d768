/* strata replay: how does this target take a recorded workload? */
#include <math.h>

#include "core/engine/measure.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "probes/probe.h"
#include "probes/replay/checked.h"
#include "probes/shared/checked/resets.h"
#include "probes/shared/trace/plan.h"

#define ON_TIME_WANTED 0.99
#define OVERRUN_SHARE 0.05 /* of the replay's time */

struct replay_state {
    struct checked_replay checked;
    struct replay replay;
    struct number depth, op;
};

static const char *op_word(size_t index)
{
    return index <= LOAD_WRITE ? load_name((enum load)index) : NULL;
}

#define FIELD(name) offsetof(struct replay_state, name)

/* clang-format off */
static const struct option_spec options[] = {
    {"speed", OPTION_TEXT, FIELD(replay.speed), "N",
     "Play N times as fast as recorded (default 1); max is flat out"},
    {"scale", OPTION_FLAG, FIELD(replay.scale), NULL, SCALE_HELP},
    {"op", OPTION_CHOICE, FIELD(op), "O",
     "Play only the reads, or only the rest (default: everything)", .choice = op_word},
    {"depth", OPTION_COUNT, FIELD(depth), "N",
     "The most requests in flight (default: flat out, the trace's own mean; else room to spare)",
     .least = 1, .most = DEPTH_LIMIT},
    {"resets", OPTION_CHOICE, FIELD(checked.resets), "KIND",
     "Allow the resets in a trace from stress --shrink", .choice = resets_choice},
    {0},
};
/* clang-format on */

static struct number_list list_of(struct number number)
{
    return (struct number_list){number.given, {number.value}};
}

static uint64_t recorded_ns(const struct trace *trace)
{
    return trace->last_ns - min_u64(trace->first_ns, trace->last_ns);
}

static bool plan(struct run *run, struct error *error)
{
    struct replay_state *state = run->state;
    struct replay *replay = &state->replay;
    run->settings.ops = list_of(state->op);
    run->settings.depths = list_of(state->depth);
    if (recipe_is_at(run->operands[0]))
        return replay->speed || replay->scale || state->op.given || run->settings.time.given
                   ? fail_usage(error, "a checked trace is played whole, and as it is: leave out "
                                       "--speed, --scale, --op and --time")
                   : checked_replay_plan(run, error);
    if (state->checked.resets.given)
        return fail_usage(error, "--resets is for a trace from stress --shrink, which %s is not",
                          run->operands[0]);
    if (!replay_plan(run, replay, run->operands[0], &run->operands[1], 1, 1, error))
        return false;
    const double speed = replay->playing.speed;
    const double scheduled_ns = speed > 0 ? (double)recorded_ns(&replay->trace) / speed : INFINITY;
    if (speed > 0 && scheduled_ns > 0x1p62)
        return fail_limit(error, "at that speed the trace would take over a century");
    const double planned_ns = fmin(scheduled_ns, (double)number_or(run->settings.time, UINT64_MAX));
    run->planned_ns = planned_ns < 0x1p63 ? (uint64_t)planned_ns : 0;
    return true;
}

static double quantile_of(const struct histogram *histogram, double fraction)
{
    return histogram->count ? (double)histogram_quantile(histogram, fraction) : NAN;
}

/* The mean latency in the trace, of the operations that are played and count as `kind`. */
static double recorded_mean_ns(const struct playing *playing, enum op_kind kind)
{
    double sum_us = 0, count = 0;
    for (enum operation op = 0; op < OPERATION_COUNT; op++)
        if (playing->plays[op] && op_kind_of(op) == kind) {
            sum_us += (double)playing->trace->ops[op].latency_us;
            count += (double)playing->trace->ops[op].timed;
        }
    return count > 0 ? round(sum_us * NS_PER_US / count) : NAN;
}

static void report_operations(const struct playing *playing, const struct measurement *measurement,
                              struct result *result)
{
    static const struct {
        enum op_kind kind;
        const char *name;
    } kinds[] = {
        {KIND_READ, "read"}, {KIND_WRITE, "write"}, {KIND_DISCARD, "discard"}, {KIND_SYNC, "sync"}};
    struct table table = table_open(result, "operations", NULL);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct op_counts *counts = &measurement->by_op[kinds[i].kind];
        if (counts->ios > 0)
            TABLE_ROW(&table, field_text("op", "", kinds[i].name),
                      field_count("ios", "Requests", UNIT_COUNT, counts->ios),
                      field_nonzero(NULL, "Bytes", UNIT_BYTES, counts->bytes),
                      field_number("recorded_mean_ns", "Mean was", UNIT_NS,
                                   recorded_mean_ns(playing, kinds[i].kind)),
                      field_number("mean_ns", "Mean now", UNIT_NS,
                                   round(histogram_mean(&counts->latency))),
                      field_number(NULL, "p99", UNIT_NS, quantile_of(&counts->latency, 0.99)),
                      field_number(NULL, "Max", UNIT_NS, quantile_of(&counts->latency, 1)));
    }
}

static uint64_t overrun_ns(const struct play_record *record)
{
    return record->last_done_ns - min_u64(record->last_due_ns, record->last_done_ns);
}

/*
 * Requests start on time for as long as the queue has room, so only the end shows a backlog. The
 * last request may take as long as it did in the trace, and twice what one takes here by itself.
 */
static bool ended_late(const struct trace *trace, const struct measurement *measurement,
                       const struct play_record *record)
{
    uint64_t alone_ns = 0;
    for (const struct op_counts *op = measurement->by_op; op < measurement->by_op + KIND_COUNT;
         op++)
        alone_ns = max_u64(alone_ns, op->latency.count ? histogram_quantile(&op->latency, 0) : 0);
    return (double)overrun_ns(record) > OVERRUN_SHARE * (double)measurement->elapsed_ns +
                                            ON_TIME_NS + 2 * (double)alone_ns +
                                            (double)(trace->ended_ns - trace->last_ns);
}

/* Returns whether it kept up. */
static bool conclude_schedule(const struct replay *replay, const char *name,
                              const struct measurement *measurement,
                              const struct play_record *record, struct result *result)
{
    const double on_time = (double)record->on_time / (double)record->lateness.count;
    if (on_time < ON_TIME_WANTED) {
        result_conclude(result,
                        "%s did not keep to the schedule: %s of the requests started over "
                        "1 ms late, by up to %s.",
                        name, show(UNIT_FRACTION, 1 - on_time).text,
                        show_ns(record->lateness.max).text);
        result_warn_about(result, 0, "rate",
                          "requests started late, behind a flush, a full queue (--depth) or "
                          "a busy processor; response_ns counts from when they were due");
    } else if (ended_late(&replay->trace, measurement, record)) {
        result_conclude(result,
                        "%s did not keep to the schedule: requests piled up, and the last ended "
                        "%s after the last was due.",
                        name, show_ns(overrun_ns(record)).text);
        result_warn_about(result, 0, "rate", "requests started on time, but waited in its queue");
    } else if (!headline_contradicted(result, 0, "verdict on the schedule")) {
        result_conclude(result,
                        "%s kept up: %.1f%% of the requests started within 1 ms of their time.",
                        name, floor(1000 * on_time) / 10);
        return true;
    }
    return false;
}

static void conclude(struct run *run, const struct replay *replay,
                     const struct measurement *measurement, const struct play_record *record,
                     bool ok)
{
    struct result *result = &run->result;
    const struct subject *subject = &run->subjects[0];
    const char *name = !subject->label && subject->target->kind == TARGET_DIRECTORY
                           ? "The scratch file"
                           : subject_name(subject);
    const uint64_t whole = playing_totals(&replay->playing).count;
    const bool scheduled = replay->playing.speed > 0;
    result_find(result, "kept_up", scheduled && !ok ? json_false() : json_null());
    if (measurement->ios < whole)
        result_conclude(result, "Only %s of the %s requests were played.",
                        show_count(measurement->ios).text, show_count(whole).text);
    if (!ok || measurement->ios == 0)
        return;
    if (scheduled && measurement->stopped)
        headline_withhold(result, 0, "verdict on the schedule",
                          "strata itself was stopped for some of the time");
    else if (scheduled)
        result_find(result, "kept_up",
                    json_boolean(conclude_schedule(replay, name, measurement, record, result)));
    else if (!headline_contradicted(result, 0, "rate"))
        result_conclude(result, "%s took %s flat out at depth %u: %s requests a second, %s.", name,
                        show_ns(measurement->elapsed_ns).text, replay->workload.depth,
                        show(UNIT_PER_S, measurement_iops(measurement)).text,
                        show(UNIT_BYTES_PER_S, measurement_bytes_per_s(measurement)).text);
}

static void report(struct run *run, const struct replay *replay, const struct job *job,
                   const struct measurement *measurement, const struct play_record *record)
{
    struct result *result = &run->result;
    const struct trace *trace = &replay->trace;
    const struct playing *playing = &replay->playing;
    const uint64_t end_bytes = playing_totals(playing).end_bytes;
    uint64_t left_out = trace->left_out;
    for (enum operation op = 0; op < OPERATION_COUNT; op++)
        left_out += playing->plays[op] ? 0 : trace->ops[op].count;
    record_measurement(result, measurement, &job->route,
                       quality_flags_of(measurement, &job->route) & ~REPLAY_USUAL_FLAGS);
    FIELDS_SHOW(
        result, result_part(result, "findings"), NULL, field_text("trace", "Trace", trace->path),
        field_text("trace_format", "Format", trace_format_name(trace->parser.format)),
        field_number(NULL, "Files, laid end to end", UNIT_COUNT,
                     trace->file_count > 1 ? (double)trace->file_count : NAN),
        field_nonzero("recorded_ns", "Recorded over", UNIT_NS, recorded_ns(trace)),
        field_count("elapsed_ns", "Played in", UNIT_NS, measurement->elapsed_ns),
        field_number("speed", NULL, UNIT_RATIO, playing->speed > 0 ? playing->speed : NAN),
        field_number("scale", "Offsets scaled by", UNIT_RATIO,
                     end_bytes > job->length ? (double)job->length / (double)end_bytes : NAN),
        field_count("left_out", left_out ? "Requests left out" : NULL, UNIT_COUNT, left_out),
        field_number("on_time_fraction", NULL, UNIT_FRACTION,
                     (double)record->on_time / (double)record->lateness.count),
        field_number("late_p99_ns", "99% started within", UNIT_NS,
                     quantile_of(&record->lateness, 0.99)),
        field_number("late_max_ns", NULL, UNIT_NS, quantile_of(&record->lateness, 1)));
    report_operations(playing, measurement, result);
    if (record->out_of_order > 0)
        result_warn(result, "order",
                    "%s requests lie too far from their place in %s, and were played "
                    "late: sort it by time",
                    show_count(record->out_of_order).text, trace->path);
}

static bool run_replay(struct run *run, struct error *error)
{
    struct replay *replay = &((struct replay_state *)run->state)->replay;
    struct job job;
    if (((struct replay_state *)run->state)->checked.recipe.count > 0)
        return checked_replay_run(run, error);
    if (!replay_settle(run, replay, error) ||
        !run_workload_job(run, 0, replay->backend, &replay->workload, &job, error))
        return false;
    struct player *player = player_open(&run->arena, &replay->playing, &job, error);
    if (!player)
        return false;
    struct measurement *measurement = arena_allocate(&run->arena, 1, sizeof *measurement);
    const bool ok =
        measure(&run->context, &job, 1, measurement, error) && player_check(player, error);
    measurement->record_bytes = 0; /* they have many sizes */
    report(run, replay, &job, measurement, player_record(player));
    conclude(run, replay, measurement, player_record(player), ok);
    return ok;
}

static void release(struct run *run)
{
    recipe_free(&((struct replay_state *)run->state)->checked.recipe);
    replay_free(&((struct replay_state *)run->state)->replay);
}

const struct probe replay_probe = {
    .name = "replay",
    .operands = "TRACE TARGET",
    .summary = "How does this target take a recorded workload?",
    .description =
        "Sends the requests of TRACE to TARGET at their recorded times. TRACE is what watch "
        "--record or --log wrote, what blkparse printed, or an fio iolog. Every line is checked "
        "before the first request.\n"
        "Writes carry fresh random data, so on a disk or a file they need --destroy; in a "
        "directory they go to a scratch file. A flush waits for the writes before it, and holds "
        "back those after it. compare --replay plays a trace on several targets in turns.\n"
        "A trace from stress --shrink is played with every read checked, and ends with a verdict.",
    .examples = {{"strata replay day.csv /dev/sdc --op read", "The reads alone, harmlessly"},
                 {"strata replay day.csv /dev/sdc --destroy --speed 4", "Four times the load"},
                 {"strata replay job.iolog /mnt/new --scale --speed max",
                  "Flat out, on a scratch file"}},
    .least_operands = 2,
    .most_operands = 2,
    .figures = "on_time_fraction late_p99_ns late_max_ns elapsed_ns kept_up",
    .shared = TAKES_BACKEND | TAKES_RANGE | TAKES_SIZE | TAKES_TIME | TAKES_SEED | TAKES_DESTROY |
              TAKES_LOG | TAKES_RUN | TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct replay_state),
    .plan = plan,
    .run = run_replay,
    .release = release,
};
