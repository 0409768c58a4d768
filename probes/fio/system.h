/* What fio's jobs ask of the system beyond reading and writing. */
#ifndef STRATA_PROBES_FIO_SYSTEM_H
#define STRATA_PROBES_FIO_SYSTEM_H

#include <sys/stat.h>

#include "core/base/arena.h"
#include "probes/fio/language/spec.h"

/* Of one thread. All zero where the system keeps none. */
struct thread_usage {
    uint64_t user_ns, system_ns;
    uint64_t switches, major_faults, minor_faults;
};

struct thread_usage thread_usage_now(void);

/* Gives the calling thread the job's I/O priority and processors. */
bool thread_take_settings(const struct job_spec *spec, uint32_t copy, struct error *error);

/* Moves the process to the job's cgroup, until the arena is freed. */
bool cgroup_enter(const struct job_spec *spec, struct arena *arena, struct error *error);

/* 0 or an errno value. Allocating is no failure where the filesystem has no way to. */
int file_allocate(int descriptor, uint64_t length, bool keep_size);

/* Removes the file, and puts a new one of that name behind `descriptor`. 0 or an errno value. */
int file_renew(const char *path, int descriptor);

/* Marks a file as made by strata, where the system can. Any later change to it voids the mark. */
void file_mark(int descriptor);
bool file_is_marked(const char *path, const struct stat *status);

void file_forget_range(int descriptor, uint64_t offset, uint64_t length);

/* Whether an errno value other than EIO stands for an unreadable sector. */
bool is_medium_error(int number);

#endif
