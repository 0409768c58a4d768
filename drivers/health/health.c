#include "drivers/health/health.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "drivers/driver.h"
#include "drivers/identity.h"
#include "drivers/sysfs.h"

void health_init(struct health *health)
{
    *health = (struct health){
        .status = HEALTH_UNAVAILABLE,
        .temperature_c = NAN,
        .power_on_hours = NAN,
        .bad_sectors = NAN,
    };
}

const char *health_status_name(enum health_status status)
{
    static const char *const names[] = {"good", "unavailable", "warning", "failing"};
    return names[status];
}

void health_pass(struct health *health)
{
    if (health->reason_count == 0)
        health->status = HEALTH_GOOD;
}

void health_note(struct health *health, enum health_status status, const char *format, ...)
{
    if (status > health->status)
        health->status = status;
    if (health->reason_count == REASONS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(health->reasons[health->reason_count++], sizeof health->reasons[0], format,
              arguments);
    va_end(arguments);
}

void health_note_asleep(struct health *health)
{
    health_note(health, HEALTH_UNAVAILABLE,
                "It is asleep, and was left so. 'strata health --wake' asks it all the same");
}

void health_note_failure(struct health *health, const char *what, const char *detail)
{
    health_note(health, HEALTH_UNAVAILABLE, "It gave no %s: %s", what, detail);
}

struct attribute *health_add(struct health *health, const char *name, double value,
                             enum attribute_unit unit, bool counts_faults)
{
    if (health->attribute_count == ATTRIBUTES_MAX)
        return NULL;
    struct attribute *attribute = &health->attributes[health->attribute_count++];
    *attribute = (struct attribute){.value = value, .unit = unit, .counts_faults = counts_faults};
    text_format(attribute->name, sizeof attribute->name, "%s", name);
    return attribute;
}

void health_add_wear(struct health *health, uint8_t percent_used)
{
    health_add(health, "endurance-used", percent_used, ATTRIBUTE_PERCENT, false);
    if (percent_used >= 100)
        health_note(health, HEALTH_WARNING, "It has used %u%% of its rated endurance",
                    percent_used);
}

bool health_is_on_usb(const struct target *target)
{
    return strstr(target->device->disk_sysfs + strlen(system_root()), "/usb") != NULL;
}

/* Merely opening a disk that the kernel has suspended would start it. */
static bool is_suspended(const struct target *target)
{
    char state[32];
    sysfs_text(target->device->disk_sysfs, "device/power/runtime_status", state, sizeof state);
    return strcmp(state, "suspended") == 0;
}

/* What the kernel remembers. An ATA drive's own words later replace it. */
static void take_identity(const struct device *device, struct health *health)
{
    const char *disk = device->disk_sysfs;
    text_format(health->model, sizeof health->model, "%s", device->model);
    text_format(health->serial, sizeof health->serial, "%s", disk_identify(disk).serial);
    if (!sysfs_text(disk, "device/firmware_rev", health->firmware, sizeof health->firmware))
        sysfs_text(disk, "device/rev", health->firmware, sizeof health->firmware);
}

static void read_target(struct target *target, const struct health_query *query,
                        struct health *health)
{
    const struct driver *driver = target->device->driver;
    struct error error = {0};
    take_identity(target->device, health);
    if (!driver->health) {
        health_note(health, HEALTH_UNAVAILABLE,
                    "It takes no ATA, SCSI or NVMe commands here, so it has no SMART to read");
    } else if (health_is_on_usb(target) && !query->usb) {
        health_note(health, HEALTH_UNAVAILABLE,
                    "It is on USB, where the question resets some bridges. With the disk idle, "
                    "'strata health --usb' asks it all the same");
    } else if (is_suspended(target) && !query->wake) {
        health_note_asleep(health);
    } else if (!target_attach(target, 0, &error)) {
        health_note(health, HEALTH_UNAVAILABLE, "It was not asked: %s", error.message);
    } else {
        driver->health(target, query, health);
    }
}

void health_read(const char *node, const struct health_query *query, struct health *health)
{
    struct error error = {0};
    health_init(health);
    struct target *target = target_describe(node, &error);
    if (target)
        read_target(target, query, health);
    else
        health_note(health, HEALTH_UNAVAILABLE, "It was not asked: %s", error.message);
    target_free(target);
}
