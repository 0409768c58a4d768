/* An NVMe controller's SMART / Health Information log. */
#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/nvme.h"
#include "drivers/health/health.h"

#define LOG_HEALTH 0x02
#define ALL_NAMESPACES UINT32_MAX
#define DATA_UNIT_BYTES 512000
#define AT_POWER_ON_HOURS 128
#define AT_MEDIA_ERRORS 160

/* The bits of the first byte, from the lowest. */
static const struct alarm {
    enum health_status status;
    const char *words;
} alarms[8] = {
    {HEALTH_FAILING, "Its spare capacity has fallen below the threshold"},
    {HEALTH_WARNING, "It is too hot or too cold"},
    {HEALTH_FAILING, "It reports that errors have made it unreliable"},
    {HEALTH_FAILING, "It has made itself read-only"},
    {HEALTH_FAILING, "Its protection against power loss has failed"},
    {HEALTH_WARNING, "Its persistent memory region has become unreliable"},
    {HEALTH_WARNING, "It raises critical warning 0x40"},
    {HEALTH_WARNING, "It raises critical warning 0x80"},
};

static const struct nvme_counter {
    size_t at;
    const char *name;
    double scale;
    enum attribute_unit unit;
} counters[] = {
    {32, "data-read", DATA_UNIT_BYTES, ATTRIBUTE_BYTES},
    {48, "data-written", DATA_UNIT_BYTES, ATTRIBUTE_BYTES},
    {64, "read-commands", 1, ATTRIBUTE_COUNT},
    {80, "write-commands", 1, ATTRIBUTE_COUNT},
    {96, "busy-time", 60e9, ATTRIBUTE_NS},
    {112, "power-cycles", 1, ATTRIBUTE_COUNT},
    {144, "unsafe-shutdowns", 1, ATTRIBUTE_COUNT},
    {AT_MEDIA_ERRORS, "media-errors", 1, ATTRIBUTE_COUNT},
    {176, "error-log-entries", 1, ATTRIBUTE_COUNT},
};

static double get_128_bits(const uint8_t *bytes)
{
    return (double)get_little_endian(bytes, 8) + (double)get_little_endian(bytes + 8, 8) * 0x1p64;
}

static bool is_blank(const uint8_t *log)
{
    for (size_t i = 1; i < NVME_LOG_BYTES; i++)
        if (log[i] != log[0])
            return false;
    return true;
}

void nvme_decode_log(const uint8_t log[NVME_LOG_BYTES], struct health *health)
{
    health_pass(health);
    for (size_t bit = 0; bit < COUNT_OF(alarms); bit++)
        if (log[0] >> bit & 1)
            health_note(health, alarms[bit].status, "%s", alarms[bit].words);

    const uint64_t kelvin = get_little_endian(log + 1, 2);
    if (kelvin != 0 && kelvin != UINT16_MAX)
        health->temperature_c = (double)kelvin - 273;
    health->power_on_hours = get_128_bits(log + AT_POWER_ON_HOURS);

    health_add(health, "available-spare", log[3], ATTRIBUTE_PERCENT, false);
    health_add(health, "available-spare-threshold", log[4], ATTRIBUTE_PERCENT, false);
    health_add_wear(health, log[5]);
    for (const struct nvme_counter *at = counters; at < counters + COUNT_OF(counters); at++)
        health_add(health, at->name, get_128_bits(log + at->at) * at->scale, at->unit,
                   at->at == AT_MEDIA_ERRORS);

    const double media_errors = get_128_bits(log + AT_MEDIA_ERRORS);
    if (media_errors > 0)
        health_note(health, HEALTH_WARNING, "Its count of media errors stands at %s",
                    show(UNIT_COUNT, media_errors).text);
}

void nvme_read_log(int descriptor, struct health *health)
{
    uint8_t log[NVME_LOG_BYTES];
    char detail[DETAIL_BYTES];
    const uint32_t request = (NVME_LOG_BYTES / 4 - 1) << 16 | LOG_HEALTH;
    const int outcome =
        nvme_ask(descriptor, NVME_GET_LOG_PAGE, ALL_NAMESPACES, request, log, sizeof log, detail);
    if (outcome < 0)
        health_note_failure(health, "health log", detail);
    else if (is_blank(log))
        health_note(health, HEALTH_UNAVAILABLE, "Its health log is blank");
    else
        nvme_decode_log(log, health);
}
