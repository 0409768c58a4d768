/* Which of a group of rates are outliers? Pure functions, which outliers themselves cannot sway. */
#ifndef STRATA_CORE_STATS_OUTLIER_H
#define STRATA_CORE_STATS_OUTLIER_H

#include "core/stats/ratio.h"

#define OUTLIER_GROUP_LEAST 3
#define OUTLIER_LEAST 0.10 /* healthy disks of one model differ by several percent */

struct spread {
    double median;
    double reach; /* how far from the median, as a logarithm, a member may lie */
};

/* `rates` are positive, and are overwritten. `judged` counts all rates of all groups. */
struct spread spread_of(double *rates, size_t count, size_t judged);

/* Beyond the reach of the group, and further than its own noise explains. */
bool is_outlier(struct spread spread, struct estimate rate);

#endif
