/* Who is held against whom, and what has no match. */
#include "probes/shared/comparison/match.h"

#include <string.h>

#include "probes/shared/comparison/differences.h"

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

struct index_range {
    size_t start, end;
};

/* The candidates of the input that `member` belongs to. */
static struct index_range span_of_input(const struct comparison *comparison, size_t member)
{
    const struct candidate *candidates = comparison->candidates;
    struct index_range span = {member, member};
    while (span.start > 0 && candidates[span.start - 1].input == candidates[member].input)
        span.start--;
    while (span.end < comparison->candidate_count &&
           candidates[span.end].input == candidates[member].input)
        span.end++;
    return span;
}

/* By `key` of the two sides' `about`. Returns whether any has a match. */
static bool match_by(const char *key, struct candidate *candidates, struct index_range baselines,
                     struct index_range others)
{
    json_t *known = json_object();
    bool any = false;
    for (size_t i = baselines.start; i < baselines.end; i++)
        json_put(known, json_get_text(candidates[i].about, key), json_count(i));
    json_object_del(known, "");
    for (size_t i = others.start; i < others.end; i++) {
        const json_t *same = json_object_get(known, json_get_text(candidates[i].about, key));
        any |= same != NULL;
        if (same)
            candidates[i].baseline = (size_t)json_integer_value(same);
    }
    json_decref(known);
    return any;
}

/* Disks may be given in another order, and a restart may swap their paths. */
static void match_input(struct candidate *candidates, struct index_range baselines,
                        struct index_range others, struct result *result)
{
    const size_t count = baselines.end - baselines.start;
    if (count > 1 && match_by("serial", candidates, baselines, others))
        return;
    if (count > 1 && match_by("path", candidates, baselines, others)) {
        if (strcmp(candidate_fact(&candidates[others.start], "kind"), "disk") == 0)
            result_warn(result, "unmatched",
                        "The disks share no serial number, so they are matched by their paths, "
                        "which a restart may have swapped.");
        return;
    }
    for (size_t i = 0; others.start + i < others.end && (count == 1 || i < count); i++)
        candidates[others.start + i].baseline = baselines.start + (count == 1 ? 0 : i);
}

/* In a ranking everyone has a place; only among a few inputs can a target be left out. */
static void warn_of_lone_targets(const struct comparison *comparison, struct result *result)
{
    const struct candidate *candidates = comparison->candidates;
    struct name_list lone = {0};
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        bool paired = candidates[i].baseline != NOBODY || candidates[i].failure;
        for (size_t other = i; other < comparison->candidate_count; other++)
            paired |= candidates[other].baseline == i;
        if (!paired)
            name_list_add(&lone, candidates[i].name);
    }
    if (lone.count > 0)
        result_warn(result, "unmatched", "No matching target to hold against: %s.",
                    name_list_end(&lone));
    text_free(&lone.text);
}

void match_baselines(struct comparison *comparison, struct result *result)
{
    struct candidate *candidates = comparison->candidates;
    const size_t count = comparison->candidate_count;
    if (comparison_sound_count(comparison) < 2)
        return;
    size_t first = 0;
    while (candidates[first].failure)
        first++;
    const struct index_range baselines = span_of_input(comparison, first);
    for (size_t i = first + 1; i < count && baselines.end == count; i++)
        candidates[i].baseline = first;
    for (struct index_range others = baselines; others.end < count;) {
        others = span_of_input(comparison, others.end);
        match_input(candidates, baselines, others, result);
    }
    if (comparison_is_tabled(comparison))
        warn_of_lone_targets(comparison, result);
}

/* Names those that have the row or those that lack it, whichever are fewer. */
static void warn_of_row(const struct comparison *comparison, const struct row *row,
                        struct result *result)
{
    const bool rare = 2 * row->score_count <= comparison_sound_count(comparison);
    struct name_list list = {0};
    for (size_t i = 0; i < comparison->candidate_count; i++)
        if (!comparison->candidates[i].failure && (row_score(row, i) != NULL) == rare)
            name_list_add(&list, comparison->candidates[i].name);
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
    for (size_t i = 0; i < row->score_count; i++) {
        const size_t input = comparison->candidates[row->scores[i].candidate].input;
        if (input != last)
            json_push(inputs, json_count(input));
        last = input;
    }
}

/* The one that most are like, if there is one: Boyer and Moore's vote. */
static const struct score *usual_score(const struct row *row)
{
    const struct score *usual = row->scores;
    size_t lead = 0;
    for (const struct score *at = usual; at < row->scores + row->score_count; at++) {
        if (at->mixed || json_object_get(at->options, "partial"))
            continue;
        usual = lead == 0 ? at : usual;
        lead = scores_unlike(usual, at, NULL) ? lead - 1 : lead + 1;
    }
    return usual;
}

void mark_odd_workloads(struct comparison *comparison, struct result *result)
{
    json_t *options = json_object(), *seen = json_object();
    struct name_list names = {0};
    const char *usual_name = NULL;
    for (struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        const struct score *usual = usual_score(row);
        for (struct score *at = row->scores; at < row->scores + row->score_count; at++) {
            const struct shown key = show_count(at->candidate);
            at->odd = scores_unlike(usual, at, NULL);
            if (!at->odd || at->mixed || json_object_get(seen, key.text))
                continue;
            scores_unlike(at, usual, options);
            usual_name = comparison->candidates[usual->candidate].name;
            json_put(seen, key.text, json_null());
            name_list_add(&names, comparison->candidates[at->candidate].name);
        }
    }
    if (names.count > 0) {
        struct text *how = arena_text(&result->arena);
        add_option_differences(how, options);
        result_warn(result, "unlike", "%s ran another workload than %s%s.", name_list_end(&names),
                    usual_name, text_string(how));
    }
    text_free(&names.text);
    json_decref(seen);
    json_decref(options);
}

void report_unmatched(const struct comparison *comparison, struct result *result)
{
    json_t *unmatched = finding_list(result, "unmatched");
    const size_t sound = comparison_sound_count(comparison);
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct row *row = &comparison->rows[i];
        if (row->score_count == sound || row->score_count == 0 || row_is_tail(row))
            continue;
        record_row(comparison, row, unmatched);
        if (json_array_size(unmatched) <= UNMATCHED_WARNINGS_MOST)
            warn_of_row(comparison, row, result);
    }
    if (json_array_size(unmatched) > UNMATCHED_WARNINGS_MOST)
        result_warn(result, "unmatched", "%zu more workloads have no match; --json lists them.",
                    json_array_size(unmatched) - UNMATCHED_WARNINGS_MOST);
}

static size_t count_traits(uint32_t traits)
{
    size_t count = 0;
    for (; traits; traits &= traits - 1)
        count++;
    return count;
}

static void add_side(const struct comparison *comparison, const struct row *row, uint32_t traits,
                     const char *before, struct text *out)
{
    struct text words = {0};
    workload_describe(&row->id, traits, WORDING_EXACT, &words);
    text_add(out, "%s%s has \"%s\"", before, comparison->candidates[row->scores->candidate].name,
             text_string(&words));
    text_free(&words);
}

void add_nearest_miss(const struct comparison *comparison, struct text *out)
{
    const struct row *first = NULL, *nearest = NULL;
    uint32_t traits = TRAITS_ALL;
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        if (row->score_count == 0 || !row->id.name)
            continue;
        first = first ? first : row;
        const uint32_t differing = workloads_differ(&first->id, &row->id, NULL);
        if (row->scores->candidate != first->scores->candidate &&
            count_traits(differing) < count_traits(traits)) {
            nearest = row;
            traits = differing;
        }
    }
    if (!nearest)
        return;
    add_side(comparison, first, traits, ": where ", out);
    add_side(comparison, nearest, traits, ", ", out);
}
