/* Processor time, interrupts and device counters across a span of work. */
#ifndef STRATA_CORE_ENGINE_METER_H
#define STRATA_CORE_ENGINE_METER_H

#include "core/engine/run_context.h"
#include "core/engine/target.h"

struct meter_reading {
    uint64_t user_ns, system_ns;
    bool machine_known;
    struct machine_reading machine;
    double kernel_ns;
    struct device_counters device;
};

struct meter {
    const struct run_context *context;
    const struct target *target;
    struct machine_detail *details; /* two, for start and stop; or NULL */
    bool shared;
    uint64_t start_ns;
    struct meter_reading start;
};

void meter_start(struct meter *meter, const struct run_context *context,
                 const struct target *target);

/* Given two `details`, it also finds the busiest kernel thread. `shared`: see struct cpu_use. */
void meter_start_job(struct meter *meter, const struct run_context *context,
                     const struct target *target, struct machine_detail *details, bool shared);

/* Sets the measurement's elapsed_ns, cpu, interrupts and device. */
void meter_stop(const struct meter *meter, struct measurement *measurement);

/* Does nothing for so long, to see what the machine does by itself. */
struct machine_rest meter_rest(const struct run_context *context, uint64_t duration_ns);

#endif
