/* Whose requests entered the watched devices. Memory is bounded: the least active are summed. */
#ifndef STRATA_PROBES_WATCH_PROCESSES_H
#define STRATA_PROBES_WATCH_PROCESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROCESSES_LIMIT 1024

struct process {
    uint32_t pid;
    char name[17];
    bool kernel_thread;
    bool chosen;   /* by --pid, or there is none */
    uint8_t level; /* that it last used */
    uint64_t ios, read_bytes, write_bytes;
    uint64_t ns, behind_ns, throttled_ns; /* sums, as in struct tally */
    uint64_t first_ns, last_ns; /* all its I/O lies between these, by the kernel's clock */
};

struct processes {
    size_t count;
    struct process at[PROCESSES_LIMIT];
    struct process others; /* those that made room */
};

void process_add_figures(struct process *sum, const struct process *more);

/* Adds its figures to those of its pid, which keeps the name under which it last did I/O. */
void processes_add(struct processes *processes, const struct process *more);

void processes_sort(struct processes *processes); /* by time in flight, the most first */

#endif
