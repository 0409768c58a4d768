/* Where `stress` works on a target too large to cover, so that the same sectors meet again. */
#ifndef STRATA_PROBES_STRESS_WINDOWS_H
#define STRATA_PROBES_STRESS_WINDOWS_H

#include "probes/shared/checked/sector_map.h"

#define STRESS_WINDOWS 16

/* Fills up to STRESS_WINDOWS within the range, of `most_bytes` in all, and returns how many. */
size_t windows_place(struct map_window *windows, struct map_window range, uint32_t sector_bytes,
                     uint64_t most_bytes, uint64_t key);

#endif
