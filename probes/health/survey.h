/* The health of all the disks under a target, and its JSON form. */
#ifndef STRATA_PROBES_HEALTH_SURVEY_H
#define STRATA_PROBES_HEALTH_SURVEY_H

#include "core/engine/run_context.h"
#include "drivers/health/health.h"

/* The nodes of the whole disks at the bottom of a target's stack, each once. Perhaps none. */
json_t *disks_under(const struct target *target);

/* A sentence for each md array under the target that lacks members. */
json_t *degraded_arrays_under(const struct target *target);

/*
 * Asks the disks of `nodes` in turn, under the watchdog, and appends health_to_json of each to
 * `reports`. After a hang or an interrupt, those not yet asked are left out.
 */
bool health_survey(const struct run_context *context, const json_t *nodes,
                   const struct health_query *query, json_t *reports, struct error *error);

json_t *health_to_json(const struct health *health, const char *path);
enum health_status report_status(const json_t *report);

#endif
