/* Processor time and interrupts in a comparison: their means, their tables, and what got dearer. */
#include "probes/shared/comparison/costs.h"

#include <math.h>
#include <string.h>

#define SPLITS_SHOWN 4
#define SHOWN_SHARE 0.01
#define DEARER_SHARE 0.05 /* of the whole */
#define DEARER_RATIO 1.25 /* a module's time drifts by less from run to run */
#define SAMPLING_SIGMAS 3

static double mean_with(double mean, double value, size_t count)
{
    return count == 1 ? value : mean + (value - mean) / (double)count;
}

static void add_cpu(struct costs *costs, const json_t *saved)
{
    struct cpu_cost *cpu = &costs->cpu;
    const double ns = json_get_number(saved, "machine_per_request_ns");
    const double least_ns = json_get_number(saved, json_object_get(saved, "least_per_request_ns")
                                                       ? "least_per_request_ns"
                                                       : "per_request_ns");
    cpu->least_ns = mean_with(cpu->least_ns, least_ns > 0 ? least_ns : NAN, costs->runs);
    if (!(ns > 0))
        cpu->grade = CPU_COST_LEAST;
    else if (*json_get_text(saved, "unsure") && cpu->grade == CPU_COST_SURE)
        cpu->grade = CPU_COST_ROUGH;
    cpu->ns = cpu->grade == CPU_COST_LEAST ? cpu->least_ns : mean_with(cpu->ns, ns, costs->runs);
    if (json_text_is(saved, "unsure", "starved") || cpu->doubt == DOUBT_STARVED)
        cpu->doubt = DOUBT_STARVED;
    else if (json_text_is(saved, "unsure", "other-work"))
        cpu->doubt = DOUBT_OTHER_WORK;
    else if (json_text_is(saved, "unsure", "rounding") && cpu->doubt != DOUBT_OTHER_WORK)
        cpu->doubt = DOUBT_ROUNDING;
}

static enum cpu_layer layer_named(const char *name)
{
    enum cpu_layer layer = 0;
    while (layer < CPU_OTHER && strcmp(cpu_layer_name(layer), name) != 0)
        layer++;
    return layer;
}

/* Each run's times count alike. */
static void add_split(struct costs *costs, const json_t *measurement)
{
    struct cpu_split *split = costs->split;
    const double weight = 1 / (double)++costs->split_runs;
    for (size_t i = 0; i < split->count; i++)
        split->parts[i].share *= (1 - weight) * split->ns_per_io;
    EACH_JSON (part, json_object_get(measurement, "processor"))
        split_add(split, layer_named(json_get_text(part, "layer")), json_get_text(part, "name"),
                  weight * fmax(0, json_get_number(part, "ns_per_io")));
    split->samples += fmax(1, json_get_number(measurement, "processor_samples"));
    split->ns_per_io = 0;
    for (size_t i = 0; i < split->count; i++)
        split->ns_per_io += split->parts[i].share;
    for (size_t i = 0; i < split->count && split->ns_per_io > 0; i++)
        split->parts[i].share /= split->ns_per_io;
}

/* Samples are of the whole machine, so other work would be charged to the slowest target. */
static void add_layers(struct arena *arena, struct costs *costs, const json_t *measurement)
{
    const json_t *cpu = json_object_get(measurement, "cpu");
    const bool sampled = json_array_size(json_object_get(measurement, "processor")) > 0;
    const bool swamped = sampled && json_text_is(cpu, "unsure", "other-work") &&
                         !(json_get_number(cpu, "machine_per_request_ns") > 0);
    const bool split = sampled && !swamped;
    if (split || !costs->split)
        costs->remark = arena_copy(arena, swamped ? "other work used the processors"
                                                  : json_get_text(measurement, "processor_remark"));
    if (split && !costs->split)
        costs->split = arena_allocate(arena, 1, sizeof *costs->split);
    if (split)
        add_split(costs, measurement);
}

void costs_add(struct comparison *comparison, struct score *score, const json_t *measurement)
{
    struct arena *arena = &comparison->arena;
    if (!score->costs)
        score->costs = arena_allocate(arena, 1, sizeof *score->costs);
    struct costs *costs = score->costs;
    const json_t *response = json_object_get(measurement, "response_ns");
    const json_t *waits =
        json_is_object(response) ? response : json_object_get(measurement, "latency_ns");
    const json_t *cpu = json_object_get(measurement, "cpu");
    const double interrupts =
        json_text_is(cpu, "unsure", "shared")
            ? NAN
            : json_get_number(measurement, "interrupts") / json_get_number(measurement, "ios");
    costs->runs++;
    add_cpu(costs, cpu);
    costs->interrupts = mean_with(costs->interrupts, interrupts, costs->runs);
    costs->shared_line |=
        isfinite(interrupts) && json_is_true(json_object_get(measurement, "interrupts_shared"));
    costs->p99_ns = mean_with(costs->p99_ns, json_get_number(waits, "p99"), costs->runs);
    add_layers(arena, costs, measurement);
}

static const struct costs *costs_of(const struct row *row, size_t candidate)
{
    const struct score *score = row_score(row, candidate);
    return score ? score->costs : NULL;
}

static void note_shared_lines(const struct comparison *comparison, struct result *result)
{
    struct text *names = arena_text(&result->arena);
    for (size_t i = 0; i < comparison->candidate_count && comparison->row_count > 0; i++) {
        const struct costs *costs = costs_of(comparison->rows, i);
        if (costs && costs->shared_line)
            text_add_item(names, "%s", comparison->candidates[i].name);
    }
    if (names->length > 0)
        view_note(result, "IRQs: another device shares the line of %s.", text_string(names));
}

void costs_explain_marks(const struct comparison *comparison, struct result *result)
{
    struct cpu_cost worst = {0};
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++)
        for (const struct score *at = row->scores; at < row->scores + row->score_count; at++)
            if (at->costs && isfinite(at->costs->cpu.ns) && at->costs->cpu.grade != CPU_COST_SURE &&
                (worst.grade == CPU_COST_SURE || at->costs->cpu.doubt > worst.doubt))
                worst = at->costs->cpu;
    if (worst.grade != CPU_COST_SURE)
        view_note(result, "%s",
                  worst.doubt ? cpu_cost_legend(worst) : "CPU: > is strata's own time alone.");
    note_shared_lines(comparison, result);
}

static struct field interrupts_field(const char *title, const struct costs *costs)
{
    return field_number(NULL, title, UNIT_NUMBER, round(100 * costs->interrupts) / 100);
}

void costs_show_pair(const struct comparison *comparison, const size_t sides[2],
                     struct result *result)
{
    struct table table = table_open(result, NULL, "What each request costs the machine");
    bool counted = false;
    for (int showing = 0; showing < 2; showing++) {
        for (size_t i = 0; i < comparison->row_count; i++) {
            const struct row *row = &comparison->rows[i];
            const struct costs *a = costs_of(row, sides[0]), *b = costs_of(row, sides[1]);
            if (!a || !b || !(isfinite(a->cpu.ns) || isfinite(b->cpu.ns)))
                continue;
            counted |= isfinite(a->interrupts) || isfinite(b->interrupts);
            if (showing)
                TABLE_ROW(&table, field_text(NULL, "", row->label),
                          field_json(NULL, "CPU: A", UNIT_NS, cpu_cost_cell(a->cpu)),
                          field_json(NULL, "B", UNIT_NS, cpu_cost_cell(b->cpu)),
                          interrupts_field(counted ? "IRQs: A" : NULL, a),
                          interrupts_field(counted ? "B" : NULL, b));
        }
    }
    if (table.view)
        costs_explain_marks(comparison, result);
}

static double part_ns(const struct cpu_split *split, const struct cpu_part *like)
{
    for (const struct cpu_part *part = split->parts; part < split->parts + split->count; part++)
        if (part->layer == like->layer && strcmp(part->name, like->name) == 0)
            return part->share * split->ns_per_io;
    return 0;
}

/* A part of n samples is known to the root of n. */
static double part_variance(const struct cpu_split *split, double ns)
{
    return ns * split->ns_per_io / split->samples;
}

struct dearer_part dearest_part(const struct cpu_split *baseline, const struct cpu_split *other)
{
    struct dearer_part dearest = {0};
    for (size_t i = 0; baseline && other && i < other->count; i++) {
        const struct cpu_part *part = &other->parts[i];
        const double was_ns = part_ns(baseline, part), ns = part->share * other->ns_per_io;
        const double noise_ns = sqrt(part_variance(baseline, was_ns) + part_variance(other, ns));
        if (ns > DEARER_RATIO * was_ns &&
            ns - was_ns > fmax(fmax(DEARER_SHARE * other->ns_per_io, SAMPLING_SIGMAS * noise_ns),
                               dearest.other_ns - dearest.baseline_ns))
            dearest = (struct dearer_part){part, was_ns, ns};
    }
    return dearest;
}

static const struct cpu_split *split_of(const struct row *row, size_t candidate)
{
    const struct costs *costs = costs_of(row, candidate);
    return costs ? costs->split : NULL;
}

static bool show_split(const struct row *row, const size_t *shown, const char *const *titles,
                       size_t count, struct result *result)
{
    struct cpu_split all = {0};
    for (size_t i = 0; i < count; i++) {
        const struct cpu_split *split = split_of(row, shown[i]);
        for (size_t k = 0; split && k < split->count; k++)
            if (split->parts[k].share >= SHOWN_SHARE)
                split_add(&all, split->parts[k].layer, split->parts[k].name, split->parts[k].share);
    }
    if (all.count == 0)
        return false;
    split_sort(&all);
    const struct column heads[] = {{"layer", UNIT_TEXT}, {"module", UNIT_TEXT}};
    json_t *table = view_table(
        result, arena_format(&result->arena, "Processor time of a request: %s", row->label), heads,
        COUNT_OF(heads));
    json_t **cells = arena_allocate(&result->arena, 2 + count, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        view_add_column(table, (struct column){titles[i], UNIT_NS});
    for (const struct cpu_part *part = all.parts; part < all.parts + all.count; part++) {
        cells[0] = json_text(cpu_layer_name(part->layer));
        cells[1] = json_text(part->name);
        for (size_t i = 0; i < count; i++) {
            const struct cpu_split *split = split_of(row, shown[i]);
            const double ns = split ? round(part_ns(split, part)) : 0;
            cells[2 + i] = json_quantity(ns > 0 ? ns : NAN);
        }
        view_add_row(table, cells, 2 + count);
    }
    return true;
}

/* Each remark once, with the names of those that it is about. */
static void show_remarks(json_t *remarks, const char *lead, struct result *result)
{
    for (void *at = json_object_iter(remarks); at; at = json_object_iter_next(remarks, at)) {
        struct text *names = arena_text(&result->arena);
        EACH_JSON (name, json_object_iter_value(at))
            text_add_item(names, "%s", json_as_text(name));
        view_note(result, "%s (%s): %s.", lead, text_string(names), json_object_iter_key(at));
    }
}

void costs_show_splits(const struct comparison *comparison, const size_t *shown,
                       const char *const *titles, size_t count, struct result *result)
{
    size_t tables = 0;
    for (size_t i = 0; i < comparison->row_count && tables < SPLITS_SHOWN; i++)
        tables += show_split(&comparison->rows[i], shown, titles, count, result);
    json_t *remarks[2] = {arena_json(&result->arena, json_object()),
                          arena_json(&result->arena, json_object())};
    for (size_t i = 0; i < count; i++) {
        const struct costs *told = NULL; /* one that was split, if there is any */
        for (size_t k = 0; k < comparison->row_count && !(told && told->split); k++) {
            const struct costs *costs = costs_of(&comparison->rows[k], shown[i]);
            told = costs && (costs->split || *costs->remark) ? costs : told;
        }
        if (!told || !*told->remark)
            continue;
        json_t *sets = remarks[told->split != NULL], *names = json_object_get(sets, told->remark);
        json_push(names ? names : json_put(sets, told->remark, json_array()), json_text(titles[i]));
    }
    show_remarks(remarks[0], "Processor time is not split by layer", result);
    show_remarks(remarks[1], "In the split", result);
}

void costs_conclude_pair(const struct comparison *comparison, const size_t sides[2],
                         struct result *result)
{
    struct dearer_part most = {0};
    const struct row *where = NULL;
    double widest = 0;
    size_t dear = 0;
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        const struct cpu_split *splits[] = {split_of(row, sides[0]), split_of(row, sides[1])};
        if (!splits[0] || !splits[1] ||
            scores_unlike(row_score(row, sides[0]), row_score(row, sides[1]), NULL))
            continue;
        const size_t side = splits[1]->ns_per_io > splits[0]->ns_per_io;
        const double ratio = splits[side]->ns_per_io / splits[!side]->ns_per_io;
        const struct dearer_part found = dearest_part(splits[!side], splits[side]);
        if (found.part && ratio > fmax(1 + DEARER_SHARE, widest)) {
            most = found;
            where = row;
            widest = ratio;
            dear = sides[side];
        }
    }
    if (!where)
        return;
    FIELDS_SAVE(candidate_record(&comparison->candidates[dear], finding_list(result, "dearer")),
                field_text("workload", NULL, where->workload),
                field_text("layer", NULL, cpu_layer_name(most.part->layer)),
                field_text("module", NULL, most.part->name),
                field_number("ns_per_io", NULL, UNIT_NS, most.other_ns),
                field_number("against_ns", NULL, UNIT_NS, most.baseline_ns));
    result_conclude(result,
                    "%s costs %s the processor time in %s. Dearer above all is %s: %s a request, "
                    "against %s.",
                    comparison->candidates[dear].name, show(UNIT_RATIO, widest).text, where->label,
                    most.part->name, show(UNIT_NS, most.other_ns).text,
                    most.baseline_ns > 0 ? show(UNIT_NS, most.baseline_ns).text : "none");
}
