/* strata info: the stack under a path, the facts of each layer, and what costs speed. */
#include "probes/probe.h"

#include <string.h>

#include "core/result/verdict.h"
#include "core/result/view.h"
#include "drivers/graph/fault.h"
#include "drivers/graph/outline.h"
#include "drivers/target/device.h"

#define COLUMNS 80
#define VALUE_COLUMNS 60

/* Whether the branch at `depth` that passes row `index` goes on below it. */
static bool branch_continues(struct outline outline, size_t index, size_t depth)
{
    for (size_t i = index + 1; i < outline.count; i++)
        if (outline.rows[i].depth <= depth)
            return outline.rows[i].depth == depth;
    return false;
}

/* How much of `text` goes on a line: up to a comma, slash or space, unless one word is too long. */
static int line_length(const char *text, size_t columns)
{
    size_t length = strlen(text);
    for (size_t i = 0; strlen(text) > columns && i < columns; i++)
        if (strchr(",/ ", text[i]))
            length = i + 1;
    return (int)length;
}

static void add_wrapped(json_t *tree, const char *line, size_t indent)
{
    for (size_t margin = 0; *line; margin = min_u64(indent, COLUMNS / 2)) {
        const int length = line_length(line, COLUMNS - margin);
        view_add_verbatim(tree, "%*s%.*s", (int)margin, "", length, line);
        line += length;
    }
}

static void draw_tree(struct result *result, const char *title, struct outline outline)
{
    json_t *tree = view_verbatim(result, title);
    for (size_t i = 0; i < outline.count; i++) {
        const struct outline_row *row = &outline.rows[i];
        struct text *line = arena_text(&result->arena);
        for (size_t depth = 1; depth <= row->depth; depth++) {
            const bool continues = branch_continues(outline, i, depth);
            if (depth == row->depth)
                text_add(line, "%s", continues ? "|-" : "`-");
            else
                text_add(line, "%s", continues ? "| " : "  ");
        }
        text_add(line, "%s", row->heading);
        add_wrapped(tree, text_string(line), 2 * row->depth + 4);
    }
}

static void draw_facts(struct result *result, const char *title, const struct outline_row *row)
{
    static const struct column columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_TEXT, false}};
    json_t *table = view_table(result, title, columns, COUNT_OF(columns));
    for (size_t i = 0; i < row->fact_count; i++) {
        const char *label = row->facts[i].label;
        for (const char *rest = row->facts[i].value; *rest; label = "") {
            const int length = line_length(rest, VALUE_COLUMNS);
            VIEW_ROW(table, json_text(label), json_textf("%.*s", length, rest));
            rest += length;
        }
    }
}

static bool have_same_facts(const struct outline_row *a, const struct outline_row *b)
{
    bool same = a->fact_count == b->fact_count;
    for (size_t i = 0; same && i < a->fact_count; i++)
        same = a->facts[i].label == b->facts[i].label &&
               strcmp(a->facts[i].value, b->facts[i].value) == 0;
    return same;
}

static bool is_first_of_its_name(struct outline outline, const struct outline_row *row)
{
    const struct outline_row *first = outline.rows;
    while (strcmp(first->label, row->label) != 0)
        first++;
    return first == row;
}

/* Layers with the same facts, such as an array's members, share one table. */
static void draw_layers(struct result *result, struct outline outline)
{
    struct outline_row *const end = outline.rows + outline.count;
    for (struct outline_row *row = outline.rows; row < end; row++) {
        if (row->fact_count == 0)
            continue;
        struct text *title = arena_text(&result->arena);
        text_add(title, "%s", row->label);
        for (struct outline_row *other = row + 1; other < end; other++) {
            if (!have_same_facts(row, other))
                continue;
            if (is_first_of_its_name(outline, other))
                text_add(title, ", %s", other->label);
            other->fact_count = 0;
        }
        draw_facts(result, text_string(title), row);
    }
}

/* A kind of cost is in order only if it could be checked wherever it applies. */
static void conclude_checked(struct result *result, size_t index, const struct graph *graph,
                             const char *prefix, json_t *checked)
{
    struct text *clear = arena_text(&result->arena);
    for (enum cost cost = 0; cost < COST_COUNT; cost++) {
        if (graph->costs[cost] == COST_UNKNOWN)
            check_skip(result, cost_name(cost), index, "%s",
                       cost == COST_ARRAY ? "only root can ask device-mapper"
                                          : "the kernel does not tell it of every disk");
        if (graph->costs[cost] != COST_CLEAR)
            continue;
        text_add(clear, "%s%s", clear->length ? ", " : "", cost_name(cost));
        json_push(checked,
                  json_pack("{so ss}", "target", json_target(index), "name", cost_name(cost)));
    }
    bool tunable = false;
    EACH_NODE (device, graph->devices)
        tunable = tunable || device->whole->setting_count > 0;
    if (clear->length > 0)
        result_conclude(result, "%sChecked and in order: %s. No speed was measured%s.", prefix,
                        text_string(clear),
                        tunable ? ": strata tune finds out which settings matter" : "");
}

static void show_target(struct run *run, const struct subject *subject, json_t *slowdowns,
                        json_t *checked)
{
    struct result *result = &run->result;
    const struct graph *graph = target_graph(subject->target);
    const struct outline outline = graph_outline(graph, &run->arena);
    const bool several = run->subject_count > 1;
    const char *prefix = several ? arena_format(&run->arena, "%s: ", subject_name(subject)) : "";
    if (outline.count > 0) {
        draw_tree(result,
                  several ? arena_format(&run->arena, "Stack of %s", subject_name(subject))
                          : "Stack",
                  outline);
        draw_layers(result, outline);
    }
    conclude_checked(result, subject->target->index, graph, prefix, checked);
    if (strcmp(subject->target->device->filesystem, "overlay") == 0)
        result_conclude(result,
                        "%sThis is overlayfs, and the filesystem that takes its writes is hidden "
                        "from here, as in a container. To see a disk, name a directory that is "
                        "mounted from the host.",
                        prefix);
    else if (graph->devices.count == 0)
        result_conclude(result, "%sThe system tells nothing more of what lies under this.", prefix);
    json_array_extend(slowdowns, graph->slowdowns);
}

static bool plan_info(struct run *run, struct error *error)
{
    for (size_t i = 0; i < run->operand_count; i++)
        if (!run_describe(run, run->operands[i], error))
            return false;
    return true;
}

static bool tells_of_fault(const struct run *run, const char *sentence)
{
    for (size_t i = 0; i < run->subject_count; i++) {
        EACH_NODE (node, target_graph(run->subjects[i].target)->nodes) {
            const struct node_fault fault = node_fault(node);
            if (fault.found && text_starts_with(sentence, fault.text))
                return true;
        }
    }
    return false;
}

/* What is broken comes last, after what is only slow. */
static void conclude_slowdowns(struct run *run, const json_t *slowdowns, bool faults)
{
    EACH_JSON (sentence, slowdowns)
        if (tells_of_fault(run, json_as_text(sentence)) == faults)
            result_conclude(&run->result, "%s", json_as_text(sentence));
}

/* Targets often share a disk or a controller, whose faults are worth telling once. */
static bool run_info(struct run *run, struct error *error)
{
    (void)error;
    json_t *slowdowns = result_find(&run->result, "slowdowns", json_array());
    json_t *checked = result_find(&run->result, "checked", json_array());
    for (size_t i = 0; i < run->subject_count; i++)
        show_target(run, &run->subjects[i], slowdowns, checked);
    for (size_t i = 0; i < json_array_size(slowdowns); i++) {
        for (size_t j = json_array_size(slowdowns); --j > i;)
            if (json_equal(json_array_get(slowdowns, i), json_array_get(slowdowns, j)))
                json_array_remove(slowdowns, j);
    }
    conclude_slowdowns(run, slowdowns, false);
    conclude_slowdowns(run, slowdowns, true);
    return true;
}

const struct probe info_probe = {
    .name = "info",
    .operands = "TARGET...",
    .summary = "The stack under a path, and what in it costs speed",
    .description =
        "Shows what a device, file or directory rests on: filesystem, device-mapper, md, loop, "
        "partition, disk, kernel driver and PCI device, with the settings of each. It points out "
        "a link below its maximum, queueing that is off, a misaligned partition, and an array "
        "that is degraded or rebuilding.\n"
        "On Linux it needs no privilege and opens no disk.",
    .examples = {{"strata info /home", "What a directory rests on"},
                 {"strata info /dev/md0 --json", "An array and its members, for a script"}},
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .shared = TAKES_OUTPUT,
    .plan = plan_info,
    .run = run_info,
};
