/* Whose requests entered the watched devices. Memory is bounded: the least active are summed. */
#ifndef STRATA_PROBES_WATCH_PROCESSES_H
#define STRATA_PROBES_WATCH_PROCESSES_H

#include "drivers/map/throttle.h"

#define PROCESSES_LIMIT 1024
#define KERNEL_SERVICE "kernel"

struct service {
    char name[128];            /* its unit or cgroup; else, as in a login session, its program */
    struct cgroup_limit limit; /* with no value if there is none */
    uint8_t limited_level;
};

/* A process, or several as one: it then has the pid and the name of the busiest. */
struct process {
    uint32_t pid;
    char name[17];
    char title[64]; /* that it gave itself, or "" */
    struct service service;
    bool kernel_thread;
    bool chosen;   /* by --pid or --unit, or there is neither */
    bool foreign;  /* these requests are no part of the workload */
    uint8_t level; /* that they entered */
    uint64_t ios, read_bytes, write_bytes;
    uint64_t ns, behind_ns, throttled_ns; /* sums, as in struct iostat */
    uint64_t first_ns, last_ns; /* all its I/O lies between these, by the kernel's clock */
    uint64_t lead_ns;           /* the time of the part that it is named after */
};

struct processes {
    size_t count;
    struct process at[PROCESSES_LIMIT];
    struct process others; /* those that made room */
};

enum summing {
    BY_PID,
    BY_SERVICE,
    BY_LOAD, /* a service's requests to one level, foreign or not */
};

void process_add(struct process *sum, const struct process *more);
void processes_add(struct processes *processes, enum summing summing, const struct process *more);
void processes_sort(struct processes *processes); /* by time in flight, the most first */

#endif
