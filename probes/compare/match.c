#include "probes/compare/match.h"

#include <stdlib.h>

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

static size_t end_of_input(const struct comparison *comparison, size_t start)
{
    size_t end = start;
    while (end < comparison->contender_count &&
           comparison->contenders[end].input == comparison->contenders[start].input)
        end++;
    return end;
}

/* By path if the two inputs share any, since disks may be given in another order; else by place. */
static void match_input(struct contender *contenders, size_t start, size_t end,
                        size_t baseline_count, const json_t *baseline_by_path)
{
    bool by_path = false;
    for (size_t i = start; i < end && baseline_count > 1; i++) {
        const json_t *same =
            json_object_get(baseline_by_path, contender_fact(&contenders[i], "path"));
        by_path |= same != NULL;
        if (same)
            contenders[i].baseline = (size_t)json_integer_value(same);
    }
    for (size_t i = start; i < end && !by_path; i++) {
        if (baseline_count == 1)
            contenders[i].baseline = 0;
        else if (i - start < baseline_count)
            contenders[i].baseline = i - start;
    }
}

/* In a ranking everyone has a place; only among a few inputs can a target be left out. */
static void warn_of_lone_targets(const struct comparison *comparison, size_t baseline_count,
                                 struct result *result)
{
    bool *paired = must_allocate(baseline_count, sizeof *paired);
    struct name_list lone = {0};
    for (size_t i = baseline_count; i < comparison->contender_count; i++) {
        if (comparison->contenders[i].baseline == NOBODY)
            name_list_add(&lone, comparison->contenders[i].name);
        else
            paired[comparison->contenders[i].baseline] = true;
    }
    for (size_t i = 0; i < baseline_count; i++)
        if (!paired[i])
            name_list_add(&lone, comparison->contenders[i].name);
    if (lone.count > 0)
        result_warn(result, "unmatched", "No matching target to hold against: %s.",
                    name_list_end(&lone));
    text_free(&lone.text);
    free(paired);
}

void match_baselines(struct comparison *comparison, struct result *result)
{
    struct contender *contenders = comparison->contenders;
    const size_t count = comparison->contender_count, baseline_count = end_of_input(comparison, 0);
    if (baseline_count == count) {
        for (size_t i = 1; i < count; i++)
            contenders[i].baseline = 0;
        return;
    }
    json_t *baseline_by_path = json_object();
    for (size_t i = 0; i < baseline_count; i++)
        json_put(baseline_by_path, contender_fact(&contenders[i], "path"), json_count(i));
    for (size_t start = baseline_count, end; start < count; start = end) {
        end = end_of_input(comparison, start);
        match_input(contenders, start, end, baseline_count, baseline_by_path);
    }
    json_decref(baseline_by_path);
    if (comparison_is_tabled(comparison))
        warn_of_lone_targets(comparison, baseline_count, result);
}

/* Names those that have the row or those that lack it, whichever are fewer. */
static void warn_of_row(const struct comparison *comparison, const struct row *row,
                        struct result *result)
{
    const bool rare = 2 * row->reading_count <= comparison->contender_count;
    struct name_list list = {0};
    for (size_t i = 0; i < comparison->contender_count; i++)
        if ((row_reading(row, i) != NULL) == rare)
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
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct row *row = &comparison->rows[i];
        if (row->reading_count == comparison->contender_count)
            continue;
        record_row(comparison, row, unmatched);
        if (json_array_size(unmatched) <= UNMATCHED_WARNINGS_MOST)
            warn_of_row(comparison, row, result);
    }
    if (json_array_size(unmatched) > UNMATCHED_WARNINGS_MOST)
        result_warn(result, "unmatched", "%zu more workloads have no match; --json lists them.",
                    json_array_size(unmatched) - UNMATCHED_WARNINGS_MOST);
}
