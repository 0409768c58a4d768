#include "probes/sustain/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/measure.h"
#include "core/result/field.h"
#include "core/stats/shift.h"
#include "probes/sustain/fall.h"

#define CHART_POINTS 128
#define CHART_POINTS_LEAST 16

/* That the rate moved is the finding here, and no flaw. */
#define FLAGS (QUALITY_CACHED | QUALITY_BUSY | QUALITY_CPU_BOUND | QUALITY_DEPTH | QUALITY_RATE)

struct outcome {
    const struct steady_run *run;
    const struct job *job;
    struct fall fall;
    struct slice all, first, last;
    bool steady;
};

static struct outcome outcome_of(const struct steady_run *run, const struct job *job,
                                 const struct measurement *whole)
{
    const uint64_t end_ns = run->history.total.at_ns;
    struct outcome outcome = {.run = run, .job = job};
    outcome.all = rate_history_between(&run->history, 0, end_ns);
    outcome.steady = run->window.steady && whole->elapsed_ns + run->round_ns / 2 >= run->min_ns;

    /* An unsteady window may hold the fall itself, so only the last moments say where it ended. */
    const struct slice ending =
        rate_history_between(&run->history, end_ns - min_u64(end_ns, run->round_ns), end_ns);
    outcome.last = run->window.steady ? run->window.sum : ending;
    outcome.fall = find_fall(&run->history, slice_iops(outcome.last),
                             (uint64_t)job->workload.depth * job->workload.threads);
    outcome.first = outcome.fall.found
                        ? outcome.fall.first
                        : rate_history_between(&run->history, 0, min_u64(end_ns, run->round_ns));
    return outcome;
}

/* Random access is spoken of in requests, and sequential in bytes. */
static double rate_of(const struct job *job, struct slice slice)
{
    return job->workload.random ? slice_iops(slice) : slice_bytes_per_s(slice);
}

static struct shown show_rate(const struct job *job, struct slice slice)
{
    if (!job->workload.random)
        return show(UNIT_BYTES_PER_S, slice_bytes_per_s(slice));
    struct shown shown;
    text_format(shown.text, sizeof shown.text, "%.20s IOPS",
                show(UNIT_PER_S, slice_iops(slice)).text);
    return shown;
}

/* As a measurement of its own, the window is what --fail-if and compare judge. */
static void record_window(struct result *result, const struct outcome *outcome)
{
    const struct window *window = &outcome->run->window;
    struct measurement *last = must_allocate(1, sizeof *last);
    measurement_label(last, outcome->job);
    last->name = "sustained";
    last->ios = (uint64_t)window->sum.ios;
    last->bytes = (uint64_t)window->sum.bytes;
    last->elapsed_ns = window->sum.elapsed_ns;
    last->latency = outcome->run->latency;
    last->achieved_depth = (double)last->latency.sum / (double)last->elapsed_ns;
    last->trial_count = window->count;
    memcpy(last->trials, window->rounds, sizeof window->rounds);
    result_add_measurement(result, last);
    free(last);
}

static void chart(struct result *result, const struct outcome *outcome, uint64_t span_ns,
                  const char *title)
{
    const struct job *job = outcome->job;
    const struct rate_history *history = &outcome->run->history;
    json_t *series =
        view_series(result, title, (struct axis){"time", UNIT_NS, false},
                    job->workload.random ? (struct axis){"IOPS", UNIT_PER_S, false}
                                         : (struct axis){"rate", UNIT_BYTES_PER_S, false});
    json_t *line = view_add_line(series, load_name(job->workload.load));

    /* An array completes its queue in clumps, so a point is worth at least one queue. */
    const double queues = rate_history_between(history, 0, span_ns).ios /
                          ((double)job->workload.depth * job->workload.threads);
    const uint64_t points = (uint64_t)fmax(CHART_POINTS_LEAST, fmin(CHART_POINTS, queues));
    const uint64_t step_ns = span_ns / points;
    for (uint64_t i = 0; step_ns > 0 && i < points; i++)
        view_add_value(line, (double)(i * step_ns),
                       rate_of(job, rate_history_between(history, i * step_ns, (i + 1) * step_ns)));
}

static void draw(struct result *result, const struct outcome *outcome)
{
    const struct workload *workload = &outcome->job->workload;
    char title[160];
    text_format(title, sizeof title, "%s %s of %s at depth %u, through %s",
                workload->random ? "Random" : "Sequential", load_name(workload->load),
                workload->mix ? "mixed sizes" : show_bytes(workload->record_bytes).text,
                workload->depth * workload->threads, outcome->job->route.backend->name);
    chart(result, outcome, outcome->all.elapsed_ns, title);
    const uint64_t fall_ns = outcome->fall.before.elapsed_ns;
    if (outcome->fall.found && fall_ns < outcome->all.elapsed_ns / 16)
        chart(result, outcome, 3 * fall_ns, "Its start, closer up");
}

static double quantile_ns(const struct histogram *latency, double fraction)
{
    return latency && latency->count ? (double)histogram_quantile(latency, fraction) : NAN;
}

static json_t *add_level(struct table *table, const char *name, struct slice slice,
                         const struct histogram *latency)
{
    return TABLE_ROW_INTO(
        table, json_object(), field_text(NULL, "", name),
        field_number("iops", "IOPS", UNIT_PER_S, slice_iops(slice)),
        field_number("bytes_per_s", "rate", UNIT_BYTES_PER_S, slice_bytes_per_s(slice)),
        field_number("p50_ns", "median", UNIT_NS, quantile_ns(latency, 0.5)),
        field_number("p99_ns", "p99", UNIT_NS, quantile_ns(latency, 0.99)),
        field_number("p999_ns", "p99.9", UNIT_NS, quantile_ns(latency, 0.999)),
        field_number("max_ns", "slowest", UNIT_NS, quantile_ns(latency, 1)));
}

/* What was moved before the fall, less what the sustained rate would have moved meanwhile. */
static double burst_bytes(const struct outcome *outcome)
{
    const struct slice before = outcome->fall.before;
    return outcome->fall.found && outcome->steady
               ? before.bytes - slice_bytes_per_s(outcome->last) * (double)before.elapsed_ns / 1e9
               : NAN;
}

static struct slice held(const struct outcome *outcome)
{
    const struct rate_history *history = &outcome->run->history;
    const struct window *window = &outcome->run->window;
    const double mean = slice_iops(window->sum);
    const uint64_t end_ns = outcome->all.elapsed_ns, round_ns = outcome->run->round_ns;
    const uint64_t fall_ns = outcome->fall.before.elapsed_ns;
    uint64_t from_ns = end_ns - min_u64(end_ns, window->sum.elapsed_ns);
    while (from_ns > fall_ns) {
        const uint64_t earlier_ns = from_ns - min_u64(from_ns - fall_ns, round_ns);
        const uint64_t to_ns = min_u64(earlier_ns + round_ns, end_ns);
        if (fabs(slice_iops(rate_history_between(history, earlier_ns, to_ns)) - mean) >
            EXCURSION_LIMIT * mean)
            break;
        from_ns = earlier_ns;
    }
    return rate_history_between(history, from_ns, end_ns);
}

static void find(struct result *result, const struct outcome *outcome)
{
    const struct steady_run *run = outcome->run;
    const struct slice unknown = {0, NAN, NAN};
    const struct slice before = outcome->fall.found ? outcome->fall.before : unknown;
    const struct slice kept = outcome->steady ? held(outcome) : unknown;
    struct table levels = table_open(result, NULL, NULL);
    result_find(result, "first", add_level(&levels, "first", outcome->first, NULL));
    result_find(result, "sustained",
                run->window.count == 0
                    ? json_null()
                    : add_level(&levels, outcome->steady ? "sustained" : "last rounds",
                                run->window.sum, &run->latency));
    FIELDS_SAVE(result_part(result, "findings"), field_flag("steady", NULL, outcome->steady),
                field_nonzero("fell_after_ns", NULL, UNIT_NS, before.elapsed_ns),
                field_number("fell_after_bytes", NULL, UNIT_BYTES, round(before.bytes)),
                field_number("burst_bytes", NULL, UNIT_BYTES, round(burst_bytes(outcome))),
                field_nonzero("held_ns", NULL, UNIT_NS, kept.elapsed_ns),
                field_number("held_bytes", NULL, UNIT_BYTES, round(kept.bytes)),
                field_count("round_ns", NULL, UNIT_NS, run->round_ns),
                field_number("excursion", NULL, UNIT_FRACTION, run->window.excursion),
                field_number("slope", NULL, UNIT_FRACTION, run->window.slope));
}

static void conclude_start(struct result *result, const struct outcome *outcome)
{
    const struct job *job = outcome->job;
    const struct slice before = outcome->fall.before;
    const double ratio = slice_iops(outcome->first) / slice_iops(outcome->last);
    if (outcome->fall.found)
        result_conclude(result, "It began at %s, and fell after %s and %s.",
                        show_rate(job, outcome->first).text, show_ns(before.elapsed_ns).text,
                        show(UNIT_BYTES, before.bytes).text);
    else if (outcome->steady && (ratio > SHIFT_RATIO || ratio < 1 / SHIFT_RATIO))
        result_conclude(result, "It began at %s, and %s.", show_rate(job, outcome->first).text,
                        ratio > 1 ? "slowed with no single fall" : "sped up");
    if (burst_bytes(outcome) > 0)
        result_conclude(result, "A cache or credit of about %s would explain that.",
                        show(UNIT_BYTES, burst_bytes(outcome)).text);
}

static void conclude_unsteady(struct result *result, const struct outcome *outcome)
{
    const struct steady_run *run = outcome->run;
    const struct window *window = &run->window;
    const struct shown time = show_ns(outcome->all.elapsed_ns);
    if (window->count < WINDOW_ROUNDS || window->steady)
        result_conclude(result, "Not shown to be steady: it ended after %s, and that takes %s.",
                        time.text,
                        show_ns(max_u64(run->min_ns, WINDOW_ROUNDS * run->round_ns)).text);
    else
        result_conclude(
            result,
            "Not steady after %s: the last five rounds of %s averaged %s, but lay %s "
            "apart (20%% is allowed) and %s by %s (10%% is allowed). A longer --time, or "
            "for a rate that swings a longer --round, may settle it.",
            time.text, show_ns(run->round_ns).text, show_rate(outcome->job, window->sum).text,
            show(UNIT_FRACTION, window->excursion).text, window->slope < 0 ? "fell" : "rose",
            show(UNIT_FRACTION, fabs(window->slope)).text);
}

static void conclude_steady(struct result *result, const struct outcome *outcome)
{
    const struct job *job = outcome->job;
    const struct slice kept = held(outcome);
    if (!outcome->fall.found && outcome->all.bytes > 2 * (double)job->length)
        result_conclude(result,
                        "The range is only %s: a cache that holds all of it never runs out.",
                        show_bytes(job->length).text);
    result_conclude(result,
                    "It sustains %s%s, with a p99 of %s. That was shown for %s and %s; %s that "
                    "lasts longer needs a longer --min-time.",
                    show_rate(job, outcome->last).text,
                    is_paced(&job->workload.pacing) ? " at the pace asked for" : "",
                    show(UNIT_NS, quantile_ns(&outcome->run->latency, 0.99)).text,
                    show_ns(kept.elapsed_ns).text, show(UNIT_BYTES, kept.bytes).text,
                    outcome->fall.found ? "a second reserve" : "a cache or credit");
}

void report_sustain(struct result *result, const struct steady_run *run, const struct job *job,
                    const struct measurement *whole)
{
    if (run->history.total.ios == 0)
        return;
    struct outcome outcome = outcome_of(run, job, whole);
    outcome.steady = outcome.steady && !run->failed;
    const uint32_t flags = FLAGS & quality_flags_of(whole, &job->route);
    record_measurement(result, whole, &job->route, flags);
    if (run->window.sum.ios > 0)
        record_window(result, &outcome);
    draw(result, &outcome);
    find(result, &outcome);
    if (whole->flush_ns > run->round_ns / 2)
        result_conclude(result,
                        "The closing flush took %s: much of what was written was still in a cache, "
                        "and these rates leave that out.",
                        show_ns(whole->flush_ns).text);
    conclude_start(result, &outcome);
    if (run->failed)
        result_conclude(result, "It failed after %s and %s, so it sustains nothing.",
                        show_ns(whole->elapsed_ns).text, show_bytes(whole->bytes).text);
    else if (outcome.steady)
        conclude_steady(result, &outcome);
    else
        conclude_unsteady(result, &outcome);
    if (flags & QUALITY_CACHED)
        result_conclude(result, "These are the rates of memory, and not of a disk.");
}
