/* The table of what differs between two candidates: workload, target, stack and host. */
#include "probes/shared/comparison/differences.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OPTIONS_NAMED 3
#define SAME_MEMORY_WITHIN 0.02 /* each kernel keeps a different amount for itself */

struct difference_table {
    struct table table;
    const char *headings[2];
    const struct candidate *sides[2];
    size_t count;
};

struct graph *candidate_graph(const struct candidate *candidate)
{
    return graph_load(json_object_get(json_object_get(candidate->about, "target"), "stack"));
}

const char *own_options(struct arena *arena, const char *list, const char *other)
{
    struct text *own = arena_text(arena);
    const char *others = arena_format(arena, ",%s,", other);
    for (char *rest = arena_copy(arena, list); rest;) {
        const char *option = strsep(&rest, ",");
        if (!strstr(others, arena_format(arena, ",%s,", option)))
            text_add(own, "%s%s", own->length ? "," : "", option);
    }
    return own->length ? own->bytes : NULL;
}

/* Whole lists of mount options are too wide to stand side by side. */
static void list_difference(void *context, const char *what, const char *first, const char *second)
{
    struct difference_table *listing = context;
    struct arena arena = {0};
    const bool lists = first && second && text_ends_with(what, "mount_options");
    listing->count++;
    TABLE_ROW(
        &listing->table, field_text("what", "", what),
        field_count("baseline", NULL, UNIT_COUNT, listing->sides[0]->input),
        field_count("other", NULL, UNIT_COUNT, listing->sides[1]->input),
        field_text("baseline_value", NULL, first), field_text("other_value", NULL, second),
        field_text(NULL, listing->headings[0], lists ? own_options(&arena, first, second) : first),
        field_text(NULL, listing->headings[1],
                   lists ? own_options(&arena, second, first) : second));
    arena_free(&arena);
}

/* Sizes and times that round alike are shown whole. */
static void list_setting(struct difference_table *listing, const char *prefix, const char *key,
                         const json_t *first, const json_t *second)
{
    struct arena arena = {0};
    struct text *what = arena_text(&arena), *a = arena_text(&arena), *b = arena_text(&arena);
    text_add(what, "%s", prefix);
    setting_add_name(what, key);
    setting_add_value(a, key, first);
    setting_add_value(b, key, second);
    if (strcmp(text_string(a), text_string(b)) != 0)
        list_difference(listing, what->bytes, a->length ? a->bytes : NULL,
                        b->length ? b->bytes : NULL);
    else if (json_number_value(first) != json_number_value(second))
        list_difference(listing, what->bytes, show(UNIT_COUNT, json_number_value(first)).text,
                        show(UNIT_COUNT, json_number_value(second)).text);
    arena_free(&arena);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Ends with NULL. Sorting hides how a saved file ordered its keys. */
static const char **sorted_keys(struct arena *arena, json_t *object)
{
    const char **keys = arena_allocate(arena, json_object_size(object) + 1, sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_name);
    return keys;
}

static const json_t *part_of(const struct difference_table *listing, size_t side, const char *part,
                             const char *key)
{
    return json_object_get(json_object_get(listing->sides[side]->about, part), key);
}

static void list_targets(struct difference_table *listing)
{
    static const char *const keys[][2] = {{"controller", "controller_driver"},
                                          {"driver", "driver"},
                                          {"model", "model"},
                                          {"size_bytes", "size_bytes"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        list_setting(listing, "", keys[i][0], part_of(listing, 0, "target", keys[i][1]),
                     part_of(listing, 1, "target", keys[i][1]));
    struct graph *first = candidate_graph(listing->sides[0]);
    struct graph *second = candidate_graph(listing->sides[1]);
    graph_differences(first, second, list_difference, listing);
    graph_free(first);
    graph_free(second);
}

/* A boot option that one side lacks was not given; a result of 0.1.0 tells of none. */
void visit_kernel_settings(const struct candidate *const sides[2], difference_visitor *visit,
                           void *context)
{
    json_t *settings[2];
    for (size_t side = 0; side < 2; side++)
        settings[side] = json_object_get(json_object_get(sides[side]->about, "host"), "settings");
    if (!settings[0] || !settings[1])
        return;
    struct arena arena = {0};
    json_t *all = arena_json(&arena, json_object());
    json_object_update(all, settings[0]);
    json_object_update(all, settings[1]);
    for (const char **key = sorted_keys(&arena, all); *key; key++)
        if (strcmp(json_get_text(settings[0], *key), json_get_text(settings[1], *key)) != 0)
            visit(context, arena_format(&arena, "kernel: %s", *key),
                  json_string_value(json_object_get(settings[0], *key)),
                  json_string_value(json_object_get(settings[1], *key)));
    arena_free(&arena);
}

static void list_hosts(struct difference_table *listing, struct arena *arena)
{
    json_t *all = json_object();
    for (size_t side = 0; side < 2; side++)
        json_object_update(all, json_object_get(listing->sides[side]->about, "host"));
    json_object_del(all, "name");
    json_object_del(all, "settings");
    const double memory = json_number_value(part_of(listing, 0, "host", "memory_bytes"));
    if (fabs(json_number_value(part_of(listing, 1, "host", "memory_bytes")) - memory) <
        SAME_MEMORY_WITHIN * memory)
        json_object_del(all, "memory_bytes");
    for (const char **key = sorted_keys(arena, all); *key; key++)
        list_setting(listing, "host: ", *key, part_of(listing, 0, "host", *key),
                     part_of(listing, 1, "host", *key));
    list_setting(listing, "host: ", "strata", json_object_get(listing->sides[0]->about, "strata"),
                 json_object_get(listing->sides[1]->about, "strata"));
    json_decref(all);
    visit_kernel_settings(listing->sides, list_difference, listing);
}

/* Returns whether anything differs. */
static bool tabulate(struct difference_table listing, json_t *options)
{
    struct arena arena = {0};
    for (const char **key = sorted_keys(&arena, options); *key; key++)
        list_setting(&listing, "workload: ", *key,
                     json_array_get(json_object_get(options, *key), 0),
                     json_array_get(json_object_get(options, *key), 1));
    list_targets(&listing);
    list_hosts(&listing, &arena);
    arena_free(&arena);
    return listing.count > 0;
}

static void note_the_disks(struct result *result, const struct candidate *baseline,
                           const struct candidate *other)
{
    if (strcmp(candidate_fact(baseline, "driver"), "vnode") == 0 &&
        strcmp(candidate_fact(other, "driver"), "vnode") == 0 &&
        strcmp(candidate_fact(baseline, "model"), candidate_fact(other, "model")) == 0)
        return;
    const char *serial = candidate_fact(baseline, "serial");
    if (strcmp(candidate_fact(baseline, "model"), candidate_fact(other, "model")) != 0)
        view_note(result, "The disks themselves differ, so a difference in speed need not be the "
                          "controller's. To be sure, move one disk between the two.");
    else if (*serial && strcmp(serial, candidate_fact(other, "serial")) == 0)
        return;
    else if (strcmp(candidate_fact(baseline, "kind"), "disk") == 0 &&
             strcmp(candidate_fact(baseline, "path"), candidate_fact(other, "path")) != 0)
        view_note(result, "Unless both paths lead to one disk, the disks themselves differ: two "
                          "of one model can be several percent apart.");
}

void report_differences_of_pair(struct result *result, const struct candidate *baseline,
                                const struct candidate *other, json_t *options, bool shown)
{
    struct table table = finding_table(result, "differences", "What else differs");
    table.result = shown ? result : NULL;
    if (!tabulate((struct difference_table){table, {"A", "B"}, {baseline, other}}, options) &&
        shown)
        view_note(result, "Nothing differs in the recorded stacks and settings.");
    if (shown)
        note_the_disks(result, baseline, other);
}

void report_differences_of_ends(struct result *result, const struct candidate *fastest,
                                const struct candidate *slowest, bool saved)
{
    struct table table = finding_table(
        result, "differences",
        arena_format(&result->arena, "How %s differs from %s", slowest->name, fastest->name));
    table.list = saved ? table.list : NULL;
    tabulate((struct difference_table){table, {"fastest", "slowest"}, {fastest, slowest}}, NULL);
}

void report_differences_of_outlier(struct result *result, const struct candidate *typical,
                                   const struct candidate *outlier)
{
    const struct table table = finding_table(
        result, "differences",
        arena_format(&result->arena, "How %s differs from %s", outlier->name, typical->name));
    tabulate((struct difference_table){table, {"typical", "outlier"}, {typical, outlier}}, NULL);
}

void add_option_differences(struct text *out, json_t *options)
{
    size_t named = 0;
    for (void *at = json_object_iter(options); at && named < OPTIONS_NAMED;
         at = json_object_iter_next(options, at)) {
        text_add(out, named++ ? "; " : " (");
        setting_add_name(out, json_object_iter_key(at));
        for (size_t side = 0; side < 2; side++) {
            const json_t *value = json_array_get(json_object_iter_value(at), side);
            text_add(out, "%s%s", side ? " against " : ": ",
                     json_is_null(value) ? "the default" : "");
            setting_add_value(out, json_object_iter_key(at), value);
        }
    }
    text_add(out, "%s", named == 0 ? "" : named < json_object_size(options) ? "; and more)" : ")");
}
