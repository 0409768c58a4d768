/* The stretches of a measurement in which its rate held one level. */
#ifndef STRATA_CORE_RESULT_PHASES_H
#define STRATA_CORE_RESULT_PHASES_H

#include "core/result/measurement.h"
#include "core/stats/shift.h"

struct rate_phase {
    uint64_t start_ns, elapsed_ns;
    double iops, bytes_per_s;
    double margin; /* as measurement_margin */
};

struct rate_phases {
    size_t count; /* 1 if the rate held; 0 without a timeline */
    struct rate_phase at[PLATEAUS_MAX];
};

/* The closing flush belongs to none of them. */
struct rate_phases measurement_phases(const struct measurement *measurement);

json_t *phases_to_json(const struct rate_phases *phases);

#endif
