#include "probes/watch/stalls.h"

#include "core/base/memory.h"

#define OVERTAKEN_NS (5 * STALL_NS) /* a slow disk with a deep queue may keep one for seconds */
#define BACKLOG_TURNS 8

/*
 * A level that goes on answering has stalled only if its driver keeps one request very long: a
 * volume's bios may be old just for the length of the queue below. A suspended volume counts
 * nothing as in flight, so without the trace its suspension is the stall.
 */
static struct stall confirm(struct level_stall *state, const struct sample *step, size_t level)
{
    const struct level_use *use = &step->uses[level];
    const struct stall traced = step->stalls[level];
    const bool silent = state->was_in_flight && use->in_flight > 0 && use->known &&
                        use->read_ios + use->write_ios + use->other_ios == 0;
    state->silent_ns = silent ? state->silent_ns + step->elapsed_ns : 0;
    state->was_in_flight = use->in_flight > 0;
    state->suspended_ns =
        use->suspended && !step->traced ? state->suspended_ns + step->elapsed_ns : 0;
    if (state->suspended_ns >= STALL_NS / 2)
        return (struct stall){1, state->suspended_ns, .unseen = true};
    if (state->silent_ns >= STALL_NS)
        return (struct stall){use->in_flight, max_u64(state->silent_ns, traced.oldest_ns),
                              traced.throttled, true};
    if (use->suspended || (step->topology->levels[level].queued &&
                           traced.oldest_ns >= OVERTAKEN_NS && (use->in_flight > 0 || !use->known)))
        return traced;
    return (struct stall){.throttled = traced.throttled};
}

bool is_behind_backlog(const struct sample *step, size_t disk, uint64_t wait_ns)
{
    const struct level_use *use = &step->uses[disk];
    const uint64_t ios = use->read_ios + use->write_ios + use->other_ios;
    return step->topology->levels[disk].queued && use->in_flight > 0 && ios > 0 &&
           use->ns / ios * BACKLOG_TURNS >= wait_ns;
}

/* A stall shows at every level above its cause, and so do a tight throttle and a long queue. */
static bool is_explained_below(const struct sample *step, const struct stall *stalls, size_t level)
{
    const struct topology *topology = step->topology;
    for (size_t i = 0; i < topology->level_count; i++)
        if (i != level && level_rests_on(topology, level, i) &&
            (stalls[i].count > 0 || stalls[i].throttled ||
             (!step->uses[level].suspended && is_behind_backlog(step, i, stalls[level].oldest_ns))))
            return true;
    return false;
}

void stalls_judge(struct stall_watch *watch, struct sample *step)
{
    const struct topology *topology = step->topology;
    struct stall stalls[NOWHERE];
    for (size_t i = 0; i < topology->level_count; i++)
        stalls[i] = confirm(&watch->levels[i], step, i);
    for (size_t i = 0; i < topology->level_count; i++) {
        struct level_stall *state = &watch->levels[i];
        const bool own = stalls[i].count > 0 && !topology->levels[i].aside &&
                         !is_explained_below(step, stalls, i);
        step->stalls[i] = own ? stalls[i] : (struct stall){0};
        if (state->open_ns > 0 && stalls[i].count == 0)
            watch->ended(watch->listener, i, state->open_ns, step->elapsed_ns);
        state->open_ns = step->stalls[i].oldest_ns;
        state->unseen = step->stalls[i].unseen;
    }
}

void stalls_finish(struct stall_watch *watch)
{
    for (size_t i = 0; i < NOWHERE; i++)
        if (watch->levels[i].open_ns > 0)
            watch->ended(watch->listener, i, watch->levels[i].open_ns, 0);
}
