/* A raid_state as findings, views and a verdict. */
#ifndef STRATA_PROBES_RAID_REPORT_H
#define STRATA_PROBES_RAID_REPORT_H

#include "core/result/field.h"
#include "probes/raid/state.h"

void raid_report(const struct raid_state *raid, struct result *result);

/* Its parts. */
void raid_report_reads(const struct raid_state *raid, struct result *result);
void raid_report_writes(const struct raid_state *raid, struct result *result);
void raid_advise(const struct raid_state *raid, struct result *result);

#endif
