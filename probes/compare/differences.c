#include "probes/compare/differences.h"

#include <stdlib.h>
#include <string.h>

#define LAYERS "layers"

/* Keys that name a thing or repeat another key, and explain no difference in speed. */
static bool is_incidental(const char *key)
{
    static const char *const keys[] = {"depth",       "kind",        "name",   "summary",
                                       "mount_point", "start_bytes", "volume", "backing_file",
                                       "serial",      "hostname",    "driver"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return text_starts_with(key, "max_link_");
}

/* Returns false for what is no scalar, or is empty. */
static bool spell_value(const char *key, const json_t *value, struct text *out)
{
    if (json_is_string(value))
        text_add(out, "%s", json_string_value(value));
    else if (json_is_boolean(value))
        text_add(out, "%s", json_is_true(value) ? "yes" : "no");
    else if (json_is_number(value) && strstr(key, "_bytes"))
        text_add(out, "%s", show(UNIT_BYTES, json_number_value(value)).text);
    else if (json_is_number(value))
        text_add(out, "%.12g", json_number_value(value));
    return out->length > 0;
}

static void spell_key(const char *layer, const char *key, struct text *out)
{
    const char *unit = strstr(key, "_bytes");
    text_add(out, "%s%s", layer, *layer ? ": " : "");
    text_add_bytes(out, key, unit ? (size_t)(unit - key) : strlen(key));
}

/* A fact is a set of spellings, kept as an object's keys: an array's members may disagree. */
static void note_fact(json_t *facts, const char *layer, const char *key, const json_t *value)
{
    struct text name = {0}, spelling = {0};
    if (spell_value(key, value, &spelling)) {
        spell_key(layer, key, &name);
        json_t *set = json_object_get(facts, text_string(&name));
        if (!set)
            set = json_put(facts, text_string(&name), json_object());
        json_put(set, text_string(&spelling), json_text(layer));
    }
    text_free(&name);
    text_free(&spelling);
}

static void note_facts(json_t *facts, const char *layer, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (!is_incidental(key))
            note_fact(facts, layer, key, value);
    }
}

static json_t *gather_facts(const json_t *about)
{
    json_t *facts = json_object();
    const json_t *target = json_object_get(about, "target");
    const json_t *stack = json_object_get(target, "stack");
    note_fact(facts, "", "driver", json_object_get(target, "driver"));
    note_fact(facts, "", "controller", json_object_get(target, "controller_driver"));
    note_fact(facts, "", "model", json_object_get(target, "model"));
    note_fact(facts, "", "size_bytes", json_object_get(target, "size_bytes"));
    for (size_t i = 0; i < json_array_size(stack); i++) {
        json_t *entry = json_array_get(stack, i);
        const char *kind = json_get_text(entry, "kind");
        note_fact(facts, "", LAYERS, json_object_get(entry, "kind"));
        if (strcmp(kind, "filesystem") == 0)
            note_fact(facts, "", kind, json_object_get(entry, "name"));
        note_facts(facts, kind, entry);
    }
    json_object_del(facts, "disk: model");
    json_object_del(facts, "disk: size");
    note_facts(facts, "host", json_object_get(about, "host"));
    note_fact(facts, "host", "strata", json_object_get(about, "strata"));
    return facts;
}

/* Null if the fact is not known. */
static json_t *join_fact(const json_t *facts, const char *name)
{
    json_t *set = json_object_get(facts, name);
    struct text joined = {0};
    for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
        text_add(&joined, "%s%s", joined.length ? ", " : "", json_object_iter_key(at));
    json_t *value = set ? json_text(text_string(&joined)) : json_null();
    text_free(&joined);
    return value;
}

/* The facts of a layer that one side lacks are summed up by the difference in "layers". */
static bool lacks_its_layer(const json_t *facts, const json_t *set)
{
    const char *layer = json_string_value(json_object_iter_value(json_object_iter((json_t *)set)));
    return *layer && strcmp(layer, "host") != 0 &&
           !json_object_get(json_object_get(facts, LAYERS), layer);
}

/* The target's own facts come first. Sorting also hides how a saved file ordered its keys. */
static int by_layer_and_name(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const int layered = (strchr(a, ':') != NULL) - (strchr(b, ':') != NULL);
    return layered ? layered : strcmp(a, b);
}

static size_t list_differing(json_t *const facts[2], const char **names)
{
    size_t count = 0;
    for (size_t side = 0; side < 2; side++) {
        const char *name;
        json_t *set;
        json_object_foreach(facts[side], name, set)
        {
            const json_t *opposite = json_object_get(facts[!side], name);
            if (opposite ? side == 0 && !json_equal(set, opposite)
                         : !lacks_its_layer(facts[!side], set))
                names[count++] = name;
        }
    }
    qsort(names, count, sizeof *names, by_layer_and_name);
    return count;
}

static void note_the_disks(struct result *result, const struct contender *baseline,
                           const struct contender *other)
{
    if (strcmp(contender_fact(baseline, "driver"), "vnode") == 0 &&
        strcmp(contender_fact(other, "driver"), "vnode") == 0 &&
        strcmp(contender_fact(baseline, "model"), contender_fact(other, "model")) == 0)
        return;
    const char *serial = contender_fact(baseline, "serial");
    if (strcmp(contender_fact(baseline, "model"), contender_fact(other, "model")) != 0)
        view_note(result, "The disks themselves differ, so a difference in speed need not be the "
                          "controller's. To be sure, move one disk between the two.");
    else if (*serial && strcmp(serial, contender_fact(other, "serial")) == 0)
        return;
    else if (strcmp(contender_fact(baseline, "kind"), "disk") == 0 &&
             strcmp(contender_fact(baseline, "path"), contender_fact(other, "path")) != 0)
        view_note(result, "Unless both paths lead to one disk, the disks themselves differ: two "
                          "of one model can be several percent apart.");
}

/* Returns whether anything differs. */
static bool tabulate(struct result *result, const char *title, const char *const headings[2],
                     const struct contender *baseline, const struct contender *other)
{
    json_t *const facts[2] = {gather_facts(baseline->about), gather_facts(other->about)};
    const char **names =
        must_allocate(json_object_size(facts[0]) + json_object_size(facts[1]) + 1, sizeof *names);
    const size_t count = list_differing(facts, names);
    struct table table = finding_table(result, "differences", title);
    for (size_t i = 0; i < count; i++)
        TABLE_ROW(
            &table, field_text("what", "", names[i]),
            field_count("baseline", NULL, UNIT_COUNT, baseline->input),
            field_count("other", NULL, UNIT_COUNT, other->input),
            field_json("baseline_value", headings[0], UNIT_TEXT, join_fact(facts[0], names[i])),
            field_json("other_value", headings[1], UNIT_TEXT, join_fact(facts[1], names[i])));
    free(names);
    json_decref(facts[0]);
    json_decref(facts[1]);
    return count > 0;
}

void report_differences_of_pair(struct result *result, const struct contender *baseline,
                                const struct contender *other)
{
    if (!tabulate(result, "What else differs", (const char *[]){"A", "B"}, baseline, other))
        view_note(result, "Nothing differs in the recorded stacks and settings.");
    note_the_disks(result, baseline, other);
}

void report_differences_of_outlier(struct result *result, const struct contender *typical,
                                   const struct contender *outlier)
{
    struct text title = {0};
    text_add(&title, "How %s differs from %s", outlier->name, typical->name);
    tabulate(result, text_string(&title), (const char *[]){"typical", "outlier"}, typical, outlier);
    text_free(&title);
}
