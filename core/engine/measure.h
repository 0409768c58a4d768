/* The timed loop's front door. */
#ifndef STRATA_CORE_ENGINE_MEASURE_H
#define STRATA_CORE_ENGINE_MEASURE_H

#include "core/engine/run_context.h"
#include "core/engine/workload.h"
#include "core/result/result.h"

/*
 * Runs the workload on all jobs at once and fills one measurement for each. After a failure, a
 * hang or an interrupt they hold what was measured until then.
 */
bool measure(const struct run_context *context, const struct workload *workload,
             const struct job *jobs, size_t job_count, struct measurement *measurements,
             struct error *error);

/* Reasons not to take a measurement at face value. Each is a warning code. */
enum quality_flag {
    QUALITY_CACHED = 1 << 0,
    QUALITY_BUSY = 1 << 1,
    QUALITY_CPU_BOUND = 1 << 2,
    QUALITY_DEPTH = 1 << 3,
    QUALITY_NOISY = 1 << 4,
    QUALITY_RATE = 1 << 5,
};
#define QUALITY_ALL 0x3f

/* Whether much of what was moved never touched a device. */
bool served_from_memory(const struct measurement *measurement, const struct route *route);

uint32_t quality_flags_of(const struct measurement *measurement, const struct workload *workload,
                          const struct route *route);

/*
 * Adds the measurement to the result, with its flags as its "flags". Each flag is explained in
 * one warning for each target. Returns the measurement's object.
 */
json_t *record_measurement(struct result *result, const struct measurement *measurement,
                           const struct route *route, uint32_t flags);

#endif
