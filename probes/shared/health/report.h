/* A disk's health as findings and views. */
#ifndef STRATA_PROBES_SHARED_HEALTH_REPORT_H
#define STRATA_PROBES_SHARED_HEALTH_REPORT_H

#include "core/result/field.h"
#include "probes/shared/health/disks.h"

/* Saves all of it in `object`, and returns that. It is also shown, unless `result` is NULL. */
json_t *health_report(const struct disk_health *disk, json_t *object, struct result *result);

/* A field that is only shown, of a value in one of the attributes' units. */
struct field health_field(const char *title, enum attribute_unit unit, double value);
const char *attribute_unit_name(enum attribute_unit unit);

/* Why it is not good, each reason as a sentence after a space. */
struct reasons {
    char text[REASONS_MAX * (sizeof((struct health *)0)->reasons[0] + 2)];
};
struct reasons health_reasons(const struct health *health);

#endif
