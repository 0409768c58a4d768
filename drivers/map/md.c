/* The map of an md array, from sysfs. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/map/address_map.h"
#include "drivers/os/sysfs.h"

#define MD_DISKS_LIMIT 4096

struct md_slot {
    struct leg leg;      /* no member if the slot is empty or out of sync */
    uint64_t size_bytes; /* that the array uses */
    bool write_mostly;
};

static const struct node *member_at(const struct node *array, const char *sysfs)
{
    EACH_EDGE (edge, array->below)
        if (strcmp(edge->lower->sysfs, sysfs) == 0)
            return edge->lower;
    return NULL;
}

static struct md_slot read_slot(const struct node *array, uint32_t index, uint64_t chunk_bytes)
{
    char directory[PATH_MAX], member[PATH_MAX], state[128];
    text_format(directory, sizeof directory, "%s/md/rd%u", array->sysfs, index);
    sysfs_text(directory, "state", state, sizeof state);
    if (!strstr(state, "in_sync") || !sysfs_resolve(directory, "block", member))
        return (struct md_slot){0};
    return (struct md_slot){
        {member_at(array, member), sysfs_number(directory, "offset", 0) * SYSFS_SECTOR_BYTES},
        round_down(sysfs_number(directory, "size", 0) * KIB, max_u64(chunk_bytes, 1)),
        strstr(state, "write_mostly") != NULL};
}

static void map_concatenation(struct address_map *map, const struct md_slot *slots, uint32_t disks)
{
    uint64_t start_bytes = 0;
    for (uint32_t i = 0; i < disks; i++) {
        map_add_linear(map, start_bytes, slots[i].size_bytes, slots[i].leg);
        start_bytes += slots[i].size_bytes;
    }
}

/* Moves the mirrors that md reads from to the front, and counts them. */
static uint32_t keep_read_mirrors(struct md_slot *slots, uint32_t disks)
{
    uint32_t kept = 0;
    for (int reluctant = 0; reluctant <= 1 && kept == 0; reluctant++)
        for (uint32_t i = 0; i < disks; i++)
            if (slots[i].leg.member && slots[i].write_mostly == reluctant)
                slots[kept++] = slots[i];
    return kept;
}

static void map_slots(struct address_map *map, struct md_slot *slots, uint32_t disks,
                      uint64_t chunk_bytes)
{
    const struct node *array = map->node->whole;
    const char *level = array->type;
    if (strcmp(level, "raid1") == 0)
        disks = keep_read_mirrors(slots, disks);
    bool complete = disks > 0, even = true;
    for (uint32_t i = 0; i < disks; i++) {
        complete &= slots[i].leg.member != NULL;
        even &= slots[i].size_bytes == slots[0].size_bytes;
    }

    struct stripe_layout layout;
    if (!complete) {
        map_drop(map, "it is degraded, so some of its data is on no member");
    } else if (strcmp(level, "linear") == 0) {
        map_concatenation(map, slots, disks);
    } else if (strcmp(level, "raid0") == 0 && !even) {
        map_drop(map, "strata cannot map a raid0 whose members differ in size");
    } else if (!layout_of_md(level, array->array.layout, disks, chunk_bytes, &layout)) {
        map_drop(map, "strata cannot map this layout of %s", level);
    } else {
        struct leg *legs = map_add_segment(map, 0, array->size_bytes, &layout);
        for (uint32_t i = 0; i < layout.legs; i++)
            legs[i] = slots[i].leg;
    }
}

void map_read_md(struct address_map *map)
{
    char reshape[32];
    const struct node *array = map->node->whole;
    if (sysfs_text(array->sysfs, "md/reshape_position", reshape, sizeof reshape) &&
        strcmp(reshape, "none") != 0) {
        map_drop(map, "it is being reshaped");
        return;
    }
    const uint64_t chunk_bytes = array->array.chunk_bytes;
    const uint32_t disks = (uint32_t)min_u64(array->array.slots, MD_DISKS_LIMIT);
    struct md_slot *slots = must_allocate(disks + 1, sizeof *slots);
    for (uint32_t i = 0; i < disks; i++)
        slots[i] = read_slot(array, i, chunk_bytes);
    map_slots(map, slots, disks, chunk_bytes);
    free(slots);
}
