#include "probes/verify/passes.h"

#include <inttypes.h>

#include "core/base/interrupt.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/exercise/keeping.h"

static uint64_t walks_left(const struct passes *passes)
{
    const uint64_t each = (uint64_t)passes->writes + passes->checks;
    return (passes->last - passes->pass) * each + (passes->kind == WALK_WRITE ? each : 1);
}

static void move_on(struct passes *passes, uint64_t range_offset)
{
    const bool to_check = passes->kind == WALK_WRITE && passes->checks;
    passes->pass += !to_check;
    passes->done += !to_check;
    passes->kind = to_check || !passes->writes ? WALK_CHECK : WALK_WRITE;
    passes->offset = range_offset;
}

static bool walk_once(struct exercise *exercise, struct passes *passes, uint64_t walks,
                      struct error *error)
{
    const bool writing = passes->kind == WALK_WRITE;
    const uint64_t range_offset = exercise->setup.job.offset;
    char activity[64];
    const char *verb = writing ? "writing" : "checking";
    if (exercise->setup.repeat_ns)
        text_format(activity, sizeof activity, "%s pass %" PRIu64, verb, passes->done + 1);
    else
        text_format(activity, sizeof activity,
                    passes->last > 1 ? "%s pass %" PRIu64 " of %" PRIu64 : "%s", verb, passes->pass,
                    passes->last);
    struct range_walk walk = {
        .kind = passes->kind,
        .activity = activity,
        .stamp = {passes->run, passes->pass, passes->target_number},
        .start = passes->offset,
        .index = walks - walks_left(passes),
        .count = walks,
        .noted = &passes->offset,
    };
    exercise->pass = (uint32_t)passes->pass;
    passes->from_start = !writing && (passes->from_start || walk.start == range_offset);
    /* Resumed from an earlier pass, it would take this one's data for damage. */
    exercise_keep(exercise, writing);
    const bool ok =
        walk_run(exercise, &walk, writing ? &passes->writing : &passes->checking, error);
    passes->offset = walk.reached;
    if (ok && walk.reached == exercise_end(exercise)) {
        passes->checked_whole |= passes->from_start;
        move_on(passes, range_offset);
    }
    return ok;
}

static bool run_to_last(struct exercise *exercise, struct passes *passes, struct error *error)
{
    const uint64_t walks = walks_left(passes);
    while (!passes_complete(passes) && !interrupt_signal() && !exercise_is_full(exercise)) {
        const bool writing = passes->kind == WALK_WRITE;
        const uint64_t unlisted_bytes = exercise->ledger.unlisted_bytes;
        if (!walk_once(exercise, passes, walks, error))
            return false;
        if (writing && passes->checks && exercise->ledger.unlisted_bytes > unlisted_bytes)
            return fail(error, STATUS_FAILED, "io",
                        "writes failed in more places than can be listed, so a check could not "
                        "tell them from lost data");
    }
    return true;
}

/* With nothing to write, a further pass checks the same data again. */
bool passes_run(struct exercise *exercise, struct passes *passes, struct error *error)
{
    while (run_to_last(exercise, passes, error)) {
        if (!passes_complete(passes) || exercise_time_left_ns(exercise) == 0 ||
            passes->last + 1 >= STAMP_STRESS_BASE)
            return true;
        passes->last += passes->writes;
        passes->pass = passes->last;
    }
    return false;
}

#define AT(member) SAVED_AT(struct passes, member)
static const struct saved_field fields[] = {
    {"run", AT(run)},
    {"last", AT(last), STAMP_STRESS_BASE - 1},
    {"pass", AT(pass), STAMP_STRESS_BASE},
    {"checking", AT(kind), WALK_CHECK},
    {"offset", AT(offset)},
    {"done", AT(done)},
    {"checked_whole", AT(checked_whole), 1},
    {"from_start", AT(from_start), 1},
    {"number", AT(target_number), TARGETS_LIMIT},
    {0},
};

json_t *passes_keep(const void *state)
{
    const struct passes *passes = state;
    return fields_keep(json_pack("{so so}", "write", measurement_keep(&passes->writing), "check",
                                 measurement_keep(&passes->checking)),
                       passes, fields);
}

bool passes_restore(const json_t *kept, const struct exercise *exercise, void *state)
{
    struct passes *passes = state;
    return fields_restore(kept, passes, fields) &&
           (passes->last == 0 || exercise_can_resume_at(exercise, passes->offset)) &&
           measurement_restore(json_object_get(kept, "write"), KIND_WRITE, &passes->writing) &&
           measurement_restore(json_object_get(kept, "check"), KIND_READ, &passes->checking);
}
