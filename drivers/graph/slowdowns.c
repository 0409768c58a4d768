/* The list of what costs speed, and the rules for read-ahead and write caches. */
#include "drivers/graph/slowdowns.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "drivers/graph/builder.h"

#define SMALL_READ_AHEAD_KIB 32
#define USUAL_READ_AHEAD_KIB 128

void note_cost(struct builder *builder, enum cost cost, enum cost_state state)
{
    if (state > builder->graph->costs[cost])
        builder->graph->costs[cost] = state;
}

/* The members of an array often share a controller, whose faults are worth telling once. */
void note_slowdown(struct builder *builder, enum cost cost, const char *format, ...)
{
    struct graph *graph = builder->graph;
    struct text sentence = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&sentence, format, arguments);
    va_end(arguments);

    note_cost(builder, cost, COST_FOUND);
    json_push_once(graph->slowdowns, json_text(sentence.bytes));
    graph->found = must_resize(graph->found, graph->found_count + 1, sizeof *graph->found);
    graph->found[graph->found_count++] = (struct slowdown){cost, builder->node, sentence.bytes};
}

const struct slowdown *graph_slowdown(const struct graph *graph, enum cost kind,
                                      const struct node *top)
{
    for (size_t i = 0; i < graph->found_count; i++)
        if (graph->found[i].kind == kind && (!top || node_rests_on(top, graph->found[i].node)))
            return &graph->found[i];
    return NULL;
}

bool say_slowdown(const struct graph *graph, enum cost kind, const struct node *top,
                  struct text *text)
{
    const struct slowdown *slowdown = graph_slowdown(graph, kind, top);
    if (slowdown)
        text_add(text, " %s", slowdown->sentence);
    return slowdown;
}

/* Only the topmost device's setting counts, and btrfs has one of its own. */
void check_read_ahead(struct builder *builder, const struct node *top)
{
    const struct node *whole = builder->node = top->whole;
    const uint64_t kib = entry_count(whole->facts, "read_ahead_kb");
    EACH_EDGE (edge, top->above)
        if (strcmp(edge->upper->name, "btrfs") == 0)
            return;
    if (!json_object_get(whole->facts, "read_ahead_kb"))
        return;
    note_cost(builder, COST_READ_AHEAD, COST_CLEAR);
    if (kib <= SMALL_READ_AHEAD_KIB)
        note_slowdown(builder, COST_READ_AHEAD,
                      "Read-ahead is %s on %s (read_ahead_kb=%u), so buffered reads wait for one "
                      "small request after another: try read_ahead_kb=%d.",
                      kib ? "small" : "off", whole->label, (unsigned)kib, USUAL_READ_AHEAD_KIB);
}

/*
 * RAID cards, storage servers, hypervisors, USB bridges and SAS flash say "write through" of a
 * cache that is safe without flushes, or that they do not show. A drive that tells its rpm is real.
 */
static bool may_hide_its_cache(const struct node *disk, const char *device)
{
    static const char *const places[] = {"rport-", "session", "usb"};
    static const char *const drivers[] = {"hpsa",       "smartpqi",   "mpi3mr",
                                          "vmw_pvscsi", "hv_storvsc", NULL};
    char found[PATH_MAX];
    if (disk->rpm > 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (find_ancestor(device, places[i], found))
            return true;
    return text_is_among(disk->controller.driver, drivers) || disk->controller.is_raid ||
           text_starts_with(disk->model, "VMware") ||
           (strcmp(disk->link.type, "SAS") == 0 &&
            json_is_false(json_object_get(disk->facts, "rotational")));
}

/* cache_type is what the disk said. queue/write_cache can be overwritten, to drop flushes. */
void check_write_cache(struct builder *builder, const struct node *disk)
{
    char device[PATH_MAX], name[2 * WORD_BYTES], type[WORD_BYTES], vendor[WORD_BYTES];
    if (!sysfs_resolve(disk->sysfs, "device", device))
        return;
    text_format(name, sizeof name, "scsi_disk/%s/cache_type", sysfs_name(device));
    sysfs_text(device, "vendor", vendor, sizeof vendor);
    if (!sysfs_text(device, name, type, sizeof type) ||
        (strcmp(vendor, "ATA") != 0 && may_hide_its_cache(disk, device)))
        return;
    note_cost(builder, COST_WRITE_CACHE, COST_CLEAR);
    if (!text_starts_with(type, "write back"))
        note_slowdown(builder, COST_WRITE_CACHE,
                      "The write cache of %s is off (cache_type=%s): each write waits for the "
                      "medium.",
                      disk->label, type);
}
