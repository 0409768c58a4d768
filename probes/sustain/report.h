/* The findings, chart and verdict of `sustain`. */
#ifndef STRATA_PROBES_SUSTAIN_REPORT_H
#define STRATA_PROBES_SUSTAIN_REPORT_H

#include "core/result/result.h"
#include "probes/sustain/steady.h"

/* `whole` is the measurement that steady_measure made of the job. */
void report_sustain(struct result *result, const struct steady_run *run, const struct job *job,
                    const struct measurement *whole);

#endif
