/* The system's counts of processor time and interrupts. All are totals since it started. */
#ifndef STRATA_CORE_ENGINE_MACHINE_H
#define STRATA_CORE_ENGINE_MACHINE_H

#include "core/result/cpu_use.h"

#define KERNEL_THREADS_LIMIT 8192
#define PROCESSORS_LIMIT 1024 /* that are looked at one by one */

/* Those of the controllers under a target. */
struct interrupt_lines {
    size_t count;
    uint32_t *numbers; /* rising */
    bool shared;       /* another device raises one of them too */
    char driver[64];   /* of the first controller */
};

struct machine_reading {
    uint32_t processors;
    double at_ns;
    double busy_ns; /* the time that was not idle: ticks would miss short bursts of work */
    double ticked_ns, user_ns, interrupt_ns; /* by ticks: all work, and two kinds of it */
    double stolen_ns;                        /* by a hypervisor */
    uint64_t interrupts;                     /* on the lines that were asked for */
};

/* Who has had the time. Too large for a stack. */
struct machine_detail {
    double interrupt_ns[PROCESSORS_LIMIT];
    size_t thread_count;
    struct kernel_thread {
        int32_t id;
        uint64_t ns;
    } threads[KERNEL_THREADS_LIMIT];
};

/* `lines` and `detail` may be NULL, and so may the last two functions. */
struct machine_readers {
    bool (*read)(const struct interrupt_lines *lines, struct machine_reading *reading,
                 struct machine_detail *detail);
    double (*read_kernel_threads)(struct machine_detail *detail); /* gives their sum */
    void (*name_thread)(int32_t id, char name[THREAD_NAME_BYTES]);
};

/* What the machine does by itself, in processors. */
struct machine_rest {
    bool known;
    double busy, user, kernel;
};

#endif
