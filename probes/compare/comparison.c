#include "probes/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/result/names.h"

#define TABLED_MOST 4        /* more contenders are ranked, and not shown pair by pair */
#define TABLED_PAIRS_MOST 64 /* but for a before and an after */

/* Doubles the array whenever its count reaches a power of two. */
static void *with_room(void *array, size_t count, size_t size)
{
    return (count & (count - 1)) == 0 ? must_resize(array, count ? 2 * count : 1, size) : array;
}

struct contender *comparison_add_contender(struct comparison *comparison, const char *source,
                                           json_t *about)
{
    comparison->contenders =
        with_room(comparison->contenders, comparison->contender_count, sizeof(struct contender));
    struct contender *contender = &comparison->contenders[comparison->contender_count++];
    *contender =
        (struct contender){.source = must_copy(source), .baseline = NOBODY, .about = about};
    return contender;
}

void comparison_add_targets(struct comparison *comparison, const struct result *result,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_t *target = json_array_get(result_part(result, "targets"), i);
        comparison_add_contender(comparison, json_get_text(target, "path"),
                                 json_pack("{sO}", "target", target))
            ->input = i;
    }
}

void contender_fail(struct contender *contender, const char *code, const char *message)
{
    if (contender->failure)
        return;
    contender->failure_code = must_copy(code);
    contender->failure = must_copy(message);
}

static void choose_names(struct comparison *comparison)
{
    json_t *targets = json_array(), *sources = json_array();
    for (size_t i = 0; i < comparison->contender_count; i++) {
        json_t *target = json_object_get(comparison->contenders[i].about, "target");
        json_array_append(targets, target ? target : json_null());
        json_push(sources, json_text(comparison->contenders[i].source));
    }
    json_t *names = names_choose(targets, sources);
    for (size_t i = 0; i < comparison->contender_count; i++)
        comparison->contenders[i].name = must_copy(json_as_text(json_array_get(names, i)));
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
        for (size_t k = 0; k < row->reading_count; k++) {
            if (comparison->contenders[row->readings[k].contender].failure)
                free(row->readings[k].rounds);
            else
                row->readings[kept++] = row->readings[k];
        }
        row->reading_count = kept;
    }
}

size_t comparison_sound_count(const struct comparison *comparison)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->contender_count; i++)
        count += !comparison->contenders[i].failure;
    return count;
}

struct row *comparison_add_row(struct comparison *comparison, const char *workload,
                               const char *label, enum metric metric)
{
    comparison->rows = with_room(comparison->rows, comparison->row_count, sizeof(struct row));
    struct row *row = &comparison->rows[comparison->row_count++];
    *row =
        (struct row){.workload = must_copy(workload), .label = must_copy(label), .metric = metric};
    return row;
}

static void row_free(struct row *row)
{
    for (size_t i = 0; i < row->reading_count; i++)
        free(row->readings[i].rounds);
    free(row->readings);
    free(row->workload);
    free(row->label);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->contender_count; i++) {
        free(comparison->contenders[i].source);
        free(comparison->contenders[i].name);
        free(comparison->contenders[i].failure_code);
        free(comparison->contenders[i].failure);
        json_decref(comparison->contenders[i].about);
    }
    for (size_t i = 0; i < comparison->row_count; i++)
        row_free(&comparison->rows[i]);
    free(comparison->contenders);
    free(comparison->rows);
    *comparison = (struct comparison){0};
}

size_t comparison_input_count(const struct comparison *comparison)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->contender_count; i++)
        count += i == 0 || comparison->contenders[i].input != comparison->contenders[i - 1].input;
    return count;
}

bool comparison_is_tabled(const struct comparison *comparison)
{
    const size_t inputs = comparison_input_count(comparison);
    return comparison->contender_count <= (inputs == 2 ? TABLED_PAIRS_MOST * 2 : TABLED_MOST);
}

json_t *contender_record(const struct contender *contender, json_t *list)
{
    return json_push(list,
                     json_pack("{so so so so so}", "name", json_text(contender->source), "label",
                               json_text(contender->name), "input", json_count(contender->input),
                               "target", json_count(contender->target), "path",
                               json_text(contender_fact(contender, "path"))));
}

const char *contender_fact(const struct contender *contender, const char *key)
{
    return json_get_text(json_object_get(contender->about, "target"), key);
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

void row_add_rounds(struct row *row, size_t contender, const double *rounds, size_t count)
{
    double *copy = memcpy(must_allocate(count, sizeof *copy), rounds, count * sizeof *copy);
    row_add_reading(row, (struct reading){contender, estimate_of(rounds, count), copy});
}

void row_add_reading(struct row *row, struct reading reading)
{
    row->readings = with_room(row->readings, row->reading_count, sizeof reading);
    size_t at = row->reading_count++;
    for (; at > 0 && row->readings[at - 1].contender > reading.contender; at--)
        row->readings[at] = row->readings[at - 1];
    row->readings[at] = reading;
}

static int by_contender(const void *key, const void *element)
{
    const size_t wanted = *(const size_t *)key;
    const size_t found = ((const struct reading *)element)->contender;
    return (wanted > found) - (wanted < found);
}

struct reading *row_reading(const struct row *row, size_t contender)
{
    if (row->reading_count == 0)
        return NULL;
    return bsearch(&contender, row->readings, row->reading_count, sizeof(struct reading),
                   by_contender);
}

json_t *row_cell(const struct row *row, double value)
{
    if (row->metric != METRIC_IOPS)
        return view_cell(UNIT_NS, value);
    if (row->shown_bytes > 0)
        return view_cell(UNIT_BYTES_PER_S, value * row->shown_bytes);
    return json_textf("%s/s", show(UNIT_PER_S, value).text);
}

const char *metric_name(enum metric metric)
{
    static const char *const names[] = {"iops", "latency_mean_ns", "latency_p90_ns",
                                        "latency_p99_ns", "cpu_ns_per_io"};
    return names[metric];
}
