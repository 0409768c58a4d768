/* Processor time and device counters across a span of work. */
#ifndef STRATA_CORE_ENGINE_METER_H
#define STRATA_CORE_ENGINE_METER_H

#include "core/engine/run_context.h"
#include "core/engine/target.h"

struct meter {
    const struct run_context *context;
    const struct target *target;
    uint64_t start_ns;
    struct cpu_use cpu;
    struct device_counters device;
};

void meter_start(struct meter *meter, const struct run_context *context,
                 const struct target *target);

/* Sets the measurement's elapsed_ns, cpu and device. */
void meter_stop(const struct meter *meter, struct measurement *measurement);

#endif
