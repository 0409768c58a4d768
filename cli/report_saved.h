/* strata report: saved results, shown again. */
#ifndef STRATA_CLI_REPORT_SAVED_H
#define STRATA_CLI_REPORT_SAVED_H

#include "probes/run/run.h"

bool report_saved(struct run *run, struct error *error);

#endif
