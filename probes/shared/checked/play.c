#include "probes/shared/checked/play.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "probes/shared/checked/resets.h"

#define SPARE_EVENTS 64 /* for the reads of the sweep that fail */
#define LEAST_DEPTH 2   /* at 1, raw and auto take another way through the kernel */

void play_size_up(const struct recipe *recipe, uint32_t most_depth, struct exercise_setup *setup)
{
    uint64_t bytes = exercise_sector_bytes(setup), depth = LEAST_DEPTH;
    for (size_t i = 0; i < recipe->count; i++) {
        const struct load_action *action = &recipe->actions[i];
        bytes = max_u64(bytes, action->buffer_offset + action->length);
        depth = max_u64(depth, 1 + recipe_alongside(recipe, i));
    }
    setup->record_bytes = (uint32_t)bytes;
    setup->depth = (uint32_t)min_u64(depth, most_depth);
    setup->threads = 1;
}

static struct map_window *windows_of(const struct recipe *recipe, size_t *count)
{
    struct map_window *windows = must_allocate(recipe->count, sizeof *windows);
    *count = 0;
    for (const struct load_action *at = recipe->actions; at < recipe->actions + recipe->count; at++)
        if (at->length > 0)
            windows[(*count)++] = (struct map_window){at->offset, at->length};
    return windows;
}

uint64_t play_covered_bytes(const struct recipe *recipe)
{
    size_t count;
    uint64_t bytes;
    struct map_window *windows = windows_of(recipe, &count);
    windows_join(windows, count, &bytes);
    free(windows);
    return bytes;
}

static bool must_wait(const struct play *play, const struct load_action *next)
{
    for (size_t i = 0; i < exercise_slot_count(play->load.exercise); i++) {
        const struct load_slot *slot = &play->load.slots[i];
        if (slot->busy && play->recipe->actions[slot->place].last_turn < next->turn)
            return true;
    }
    return false;
}

static bool claim_all(struct sector_map *map, struct load_slot *slot,
                      const struct load_action *action)
{
    const uint32_t cells = action->length / map->cell_bytes;
    if (cells == 0)
        return true;
    slot->first = sector_map_cell(map, action->offset);
    slot->cells = sector_map_claim(map, slot->first, cells, false);
    if (slot->cells < cells)
        sector_map_release(map, slot->first, slot->cells);
    return slot->cells == cells;
}

static enum supply pick(void *context, struct worker *worker, struct load_slot *slot,
                        uint64_t elapsed_ns)
{
    struct play *play = context;
    if (play->next == play->recipe->count ||
        (play->deadline_ns && play->load.start_ns + elapsed_ns >= play->deadline_ns))
        return SUPPLY_END;
    const struct load_action *action = &play->recipe->actions[play->next];
    if (play->state != PLAY_ON || must_wait(play, action))
        return SUPPLY_LATER;
    if (action->reset) {
        play->state = PLAY_RESET_DUE;
        worker->hurried = true;
        return SUPPLY_LATER;
    }
    if (!claim_all(&play->load.map, slot, action))
        return SUPPLY_LATER;
    slot->request.action = *action;
    slot->place = play->next++;
    return SUPPLY_READY;
}

/* Arming takes so long that requests would end meanwhile, so it comes before them all. */
static void between(void *context, struct worker *worker)
{
    struct play *play = context;
    pthread_mutex_t *lock = &play->load.exercise->lock;
    pthread_mutex_lock(lock);
    const bool arms = play->state == PLAY_UNARMED, resets = play->state == PLAY_RESET_DUE;
    if (arms || resets)
        play->state = PLAY_WAITING;
    pthread_mutex_unlock(lock);
    if ((arms && checked_arm(&play->load, worker)) ||
        (resets && checked_reset(&play->load, worker))) {
        pthread_mutex_lock(lock);
        play->next += resets;
        play->state = PLAY_ON;
        pthread_mutex_unlock(lock);
    }
}

static double fraction_done(void *context, const struct progress *progress)
{
    (void)progress;
    const struct play *play = context;
    return (double)play->next / (double)play->recipe->count;
}

void play_open(struct play *play)
{
    size_t count;
    struct map_window *windows = windows_of(play->recipe, &count);
    checked_open(&play->load, windows, count, play->recipe->count + SPARE_EVENTS);
    play->state = recipe_reset(play->recipe) ? PLAY_UNARMED : PLAY_ON;
}

bool play_run(struct play *play, bool sweep, struct error *error)
{
    const struct picker picker = {
        play->deadline_ns ? "shrinking" : "playing",         LOAD_MIXED, play, pick, between,
        .fraction = play->deadline_ns ? NULL : fraction_done};
    const bool ok = checked_run(&play->load, &picker, sweep, error);
    play->load.complete &= play->next == play->recipe->count;
    return ok;
}
