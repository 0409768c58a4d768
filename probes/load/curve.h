/* Reading a rate off a measured curve of latency against load. */
#ifndef STRATA_PROBES_LOAD_CURVE_H
#define STRATA_PROBES_LOAD_CURVE_H

#include <stddef.h>

#define CURVE_POINTS_MAX 32

struct curve_point {
    double iops;
    double latency_ns; /* INFINITY where the load was not carried */
};

struct latency_curve {
    size_t count;
    struct curve_point points[CURVE_POINTS_MAX]; /* by rising load */
};

void curve_add(struct latency_curve *curve, double iops, double latency_ns);

/* The latency under light load; NAN without points. */
double curve_floor_ns(const struct latency_curve *curve);

struct crossing {
    enum { CROSSING_BELOW, CROSSING_WITHIN, CROSSING_ABOVE } where; /* against the loads measured */
    double iops; /* if not within, the nearest of those */
};

/* The load at which latency reaches the limit. The curve has at least one point. */
struct crossing curve_crossing(const struct latency_curve *curve, double limit_ns);

#endif
