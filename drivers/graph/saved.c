/* A graph as the "stack" of a result, and back. */
#include "drivers/graph/builder.h"

#include <string.h>

#include "drivers/graph/array.h"

#define ENTRIES_LIMIT 1024

static json_t *push_entry(json_t *stack, uint32_t depth, json_t *facts)
{
    json_t *entry = json_push(stack, json_object());
    json_put(entry, "depth", json_count(depth));
    json_object_update(entry, facts);
    return entry;
}

static void add_membership(json_t *entry, const struct edge *edge, enum graph_detail detail)
{
    json_put(entry, "member_state", json_text(member_state_name(edge->state)));
    if (edge->state != MEMBER_ACTIVE)
        entry_say(entry, "%s",
                  edge->state == MEMBER_FAILED ? "FAILED" : member_state_name(edge->state));
    if (edge->bad_bytes > 0) {
        json_put(entry, "bad_bytes", json_count(edge->bad_bytes));
        entry_say(entry, "%s of bad blocks", show_bytes(edge->bad_bytes).text);
    }
    if (edge->role == ROLE_PATH)
        json_put(entry, "is_path", json_true());
    if (detail == GRAPH_SNAPSHOT && (edge->role == ROLE_PATH || edge->upper->kind == NODE_MD))
        json_put(entry, edge->role == ROLE_PATH ? "path_failures" : "corrected_reads",
                 json_count(edge->errors));
}

/* `way` is the edge that leads to it, if any. */
static void add_branch(json_t *stack, const struct graph *graph, const struct node *node,
                       const struct edge *way, uint32_t depth)
{
    const struct disk_controller *controller = &node->controller;
    if (node->hidden || json_array_size(stack) >= ENTRIES_LIMIT)
        return;
    if (node->kind != NODE_FILE) {
        json_t *entry = push_entry(stack, depth++, node->facts);
        if (way && way->stated)
            add_membership(entry, way, graph->detail);
    }
    if (node->whole != node)
        add_branch(stack, graph, node->whole, NULL, depth);
    if (controller->driver_facts)
        push_entry(stack, depth, controller->driver_facts);
    if (controller->pci_facts)
        push_entry(stack, depth + (controller->driver_facts != NULL), controller->pci_facts);
    EACH_EDGE (edge, node->below)
        add_branch(stack, graph, edge->lower, edge, depth);
}

json_t *graph_to_json(const struct graph *graph)
{
    json_t *stack = json_array();
    if (graph->root)
        add_branch(stack, graph, graph->root, NULL, 0);
    return stack;
}

static void load_edge(struct node *upper, struct node *lower, const json_t *entry)
{
    if (upper->kind == NODE_PARTITION) {
        upper->whole = lower;
        return;
    }
    struct edge *edge =
        edge_add(upper, lower, json_object_get(entry, "is_path") ? ROLE_PATH : ROLE_DATA);
    edge->errors = entry_count(entry, "path_failures") + entry_count(entry, "corrected_reads");
    for (enum member_state state = MEMBER_ACTIVE; state <= MEMBER_JOURNAL; state++) {
        if (strcmp(json_get_text(entry, "member_state"), member_state_name(state)) == 0) {
            edge->stated = true;
            edge->state = state;
        }
    }
}

static struct node *load_node(struct graph *graph, const json_t *entry)
{
    enum node_kind kind = NODE_FILESYSTEM;
    while (kind < NODE_DISK && strcmp(json_get_text(entry, "kind"), node_kind_name(kind)) != 0)
        kind++;
    struct node *node = node_add(graph, kind, entry_name(entry), "", "");
    json_object_update(node->facts, (json_t *)entry);
    text_format(node->model, sizeof node->model, "%s", json_get_text(entry, "model"));
    text_format(node->serial, sizeof node->serial, "%s", json_get_text(entry, "serial"));
    node->size_bytes = entry_count(entry, "size_bytes");
    node->start_bytes = entry_count(entry, "start_bytes");
    node->queue.device_depth = entry_count(entry, "queue_depth");
    node->queue.requests = entry_count(entry, "nr_requests");
    text_format(node->link.mode, sizeof node->link.mode, "%s",
                json_get_text(entry, "transfer_mode"));
    node->offline = state_is_offline(json_get_text(entry, "state"));
    node->array.degraded = (uint32_t)entry_count(entry, "degraded");
    array_set_action(&node->array, json_get_text(entry, "sync_action"), "");
    return node;
}

struct graph *graph_load(const json_t *stack)
{
    struct graph *graph = graph_new(GRAPH_FULL);
    struct node *above[2 * DEPTH_LIMIT] = {0}, *node = NULL;
    for (size_t i = 0; i < min_u64(json_array_size(stack), 2 * ENTRIES_LIMIT); i++) {
        const json_t *entry = json_array_get(stack, i);
        const uint64_t depth = min_u64(entry_count(entry, "depth"), COUNT_OF(above) - 1);
        const bool pci = json_text_is(entry, "kind", "pci");
        if (pci || json_text_is(entry, "kind", "driver")) {
            json_t **facts = !node ? NULL
                             : pci ? &node->controller.pci_facts
                                   : &node->controller.driver_facts;
            if (facts && !*facts)
                *facts = json_deep_copy(entry);
            continue;
        }
        above[depth] = node = load_node(graph, entry);
        if (depth > 0 && above[depth - 1])
            load_edge(above[depth - 1], node, entry);
    }
    graph->root = graph->nodes.count ? graph->nodes.at[0] : NULL;
    return graph;
}
