/* What tune would try, and what it found. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/result/field.h"
#include "core/result/verdict.h"
#include "core/result/workload_id.h"
#include "drivers/graph/slowdowns.h"
#include "probes/tune/recipes.h"

#define DEVICES_NAMED 4

/* What stands before item `index` of a list in a sentence. */
static const char *joint(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 == count ? " and " : ", ";
}

static const char *devices_of(struct arena *arena, const struct knob *knob, bool in_full)
{
    if (knob->device_count == 1 && in_full)
        return arena_copy(arena, node_title(knob->devices[0]).text);
    struct text *names = arena_text(arena);
    const bool cut = knob->device_count > DEVICES_NAMED;
    for (size_t i = 0; i < (cut ? 2 : knob->device_count); i++)
        text_add_item(names, "%s", knob->devices[i]->label);
    if (cut)
        text_add(names, " and %zu more", knob->device_count - 2);
    return text_string(names);
}

static const char *others_of(struct arena *arena, const struct knob *knob)
{
    struct text *values = arena_text(arena);
    for (size_t i = 1; i < knob->value_count; i++)
        text_add_item(values, "%s", knob->values[i]);
    return text_string(values);
}

static json_t *others_to_json(const struct knob *knob)
{
    json_t *values = json_array();
    for (size_t i = 1; i < knob->value_count; i++)
        json_push(values, json_text(knob->values[i]));
    return values;
}

/* The kernel may have rounded what it was asked for. */
static const char *best_of(const struct tune *tune, size_t knob, size_t device)
{
    const size_t entry = tune->knobs.at[knob].entries[device];
    return tune->proposal.best.of[knob] ? tune->proposed[entry].ours
                                        : tune->knobs.at[knob].values[0];
}

static void list_settings(struct run *run, const struct tune *tune)
{
    struct table shown = table_open(&run->result, NULL, NULL);
    json_t *saved = result_find(&run->result, "settings", json_array());
    for (size_t i = 0; i < tune->knobs.count; i++) {
        const struct knob *knob = &tune->knobs.at[i];
        const bool changed = tune->proposal.best.of[i] != 0;
        const struct interval part = changed ? tune->proposal.parts[i] : (struct interval){1, 1, 1};
        if (knob->value_count < 2)
            continue;
        TABLE_ROW(&shown, field_text(NULL, "Device", devices_of(&run->arena, knob, false)),
                  field_text(NULL, "Setting", knob->name), field_text(NULL, "Now", knob->values[0]),
                  field_text(NULL,
                             run->settings.dry_run || tune->proposal.hurried ? "To try" : "Tried",
                             others_of(&run->arena, knob)),
                  field_text(NULL, tune->proposal.gains ? "Better" : NULL,
                             changed ? best_of(tune, i, 0) : NULL));
        for (size_t j = 0; j < knob->device_count; j++)
            FIELDS_SAVE(
                json_push(saved, json_object()), field_text("device", NULL, knob->devices[j]->name),
                field_text("name", NULL, knob->name), field_text("was", NULL, knob->values[0]),
                field_json("values", NULL, UNIT_TEXT, others_to_json(knob)),
                field_text("best", NULL, best_of(tune, i, j)),
                field_number("ratio", NULL, UNIT_RATIO, part.value),
                field_number("low", NULL, UNIT_RATIO, part.low),
                field_number("high", NULL, UNIT_RATIO, part.high));
    }
}

static const char *loads_of(struct arena *arena, const struct tune *tune)
{
    struct text *loads = arena_text(arena);
    for (size_t i = 0; i < tune->load_count; i++)
        text_add(loads, "%s%s", joint(i, tune->load_count), tune->loads[i].name);
    return text_string(loads);
}

void tune_declare(struct run *run, const struct tune *tune)
{
    list_settings(run, tune);
    run_declare(run, "It would try these values on %s, and put every setting back.",
                loads_of(&run->arena, tune));
}

/* Each turn ends by waiting for its last request, which is no failure to keep the pace. */
static uint32_t flags_of(struct arena *arena, const struct tune_load *load, size_t side)
{
    struct measurement *issuing = arena_allocate(arena, 1, sizeof *issuing);
    *issuing = load->sums[side];
    issuing->elapsed_ns -=
        min_u64(issuing->elapsed_ns / 2, load->turns[side] * histogram_min(&issuing->latency));
    return quality_flags_of(&load->sums[side], &load->job.route) &
           (quality_flags_of(issuing, &load->job.route) | ~(uint32_t)QUALITY_RATE);
}

static void record_sums(struct run *run, const struct tune *tune)
{
    const uint32_t usual = tune->trace_path ? REPLAY_USUAL_FLAGS : QUALITY_NOISY | QUALITY_SHIFTED;
    for (const struct tune_load *load = tune->loads; load < tune->loads + tune->load_count; load++)
        for (size_t side = 0; load->sums && side < (tune->proposal.gains ? 2U : 1U); side++) {
            struct measurement *sum = &load->sums[side];
            if (sum->trial_count == 0)
                continue;
            sum->name = side ? arena_format(&run->arena, "%s, tuned", sum->name) : sum->name;
            sum->record_bytes = tune->trace_path ? 0 : sum->record_bytes;
            /* A short queue is what is being looked for. */
            const uint32_t flags = flags_of(&run->arena, load, side) & ~(usual | QUALITY_DEPTH);
            record_measurement(&run->result, sum, &load->job.route, flags);
        }
}

static json_t *speed_cell(const struct tune_load *load, size_t side)
{
    const struct measurement *sum = &load->sums[side];
    const struct workload_id id = workload_id_of(sum);
    return is_paced(&sum->workload.pacing)
               ? view_cell(UNIT_NS, histogram_mean(&sum->response))
               : rate_cell(load->speed_sums[side] / (double)load->turns[side], shown_bytes_of(&id));
}

static void list_loads(struct run *run, const struct tune *tune)
{
    const struct proposal *proposal = &tune->proposal;
    struct table table =
        table_open(&run->result, "workloads", proposal->gains ? "Measured afresh, in turns" : NULL);
    for (size_t i = 0; i < tune->load_count; i++) {
        const struct tune_load *load = &tune->loads[i];
        const struct interval speed = proposal->speed[i];
        if (!proposal->gains) {
            TABLE_ROW(&table, field_text("name", "", load->label),
                      field_json(NULL, "Now", UNIT_TEXT, speed_cell(load, 0)));
            continue;
        }
        TABLE_ROW(&table, field_text("name", "", load->label),
                  field_json(NULL, "Now", UNIT_TEXT, speed_cell(load, 0)),
                  field_json(NULL, "Tuned", UNIT_TEXT, speed_cell(load, 1)),
                  field_number("ratio", "Speed", UNIT_RATIO, speed.value),
                  field_number("low", "From", UNIT_RATIO, speed.low),
                  field_number("high", "To", UNIT_RATIO, speed.high),
                  field_number("tail_ratio", "Tail", UNIT_RATIO, proposal->tail[i].value),
                  field_flag("pays", NULL,
                             proposal_slows(proposal, i) || proposal_lengthens_tail(proposal, i)));
    }
}

static void add_factor(struct text *out, double ratio)
{
    if (ratio < 2)
        text_add(out, "%.0f%%", 100 * (ratio - 1));
    else
        text_add(out, "%.*f times", ratio < 9.95 ? 1 : 0, ratio);
}

static size_t add_changes(struct text *out, struct run *run, const struct tune *tune)
{
    size_t count = 0, said = 0;
    for (size_t i = 0; i < tune->knobs.count; i++)
        count += tune->proposal.best.of[i] != 0;
    const bool stacked = target_graph(run->subjects[0].target)->devices.count > 1;
    for (size_t i = 0; i < tune->knobs.count; i++) {
        const struct knob *knob = &tune->knobs.at[i];
        if (!tune->proposal.best.of[i])
            continue;
        text_add(out, "%s%s %s -> %s", joint(said++, count), knob->name, knob->values[0],
                 best_of(tune, i, 0));
        if (stacked)
            text_add(out, " on %s", devices_of(&run->arena, knob, true));
    }
    return count;
}

static void add_gains(struct text *out, const struct tune *tune)
{
    const struct proposal *proposal = &tune->proposal;
    size_t gaining[LOADS_LIMIT] = {proposal->headline}, count = 1;
    for (size_t i = 0; i < tune->load_count; i++)
        if (i != proposal->headline && proposal->speed[i].low > 1 &&
            proposal->speed[i].value > WORTHWHILE)
            gaining[count++] = i;
    for (size_t i = 0; i < count; i++) {
        const char *name = tune->loads[gaining[i]].name;
        const bool ends_in_number = isdigit((uint8_t)name[strlen(name) - 1]);
        text_add(out, "%s%s %s", joint(i, count), name, ends_in_number ? "run " : "");
        add_factor(out, proposal->speed[gaining[i]].value);
        text_add(out, " faster");
    }
}

static void add_costs(struct text *out, const struct tune *tune)
{
    const struct proposal *proposal = &tune->proposal;
    for (size_t i = 0; i < tune->load_count; i++) {
        const struct tune_load *load = &tune->loads[i];
        if (proposal_slows(proposal, i)) {
            text_add_item(out, "%s lose %.0f%% of their speed", load->name,
                          100 * (1 - proposal->speed[i].value));
        } else if (proposal_lengthens_tail(proposal, i)) {
            text_add_item(out, "the slowest %.0f%% of %s take ", 100 * (1 - load->tail_fraction),
                          load->name);
            add_factor(out, proposal->tail[i].value);
            text_add(out, " longer");
        }
    }
}

static void qualify_fading(struct run *run, const struct tune *tune)
{
    for (size_t i = 0; i < tune->knobs.count; i++) {
        const struct knob *knob = &tune->knobs.at[i];
        if (tune->proposal.best.of[i] && tune->proposed[knob->entries[0]].habit == HABIT_FADES)
            json_push_once(result_part(&run->result, "summary"),
                           json_textf("That holds for bursts: under a lasting load the kernel "
                                      "goes past %s by itself, and the gain may be less.",
                                      knob->name));
    }
}

/* One limit hides the next, so a gain alone would pass for all that there is. */
static void note_unsearched(struct result *result, const struct proposal *proposal)
{
    if (isnan(proposal->hope_beyond))
        result_conclude(result, "The time ran out before all was tried beside this change: set "
                                "it, and run strata tune again for what it may uncover.");
    else if (proposal->hope_beyond > WORTHWHILE)
        result_conclude(result,
                        "Noise could hide a further gain of up to %.0f%%: to look for it, set "
                        "this and run strata tune again.",
                        ceil(100 * (proposal->hope_beyond - 1)));
}

static void conclude_gain(struct run *run, const struct tune *tune)
{
    struct text *answer = arena_text(&run->arena), *costs = arena_text(&run->arena);
    const size_t changes = add_changes(answer, run, tune);
    text_add(answer, changes == 1 ? " makes " : " together make ");
    add_gains(answer, tune);
    add_costs(costs, tune);
    result_find(&run->result, "trade", json_boolean(costs->length > 0));
    result_conclude(&run->result, "%s%s%s.", text_string(answer),
                    costs->length ? ". It is a trade: " : "", text_string(costs));
}

/* The settings that the stack's own rules hold to be bad, as --only takes them. */
static const char *flagged_settings(struct run *run)
{
    struct text *names = arena_text(&run->arena);
    for (size_t i = 0; tunable_name(i); i++)
        EACH_JSON (sentence, target_graph(run->subjects[0].target)->slowdowns)
            if (strstr(json_as_text(sentence), arena_format(&run->arena, "(%s", tunable_name(i)))) {
                text_add(names, "%s%s", names->length ? "," : "", tunable_name(i));
                break;
            }
    return text_string(names);
}

static void conclude_no_gain(struct run *run, const struct tune *tune)
{
    struct result *result = &run->result;
    const struct proposal *proposal = &tune->proposal;
    const char *flagged = flagged_settings(run);
    if (isnan(proposal->hope))
        result_conclude(
            result, "%s: give --time %" PRIu64 "s, or name fewer with --only%s%s.",
            proposal->hurried
                ? "The time was too short to try every value on this disk, so there is no answer"
                : "No change was shown to help, but the time was too short to judge them all",
            10 * divide_up(proposal->ample_ns, 10 * NS_PER_S), *flagged ? ", such as " : "",
            flagged);
    else if (proposal->tried == 0)
        result_conclude(result, "No other value could be set, so none was measured.");
    else if (proposal->hope <= WORTHWHILE)
        result_conclude(
            result, "The present settings are within %.0f%% of the best of the %zu tried, for %s.",
            100 * SAME_WITHIN, proposal->tried + 1, loads_of(&run->arena, tune));
    else
        result_conclude(
            result,
            "None of the %zu changes tried was shown to help, but noise could hide a "
            "gain of up to %.0f%%: to narrow that, raise --time or name fewer with --only.",
            proposal->tried, ceil(100 * (proposal->hope - 1)));
}

/* Said again just before the answer, which would else pass for an all-clear. */
static void advise(struct run *run)
{
    const struct graph *graph = target_graph(run->subjects[0].target);
    json_t *advice = result_find(&run->result, "advice", json_array());
    for (size_t i = 0; i < graph->found_count; i++) {
        const enum cost kind = graph->found[i].kind;
        if (kind == COST_MOUNT || kind == COST_ALIGNMENT || kind == COST_STRIPE ||
            kind == COST_LINK)
            json_push_once(advice, json_text(graph->found[i].sentence));
    }
    EACH_NODE (device, graph->devices) {
        struct text *reload = arena_text(&run->arena);
        if (node_advise_reload(device->whole, reload))
            json_push_once(advice, json_text(text_string(reload)));
    }
    if (json_array_size(advice) > 0)
        result_conclude(&run->result, "Not tried, since it takes more than a setting:");
    json_array_extend(result_part(&run->result, "summary"), advice);
}

void tune_report(struct run *run, const struct tune *tune)
{
    struct result *result = &run->result;
    const struct proposal *proposal = &tune->proposal;
    record_sums(run, tune);
    const struct recipes recipes = {result_find(result, "commands", json_array()),
                                    result_find(result, "udev_rules", json_array()),
                                    result_find(result, "lvm_commands", json_array())};
    result_find(result, "gain", json_null());
    result_find(result, "settings", json_array());
    if (!proposal->finished)
        result_conclude(result, "The search was cut short, so no setting is recommended.");
    if (!proposal->finished || headline_contradicted(result, 0, "recommendation"))
        return;
    list_settings(run, tune);
    if (proposal->tried > 0 || !proposal->hurried)
        list_loads(run, tune);
    advise(run);
    if (tune->lacks_writes)
        result_conclude(result,
                        "No writes were measured: for those, name a directory on the same disks.");
    if (proposal->gains || !proposal->hurried)
        result_find(result, "gain",
                    json_decimal(proposal->gains ? proposal->speed[proposal->headline].value : 1));
    if (!proposal->gains) {
        result_find(result, "within", json_decimal(proposal->hope - 1));
        conclude_no_gain(run, tune);
        return;
    }
    tune_list_recipes(run, tune, recipes);
    note_unsearched(result, proposal);
    conclude_gain(run, tune);
    qualify_fading(run, tune);
}
