/* strata info: the stack under a path, the facts of each layer, and what costs speed. */
#include "probes/probe.h"

#include <string.h>

#include "core/result/view.h"
#include "drivers/device.h"

#define COLUMNS 80
#define VALUE_COLUMNS 60
#define NO_LIMIT_KIB (UINT64_C(1) << 30)

enum form { AS_IS, AS_BYTES, AS_KIB, AS_YES_OR_NO };

/* The facts that a layer's summary leaves out, in the order in which they are shown. */
static const struct fact {
    const char *key, *label;
    enum form form;
    const char *unit;
} facts[] = {
    {"mount_options", "mount options", AS_IS, ""},
    {"backing_file", "backing file", AS_IS, ""},
    {"model", "model", AS_IS, ""},
    {"firmware", "firmware", AS_IS, ""},
    {"logical_block_bytes", "logical sector", AS_BYTES, ""},
    {"physical_block_bytes", "physical sector", AS_BYTES, ""},
    {"rotational", "rotational", AS_YES_OR_NO, ""},
    {"read_only", "read-only", AS_YES_OR_NO, ""},
    {"zoned", "zoned", AS_IS, ""},
    {"zones", "zones", AS_IS, ""},
    {"zone_bytes", "zone size", AS_BYTES, ""},
    {"max_open_zones", "open zones", AS_IS, " at most"},
    {"max_active_zones", "active zones", AS_IS, " at most"},
    {"write_cache", "write cache", AS_IS, ""},
    {"queue_depth", "queue depth", AS_IS, ""},
    {"scheduler", "scheduler", AS_IS, ""},
    {"max_sectors_kb", "largest request", AS_KIB, ""},
    {"max_hw_sectors_kb", "hardware's limit", AS_KIB, ""},
    {"optimal_io_bytes", "optimal request", AS_BYTES, ""},
    {"read_ahead_kb", "read-ahead", AS_KIB, ""},
    {"stripe_cache_entries", "stripe cache", AS_IS, " entries"},
    {"max_link_gbps", "fastest link", AS_IS, " Gb/s"},
};

static size_t depth_of(const json_t *entry)
{
    return (size_t)json_integer_value(json_object_get(entry, "depth"));
}

/* Whether the branch at `depth` that passes entry `index` goes on below it. */
static bool branch_continues(const json_t *stack, size_t index, size_t depth)
{
    for (size_t i = index + 1; i < json_array_size(stack); i++)
        if (depth_of(json_array_get(stack, i)) <= depth)
            return depth_of(json_array_get(stack, i)) == depth;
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

static void draw_tree(struct result *result, const json_t *stack)
{
    json_t *tree = view_verbatim(result, "Stack");
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const json_t *entry = json_array_get(stack, i);
        struct text line = {0};
        for (size_t depth = 1; depth <= depth_of(entry); depth++) {
            const bool continues = branch_continues(stack, i, depth);
            if (depth == depth_of(entry))
                text_add(&line, "%s", continues ? "|-" : "`-");
            else
                text_add(&line, "%s", continues ? "| " : "  ");
        }
        text_add(&line, "%s: %s", json_get_text(entry, "name"), json_get_text(entry, "summary"));
        add_wrapped(tree, text_string(&line), 2 * depth_of(entry) + 4);
        text_free(&line);
    }
}

static json_t *show_fact(const struct fact *fact, const json_t *value)
{
    const double number = json_as_number(value);
    if (json_is_string(value))
        return json_text(json_string_value(value));
    if (fact->form == AS_YES_OR_NO)
        return json_text(json_is_true(value) ? "yes" : "no");
    if (fact->form == AS_KIB && number >= NO_LIMIT_KIB)
        return json_text("none");
    if (fact->form == AS_IS)
        return json_textf("%g%s", number, fact->unit);
    return json_text(show(UNIT_BYTES, fact->form == AS_KIB ? number * KIB : number).text);
}

/* Label to value, in order. */
static json_t *shown_facts(const json_t *entry)
{
    json_t *shown = json_object();
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const json_t *value = json_object_get(entry, facts[i].key);
        if (value)
            json_put(shown, facts[i].label, show_fact(&facts[i], value));
    }
    return shown;
}

static void draw_facts(struct result *result, const char *title, json_t *shown)
{
    static const struct column columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_TEXT, false}};
    json_t *table = view_table(result, title, columns, COUNT_OF(columns));
    for (void *at = json_object_iter(shown); at; at = json_object_iter_next(shown, at)) {
        const char *label = json_object_iter_key(at);
        for (const char *rest = json_string_value(json_object_iter_value(at)); *rest; label = "") {
            const int length = line_length(rest, VALUE_COLUMNS);
            VIEW_ROW(table, json_text(label), json_textf("%.*s", length, rest));
            rest += length;
        }
    }
}

/* Layers with the same facts, such as an array's members, share one table. */
static void draw_layers(struct result *result, const json_t *stack)
{
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(stack); i++)
        json_push(all, shown_facts(json_array_get(stack, i)));
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *shown = json_array_get(all, i);
        if (!json_object_size(shown))
            continue;
        const char *name = json_get_text(json_array_get(stack, i), "name");
        struct text title = {0};
        text_add(&title, "%s", name);
        for (size_t j = i + 1; j < json_array_size(all); j++) {
            const char *other = json_get_text(json_array_get(stack, j), "name");
            if (!json_equal(shown, json_array_get(all, j)))
                continue;
            if (strcmp(other, name) != 0)
                text_add(&title, ", %s", other);
            json_object_clear(json_array_get(all, j));
        }
        draw_facts(result, text_string(&title), shown);
        text_free(&title);
    }
    json_decref(all);
}

static bool plan_info(struct run *run, struct error *error)
{
    return run_describe(run, run->operands[0], error) != NULL;
}

static bool run_info(struct run *run, struct error *error)
{
    (void)error;
    const struct device *device = run->subjects[0].target->device;
    struct result *result = &run->result;
    json_t *slowdowns = json_object_get(device->facts, "slowdowns");
    result_find(result, "slowdowns", json_incref(slowdowns));
    if (json_array_size(device->stack)) {
        draw_tree(result, device->stack);
        draw_layers(result, device->stack);
    }
    for (size_t i = 0; i < json_array_size(slowdowns); i++)
        result_conclude(result, "%s", json_string_value(json_array_get(slowdowns, i)));
    if (strcmp(device->filesystem, "overlay") == 0)
        result_conclude(result, "This is overlayfs, and the filesystem that takes its writes is "
                                "hidden from here, as in a container. To see a disk, name a "
                                "directory that is mounted from the host.");
    else if (!*device->sysfs)
        result_conclude(result, "The system tells nothing more of what lies under this.");
    else if (!json_array_size(slowdowns))
        result_conclude(result, "No setting or link in this stack is known to cost speed.");
    return true;
}

const struct probe info_probe = {
    .name = "info",
    .operands = "TARGET",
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
    .most_operands = 1,
    .shared = TAKES_OUTPUT,
    .plan = plan_info,
    .run = run_info,
};
