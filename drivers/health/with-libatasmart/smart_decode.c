/* ATA SMART, decoded by libatasmart, which knows what each maker means by its raw values. */
#include <stddef.h> /* atasmart.h forgets it */

#include <atasmart.h>
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "drivers/commands/bytes.h"
#include "drivers/health/health.h"

#define MS_PER_HOUR 3600000.0

enum { AIRFLOW_TEMPERATURE = 190, TEMPERATURE = 194, LIFE_OR_TEMPERATURE = 231 };
enum { TOTAL_WRITTEN = 241, TOTAL_READ = 242 };

static double celsius(uint64_t millikelvin)
{
    return ((double)millikelvin - 273150) / 1000;
}

static void convert(const SkSmartAttributeParsedData *parsed, struct attribute *attribute)
{
    attribute->value = (double)parsed->pretty_value;
    switch (parsed->pretty_unit) {
    case SK_SMART_ATTRIBUTE_UNIT_NONE:
        break;
    case SK_SMART_ATTRIBUTE_UNIT_MSECONDS:
        attribute->unit = ATTRIBUTE_NS;
        attribute->value *= 1e6;
        break;
    case SK_SMART_ATTRIBUTE_UNIT_SECTORS:
        attribute->unit = ATTRIBUTE_SECTORS;
        break;
    case SK_SMART_ATTRIBUTE_UNIT_MKELVIN:
        attribute->unit = ATTRIBUTE_CELSIUS;
        attribute->value = celsius(parsed->pretty_value);
        break;
    case SK_SMART_ATTRIBUTE_UNIT_SMALL_PERCENT: /* whole, whatever the header says */
    case SK_SMART_ATTRIBUTE_UNIT_PERCENT:
        attribute->unit = ATTRIBUTE_PERCENT;
        break;
    case SK_SMART_ATTRIBUTE_UNIT_MB:
        attribute->unit = ATTRIBUTE_BYTES;
        attribute->value *= 1e6;
        break;
    default:
        attribute->value = NAN;
    }
}

/*
 * The library takes 231 for a temperature, which on many SSDs is the life left; and the totals for
 * units of 32 MiB, which on many drives are sectors or GiB.
 */
static void drop_guess(struct attribute *attribute)
{
    const uint8_t id = attribute->id;
    if (id == LIFE_OR_TEMPERATURE)
        text_format(attribute->name, sizeof attribute->name, "attribute-%u", id);
    if (id == LIFE_OR_TEMPERATURE || id == TOTAL_WRITTEN || id == TOTAL_READ) {
        attribute->value = NAN;
        attribute->unit = ATTRIBUTE_COUNT;
    }
}

static void take_attribute(SkDisk *disk, const SkSmartAttributeParsedData *parsed, void *context)
{
    (void)disk;
    struct health *health = context;
    struct attribute *attribute =
        health_add(health, parsed->name, NAN, ATTRIBUTE_COUNT, ata_counts_faults(parsed->id));
    if (!attribute)
        return;
    convert(parsed, attribute);
    attribute->id = parsed->id;
    drop_guess(attribute);
    attribute->current = (int16_t)(parsed->current_value_valid ? parsed->current_value : -1);
    attribute->worst = (int16_t)(parsed->worst_value_valid ? parsed->worst_value : -1);
    attribute->threshold = (int16_t)(parsed->threshold_valid ? parsed->threshold : -1);
    attribute->raw = get_little_endian(parsed->raw, sizeof parsed->raw);
    attribute->prefailure = parsed->prefailure;
    attribute->failing_now = parsed->good_now_valid && !parsed->good_now;
    attribute->failed_before = parsed->good_in_the_past_valid && !parsed->good_in_the_past;
}

static double temperature_in(const struct health *health, uint8_t id)
{
    for (size_t i = 0; i < health->attribute_count; i++)
        if (health->attributes[i].id == id && health->attributes[i].unit == ATTRIBUTE_CELSIUS)
            return health->attributes[i].value;
    return NAN;
}

static void take_figures(SkDisk *disk, struct health *health)
{
    uint64_t value = 0;
    health->temperature_c = temperature_in(health, TEMPERATURE);
    if (isnan(health->temperature_c))
        health->temperature_c = temperature_in(health, AIRFLOW_TEMPERATURE);
    if (sk_disk_smart_get_power_on(disk, &value) == 0)
        health->power_on_hours = (double)value / MS_PER_HOUR;
    if (sk_disk_smart_get_bad(disk, &value) == 0)
        health->bad_sectors = (double)value;
}

/* The library's overall verdict gives one reason at most, and none if the drive's own is absent. */
static void judge(SkDisk *disk, struct health *health)
{
    SkBool good = FALSE;
    if (sk_disk_smart_status(disk, &good) < 0)
        health_note(health, HEALTH_UNAVAILABLE, "The drive's own verdict is missing");
    else if (good)
        health_pass(health);
    else
        health_note(health, HEALTH_FAILING, "The drive predicts its own failure");
    ata_judge_attributes(health);
}

/* The bytes of the data sector add up to 0. The library has checked the records' lengths. */
static bool has_bad_checksum(const uint8_t *dump, size_t length)
{
    size_t at = 0;
    while (at + 8 + 512 <= length && memcmp(dump + at, "SMDT", 4) != 0)
        at += 8 + (size_t)get_big_endian(dump + at + 4, 4);
    unsigned sum = 0;
    for (size_t i = 0; at + 8 + 512 <= length && i < 512; i++)
        sum += dump[at + 8 + i];
    return sum % 256 != 0;
}

static void decode(SkDisk *disk, struct health *health)
{
    const SkIdentifyParsedData *identity = NULL;
    if (sk_disk_identify_parse(disk, &identity) == 0) {
        text_format(health->model, sizeof health->model, "%s", identity->model);
        text_format(health->serial, sizeof health->serial, "%s", identity->serial);
        text_format(health->firmware, sizeof health->firmware, "%s", identity->firmware);
    }
    SkBool available = FALSE;
    if (sk_disk_smart_is_available(disk, &available) < 0 || !available) {
        health_note(health, HEALTH_UNAVAILABLE, "The drive has no SMART");
        return;
    }
    if (sk_disk_smart_parse_attributes(disk, take_attribute, health) == 0)
        take_figures(disk, health);
    else if (health->reason_count == 0)
        health_note(health, HEALTH_UNAVAILABLE, "The drive's SMART data is missing");
    judge(disk, health);
}

bool smart_decode(const uint8_t *dump, size_t length, struct health *health, struct error *error)
{
    SkDisk *disk = NULL;
    if (sk_disk_open(NULL, &disk) < 0)
        return fail(error, STATUS_UNAVAILABLE, "system", "libatasmart could not be set up");
    const bool valid = length > 0 && sk_disk_set_blob(disk, dump, length) == 0;
    if (valid) {
        health->bad_checksum = has_bad_checksum(dump, length);
        decode(disk, health);
    }
    sk_disk_free(disk);
    return valid || fail(error, STATUS_INVALID, "input", "it is no SMART dump, or a damaged one");
}
