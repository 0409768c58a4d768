/* Matches the levels of two saved watches, tabulates them, and words the change. */
#include "probes/compare/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/shared/comparison/match.h"
#include "probes/shared/comparison/pairs.h"

#define SHOWN_SHARE 0.02 /* of the larger mean */
#define NAMED_SHARE 0.5  /* of the largest change */
#define CACHED_LEAST_CHANGE 0.02
#define ALSO_RATIO 2 /* of the calls that waited, for a level to be named beside the page cache */
#define LEVELS_LIMIT 1024

/* A watch has one set of levels: of its focus if it has one, and else of all its paths. */
void levels_keep(struct candidate *candidate, const struct result *loaded, size_t target)
{
    const json_t *findings = result_part(loaded, "findings");
    const char *focus = json_get_text(findings, "focus");
    if (!json_text_is(loaded->document, "probe", "watch") ||
        (*focus
             ? !json_text_is(json_array_get(result_part(loaded, "targets"), target), "path", focus)
             : target > 0))
        return;
    json_t *runs = json_object_get(candidate->about, "watches");
    json_push(runs ? runs : json_put(candidate->about, "watches", json_array()),
              json_pack("{sO* sO* sO*}", "workloads", json_object_get(findings, "workloads"),
                        "causes", json_object_get(findings, "causes"), "source",
                        json_object_get(findings, "source")));
}

struct level_change {
    const json_t *level;
    double ns[2]; /* that it adds on each side */
};

struct level_changes {
    size_t count;
    struct level_change at[LEVELS_LIMIT];
};

/* The kernel's names for volumes change from boot to boot, but earlier releases saved no other. */
static bool is_same_level(const json_t *a, const json_t *b)
{
    const char *key =
        *json_get_text(a, "device") && *json_get_text(a, "label") && *json_get_text(b, "label")
            ? "label"
            : "device";
    return json_text_is(a, "name", json_get_text(b, "name")) &&
           strcmp(json_get_text(a, key), json_get_text(b, key)) == 0;
}

static const char *label_of(const json_t *level, struct arena *arena)
{
    if (*json_get_text(level, "label"))
        return json_get_text(level, "label");
    return *json_get_text(level, "device")
               ? arena_format(arena, "%s (%s)", json_get_text(level, "device"),
                              json_get_text(level, "name"))
               : json_get_text(level, "name");
}

static void add_level(struct level_changes *changes, const json_t *level, size_t side, double ns)
{
    size_t i = 0;
    while (i < changes->count && !is_same_level(changes->at[i].level, level))
        i++;
    if (!(ns >= 0) || i == LEVELS_LIMIT)
        return;
    if (i == changes->count)
        changes->at[changes->count++] = (struct level_change){level};
    changes->at[i].ns[side] += ns;
}

static const json_t *workload_in(const json_t *run, const char *op)
{
    EACH_JSON (workload, json_object_get(run, "workloads"))
        if (json_text_is(workload, "name", op))
            return workload;
    return NULL;
}

/* Returns the sum. Several runs count equally. */
static double add_side(struct level_changes *changes, const struct candidate *candidate,
                       size_t side, const char *op)
{
    const json_t *runs = json_object_get(candidate->about, "watches");
    EACH_JSON (run, runs)
        EACH_JSON (level, json_object_get(workload_in(run, op), "levels"))
            add_level(changes, level, side,
                      json_get_number(level, "added_ns") / (double)json_array_size(runs));
    double sum = 0;
    for (size_t i = 0; i < changes->count; i++)
        sum += changes->at[i].ns[side];
    return sum;
}

static double change_ns(const struct level_change *change)
{
    return change->ns[1] - change->ns[0];
}

/* The members of an array change together. */
static void conclude(const struct level_changes *changes, const char *op, double whole_ns,
                     struct result *result)
{
    double most = 0, named = 0;
    for (size_t i = 0; i < changes->count; i++)
        most = fmax(most, change_ns(&changes->at[i]) / whole_ns);
    struct name_list names = {0};
    for (size_t i = 0; i < changes->count; i++)
        if (change_ns(&changes->at[i]) / whole_ns >= NAMED_SHARE * most) {
            name_list_add(&names, label_of(changes->at[i].level, &result->arena));
            named += change_ns(&changes->at[i]);
        }
    result_conclude(result, "What changed for %ss is %s: %s %s there for each.", op,
                    name_list_end(&names), show(UNIT_NS, fabs(named)).text,
                    whole_ns > 0 ? "more" : "less");
    text_free(&names.text);
}

/* NAN where calls were not traced. */
static double cached_share(const struct candidate *candidate, const char *op)
{
    const json_t *runs = json_object_get(candidate->about, "watches");
    double sum = 0;
    EACH_JSON (run, runs)
        sum += json_get_number(workload_in(run, op), "cached_fraction");
    return sum / (double)json_array_size(runs);
}

/* The levels are of calls that waited, but the verdict is of all. Returns whether it said so. */
static bool blame_page_cache(const struct comparison *comparison, const struct pair *pair,
                             double a_ns, double b_ns, struct result *result)
{
    const char *op = pair->row->id.op;
    const double a = cached_share(&comparison->candidates[pair->baseline->candidate], op),
                 b = cached_share(&comparison->candidates[pair->other->candidate], op),
                 ratio = pair->other->estimate.value / pair->baseline->estimate.value;
    if ((pair->verdict != STANDING_SLOWER && pair->verdict != STANDING_FASTER) ||
        !(fabs(a - b) >= CACHED_LEAST_CHANGE) ||
        !(log((1 - b) / (1 - a)) / log(ratio) >= NAMED_SHARE))
        return false;
    result_conclude(result,
                    "What changed for %ss is the page cache, which served %s of them in A and %s "
                    "in B.",
                    op, show(UNIT_FRACTION, a).text, show(UNIT_FRACTION, b).text);
    if (a_ns > 0 && b_ns > 0)
        result_conclude(result, "Those that waited for the storage took %s in A and %s in B.",
                        show(UNIT_NS, a_ns).text, show(UNIT_NS, b_ns).text);
    return true;
}

static void report_pair(const struct comparison *comparison, const struct pair *pair,
                        struct result *result)
{
    const struct candidate *other = &comparison->candidates[pair->other->candidate];
    const char *op = pair->row->id.op;
    struct level_changes *changes = must_allocate(1, sizeof *changes);
    const double a_ns =
                     add_side(changes, &comparison->candidates[pair->baseline->candidate], 0, op),
                 b_ns = add_side(changes, other, 1, op);
    struct table table = {0};
    for (size_t i = 0; a_ns > 0 && b_ns > 0 && i < changes->count; i++) {
        const struct level_change *change = &changes->at[i];
        if (fmax(change->ns[0], change->ns[1]) < SHOWN_SHARE * fmax(a_ns, b_ns))
            continue;
        if (!table.list)
            table = finding_table(
                result, "levels",
                arena_format(&result->arena, "The time that each level adds to a %s", op));
        TABLE_ROW(&table, field_text("workload", NULL, op),
                  field_count("other", NULL, UNIT_COUNT, other->input),
                  field_text("name", NULL, json_get_text(change->level, "name")),
                  field_text("device", NULL, json_get_text(change->level, "device")),
                  field_text("label", "Level", label_of(change->level, &result->arena)),
                  field_number("baseline_ns", "A", UNIT_NS, round(change->ns[0])),
                  field_number("other_ns", "B", UNIT_NS, round(change->ns[1])),
                  field_number(NULL, "B-A", UNIT_NS, change_ns(change)));
    }
    const bool cache = blame_page_cache(comparison, pair, a_ns, b_ns, result);
    if (table.list && pair->verdict == (b_ns > a_ns ? STANDING_SLOWER : STANDING_FASTER) &&
        a_ns != b_ns && (!cache || fmax(a_ns, b_ns) >= ALSO_RATIO * fmin(a_ns, b_ns)))
        conclude(changes, op, b_ns - a_ns, result);
    free(changes);
}

/* A set of phrases, such as "a slow member (sdb)". */
static json_t *causes_of(const struct candidate *candidate, struct arena *arena)
{
    static const char *const kinds[][2] = {{"member", "a slow member"},
                                           {"neighbour", "a neighbour"},
                                           {"throttle", "an I/O limit"},
                                           {"stall", "a stall"},
                                           {"freeze", "a freeze"}};
    json_t *phrases = arena_json(arena, json_object());
    EACH_JSON (run, json_object_get(candidate->about, "watches"))
        EACH_JSON (cause, json_object_get(run, "causes")) {
            const char *phrase = json_get_text(cause, "name");
            for (size_t i = 0; i < COUNT_OF(kinds); i++)
                if (json_text_is(cause, "kind", kinds[i][0]))
                    phrase = arena_format(arena, "%s (%s)", kinds[i][1], phrase);
            json_put(phrases, phrase, json_null());
        }
    return phrases;
}

/* Why it may have missed what the other found, or "". */
static const char *blindness_of(const struct candidate *candidate, const struct candidate *other)
{
    const json_t *own = json_array_get(json_object_get(candidate->about, "watches"), 0),
                 *theirs = json_array_get(json_object_get(other->about, "watches"), 0);
    if (!json_object_get(own, "causes"))
        return "is from a release that did not look for causes";
    return json_text_is(own, "source", "counters") && !json_text_is(theirs, "source", "counters")
               ? "had only the kernel's counters, which show less"
               : "";
}

/* A fault need not show in the means: writes that wait for a thaw are in none. */
static void tell_own_causes(const struct candidate *own, const struct candidate *other,
                            struct result *result)
{
    json_t *phrases = causes_of(own, &result->arena);
    const json_t *shared = causes_of(other, &result->arena);
    struct name_list list = {0};
    for (void *at = json_object_iter(phrases); at; at = json_object_iter_next(phrases, at))
        if (!json_object_get(shared, json_object_iter_key(at)))
            name_list_add(&list, json_object_iter_key(at));
    const char *blindness = blindness_of(other, own);
    if (list.count > 0 && *blindness)
        result_conclude(result, "In %s watch found %s. That may have been so in %s too, which %s.",
                        own->source, name_list_end(&list), other->source, blindness);
    else if (list.count > 0)
        result_conclude(result, "Only in %s did watch find %s.", own->source, name_list_end(&list));
    text_free(&list.text);
}

void levels_report(const struct comparison *comparison, struct result *result)
{
    if (comparison_input_count(comparison) != 2)
        return;
    const struct pairs pairs = pairs_judge(comparison);
    for (const struct pair *pair = pairs.each; pair < pairs.each + pairs.count; pair++)
        if (pair->row->metric == METRIC_LATENCY && pair->row->id.op)
            report_pair(comparison, pair, result);
    free(pairs.each);
    const struct candidate *watches[2] = {NULL};
    for (size_t i = 0; i < comparison->candidate_count; i++)
        if (json_object_get(comparison->candidates[i].about, "watches"))
            watches[watches[0] != NULL] = &comparison->candidates[i];
    for (size_t side = 0; watches[1] && side < 2; side++)
        tell_own_causes(watches[side], watches[1 - side], result);
}
