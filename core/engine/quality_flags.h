/* Reasons not to take a measurement at face value. Each is a warning code. */
#ifndef STRATA_CORE_ENGINE_QUALITY_FLAGS_H
#define STRATA_CORE_ENGINE_QUALITY_FLAGS_H

#include "core/engine/workload.h"
#include "core/result/result.h"

/* In the order of the table in quality_flags.c. */
enum quality_flag {
    QUALITY_CACHED = 1 << 0,
    QUALITY_BUSY = 1 << 1,
    QUALITY_CPU_BOUND = 1 << 2,
    QUALITY_DEPTH = 1 << 3,
    QUALITY_NOISY = 1 << 4,
    QUALITY_RATE = 1 << 5,
    QUALITY_STOPPED = 1 << 6,
    QUALITY_SHIFTED = 1 << 7,
    QUALITY_SPARSE = 1 << 8,
    QUALITY_UNFLUSHED = 1 << 9,
    QUALITY_CONTENDED = 1 << 10, /* only the filesystem workloads raise these two */
    QUALITY_UNFINISHED = 1 << 11,
};
#define QUALITY_ALL UINT32_MAX

/* Whether much of what was moved never touched a device. */
bool served_from_memory(const struct measurement *measurement, const struct route *route);

uint32_t quality_flags_of(const struct measurement *measurement, const struct route *route);

/* For work that has no route, and so counts its own traffic: what its timing alone shows. */
uint32_t quality_flags_of_timing(const struct measurement *measurement);

/* Whether so much traffic of others, beside one's own, makes a device busy. */
bool disturbs(uint64_t foreign, uint64_t own_bytes);

/* Of the flag 1 << index; NULL past the last. */
const char *quality_flag_code(size_t index);

/* What a flag's code means, as a short clause; NULL if it is none. */
const char *quality_flag_meaning(const char *code);

/*
 * Adds the measurement to the result, with these as its "flags". Each flag is explained in one
 * warning for each target. Returns the measurement's object.
 */
json_t *record_measurement(struct result *result, const struct measurement *measurement,
                           const struct route *route, uint32_t flags);

#endif
