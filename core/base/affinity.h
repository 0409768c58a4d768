/* Pinning threads to processors. */
#ifndef STRATA_CORE_BASE_AFFINITY_H
#define STRATA_CORE_BASE_AFFINITY_H

#include "core/base/error.h"

uint32_t affinity_count(void); /* processors on which this process may run */
bool affinity_check(uint32_t cpu, struct error *error); /* whether this process may run there */
bool affinity_pin(uint32_t cpu, struct error *error);   /* the calling thread */

#endif
