#include "probes/stress/trial.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/shared/exercise/resume.h"
#include "probes/stress/mix.h"

#define UNSTEADY_TRIES 4

static bool is_alike(const struct incident *a, const struct incident *b)
{
    return a->kind == b->kind && a->error_number == b->error_number;
}

static bool play_once(struct trials *trials, const struct recipe *recipe, struct error *error)
{
    const struct checked_load *load = trials->load;
    struct exercise_setup setup = load->exercise->setup;
    struct play *play = must_allocate(1, sizeof *play);
    struct run_context *context = arena_allocate(&play->load.arena, 1, sizeof *context);
    *context = *setup.context;
    context->log = NULL;
    setup.context = context;
    setup.max_errors = 1;
    play_size_up(recipe, (uint32_t)exercise_slot_count(load->exercise), &setup);
    play->recipe = recipe;
    play->deadline_ns = trials->deadline_ns;
    play->load.exercise = exercise_create(&setup);
    play->load.run = (load->run & STRESS_LINEAGE) | (uint32_t)(load->run + ++trials->plays);
    play->load.resetter = load->resetter;
    play->load.doubts_zeros = true;
    play->load.most_segments = load->most_segments;
    play_open(play);
    const bool ok = play_run(play, trials->sweeps, error);
    const struct history *history = &play->load.history;
    const bool failed =
        history->incident_count > 0 && is_alike(history->incidents, load->history.incidents);
    if (failed)
        trials->latest = history->incidents[0];
    if (!ok && strcmp(error->code, "io") != 0) {
        trials->error = *error;
        trials->stopped = true;
    }
    checked_close(&play->load);
    exercise_free(play->load.exercise);
    free(play);
    return failed;
}

bool trial_fails(struct trials *trials, const struct recipe *recipe)
{
    const struct clock *clock = trials->load->exercise->setup.context->clock;
    struct error error;
    trials->stopped |= interrupt_signal() || clock_now(clock) >= trials->deadline_ns;
    const bool failed = !trials->stopped && recipe->count > 0 && play_once(trials, recipe, &error);
    trials->stopped |= !failed && (interrupt_signal() || clock_now(clock) >= trials->deadline_ns);
    return failed;
}

/* Twice running, since the first may owe its failure to what the play before it left behind. */
bool trial_holds(struct trials *trials, const struct recipe *recipe)
{
    uint32_t failures = 0;
    if (!trial_fits(trials, recipe))
        return false;
    for (uint32_t tries = 0; tries < UNSTEADY_TRIES && failures < (trials->steady ? 2 : 1); tries++)
        if (trial_fails(trials, recipe))
            failures++;
        else if (trials->steady)
            return false;
    return failures > 0;
}

/* In unsigned arithmetic, what lies outside its room has a leeway larger than any range. */
struct leeway trial_leeway(const struct trials *trials, const struct recipe *recipe)
{
    const struct exercise *exercise = trials->load->exercise;
    struct leeway leeway = {exercise->setup.job.length, exercise->setup.job.length};
    for (const struct load_action *at = recipe->actions; at < recipe->actions + recipe->count;
         at++) {
        const uint64_t margin = at->op >= OP_DISCARD ? overrun_margin_bytes(&exercise->setup) : 0;
        const uint64_t down = at->offset - exercise->setup.job.offset - margin;
        const uint64_t up = exercise_end(exercise) - margin - action_end(at);
        if (at->length > 0 && max_u64(down, up) > exercise->setup.job.length)
            return (struct leeway){UINT64_MAX, UINT64_MAX};
        if (at->length > 0)
            leeway = (struct leeway){min_u64(leeway.down, down), min_u64(leeway.up, up)};
    }
    return leeway;
}

bool trial_fits(const struct trials *trials, const struct recipe *recipe)
{
    const struct checked_load *load = trials->load;
    for (const struct load_action *at = recipe->actions; at < recipe->actions + recipe->count; at++)
        if (at->length > load->exercise->setup.record_bytes ||
            (load->most_segments && action_segments(at) > load->most_segments))
            return false;
    return trial_leeway(trials, recipe).down != UINT64_MAX;
}

uint32_t trial_grain_bytes(const struct trials *trials)
{
    const uint32_t cell_bytes = trials->load->map.cell_bytes;
    return cell_bytes * (PAGE_BYTES % cell_bytes == 0 ? PAGE_BYTES / cell_bytes : 1);
}

struct recipe recipe_moved(const struct recipe *recipe, int64_t bytes)
{
    struct recipe copy = recipe_copy(recipe);
    for (struct load_action *at = copy.actions; at < copy.actions + copy.count; at++)
        at->offset += at->length > 0 ? (uint64_t)bytes : 0;
    return copy;
}

struct recipe recipe_resized(const struct recipe *recipe, size_t index, uint64_t length,
                             bool keeps_end, uint32_t cell_bytes)
{
    struct recipe copy = recipe_copy(recipe);
    struct load_action *action = &copy.actions[index];
    action->offset = keeps_end ? action_end(action) - length : action->offset;
    action->length = (uint32_t)length;
    action->pieces = (uint32_t)min_u64(action->pieces, length / cell_bytes);
    return copy;
}
