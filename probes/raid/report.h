/* A raid_state as findings, views and a verdict. */
#ifndef STRATA_PROBES_RAID_REPORT_H
#define STRATA_PROBES_RAID_REPORT_H

#include "core/result/field.h"
#include "probes/raid/state.h"

/* The first two are always needed for a pass. */
#define CHECK_MEMBERS "members"
#define CHECK_READS "member-reads"
#define CHECK_WRITES "member-writes"
#define CHECK_UNLIKE "unlike-members"
#define CHECK_REDUNDANCY "redundancy"
#define CHECK_GEOMETRY "geometry"

void raid_report(const struct raid_state *raid, struct result *result);

/* Last of all, since it words the verdict that the run's other checks and events bear on too. */
void raid_check(const struct raid_state *raid, struct result *result);

/* Their parts. */
void raid_report_reads(const struct raid_state *raid, struct result *result);
void raid_report_writes(const struct raid_state *raid, struct result *result);
void raid_advise(const struct raid_state *raid, struct result *result);
bool raid_check_geometry(const struct raid_state *raid, struct result *result); /* true: suspect */

/*
 * The steps are short on purpose, and their tables show margins and limits. So only what makes
 * the figures wrong is a warning.
 */
#define RAID_WARNED_FLAGS (QUALITY_CACHED | QUALITY_BUSY)

#endif
