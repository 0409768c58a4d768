/* The map of an md array, from sysfs. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/array.h"
#include "drivers/map/volume.h"
#include "drivers/sysfs.h"

#define MD_DISKS_LIMIT 4096

struct slot {
    struct leg leg;      /* no member if the slot is empty or out of sync */
    uint64_t size_bytes; /* that the array uses */
    bool write_mostly;
};

static struct slot read_slot(struct volume *volume, uint32_t index, uint64_t chunk_bytes)
{
    char directory[PATH_MAX], member[PATH_MAX], state[128];
    text_format(directory, sizeof directory, "%s/md/rd%u", volume->sysfs, index);
    sysfs_text(directory, "state", state, sizeof state);
    if (!strstr(state, "in_sync") || !sysfs_resolve(directory, "block", member))
        return (struct slot){0};
    return (struct slot){
        {volume_member(volume, member), sysfs_number(directory, "offset", 0) * SYSFS_SECTOR_BYTES},
        round_down(sysfs_number(directory, "size", 0) * KIB, max_u64(chunk_bytes, 1)),
        strstr(state, "write_mostly") != NULL};
}

static void map_concatenation(struct volume *volume, const struct slot *slots, uint32_t disks)
{
    uint64_t start_bytes = 0;
    for (uint32_t i = 0; i < disks; i++) {
        volume_add_linear(volume, start_bytes, slots[i].size_bytes, slots[i].leg);
        start_bytes += slots[i].size_bytes;
    }
}

/* Moves the mirrors that md reads from to the front, and counts them. */
static uint32_t keep_read_mirrors(struct slot *slots, uint32_t disks)
{
    uint32_t kept = 0;
    for (int reluctant = 0; reluctant <= 1 && kept == 0; reluctant++)
        for (uint32_t i = 0; i < disks; i++)
            if (slots[i].leg.member && slots[i].write_mostly == reluctant)
                slots[kept++] = slots[i];
    return kept;
}

static void map_slots(struct volume *volume, struct slot *slots, uint32_t disks,
                      uint64_t chunk_bytes)
{
    const char *level = volume->kind;
    if (strcmp(level, "raid1") == 0)
        disks = keep_read_mirrors(slots, disks);
    bool complete = disks > 0, even = true;
    for (uint32_t i = 0; i < disks; i++) {
        complete &= slots[i].leg.member != NULL;
        even &= slots[i].size_bytes == slots[0].size_bytes;
    }

    struct layout layout;
    const uint64_t number = sysfs_number(volume->sysfs, "md/layout", 0);
    if (!complete) {
        volume_unmap(volume, "it is degraded, so some of its data is on no member");
    } else if (strcmp(level, "linear") == 0) {
        map_concatenation(volume, slots, disks);
    } else if (strcmp(level, "raid0") == 0 && !even) {
        volume_unmap(volume, "strata cannot map a raid0 whose members differ in size");
    } else if (!layout_of_md(level, number, disks, chunk_bytes, &layout)) {
        volume_unmap(volume, "strata cannot map this layout of %s", level);
    } else {
        struct leg *legs = volume_add_segment(volume, 0, volume_size_bytes(volume), &layout);
        for (uint32_t i = 0; i < layout.legs; i++)
            legs[i] = slots[i].leg;
    }
}

/* They take no requests any more, and may not even open. */
static void drop_faulty_members(struct volume *volume)
{
    char member[PATH_MAX];
    for (size_t i = volume->member_count; i-- > 0;) {
        text_format(member, sizeof member, "%s/md/dev-%s", volume->sysfs,
                    sysfs_name(volume->members[i]->sysfs));
        if (md_member_state(member) == MEMBER_FAILED)
            volume_drop_member(volume, volume->members[i]);
    }
}

void md_describe(struct volume *volume)
{
    char reshape[32];
    sysfs_text(volume->sysfs, "md/level", volume->kind, sizeof volume->kind);
    drop_faulty_members(volume);
    if (sysfs_text(volume->sysfs, "md/reshape_position", reshape, sizeof reshape) &&
        strcmp(reshape, "none") != 0) {
        volume_unmap(volume, "it is being reshaped");
        return;
    }
    const uint64_t chunk_bytes = sysfs_number(volume->sysfs, "md/chunk_size", 0);
    const uint32_t disks =
        (uint32_t)min_u64(sysfs_number(volume->sysfs, "md/raid_disks", 0), MD_DISKS_LIMIT);
    struct slot *slots = must_allocate(disks + 1, sizeof *slots);
    for (uint32_t i = 0; i < disks; i++)
        slots[i] = read_slot(volume, i, chunk_bytes);
    map_slots(volume, slots, disks, chunk_bytes);
    free(slots);
}
