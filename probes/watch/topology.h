/* What is watched: the block devices under some paths, and how requests pass between them. */
#ifndef STRATA_PROBES_WATCH_TOPOLOGY_H
#define STRATA_PROBES_WATCH_TOPOLOGY_H

#include "drivers/device.h"
#include "probes/watch/terms.h"

/* A whole block device. */
struct level {
    char name[40];
    char kind[32];       /* of a volume: "crypt", "raid5" */
    const char *sysfs;   /* NULL on a system without */
    uint32_t number;     /* as the kernel writes it; 0 if it has none */
    bool queued;         /* it makes requests of bios, and has a queue for them */
    bool volume;         /* it passes bios on to members */
    bool hidden_paths;   /* multipath NVMe: its requests are those of nameless disks */
    uint64_t timeout_ns; /* after which the kernel gives up on a request; 0 if unknown */
};

/*
 * A way into a level: the device itself, or a partition. Bios arrive there in flows: those that
 * enter the watched stack, those of others, and those from each holder, a watched volume above.
 */
struct port {
    struct lower_device device;
    uint32_t number;
    uint8_t level, source;
    bool shared; /* volumes that are not watched may rest on it too */
    uint8_t holder_count, holders[HOLDERS_LIMIT];
    uint16_t first_flow;
};

/* A filesystem or a device that was named. Two paths on one filesystem are one source. */
struct source_path {
    const struct target *target;
    size_t target_index;
    uint32_t filesystem_number; /* of its superblock; 0 for a device */
};

struct topology {
    size_t level_count, port_count, source_count, flow_count;
    struct level levels[NOWHERE]; /* each before those under it, within one source */
    struct port ports[NOWHERE];
    struct source_path sources[SOURCES_LIMIT];
};

/* Start from {0}. It opens no disk, and keeps pointers into the target. */
bool topology_add(struct topology *topology, const struct target *target, size_t target_index,
                  struct error *error);

/* Numbers the flows, after the last topology_add. */
void topology_finish(struct topology *topology);

/* The flow from a volume into a port, or -1 if it does not rest on that. */
int port_flow_from(const struct port *port, size_t volume);

size_t level_member_count(const struct topology *topology, size_t volume);

/* "dm-1 (crypt)", "sdb". */
struct level_title {
    char text[80];
};
struct level_title level_title(const struct level *level);

/* Of the superblock under a file. btrfs and overlayfs give their files other numbers. */
uint32_t kernel_number_of_filesystem(const struct device *device);

#endif
