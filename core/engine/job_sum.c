/* From what each thread counted to one measurement for each job. */
#include <math.h>

#include "core/base/memory.h"
#include "core/engine/job_set.h"
#include "core/engine/measure.h"

#define TIMELINE_STEP_NS (100 * NS_PER_MS)

void measurement_label(struct measurement *m, const struct job *job)
{
    const struct workload *workload = &job->workload;
    const uint32_t split_bytes = job->route.traits.split_bytes;
    m->target = job->target_index;
    m->name = workload->name;
    m->variant = workload->variant;
    m->backend = job->route.backend->name;
    m->force_async = job->route.force_async;
    m->op = load_name(workload->load);
    m->record_bytes = workload->load == LOAD_PING || workload->mix ? 0 : workload->record_bytes;
    m->depth = workload->depth;
    m->threads = workload->threads;
    m->seed = workload->seed;
    m->workload = *workload;
    m->choices = job->choices;
    m->plain = !job->source.next;
    m->split_bytes = job_buffer_bytes(job) > split_bytes ? split_bytes : 0;
}

void job_thread_report(struct job_thread *thread, struct mark mark)
{
    struct job_state *state = thread->state;
    const struct mark last = thread->reported;
    if (mark.ios <= last.ios)
        return;
    timeline_add(&state->timeline, last.at_ns - state->origin_ns, mark.at_ns - state->origin_ns,
                 mark.ios - last.ios, mark.bytes - last.bytes);
    thread->reported = mark;
}

/* The closing flush serves all that was written, so each trial bears its share of it. */
static void cut_trials(const struct timeline *timeline, uint64_t io_ns, struct measurement *m)
{
    const uint64_t bins = io_ns / timeline->bin_ns;
    m->trial_count = (size_t)max_u64(1, min_u64(TRIALS, min_u64(bins, m->ios / 2)));
    timeline_slice(timeline, io_ns, m->trials, m->trial_count);
    for (size_t i = 0; i < m->trial_count; i++)
        m->trials[i].elapsed_ns += m->flush_ns / m->trial_count;
    m->timeline_count = (size_t)max_u64(1, min_u64(TIMELINE_MAX - 1, io_ns / TIMELINE_STEP_NS));
    timeline_slice(timeline, io_ns, m->timeline, m->timeline_count);
    if (m->flush_ns)
        m->timeline[m->timeline_count++] = (struct slice){.elapsed_ns = m->flush_ns};
}

/* The others wait for a lock of the whole file or disk, and not at the device. */
static bool is_served_singly(const struct job *job)
{
    return (job->workload.load == LOAD_DISCARD && job->route.traits.serial_discards) ||
           (job->workload.load == LOAD_ZERO && job->route.traits.serial_zeros);
}

static void sum_up(const struct job_set *set, const struct job_state *state)
{
    struct measurement *m = state->measurement;
    /* After a hang the span runs until now: the stall is part of what happened. */
    const uint64_t end_ns = state->end_ns ? state->end_ns : clock_now(set->context->clock);
    const uint64_t io_end_ns = state->io_end_ns ? state->io_end_ns : end_ns;
    m->elapsed_ns = 0;
    m->unfinished = state->end_ns == 0;
    if (state->origin_ns == 0 || io_end_ns < state->origin_ns)
        return;
    const uint64_t io_ns = max_u64(1, io_end_ns - state->origin_ns);
    m->at_ns = set->context->origin_ns ? state->origin_ns - set->context->origin_ns : 0;
    m->flush_ns = end_ns - io_end_ns;
    m->elapsed_ns = io_ns + m->flush_ns;
    uint64_t queued_ns = 0;
    for (uint32_t i = 0; i < state->thread_count; i++) {
        struct job_thread *thread = state->threads[i];
        if (!thread->timed)
            continue;
        job_thread_report(thread, io_loop_mark(&thread->loop));
        measurement_add_counts(m, io_loop_counts(&thread->loop));
        if (state->source.add_counts && thread->opened)
            state->source.add_counts(thread->generator->state, m);
        m->busiest_thread = fmax(m->busiest_thread, (double)thread->cpu_ns / (double)m->elapsed_ns);
        queued_ns += thread->loop.queued_ns;
    }
    /* Little's law. But what memory serves is served inside the call, one request at a time. */
    const struct route *route = &state->job->route;
    const bool serial = route->traits.cached || served_from_memory(m, route);
    m->achieved_depth =
        (double)(m->latency.sum - min_u64(m->latency.sum, serial ? queued_ns : 0)) / (double)io_ns;
    if (is_served_singly(state->job))
        m->achieved_depth = fmin(m->achieved_depth, 1);
    if (m->ios > 0)
        cut_trials(&state->timeline, io_ns, m);
}

static double cpu_ns_of(struct job_thread *const *threads, uint32_t count)
{
    double sum_ns = 0;
    for (uint32_t i = 0; i < count; i++)
        sum_ns += (double)threads[i]->cpu_ns;
    return sum_ns;
}

/* The process's time cannot be told apart by job, so it is shared out by their threads' own.
 * Jobs with gates have spans of their own, so each gets just its threads' time. */
static void share_cpu(const struct job_state *state, double all_ns)
{
    struct cpu_use *cpu = &state->measurement->cpu;
    const double own_ns = cpu_ns_of(state->threads, state->thread_count);
    if (state->source.gate && own_ns < all_ns)
        all_ns = fmax(own_ns, (double)(cpu->user_ns + cpu->system_ns));
    const double share = all_ns > 0 ? own_ns / all_ns : 1;
    cpu->user_ns = (uint64_t)(share * (double)cpu->user_ns);
    cpu->system_ns = (uint64_t)(share * (double)cpu->system_ns);
}

static bool share_a_disk(const struct job_state *a, const struct job_state *b)
{
    const uint64_t disk = a->meter.start.device.disk_id;
    return a->job->route.target == b->job->route.target ||
           (disk != 0 && disk == b->meter.start.device.disk_id);
}

static void count_siblings(const struct job_set *set, const struct job_state *state)
{
    for (const struct job_state *other = set->states; other < set->states + set->count; other++) {
        if (other == state || !share_a_disk(state, other))
            continue;
        const struct measurement *theirs = other->measurement;
        state->measurement->sibling_bytes += theirs->read_bytes + theirs->write_bytes;
    }
}

void job_set_sum_up(const struct job_set *set)
{
    const double all_ns = cpu_ns_of(set->threads, set->thread_count);
    for (size_t i = 0; i < set->count; i++) {
        share_cpu(&set->states[i], all_ns);
        sum_up(set, &set->states[i]);
    }
    for (size_t i = 0; i < set->count; i++)
        count_siblings(set, &set->states[i]);
}
