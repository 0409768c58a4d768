#include "probes/shared/health/first_reading.h"

#include <string.h>

#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/health/report.h"

static void recall_attribute(const json_t *kept, struct health *health)
{
    for (struct attribute *at = health->attributes;
         at < health->attributes + health->attribute_count; at++)
        if (json_text_is(kept, "name", at->name) && saved_number(kept, "id") == at->id) {
            at->value = json_get_number(kept, "value");
            at->raw = saved_number(kept, "raw");
        }
}

/* Over today's reading, which gives each attribute its unit and meaning. */
static void recall(const json_t *kept, struct health *health)
{
    health->status = HEALTH_UNAVAILABLE;
    for (enum health_status status = HEALTH_GOOD; status <= HEALTH_FAILING; status++)
        if (json_text_is(kept, "status", health_status_name(status)))
            health->status = status;
    health->temperature_c = json_get_number(kept, "temperature_c");
    health->power_on_hours = json_get_number(kept, "power_on_hours");
    health->bad_sectors = json_get_number(kept, "bad_sectors");
    health->reason_count = 0;
    EACH_JSON (reason, json_object_get(kept, "reasons"))
        if (health->reason_count < REASONS_MAX)
            text_format(health->reasons[health->reason_count++], sizeof *health->reasons, "%s",
                        json_as_text(reason));
    EACH_JSON (attribute, json_object_get(kept, "attributes"))
        recall_attribute(attribute, health);
}

/* Drives with no serial number go by their order. */
static const json_t *reading_of(const json_t *readings, const struct health *health, size_t place)
{
    EACH_JSON (reading, readings)
        if (json_text_is(reading, "serial", health->serial) &&
            (*health->serial || reading_index == place))
            return reading;
    return NULL;
}

void health_keep_first(const struct run *run, struct disk_set *set)
{
    for (size_t i = 0; checkpoint_is_saved(run) && i < run->subject_count; i++) {
        json_t *readings = json_array();
        for (struct disk_health *disk = set->disks; disk < set->disks + set->answered; disk++) {
            if (!disk_is_under(disk, run->subjects[i].target))
                continue;
            const json_t *first = reading_of(checkpoint_get(run, i, "health"), &disk->health,
                                             json_array_size(readings));
            if (first)
                recall(first, &disk->health);
            json_push(readings, health_report(disk, json_object(), NULL));
        }
        if (checkpoint_get(run, i, "health") || json_array_size(readings) == 0)
            json_decref(readings);
        else
            checkpoint_put(run, i, "health", readings);
    }
}
