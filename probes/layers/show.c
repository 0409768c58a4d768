/* One workload's findings and views. */
#include <math.h>

#include "core/result/view.h"
#include "probes/layers/layers.h"

static double per_operation(const struct round_counts *sum, uint64_t amount)
{
    return sum->bottom.known ? (double)amount / (double)sum->operations : NAN;
}

static void find_layers(json_t *finding, const struct breakdown *breakdown)
{
    json_t *layers = json_put(finding, "layers", json_array());
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        if (!breakdown->has[layer])
            continue;
        const struct interval cost = breakdown->cost_ns[layer];
        json_t *entry = json_push(layers, json_object());
        json_put(entry, "name", json_text(layer_name(layer)));
        json_put(entry, "added_ns", json_decimal(cost.value));
        json_put(entry, "low_ns", json_decimal(cost.low));
        json_put(entry, "high_ns", json_decimal(cost.high));
        json_put(entry, "share", json_decimal(breakdown_share(breakdown, layer)));
        json_put(entry, "within_noise", json_boolean(within_noise(cost)));
        json_put(entry, "stalls", json_boolean(breakdown->stalls[layer]));
    }
}

static double reference_ns(struct reference reference)
{
    return reference.bytes ? reference.ns : NAN;
}

static void find_details(json_t *finding, const struct outcome *outcome)
{
    const struct level_samples *file = &outcome->by_level[LEVEL_FILE];
    json_put(finding, "device_share", json_decimal(outcome->breakdown.device_share));
    if (workload_writes(outcome->kind)) {
        const struct round_counts sum = rounds_sum(&file->counts);
        json_put(finding, "appending", json_boolean(outcome->appending));
        json_put(finding, "device_writes", json_decimal(per_operation(&sum, sum.bottom.write_ios)));
        json_put(finding, "device_bytes",
                 json_decimal(per_operation(&sum, sum.bottom.write_bytes)));
        json_put(finding, "device_flushes", json_decimal(per_operation(&sum, sum.bottom.flushes)));
        return;
    }
    json_put(finding, "pairs", json_count(outcome->pairs));
    json_put(finding, "mismatches", json_count(outcome->mismatches));
    json_put(finding, "file_request_bytes", json_decimal(sampled_request_bytes(file, false)));
    json_put(finding, "raw_request_bytes",
             json_decimal(sampled_request_bytes(&outcome->by_level[LEVEL_DISK], false)));
    json_put(finding, "cached_ns", json_decimal(reference_ns(outcome->cached)));
    json_put(finding, "memory_copy_ns", json_decimal(reference_ns(outcome->copy)));
}

static const char *remark_on(const struct breakdown *breakdown, enum layer layer)
{
    if (within_noise(breakdown->cost_ns[layer]))
        return "within noise";
    if (breakdown->cost_ns[layer].value < 0)
        return "saves time";
    return breakdown->stalls[layer] ? "in stalls" : "";
}

static void view_layers(struct result *result, const char *title, const struct breakdown *breakdown)
{
    static const struct column columns[] = {
        {"Layer", UNIT_TEXT, false}, {"Adds", UNIT_NS, false},        {"95% from", UNIT_NS, false},
        {"to", UNIT_NS, false},      {"Share", UNIT_FRACTION, false}, {"", UNIT_TEXT, false}};
    json_t *stack = view_stack(result, title, UNIT_NS);
    json_t *table = view_table(result, NULL, columns, COUNT_OF(columns));
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct interval cost = breakdown->cost_ns[layer];
        if (!breakdown->has[layer])
            continue;
        if (cost.value > 0)
            view_add_part(stack, layer_name(layer), cost.value);
        VIEW_ROW(table, json_text(layer_name(layer)), json_decimal(cost.value),
                 json_decimal(cost.low), json_decimal(cost.high),
                 json_decimal(breakdown_share(breakdown, layer)),
                 json_text(remark_on(breakdown, layer)));
    }
}

static void add_reference(json_t *table, const char *name, struct reference reference)
{
    if (reference.bytes > 0)
        VIEW_ROW(table, json_text(name), json_decimal(reference.ns),
                 json_decimal(reference.bytes * (double)NS_PER_S / reference.ns),
                 json_decimal(reference.cpu_ns), json_null());
}

static void view_reads(struct result *result, const char *title, const struct outcome *outcome)
{
    static const struct column columns[] = {{"Read from", UNIT_TEXT, false},
                                            {"Takes", UNIT_NS, false},
                                            {"Rate", UNIT_BYTES_PER_S, false},
                                            {"CPU", UNIT_NS, false},
                                            {"Size at device", UNIT_BYTES, false}};
    json_t *table = view_table(result, title, columns, COUNT_OF(columns));
    add_reference(table, "memory copy", outcome->copy);
    add_reference(table, "page cache", outcome->cached);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        const struct level_samples *sampled = &outcome->by_level[level];
        const struct measurement *sum = &sampled->sum;
        if (sum->ios == 0)
            continue;
        const double mean_bytes = (double)sum->bytes / (double)sum->ios;
        VIEW_ROW(table, json_text(level_name(level)), json_decimal(sampled_mean_ns(sampled)),
                 json_decimal(mean_bytes * (double)NS_PER_S / sampled_mean_ns(sampled)),
                 json_decimal(measurement_cpu_ns_per_io(sum)),
                 json_decimal(level == LEVEL_RAW ? NAN : sampled_request_bytes(sampled, false)));
    }
}

static void view_writes(struct result *result, const char *title, const struct outcome *outcome)
{
    static const struct column columns[] = {
        {"Each takes", UNIT_NS, false},        {"CPU", UNIT_NS, false},
        {"Device writes", UNIT_NUMBER, false}, {"Written", UNIT_BYTES, false},
        {"Flushes", UNIT_NUMBER, false},       {"Device busy", UNIT_FRACTION, false}};
    const struct level_samples *sampled = &outcome->by_level[LEVEL_FILE];
    const struct round_counts sum = rounds_sum(&sampled->counts);
    VIEW_ROW(view_table(result, title, columns, COUNT_OF(columns)),
             json_decimal(sampled_mean_ns(sampled)),
             json_decimal(measurement_cpu_ns_per_io(&sampled->sum)),
             json_decimal(per_operation(&sum, sum.bottom.write_ios)),
             json_decimal(per_operation(&sum, sum.bottom.write_bytes)),
             json_decimal(per_operation(&sum, sum.bottom.flushes)),
             json_decimal(outcome->breakdown.device_share));
}

static void view_outcome(struct result *result, const struct outcome *outcome, bool has_layers)
{
    char title[80];
    text_format(title, sizeof title, "%s of %s", outcome_title(outcome),
                show_bytes(outcome->record_bytes).text);
    if (has_layers)
        view_layers(result, title, &outcome->breakdown);
    if (workload_writes(outcome->kind))
        view_writes(result, has_layers ? NULL : title, outcome);
    else
        view_reads(result, has_layers ? NULL : title, outcome);
}

void show_outcome(struct layers_state *state, struct outcome *outcome)
{
    static const char *const operations[] = {"read", "read", "write", "create"};
    struct result *result = &state->run->result;
    const struct breakdown *breakdown = &outcome->breakdown;
    const char *name = workload_name(outcome->kind);
    if (outcome->by_level[levels_top(&state->levels)].sum.ios == 0)
        return;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        sampled_record(&outcome->by_level[level], state->run, &state->levels,
                       outcome->appending ? "append" : name, level, operations[outcome->kind],
                       outcome->record_bytes);

    struct text verdict = {0}, clue = {0};
    explain_verdict(outcome, &verdict);
    explain_clue(state, outcome, &clue);
    if (state->levels.stack)
        result_conclude(result, "%s%s", text_string(&verdict), text_string(&clue));

    const bool has_layers = breakdown->has[LAYER_DEVICE] || breakdown->has[LAYER_MEDIA];
    json_t *finding =
        json_push(json_object_get(result_part(result, "findings"), "workloads"), json_object());
    json_put(finding, "name", json_text(name));
    json_put(finding, "verdict", json_text(layer_name(breakdown->verdict)));
    json_put(finding, "clue", json_text(clue.length ? text_trim(clue.bytes) : NULL));
    json_put(finding, "method", json_text(outcome->paired ? "paired" : "counters"));
    json_put(finding, "record_bytes", json_count(outcome->record_bytes));
    json_put(finding, "total_ns", json_decimal(has_layers ? breakdown->total_ns : NAN));
    find_layers(finding, breakdown);
    find_details(finding, outcome);
    view_outcome(result, outcome, has_layers);
    text_free(&verdict);
    text_free(&clue);
}
