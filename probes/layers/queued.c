/* queued-read: random reads with a full queue at each level, to see where scaling stops. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "core/stats/rules.h"
#include "probes/layers/layers.h"

#define HANDING_OFF_BUSY 0.5 /* of strata's thread */
#define LEAST_SHARE 0.02     /* of a level's reads; a device with fewer is left out */
#define LEAST_TURNS 8 /* of the slowest device in each run, lest the wait for its last one tell */

struct queued {
    struct layers_state *state;
    struct profile *profile;
    struct queued_evidence *evidence;
    const struct backend *backend;
    uint64_t time_ns, runs;
};

/* One level's jobs, each with the part of the level's reads that its device gets from above. */
struct level_run {
    size_t count;
    struct job jobs[LEVEL_DEVICES_LIMIT];
    double shares[LEVEL_DEVICES_LIMIT];
};

static void lower_limit(struct queue_limit *limit, uint64_t requests, const char *name,
                        bool of_driver)
{
    if (requests > 0 && requests <= DEPTH_LIMIT && (!limit->requests || requests < limit->requests))
        *limit = (struct queue_limit){(uint32_t)requests, of_driver, name};
}

/* Only a device with request queues obeys these. A setting at the driver's limit is no cause. */
struct queue_limit find_queue_limit(const struct node *node)
{
    struct queue_limit limit = {0};
    const struct queue_limits *queue = &node->whole->queue;
    const struct node_setting *depth = node_setting(node, "queue_depth");
    if (!queue->queued)
        return limit;
    lower_limit(&limit, queue->driver_tags, "nr_tags", true);
    lower_limit(&limit, depth ? queue->device_depth : 0, "queue_depth", false);
    lower_limit(&limit, queue->requests, "nr_requests", false);
    return limit;
}

/*
 * Each device gets the queue that it had when the top level was read. With equal queues, the quick
 * members of an array would hide the slow one, and the array would take the blame.
 */
static void plan_devices(struct queued *queued, enum level level, const struct workload *workload,
                         struct level_run *run)
{
    const struct stack_levels *levels = &queued->state->levels;
    struct queued_level *at = &queued->evidence->levels[level];
    struct device_counters all = {.known = true};
    const double devices = levels_count(levels, level);
    EACH_DEVICE (device, levels)
        if (device_serves(device, level))
            all = counters_sum(&all, &device->seen);
    const bool counted = all.known && level != levels_top(levels);
    EACH_DEVICE (device, levels) {
        const double share =
            counted ? ratio_or_zero(device->seen.read_ios, all.read_ios) : 1 / devices;
        const double waiting =
            counted && all.read_ns ? ratio_or_zero(device->seen.read_ns, all.read_ns) : share;
        struct job *job = &run->jobs[run->count];
        if (!device_serves(device, level) || share * devices < LEAST_SHARE ||
            !level_job(queued->state, device, queued->backend, workload, job))
            continue;
        job->workload.depth = (uint32_t)fmax(1, round(workload->depth * waiting));
        run->shares[run->count++] = share;
        if (workload->depth > 1 && device == levels_busiest(levels, level)) {
            at->device_depth = job->workload.depth;
            at->limit = find_queue_limit(device->node);
        }
    }
}

/* Submitting on one processor and completing on another, each waits for the other part of the time.
 */
static bool fills_one_in_turns(const struct measurement *m)
{
    const struct cpu_use *cpu = &m->cpu;
    return cpu->spans > 0 && !cpu->shared && m->busiest_thread >= HANDING_OFF_BUSY &&
           is_cpu_bound(cpu->net_ns / cpu->span_ns / m->threads, BUSY_MACHINE);
}

bool lacks_processor(const struct measurement *m)
{
    const double processors = (double)sysconf(_SC_NPROCESSORS_ONLN);
    return is_cpu_bound(m->busiest_thread, BUSY_THREAD) || fills_one_in_turns(m) ||
           (m->cpu.machine_known &&
            is_cpu_bound(ratio_or_zero(m->cpu.machine_ns, m->elapsed_ns) / processors,
                         BUSY_MACHINE));
}

/* Adds the jobs' measurements to the level's own, as one trial. */
static void keep_round(struct queued *queued, enum level level, struct measurement *parts,
                       size_t count)
{
    struct measurement *sum = &queued->profile->by_level[level].sum;
    queued->evidence->levels[level].processor_rounds += lacks_processor(parts);
    for (size_t i = 1; i < count; i++) {
        measurement_add_counts(parts, &parts[i]);
        parts->elapsed_ns = max_u64(parts->elapsed_ns, parts[i].elapsed_ns);
        parts->achieved_depth += parts[i].achieved_depth;
        parts->device = counters_sum(&parts->device, &parts[i].device);
        parts->cpu.user_ns += parts[i].cpu.user_ns;
        parts->cpu.system_ns += parts[i].cpu.system_ns;
        parts->interrupts.known = false; /* the devices may share a controller */
    }
    parts->cpu.shared = false; /* the machine's time is that of all the jobs */
    parts->depth = queued->evidence->depth;
    measurement_add_trial(sum, parts);
}

/* The time of one request, by Little's law. No level is quicker than its fullest queue allows. */
static double request_ns(const struct level_run *run, const struct measurement *parts,
                         uint32_t depth)
{
    double sum_ns = 0, bottleneck_ns = 0;
    uint32_t fullest = 1;
    for (size_t i = 0; i < run->count; i++) {
        const double each_ns = run->shares[i] * ratio_or_zero(parts[i].elapsed_ns, parts[i].ios);
        sum_ns += parts[i].depth * each_ns;
        if (parts[i].depth > fullest) {
            fullest = parts[i].depth;
            bottleneck_ns = depth * each_ns;
        }
    }
    return fmax(sum_ns, bottleneck_ns);
}

enum run_purpose { FOR_SHARES, FOR_SINGLE, FOR_ROUND };

static bool run_level(struct queued *queued, enum level level, enum run_purpose purpose,
                      struct error *error)
{
    struct stack_levels *levels = &queued->state->levels;
    struct queued_level *at = &queued->evidence->levels[level];
    const struct workload workload = {.name = workload_name(QUEUED_READ),
                                      .random = true,
                                      .record_bytes = queued->profile->record_bytes,
                                      .depth = purpose == FOR_SINGLE ? 1 : queued->evidence->depth,
                                      .salt = queued->runs++,
                                      .stop.time_ns = queued->time_ns};
    struct level_run *run = must_allocate(1, sizeof *run);
    if (level != LEVEL_FILE)
        plan_devices(queued, level, &workload, run);
    else if (level_job(queued->state, NULL, queued->backend, &workload, run->jobs))
        run->shares[run->count++] = 1;
    at->has = run->count > 0;

    struct measurement *parts = must_allocate(run->count + 1, sizeof *parts);
    levels_start_count(levels);
    const bool ok = run->count == 0 ||
                    measure(&queued->state->run->context, run->jobs, run->count, parts, error);
    const double ns = request_ns(run, parts, workload.depth);
    struct round_counts counts = {parts->ios, .bytes = parts->bytes};
    levels_end_count(levels, level == levels_top(levels) && purpose != FOR_SINGLE, &counts);
    if (purpose == FOR_SINGLE) {
        at->single_ns = at->single_ns > 0 ? fmin(at->single_ns, ns) : ns;
        for (size_t i = 0; i < run->count; i++)
            queued->time_ns =
                max_u64(queued->time_ns, LEAST_TURNS * histogram_quantile(&parts[i].latency, 0.5));
    } else if (purpose == FOR_ROUND && parts->ios > 0) {
        struct counted_rounds *kept = &queued->profile->by_level[level].counts;
        kept->rounds[kept->count++] = counts;
        at->queued_ns[queued->evidence->rounds] = ns;
        keep_round(queued, level, parts, run->count);
    }
    free(parts);
    free(run);
    return ok;
}

/* From the bottom up, so that the slowest device is known before the levels that mix it in. */
static bool run_levels(struct queued *queued, enum run_purpose purpose, struct error *error)
{
    for (enum level level = LEVEL_DISK + 1; level-- > 0 && !interrupt_signal();)
        if (queued->evidence->levels[level].has && !run_level(queued, level, purpose, error))
            return false;
    queued->evidence->rounds += purpose == FOR_ROUND && !interrupt_signal();
    return true;
}

static enum obstacle find_obstacle(const struct layers_state *state, const struct profile *profile)
{
    const struct stack_levels *levels = &state->levels;
    const struct counted_rounds *top = &profile->by_level[levels_top(levels)].counts;
    if (levels->has[LEVEL_FILE] &&
        (levels_file_is_buffered(levels) || rounds_mostly_unseen(top, false, false)))
        return OBSTACLE_CACHED;
    if (levels->syncing != LEVEL_FILE)
        return OBSTACLE_BUSY;
    if (levels_bottom(levels) == LEVEL_FILE)
        return OBSTACLE_ONE_LEVEL;
    return levels->has[LEVEL_DISK] && rounds_mostly_unseen(top, false, true) ? OBSTACLE_ABSORBED
                                                                             : OBSTACLE_NONE;
}

/*
 * On several disks, threads give the depth: one that submits for all would wait at the first full
 * queue, leave the other disks idle, and make the array look slow.
 */
const struct backend *queued_backend(const struct layers_state *state)
{
    struct route route = state->levels.file.route;
    struct error ignored;
    size_t disks = 0;
    EACH_DEVICE (device, &state->levels)
        disks += device->lowest;
    return !state->backend_named && disks < 2 && route_through(&route, &libaio_backend, &ignored)
               ? &libaio_backend
               : state->levels.backend;
}

struct pinging {
    struct stack_levels *levels;
    struct samples *pings;
};

static bool ping(void *context, struct error *error)
{
    const struct pinging *pinging = context;
    (void)error;
    for (int round = 0; round < ROUNDS; round++)
        levels_ping(pinging->levels, pinging->pings);
    return true;
}

bool time_pings(struct layers_state *state, const struct profile *profile, struct samples *pings,
                struct error *error)
{
    struct pinging *pinging = arena_allocate(&state->run->arena, 1, sizeof *pinging);
    *pinging = (struct pinging){&state->levels, pings};
    return interrupt_signal() ||
           levels_work(&state->levels, &state->run->context, workload_name(profile->kind),
                       profile->record_bytes, ping, pinging, error);
}

static bool find_ping(struct layers_state *state, struct profile *profile, struct error *error)
{
    struct samples *pings = arena_allocate(&state->run->arena, 1, sizeof *pings);
    if (!time_pings(state, profile, pings, error))
        return false;
    if (pings->count >= LEAST_ROUNDS)
        profile->queued.ping_ns = estimate_typical(pings->ns, pings->count).value;
    samples_free(pings);
    return true;
}

/* A throttle holds back the disk's own reads too, which would then take the blame. */
static enum obstacle find_throttle(const struct stack_levels *levels, struct profile *profile)
{
    const struct queued_evidence *evidence = &profile->queued;
    const enum level top = levels_top(levels);
    const struct limit limit =
        levels_limit(levels, false, profile->record_bytes, &profile->throttle);
    if (limit_binds(limit, queued_level_ns(evidence, top) / evidence->depth))
        return OBSTACLE_THROTTLED;
    const struct round_counts counts = rounds_sum(&profile->by_level[top].counts);
    return limit_may_bind(limit, &counts.bottom, profile->by_level[top].sum.latency.sum)
               ? OBSTACLE_ELASTIC
               : OBSTACLE_NONE;
}

bool measure_queued(struct layers_state *state, struct profile *profile, struct error *error)
{
    const struct stack_levels *levels = &state->levels;
    const struct clock *clock = state->run->context.clock;
    struct queued_evidence *evidence = &profile->queued;
    struct queued queued = {state, profile, evidence, .backend = queued_backend(state)};
    uint64_t level_count = 0;
    evidence->depth = (uint32_t)number_or(state->depth, DEFAULT_DEPTH);
    for (enum level level = 0; level <= LEVEL_DISK; level++)
        level_count += evidence->levels[level].has = level_has_jobs(levels, level);
    queued.time_ns = state->share_ns / level_count / (ROUNDS + 3) + 1;

    const uint64_t overdue_ns = clock_now(clock) + 2 * state->share_ns;
    bool ok = run_level(&queued, levels_top(levels), FOR_SHARES, error) &&
              run_levels(&queued, FOR_SINGLE, error);
    while (ok && !interrupt_signal() && evidence->rounds < ROUNDS &&
           (evidence->rounds < LEAST_ROUNDS || clock_now(clock) < overdue_ns))
        ok = run_levels(&queued, FOR_ROUND, error);
    ok = ok && run_levels(&queued, FOR_SINGLE, error); /* one stall would tell in a single run */
    ok = ok && find_ping(state, profile, error) && split_queue(state, profile, error);
    evidence->obstacle = find_obstacle(state, profile);
    if (evidence->obstacle == OBSTACLE_NONE && evidence->rounds > 0)
        evidence->obstacle = find_throttle(levels, profile);
    profile->breakdown = infer_queued(evidence);
    const struct level_device *disk = levels_busiest(levels, LEVEL_DISK);
    profile->volumes[LEVEL_DISK] = disk ? disk->node : NULL;
    if (disk && evidence->obstacle == OBSTACLE_ONE_LEVEL)
        evidence->levels[LEVEL_DISK].limit = find_queue_limit(disk->node);
    return ok;
}
