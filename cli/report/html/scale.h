/* From values to places along an axis, with ticks at values that read well in its unit. */
#ifndef STRATA_CLI_REPORT_HTML_SCALE_H
#define STRATA_CLI_REPORT_HTML_SCALE_H

#include "core/result/view.h"

#define TICKS_MAX 12

/* Start with `axis` alone, include every value, then settle it. */
struct scale {
    struct axis axis;
    const json_t *clock_ns; /* the time of day at 0, if ticks are to be labelled by that */
    bool has_values;
    double low, high;
    size_t tick_count;
    double ticks[TICKS_MAX];
};

/* False for NAN, for absurd magnitudes, and on a logarithmic axis for zero and below. */
bool scale_can_show(const struct scale *scale, double value);

void scale_include(struct scale *scale, double value); /* ignores what it cannot show */

/* A linear scale always takes in zero. With `rounded` it is widened to end on ticks. */
void scale_settle(struct scale *scale, bool rounded);

double scale_percent(const struct scale *scale, double value); /* 0 to 100, whatever the value */
struct shown scale_label(const struct scale *scale, size_t tick);

#endif
