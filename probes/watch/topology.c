#include "probes/watch/topology.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "drivers/map/dm_query.h"

static uint32_t number_of(const char *sysfs)
{
    char text[32], *rest;
    if (!sysfs_text(sysfs, "dev", text, sizeof text))
        return 0;
    const unsigned long major_part = strtoul(text, &rest, 10);
    return *rest == ':' ? (uint32_t)(major_part << MINOR_BITS | strtoul(rest + 1, NULL, 10)) : 0;
}

/* Without root the table cannot be asked for, but cryptsetup signs its volumes. */
static void find_kind(struct level *level)
{
    if (!sysfs_has(level->sysfs, "dm")) {
        sysfs_text(level->sysfs, "md/level", level->kind, sizeof level->kind);
        return;
    }
    struct dm_lines status = {0};
    char uuid[160];
    sysfs_text(level->sysfs, "dm/uuid", uuid, sizeof uuid);
    dm_query(level->sysfs, DM_STATUS, &status);
    text_format(level->kind, sizeof level->kind, "%s",
                status.count > 0                       ? status.at->type
                : text_starts_with(uuid, "CRYPT-LUKS") ? "crypt"
                                                       : "");
    dm_lines_free(&status);
}

static uint8_t level_for(struct topology *topology, const struct lower_device *device)
{
    for (size_t i = 0; i < topology->level_count; i++)
        if (strcmp(topology->levels[i].sysfs, device->disk_sysfs) == 0)
            return (uint8_t)i;
    const char *sysfs = device->disk_sysfs;
    struct level *level = &topology->levels[topology->level_count];
    *level = (struct level){
        .sysfs = sysfs,
        .number = number_of(sysfs),
        .hidden_paths = !device->bottom && strstr(sysfs, "/nvme-subsystem/"),
        .timeout_ns = sysfs_number(sysfs, "queue/io_timeout", 0) * NS_PER_MS,
    };
    level->queued = sysfs_has(sysfs, "mq") || level->hidden_paths;
    level->volume = !device->bottom && !level->queued;
    text_format(level->name, sizeof level->name, "%s", sysfs_name(sysfs));
    find_kind(level);
    return (uint8_t)topology->level_count++;
}

static struct port *find_port(struct topology *topology, const char *sysfs)
{
    for (size_t i = 0; i < topology->port_count; i++)
        if (strcmp(topology->ports[i].device.sysfs, sysfs) == 0)
            return &topology->ports[i];
    return NULL;
}

static struct port *port_for(struct topology *topology, const struct lower_device *device)
{
    struct port *port = find_port(topology, device->sysfs);
    if (port || topology->port_count == NOWHERE)
        return port;
    port = &topology->ports[topology->port_count++];
    *port = (struct port){.device = *device,
                          .number = number_of(device->sysfs),
                          .level = level_for(topology, device),
                          .source = NOWHERE};
    return port;
}

/* A partition's disk gets a port too: its other partitions compete for it. */
static bool add_devices(struct topology *topology, const struct lower_devices *lower,
                        struct error *error)
{
    for (const struct lower_device *device = lower->at; device < lower->at + lower->count;
         device++) {
        struct lower_device whole = *device;
        whole.sysfs = whole.disk_sysfs;
        struct port *port = port_for(topology, device);
        if (!port || !port_for(topology, &whole))
            return fail_limit(error, "more than %d devices lie under these paths: watch fewer",
                              NOWHERE);
        if (device->depth == 0)
            port->source = (uint8_t)topology->source_count;
    }
    return true;
}

/* Where there is no sysfs, the target's own counters stand for one disk. */
static bool add_named_disk(struct topology *topology, const struct target *target,
                           struct error *error)
{
    struct device_counters counters = {0};
    if (target->read_counters)
        target->read_counters(target, &counters);
    if (!counters.known)
        return fail(error, STATUS_UNAVAILABLE, "path",
                    "no block device is known under %s%s%s, so there is nothing to watch: name a "
                    "disk, or a path on one",
                    target->path, *target->device->filesystem ? ", which is on " : "",
                    target->device->filesystem);
    struct level *level = &topology->levels[topology->level_count];
    const char *disk = json_get_text(target->device->facts, "disk");
    text_format(level->name, sizeof level->name, "%s", *disk ? disk : target->path);
    level->queued = true;
    topology->ports[topology->port_count++] = (struct port){
        .level = (uint8_t)topology->level_count++, .source = (uint8_t)topology->source_count};
    return true;
}

/* Whether it is watched already. A filesystem tells more than the device under it. */
static bool merge_source(struct topology *topology, const struct source_path *source)
{
    const struct device *device = source->target->device;
    for (size_t i = 0; i < topology->source_count; i++) {
        struct source_path *known = &topology->sources[i];
        const struct device *other = known->target->device;
        if (device->lower.count > 0 ? strcmp(other->sysfs, device->sysfs) != 0
                                    : strcmp(json_get_text(other->facts, "disk"),
                                             json_get_text(device->facts, "disk")) != 0)
            continue;
        if (!known->filesystem_number && source->filesystem_number)
            *known = *source;
        return true;
    }
    return false;
}

bool topology_add(struct topology *topology, const struct target *target, size_t target_index,
                  struct error *error)
{
    const struct device *device = target->device;
    const struct source_path source = {
        target, target_index,
        target->kind == TARGET_DISK ? 0 : kernel_number_of_filesystem(device)};
    if (merge_source(topology, &source))
        return true;
    if (topology->source_count == SOURCES_LIMIT)
        return fail_limit(error, "the limit is %d filesystems or devices in one watch",
                          SOURCES_LIMIT);
    if (!(device->lower.count > 0 ? add_devices(topology, &device->lower, error)
                                  : add_named_disk(topology, target, error)))
        return false;
    topology->sources[topology->source_count++] = source;
    return true;
}

static void link_members(struct topology *topology, size_t volume)
{
    struct sysfs_list members = {0};
    sysfs_list(topology->levels[volume].sysfs, "slaves", &members);
    for (size_t i = 0; i < members.count; i++) {
        struct port *port = find_port(topology, members.paths[i]);
        if (!port || port->holder_count == HOLDERS_LIMIT)
            continue;
        struct sysfs_list holders = {0};
        sysfs_list(members.paths[i], "holders", &holders);
        port->shared = holders.count > 1;
        sysfs_list_free(&holders);
        port->holders[port->holder_count++] = (uint8_t)volume;
    }
    sysfs_list_free(&members);
}

void topology_finish(struct topology *topology)
{
    for (size_t i = 0; i < topology->level_count; i++)
        if (topology->levels[i].sysfs)
            link_members(topology, i);
    for (struct port *port = topology->ports; port < topology->ports + topology->port_count;
         port++) {
        port->first_flow = (uint16_t)topology->flow_count;
        topology->flow_count += FLOW_FIRST_HOLDER + (size_t)port->holder_count;
    }
}

int port_flow_from(const struct port *port, size_t volume)
{
    for (int i = 0; i < port->holder_count; i++)
        if (port->holders[i] == volume)
            return port->first_flow + FLOW_FIRST_HOLDER + i;
    return -1;
}

size_t level_member_count(const struct topology *topology, size_t volume)
{
    size_t count = 0;
    for (size_t i = 0; i < topology->port_count; i++)
        count += port_flow_from(&topology->ports[i], volume) >= 0;
    return count;
}

struct level_title level_title(const struct level *level)
{
    struct level_title title;
    text_format(title.text, sizeof title.text, *level->kind ? "%s (%s)" : "%s", level->name,
                level->kind);
    return title;
}
