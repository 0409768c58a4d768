/* Every change is tried on the device, and kept only if the failure is still there. */
#include "probes/stress/shrink.h"

#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/stress/cause.h"

#define SUSPECTS_MOST 16
#define REPEATS 5
#define SIMPLIFIED_MOST 16 /* actions; more than that are not worth polishing one by one */

struct shrinking {
    struct trials trials;
    struct recipe *best;
    uint64_t changes;
};

/* Takes over the candidate. */
static bool adopt(struct shrinking *shrinking, struct recipe candidate)
{
    const bool holds = trial_holds(&shrinking->trials, &candidate);
    if (holds) {
        const struct recipe former = *shrinking->best;
        *shrinking->best = candidate;
        candidate = former;
        shrinking->changes++;
    }
    recipe_free(&candidate);
    return holds;
}

/* The turns of what most likely did it: what changed those bytes or their neighbours, and resets.
 */
static size_t find_suspects(const struct checked_load *load, uint64_t turns[SUSPECTS_MOST])
{
    const struct history *history = &load->history;
    const struct incident *incident = history->incidents;
    const uint64_t last = min_u64(incident->request.action.turn, history->count - 1);
    const uint64_t slack = min_u64(load->exercise->setup.record_bytes, incident->offset);
    size_t count = 0, writes = 0, erasures = 0, resets = 0;
    turns[count++] = last;
    for (uint64_t turn = last; turn-- > history_oldest_turn(history) && count < SUSPECTS_MOST;) {
        const struct past_request *past = history_at(history, turn);
        const struct load_action *action = &past->action;
        const bool named = past->write && (past->write == incident->expected_write ||
                                           past->write == incident->found_write);
        if (named || (action->reset && resets++ < 1) ||
            (action->op == OP_WRITE && action_touches(action, incident->offset, incident->length) &&
             writes++ < 4) ||
            (action->op >= OP_DISCARD &&
             action_touches(action, incident->offset - slack, 2 * slack + incident->length) &&
             erasures++ < 4))
            turns[count++] = turn;
    }
    return count;
}

/* The suspects, and all that began within so many turns of one. */
static struct recipe around_suspects(const struct checked_load *load, uint64_t radius)
{
    const struct history *history = &load->history;
    uint64_t turns[SUSPECTS_MOST];
    const size_t count = find_suspects(load, turns);
    struct recipe recipe = {0};
    for (uint64_t turn = history_oldest_turn(history); turn < history->count; turn++) {
        bool near = false;
        for (size_t i = 0; i < count; i++)
            near |= max_u64(turn, turns[i]) - min_u64(turn, turns[i]) <= radius;
        if (near)
            recipe_add(&recipe, &history_at(history, turn)->action);
    }
    return recipe;
}

static bool find_failing(struct shrinking *shrinking)
{
    struct trials *trials = &shrinking->trials;
    for (uint64_t radius = 0; !trials->stopped; radius = 8 * radius + 2) {
        if (adopt(shrinking, around_suspects(trials->load, radius))) {
            trials->steady = true;
            trials->steady = trial_holds(trials, shrinking->best);
            return true;
        }
        if (radius >= min_u64(trials->load->history.count, trials->load->history.capacity))
            break;
    }
    return false;
}

static struct recipe without(const struct recipe *recipe, size_t first, size_t count)
{
    struct recipe copy = recipe_copy(recipe);
    copy.count -= count;
    memmove(copy.actions + first, copy.actions + first + count,
            (copy.count - first) * sizeof *copy.actions);
    return copy;
}

/* Halves, then quarters, and so on down to single actions. */
static void remove_actions(struct shrinking *shrinking)
{
    const struct recipe *best = shrinking->best;
    for (size_t chunk = best->count; chunk > 1 && !shrinking->trials.stopped;) {
        chunk = (size_t)divide_up(min_u64(chunk, best->count), 2);
        for (size_t end = best->count; end > 0 && !shrinking->trials.stopped;) {
            const size_t count = (size_t)min_u64(chunk, end);
            end -= count;
            adopt(shrinking, without(best, end, count));
        }
    }
}

static void try_action(struct shrinking *shrinking, size_t index, struct load_action action)
{
    struct recipe copy = recipe_copy(shrinking->best);
    copy.actions[index] = action;
    adopt(shrinking, copy);
}

enum knob { KNOB_PIECES, KNOB_END, KNOB_START, KNOB_PLACE };

/* `base` with the knob at `value`: pieces, sectors, or pages above the lowest that it can go. */
static struct recipe turned(const struct trials *trials, const struct recipe *base, size_t index,
                            enum knob knob, uint64_t value)
{
    const uint32_t cell_bytes = trials->load->map.cell_bytes, grain = trial_grain_bytes(trials);
    if (knob == KNOB_PLACE)
        return recipe_moved(base,
                            -(int64_t)((trial_leeway(trials, base).down / grain - value) * grain));
    if (knob != KNOB_PIECES)
        return recipe_resized(base, index, value * cell_bytes, knob == KNOB_START, cell_bytes);
    struct recipe copy = recipe_copy(base);
    copy.actions[index].pieces = (uint32_t)value;
    return copy;
}

/* Tries the least value, then the one just below the present, and only then bisects. */
static void turn_down(struct shrinking *shrinking, size_t index, enum knob knob, uint64_t least,
                      uint64_t now)
{
    struct recipe base = recipe_copy(shrinking->best);
    for (uint32_t tries = 0; least < now && !shrinking->trials.stopped; tries++) {
        const uint64_t value = tries == 0 ? least : tries == 1 ? now - 1 : (least + now) / 2;
        if (adopt(shrinking, turned(&shrinking->trials, &base, index, knob, value)))
            now = value;
        else
            least = value + 1;
    }
    recipe_free(&base);
}

static void simplify_action(struct shrinking *shrinking, size_t index)
{
    const uint32_t cell_bytes = shrinking->trials.load->map.cell_bytes;
    const struct recipe *best = shrinking->best;
    struct load_action plain = best->actions[index];
    plain.last_turn = plain.turn;
    if (recipe_alongside(best, index) > 0)
        try_action(shrinking, index, plain);
    if ((plain = best->actions[index]).fua) {
        plain.fua = false;
        try_action(shrinking, index, plain);
    }
    if ((plain = best->actions[index]).op >= OP_DISCARD) {
        plain.op = OP_WRITE;
        try_action(shrinking, index, plain);
    }
    turn_down(shrinking, index, KNOB_PIECES, 1, best->actions[index].pieces);
    for (uint32_t bytes = 0; bytes <= cell_bytes; bytes += cell_bytes) {
        if ((plain = best->actions[index]).buffer_offset > bytes) {
            plain.buffer_offset = bytes;
            try_action(shrinking, index, plain);
        }
    }
    turn_down(shrinking, index, KNOB_END, 1, best->actions[index].length / cell_bytes);
    turn_down(shrinking, index, KNOB_START, 1, best->actions[index].length / cell_bytes);
}

/* To the lowest place where it fails, and there to the start of a page. */
static void move_down(struct shrinking *shrinking)
{
    const struct recipe *best = shrinking->best;
    const uint32_t grain = trial_grain_bytes(&shrinking->trials);
    if (play_covered_bytes(best) == 0)
        return;
    turn_down(shrinking, 0, KNOB_PLACE, 0, trial_leeway(&shrinking->trials, best).down / grain);
    const int64_t excess = (int64_t)(first_placed(best)->offset % grain);
    if (excess > 0 && !adopt(shrinking, recipe_moved(best, -excess)))
        adopt(shrinking, recipe_moved(best, grain - excess));
}

static void minimise(struct shrinking *shrinking)
{
    uint64_t before;
    do {
        before = shrinking->changes;
        remove_actions(shrinking);
        for (size_t i = 0; i < shrinking->best->count && shrinking->best->count <= SIMPLIFIED_MOST;
             i++)
            simplify_action(shrinking, i);
    } while (shrinking->changes != before && !shrinking->trials.stopped);
    move_down(shrinking);
}

static struct recipe with_read(const struct recipe *recipe, struct load_action read)
{
    struct recipe copy = recipe_copy(recipe);
    read.turn = read.last_turn = copy.actions[copy.count - 1].turn + 1;
    for (size_t i = 0; i < copy.count; i++)
        copy.actions[i].last_turn = min_u64(copy.actions[i].last_turn, read.turn - 1);
    recipe_add(&copy, &read);
    return copy;
}

/*
 * So far the closing sweep may have done the reading. If one sector's read shows the failure too,
 * that is only its witness. Otherwise the sweep's own read is part of the cause.
 */
static void settle_reading(struct shrinking *shrinking, struct text *cause)
{
    struct trials *trials = &shrinking->trials;
    const struct incident seen = trials->latest;
    const struct load_action one = {seen.offset, .length = trials->load->map.cell_bytes,
                                    .op = OP_READ};
    struct recipe witnessed = with_read(shrinking->best, one);
    trials->sweeps = false;
    const bool by_itself = trial_holds(trials, shrinking->best);
    const bool innocent = !by_itself && trial_holds(trials, &witnessed);
    if (!by_itself && !innocent && seen.request.action.op == OP_READ &&
        adopt(shrinking, with_read(shrinking->best, seen.request.action)))
        minimise(shrinking);
    else
        trials->sweeps = !by_itself;
    if (trials->steady && shrinking->best->count <= CAUSE_ACTIONS_MOST)
        cause_find(trials, shrinking->best, cause);
    if (innocent) {
        recipe_free(shrinking->best);
        *shrinking->best = recipe_copy(&witnessed);
    }
    recipe_free(&witnessed);
}

bool shrink(const struct checked_load *load, uint64_t time_ns, struct shrunk *shrunk,
            struct error *error)
{
    const uint64_t now_ns = clock_now(load->exercise->setup.context->clock);
    struct shrinking shrinking = {{load, now_ns + time_ns, .sweeps = true}, &shrunk->recipe};
    struct trials *trials = &shrinking.trials;
    if (find_failing(&shrinking)) {
        minimise(&shrinking);
        if (!trials->steady) { /* among fewer requests, a race may be won every time */
            trials->steady = true;
            trials->steady = trial_holds(trials, &shrunk->recipe);
            minimise(&shrinking);
        }
        settle_reading(&shrinking, &shrunk->cause);
        trials->sweeps = true;
        while (shrunk->repeats_tried < REPEATS && !trials->stopped) {
            shrunk->repeats += trial_fails(trials, &shrunk->recipe);
            shrunk->repeats_tried += !trials->stopped;
        }
    }
    if (shrunk->repeats < REPEATS)
        text_free(&shrunk->cause);
    shrunk->repeats = (uint32_t)min_u64(shrunk->repeats, shrunk->repeats_tried);
    shrunk->plays = trials->plays;
    shrunk->cut_short = trials->stopped;
    shrunk->out_of_time = trials->stopped && !trials->error.code && !interrupt_signal();
    if (trials->error.code)
        *error = trials->error;
    return !trials->error.code;
}

void shrunk_free(struct shrunk *shrunk)
{
    recipe_free(&shrunk->recipe);
    text_free(&shrunk->cause);
}
