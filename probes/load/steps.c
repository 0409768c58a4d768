/* Measuring the ceiling and the steps below it, and again where a stall spoils one. */
#include "probes/load/steps.h"

#include <math.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/timeline.h"
#include "core/result/events.h"

#define KNEE_FACTOR 2
#define BEHIND_SHARE 0.05 /* of a step: a backlog so long is one that the target cannot clear */

/* A stall spoils a step if it is this long, and so many requests were to end meanwhile. */
#define STALL_SHARE 0.05
#define STALL_LEAST_NS (250 * NS_PER_MS)
#define STALL_LEAST_IOS 8
#define STALLED_RATE_SHARE 0.2 /* a timeline spreads the stalled requests over their wait */

/* A step that falls behind is a finding here, and no flaw. */
#define STEP_FLAGS (QUALITY_CACHED | QUALITY_BUSY)
#define CEILING_FLAGS (STEP_FLAGS | QUALITY_CPU_BOUND | QUALITY_DEPTH)

/* Shares of the ceilings. */
static const double curve_loads[CURVE_STEPS] = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95};
static const double loads_beside_writer[LOADS_BESIDE_WRITER] = {0.1, 0.2, 0.4, 0.6};
static const double writer_rates[WRITER_RATES] = {0.1, 0.3, 0.6};

struct stepper {
    const struct load_setup *setup;
    struct load_findings *findings;
    struct result *result;
    struct error *error;
    struct job jobs[2];
    struct measurement measured[2];
    uint64_t steps;
    bool writing;
    char name[64];
};

uint32_t load_step_count(bool has_target, bool has_writer)
{
    return 1U + CURVE_STEPS + (has_target ? SEARCH_STEPS : 0U) +
           (has_writer ? 1U + WRITER_RATES * LOADS_BESIDE_WRITER : 0U);
}

uint64_t load_warmup_ns(uint64_t step_ns)
{
    return step_ns / 5;
}

static double sum_of(const double *shares, size_t count)
{
    return sample_mean(shares, count) * (double)count;
}

double load_job_steps(bool has_target)
{
    return 1.2 * (1 + REPEATS_MOST) + sum_of(curve_loads, CURVE_STEPS) +
           (has_target ? SEARCH_STEPS : 0);
}

double load_writer_steps(void)
{
    return 1.2 + LOADS_BESIDE_WRITER * sum_of(writer_rates, WRITER_RATES);
}

static struct workload *prepare_job(struct stepper *stepper, size_t index, const struct job *job,
                                    const char *name)
{
    stepper->jobs[index] = *job;
    struct workload *workload = &stepper->jobs[index].workload;
    workload->name = name;
    workload->stop = (struct stop_rule){.time_ns = stepper->setup->step_ns};
    return workload;
}

/* The longest stretch in which next to nothing ended. */
static uint64_t longest_lull_ns(const struct measurement *m)
{
    uint64_t longest_ns = 0, lull_ns = 0;
    for (size_t i = 0; i < m->timeline_count - (m->timeline_count && m->flush_ns); i++) {
        const bool lull = slice_iops(m->timeline[i]) < STALLED_RATE_SHARE * measurement_iops(m);
        lull_ns = lull ? lull_ns + m->timeline[i].elapsed_ns : 0;
        longest_ns = max_u64(longest_ns, lull_ns);
    }
    return longest_ns;
}

/* Under a pace, a lull in which no request waited is one of arrivals. */
static bool has_stalled(const struct measurement *m, uint64_t step_ns)
{
    const double stall_ns = (double)min_u64(
        longest_lull_ns(m), is_paced(&m->workload.pacing) ? m->latency.max : UINT64_MAX);
    const double usual_iops =
        fmax(m->workload.pacing.requests_per_s,
             (double)m->ios * 1e9 / fmax(1, (double)m->elapsed_ns - stall_ns));
    return stall_ns >= fmax(STALL_LEAST_NS, STALL_SHARE * (double)step_ns) &&
           stall_ns / 1e9 * usual_iops >= STALL_LEAST_IOS;
}

static uint64_t interruptions(const struct result *result)
{
    const struct event_totals events = events_total(result, 0);
    return events.counts[EVENT_STALL] + events.counts[EVENT_TIMEOUT] + events.counts[EVENT_RESET];
}

/*
 * False also after an interrupt: a step that was cut short is no point of the curve. Once the curve
 * and the search are done, stalls are what the writer's steps are there to show.
 */
static bool run_step(struct stepper *stepper, size_t count, uint32_t flags)
{
    const struct load_setup *setup = stepper->setup;
    struct load_findings *findings = stepper->findings;
    for (;; findings->repeats++) {
        const uint64_t before = interruptions(stepper->result);
        for (size_t i = 0; i < count; i++) /* lest it read what the last step left in a cache */
            stepper->jobs[i].workload.salt = 2 * stepper->steps + i;
        const bool ok = setup->measure(setup->context, stepper->jobs, count, stepper->measured,
                                       stepper->error) &&
                        !interrupt_signal();
        const bool stalled = ok && !stepper->writing &&
                             (interruptions(stepper->result) > before ||
                              has_stalled(stepper->measured, setup->step_ns));
        const bool again = stalled && findings->repeats < REPEATS_MOST;
        stepper->steps++;
        findings->spoilt |= stalled && !again;
        if (again)
            stepper->measured->name = "stalled step";
        for (size_t i = 0; i < count; i++) {
            const struct route *route = &stepper->jobs[i].route;
            const uint32_t raised =
                again ? 0 : flags & quality_flags_of(&stepper->measured[i], route);
            findings->flags |= raised;
            if (stepper->measured[i].ios > 0)
                record_measurement(stepper->result, &stepper->measured[i], route, raised);
        }
        if (!again)
            return ok;
    }
}

static bool run_flat_out(struct stepper *stepper, const struct job *job, const char *name)
{
    prepare_job(stepper, 0, job, name)->stop.warmup_ns = load_warmup_ns(stepper->setup->step_ns);
    return run_step(stepper, 1, CEILING_FLAGS);
}

static double quantile_ns(const struct histogram *latency, double fraction)
{
    return fraction > 0 ? (double)histogram_quantile(latency, fraction) : histogram_mean(latency);
}

/* The closing flush only keeps one step's writes out of the next. */
static double per_second(const struct stepper *stepper, const struct measurement *m,
                         uint64_t amount)
{
    return (double)amount * 1e9 /
           (double)max_u64(stepper->setup->step_ns, m->elapsed_ns - m->flush_ns);
}

/*
 * What was due and never sent has no latency, so the percentiles of such a step are too low. It
 * shows as a count that chance cannot explain, with requests that started late.
 */
static bool fell_behind(const struct stepper *stepper, const struct measurement *m,
                        double due_per_s)
{
    const double step_ns = (double)stepper->setup->step_ns, due = due_per_s * step_ns / 1e9;
    const double late_ns = (double)m->response.max - (double)m->latency.max;
    return (double)m->ios < (1 - BEHIND_SHARE) * due - 1 && late_ns > BEHIND_SHARE * step_ns;
}

static void add_point(struct stepper *stepper, struct load_point point)
{
    struct load_findings *findings = stepper->findings;
    const struct measurement *m = &stepper->measured[0], *writes = &stepper->measured[1];
    point.ios = m->ios;
    point.iops = per_second(stepper, m, m->ios);
    point.mean_ns = quantile_ns(&m->response, 0);
    point.p50_ns = quantile_ns(&m->response, 0.5);
    point.p99_ns = quantile_ns(&m->response, 0.99);
    point.p999_ns = quantile_ns(&m->response, 0.999);
    point.target_ns = quantile_ns(&m->response, stepper->setup->target.quantile);
    point.behind = fell_behind(stepper, m, point.offered_iops);
    if (point.writer) {
        point.write_bytes_per_s = per_second(stepper, writes, writes->bytes);
        point.writer_behind = fell_behind(
            stepper, writes, point.offered_write_bytes_per_s / (double)writes->record_bytes);
    } else {
        /* The rate that was done: chance moves it, and falling behind shows where it ends. */
        if (!point.searched)
            curve_add(&findings->median, point.iops, point.behind ? INFINITY : point.p50_ns);
        curve_add(&findings->target, point.iops, point.behind ? INFINITY : point.target_ns);
    }
    findings->points[findings->count++] = point;
}

/* Names hold shares and not rates, so that `compare` pairs the steps of two runs. */
static void name_step(struct stepper *stepper, const struct load_point *point)
{
    const double percent = 100 * point->offered_iops / stepper->findings->ceiling_iops;
    if (point->searched)
        text_format(stepper->name, sizeof stepper->name, "search at %.0f/s", point->offered_iops);
    else if (point->writer)
        text_format(stepper->name, sizeof stepper->name, "load %.0f%%, writer %.0f%%", percent,
                    100 * writer_rates[point->writer - 1]);
    else
        text_format(stepper->name, sizeof stepper->name, "load %.0f%%", percent);
}

static bool offer(struct stepper *stepper, struct load_point point)
{
    const struct load_setup *setup = stepper->setup;
    name_step(stepper, &point);
    prepare_job(stepper, 0, &setup->job, stepper->name)->pacing =
        (struct pacing){.requests_per_s = point.offered_iops, .poisson = !setup->even};
    if (point.writer)
        prepare_job(stepper, 1, setup->writer, stepper->name)->pacing =
            (struct pacing){.bytes_per_s = point.offered_write_bytes_per_s};
    if (!run_step(stepper, point.writer ? 2 : 1, STEP_FLAGS))
        return false;
    add_point(stepper, point);
    return true;
}

static bool measure_curve(struct stepper *stepper)
{
    struct load_findings *findings = stepper->findings;
    const struct measurement *ceiling = &stepper->measured[0];
    if (!run_flat_out(stepper, &stepper->setup->job, "ceiling"))
        return false;
    findings->ceiling_iops = measurement_iops(ceiling);
    findings->ceiling_depth = (double)ceiling->depth * ceiling->threads;
    if (!(findings->ceiling_iops > 0))
        return fail_usage(stepper->error, "no request finished within a step: raise --time");
    for (size_t i = 0; i < CURVE_STEPS; i++)
        if (!offer(stepper,
                   (struct load_point){.offered_iops = curve_loads[i] * findings->ceiling_iops}))
            return false;
    return findings->curve_done = true;
}

/* Where the next step tells most about the target; 0 if none would. */
static double next_search_iops(const struct stepper *stepper, uint32_t index)
{
    const struct load_findings *findings = stepper->findings;
    const struct crossing crossing =
        curve_crossing(&findings->target, (double)stepper->setup->target.limit_ns);
    const double ceiling = findings->ceiling_iops;
    if (crossing.where == CROSSING_ABOVE)
        return crossing.iops < 0.98 * ceiling ? (crossing.iops + ceiling) / 2 : 0;
    if (crossing.where == CROSSING_WITHIN)
        return fmin(ceiling, crossing.iops * (index % 2 ? 1.01 : 0.99));
    const double lighter = crossing.iops / 2;
    return lighter >= 0.02 * ceiling &&
                   lighter * (double)stepper->setup->step_ns / 1e9 >= STEP_LEAST_IOS
               ? lighter
               : 0;
}

static bool search_target(struct stepper *stepper)
{
    for (uint32_t i = 0; i < SEARCH_STEPS; i++) {
        const double iops = next_search_iops(stepper, i);
        if (iops == 0)
            break;
        if (!offer(stepper, (struct load_point){.offered_iops = iops, .searched = true}))
            return false;
    }
    return stepper->findings->search_done = true;
}

static bool measure_beside_writer(struct stepper *stepper)
{
    struct load_findings *findings = stepper->findings;
    stepper->writing = true;
    if (!run_flat_out(stepper, stepper->setup->writer, "writer's ceiling"))
        return false;
    const double ceiling = measurement_bytes_per_s(&stepper->measured[0]);
    findings->write_ceiling_bytes_per_s = ceiling;
    for (size_t rate = 0; rate < WRITER_RATES && ceiling > 0; rate++)
        for (size_t i = 0; i < LOADS_BESIDE_WRITER; i++)
            if (!offer(stepper, (struct load_point){
                                    .offered_iops = loads_beside_writer[i] * findings->ceiling_iops,
                                    .offered_write_bytes_per_s = writer_rates[rate] * ceiling,
                                    .writer = rate + 1}))
                return false;
    return true;
}

bool load_measure(const struct load_setup *setup, struct load_findings *findings,
                  struct result *result, struct error *error)
{
    struct stepper *stepper = arena_allocate(&result->arena, 1, sizeof *stepper);
    stepper->setup = setup;
    stepper->findings = findings;
    stepper->result = result;
    stepper->error = error;
    error->status = STATUS_OK;
    const bool done = measure_curve(stepper) &&
                      (!setup->target.limit_ns || search_target(stepper)) &&
                      (!setup->writer || measure_beside_writer(stepper));
    return done || error->status == STATUS_OK;
}

double load_knee_iops(const struct load_findings *findings)
{
    if (!findings->curve_done || findings->spoilt)
        return NAN;
    const struct crossing crossing =
        curve_crossing(&findings->median, KNEE_FACTOR * curve_floor_ns(&findings->median));
    return crossing.where == CROSSING_WITHIN ? crossing.iops : NAN;
}

double load_within_target_iops(const struct load_findings *findings,
                               const struct latency_target *target)
{
    if (!findings->search_done)
        return NAN;
    const struct crossing crossing = curve_crossing(&findings->target, (double)target->limit_ns);
    return crossing.where == CROSSING_BELOW ? 0 : crossing.iops;
}
