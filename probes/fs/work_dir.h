/*
 * A directory that the user named, and the private subdirectory in which a workload runs. Files
 * there are named by numbers, and subdirectories s0, s1...; nothing else is ever removed.
 */
#ifndef STRATA_PROBES_FS_WORK_DIR_H
#define STRATA_PROBES_FS_WORK_DIR_H

#include <limits.h>

#include "probes/fs/worker.h"
#include "probes/run/run.h"

/* Some filesystems skip entries of a directory that shrinks while it is read. */
#define REMOVAL_PASSES 3

struct work_dir {
    const struct target *target;
    size_t target_index;
    int directory;               /* where the work is done, once it is open */
    char private_path[PATH_MAX]; /* "" unless the private subdirectory exists, or may yet */
    bool making;                 /* its mkdir has not come back */
};

/* For `plan`: describes a directory as one of the run's targets; with `reuse`, only once. */
bool work_dir_describe(struct run *run, const char *path, bool reuse, struct work_dir *dir,
                       struct error *error);

/* For `plan`: refuses at once a directory that cannot take `bytes` more. */
bool work_dir_check_room(const struct work_dir *dir, uint64_t bytes, struct error *error);

bool work_dir_in_memory(const struct work_dir *dir);

/*
 * Makes and opens the private subdirectory or, if `read_only`, opens the directory itself. `index`
 * is for the janitor.
 */
bool work_dir_open(struct work_dir *dir, size_t index, struct fs_worker *worker, bool read_only,
                   struct error *error);

/* Removes what was made, even after an interrupt. private_path stays set if that fails. */
void work_dir_close(struct work_dir *dir, struct fs_worker *worker);

/* Explains errno, after a failure to `action` ("write a file") there. Returns false. */
bool work_dir_fail(const struct work_dir *dir, const char *action, struct error *error);

/*
 * False if the system knows its disk to be gone, which work that stays in the cache never learns.
 * `error` is blank, or holds an error that this then explains.
 */
bool work_dir_check_disk(const struct work_dir *dir, struct error *error);

#define NO_SUBDIRECTORY UINT32_MAX

/* Returned by value, for use as an argument. */
struct file_name {
    char text[24];
};
struct file_name name_of_file(uint32_t subdirectory, uint32_t number); /* "s3/17" or "17" */
struct file_name name_of_subdirectory(uint32_t subdirectory);
bool is_work_name(const char *name, bool of_subdirectory);

/* Reads every byte, or returns false with errno set. A file that ends early is EIO. */
bool read_fully(int descriptor, void *buffer, size_t length);

/* Closes a file. True if that and the work before it `succeeded`; else errno has the first cause.
 */
bool close_after(int descriptor, bool succeeded);

#endif
