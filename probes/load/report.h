/* The findings, charts and verdict of `load`. */
#ifndef STRATA_PROBES_LOAD_REPORT_H
#define STRATA_PROBES_LOAD_REPORT_H

#include "probes/load/steps.h"

void report_load(struct result *result, const struct load_setup *setup,
                 const struct load_findings *measured);

#endif
