/* Which request of `stress` comes next. */
#include "probes/stress/mix.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "probes/shared/checked/resets.h"
#include "probes/stress/load_phase.h"
#include "probes/stress/windows.h"

#define RECENT_CELLS 64
#define WRITTEN_CELLS 4096
#define EDGES_MOST 64
#define EDGE_CELLS 16
#define PLACE_TRIES 8
#define LOAD_BETWEEN_RESETS_NS (2 * NS_PER_S)

/* Of the writes; the last, of all reads and writes. */
static const uint32_t extra_percents[EXTRA_COUNT] = {8, 4, 4, 12};

/* Under the exercise's lock. */
struct mixer {
    struct stress_load *stress;
    struct checked_load *load;
    struct random *randoms; /* one for each slot */

    uint32_t recent[RECENT_CELLS]; /* where the latest requests began */
    uint32_t stream;               /* where the latest one ended */
    uint32_t written[WRITTEN_CELLS];
    uint64_t written_count;
    uint32_t edges[EDGES_MOST]; /* beside zeros and discards, to be read at once */
    uint32_t edge_count;

    uint32_t cursor, read_back_write; /* after a reset: all up to that write was read before */
    _Atomic size_t resets_done;
};

/* Anywhere; or on the heels of another request, which caches and merging must get right. */
static uint32_t pick_cell(const struct mixer *mixer, struct random *random)
{
    const uint32_t cells = mixer->load->map.cells;
    const uint32_t anywhere = (uint32_t)random_below(random, cells);
    const uint32_t recent = mixer->recent[random_below(random, RECENT_CELLS)];
    const uint32_t choices[] = {
        anywhere, anywhere, anywhere - anywhere % 8, recent, recent + anywhere % 16, mixer->stream};
    return choices[random_below(random, COUNT_OF(choices))] % cells;
}

static bool draws(const struct mixer *mixer, enum extra extra, struct random *random)
{
    return mixer->stress->extras[extra] && !mixer->load->refused[extra] &&
           random_below(random, 100) < extra_percents[extra];
}

/* They prove something only where there is data to remove, and to spare. */
static bool may_erase(const struct checked_load *load, const struct load_slot *slot)
{
    const struct exercise_setup *setup = &load->exercise->setup;
    const uint64_t offset = sector_map_offset(&load->map, slot->first);
    return load->map.writes[slot->first] != UNKNOWN_WRITE &&
           offset >= setup->job.offset + overrun_margin_bytes(setup) &&
           offset + (uint64_t)slot->cells * load->map.cell_bytes + overrun_margin_bytes(setup) <=
               exercise_end(load->exercise);
}

/* Memory that starts in mid-page, or is in pieces, gives scatter lists their awkward cases. */
static void pick_memory(const struct mixer *mixer, struct load_slot *slot, struct random *random)
{
    struct load_action *action = &slot->request.action;
    const uint32_t cell_bytes = mixer->load->map.cell_bytes;
    const uint32_t shifts = PAGE_BYTES % cell_bytes == 0 ? PAGE_BYTES / cell_bytes : 1;
    const uint32_t shift = (uint32_t)random_below(random, 2 * (uint64_t)shifts);
    if (shift < shifts && shift + slot->cells <= checked_most_cells(mixer->load))
        action->buffer_offset = shift * cell_bytes;
    uint32_t most = (uint32_t)min_u64(slot->cells, mixer->stress->most_pieces);
    action->length = slot->cells * cell_bytes;
    if (mixer->load->most_segments)
        most = (uint32_t)min_u64(most, 1 + mixer->load->most_segments - action_segments(action));
    if (most > 1 && draws(mixer, EXTRA_SCATTER, random))
        action->pieces =
            random_below(random, 4) ? 2 + (uint32_t)random_below(random, most - 1) : most;
}

static void pick_manner(const struct mixer *mixer, struct load_slot *slot, struct random *random)
{
    struct load_action *action = &slot->request.action;
    if (action->op == OP_WRITE && may_erase(mixer->load, slot))
        action->op = draws(mixer, EXTRA_ZERO, random)      ? OP_ZERO
                     : draws(mixer, EXTRA_DISCARD, random) ? OP_DISCARD
                                                           : OP_WRITE;
    action->fua = action->op == OP_WRITE && draws(mixer, EXTRA_FUA, random);
    if (action->op <= OP_WRITE)
        pick_memory(mixer, slot, random);
}

static bool claim_known(struct checked_load *load, struct load_slot *slot, uint32_t first,
                        uint32_t wanted)
{
    slot->request.action.op = OP_READ;
    slot->first = first;
    slot->cells = sector_map_claim(&load->map, first,
                                   (uint32_t)min_u64(wanted, checked_most_cells(load)), true);
    return slot->cells > 0;
}

static bool place_request(struct mixer *mixer, struct load_slot *slot, enum operation op,
                          uint32_t wanted, struct random *random)
{
    struct sector_map *map = &mixer->load->map;
    struct load_action *action = &slot->request.action;
    for (uint32_t i = 0; i < PLACE_TRIES && slot->cells == 0; i++) {
        slot->first = pick_cell(mixer, random);
        action->op = map->writes[slot->first] == UNKNOWN_WRITE ? OP_WRITE : op;
        slot->cells = sector_map_claim(map, slot->first, wanted, action->op == OP_READ);
    }
    if (slot->cells == 0)
        return false;
    pick_manner(mixer, slot, random);
    mixer->recent[mixer->load->history.count % RECENT_CELLS] = slot->first;
    mixer->stream = slot->first + slot->cells;
    return true;
}

static enum supply pick_load(struct mixer *mixer, struct load_slot *slot, struct random *random,
                             uint64_t elapsed_ns)
{
    struct checked_load *load = mixer->load;
    const struct load_phase phase = load_phase_at(mixer->stress->seed, elapsed_ns,
                                                  (uint32_t)exercise_slot_count(load->exercise));
    if (load->in_flight >= phase.in_flight)
        return SUPPLY_LATER;
    /* A later user of the target writes at its start, so stamps there show that none came. */
    if (load->last_write == 0) {
        slot->request.action.op = OP_WRITE;
        slot->cells = sector_map_claim(&load->map, 0, checked_most_cells(load), false);
        mixer->stream = slot->cells;
        return SUPPLY_READY;
    }
    while (mixer->edge_count > 0)
        if (claim_known(load, slot, mixer->edges[--mixer->edge_count], EDGE_CELLS))
            return SUPPLY_READY;
    const enum operation op = slot->request.action.op = load_phase_pick_op(&phase, random);
    if (op == OP_FLUSH)
        return SUPPLY_READY;
    const uint32_t wanted = load_phase_pick_sectors(
        &phase, random, load->limit_bytes / load->map.cell_bytes, checked_most_cells(load));
    return place_request(mixer, slot, op, wanted, random) ? SUPPLY_READY : SUPPLY_LATER;
}

/*
 * The load's own rate changes too much to compare, so single sectors are read instead. Where all
 * that was written has been lost, they are read all the same.
 */
static enum supply pick_gauge(struct mixer *mixer, struct load_slot *slot, struct random *random)
{
    struct sector_map *map = &mixer->load->map;
    const uint64_t choices = max_u64(1, min_u64(mixer->written_count, WRITTEN_CELLS));
    slot->quiet = true;
    slot->request.action.op = OP_READ;
    for (uint32_t i = 0; i < PLACE_TRIES && slot->cells == 0; i++) {
        slot->first = (mixer->written[random_below(random, choices)] + 8 * i) % map->cells;
        slot->cells = sector_map_claim(map, slot->first, 1, i + 1 < PLACE_TRIES);
    }
    return slot->cells > 0 ? SUPPLY_READY : SUPPLY_LATER;
}

static enum supply pick_read_back(struct mixer *mixer, struct load_slot *slot, uint64_t elapsed_ns)
{
    const enum supply supply =
        checked_pick_sweep(mixer->load, slot, &mixer->cursor, mixer->read_back_write);
    if (supply != SUPPLY_END)
        return supply;
    mixer->cursor = 0;
    mixer->read_back_write = mixer->load->last_write;
    mixer->resets_done++;
    cycle_begin_load(&mixer->stress->cycle, elapsed_ns);
    return SUPPLY_LATER;
}

/* There is at least one write; with resets, one of those, and a round that has begun is ended. */
static bool is_over(const struct mixer *mixer, uint64_t elapsed_ns)
{
    const struct stress_load *stress = mixer->stress;
    const struct cycle *cycle = &stress->cycle;
    if (mixer->load->last_write == 0)
        return false;
    if (mixer->load->resetter && (cycle->step != STEP_LOAD || cycle->count == 0))
        return false;
    return elapsed_ns >= stress->time_ns || cycle_gave_up(cycle) ||
           (stress->reset_count && cycle->count >= stress->reset_count);
}

static enum supply pick(void *context, struct worker *worker, struct load_slot *slot,
                        uint64_t elapsed_ns)
{
    (void)worker;
    struct mixer *mixer = context;
    struct cycle *cycle = &mixer->stress->cycle;
    struct random *random = &mixer->randoms[slot - mixer->load->slots];
    if (is_over(mixer, elapsed_ns))
        return SUPPLY_END;
    if (mixer->load->resetter && mixer->load->last_write > 0)
        cycle_advance(cycle, mixer->load, elapsed_ns);
    if (cycle->step == STEP_GAUGE_BEFORE || cycle->step == STEP_GAUGE_AFTER)
        return pick_gauge(mixer, slot, random);
    return cycle->step == STEP_READ_BACK ? pick_read_back(mixer, slot, elapsed_ns)
                                         : pick_load(mixer, slot, random, elapsed_ns);
}

static void note_ended(void *context, const struct load_slot *slot)
{
    struct mixer *mixer = context;
    const enum operation op = slot->request.action.op;
    if (op == OP_WRITE)
        mixer->written[mixer->written_count++ % WRITTEN_CELLS] = slot->first;
    if (op >= OP_DISCARD && mixer->edge_count + 2 <= EDGES_MOST) {
        mixer->edges[mixer->edge_count++] = slot->first - (slot->first > 0);
        mixer->edges[mixer->edge_count++] = (slot->first + slot->cells) % mixer->load->map.cells;
    }
}

/* The worker that resets leaves its requests in flight, and the others go on. */
static void reset_if_due(void *context, struct worker *worker)
{
    struct mixer *mixer = context;
    struct checked_load *load = mixer->load;
    struct cycle *cycle = &mixer->stress->cycle;
    pthread_mutex_lock(&load->exercise->lock);
    const bool arms = cycle->step == STEP_ARM_DUE;
    if (arms)
        cycle->step = STEP_ARMING;
    const bool resets = cycle_takes_reset(cycle, load, checked_elapsed_ns(load));
    pthread_mutex_unlock(&load->exercise->lock);
    if ((arms && checked_arm(load, worker)) || (resets && checked_reset(load, worker))) {
        pthread_mutex_lock(&load->exercise->lock);
        (arms ? cycle_armed : cycle_reset_ended)(cycle, checked_elapsed_ns(load));
        pthread_mutex_unlock(&load->exercise->lock);
    }
}

static double fraction_done(void *context, const struct progress *progress)
{
    const struct mixer *mixer = context;
    const struct stress_load *stress = mixer->stress;
    const double resets =
        stress->reset_count ? (double)mixer->resets_done / (double)stress->reset_count : 0;
    const double time =
        stress->time_ns == UINT64_MAX ? 0 : (double)progress->elapsed_ns / (double)stress->time_ns;
    return fmin(1, fmax(resets, time));
}

static uint64_t stamped_bytes(const struct sector_map *map)
{
    uint64_t cells = 0;
    while (cells < map->windows[0].length / map->cell_bytes &&
           map->writes[cells] != UNKNOWN_WRITE && map->writes[cells] != ZEROING_WRITE)
        cells++;
    return cells * map->cell_bytes;
}

static void open_load(struct stress_load *stress)
{
    struct exercise_setup *setup = &stress->load.exercise->setup;
    const uint64_t safe_bytes =
        round_down((uint64_t)stress->load.most_segments * PAGE_BYTES, exercise_sector_bytes(setup));
    if (safe_bytes)
        setup->record_bytes = (uint32_t)min_u64(setup->record_bytes, safe_bytes);
    struct map_window *windows = must_allocate(STRESS_WINDOWS, sizeof *windows);
    const size_t count = windows_place(
        windows, (struct map_window){setup->job.offset, setup->job.length},
        exercise_sector_bytes(setup), exercise_share(setup, SECTOR_MAP_BYTES), mix64(stress->seed));
    checked_open(&stress->load, windows, count, exercise_share(setup, HISTORY_EVENTS));
    stress->cycle = (struct cycle){{derive_key(stress->seed, UINT64_MAX)},
                                   min_u64(LOAD_BETWEEN_RESETS_NS, stress->time_ns / 2)};
    cycle_begin_load(&stress->cycle, 0);
}

bool stress_load_run(struct stress_load *stress, struct error *error)
{
    struct checked_load *load = &stress->load;
    const size_t slots = exercise_slot_count(load->exercise);
    struct mixer mixer = {stress, load, must_allocate(slots, sizeof *mixer.randoms)};
    const struct picker picker = {
        "stressing", LOAD_MIXED,   &mixer, pick, load->resetter ? reset_if_due : NULL,
        note_ended,  fraction_done};
    for (size_t slot = 0; slot < slots; slot++)
        mixer.randoms[slot].state = derive_key(derive_key(~stress->seed, 0), slot);
    open_load(stress);
    const bool ok = (!load->resetter || checked_try_reset(load, error)) &&
                    checked_run(load, &picker, true, error);
    stress->stamped_bytes = stamped_bytes(&load->map);
    free(mixer.randoms);
    return ok;
}

void stress_load_free(struct stress_load *stress)
{
    checked_close(&stress->load);
    free(stress->cycle.records);
}
