#include "probes/shared/exercise/coverage.h"

#include "core/base/units.h"
#include "core/result/verdict.h"

/* A level without redundancy has no sync_action. */
static const struct node *redundant_array(const struct exercise *exercise, bool parity)
{
    EACH_NODE (device, target_graph(exercise->setup.job.route.target)->devices) {
        const struct array_condition *array = &device->whole->array;
        if (*array->sync_action && array->slots > 1 && !array->degraded &&
            array_has_parity(array) == parity)
            return device->whole;
    }
    return NULL;
}

const struct node *exercise_mirror(const struct exercise *exercise)
{
    return redundant_array(exercise, false);
}

static const char *note_redundancy(const struct exercise *exercise, struct result *result)
{
    const struct node *mirror = exercise_mirror(exercise);
    const struct node *array = mirror ? mirror : redundant_array(exercise, true);
    if (!array)
        return "";
    check_skip(result, "redundancy", exercise_target(exercise),
               "reads of %s %s. Have the kernel check the array, which reads all of every member",
               array->label, mirror ? "reach one copy only" : "pass over its parity");
    return mirror ? ", but from one copy of a mirror" : ", leaving out the array's redundancy";
}

const char *note_coverage(const struct exercise *exercise, uint64_t covered_bytes,
                          struct result *result)
{
    const struct target *target = exercise->setup.job.route.target;
    struct text *words = arena_text(&result->arena);
    if (exercise->report.cached)
        text_add(words, ", but from memory");
    else if (target->kind == TARGET_DISK && exercise->checked_bytes > 0)
        text_add(words, "%s", note_redundancy(exercise, result));
    if (target->kind != TARGET_DIRECTORY && covered_bytes < target->size_bytes) {
        const struct shown rest = show_bytes(target->size_bytes - covered_bytes);
        check_skip(result, "rest", exercise_target(exercise), "%s of its %s is outside this run",
                   rest.text, show_bytes(target->size_bytes).text);
        text_add(words, "; the other %s was left out", rest.text);
    }
    return text_string(words);
}

void note_early_end(const struct exercise *exercise, uint64_t passes, struct result *result)
{
    const size_t target = exercise_target(exercise);
    if (passes == 0 || !exercise_is_clean(exercise)) {
        check_skip(result, exercise->setup.check, target, "it stopped early");
        return;
    }
    const char *done = arena_format(&result->arena, "%s whole pass%s with no damage",
                                    show_count(passes).text, passes == 1 ? "" : "es");
    check_pass(result, exercise->setup.check, target, "%s", done);
    check_declare(result, "later-passes", target);
    check_skip(result, "later-passes", target, "it stopped early, after %s", done);
}
