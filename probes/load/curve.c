/*
 * Latency does not fall as load rises, so neighbours that say otherwise are pooled (isotonic
 * regression). That is done on the inverse of latency, which queueing makes nearly linear in the
 * load, and in which one step with a hiccup cannot outweigh the others.
 */
#include "probes/load/curve.h"

#include <math.h>

#include "core/stats/fit.h"

#define NEAR_SHARE 0.3  /* of a load: points so near have a say in it */
#define SHIFT_SHARE 0.1 /* and move it by at most this */

struct pool {
    double count, iops, inverse; /* the last two are means */
};

void curve_add(struct latency_curve *curve, double iops, double latency_ns)
{
    size_t at = curve->count++;
    for (; at > 0 && curve->points[at - 1].iops > iops; at--)
        curve->points[at] = curve->points[at - 1];
    curve->points[at] = (struct curve_point){iops, latency_ns};
}

static size_t make_pools(const struct latency_curve *curve, struct pool *pools)
{
    size_t count = 0;
    for (size_t i = 0; i < curve->count; i++) {
        struct pool pool = {1, curve->points[i].iops, 1 / fmax(1, curve->points[i].latency_ns)};
        for (; count > 0 && pools[count - 1].inverse < pool.inverse; count--) {
            const struct pool *other = &pools[count - 1];
            const double share = other->count / (other->count + pool.count);
            pool = (struct pool){other->count + pool.count,
                                 pool.iops + share * (other->iops - pool.iops),
                                 pool.inverse + share * (other->inverse - pool.inverse)};
        }
        pools[count++] = pool;
    }
    return count;
}

double curve_floor_ns(const struct latency_curve *curve)
{
    struct pool pools[CURVE_POINTS_MAX];
    return make_pools(curve, pools) > 0 ? 1 / pools[0].inverse : NAN;
}

/* Two pools may hold few of the points near the crossing. A line through all of them is steadier.
 */
static double refine(const struct latency_curve *curve, double iops, double limit_ns)
{
    double x[CURVE_POINTS_MAX], y[CURVE_POINTS_MAX], weights[CURVE_POINTS_MAX];
    size_t count = 0;
    for (const struct curve_point *at = curve->points; at < curve->points + curve->count; at++) {
        x[count] = at->iops / iops - 1;
        y[count] = limit_ns / fmax(1, at->latency_ns) - 1;
        weights[count] = pow(1 - fabs(x[count]) / NEAR_SHARE, 2);
        if (fabs(x[count]) >= NEAR_SHARE)
            continue;
        if (fabs(y[count++]) > 0.6)
            return iops;
    }
    const struct line line = fit_line(x, y, weights, count);
    return line.slope < 0
               ? iops * (1 + fmax(-SHIFT_SHARE, fmin(SHIFT_SHARE, -line.intercept / line.slope)))
               : iops;
}

struct crossing curve_crossing(const struct latency_curve *curve, double limit_ns)
{
    struct pool pools[CURVE_POINTS_MAX];
    const size_t count = make_pools(curve, pools);
    size_t met = 0;
    while (met < count && pools[met].inverse >= 1 / limit_ns)
        met++;
    if (met == 0)
        return (struct crossing){CROSSING_BELOW, curve->points[0].iops};
    if (met == count)
        return (struct crossing){CROSSING_ABOVE, curve->points[curve->count - 1].iops};
    const struct pool *low = &pools[met - 1], *high = &pools[met];
    const double share = (low->inverse - 1 / limit_ns) / (low->inverse - high->inverse);
    return (struct crossing){CROSSING_WITHIN,
                             refine(curve, low->iops + share * (high->iops - low->iops), limit_ns)};
}
