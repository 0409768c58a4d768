/* The candidates and rows of a comparison: adding, naming and freeing them. */
#include "probes/shared/comparison/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "core/result/checks.h"
#include "core/result/events.h"
#include "core/result/names.h"

#define TABLED_MOST 4        /* more candidates are ranked, and not shown pair by pair */
#define TABLED_PAIRS_MOST 64 /* but for a before and an after */

/* Doubles the array whenever its count reaches a power of two. */
static void *with_room(void *array, size_t count, size_t size)
{
    return (count & (count - 1)) == 0 ? must_resize(array, count ? 2 * count : 1, size) : array;
}

struct candidate *comparison_add_candidate(struct comparison *comparison, const char *source,
                                           json_t *about)
{
    comparison->candidates =
        with_room(comparison->candidates, comparison->candidate_count, sizeof(struct candidate));
    struct candidate *candidate = &comparison->candidates[comparison->candidate_count++];
    *candidate = (struct candidate){.source = arena_copy(&comparison->arena, source),
                                    .baseline = NOBODY,
                                    .about = arena_json(&comparison->arena, about)};
    return candidate;
}

void comparison_add_targets(struct comparison *comparison, const struct result *result,
                            size_t count)
{
    comparison->live = true;
    for (size_t i = 0; i < count; i++) {
        json_t *target = json_array_get(result_part(result, "targets"), i);
        comparison_add_candidate(comparison, json_get_text(target, "path"),
                                 json_pack("{sO}", "target", target))
            ->input = i;
    }
}

void candidate_fail(struct comparison *comparison, size_t index, const char *code,
                    const char *message)
{
    struct candidate *candidate = &comparison->candidates[index];
    if (candidate->failure)
        return;
    candidate->failure_code = arena_copy(&comparison->arena, code);
    candidate->failure = arena_copy(&comparison->arena, message);
}

void candidate_take_trouble(struct comparison *comparison, size_t index,
                            const struct result *result, size_t target)
{
    struct candidate *candidate = &comparison->candidates[index];
    const struct event_totals events = events_total(result, target);
    struct text *why = arena_text(&comparison->arena);
    events_describe(&events, why);
    EACH_JSON (check, result_part(result, "checks")) {
        if (json_get_target(check) != target && json_get_target(check) != NO_TARGET)
            continue;
        if (check_outcome_of(check) == CHECK_FAIL)
            candidate_fail(comparison, index, "failed", json_get_text(check, "reason"));
        else if (check_outcome_of(check) == CHECK_SUSPECT)
            text_add(why, "%s%s", why->length ? "; " : "", json_get_text(check, "reason"));
    }
    if (why->length > 0 && !candidate->trouble)
        candidate->trouble = why->bytes;
}

static void choose_names(struct comparison *comparison)
{
    json_t *targets = json_array(), *sources = json_array();
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        json_t *target = json_object_get(comparison->candidates[i].about, "target");
        json_array_append(targets, target ? target : json_null());
        json_push(sources, json_text(comparison->candidates[i].source));
    }
    json_t *names = names_choose(targets, sources);
    for (size_t i = 0; i < comparison->candidate_count; i++)
        comparison->candidates[i].name =
            arena_copy(&comparison->arena, json_as_text(json_array_get(names, i)));
    json_decref(names);
    json_decref(sources);
    json_decref(targets);
}

void comparison_settle(struct comparison *comparison)
{
    choose_names(comparison);
    for (size_t i = 0; i < comparison->row_count; i++) {
        struct row *row = &comparison->rows[i];
        size_t kept = 0;
        for (size_t k = 0; k < row->score_count; k++)
            if (!comparison->candidates[row->scores[k].candidate].failure)
                row->scores[kept++] = row->scores[k];
        row->score_count = kept;
    }
}

size_t comparison_sound_count(const struct comparison *comparison)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->candidate_count; i++)
        count += !comparison->candidates[i].failure;
    return count;
}

struct row *comparison_add_row(struct comparison *comparison, const char *workload,
                               const char *label, enum metric metric)
{
    comparison->rows = with_room(comparison->rows, comparison->row_count, sizeof(struct row));
    struct row *row = &comparison->rows[comparison->row_count++];
    *row = (struct row){.workload = arena_copy(&comparison->arena, workload),
                        .label = arena_copy(&comparison->arena, label),
                        .metric = metric};
    return row;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->row_count; i++)
        free(comparison->rows[i].scores);
    free(comparison->candidates);
    free(comparison->rows);
    arena_free(&comparison->arena);
    *comparison = (struct comparison){0};
}

size_t comparison_input_count(const struct comparison *comparison)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->candidate_count; i++)
        count += i == 0 || comparison->candidates[i].input != comparison->candidates[i - 1].input;
    return count;
}

bool comparison_is_tabled(const struct comparison *comparison)
{
    const size_t inputs = comparison_input_count(comparison);
    return comparison->candidate_count <= (inputs == 2 ? TABLED_PAIRS_MOST * 2 : TABLED_MOST);
}

bool comparison_has_costs(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->row_count; i++)
        if (comparison->rows[i].score_count > 0 && comparison->rows[i].scores->costs)
            return true;
    return false;
}

json_t *candidate_record(const struct candidate *candidate, json_t *list)
{
    return json_push(list,
                     json_pack("{so so so so so}", "name", json_text(candidate->source), "label",
                               json_text(candidate->name), "input", json_count(candidate->input),
                               "target", json_count(candidate->target), "path",
                               json_text(candidate_fact(candidate, "path"))));
}

const char *candidate_fact(const struct candidate *candidate, const char *key)
{
    return json_get_text(json_object_get(candidate->about, "target"), key);
}

json_t *finding_list(struct result *result, const char *key)
{
    json_t *list = json_object_get(result_part(result, "findings"), key);
    return list ? list : result_find(result, key, json_array());
}

struct table finding_table(struct result *result, const char *key, const char *title)
{
    struct table table = table_open(result, NULL, title);
    table.list = finding_list(result, key);
    return table;
}

void row_add_rounds(struct comparison *comparison, struct row *row, size_t candidate,
                    const double *rounds, size_t count)
{
    double *copy = memcpy(arena_allocate(&comparison->arena, count, sizeof *copy), rounds,
                          count * sizeof *copy);
    row_add_score(row, (struct score){candidate, estimate_of(rounds, count), copy});
}

void row_add_score(struct row *row, struct score score)
{
    row->scores = with_room(row->scores, row->score_count, sizeof score);
    size_t at = row->score_count++;
    for (; at > 0 && row->scores[at - 1].candidate > score.candidate; at--)
        row->scores[at] = row->scores[at - 1];
    row->scores[at] = score;
}

static int by_candidate(const void *key, const void *element)
{
    const size_t wanted = *(const size_t *)key;
    const size_t found = ((const struct score *)element)->candidate;
    return (wanted > found) - (wanted < found);
}

struct score *row_score(const struct row *row, size_t candidate)
{
    if (row->score_count == 0)
        return NULL;
    return bsearch(&candidate, row->scores, row->score_count, sizeof(struct score), by_candidate);
}

bool scores_unlike(const struct score *a, const struct score *b, json_t *listed)
{
    const struct workload_id left = {.options = a->options}, right = {.options = b->options};
    return workloads_differ(&left, &right, listed) || a->mixed || b->mixed;
}

json_t *row_cell(const struct row *row, double value)
{
    if (row->bounds)
        return cpu_cost_cell((struct cpu_cost){value, .grade = CPU_COST_LEAST});
    return row->metric == METRIC_IOPS ? rate_cell(value, row->shown_bytes)
                                      : view_cell(UNIT_NS, value);
}

const char *metric_name(enum metric metric)
{
    static const char *const names[] = {"iops", "latency_mean_ns", "latency_p90_ns",
                                        "latency_p99_ns", "cpu_ns_per_io"};
    return names[metric];
}
