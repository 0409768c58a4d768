/* Making nodes, edges and their entries, and moving about in sysfs. */
#include "drivers/graph/builder.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/graph/slowdowns.h"

#define SENTENCE_BYTES 512

struct graph *graph_new(enum graph_detail detail)
{
    struct graph *graph = must_allocate(1, sizeof *graph);
    *graph = (struct graph){detail, .slowdowns = json_array()};
    return graph;
}

static void free_strings(char **strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
}

static void free_node(struct node *node)
{
    for (size_t i = 0; i < node->below.count; i++)
        free(node->below.at[i]);
    for (size_t i = 0; i < node->setting_count; i++) {
        const struct node_setting *setting = &node->settings[i];
        free_strings((char *[]){setting->name, setting->path, setting->value, setting->offer}, 4);
    }
    free_strings(node->other_paths, node->other_path_count);
    json_decref(node->facts);
    json_decref(node->controller.driver_facts);
    json_decref(node->controller.pci_facts);
    void *const blocks[] = {node->below.at,
                            node->above.at,
                            node->settings,
                            node->other_paths,
                            node->sysfs,
                            node->path,
                            node};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    for (size_t i = 0; i < graph->nodes.count; i++)
        free_node(graph->nodes.at[i]);
    free_strings(graph->neighbours, graph->neighbour_count);
    json_decref(graph->slowdowns);
    for (size_t i = 0; i < graph->found_count; i++)
        free(graph->found[i].sentence);
    free(graph->found);
    free(graph->neighbours);
    free(graph->nodes.at);
    free(graph->devices.at);
    free(graph);
}

const char *node_kind_name(enum node_kind kind)
{
    static const char *const names[] = {"filesystem", "file", "partition", "dm",
                                        "md",         "loop", "disk"};
    return names[kind];
}

bool state_is_offline(const char *state)
{
    return strstr(state, "offline") || strcmp(state, "dead") == 0;
}

void node_list_add(struct node_list *list, struct node *node)
{
    list->at = must_resize(list->at, list->count + 1, sizeof(struct node *));
    list->at[list->count++] = node;
}

struct node *node_add(struct graph *graph, enum node_kind kind, const char *name, const char *sysfs,
                      const char *path)
{
    struct node *node = must_allocate(1, sizeof *node);
    *node = (struct node){kind, .sysfs = must_copy(sysfs), .path = must_copy(path), .whole = node,
                          .facts = entry_new(node_kind_name(kind), name)};
    text_format(node->name, sizeof node->name, "%s", name);
    text_format(node->label, sizeof node->label, "%s", name);
    node_list_add(&graph->nodes, node);
    return node;
}

static void edges_add(struct edges *edges, struct edge *edge)
{
    edges->at = must_resize(edges->at, edges->count + 1, sizeof(struct edge *));
    edges->at[edges->count++] = edge;
}

struct edge *edge_add(struct node *upper, struct node *lower, enum edge_role role)
{
    if (!lower)
        return NULL;
    struct edge *edge = must_allocate(1, sizeof *edge);
    *edge = (struct edge){upper, lower, role, .slot = -1};
    edges_add(&upper->below, edge);
    edges_add(&lower->above, edge);
    return edge;
}

json_t *entry_new(const char *kind, const char *name)
{
    json_t *entry = json_object();
    json_put(entry, "kind", json_text(kind));
    json_put(entry, "name", json_text(name));
    json_put(entry, "summary", json_text(""));
    return entry;
}

void entry_say(json_t *entry, const char *format, ...)
{
    char clause[SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    const char *before = json_get_text(entry, "summary");
    if (*clause)
        json_put(entry, "summary", json_textf("%s%s%s", before, *before ? ", " : "", clause));
}

const char *entry_copy_text(json_t *entry, const char *key, const char *directory, const char *name)
{
    char text[PATH_MAX];
    if (sysfs_text(directory, name, text, sizeof text) && *text)
        json_put(entry, key, json_text(text));
    return json_get_text(entry, key);
}

uint64_t entry_copy_number(json_t *entry, const char *key, const char *directory, const char *name,
                           uint64_t scale)
{
    const uint64_t number = sysfs_number(directory, name, UINT64_MAX);
    if (number > INT64_MAX / scale)
        return 0;
    json_put(entry, key, json_count(number * scale));
    return number * scale;
}

uint64_t entry_count(const json_t *entry, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(entry, key));
}

const char *entry_name(const json_t *entry)
{
    return json_get_text(entry, "name");
}

bool climb(char directory[PATH_MAX])
{
    char *slash = strrchr(directory, '/');
    if (!slash || slash == directory)
        return false;
    *slash = '\0';
    return strcmp(sysfs_name(directory), "devices") != 0;
}

bool find_ancestor(const char *directory, const char *prefix, char found[PATH_MAX])
{
    text_format(found, PATH_MAX, "%s", directory);
    do {
        const char *name = sysfs_name(found);
        if (text_starts_with(name, prefix) && isdigit((unsigned char)name[strlen(prefix)]))
            return true;
    } while (climb(found));
    return false;
}
