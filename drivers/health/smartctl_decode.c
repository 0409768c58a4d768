/* A report of smartctl as a drive's health, by the same rules as what strata fetches itself. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/commands/bytes.h"
#include "drivers/health/self_test.h"
#include "drivers/health/smartctl.h"

#define SCSI_WARNING 0x0b /* smartctl fails a drive for any exception, even for heat */

enum { REALLOCATED = 5, AIRFLOW_TEMPERATURE = 190, TEMPERATURE = 194, PENDING = 197 };

static uint64_t whole(double value, double most)
{
    return value > 0 ? (uint64_t)fmin(value, most) : 0;
}

static int16_t score(const json_t *row, const char *key)
{
    const double value = json_get_number(row, key);
    return (int16_t)(value >= 0 && value <= UINT8_MAX ? value : -1);
}

/* smartctl knows how each maker packs the raw bytes, and puts the figure that matters first. */
static void take_raw(const json_t *row, struct attribute *attribute)
{
    const char *raw = json_as_text(smartctl_at(row, "raw.string"));
    const uint8_t id = attribute->id;
    const bool heat = id == TEMPERATURE || id == AIRFLOW_TEMPERATURE;
    attribute->raw = whole(smartctl_number(row, "raw.value"), 0x1p56);
    if (isdigit((unsigned char)*raw) &&
        (heat || attribute->counts_faults || text_ends_with(attribute->name, "-count")))
        attribute->value = (double)strtoull(raw, NULL, 10);
    attribute->unit = heat                                 ? ATTRIBUTE_CELSIUS
                      : id == REALLOCATED || id == PENDING ? ATTRIBUTE_SECTORS
                                                           : ATTRIBUTE_COUNT;
}

static void take_ata_attribute(const json_t *row, struct health *health)
{
    const uint8_t id = (uint8_t)whole(json_get_number(row, "id"), UINT8_MAX);
    struct attribute *attribute = id ? health_add(health, json_get_text(row, "name"), NAN,
                                                  ATTRIBUTE_COUNT, ata_counts_faults(id))
                                     : NULL;
    if (!attribute)
        return;
    for (char *letter = attribute->name; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    attribute->id = id;
    attribute->current = score(row, "value");
    attribute->worst = score(row, "worst");
    attribute->threshold = score(row, "thresh");
    attribute->prefailure = json_is_true(smartctl_at(row, "flags.prefailure"));
    attribute->failing_now = json_text_is(row, "when_failed", "now");
    attribute->failed_before = attribute->failing_now || json_text_is(row, "when_failed", "past");
    take_raw(row, attribute);
    if (attribute->unit == ATTRIBUTE_SECTORS && !isnan(attribute->value))
        health->bad_sectors = fmax(health->bad_sectors, 0) + attribute->value;
}

static void take_scsi(const json_t *report, struct health *health)
{
    static const char *const operations[] = {"write", "read", "verify"};
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        char name[48];
        const json_t *log =
            json_object_get(smartctl_at(report, "scsi_error_counter_log"), operations[i]);
        text_format(name, sizeof name, "%s-errors-corrected", operations[i]);
        health_add_counter(health, name, json_get_number(log, "total_errors_corrected"),
                           ATTRIBUTE_COUNT, false);
        text_format(name, sizeof name, "%s-errors-uncorrected", operations[i]);
        health_add_counter(health, name, json_get_number(log, "total_uncorrected_errors"),
                           ATTRIBUTE_COUNT, true);
    }
    const double used = smartctl_number(report, "scsi_percentage_used_endurance_indicator");
    if (!isnan(used))
        health_add_wear(health, (uint8_t)whole(used, UINT8_MAX));
    const double defects = smartctl_number(report, "scsi_grown_defect_list");
    if (!isnan(defects))
        health_note_defects(health, whole(defects, 0x1p53));
}

/* The log page is put together again, so that one decoder serves. */
static void take_nvme(const json_t *fields, struct health *health)
{
    static const struct {
        const char *key;
        uint8_t at, bytes;
    } layout[] = {
        {"critical_warning", 0, 1},
        {"available_spare", 3, 1},
        {"available_spare_threshold", 4, 1},
        {"percentage_used", 5, 1},
        {"data_units_read", 32, 8},
        {"data_units_written", 48, 8},
        {"host_reads", 64, 8},
        {"host_writes", 80, 8},
        {"controller_busy_time", 96, 8},
        {"power_cycles", 112, 8},
        {"power_on_hours", 128, 8},
        {"unsafe_shutdowns", 144, 8},
        {"media_errors", 160, 8},
        {"num_err_log_entries", 176, 8},
    };
    uint8_t log[NVME_LOG_BYTES] = {0};
    for (size_t i = 0; i < COUNT_OF(layout); i++) {
        const double value = json_get_number(fields, layout[i].key);
        if (isnan(value)) {
            health_note_failure(health, "whole health log", "smartctl's report lacks a part");
            return;
        }
        put_little_endian(log + layout[i].at, layout[i].bytes,
                          whole(value, layout[i].bytes == 1 ? UINT8_MAX : 0x1p63));
    }
    nvme_decode_log(log, health);
}

static void take_verdict(const json_t *report, struct health *health)
{
    const json_t *passed = smartctl_at(report, "smart_status.passed");
    const char *words = json_as_text(smartctl_at(report, "smart_status.scsi.ie_string"));
    if (json_is_true(passed))
        health_pass(health);
    else if (json_is_false(passed) &&
             smartctl_number(report, "smart_status.scsi.asc") == SCSI_WARNING)
        health_note(health, HEALTH_WARNING, "The drive gives a warning: %s", words);
    else if (json_is_false(passed))
        health_note(health, HEALTH_FAILING, "The drive predicts its own failure%s%s",
                    *words ? ": " : "", words);
    else if (smartctl_status(report) & SMARTCTL_NOT_OPENED)
        health_note(health, HEALTH_UNAVAILABLE, "smartctl did not reach it: %s",
                    smartctl_complaint(report));
    else
        health_note(health, HEALTH_UNAVAILABLE, "The drive's own verdict is missing");
}

static void take_text(const json_t *report, const char *key, char *text, size_t size)
{
    if (*json_get_text(report, key))
        text_format(text, size, "%s", json_get_text(report, key));
}

static void take_identity(const json_t *report, struct health *health)
{
    take_text(report, "model_name", health->model, sizeof health->model);
    take_text(report, "scsi_model_name", health->model, sizeof health->model);
    take_text(report, "serial_number", health->serial, sizeof health->serial);
    take_text(report, "firmware_version", health->firmware, sizeof health->firmware);
    take_text(report, "revision", health->firmware, sizeof health->firmware);
    take_text(report, "scsi_revision", health->firmware, sizeof health->firmware);
}

void smartctl_decode(const json_t *report, struct health *health)
{
    const json_t *nvme = smartctl_at(report, "nvme_smart_health_information_log");
    take_identity(report, health);
    if (nvme)
        take_nvme(nvme, health);
    if (!nvme || (health->status == HEALTH_GOOD &&
                  json_is_false(smartctl_at(report, "smart_status.passed"))))
        take_verdict(report, health);
    EACH_JSON (row, smartctl_at(report, "ata_smart_attributes.table"))
        take_ata_attribute(row, health);
    ata_judge_attributes(health);
    take_scsi(report, health);
    self_test_judge_log(report, health);

    const double celsius = smartctl_number(report, "temperature.current");
    health->temperature_c = celsius != 0 ? celsius : NAN; /* a logical disk's is 0 */
    health->power_on_hours = smartctl_number(report, "power_on_time.hours");
}

bool smartctl_read_health(const struct drive_address *drive, const struct health_query *query,
                          struct health *health, char why[DETAIL_BYTES])
{
    /* An exit status of 3 is never smartctl's own: a wrong command line opens no device. */
    const char *const options[] = {"-a", "-n", query->wake ? "never" : "standby,3", NULL};
    json_t *report = smartctl_ask(drive, options, query->timeout_ns, why);
    if (report && smartctl_status(report) == 3)
        health_note_asleep(health);
    else if (report)
        smartctl_decode(report, health);
    json_decref(report);
    return report != NULL;
}
