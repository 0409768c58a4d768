/* Cuts a running job into rounds, and stops it once the last of them are steady. */
#include "probes/sustain/steady.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/stats/fit.h"

#define WHOLE_ROUND 0.9 /* the cap cuts the last round a moment short */
#define TAIL_PARTS 5    /* of a round */

static struct round *round_at(struct steady_run *run, uint64_t index)
{
    return &run->rounds[index % COUNT_OF(run->rounds)];
}

static void judge(struct steady_window *window)
{
    double x[WINDOW_ROUNDS], rates[WINDOW_ROUNDS], least = INFINITY, most = 0;
    window->excursion = window->slope = NAN;
    if (window->count < WINDOW_ROUNDS || window->sum.ios == 0)
        return;
    for (size_t i = 0; i < WINDOW_ROUNDS; i++) {
        x[i] = (double)i / (WINDOW_ROUNDS - 1);
        rates[i] = slice_iops(window->rounds[i]) / slice_iops(window->sum);
        least = fmin(least, rates[i]);
        most = fmax(most, rates[i]);
    }
    window->excursion = most - least;
    window->slope = fit_line(x, rates, NULL, WINDOW_ROUNDS).slope;
    window->steady = window->excursion <= EXCURSION_LIMIT && fabs(window->slope) <= SLOPE_LIMIT;
}

static struct steady_window last_rounds(struct steady_run *run)
{
    struct steady_window window = {.count = (size_t)min_u64(WINDOW_ROUNDS, run->closed_rounds)};
    for (size_t i = 0; i < window.count; i++) {
        const struct slice work = round_at(run, run->closed_rounds - window.count + i)->work;
        window.rounds[i] = work;
        window.sum = (struct slice){window.sum.elapsed_ns + work.elapsed_ns,
                                    window.sum.ios + work.ios, window.sum.bytes + work.bytes};
    }
    judge(&window);
    return window;
}

static void close_round(struct steady_run *run, uint64_t elapsed_ns)
{
    round_at(run, run->closed_rounds++)->work.elapsed_ns = elapsed_ns;
    memset(round_at(run, run->closed_rounds), 0, sizeof(struct round));
    run->window = last_rounds(run);
}

/* A fall in the window's last moments moves its round too little for the rule to notice. */
static bool has_begun_to_fall(const struct steady_run *run)
{
    const uint64_t part_ns = run->round_ns / TAIL_PARTS, end_ns = run->history.total.at_ns;
    double last = 0, least = INFINITY;
    for (uint64_t i = 0; i < TAIL_PARTS * (WINDOW_ROUNDS - 1) && (i + 1) * part_ns <= end_ns; i++) {
        const uint64_t to_ns = end_ns - i * part_ns;
        const double ios = rate_history_between(&run->history, to_ns - part_ns, to_ns).ios;
        last = i == 0 ? ios : last;
        least = i == 0 ? least : fmin(least, ios);
    }
    return last < (1 - SLOPE_LIMIT) * least;
}

/* A rewrite is two requests, and so is a write under --sync each. */
static bool ends_operation(const struct workload *workload, const struct request *request)
{
    if (request_failed(request))
        return false;
    if (request->op == OP_READ)
        return workload->load != LOAD_REWRITE;
    return (request->op == OP_FLUSH) == (workload->sync == SYNC_EACH);
}

static void count_requests(struct steady_run *run, struct request *const *requests, uint32_t count,
                           uint64_t now_ns)
{
    struct round *round = round_at(run, run->closed_rounds);
    uint64_t ios = 0, bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct request *request = requests[i];
        if (request->op != OP_READ || run->workload->load != LOAD_REWRITE)
            bytes += request_failed(request) ? 0 : request->length;
        if (!ends_operation(run->workload, request))
            continue;
        ios++;
        if (!request->spanned_stop)
            histogram_add(&round->latency, now_ns - request->began_ns);
    }
    round->work.ios += (double)ios;
    round->work.bytes += (double)bytes;
    rate_history_add(&run->history, now_ns - min_u64(now_ns, run->origin_ns), ios, bytes);
}

static bool see(void *context, struct request *const *requests, uint32_t count, uint64_t now_ns)
{
    struct steady_run *run = context;
    pthread_mutex_lock(&run->lock);
    if (run->origin_ns == 0)
        run->origin_ns = requests[0]->began_ns;
    while (!run->finished && now_ns > run->origin_ns + (run->closed_rounds + 1) * run->round_ns) {
        close_round(run, run->round_ns);
        run->finished = run->window.steady && run->closed_rounds * run->round_ns >= run->min_ns &&
                        !has_begun_to_fall(run);
    }
    const bool going = !run->finished;
    if (going)
        count_requests(run, requests, count, now_ns);
    pthread_mutex_unlock(&run->lock);
    return going;
}

/* The bar aims at the earliest moment at which the run could end. */
static double fraction_done(void *context, const struct progress *progress)
{
    const struct steady_run *run = context;
    const uint64_t end_ns = max_u64(max_u64(run->min_ns, WINDOW_ROUNDS * run->round_ns),
                                    progress->elapsed_ns + run->round_ns);
    return (double)progress->elapsed_ns / (double)end_ns;
}

bool steady_measure(struct steady_run *run, const struct run_context *context,
                    const struct job *job, struct measurement *measurement, struct error *error)
{
    struct job watched = *job;
    watched.observer = (struct observer){run, see, fraction_done};
    run->workload = &job->workload;
    run->window = last_rounds(run);
    pthread_mutex_init(&run->lock, NULL);
    const bool ok = measure(context, &watched, 1, measurement, error);
    pthread_mutex_destroy(&run->lock);
    run->failed = !ok;

    /* What drains after the cap is no round: the queue is no longer full. */
    const double open_ns =
        (double)run->history.total.at_ns - (double)(run->closed_rounds * run->round_ns);
    const uint64_t cap_ns = job->workload.stop.time_ns;
    if (!run->finished && open_ns >= WHOLE_ROUND * (double)run->round_ns &&
        (cap_ns == 0 || run->closed_rounds * run->round_ns < cap_ns))
        close_round(run, (uint64_t)open_ns);
    for (size_t i = 1; i <= run->window.count; i++)
        histogram_merge(&run->latency, &round_at(run, run->closed_rounds - i)->latency);
    return ok;
}
