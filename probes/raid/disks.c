#include "probes/raid/disks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/stats/interval.h"

#define SLOW_LATENCY_RATIO 2
#define LEAST_READS 5
#define LEAST_TOTAL_NS 1e7 /* the kernel gives whole milliseconds */

/* `block` is the member's directory. A volume, such as an encrypted one, may lie in between. */
static void mark_member(struct array_disks *disks, const struct lower_devices *lower,
                        const char *block, int slot, enum member_state state)
{
    struct lower_devices under = {0};
    lower_devices_add(&under, block);
    for (struct array_disk *disk = disks->at; disk < disks->at + disks->count; disk++) {
        for (size_t i = 0; i < under.count; i++) {
            if (strcmp(under.at[i].sysfs, disk->lower->sysfs) != 0)
                continue;
            for (size_t j = 0; j < lower->count; j++)
                disk->member = strcmp(lower->at[j].sysfs, block) ? disk->member : &lower->at[j];
            disk->slot = slot;
            disk->state = state;
        }
    }
    lower_devices_free(&under);
}

static void keep_if_worst(struct array_disks *disks, const char *array,
                          const struct array_condition *condition)
{
    const uint32_t worst = disks->condition.degraded;
    if (*disks->name && condition->degraded <= worst && (worst || !condition->activity))
        return;
    text_format(disks->name, sizeof disks->name, "%s", sysfs_name(array));
    disks->condition = *condition;
}

/* `member` is md's directory for it. */
static void mark_md_member(struct array_disks *disks, const struct lower_devices *lower,
                           const char *member)
{
    char block[PATH_MAX];
    if (sysfs_resolve(member, "block", block))
        mark_member(disks, lower, block, md_member_slot(member), md_member_state(member));
}

static void read_md(struct array_disks *disks, const struct lower_devices *lower, const char *array)
{
    struct array_condition condition;
    if (!md_array_read(array, &condition))
        return;
    struct sysfs_list entries = {0};
    sysfs_list(array, "md", &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (text_starts_with(sysfs_name(entries.paths[i]), "dev-"))
            mark_md_member(disks, lower, entries.paths[i]);
    sysfs_list_free(&entries);
    keep_if_worst(disks, array, &condition);
}

static void read_dm(struct array_disks *disks, const struct lower_devices *lower, const char *array)
{
    if (!sysfs_has(array, "dm"))
        return;
    struct dm_words status;
    struct array_condition condition;
    struct dm_members members;
    char block[PATH_MAX];
    dm_words_read(array, DM_STATUS, &status);
    const bool is_array = dm_array_read(array, &status, &condition, &members);
    dm_words_free(&status);
    if (!is_array)
        return;
    for (uint32_t slot = 0; slot < condition.slots; slot++)
        if (sysfs_of_block(members.at[slot].number, block))
            mark_member(disks, lower, block, (int)slot, members.at[slot].state);
    keep_if_worst(disks, array, &condition);
}

static int by_slot(const void *left, const void *right)
{
    const struct array_disk *a = left, *b = right;
    if (a->slot != b->slot)
        return (unsigned)a->slot < (unsigned)b->slot ? -1 : 1;
    return a->lower < b->lower ? -1 : 1;
}

void array_disks_read(const struct target *target, struct array_disks *disks)
{
    *disks = (struct array_disks){0};
    if (!target->device)
        return;
    const struct lower_devices *lower = &target->device->lower;
    for (size_t i = 0; i < lower->count && disks->count < ARRAY_DISKS_MAX; i++) {
        char node[PATH_MAX];
        const struct lower_device *device = &lower->at[i];
        if (!device->bottom || lower->count == 1 || !sysfs_node(device->sysfs, node))
            continue;
        struct array_disk *disk = &disks->at[disks->count++];
        *disk = (struct array_disk){device, device, .identity = disk_identify(device->disk_sysfs),
                                    .slot = -1};
        text_format(disk->node, sizeof disk->node, "%s", node);
    }
    /* From the top down, so that of nested arrays the lowest gives the slot. */
    for (size_t i = 0; i < lower->count; i++) {
        read_md(disks, lower, lower->at[i].disk_sysfs);
        read_dm(disks, lower, lower->at[i].disk_sysfs);
    }
    qsort(disks->at, disks->count, sizeof *disks->at, by_slot);
}

void array_disk_name(struct text *text, const struct array_disk *disk)
{
    struct text facts = {0};
    if (disk->slot >= 0)
        text_add(&facts, ", slot %d", disk->slot);
    if (*disk->identity.bay)
        text_add(&facts, ", enclosure bay %s", disk->identity.bay);
    if (*disk->identity.serial)
        text_add(&facts, ", serial %s", disk->identity.serial);
    text_add(text, "%s", disk->node);
    if (facts.length > 0)
        text_add(text, " (%s)", text_string(&facts) + 2);
    text_free(&facts);
}

void disk_reads_add(const struct array_disks *disks, int sign, struct disk_reads *reads)
{
    for (size_t i = 0; i < disks->count; i++) {
        struct device_counters counters;
        lower_device_read_counters(disks->at[i].member, &counters);
        reads->of[i] += sign < 0 ? -counters.read_ios : counters.read_ios;
        reads->ns[i] += sign < 0 ? -counters.read_ns : counters.read_ns;
    }
}

uint64_t disks_that_served(const struct array_disks *disks, const struct disk_reads *reads,
                           uint64_t sent)
{
    uint64_t background = UINT64_MAX, served = 0, ours = 0, stray = 0;
    for (size_t i = 0; i < disks->count; i++) /* a rebuild reads all active disks alike */
        if (disks->at[i].state == MEMBER_ACTIVE)
            background = min_u64(background, reads->of[i]);
    for (size_t i = 0; i < disks->count; i++) {
        const uint64_t excess = reads->of[i] - min_u64(reads->of[i], background);
        if (excess >= sent / 4) {
            served |= UINT64_C(1) << i;
            ours += excess;
        } else {
            stray = max_u64(stray, excess);
        }
    }
    return ours >= sent * 3 / 4 && ours <= sent * 5 / 4 && stray <= sent / 8 ? served : 0;
}

static double mean_ns(const struct disk_reads *reads, size_t disk)
{
    return reads->of[disk] < LEAST_READS ? 0 : (double)reads->ns[disk] / (double)reads->of[disk];
}

/* The median of the disks that were read; the quicker of two middles. */
static double typical_ns(const double *read_ns, size_t count)
{
    double read[ARRAY_DISKS_MAX + 1] = {0};
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (read_ns[i] > 0)
            read[used++] = read_ns[i];
    return sample_median(read, used + (used % 2 == 0));
}

struct disk_latencies disks_compare(const struct array_disks *disks,
                                    const struct disk_reads rounds[LATENCY_ROUNDS])
{
    struct disk_latencies latencies = {.known = disks->count > 1, .slow = UINT64_MAX};
    double each[ARRAY_DISKS_MAX][LATENCY_ROUNDS];
    for (size_t round = 0; round < LATENCY_ROUNDS; round++) {
        double read_ns[ARRAY_DISKS_MAX];
        uint64_t slow = 0;
        for (size_t i = 0; i < disks->count; i++)
            each[i][round] = read_ns[i] = mean_ns(&rounds[round], i);
        const double typical = typical_ns(read_ns, disks->count);
        for (size_t i = 0; i < disks->count; i++)
            if (read_ns[i] >= SLOW_LATENCY_RATIO * typical &&
                (double)rounds[round].ns[i] >= LEAST_TOTAL_NS)
                slow |= UINT64_C(1) << i;
        latencies.slow &= slow;
    }
    for (size_t i = 0; i < disks->count; i++) {
        latencies.read_ns[i] = sample_median(each[i], LATENCY_ROUNDS);
        latencies.known &= latencies.read_ns[i] > 0 || disks->at[i].state != MEMBER_ACTIVE;
    }
    latencies.typical_ns = typical_ns(latencies.read_ns, disks->count);
    return latencies;
}
