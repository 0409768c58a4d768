#include "probes/replay/checked.h"

#include <inttypes.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/result/verdict.h"
#include "drivers/target/device.h"
#include "probes/shared/checked/evidence.h"
#include "probes/shared/checked/resets.h"
#include "probes/shared/exercise/findings.h"
#include "probes/shared/exercise/plan.h"

#define USUAL_DEPTH 32
#define MAX_ERRORS 10
#define COVERED_LIMIT_BYTES (2 * SECTOR_MAP_BYTES)

static bool check_action(const struct run *run, const struct exercise_setup *setup,
                         const struct load_action *action, struct error *error)
{
    const struct job *job = &setup->job;
    const char *trace = run->operands[0], *path = job->route.target->path;
    const uint32_t sector = exercise_sector_bytes(setup);
    if (action->length > 0 &&
        (action->offset < job->offset || action_end(action) > job->offset + job->length))
        return fail(error, STATUS_INVALID, "range",
                    "%s has a request at bytes %" PRIu64 " to %" PRIu64
                    ", outside the range of %s. "
                    "A checked trace keeps its places: use a larger target, or a wider range",
                    trace, action->offset, action_end(action) - 1, path);
    if ((action->offset - (action->length ? job->offset : 0)) % sector || action->length % sector ||
        action->buffer_offset % sector || action->pieces > max_u64(1, action->length / sector))
        return fail(error, STATUS_INVALID, "alignment",
                    "%s has requests or buffers that are not whole %u-byte sectors of %s: use a "
                    "target with the sectors of the one that it was made on",
                    trace, sector, path);
    for (enum extra extra = 0; extra < EXTRA_COUNT; extra++)
        if (action_has(action, extra) && !route_carries(&job->route, extra))
            return fail(error, STATUS_UNAVAILABLE, "backend",
                        "%s has %s, and the %s backend has none for %s: use another --backend",
                        trace, extra_words(extra), job->route.backend->name, path);
    return true;
}

static bool set_up(const struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct recipe *recipe = &((const struct checked_replay *)run->state)->recipe;
    setup->check = "data";
    setup->max_errors = MAX_ERRORS;
    play_size_up(recipe, USUAL_DEPTH, setup);
    for (size_t i = 0; i < recipe->count; i++)
        if (!check_action(run, setup, &recipe->actions[i], error))
            return false;
    return true;
}

static bool work(const struct run *run, struct exercise *exercise, void *state, struct error *error)
{
    const struct checked_replay *replay = run->state;
    struct play *play = state;
    play->recipe = &replay->recipe;
    play->load.exercise = exercise;
    play->load.run = random_fresh_seed();
    play->load.resetter = replay->resetter;
    /* The plan keeps a record within the range, but a buffer may start in mid-page. */
    play_size_up(play->recipe, exercise->setup.depth, &exercise->setup);
    play_open(play);
    return (!replay->resetter || checked_try_reset(&play->load, error)) &&
           play_run(play, true, error);
}

static void report(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result)
{
    struct play *play = state;
    exercise_find(exercise, "trace", json_text(run->operands[0]));
    exercise_find(exercise, "trace_format", json_text("checked"));
    evidence_report_load(&play->load, "replay", run->seed, result);
    evidence_report_failures(&play->load, result);
    if (play->load.refused[EXTRA_ZERO] || play->load.refused[EXTRA_DISCARD]) {
        check_declare(result, "trace", 0);
        check_skip(result, "trace", 0, "the target did not take all of its requests");
    }
    checked_close(&play->load);
}

static const struct exerciser exerciser = {set_up, work, sizeof(struct play), report};

static bool check_resets(const struct run *run, struct error *error)
{
    const struct checked_replay *replay = run->state;
    const enum reset_kind kind = recipe_reset(&replay->recipe);
    if (kind == reset_kind_of(replay->resets))
        return true;
    if (kind == RESET_NONE)
        return fail_usage(error, "%s holds no reset: leave out --resets", run->operands[0]);
    return fail(error, STATUS_REFUSED, "consent",
                "%s holds a %s reset. Nothing was written; --resets %s allows it", run->operands[0],
                reset_kind_name(kind), reset_kind_name(kind));
}

bool checked_replay_plan(struct run *run, struct error *error)
{
    struct checked_replay *replay = run->state;
    const char *trace = run->operands[0];
    struct stat identity;
    run->result.judging = JUDGING_STRICT;
    if (!recipe_read(&replay->recipe, trace, error) || !check_resets(run, error))
        return false;
    if (play_covered_bytes(&replay->recipe) > COVERED_LIMIT_BYTES)
        return fail_limit(error, "%s covers more than the limit of %s for a checked trace", trace,
                          show_bytes(COVERED_LIMIT_BYTES).text);
    struct subject *subject = run_open(run, run->operands[1], error);
    if (!subject)
        return false;
    if (stat(trace, &identity) == 0 && file_same(&identity, &subject->target->device->identity))
        return fail_usage(error, "%s is the trace itself: name another target", run->operands[1]);
    subject->writes = subject->skip_fill = true;
    run_declare(run, "It plays the %s request%s of %s, and checks all that they write.",
                show_count(replay->recipe.count).text, plural(replay->recipe.count), trace);
    return exerciser_plan(run, &exerciser, error) &&
           resets_plan(run, reset_kind_of(replay->resets), error);
}

bool checked_replay_run(struct run *run, struct error *error)
{
    struct checked_replay *replay = run->state;
    replay->resetter = resetter_open(run, reset_kind_of(replay->resets));
    return exerciser_run(run, &exerciser, error);
}
