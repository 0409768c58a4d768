/* What a checked load did, and what failed, as findings and views. */
#ifndef STRATA_PROBES_SHARED_CHECKED_EVIDENCE_H
#define STRATA_PROBES_SHARED_CHECKED_EVIDENCE_H

#include "probes/shared/checked/load.h"

/* Its measurements and counts. `name` is that of the first measurement. */
void evidence_report_load(struct checked_load *load, const char *name, uint64_t seed,
                          struct result *result);

/* The damage, the failures and their histories; and the check of the data, unless that fails. */
void evidence_report_failures(const struct checked_load *load, struct result *result);

/* "write 12 FUA buffer+512" */
void past_request_spell(const struct past_request *request, struct text *out);

/* "pending", "failed" or "done" */
const char *past_request_outcome(const struct past_request *request);

#endif
