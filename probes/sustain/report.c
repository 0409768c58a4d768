/* What a run of sustain showed: its first rate, any fall, and the rate that it holds. */
#include "probes/sustain/report.h"

#include <math.h>
#include <string.h>

#include "core/engine/measure.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "core/stats/shift.h"
#include "probes/sustain/fall.h"

#define CHART_POINTS 128
#define CHART_POINTS_LEAST 16

/* That the rate moved is the finding here, and no flaw. */
#define FLAGS (QUALITY_CACHED | QUALITY_BUSY | QUALITY_CPU_BOUND | QUALITY_DEPTH | QUALITY_RATE)

struct course {
    const struct steady_run *run;
    const struct job *job;
    struct fall fall;
    struct slice all, first, last;
    bool steady;

    /* What "sustained" stands for: the last rounds, or if they flatter it all since any fall. */
    bool flattered;
    struct slice sustained;
    const struct histogram *latency;
};

/* From the first round at the last ones' level, if a later one dips below that; else nothing. */
static struct slice span_with_dips(const struct steady_run *run, uint64_t from_ns)
{
    const uint64_t end_ns = run->history.total.at_ns;
    const double least = (1 - EXCURSION_LIMIT) * slice_iops(run->window.sum);
    uint64_t reached_ns = UINT64_MAX;
    for (uint64_t at_ns = from_ns; at_ns + run->round_ns <= end_ns; at_ns += run->round_ns) {
        if (slice_iops(rate_history_between(&run->history, at_ns, at_ns + run->round_ns)) >= least)
            reached_ns = min_u64(reached_ns, at_ns);
        else if (reached_ns < at_ns)
            return rate_history_between(&run->history, reached_ns, end_ns);
    }
    return (struct slice){0};
}

/* Five steady rounds can lie between two stalls. */
static void choose_sustained(struct result *result, struct course *course,
                             const struct measurement *whole)
{
    const struct steady_run *run = course->run;
    const uint64_t fall_ns = course->fall.before.elapsed_ns;
    course->sustained = run->window.sum;
    course->latency = &run->latency;
    if (run->failed || run->window.count == 0)
        return;
    const bool stalled = headline_contradicted(result, 0, "steady rate");
    const struct slice since =
        stalled ? rate_history_between(&run->history, fall_ns, course->all.elapsed_ns)
                : span_with_dips(run, fall_ns);
    course->flattered =
        stalled ||
        (run->window.steady && slice_iops(since) < (1 - SLOPE_LIMIT) * slice_iops(run->window.sum));
    if (!course->flattered)
        return;
    course->steady = false;
    course->sustained = since;
    course->latency = &whole->latency;
}

static struct course course_of(const struct steady_run *run, const struct job *job,
                               const struct measurement *whole)
{
    const uint64_t end_ns = run->history.total.at_ns;
    struct course course = {.run = run, .job = job};
    course.all = rate_history_between(&run->history, 0, end_ns);
    course.steady = run->window.steady && whole->elapsed_ns + run->round_ns / 2 >= run->min_ns;

    /* An unsteady window may hold the fall itself, so only the last moments say where it ended. */
    const struct slice ending =
        rate_history_between(&run->history, end_ns - min_u64(end_ns, run->round_ns), end_ns);
    course.last = run->window.steady ? run->window.sum : ending;
    course.fall = find_fall(&run->history, slice_iops(course.last),
                            (uint64_t)job->workload.depth * job->workload.threads);
    course.first = course.fall.found
                       ? course.fall.first
                       : rate_history_between(&run->history, 0, min_u64(end_ns, run->round_ns));
    return course;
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
static void record_window(struct result *result, const struct course *course)
{
    const struct steady_window *window = &course->run->window;
    struct measurement *last = arena_allocate(&result->arena, 1, sizeof *last);
    measurement_label(last, course->job);
    last->name = "sustained";
    last->ios = (uint64_t)course->sustained.ios;
    last->bytes = (uint64_t)course->sustained.bytes;
    last->elapsed_ns = course->sustained.elapsed_ns;
    last->latency = *course->latency;
    last->achieved_depth = (double)last->latency.sum /
                           (double)(course->flattered ? course->all : window->sum).elapsed_ns;
    last->trial_count = course->flattered ? 0 : window->count;
    memcpy(last->trials, window->rounds, sizeof window->rounds);
    result_add_measurement(result, last);
}

static void chart(struct result *result, const struct course *course, uint64_t span_ns,
                  const char *title)
{
    const struct job *job = course->job;
    const struct rate_history *history = &course->run->history;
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

static void draw(struct result *result, const struct course *course)
{
    const struct workload *workload = &course->job->workload;
    char title[160];
    text_format(title, sizeof title, "%s %s of %s at depth %u, through %s",
                workload->random ? "Random" : "Sequential", load_name(workload->load),
                workload->mix ? "mixed sizes" : show_bytes(workload->record_bytes).text,
                workload->depth * workload->threads, course->job->route.backend->name);
    chart(result, course, course->all.elapsed_ns, title);
    const uint64_t fall_ns = course->fall.before.elapsed_ns;
    if (course->fall.found && fall_ns < course->all.elapsed_ns / 16)
        chart(result, course, 3 * fall_ns, "Its start, closer up");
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
static double burst_bytes(const struct course *course)
{
    const struct slice before = course->fall.before;
    return course->fall.found && course->steady
               ? before.bytes - slice_bytes_per_s(course->last) * (double)before.elapsed_ns / 1e9
               : NAN;
}

static struct slice held(const struct course *course)
{
    const struct rate_history *history = &course->run->history;
    const struct steady_window *window = &course->run->window;
    const double mean = slice_iops(window->sum);
    const uint64_t end_ns = course->all.elapsed_ns, round_ns = course->run->round_ns;
    const uint64_t fall_ns = course->fall.before.elapsed_ns;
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

static void find(struct result *result, const struct course *course)
{
    const struct steady_run *run = course->run;
    const struct slice unknown = {0, NAN, NAN};
    const struct slice before = course->fall.found ? course->fall.before : unknown;
    const struct slice kept = course->steady ? held(course) : unknown;
    struct table levels = table_open(result, NULL, NULL);
    result_find(result, "first", add_level(&levels, "first", course->first, NULL));
    result_find(result, "sustained",
                run->window.count == 0 ? json_null()
                                       : add_level(&levels,
                                                   course->steady      ? "sustained"
                                                   : course->flattered ? "on average"
                                                                       : "last rounds",
                                                   course->sustained, course->latency));
    FIELDS_SAVE(result_part(result, "findings"), field_flag("steady", NULL, course->steady),
                field_nonzero("fell_after_ns", NULL, UNIT_NS, before.elapsed_ns),
                field_number("fell_after_bytes", NULL, UNIT_BYTES, round(before.bytes)),
                field_number("burst_bytes", NULL, UNIT_BYTES, round(burst_bytes(course))),
                field_nonzero("held_ns", NULL, UNIT_NS, kept.elapsed_ns),
                field_number("held_bytes", NULL, UNIT_BYTES, round(kept.bytes)),
                field_count("round_ns", NULL, UNIT_NS, run->round_ns),
                field_number("excursion", NULL, UNIT_FRACTION, run->window.excursion),
                field_number("slope", NULL, UNIT_FRACTION, run->window.slope));
}

static void conclude_start(struct result *result, const struct course *course)
{
    const struct job *job = course->job;
    const struct slice before = course->fall.before;
    const double ratio = slice_iops(course->first) / slice_iops(course->last);
    if (course->fall.found)
        result_conclude(result, "It began at %s, and fell after %s and %s.",
                        show_rate(job, course->first).text, show_ns(before.elapsed_ns).text,
                        show(UNIT_BYTES, before.bytes).text);
    else if (course->steady && (ratio > SHIFT_RATIO || ratio < 1 / SHIFT_RATIO))
        result_conclude(result, "It began at %s, and %s.", show_rate(job, course->first).text,
                        ratio > 1 ? "slowed with no single fall" : "sped up");
    if (burst_bytes(course) > 0)
        result_conclude(result, "A cache or credit of about %s would explain that.",
                        show(UNIT_BYTES, burst_bytes(course)).text);
}

static void conclude_unsteady(struct result *result, const struct course *course)
{
    const struct steady_run *run = course->run;
    const struct steady_window *window = &run->window;
    const struct shown time = show_ns(course->all.elapsed_ns);
    if (course->flattered)
        result_conclude(
            result,
            "Not steady: the rate broke down at times. With those it averaged %s over %s, "
            "and the slowest request took %s.",
            show_rate(course->job, course->sustained).text,
            show_ns(course->sustained.elapsed_ns).text, show_ns(course->latency->max).text);
    else if (window->count < WINDOW_ROUNDS || window->steady)
        result_conclude(result, "Not shown to be steady: it ended after %s, and that takes %s.",
                        time.text,
                        show_ns(max_u64(run->min_ns, WINDOW_ROUNDS * run->round_ns)).text);
    else
        result_conclude(
            result,
            "Not steady after %s: the last five rounds of %s averaged %s, but lay %s "
            "apart (20%% is allowed) and %s by %s (10%% is allowed). A longer --time, or "
            "for a rate that swings a longer --round, may settle it.",
            time.text, show_ns(run->round_ns).text, show_rate(course->job, window->sum).text,
            show(UNIT_FRACTION, window->excursion).text, window->slope < 0 ? "fell" : "rose",
            show(UNIT_FRACTION, fabs(window->slope)).text);
}

static void conclude_steady(struct result *result, const struct course *course)
{
    const struct job *job = course->job;
    const struct slice kept = held(course);
    if (!course->fall.found && course->all.bytes > 2 * (double)job->length)
        result_conclude(result,
                        "The range is only %s: a cache that holds all of it never runs out.",
                        show_bytes(job->length).text);
    result_conclude(result, "It sustains %s%s, with a p99 of %s. That was shown for %s and %s.",
                    show_rate(job, course->last).text,
                    is_paced(&job->workload.pacing) ? " at the pace asked for" : "",
                    show(UNIT_NS, quantile_ns(&course->run->latency, 0.99)).text,
                    show_ns(kept.elapsed_ns).text, show(UNIT_BYTES, kept.bytes).text);
}

void report_sustain(struct result *result, const struct steady_run *run, const struct job *job,
                    const struct measurement *whole)
{
    if (run->history.total.ios == 0)
        return;
    struct course course = course_of(run, job, whole);
    course.steady = course.steady && !run->failed;
    choose_sustained(result, &course, whole);
    const uint32_t flags = FLAGS & quality_flags_of(whole, &job->route);
    record_measurement(result, whole, &job->route, flags);
    if (course.sustained.ios > 0)
        record_window(result, &course);
    draw(result, &course);
    find(result, &course);
    if (whole->flush_ns > run->round_ns / 2)
        result_conclude(result,
                        "The closing flush took %s: much of what was written was still in a cache, "
                        "and these rates leave that out.",
                        show_ns(whole->flush_ns).text);
    if (flags & QUALITY_CACHED)
        result_conclude(result, "These are the rates of memory, and not of a disk.");
    conclude_start(result, &course);
    if (run->failed)
        result_conclude(result, "It failed after %s and %s, so it sustains nothing.",
                        show_ns(whole->elapsed_ns).text, show_bytes(whole->bytes).text);
    else if (course.steady)
        conclude_steady(result, &course);
    else
        conclude_unsteady(result, &course);
}
