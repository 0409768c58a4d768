/* One table for all candidates, and its chart. */
#include "probes/shared/comparison/grid.h"

#include <math.h>
#include <string.h>

#include "probes/shared/comparison/costs.h"

#define TITLE_MOST 12   /* characters */
#define CHARTED_MOST 12 /* rows */

struct grid {
    const struct comparison *comparison;
    struct result *result;
    size_t count, shown[GRID_COLUMNS_MOST];
    const char *titles[GRID_COLUMNS_MOST];
    json_t *table, *chart;
};

enum figure { FIGURE_MAIN, FIGURE_P99, FIGURE_CPU, FIGURE_INTERRUPTS, FIGURE_COUNT };

/* One figure of each column. */
struct grid_line {
    enum unit unit;
    double scale; /* from a value to what is shown */
    double values[GRID_COLUMNS_MOST];
    enum cost_grade grades[GRID_COLUMNS_MOST];
    bool best[GRID_COLUMNS_MOST];
};

static double figure_of(const struct score *score, enum figure figure)
{
    if (!score || (figure != FIGURE_MAIN && !score->costs))
        return NAN;
    return figure == FIGURE_MAIN  ? score->estimate.value
           : figure == FIGURE_P99 ? score->costs->p99_ns
           : figure == FIGURE_CPU ? score->costs->cpu.ns
                                  : round(100 * score->costs->interrupts) / 100;
}

/* A lower bound wins nothing, and may hide the winner. Nor is there a best among equals. */
static void mark_best(const struct grid *grid, const struct row *row, bool higher,
                      struct grid_line *line)
{
    double merits[GRID_COLUMNS_MOST], most = -INFINITY, bound = -INFINITY;
    size_t rivals = 0, winners = 0;
    for (size_t i = 0; i < grid->count; i++) {
        const struct score *score = row_score(row, grid->shown[i]);
        const bool fair =
            score && !score->odd && !grid->comparison->candidates[grid->shown[i]].trouble;
        merits[i] = !fair ? NAN : higher ? line->values[i] : -line->values[i];
        rivals += isfinite(merits[i]) != 0;
        if (line->grades[i] == CPU_COST_LEAST)
            bound = fmax(bound, merits[i]);
        else
            most = fmax(most, merits[i]);
    }
    for (size_t i = 0; i < grid->count; i++)
        winners += line->best[i] = most > bound && line->grades[i] != CPU_COST_LEAST &&
                                   merits[i] >= most - NEGLIGIBLE * fabs(most);
    for (size_t i = 0; i < grid->count && winners == rivals; i++)
        line->best[i] = false;
}

/* False if no column has the figure. */
static bool fill_line(const struct grid *grid, const struct row *row, enum figure figure,
                      struct grid_line *line)
{
    const bool rate = figure == FIGURE_MAIN && row->metric == METRIC_IOPS;
    const bool bytes = rate && row->shown_bytes > 0;
    bool any = false;
    *line = (struct grid_line){bytes                         ? UNIT_BYTES_PER_S
                               : rate                        ? UNIT_PER_S
                               : figure == FIGURE_INTERRUPTS ? UNIT_NUMBER
                                                             : UNIT_NS,
                               bytes ? row->shown_bytes : 1};
    for (size_t i = 0; i < grid->count; i++) {
        const struct score *score = row_score(row, grid->shown[i]);
        line->values[i] = figure_of(score, figure);
        any |= isfinite(line->values[i]) != 0;
        if (figure == FIGURE_CPU && isfinite(line->values[i]))
            line->grades[i] = score->costs->cpu.grade;
    }
    mark_best(grid, row, rate, line);
    return any;
}

static const char *grade_mark(enum cost_grade grade)
{
    return grade == CPU_COST_SURE ? "" : grade == CPU_COST_ROUGH ? "~" : ">";
}

static void add_to_table(const struct grid *grid, const char *label, const struct grid_line *line)
{
    json_t *cells[1 + GRID_COLUMNS_MOST] = {json_text(label)};
    for (size_t i = 0; i < grid->count; i++)
        cells[1 + i] =
            json_textf("%s%s%s%s", line->best[i] ? "*" : "", grade_mark(line->grades[i]),
                       show(line->unit, line->scale * line->values[i]).text,
                       line->unit == UNIT_PER_S && isfinite(line->values[i]) ? "/s" : "");
    view_add_row(grid->table, cells, 1 + grid->count);
}

static json_t *bar_name(const struct grid *grid, size_t column)
{
    const char *name = grid->comparison->candidates[grid->shown[column]].name;
    const char *title = grid->titles[column];
    return title[1] && strstr(name, title) ? json_text(name) : json_textf("%s: %s", title, name);
}

static void add_to_chart(const struct grid *grid, const char *label, const struct grid_line *line)
{
    json_t *groups = json_object_get(grid->chart, "groups");
    if (json_array_size(groups) == CHARTED_MOST)
        return;
    json_t *bars = json_array();
    json_push(groups, json_pack("{so ss so}", "name", json_text(label), "unit",
                                unit_name(line->unit), "bars", bars));
    for (size_t i = 0; i < grid->count; i++)
        json_push(bars, json_pack("{so so ss sb}", "name", bar_name(grid, i), "value",
                                  json_quantity(line->scale * line->values[i]), "mark",
                                  grade_mark(line->grades[i]), "best", line->best[i]));
}

static void record(const struct grid *grid, const struct row *row, const char *metric,
                   const struct grid_line *line)
{
    json_t *values = json_array(), *best = json_array();
    for (size_t i = 0, column = 0; i < grid->comparison->candidate_count; i++) {
        const bool shown = column < grid->count && grid->shown[column] == i;
        json_push(values, json_decimal(shown ? line->values[column] : NAN));
        if (shown && line->best[column++])
            json_push(best, json_count(i));
    }
    json_push(finding_list(grid->result, "matrix"),
              json_pack("{so ss so so}", "workload", json_text(row->workload), "metric", metric,
                        "values", values, "best", best));
}

static void add_row(const struct grid *grid, const struct row *row)
{
    static const char *const labels[] = {NULL, "  p99", "  CPU/req", "  IRQs/req"};
    const char *const metrics[] = {metric_name(row->metric), metric_name(METRIC_P99),
                                   metric_name(METRIC_CPU), "interrupts_per_io"};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        struct grid_line line;
        if (!fill_line(grid, row, figure, &line))
            continue;
        add_to_table(grid, figure == FIGURE_MAIN ? row->label : labels[figure], &line);
        record(grid, row, metrics[figure], &line);
        if (figure == FIGURE_MAIN)
            add_to_chart(grid, row->label, &line);
        if (figure == FIGURE_CPU)
            add_to_chart(grid, arena_format(&grid->result->arena, "%s: CPU/req", row->label),
                         &line);
    }
}

/* The rows that only repeat what another's costs hold. */
static bool is_repeated(const struct comparison *comparison, const struct row *row)
{
    return (row_is_tail(row) || row->metric == METRIC_CPU) && comparison_has_costs(comparison);
}

/* By controller where that tells all apart, or else by letter. */
static void title_columns(struct grid *grid)
{
    bool distinct = true;
    for (size_t i = 0; i < grid->count; i++) {
        const char *driver =
            candidate_fact(&grid->comparison->candidates[grid->shown[i]], "controller_driver");
        grid->titles[i] = driver;
        distinct &= *driver && strlen(driver) <= TITLE_MOST;
        for (size_t k = 0; k < i; k++)
            distinct &= strcmp(grid->titles[k], driver) != 0;
    }
    struct table key = table_open(grid->result, NULL, NULL);
    for (size_t i = 0; i < grid->count; i++) {
        if (!distinct)
            grid->titles[i] = arena_format(&grid->result->arena, "%c", (int)('A' + i));
        TABLE_ROW(&key, field_text(NULL, "", grid->titles[i]),
                  field_text(NULL, "", grid->comparison->candidates[grid->shown[i]].name));
    }
}

void grid_show(const struct comparison *comparison, struct result *result)
{
    struct grid grid = {comparison, result};
    for (size_t i = 0; i < comparison->candidate_count && grid.count < GRID_COLUMNS_MOST; i++)
        if (!comparison->candidates[i].failure)
            grid.shown[grid.count++] = i;
    title_columns(&grid);
    grid.table = view_table(result, "Side by side; * marks the best of each row",
                            &(struct column){"", UNIT_TEXT}, 1);
    for (size_t i = 0; i < grid.count; i++)
        view_add_column(grid.table, (struct column){grid.titles[i], UNIT_NUMBER});
    costs_explain_marks(comparison, result);
    costs_show_splits(comparison, grid.shown, grid.titles, grid.count, result);
    grid.chart =
        json_push(result_part(result, "views"),
                  json_pack("{ss ss s[]}", "kind", "bars", "title", "Side by side", "groups"));
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++)
        if (row->score_count > 1 && !is_repeated(comparison, row))
            add_row(&grid, row);
}
