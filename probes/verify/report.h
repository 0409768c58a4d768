/* What `verify` found on one target, and the command that carries it on. */
#ifndef STRATA_PROBES_VERIFY_REPORT_H
#define STRATA_PROBES_VERIFY_REPORT_H

#include "probes/probe.h"
#include "probes/verify/passes.h"

/* For struct exerciser: `state` is the target's struct passes. */
void verify_report(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result);

#endif
