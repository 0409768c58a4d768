/* What the files of this directory share while they build a graph. */
#ifndef STRATA_DRIVERS_GRAPH_BUILDER_H
#define STRATA_DRIVERS_GRAPH_BUILDER_H

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/graph/graph.h"
#include "drivers/graph/paths.h"
#include "drivers/target/device.h"

#define WORD_BYTES 128 /* room for one attribute */
#define DEPTH_LIMIT 32

struct builder {
    struct graph *graph;
    uint32_t depth;
    const struct node *node; /* the one being described, to which a slowdown is put down */
    struct path_table paths;
    json_t *links; /* names.c: by the kernel's name, each an array */
};

/* node.c: nodes, edges and entries. */

struct graph *graph_new(enum graph_detail detail);
struct node *node_add(struct graph *graph, enum node_kind kind, const char *name, const char *sysfs,
                      const char *path);
struct edge *edge_add(struct node *upper, struct node *lower, enum edge_role role); /* takes NULL */
void node_list_add(struct node_list *list, struct node *node);
const char *node_kind_name(enum node_kind kind);
bool state_is_offline(const char *state);

json_t *entry_new(const char *kind, const char *name);

/* Adds a clause to the entry's summary. */
void entry_say(json_t *entry, const char *format, ...) PRINTF_LIKE(2, 3);

/* Copy an attribute to `key`, if it is there, and return it: "" or 0 if not. */
const char *entry_copy_text(json_t *entry, const char *key, const char *directory,
                            const char *name);
uint64_t entry_copy_number(json_t *entry, const char *key, const char *directory, const char *name,
                           uint64_t scale);

uint64_t entry_count(const json_t *entry, const char *key); /* 0 if there is none */
const char *entry_name(const json_t *entry);

/* Cuts the last component off a directory of sysfs. False at the top of the device tree. */
bool climb(char directory[PATH_MAX]);

/* The nearest directory, itself included, that is named `prefix` and then a digit. */
bool find_ancestor(const char *directory, const char *prefix, char found[PATH_MAX]);

/* slowdowns.c and stripe.c. Of several layers, the worst state stands. A slowdown is a sentence. */

void note_cost(struct builder *builder, enum cost cost, enum cost_state state);
void note_slowdown(struct builder *builder, enum cost cost, const char *format, ...)
    PRINTF_LIKE(3, 4);
void check_write_cache(struct builder *builder, const struct node *disk);
void check_stripe_cache(struct builder *builder, const struct node *node);

/* These two are for a device at the top, once the graph is whole. */
void check_read_ahead(struct builder *builder, const struct node *top);
void check_stripe(struct builder *builder, const struct node *top);

/* The facts of one block device: names.c, settings.c, volume.c, disk.c and controller.c. */

void describe_names(struct builder *builder, struct node *node);
void describe_serial(struct builder *builder, struct node *node);
void describe_settings(struct node *node);
char *cut_to_choice(char *offer); /* "none [bfq] kyber" gives "bfq" */
void describe_queue(struct builder *builder, struct node *node);
void describe_partition(struct builder *builder, struct node *node);
void describe_dm(struct builder *builder, struct node *node);
void describe_md(struct node *node);
void describe_loop(struct node *node);
void describe_disk(struct builder *builder, struct node *node);
void describe_controller(struct builder *builder, struct node *node);

/* members.c: the roles and states of a volume's edges, and its condition. */
void describe_md_members(struct builder *builder, struct node *array);
void describe_dm_members(struct builder *builder, struct node *volume);
void describe_nvme_paths(json_t *entry, const char *device);

/* fault.c: how full a snapshot or a thin pool is; and, last of all, the sentence for any fault. */
struct dm_words;
void describe_space(struct builder *builder, struct node *volume, const struct dm_words *status);
void describe_fault(struct builder *builder, const struct node *node);

/* link.c and ata_link.c. `device` is the disk's device directory. */

/* By an ATA drive's IDENTIFY data. */
struct ata_abilities {
    double gbps; /* of its fastest SATA link */
    bool dma;
    uint8_t udma_modes; /* a bit for each */
};
void describe_disk_link(struct builder *builder, struct node *disk, const char *device,
                        struct ata_abilities can);
void describe_ata_link(struct builder *builder, struct node *disk, const char *port,
                       const char *device, struct ata_abilities can);
double read_speed(const char *directory, const char *name);
void set_serial_link(struct node *disk, const char *type, double gbps, double max_gbps);
void set_link_errors(struct builder *builder, struct node *disk, uint64_t errors,
                     uint64_t flagged_from);
void describe_pcie_link(struct builder *builder, json_t *entry, const char *directory);

/* devices.c: adds a device at the top of graph->devices, and those under it. Neighbours go last. */
void devices_add_top(struct graph *graph, struct node *top);
void devices_find_neighbours(struct graph *graph);

#endif
