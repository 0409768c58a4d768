/* steadystate=: ends jobs whose rate has stopped changing. */
#ifndef STRATA_PROBES_FIO_STEADY_H
#define STRATA_PROBES_FIO_STEADY_H

#include "probes/fio/source/record.h"

#define STEADY_FIGURES 3

/* Of one job, or of a group under group_reporting. */
struct steady_watch {
    const struct job_spec *spec;
    uint64_t last_ns, next_ns; /* 0 until the jobs count */
    struct totals before;

    size_t count, capacity;
    double *figures[STEADY_FIGURES]; /* the last samples of each figure, oldest first */
    double criterion, deviation, slope;
    bool attained;
};

struct steady_watch *steady_watch_new(const struct job_spec *spec, struct arena *arena);

/* Takes the jobs' totals, as often as may be. Returns whether they are steady. */
bool steady_watch_see(struct steady_watch *watch, struct totals totals, uint64_t now_ns);

double steady_mean(const struct steady_watch *watch, size_t figure);

#endif
