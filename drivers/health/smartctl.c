#include "drivers/health/smartctl.h"

#include <errno.h>
#include <string.h>

#include "core/base/program.h"
#include "core/base/units.h"
#include "drivers/commands/own_errors.h"

#define WORDS_MAX 16

json_t *smartctl_parse(const char *text, size_t length)
{
    /* NVMe's counters are 128 bits wide. */
    json_t *report = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, NULL);
    if (smartctl_at(report, "smartctl.version") || smartctl_at(report, "device.protocol"))
        return report;
    json_decref(report);
    return NULL;
}

static void explain(int number, uint64_t timeout_ns, char why[DETAIL_BYTES])
{
    if (number == ENOENT)
        text_format(why, DETAIL_BYTES, "smartctl is not installed (it is in smartmontools)");
    else if (number == ETIMEDOUT)
        text_format(why, DETAIL_BYTES, "smartctl had no answer in %s", show_ns(timeout_ns).text);
    else if (number != 0)
        text_format(why, DETAIL_BYTES, "smartctl did not finish (%s)", strerror(number));
    else
        text_format(why, DETAIL_BYTES, "smartctl gave no JSON (that needs version 7 or later)");
}

json_t *smartctl_ask(const struct drive_address *drive, const char *const *options,
                     uint64_t timeout_ns, char why[DETAIL_BYTES])
{
    const char *words[WORDS_MAX] = {"smartctl", "--json", "-d",
                                    *drive->type ? drive->type : "auto"};
    size_t count = 4;
    while (*options)
        words[count++] = *options++;
    words[count++] = "--";
    words[count] = drive->node;

    struct text output = {0};
    const struct disk_activity before = disk_activity_of(drive->node);
    const int number = program_capture(words, timeout_ns, SMARTCTL_LIMIT_BYTES, &output);
    own_errors_since(drive->node, before);
    json_t *report = number == 0 ? smartctl_parse(text_string(&output), output.length) : NULL;
    text_free(&output);
    if (!report)
        explain(number, timeout_ns, why);
    return report;
}

const json_t *smartctl_at(const json_t *report, const char *path)
{
    char key[64];
    while (report && *path) {
        const size_t length = strcspn(path, ".");
        text_format(key, sizeof key, "%.*s", (int)length, path);
        report = json_object_get(report, key);
        path += length + (path[length] == '.');
    }
    return report;
}

double smartctl_number(const json_t *report, const char *path)
{
    return json_as_number(smartctl_at(report, path));
}

unsigned smartctl_status(const json_t *report)
{
    const double status = smartctl_number(report, "smartctl.exit_status");
    return status >= 0 && status <= UINT8_MAX ? (unsigned)status : 0;
}

const char *smartctl_complaint(const json_t *report)
{
    return json_get_text(json_array_get(smartctl_at(report, "smartctl.messages"), 0), "string");
}
