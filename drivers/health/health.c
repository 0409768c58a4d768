/* What all kinds of drive share in their health, and the choice of who asks a disk. */
#include "drivers/health/health.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/driver.h"
#include "drivers/health/self_test.h"
#include "drivers/health/smartctl.h"
#include "drivers/os/sysfs.h"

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
    health->asleep = true;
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

void health_add_counter(struct health *health, const char *name, double value,
                        enum attribute_unit unit, bool counts_faults)
{
    if (!isnan(value))
        health_add(health, name, value, unit, counts_faults);
    if (counts_faults && value > 0)
        health_note(health, HEALTH_WARNING, "Its count of %s stands at %s", name,
                    show(UNIT_COUNT, value).text);
}

void health_note_defects(struct health *health, uint64_t grown)
{
    health->bad_sectors = (double)grown;
    if (grown > 0)
        health_note(health, HEALTH_WARNING, "It has grown %s bad sector%s", show_count(grown).text,
                    plural(grown));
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
    text_format(health->serial, sizeof health->serial, "%s",
                device->graph && device->graph->block ? device->graph->block->whole->serial : "");
    if (!sysfs_text(disk, "device/firmware_rev", health->firmware, sizeof health->firmware))
        sysfs_text(disk, "device/rev", health->firmware, sizeof health->firmware);
}

static struct drive_address address_of(const struct target *target)
{
    struct drive_address drive = {0};
    text_format(drive.node, sizeof drive.node, "%s", target->device->node);
    return drive;
}

/* What strata could not learn itself is replaced only by something better. */
static void turn_to_smartctl(const struct target *target, const struct health_query *query,
                             struct health *health)
{
    const struct drive_address drive = address_of(target);
    char why[DETAIL_BYTES];
    struct health second;
    health_init(&second);
    take_identity(target->device, &second);
    if (!smartctl_read_health(&drive, query, &second, why))
        health_note(health, HEALTH_UNAVAILABLE, "Nothing else could ask it: %s", why);
    else if (second.status != HEALTH_UNAVAILABLE || health->reason_count == 0)
        *health = second;
}

static void ask_attached(const struct target *target, const struct health_query *query,
                         struct health *health)
{
    const struct drive_address drive = address_of(target);
    target->device->driver->health(target, query, health);
    if (health->status != HEALTH_UNAVAILABLE && query->self_tests)
        self_test_read_log(&drive, query, health);
    else if (health->status == HEALTH_UNAVAILABLE && !health->asleep && health_is_on_usb(target))
        turn_to_smartctl(target, query, health); /* it knows many bridges' own commands */
}

static void read_target(struct target *target, const struct health_query *query,
                        struct health *health)
{
    const struct driver *driver = target->device->driver;
    struct error error = {0};
    take_identity(target->device, health);
    if (!*target->device->disk_sysfs && driver != &raid_driver) { /* not Linux */
        turn_to_smartctl(target, query, health);
    } else if (!driver->health) {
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
        ask_attached(target, query, health);
    }
}

void health_read(const char *node, const struct health_query *query, struct health *health)
{
    struct error error = {0};
    health_init(health);
    struct target *target = target_describe(node, &error);
    if (target)
        read_target(target, query, health);
    else /* it may have been pulled: advice on naming a target does not apply */
        health_note(health, HEALTH_UNAVAILABLE, "It was not asked: %.*s",
                    error_cause_length(&error), error.message);
    target_free(target);
}
