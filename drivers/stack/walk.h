/* What the files of this directory share while they walk down a stack. */
#ifndef STRATA_DRIVERS_STACK_WALK_H
#define STRATA_DRIVERS_STACK_WALK_H

#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/device.h"
#include "drivers/paths.h"

#define WORD_BYTES 128 /* room for one attribute */

struct walk {
    json_t *stack;
    json_t *slowdowns;
    bool briefly;
    bool counting; /* adds the counts of errors, which describe no setup */
    struct path_table paths;
};

/* entry.c: building entries. */

json_t *entry_add(struct walk *walk, uint32_t depth, const char *kind, const char *name);

/* Adds a clause to the entry's summary. */
void entry_say(json_t *entry, const char *format, ...) PRINTF_LIKE(2, 3);

/* Copy an attribute to `key`, if it is there, and return it: "" or 0 if not. */
const char *entry_copy_text(json_t *entry, const char *key, const char *directory,
                            const char *name);
uint64_t entry_copy_number(json_t *entry, const char *key, const char *directory, const char *name,
                           uint64_t scale);

uint64_t entry_count(const json_t *entry, const char *key); /* 0 if there is none */
const char *entry_name(const json_t *entry);
void note_slowdown(struct walk *walk, const char *format, ...) PRINTF_LIKE(2, 3);

/* Cuts the last component off a directory of sysfs. False at the top of the device tree. */
bool climb(char directory[PATH_MAX]);

/* The nearest directory, itself included, that is named `prefix` and then a digit. */
bool find_ancestor(const char *directory, const char *prefix, char found[PATH_MAX]);

/* volume.c and disk.c: the facts of one block device, given its entry and its directory. */

void describe_queue(struct walk *walk, json_t *entry, const char *directory);
void describe_partition(struct walk *walk, json_t *entry, const char *directory);
void describe_dm(struct walk *walk, json_t *entry, const char *directory);
void describe_md(json_t *entry, const char *directory);
void describe_loop(json_t *entry, const char *directory);
void describe_disk(struct walk *walk, json_t *entry, const char *directory);

/* members.c. `index` is that of a volume's entry, which its members' entries already follow. */
void describe_md_members(struct walk *walk, size_t index, const char *directory);
void describe_dm_members(struct walk *walk, size_t index, const char *directory);
void describe_nvme_paths(json_t *entry, const char *device);

/* controller.c: adds the driver and the PCI device under a disk. */
void add_controller(struct walk *walk, uint32_t depth, const char *disk_directory);

/* link.c. `device` is the disk's device directory; `ata_gbps` the drive's own limit, or 0. */
void describe_disk_link(struct walk *walk, json_t *entry, const char *device, double ata_gbps);
void describe_pcie_link(struct walk *walk, json_t *entry, const char *directory);

#endif
