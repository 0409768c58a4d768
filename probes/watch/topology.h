/* What is watched: the targets' block graphs, joined and numbered for the tracer's tables. */
#ifndef STRATA_PROBES_WATCH_TOPOLOGY_H
#define STRATA_PROBES_WATCH_TOPOLOGY_H

#include "drivers/target/device.h"
#include "probes/watch/terms.h"

/* A whole block device. */
struct watched_level {
    const struct node *node;
    bool queued;                      /* it makes requests of bios, and has a queue for them */
    bool volume;                      /* it passes bios on to members */
    bool hidden_paths;                /* multipath NVMe: its requests are those of nameless disks */
    bool aside;                       /* under none of the paths, but on the same disks */
    uint8_t under[(NOWHERE + 7) / 8]; /* a bit for itself and for each level that it rests on */
};

/*
 * A way into a level: the whole device, or a partition. Bios arrive there in flows: those that
 * enter the watched stack, those of others, and those from each holder, a watched volume above.
 */
struct bdev {
    const struct node *node;
    uint8_t level, source;
    uint8_t holder_count, holders[HOLDERS_LIMIT];
    uint16_t first_flow;
};

/* A filesystem or a device that was named. Two paths on one filesystem are one source. */
struct source_path {
    const struct target *target;
    size_t target_index;
    uint32_t filesystem_number; /* of its superblock; 0 for a device */
    uint8_t whole_root;         /* that stands for all of its files, or NOWHERE */
};

/* A file or directory that was named. Only the calls under one are the workload. */
struct watched_root {
    const struct target *target;
    uint8_t source;
};

struct topology {
    size_t level_count, bdev_count, source_count, root_count, flow_count;
    bool whole_machine;                   /* no path was named */
    struct watched_level levels[NOWHERE]; /* each before those under it, within one source */
    struct bdev bdevs[NOWHERE];
    struct source_path sources[SOURCES_LIMIT];
    struct watched_root roots[NOWHERE];
    struct node lone_disks[SOURCES_LIMIT]; /* on a system with no graph, one for each source */
};

/* Start from {0}. It opens no disk, and keeps pointers into the target. */
bool topology_add(struct topology *topology, const struct target *target, size_t target_index,
                  struct error *error);

/* Adds the volumes that share the disks, as far as there is room. It keeps pointers to them. */
void topology_add_neighbours(struct topology *topology, const struct graph *machine);

/* Numbers the flows, after all has been added. */
void topology_finish(struct topology *topology);

/* The flow from a volume into a bdev, or -1 if it does not rest on that. */
int bdev_flow_from(const struct bdev *bdev, size_t volume);

size_t level_member_count(const struct topology *topology, size_t volume);

static inline bool level_rests_on(const struct topology *topology, size_t upper, size_t lower)
{
    return upper < topology->level_count &&
           topology->levels[upper].under[lower / 8] >> lower % 8 & 1;
}

/* With NOWHERE for `source`, any. */
bool source_rests_on(const struct topology *topology, size_t source, size_t level);

/* The one level that a volume comes down to through single members; it may be the volume. */
size_t level_bottom(const struct topology *topology, size_t level);

/* The index of the first target that rests on it. */
size_t level_target(const struct topology *topology, size_t level);

/* For a table, where node_title is too long: "vg/home (linear)", "sdb". */
struct node_title level_caption(const struct watched_level *level);

/* As the kernel writes it; 0 if the device has none. */
static inline uint32_t kernel_number(const struct node *node)
{
    return node->major << MINOR_BITS | node->minor;
}

#endif
