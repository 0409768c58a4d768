/* A raid_state as findings, views and a verdict. */
#ifndef STRATA_PROBES_RAID_REPORT_H
#define STRATA_PROBES_RAID_REPORT_H

#include "core/result/field.h"
#include "probes/raid/state.h"

void raid_report(const struct raid_state *raid, struct result *result);

/* Its parts. */
void raid_report_condition(const struct raid_state *raid, struct result *result);
void raid_report_reads(const struct raid_state *raid, struct result *result);
void raid_report_writes(const struct raid_state *raid, struct result *result);
void raid_advise(const struct raid_state *raid, struct result *result);
void raid_report_verdict(const struct raid_state *raid, bool disagrees, struct result *result);

/*
 * The steps are short on purpose, and their tables show margins and limits. So only what makes
 * the figures wrong is a warning.
 */
#define RAID_WARNED_FLAGS (QUALITY_CACHED | QUALITY_BUSY)

#endif
