#include "drivers/graph/outline.h"

#include "drivers/graph/builder.h"

#define NO_LIMIT_KIB (UINT64_C(1) << 30)

enum form { AS_IS, AS_BYTES, AS_KIB, AS_YES_OR_NO };

/* The facts that a layer's summary leaves out, in the order in which they are shown. */
static const struct shown_fact {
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
    {"discard", "takes discards", AS_YES_OR_NO, ""},
    {"discard_granularity_bytes", "discard unit", AS_BYTES, ""},
    {"write_cache", "write cache", AS_IS, ""},
    {"queue_depth", "queue depth", AS_IS, ""},
    {"scheduler", "scheduler", AS_IS, ""},
    {"max_sectors_kb", "largest request", AS_KIB, ""},
    {"max_hw_sectors_kb", "hardware's limit", AS_KIB, ""},
    {"optimal_io_bytes", "optimal request", AS_BYTES, ""},
    {"read_ahead_kb", "read-ahead", AS_KIB, ""},
    {"stripe_cache_entries", "stripe cache", AS_IS, " entries"},
    {"max_link_gbps", "fastest link", AS_IS, " Gb/s"},
    {"transfer_mode", "transfer mode", AS_IS, ""},
    {"link_errors", "link errors", AS_IS, ""},
    {"controller", "controller", AS_IS, ""},
    {"controller_firmware", "its firmware", AS_IS, ""},
    {"parameters", "parameters", AS_IS, ""},
};

_Static_assert(COUNT_OF(facts) <= OUTLINE_FACTS_MOST, "a row has room for all");

static const char *show_parameters(json_t *parameters, struct arena *arena)
{
    struct text *list = arena_text(arena);
    for (void *at = json_object_iter(parameters); at; at = json_object_iter_next(parameters, at))
        text_add_item(list, "%s=%s", json_object_iter_key(at),
                      json_as_text(json_object_iter_value(at)));
    return text_string(list);
}

static const char *show_fact(const struct shown_fact *fact, json_t *value, struct arena *arena)
{
    const double number = json_as_number(value);
    if (json_is_string(value))
        return arena_format(arena, "%s", json_string_value(value));
    if (json_is_object(value))
        return show_parameters(value, arena);
    if (fact->form == AS_YES_OR_NO)
        return json_is_true(value) ? "yes" : "no";
    if (fact->form == AS_KIB && number >= NO_LIMIT_KIB)
        return "none";
    if (fact->form == AS_IS)
        return arena_format(arena, "%.12g%s", number, fact->unit);
    return arena_format(arena, "%s",
                        show(UNIT_BYTES, fact->form == AS_KIB ? number * KIB : number).text);
}

static void fill_row(struct outline_row *row, const struct graph *graph, const json_t *entry,
                     struct arena *arena)
{
    const struct node *node = graph_find(graph, entry_name(entry));
    const char *serial = json_get_text(entry, "serial"), *bay = json_get_text(entry, "bay");
    row->depth = (size_t)entry_count(entry, "depth");
    row->label = arena_format(arena, "%s", node ? node->label : entry_name(entry));
    row->heading =
        arena_format(arena, "%s: %s%s%s%s%s", entry_name(entry), json_get_text(entry, "summary"),
                     *serial ? ", serial " : "", serial, *bay ? ", bay " : "", bay);
    for (const struct shown_fact *fact = facts; fact < facts + COUNT_OF(facts); fact++)
        if (json_object_get(entry, fact->key))
            row->facts[row->fact_count++] = (struct outline_fact){
                fact->label, show_fact(fact, json_object_get(entry, fact->key), arena)};
}

struct outline graph_outline(const struct graph *graph, struct arena *arena)
{
    json_t *stack = graph_to_json(graph);
    const size_t count = json_array_size(stack);
    const struct outline outline = {count, arena_allocate(arena, count + 1, sizeof *outline.rows)};
    for (size_t i = 0; i < count; i++)
        fill_row(&outline.rows[i], graph, json_array_get(stack, i), arena);
    json_decref(stack);
    return outline;
}

const char *cost_name(enum cost cost)
{
    static const char *const names[COST_COUNT] = {"mount options",
                                                  "suspended volumes",
                                                  "the state of arrays",
                                                  "partition alignment",
                                                  "alignment to stripes",
                                                  "stripe caches",
                                                  "read-ahead",
                                                  "the largest request",
                                                  "queueing",
                                                  "write caches",
                                                  "link speeds",
                                                  "paths",
                                                  "space in snapshots and thin pools",
                                                  "offline disks"};
    return names[cost];
}
