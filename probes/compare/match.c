#include "probes/compare/match.h"

#define NAMES_LISTED 4
#define UNMATCHED_WARNINGS_MOST 10

void name_list_add(struct name_list *list, const char *name)
{
    if (list->count++ < NAMES_LISTED)
        text_add(&list->text, "%s%s", list->count > 1 ? ", " : "", name);
}

const char *name_list_end(struct name_list *list)
{
    if (list->count > NAMES_LISTED)
        text_add(&list->text, " and %s more", show_count(list->count - NAMES_LISTED).text);
    return text_string(&list->text);
}

struct span {
    size_t start, end;
};

/* The contenders of the input that `member` belongs to. */
static struct span span_of_input(const struct comparison *comparison, size_t member)
{
    const struct contender *contenders = comparison->contenders;
    struct span span = {member, member};
    while (span.start > 0 && contenders[span.start - 1].input == contenders[member].input)
        span.start--;
    while (span.end < comparison->contender_count &&
           contenders[span.end].input == contenders[member].input)
        span.end++;
    return span;
}

/* By `key` of the two sides' `about`. Returns whether any has a match. */
static bool match_by(const char *key, struct contender *contenders, struct span baselines,
                     struct span others)
{
    json_t *known = json_object();
    bool any = false;
    for (size_t i = baselines.start; i < baselines.end; i++)
        json_put(known, json_get_text(contenders[i].about, key), json_count(i));
    json_object_del(known, "");
    for (size_t i = others.start; i < others.end; i++) {
        const json_t *same = json_object_get(known, json_get_text(contenders[i].about, key));
        any |= same != NULL;
        if (same)
            contenders[i].baseline = (size_t)json_integer_value(same);
    }
    json_decref(known);
    return any;
}

/* Disks may be given in another order, and a restart may swap their paths. */
static void match_input(struct contender *contenders, struct span baselines, struct span others)
{
    const size_t count = baselines.end - baselines.start;
    if (count > 1 && (match_by("serial", contenders, baselines, others) ||
                      match_by("path", contenders, baselines, others)))
        return;
    for (size_t i = 0; others.start + i < others.end && (count == 1 || i < count); i++)
        contenders[others.start + i].baseline = baselines.start + (count == 1 ? 0 : i);
}

/* In a ranking everyone has a place; only among a few inputs can a target be left out. */
static void warn_of_lone_targets(const struct comparison *comparison, struct result *result)
{
    const struct contender *contenders = comparison->contenders;
    struct name_list lone = {0};
    for (size_t i = 0; i < comparison->contender_count; i++) {
        bool paired = contenders[i].baseline != NOBODY || contenders[i].failure;
        for (size_t other = i; other < comparison->contender_count; other++)
            paired |= contenders[other].baseline == i;
        if (!paired)
            name_list_add(&lone, contenders[i].name);
    }
    if (lone.count > 0)
        result_warn(result, "unmatched", "No matching target to hold against: %s.",
                    name_list_end(&lone));
    text_free(&lone.text);
}

void match_baselines(struct comparison *comparison, struct result *result)
{
    struct contender *contenders = comparison->contenders;
    const size_t count = comparison->contender_count;
    if (comparison_sound_count(comparison) < 2)
        return;
    size_t first = 0;
    while (contenders[first].failure)
        first++;
    const struct span baselines = span_of_input(comparison, first);
    for (size_t i = first + 1; i < count && baselines.end == count; i++)
        contenders[i].baseline = first;
    for (struct span others = baselines; others.end < count;) {
        others = span_of_input(comparison, others.end);
        match_input(contenders, baselines, others);
    }
    if (comparison_is_tabled(comparison))
        warn_of_lone_targets(comparison, result);
}

/* Names those that have the row or those that lack it, whichever are fewer. */
static void warn_of_row(const struct comparison *comparison, const struct row *row,
                        struct result *result)
{
    const bool rare = 2 * row->reading_count <= comparison_sound_count(comparison);
    struct name_list list = {0};
    for (size_t i = 0; i < comparison->contender_count; i++)
        if (!comparison->contenders[i].failure && (row_reading(row, i) != NULL) == rare)
            name_list_add(&list, comparison->contenders[i].name);
    result_warn(result, "unmatched", "No match for %s: it is %s in %s.", row->workload,
                rare ? "only" : "not", name_list_end(&list));
    text_free(&list.text);
}

static void record_row(const struct comparison *comparison, const struct row *row,
                       json_t *unmatched)
{
    json_t *found = json_push(unmatched, json_object());
    json_put(found, "workload", json_text(row->workload));
    json_t *inputs = json_put(found, "inputs", json_array());
    size_t last = NOBODY;
    for (size_t i = 0; i < row->reading_count; i++) {
        const size_t input = comparison->contenders[row->readings[i].contender].input;
        if (input != last)
            json_push(inputs, json_count(input));
        last = input;
    }
}

void report_unmatched(const struct comparison *comparison, struct result *result)
{
    json_t *unmatched = finding_list(result, "unmatched");
    const size_t sound = comparison_sound_count(comparison);
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct row *row = &comparison->rows[i];
        if (row->reading_count == sound || row->reading_count == 0 || row_is_tail(row))
            continue;
        record_row(comparison, row, unmatched);
        if (json_array_size(unmatched) <= UNMATCHED_WARNINGS_MOST)
            warn_of_row(comparison, row, result);
    }
    if (json_array_size(unmatched) > UNMATCHED_WARNINGS_MOST)
        result_warn(result, "unmatched", "%zu more workloads have no match; --json lists them.",
                    json_array_size(unmatched) - UNMATCHED_WARNINGS_MOST);
}
