#include "drivers/graph/builder.h"

#include <string.h>

const struct graph *target_graph(const struct target *target)
{
    static const struct graph none;
    return target->device && target->device->graph ? target->device->graph : &none;
}

const struct node *graph_find(const struct graph *graph, const char *name)
{
    EACH_NODE (node, graph->nodes)
        if (node->kind >= NODE_PARTITION && strcmp(node->name, name) == 0)
            return node;
    return NULL;
}

/* The lowest, whose failure is the cause of those above it. */
const struct node *graph_failed_array(const struct graph *graph)
{
    const struct node *failed = NULL;
    EACH_NODE (node, graph->nodes)
        failed = node->array.failed ? node : failed;
    return failed;
}

bool node_rests_on(const struct node *upper, const struct node *lower)
{
    EACH_EDGE (edge, upper->whole->below)
        if (node_rests_on(edge->lower, lower))
            return true;
    return upper == lower || upper->whole == lower;
}

/* Several paths to one disk agree on its serial number; the members of an array do not. */
const struct node *node_sole_disk(const struct node *node)
{
    const struct node *sole = NULL;
    if (!node || node->whole->kind == NODE_LOOP)
        return NULL;
    if (node->whole->kind == NODE_DISK && !*node->whole->type)
        return node->whole;
    EACH_EDGE (edge, node->whole->below) {
        const struct node *disk = node_sole_disk(edge->lower);
        if (!disk ||
            (sole && disk != sole && (!*disk->serial || strcmp(disk->serial, sole->serial) != 0)))
            return NULL;
        sole = disk;
    }
    return sole;
}

struct edge *edge_numbered(const struct node *volume, const char *number)
{
    for (size_t i = 0; i < volume->below.count; i++) {
        char own[WORD_BYTES];
        const struct node *member = volume->below.at[i]->lower;
        text_format(own, sizeof own, "%u:%u", (unsigned)member->major, (unsigned)member->minor);
        if (strcmp(own, number) == 0)
            return volume->below.at[i];
    }
    return NULL;
}

const struct node_setting *node_setting(const struct node *node, const char *name)
{
    for (size_t i = 0; i < node->whole->setting_count; i++)
        if (strcmp(node->whole->settings[i].name, name) == 0)
            return &node->whole->settings[i];
    return NULL;
}

struct node_title node_title(const struct node *node)
{
    const struct node *whole = node->whole;
    const char *const parts[][2] = {
        {"", strcmp(node->label, node->name) != 0 ? node->name : ""},
        {"", strcmp(whole->type, "dm") != 0 ? whole->type : ""},
        {"serial ", whole->serial},
        {"bay ", whole->bay},
    };
    struct text more = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (*parts[i][1])
            text_add(&more, "%s%s%s", more.length ? ", " : " (", parts[i][0], parts[i][1]);
    struct node_title title;
    text_format(title.text, sizeof title.text, "%s%s%s", node->label, text_string(&more),
                more.length ? ")" : "");
    text_free(&more);
    return title;
}

struct node_title member_title(const struct edge *edge)
{
    const struct node *disk = node_sole_disk(edge->lower);
    return node_title(disk ? disk : edge->lower);
}
