/* One workload's findings and views. */
#include <math.h>

#include "core/result/field.h"
#include "probes/layers/layers.h"

static const char *remark_on(const struct breakdown *breakdown, enum layer layer)
{
    if (within_noise(breakdown->cost_ns[layer]))
        return "within noise";
    if (breakdown->cost_ns[layer].value < 0)
        return "saves time";
    if (breakdown_holds_rest(breakdown, layer))
        return "and under it";
    return breakdown->stalls[layer] ? "in stalls" : "";
}

struct label level_label(const struct outcome *outcome, enum level level)
{
    struct label label;
    if (!layer_is_volume(layer_of(level)))
        text_format(label.text, sizeof label.text, "%s", level_name(level));
    else if (outcome->others[level] == 0)
        label = volume_label(outcome->volumes[level]);
    else
        text_format(label.text, sizeof label.text, "%s +%u",
                    volume_label(outcome->volumes[level]).text, outcome->others[level]);
    return label;
}

static void show_layers(struct result *result, json_t *finding, const char *title,
                        const struct outcome *outcome)
{
    const struct breakdown *breakdown = &outcome->breakdown;
    struct table table = {result, .list = json_put(finding, "layers", json_array())};
    json_t *stack = title ? view_stack(result, title, UNIT_NS) : NULL;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct interval cost = breakdown->cost_ns[layer];
        if (!breakdown->has[layer])
            continue;
        const struct volume *volume = layer_is_volume(layer) ? outcome->volumes[layer] : NULL;
        const struct label label =
            volume ? level_label(outcome, (enum level)layer) : (struct label){0};
        const char *shown = volume ? label.text : layer_name(layer);
        if (cost.value > 0)
            view_add_part(stack, shown, cost.value);
        json_t *row = TABLE_ROW(
            &table, field_text("name", NULL, layer_name(layer)), field_text(NULL, "Layer", shown),
            field_number("added_ns", "Adds", UNIT_NS, cost.value),
            field_number("low_ns", "95% from", UNIT_NS, cost.low),
            field_number("high_ns", "to", UNIT_NS, cost.high),
            field_number("share", "Share", UNIT_FRACTION, breakdown_share(breakdown, layer)),
            field_flag("within_noise", NULL, within_noise(cost)),
            field_flag("stalls", NULL, breakdown->stalls[layer]),
            field_json(NULL, "", UNIT_TEXT, json_text(remark_on(breakdown, layer))));
        if (volume)
            FIELDS_SAVE(row, field_text("device", NULL, volume->name),
                        field_text("kind", NULL, volume->kind),
                        field_flag("unsplit", NULL, breakdown_holds_rest(breakdown, layer)));
    }
}

static void add_read_row(struct table *table, const char *name, struct reference read,
                         double request_bytes)
{
    if (read.bytes > 0)
        TABLE_ROW(
            table, field_text(NULL, "Read from", name),
            field_number(NULL, "Takes", UNIT_NS, read.ns),
            field_number(NULL, "Rate", UNIT_BYTES_PER_S, read.bytes * (double)NS_PER_S / read.ns),
            field_number(NULL, "CPU", UNIT_NS, read.cpu_ns),
            field_number(NULL, "Size at device", UNIT_BYTES, request_bytes));
}

static void show_reads(struct table *table, json_t *finding, const struct outcome *outcome)
{
    const struct level_samples *by_level = outcome->by_level;
    add_read_row(table, "memory copy", outcome->copy, NAN);
    add_read_row(table, "page cache", outcome->cached, NAN);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        const struct measurement *sum = &by_level[level].sum;
        if (sum->ios > 0)
            add_read_row(table, level_label(outcome, level).text,
                         (struct reference){sampled_mean_ns(&by_level[level]),
                                            measurement_cpu_ns_per_io(sum),
                                            (uint32_t)(sum->bytes / sum->ios)},
                         level == LEVEL_RAW ? NAN : sampled_request_bytes(&by_level[level]));
    }
    FIELDS_SAVE(
        finding, field_count("pairs", NULL, UNIT_COUNT, outcome->pairs),
        field_count("mismatches", NULL, UNIT_COUNT, outcome->mismatches),
        field_number("device_share", NULL, UNIT_FRACTION, outcome->breakdown.device_share),
        field_number("file_request_bytes", NULL, UNIT_BYTES,
                     sampled_request_bytes(&by_level[LEVEL_FILE])),
        field_number("raw_request_bytes", NULL, UNIT_BYTES, raw_request_bytes(outcome)),
        field_number("cached_ns", NULL, UNIT_NS, outcome->cached.bytes ? outcome->cached.ns : NAN),
        field_number("memory_copy_ns", NULL, UNIT_NS,
                     outcome->copy.bytes ? outcome->copy.ns : NAN));
}

static void show_writes(struct table *table, json_t *finding, const struct outcome *outcome,
                        bool syncing)
{
    const struct level_samples *sampled = &outcome->by_level[LEVEL_FILE];
    const struct round_counts sum = rounds_sum(&sampled->counts);
    const double each = sum.bottom.known && !syncing ? 1 / (double)sum.operations : NAN;
    table->list = json_array();
    json_object_update(
        finding,
        TABLE_ROW(table, field_number(NULL, "Each takes", UNIT_NS, sampled_mean_ns(sampled)),
                  field_number(NULL, "CPU", UNIT_NS, measurement_cpu_ns_per_io(&sampled->sum)),
                  field_flag("appending", NULL, outcome->appending),
                  field_number("device_writes", "Device writes", UNIT_NUMBER,
                               each * (double)sum.bottom.write_ios),
                  field_number("device_bytes", "Written", UNIT_BYTES,
                               each * (double)sum.bottom.write_bytes),
                  field_number("device_flushes", "Flushes", UNIT_NUMBER,
                               each * (double)sum.bottom.flushes),
                  field_number("device_share", "Device busy", UNIT_FRACTION,
                               outcome->breakdown.device_share)));
    json_decref(table->list);
}

json_t *show_verdict(struct layers_state *state, const struct outcome *outcome, const char *method,
                     struct text *clue, struct table *details)
{
    struct result *result = &state->run->result;
    const struct breakdown *breakdown = &outcome->breakdown;
    const bool has_layers = breakdown_lowest(breakdown) != LAYER_NONE;
    const struct volume *volume =
        layer_is_volume(breakdown->verdict) ? outcome->volumes[breakdown->verdict] : NULL;
    struct text verdict = {0};
    explain_verdict(outcome, &verdict);
    if (state->levels.stack)
        result_conclude(result, "%s%s", text_string(&verdict), text_string(clue));
    text_free(&verdict);

    json_t *finding = FIELDS_SAVE(
        json_push(state->workloads, json_object()),
        field_text("name", NULL, workload_name(outcome->kind)),
        field_text("verdict", NULL, layer_name(breakdown->verdict)),
        field_text("device", NULL, volume ? volume->name : NULL),
        field_text("kind", NULL, volume ? volume->kind : NULL),
        field_text("clue", NULL, clue->length ? text_trim(clue->bytes) : NULL),
        field_text("method", NULL, method),
        field_count("record_bytes", NULL, UNIT_BYTES, outcome->record_bytes),
        field_number("total_ns", NULL, UNIT_NS, has_layers ? breakdown->total_ns : NAN));
    text_free(clue);
    show_layers(result, finding, has_layers ? outcome->title : NULL, outcome);
    *details = table_open(result, NULL, has_layers ? NULL : outcome->title);
    return finding;
}

void show_outcome(struct layers_state *state, struct outcome *outcome)
{
    static const char *const operations[] = {"read", "read", "write", "create"};
    if (outcome->by_level[levels_top(&state->levels)].sum.ios == 0)
        return;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        sampled_record(&outcome->by_level[level], state->run, &state->levels,
                       outcome->appending ? "append" : workload_name(outcome->kind), level,
                       operations[outcome->kind], outcome->record_bytes);
    text_format(outcome->title, sizeof outcome->title, "%s of %s", outcome_title(outcome),
                show_bytes(outcome->record_bytes).text);

    struct text clue = {0};
    struct table details;
    explain_clue(state, outcome, &clue);
    json_t *finding =
        show_verdict(state, outcome, outcome->paired ? "paired" : "counters", &clue, &details);
    if (workload_writes(outcome->kind))
        show_writes(&details, finding, outcome, state->levels.syncing != LEVEL_FILE);
    else
        show_reads(&details, finding, outcome);
}
