/* What differs between the BSDs. Those returning int give -1 and errno, or 0 or a descriptor. */
#ifndef STRATA_DRIVERS_OS_BSD_SYSTEM_H
#define STRATA_DRIVERS_OS_BSD_SYSTEM_H

#include "core/base/clock.h"
#include "drivers/os/os.h"
#include "drivers/os/portable/volumes.h"

#define MOUNT_TEXT_BYTES 1024

struct mount_entry {
    char type[32];
    char source[MOUNT_TEXT_BYTES];
    char point[MOUNT_TEXT_BYTES];
    bool read_only, synchronous;
};

/* From a statfs or a statvfs, which differ in the name of their flags. */
#define MOUNT_ENTRY(record, flags)                                                                 \
    mount_entry_of((record).f_fstypename, (record).f_mntfromname, (record).f_mntonname,            \
                   (record).flags &MNT_RDONLY, (record).flags &MNT_SYNCHRONOUS)
struct mount_entry mount_entry_of(const char *type, const char *source, const char *point,
                                  bool read_only, bool synchronous);

/* "r" where a disk has both a block node and a raw one. */
extern const char system_raw_prefix[];

/* The driver of disks that are made of a file, and the names of two sysctls. */
extern const char system_vnode_driver[];
extern const char system_cpu_sysctl[], system_memory_sysctl[];

/* The finest monotonic clock, and by how much a sleep may overshoot. */
extern const clockid_t system_clock;
extern const uint64_t system_oversleep_ns;

/* Every disk, with what is known of it without opening it. Mounts are left to the caller. */
bool system_list_volumes(struct volumes *volumes, struct error *error);

/* The volume behind a name under /dev, less any raw prefix; NULL if that is no disk. */
struct volume *system_volume_named(struct volumes *volumes, const char *name);

/* For the guard: adds the users that only opening can reveal, or refuses. */
bool system_find_users(struct volumes *volumes, const struct volume *target, struct error *error);

/* Refuses a file that stands behind a disk, or serves as swap. */
bool system_check_file_unused(const char *path, const struct stat *identity, struct error *error);

/* Sets the sizes of `volume`, whose name is set, from its open raw node. */
int system_measure_disk(int descriptor, struct volume *volume);

int system_open_uncached_file(const char *path, int access);
void system_describe_file(struct target *target); /* an open one: how it caches and flushes */
int system_flush_disk(int descriptor);
int system_flush_file(int descriptor);
int system_advise_file(int descriptor, enum advice advice);

/* The first hole, or the first data, from `offset` on; -1 if there is none, or no telling. */
off_t system_seek_hole(int descriptor, off_t offset, bool hole);

bool system_mount_of(const char *path, struct mount_entry *mount);
int system_list_mounts(struct mount_entry **mounts); /* how many; the caller frees them */

void system_read_counters(const char *disk, struct device_counters *counters);

/* Shared by all of them. */

/* The disks, with mounts among their users. */
bool bsd_list_volumes(struct volumes *volumes, struct error *error);

/* The volume behind a node, by whatever name; NULL if it is no disk. */
struct volume *bsd_volume_of(struct volumes *volumes, const char *node);

/* Sets what a target takes from the volume that it is, or lies on. */
void bsd_place_target(struct target *target, const struct volumes *volumes,
                      const struct volume *volume);

/* A value of any length with a NUL after it, for the caller to free; NULL on failure. */
void *sysctl_read(const char *name, size_t *length);

#endif
