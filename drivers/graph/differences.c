/* What differs between two stacks, layer by layer. */
#include "drivers/graph/changes.h"

#include <stdlib.h>
#include <string.h>

#include "drivers/graph/builder.h"

#define LAYERS "layers"
#define PARAMETER "parameter"
#define SETTING "setting" /* no stack has such a layer, so both sides must tell one */

/* Keys that name a thing or repeat another key, and explain no difference in speed. */
static bool is_incidental(const char *layer, const char *key)
{
    static const char *const keys[] = {"depth",           "kind",          "name",
                                       "summary",         "mount_point",   "volume",
                                       "serial",          "bay",           "backing_file",
                                       "driver",          "snapshot_of",   "sync_progress",
                                       "link_width_bits", "link_period_ns"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return text_starts_with(key, "max_link_") ||
           (strcmp(layer, "disk") == 0 && (!strcmp(key, "model") || !strcmp(key, "size_bytes")));
}

static void spell_value(const char *key, const json_t *value, struct text *out)
{
    if (json_is_string(value))
        text_add(out, "%s", json_string_value(value));
    else if (json_is_boolean(value))
        text_add(out, "%s", json_is_true(value) ? "yes" : "no");
    else if (json_is_number(value) && strcmp(key, "start_bytes") == 0) /* rounding would hide it */
        text_add(out, "byte %s", show(UNIT_COUNT, json_number_value(value)).text);
    else if (json_is_number(value) && strstr(key, "_bytes"))
        text_add(out, "%s", show(UNIT_BYTES, json_number_value(value)).text);
    else if (json_is_number(value))
        text_add(out, "%.12g", json_number_value(value));
}

struct origin {
    const char *layer;
    const char *needed_layer; /* in the other stack, for this fact's absence to count */
    const char *disk;         /* or NULL, for a fact of something else */
};

static struct origin origin_of(const json_t *entry, const char *needed_layer)
{
    const char *layer = json_get_text(entry, "kind");
    return (struct origin){layer, needed_layer ? needed_layer : layer,
                           strcmp(layer, "disk") == 0 ? json_get_text(entry, "name") : NULL};
}

/*
 * A fact is a set of spellings, kept as an object's keys: an array's members may disagree.
 * A spelling remembers its disk while only one has it.
 */
static void note_fact(json_t *facts, struct origin origin, const char *key, const json_t *value)
{
    struct text name = {0}, spelling = {0};
    const char *unit = strstr(key, "_bytes");
    spell_value(key, value, &spelling);
    text_add(&name, "%s%s", origin.layer, *origin.layer ? ": " : "");
    text_add_bytes(&name, key, unit ? (size_t)(unit - key) : strlen(key));
    json_t *set = json_object_get(facts, text_string(&name));
    const char *disk = json_object_get(set, text_string(&spelling)) ? NULL : origin.disk;
    if (spelling.length > 0)
        json_put(set ? set : json_put(facts, text_string(&name), json_object()),
                 text_string(&spelling),
                 json_pack("{ss so}", "needs", origin.needed_layer, "disk", json_text(disk)));
    text_free(&name);
    text_free(&spelling);
}

static void note_all(json_t *facts, struct origin origin, json_t *settings)
{
    const char *key;
    json_t *value;
    json_object_foreach(settings, key, value) note_fact(facts, origin, key, value);
}

static void note_parameters(json_t *facts, const json_t *entry)
{
    note_all(facts, (struct origin){PARAMETER, SETTING}, json_object_get(entry, "parameters"));
}

/* Not recorded by the releases that recorded no settings. */
static bool is_recent(const char *layer, const char *key)
{
    static const char *const link_keys[] = {"transfer_mode", "link_errors", NULL};
    return text_starts_with(key, "discard") || text_starts_with(key, "controller") ||
           text_is_among(key, link_keys) ||
           (strcmp(layer, "dm") == 0 &&
            (!strcmp(key, "type") || !strcmp(key, "level") || !strcmp(key, "members")));
}

static void note_entry(json_t *facts, json_t *entry, bool with_settings)
{
    const char *layer = json_get_text(entry, "kind"), *key;
    json_t *value, *settings = with_settings ? json_object_get(entry, "settings") : NULL;
    const struct origin whole_stack = {"", ""};
    note_fact(facts, whole_stack, LAYERS, json_object_get(entry, "kind"));
    if (strcmp(layer, "filesystem") == 0)
        note_fact(facts, whole_stack, layer, json_object_get(entry, "name"));
    json_object_foreach(entry, key, value) if (!is_incidental(layer, key) &&
                                               (with_settings || !is_recent(layer, key)))
        note_fact(facts, origin_of(entry, NULL), key, value);
    json_object_foreach(settings, key, value) if (!json_object_get(entry, key) &&
                                                  strcmp(key, "stripe_cache_size") != 0)
        note_fact(facts, origin_of(entry, SETTING), key, value);
    note_parameters(facts, entry);
}

static json_t *gather_facts(const struct graph *graph, bool with_settings)
{
    json_t *facts = json_object();
    EACH_NODE (node, graph->nodes) {
        if (node->kind == NODE_FILE || node->hidden)
            continue;
        note_entry(facts, node->facts, with_settings);
        note_entry(facts, node->controller.driver_facts, with_settings);
        note_entry(facts, node->controller.pci_facts, false);
    }
    return facts;
}

static json_t *gather_settings(const struct graph *graph)
{
    json_t *facts = json_object();
    EACH_NODE (node, graph->nodes) {
        if (node->hidden)
            continue;
        note_all(facts, origin_of(node->facts, SETTING), json_object_get(node->facts, "settings"));
        note_parameters(facts, node->controller.driver_facts);
    }
    return facts;
}

/* Results of earlier releases have none. */
static bool has_settings(const struct graph *graph)
{
    EACH_NODE (node, graph->nodes)
        if (json_object_get(node->facts, "settings"))
            return true;
    return false;
}

static bool lacks_its_layer(const json_t *facts, json_t *set)
{
    const char *layer = json_get_text(json_object_iter_value(json_object_iter(set)), "needs");
    return *layer && !json_object_get(json_object_get(facts, LAYERS), layer);
}

/* The whole stack's facts come first. Sorting also hides how a saved file ordered its keys. */
static int by_layer_and_name(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const int layered = (strchr(a, ':') != NULL) - (strchr(b, ':') != NULL);
    return layered ? layered : strcmp(a, b);
}

/* Whichever disks have them: their names may change at each boot. */
static bool spell_alike(json_t *set, const json_t *other)
{
    for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
        if (!json_object_get(other, json_object_iter_key(at)))
            return false;
    return json_object_size(set) == json_object_size(other);
}

static size_t list_differing(json_t *const facts[2], const char **names)
{
    size_t count = 0;
    for (size_t side = 0; side < 2; side++) {
        const char *name;
        json_t *set;
        json_object_foreach(facts[side], name, set)
        {
            const json_t *opposite = json_object_get(facts[!side], name);
            if (opposite ? side == 0 && !spell_alike(set, opposite)
                         : !lacks_its_layer(facts[!side], set))
                names[count++] = name;
        }
    }
    qsort(names, count, sizeof *names, by_layer_and_name);
    return count;
}

static const char *join(json_t *set, struct text *joined)
{
    for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at)) {
        const char *disk = json_get_text(json_object_iter_value(at), "disk");
        text_add_item(joined, "%s", json_object_iter_key(at));
        if (*disk && json_object_size(set) > 1)
            text_add(joined, " on %s", disk);
    }
    return set ? text_string(joined) : NULL;
}

/* Takes the facts. */
static size_t visit_differing(json_t *const facts[2], difference_visitor *visit, void *context)
{
    const char **names =
        must_allocate(json_object_size(facts[0]) + json_object_size(facts[1]) + 1, sizeof *names);
    const size_t count = list_differing(facts, names);
    for (size_t i = 0; i < count; i++) {
        struct text values[2] = {{0}};
        visit(context, names[i], join(json_object_get(facts[0], names[i]), &values[0]),
              join(json_object_get(facts[1], names[i]), &values[1]));
        text_free(&values[0]);
        text_free(&values[1]);
    }
    free(names);
    json_decref(facts[0]);
    json_decref(facts[1]);
    return count;
}

size_t graph_differences(const struct graph *first, const struct graph *second,
                         difference_visitor *visit, void *context)
{
    const bool settings = has_settings(first) && has_settings(second);
    json_t *const facts[2] = {gather_facts(first, settings), gather_facts(second, settings)};
    return visit_differing(facts, visit, context);
}

size_t graph_setting_differences(const struct graph *first, const struct graph *second,
                                 difference_visitor *visit, void *context)
{
    json_t *const facts[2] = {gather_settings(first), gather_settings(second)};
    return visit_differing(facts, visit, context);
}
