/* Reports of health_to_json, for people. */
#ifndef STRATA_PROBES_HEALTH_VIEWS_H
#define STRATA_PROBES_HEALTH_VIEWS_H

#include "core/result/view.h"

void show_disk(struct result *result, const json_t *report);
void show_members(struct result *result, const json_t *reports);

/* A table cell for a value in one of the attributes' units. */
json_t *health_cell(const char *unit, double value);

/* Adds the report's reasons to `text`, each as a sentence after a space. */
void add_reasons(struct text *text, const json_t *report);

#endif
