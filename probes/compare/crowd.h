/* Who stands out from a crowd of rates? Pure functions, which outliers themselves cannot sway. */
#ifndef STRATA_PROBES_COMPARE_CROWD_H
#define STRATA_PROBES_COMPARE_CROWD_H

#include "probes/compare/ratio.h"

#define CROWD_LEAST 3
#define OUTLIER_LEAST 0.10 /* healthy disks of one model differ by several percent */

struct crowd {
    double median;
    double reach; /* how far from the median, as a logarithm, a member may lie */
};

/* `rates` are positive, and are overwritten. `judged` counts all rates of all crowds. */
struct crowd crowd_of(double *rates, size_t count, size_t judged);

/* Beyond the crowd's reach, and further than its own noise explains. */
bool stands_out(struct crowd crowd, struct estimate rate);

#endif
