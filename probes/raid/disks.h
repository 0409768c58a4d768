/* The disks under an array as the system knows them, and what the kernel says of its condition. */
#ifndef STRATA_PROBES_RAID_DISKS_H
#define STRATA_PROBES_RAID_DISKS_H

#include "core/base/text.h"
#include "drivers/array.h"
#include "drivers/device.h"
#include "drivers/identity.h"

#define ARRAY_DISKS_MAX 64

struct array_disk {
    const struct lower_device *lower;
    const struct lower_device *member; /* what the array was given: the same, or a volume on it */
    char node[64];
    struct disk_identity identity;
    int slot; /* md's "RaidDevice"; -1 if it has none */
    enum member_state state;
};

struct array_disks {
    size_t count; /* 0 behind a card, which shows one disk */
    struct array_disk at[ARRAY_DISKS_MAX];

    /* Of the software array under the target that is worst off. */
    char name[32]; /* "" if there is none */
    struct array_condition condition;
};

/* Opens no disk. The disks come in the order of their slots. */
void array_disks_read(const struct target *target, struct array_disks *disks);

/* Adds "/dev/sdd (slot 3, bay 7, serial Z1X2)", or as much of it as is known. */
void array_disk_name(struct text *text, const struct array_disk *disk);

/* The kernel's account of each disk's reads. Add it with `sign` -1 before a span, and 1 after. */
struct disk_reads {
    uint64_t of[ARRAY_DISKS_MAX], ns[ARRAY_DISKS_MAX];
};
void disk_reads_add(const struct array_disks *disks, int sign, struct disk_reads *reads);

/*
 * Which disks served `sent` reads, as a bit for each, given what the kernel counted meanwhile.
 * 0 if other traffic leaves a doubt: a wrong name would have the wrong disk pulled.
 */
uint64_t disks_that_served(const struct array_disks *disks, const struct disk_reads *reads,
                           uint64_t sent);

#define LATENCY_ROUNDS 3

/* How long each disk takes for a read, which needs no knowledge of the layout. */
struct disk_latencies {
    bool known;                      /* of every active disk */
    double read_ns[ARRAY_DISKS_MAX]; /* 0 if it was hardly read */
    double typical_ns;
    uint64_t slow; /* a bit for each that took twice as long as its peers in every round */
};
struct disk_latencies disks_compare(const struct array_disks *disks,
                                    const struct disk_reads rounds[LATENCY_ROUNDS]);

#endif
