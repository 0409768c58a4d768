/* What fio's jobs ask of the system beyond reading and writing. */
#ifndef STRATA_PROBES_FIO_SYSTEM_H
#define STRATA_PROBES_FIO_SYSTEM_H

#include "probes/fio/language/spec.h"

/* Of one thread. All zero where the system keeps none. */
struct thread_usage {
    uint64_t user_ns, system_ns;
    uint64_t switches, major_faults, minor_faults;
};

struct thread_usage thread_usage_now(void);

/* Gives the calling thread the job's I/O priority and processors. */
bool thread_take_settings(const struct job_spec *spec, uint32_t copy, struct error *error);

/* 0 or an errno value. Allocating is no failure where the filesystem has no way to. */
int file_allocate(int descriptor, uint64_t length, bool keep_size);

void file_forget_range(int descriptor, uint64_t offset, uint64_t length);

/* Whether an errno value other than EIO stands for an unreadable sector. */
bool is_medium_error(int number);

#endif
