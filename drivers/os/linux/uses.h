/* Who uses which disk or file: for the write guard, and for `list`. */
#ifndef STRATA_DRIVERS_OS_LINUX_USES_H
#define STRATA_DRIVERS_OS_LINUX_USES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum use_kind {
    USE_PLAIN,
    USE_GENERAL, /* worth naming only if no other use of the device has been */
    USE_MEMBER,  /* of a volume */
    USE_UNKNOWN, /* the loop device `by` does not say what it is made of: no `identity` */
    USE_READER,  /* a process that has it open, neither to write nor with a lock */
};

struct use {
    enum use_kind kind;
    struct stat identity; /* of what is used, for file_same */
    const char *by;       /* the sysfs directory of the volume or loop device; or NULL */
    const char *phrase;   /* completes "sda is ...": "mounted on /" */
    const char *label;    /* the same for a table: "ext4 mounted on /" */
};

struct use_search {
    bool disks, files; /* whose uses are wanted. Without `files`, no device is opened */
    void (*visit)(const struct use *use, void *context);

    /* For each_process_use: which of the open files matter. */
    bool (*concerns)(const struct stat *identity, void *context);
    void *context;
};

/* The kernel's own uses. Returns the name of a table that it could not read, or NULL. */
const char *each_kernel_use(const struct use_search *search);

/* Those of other processes, as far as /proc shows them to this user. */
void each_process_use(const struct use_search *search);

/* The identity of a device, from its directory in sysfs. `type` is S_IFBLK or S_IFCHR. */
bool identify_device(const char *directory, mode_t type, struct stat *identity);

/* What is behind a loop device, whose backing_file says `name`. */
bool identify_backing(const char *loop, const char *name, struct stat *backing);

#endif
