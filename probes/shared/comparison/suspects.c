/* What else than the storage itself may have changed between two results, and what to do. */
#include "probes/shared/comparison/suspects.h"

#include <string.h>

#include "probes/shared/comparison/differences.h"
#include "probes/shared/comparison/moved.h"

#define ARRAYS_TOLD 4

/* Whether it has one, of which `words` then tell. */
static bool find_unwell_array(const struct candidate *candidate, struct node_title *words)
{
    struct graph *graph = candidate_graph(candidate);
    *words->text = '\0';
    EACH_NODE (node, graph->nodes) {
        const struct array_condition *array = &node->array;
        if (*words->text)
            break;
        if (array->activity)
            text_format(words->text, sizeof words->text, "%s was %s%s: let that end", node->name,
                        array->degraded ? "degraded and " : "", array->activity);
        else if (array->degraded)
            text_format(words->text, sizeof words->text, "%s was degraded: mend that first",
                        node->name);
    }
    graph_free(graph);
    return *words->text;
}

void conclude_on_arrays(const struct comparison *comparison, struct result *result)
{
    size_t told = 0;
    for (size_t i = 0; !comparison->live && i < comparison->candidate_count; i++) {
        const struct candidate *candidate = &comparison->candidates[i];
        struct node_title array;
        if (!candidate->failure && find_unwell_array(candidate, &array) && told++ < ARRAYS_TOLD)
            result_conclude(result, "In %s the array %s, and measure again.", candidate->name,
                            array.text);
    }
    if (told > ARRAYS_TOLD)
        result_conclude(result, "The arrays of %zu more were degraded or busy.",
                        told - ARRAYS_TOLD);
}

static bool facts_differ(const struct candidate *const sides[2], const char *key)
{
    const json_t *a = json_object_get(json_object_get(sides[0]->about, "target"), key),
                 *b = json_object_get(json_object_get(sides[1]->about, "target"), key);
    return a && b && !json_is_null(a) && !json_is_null(b) && !json_equal(a, b);
}

/* What shows that they are two disks, or one that was resized; or NULL. */
static const char *sign_of_two_disks(const struct candidate *const sides[2])
{
    if (facts_differ(sides, "serial"))
        return "so do the disks, by their serial numbers";
    return strcmp(candidate_fact(sides[0], "kind"), "disk") == 0 &&
                   facts_differ(sides, "size_bytes")
               ? "so does the device's size"
               : NULL;
}

static const char *host_fact(const struct candidate *candidate, const char *key)
{
    return json_get_text(json_object_get(candidate->about, "host"), key);
}

static bool share_kernel(const struct candidate *a, const struct candidate *b)
{
    return strcmp(host_fact(a, "kernel"), host_fact(b, "kernel")) == 0;
}

static bool share_fact(const struct candidate *const sides[2], const char *key)
{
    return strcmp(candidate_fact(sides[0], key), candidate_fact(sides[1], key)) == 0;
}

/* Whether they are two saved results of one target, on one machine and one controller. */
static bool is_repeat(const struct comparison *comparison, const struct candidate *const sides[2])
{
    const bool known = *candidate_fact(sides[0], "serial") ? share_fact(sides, "serial")
                                                           : share_fact(sides, "path");
    return !comparison->live && sides[0]->input != sides[1]->input && known &&
           !sign_of_two_disks(sides) && share_fact(sides, "model") &&
           share_fact(sides, "controller_driver") &&
           strcmp(host_fact(sides[0], "name"), host_fact(sides[1], "name")) == 0;
}

static bool began_after(const struct candidate *a, const struct candidate *b)
{
    return strcmp(json_get_text(a->about, "started"), json_get_text(b->about, "started")) > 0;
}

/* A third result, under the first one's kernel again, that tells the kernel from the storage. */
struct control {
    const struct candidate *candidate; /* NULL if there is none, or it settles nothing */
    struct pair against_first, second_against;
};

static struct control find_control(const struct comparison *comparison, const struct pair *loss)
{
    const struct candidate *first = &comparison->candidates[loss->baseline->candidate],
                           *second = &comparison->candidates[loss->other->candidate];
    const struct row *row = loss->row;
    if (row->metric != METRIC_IOPS || share_kernel(first, second) ||
        !is_repeat(comparison, (const struct candidate *[]){first, second}))
        return (struct control){0};
    const double confidence = row_confidence(comparison->row_count * comparison->candidate_count);
    for (size_t i = row->score_count; i-- > 0;) {
        const struct score *score = &row->scores[i];
        const struct candidate *third = &comparison->candidates[score->candidate];
        if (third->trouble || !share_kernel(first, third) || !began_after(third, first) ||
            !is_repeat(comparison, (const struct candidate *[]){first, third}) ||
            find_unwell_array(third, &(struct node_title){0}))
            continue;
        struct control control = {third, {row, loss->baseline, score}, {row, score, loss->other}};
        pair_judge(comparison, &control.against_first, confidence);
        pair_judge(comparison, &control.second_against, confidence);
        if (control.against_first.verdict == STANDING_SLOWER ||
            (control.second_against.verdict == STANDING_SLOWER && began_after(third, second)))
            return control;
    }
    return (struct control){0};
}

static void add_settings_advice(struct text *out, const struct moved *moved)
{
    text_add(out, moved->setting_count == 1 ? ": set it back to see whether it is the cause."
                                            : ": set them back to see whether one is the cause.");
}

/* Follows "The kernel differs (...)". */
static void add_kernel_advice(struct text *out, const struct moved *moved, struct control control,
                              const char *kernel)
{
    if (moved->layers.length > 0) {
        text_add(out, ", but so does the stack itself, in %s.", text_string(&moved->layers));
        return;
    }
    const bool cleared = control.candidate && control.second_against.verdict != STANDING_SLOWER;
    if (moved->setting_count > 0 && !cleared) {
        text_add(out, ", and so %s %s", moved->setting_count == 1 ? "does" : "do",
                 text_string(&moved->settings));
        add_settings_advice(out, moved);
    } else {
        text_add(out, ".");
    }
    if (control.candidate)
        return;
    if (moved->setting_count == 0)
        text_add(out, " strata layers would find a slow member or a throttle.");
    text_add(out,
             " To rule out that the disk itself has slowed, measure again under %s and compare "
             "all three.",
             kernel);
}

void add_suspects(struct text *out, const struct comparison *comparison,
                  const struct candidate *const sides[2], const struct pair *loss)
{
    const char *first = host_fact(sides[0], "kernel"), *second = host_fact(sides[1], "kernel");
    /* Between unlike disks, the kernel is not the first suspect. */
    const bool updated =
        *first && *second && !share_kernel(sides[0], sides[1]) && share_fact(sides, "model");
    if (!updated && !is_repeat(comparison, sides))
        return;
    const char *sign = sign_of_two_disks(sides);
    if (updated)
        text_add(out, " The kernel differs (%s against %s)%s%s", first, second,
                 sign ? ", but " : "", sign ? sign : "");
    if (sign || !loss || find_unwell_array(sides[1], &(struct node_title){0})) {
        text_add(out, "%s", updated ? "." : "");
        return;
    }
    struct moved moved = moved_between(sides, loss);
    if (updated) {
        add_kernel_advice(out, &moved, find_control(comparison, loss), first);
    } else if (moved.layers.length > 0) {
        text_add(out, " The stack itself differs, in %s.", text_string(&moved.layers));
    } else if (moved.setting_count > 0) {
        text_add(out, " They differ in %s", text_string(&moved.settings));
        add_settings_advice(out, &moved);
    }
    moved_free(&moved);
}

void conclude_on_control(const struct comparison *comparison, const struct pairs *pairs,
                         struct result *result)
{
    const struct pair *worst = NULL;
    for (const struct pair *pair = pairs->each; pair < pairs->each + pairs->count; pair++)
        if (pair->verdict == STANDING_SLOWER && pair->row->metric == METRIC_IOPS &&
            !share_kernel(&comparison->candidates[pair->baseline->candidate],
                          &comparison->candidates[pair->other->candidate]) &&
            (!worst || pair->speed.value < worst->speed.value))
            worst = pair;
    const struct control control = worst ? find_control(comparison, worst) : (struct control){0};
    if (!control.candidate)
        return;
    const struct candidate *second = &comparison->candidates[worst->other->candidate];
    const char *name = control.candidate->name, *kernel = host_fact(control.candidate, "kernel");
    if (control.against_first.verdict != STANDING_SLOWER)
        result_conclude(result,
                        "Under %s again (%s) it is faster again, so the "
                        "loss comes with %s, or with what else differs in %s.",
                        kernel, name, host_fact(second, "kernel"), second->name);
    else
        result_conclude(result,
                        "Under %s it has slowed too (%s, at %s), so going back to that kernel is "
                        "%s. strata layers tells where the time goes.",
                        kernel, name, show(UNIT_RATIO, control.against_first.speed.value).text,
                        control.second_against.verdict == STANDING_SLOWER ? "only part of a cure"
                                                                          : "no cure");
}
