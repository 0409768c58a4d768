/* The block layer's own account of the traffic of the devices under a target. */
#include "drivers/graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/os/sysfs.h"

static struct device_counters read_stat(const char *directory)
{
    uint64_t fields[STAT_FIELDS];
    const bool known = sysfs_stat(directory, fields);
    return (struct device_counters){
        .known = known,
        .read_ios = fields[STAT_READS],
        .read_bytes = fields[STAT_READ_SECTORS] * SYSFS_SECTOR_BYTES,
        .read_ns = fields[STAT_READ_MS] * NS_PER_MS,
        .write_ios = fields[STAT_WRITES],
        .write_bytes = fields[STAT_WRITE_SECTORS] * SYSFS_SECTOR_BYTES,
        .write_ns = fields[STAT_WRITE_MS] * NS_PER_MS,
        .discard_ios = fields[STAT_DISCARDS],
        .discard_bytes = fields[STAT_DISCARD_SECTORS] * SYSFS_SECTOR_BYTES,
        .flushes = fields[STAT_FLUSHES],
        .flush_ns = fields[STAT_FLUSH_MS] * NS_PER_MS,
        .busy_ns = fields[STAT_BUSY_MS] * NS_PER_MS,
    };
}

static uint64_t moved_bytes(struct device_counters counters)
{
    return counters.read_bytes + counters.write_bytes;
}

/* With iostats off the counters stand still; but dm before Linux 6.3 counts all the same. */
static void read_counters(const char *own, const char *whole, struct device_counters *counters)
{
    const bool off = sysfs_number(whole, "queue/iostats", 1) == 0;
    *counters = off && !sysfs_has(whole, "dm") ? (struct device_counters){0} : read_stat(own);
    counters->may_be_off = off;
    if (counters->known && strcmp(own, whole) != 0) { /* flushes are never booked to a partition */
        const struct device_counters all = read_stat(whole);
        counters->flushes = all.flushes;
        counters->flush_ns = all.flush_ns;
    }
}

/* With iostats on, md books each request of dm's raid target to the volume, as dm has already. */
static void undo_double_count(struct device_counters *counters)
{
    uint64_t *const doubled[] = {&counters->read_ios,  &counters->read_bytes,  &counters->read_ns,
                                 &counters->write_ios, &counters->write_bytes, &counters->write_ns};
    for (size_t i = 0; i < COUNT_OF(doubled); i++)
        *doubled[i] /= 2;
}

void node_read_counters(const struct node *node, struct device_counters *counters)
{
    read_counters(node->sysfs, node->whole->sysfs, counters);
    if (node->kind == NODE_DM && strcmp(node->type, "raid") == 0 && !counters->may_be_off)
        undo_double_count(counters);
}

bool node_read_stat(const struct node *node, uint64_t fields[STAT_FIELDS])
{
    return sysfs_stat(node->sysfs, fields);
}

static uint64_t sum_of_numbers(const char *directory, const char *name)
{
    char text[64], *rest;
    sysfs_text(directory, name, text, sizeof text);
    const uint64_t first = strtoull(text, &rest, 0);
    return first + strtoull(rest, NULL, 0);
}

struct node_activity node_read_activity(const struct node *node)
{
    return (struct node_activity){
        sum_of_numbers(node->sysfs, "inflight"), sysfs_disk_errors(node->sysfs),
        sum_of_numbers(node->sysfs, "device/iotmo_cnt"),
        node->kind == NODE_DM && sysfs_number(node->sysfs, "dm/suspended", 0)};
}

static bool is_first_on_its_disk(const struct graph *graph, const struct node *device)
{
    EACH_NODE (earlier, graph->devices)
        if (earlier->whole == device->whole)
            return earlier == device;
    return false;
}

static uint64_t other_partitions_bytes(const struct graph *graph, const struct node *disk)
{
    uint64_t bytes = moved_bytes(read_stat(disk->sysfs));
    EACH_NODE (device, graph->devices)
        if (device->whole == disk)
            bytes -= moved_bytes(read_stat(device->sysfs));
    return bytes;
}

static uint64_t neighbour_bytes(const struct graph *graph)
{
    uint64_t bytes = 0;
    EACH_NODE (device, graph->devices)
        if (device->whole != device && !device->metadata && is_first_on_its_disk(graph, device))
            bytes += other_partitions_bytes(graph, device->whole);
    for (size_t i = 0; i < graph->neighbour_count; i++)
        bytes += moved_bytes(read_stat(graph->neighbours[i]));
    return bytes;
}

static uint64_t id_of(const char *name)
{
    uint64_t id = 0;
    while (*name)
        id = derive_key(id, (uint8_t)*name++);
    return id;
}

void graph_read_counters(const struct graph *graph, struct device_counters *counters)
{
    struct device_counters top = {.known = graph->devices.count > 0}, bottom = {.known = true};
    bool stacked = false;
    uint64_t disk_id = 0;
    EACH_NODE (device, graph->devices) {
        const bool holds_data = device->bottom && !device->metadata;
        struct device_counters one = {0};
        if (device->depth == 0 || holds_data)
            node_read_counters(device, &one);
        if (device->depth == 0)
            top = counters_sum(&top, &one);
        if (holds_data && !is_first_on_its_disk(graph, device))
            one.flushes = one.flush_ns = 0;
        if (holds_data) {
            bottom = counters_sum(&bottom, &one);
            disk_id = disk_id ? disk_id : id_of(device->whole->sysfs);
        }
        stacked = stacked || (holds_data && device->depth > 0);
    }
    *counters = stacked ? counters_of_stack(&top, &bottom) : top;
    counters->neighbour_bytes = neighbour_bytes(graph);
    counters->disk_id = disk_id;
}
