/* One workload's findings and views. */
#include <math.h>

#include "core/result/field.h"
#include "probes/layers/layers.h"

static const char *remark_on(const struct profile *profile, enum layer layer)
{
    const struct breakdown *breakdown = &profile->breakdown;
    if (within_noise(breakdown->cost_ns[layer]))
        return "within noise";
    if (breakdown->cost_ns[layer].value < 0)
        return "saves time";
    if (breakdown_holds_rest(breakdown, layer))
        return "and under it";
    if (layer == LAYER_MEDIA && breakdown->with_link && profile->paired)
        return "link or media";
    return breakdown->stalls[layer] ? "in stalls" : "";
}

struct node_title level_label(const struct profile *profile, enum level level)
{
    struct node_title label;
    if (!layer_is_volume(layer_of(level)))
        text_format(label.text, sizeof label.text, "%s", level_name(level));
    else if (profile->others[level] == 0)
        label = node_title(profile->volumes[level]);
    else
        text_format(label.text, sizeof label.text, "%s +%u",
                    node_title(profile->volumes[level]).text, profile->others[level]);
    return label;
}

static void show_layers(struct result *result, json_t *finding, const char *title,
                        const struct profile *profile)
{
    const struct breakdown *breakdown = &profile->breakdown;
    struct table table = {result, .list = json_put(finding, "layers", json_array())};
    json_t *stack = title ? view_stack(result, title, UNIT_NS) : NULL;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct interval cost = breakdown->cost_ns[layer];
        if (!breakdown->has[layer])
            continue;
        const struct node *volume = layer_is_volume(layer) ? profile->volumes[layer] : NULL;
        const struct node_title label =
            volume ? level_label(profile, (enum level)layer) : (struct node_title){0};
        const char *shown = volume ? label.text : layer_name(breakdown, layer);
        if (cost.value > 0)
            view_add_part(stack, shown, cost.value);
        json_t *row = TABLE_ROW(
            &table, field_text("name", NULL, layer_name(breakdown, layer)),
            field_text(NULL, "Layer", shown), field_number("added_ns", "Adds", UNIT_NS, cost.value),
            field_number("low_ns", "95% from", UNIT_NS, cost.low),
            field_number("high_ns", "to", UNIT_NS, cost.high),
            field_number("share", "Share", UNIT_FRACTION, breakdown_share(breakdown, layer)),
            field_flag("within_noise", NULL, within_noise(cost)),
            field_flag("stalls", NULL, breakdown->stalls[layer]),
            field_json(NULL, "", UNIT_TEXT, json_text(remark_on(profile, layer))));
        if (volume)
            FIELDS_SAVE(row, field_text("device", NULL, volume->whole->name),
                        field_text("kind", NULL, volume->whole->type),
                        field_flag("unsplit", NULL, breakdown_holds_rest(breakdown, layer)));
    }
}

struct reference reference_of(const struct level_samples *sampled)
{
    const struct measurement *sum = &sampled->sum;
    return (struct reference){sampled_mean_ns(sampled),
                              (uint32_t)ratio_or_zero(sum->bytes, sum->ios),
                              cpu_cost_of(&sum->cpu, sum->ios), measurement_interrupts_per_io(sum)};
}

static void add_read_row(struct layers_state *state, struct table *table, const char *name,
                         struct reference read, double request_bytes)
{
    if (read.bytes > 0)
        TABLE_ROW(
            table, field_text(NULL, "Read from", name),
            field_number(NULL, "Takes", UNIT_NS, read.ns),
            field_number(NULL, "Rate", UNIT_BYTES_PER_S, read.bytes * (double)NS_PER_S / read.ns),
            cpu_field(state, read.cpu), interrupts_field(state, read.interrupts),
            field_number(NULL, "Size at device", UNIT_BYTES, request_bytes));
}

static void show_reads(struct layers_state *state, struct table *table, json_t *finding,
                       const struct profile *profile)
{
    const struct level_samples *by_level = profile->by_level;
    add_read_row(state, table, "memory copy", profile->copy, NAN);
    add_read_row(state, table, "page cache", profile->cached, NAN);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (by_level[level].sum.ios > 0)
            add_read_row(state, table, level_label(profile, level).text,
                         reference_of(&by_level[level]),
                         level == LEVEL_RAW ? NAN : sampled_request_bytes(&by_level[level]));
    }
    add_read_row(state, table, "direct reads", profile->direct, profile->direct_request_bytes);
    FIELDS_SAVE(
        finding, field_count("pairs", NULL, UNIT_COUNT, profile->pairs),
        field_count("mismatches", NULL, UNIT_COUNT, profile->mismatches),
        field_number("device_share", NULL, UNIT_FRACTION, profile->breakdown.device_share),
        field_number("file_request_bytes", NULL, UNIT_BYTES,
                     sampled_request_bytes(&by_level[LEVEL_FILE])),
        field_number("raw_request_bytes", NULL, UNIT_BYTES, raw_request_bytes(profile)),
        field_number("direct_bytes_per_s", NULL, UNIT_BYTES_PER_S,
                     profile->direct.bytes ? profile->direct.bytes * 1e9 / profile->direct.ns
                                           : NAN),
        field_number("cached_ns", NULL, UNIT_NS, profile->cached.bytes ? profile->cached.ns : NAN),
        field_number("memory_copy_ns", NULL, UNIT_NS,
                     profile->copy.bytes ? profile->copy.ns : NAN));
}

static void show_writes(struct layers_state *state, struct table *table, json_t *finding,
                        const struct profile *profile)
{
    const bool syncing = state->levels.syncing != LEVEL_FILE;
    const struct level_samples *sampled = &profile->by_level[LEVEL_FILE];
    const struct round_counts sum = rounds_sum(&sampled->counts);
    const double each = sum.bottom.known && !syncing ? 1 / (double)sum.operations : NAN;
    table->list = json_array();
    json_object_update(
        finding,
        TABLE_ROW(
            table, field_number(NULL, "Each takes", UNIT_NS, sampled_mean_ns(sampled)),
            cpu_field(state, cpu_cost_of(&sampled->sum.cpu, sampled->sum.ios)),
            interrupts_field(state, measurement_interrupts_per_io(&sampled->sum)),
            field_flag("appending", NULL, profile->appending),
            field_number("device_writes", "Device writes", UNIT_NUMBER,
                         each * (double)sum.bottom.write_ios),
            field_number("device_bytes", "Written", UNIT_BYTES,
                         each * (double)sum.bottom.write_bytes),
            field_number("device_reads", "Reads", UNIT_NUMBER, each * (double)sum.bottom.read_ios),
            field_number("device_flushes", "Flushes", UNIT_NUMBER,
                         each * (double)sum.bottom.flushes),
            field_number("device_share", "Device busy", UNIT_FRACTION,
                         profile->breakdown.device_share)));
    json_decref(table->list);
}

json_t *show_verdict(struct layers_state *state, const struct profile *profile, const char *method,
                     struct text *clue, struct table *details)
{
    struct result *result = &state->run->result;
    const struct breakdown *breakdown = &profile->breakdown;
    const bool has_layers = breakdown_lowest(breakdown) != LAYER_NONE;
    const struct node *volume =
        layer_is_volume(breakdown->verdict) ? profile->volumes[breakdown->verdict] : NULL;
    struct text *verdict = arena_text(&result->arena);
    const char *by_processor = processor_verdict(state, profile, verdict);
    if (!by_processor)
        explain_verdict(profile, verdict);
    if (state->levels.stack)
        result_conclude(result, "%s%s", text_string(verdict), text_string(clue));

    json_t *finding = FIELDS_SAVE(
        json_push(state->workloads, json_object()),
        field_text("name", NULL, workload_name(profile->kind)),
        field_text("verdict", NULL,
                   by_processor ? by_processor : layer_name(breakdown, breakdown->verdict)),
        field_flag("processor_bound", NULL,
                   by_processor || breakdown->obstacle == OBSTACLE_PROCESSOR),
        field_text("device", NULL, volume ? volume->whole->name : NULL),
        field_text("kind", NULL, volume ? volume->whole->type : NULL),
        field_text("clue", NULL, clue->length ? text_trim(clue->bytes) : NULL),
        field_text("method", NULL, method),
        field_count("record_bytes", NULL, UNIT_BYTES, profile->record_bytes),
        field_number("total_ns", NULL, UNIT_NS, has_layers ? breakdown->total_ns : NAN));
    text_free(clue);
    show_layers(result, finding, has_layers ? profile->title : NULL, profile);
    *details = table_open(result, NULL, has_layers ? NULL : profile->title);
    return finding;
}

void show_profile(struct layers_state *state, struct profile *profile)
{
    const char *operation = profile->kind == CREATE          ? "create"
                            : workload_writes(profile->kind) ? "write"
                                                             : "read";
    if (profile->by_level[levels_top(&state->levels)].sum.ios == 0)
        return;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        sampled_record(&profile->by_level[level], state->run, &state->levels,
                       profile->appending ? "append" : workload_name(profile->kind), level,
                       operation, profile->record_bytes);
    text_format(profile->title, sizeof profile->title, "%s of %s", profile_title(profile),
                show_bytes(profile->record_bytes).text);

    struct text clue = {0};
    struct table details;
    explain_clue(state, profile, &clue);
    json_t *finding =
        show_verdict(state, profile, profile->paired ? "paired" : "counters", &clue, &details);
    if (workload_writes(profile->kind))
        show_writes(state, &details, finding, profile);
    else
        show_reads(state, &details, finding, profile);
    show_processor(state, profile, finding);
}
