/* Starting and following a drive's self-test, and reading the log of the past ones. */
#include "drivers/health/self_test.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/health/smartctl.h"

#define LOG_ENTRIES_MAX 32
#define BLIND_POLLS_MAX 3
#define USUAL_SHORT_NS (120 * NS_PER_S) /* the limit that SCSI and NVMe set */

static const char *const log_options[] = {"-c", "-l", "selftest", NULL};

struct log_entry {
    const json_t *json; /* NULL past the log's end */
    enum self_test_kind kind;
    enum self_test_state state;
    const char *words;
    double hours;
};

/* Each protocol numbers the endings from 0, a pass, to 15, which means that it is still running. */
static enum self_test_state state_of(double code, double first_failure, double last_failure)
{
    return code == 0                                       ? SELF_TEST_PASSED
           : code >= first_failure && code <= last_failure ? SELF_TEST_FAILED
           : code == 15                                    ? SELF_TEST_RUNNING
                                                           : SELF_TEST_ABORTED;
}

/* ATA and SCSI also have a kind that holds the drive meanwhile, which is `held` more. */
static enum self_test_kind kind_of(double code, double held)
{
    return code == 1 || code == 1 + held   ? SELF_TEST_SHORT
           : code == 2 || code == 2 + held ? SELF_TEST_LONG
                                           : SELF_TEST_OTHER;
}

/* The newest is number 0. */
static struct log_entry log_entry(const json_t *report, size_t index)
{
    char key[32];
    text_format(key, sizeof key, "scsi_self_test_%zu", index);
    const json_t *row = json_object_get(report, key);
    if (row)
        return (struct log_entry){row, kind_of(smartctl_number(row, "code.value"), 4),
                                  state_of(smartctl_number(row, "result.value"), 3, 7),
                                  json_as_text(smartctl_at(row, "result.string")),
                                  smartctl_number(row, "power_on_time.hours")};
    row = json_array_get(smartctl_at(report, "nvme_self_test_log.table"), index);
    if (row)
        return (struct log_entry){row, kind_of(smartctl_number(row, "self_test_code.value"), 0),
                                  state_of(smartctl_number(row, "self_test_result.value"), 5, 7),
                                  json_as_text(smartctl_at(row, "self_test_result.string")),
                                  smartctl_number(row, "power_on_hours")};
    const json_t *table = smartctl_at(report, "ata_smart_self_test_log.extended.table");
    row = json_array_get(
        table ? table : smartctl_at(report, "ata_smart_self_test_log.standard.table"), index);
    return (struct log_entry){row, kind_of(smartctl_number(row, "type.value"), 128),
                              state_of(floor(smartctl_number(row, "status.value") / 16), 3, 8),
                              json_as_text(smartctl_at(row, "status.string")),
                              smartctl_number(row, "lifetime_hours")};
}

static uint64_t log_mark(const json_t *report)
{
    uint64_t mark = 0;
    for (size_t i = 0; i < LOG_ENTRIES_MAX && log_entry(report, i).json; i++) {
        char *text = json_dumps(log_entry(report, i).json, JSON_ENCODE_ANY);
        for (const char *letter = text; letter && *letter; letter++)
            mark = mix64(mark + (uint8_t)*letter);
        free(text);
    }
    return mark;
}

/* Only SCSI's log can be trusted for this: ATA's keeps saying so of a test that lost its power. */
static bool is_running(const json_t *report)
{
    return smartctl_number(report, "ata_smart_data.self_test.status.value") >= 0xf0 ||
           smartctl_number(report, "nvme_self_test_log.current_self_test_operation.value") > 0 ||
           json_is_true(smartctl_at(report, "scsi_self_test_status.in_progress")) ||
           smartctl_number(report, "scsi_self_test_0.result.value") == 15;
}

static double fraction_done(const json_t *report)
{
    const double ata = smartctl_number(report, "ata_smart_data.self_test.status.remaining_percent");
    const double scsi = smartctl_number(report, "scsi_self_test_status.completion_percent");
    const double nvme =
        smartctl_number(report, "nvme_self_test_log.current_self_test_completion_percent");
    return fmax(100 - ata, fmax(scsi, nvme)) / 100;
}

static uint64_t expected_ns(const json_t *report, enum self_test_kind kind)
{
    const json_t *ata = smartctl_at(report, "ata_smart_data.self_test.polling_minutes");
    const double seconds = kind == SELF_TEST_SHORT
                               ? 60 * json_get_number(ata, "short")
                               : fmax(60 * json_get_number(ata, "extended"),
                                      smartctl_number(report, "scsi_extended_self_test_seconds"));
    return seconds > 0 && seconds < 1e7 ? (uint64_t)seconds * NS_PER_S
           : kind == SELF_TEST_SHORT    ? USUAL_SHORT_NS
                                        : 0;
}

uint64_t self_test_expected_ns(const struct drive_address *drive, enum self_test_kind kind)
{
    char why[DETAIL_BYTES];
    json_t *report = smartctl_ask(drive, log_options, SMARTCTL_TIMEOUT_NS, why);
    const uint64_t ns = report ? expected_ns(report, kind) : 0;
    json_decref(report);
    return ns;
}

static void end_with(struct self_test *test, enum self_test_state state, const char *words)
{
    test->state = state;
    text_format(test->words, sizeof test->words, "%s", words);
}

/* SCSI does not say so beforehand. smartctl before 7.4 ignores the request for NVMe. */
static const char *why_not_offered(const json_t *report)
{
    const char *protocol = json_as_text(smartctl_at(report, "device.protocol"));
    if (smartctl_status(report) & SMARTCTL_NOT_OPENED)
        return "smartctl does not reach the drive";
    if (text_starts_with(protocol, "NVMe") && !smartctl_at(report, "nvme_self_test_log"))
        return "the drive has none, or smartctl is older than 7.4";
    if (text_starts_with(protocol, "ATA") &&
        !json_is_true(smartctl_at(report, "ata_smart_data.capabilities.self_tests_supported")))
        return "the drive offers none";
    return NULL;
}

static void begin(const struct drive_address *drive, struct self_test *test)
{
    const char *const options[] = {"-t", test->kind == SELF_TEST_LONG ? "long" : "short", NULL};
    json_t *report = smartctl_ask(drive, options, SMARTCTL_TIMEOUT_NS, test->words);
    test->state = report ? SELF_TEST_RUNNING : SELF_TEST_UNAVAILABLE;
    test->adopted = test->seen_running = false;
    if (smartctl_status(report) & (SMARTCTL_NOT_OPENED | SMARTCTL_COMMAND_FAILED))
        end_with(test, SELF_TEST_UNAVAILABLE, "the drive refused to start one");
    json_decref(report);
}

static bool ended_since(const json_t *report, uint64_t mark, enum self_test_kind kind)
{
    const struct log_entry newest = log_entry(report, 0);
    return newest.json && log_mark(report) != mark &&
           (newest.state == SELF_TEST_FAILED ||
            (newest.state == SELF_TEST_PASSED && newest.kind >= kind));
}

void self_test_start(const struct drive_address *drive, enum self_test_kind kind,
                     const uint64_t *earlier_mark, struct self_test *test)
{
    *test = (struct self_test){.kind = kind, .done = NAN};
    json_t *report = smartctl_ask(drive, log_options, SMARTCTL_TIMEOUT_NS, test->words);
    if (!report)
        return;
    test->log_mark = log_mark(report);
    test->expected_ns = expected_ns(report, kind);
    test->adopted = test->seen_running = is_running(report);
    if (why_not_offered(report))
        end_with(test, SELF_TEST_UNAVAILABLE, why_not_offered(report));
    else if (test->adopted)
        test->state = SELF_TEST_RUNNING;
    else if (earlier_mark && ended_since(report, *earlier_mark, kind))
        end_with(test, log_entry(report, 0).state, log_entry(report, 0).words);
    else
        begin(drive, test);
    json_decref(report);
}

/* Returns false if the report shows neither the test nor its end. */
static bool follow(const struct drive_address *drive, const json_t *report, struct self_test *test)
{
    if (is_running(report)) {
        test->seen_running = true;
        test->done = fraction_done(report);
        return true;
    }
    const struct log_entry newest = log_entry(report, 0);
    if (!newest.json || newest.state == SELF_TEST_RUNNING || log_mark(report) == test->log_mark)
        return false;
    if (newest.state == SELF_TEST_FAILED || newest.kind >= test->kind) {
        end_with(test, newest.state, newest.words);
    } else if (test->adopted) {
        test->log_mark = log_mark(report);
        begin(drive, test);
    } else {
        end_with(test, SELF_TEST_ABORTED, "another test took its place");
    }
    return true;
}

void self_test_poll(const struct drive_address *drive, struct self_test *test)
{
    json_t *report = smartctl_ask(drive, log_options, SMARTCTL_TIMEOUT_NS, test->words);
    test->blind_polls = report && follow(drive, report, test) ? 0 : test->blind_polls + 1;
    if (test->blind_polls >= BLIND_POLLS_MAX && report)
        end_with(test, SELF_TEST_UNAVAILABLE,
                 test->seen_running ? "it stopped, and the drive logged no end"
                                    : "the drive took the command, but shows no such test");
    else if (test->blind_polls >= BLIND_POLLS_MAX)
        test->state = SELF_TEST_UNAVAILABLE;
    json_decref(report);
}

void self_test_abort(const struct drive_address *drive, const struct self_test *test)
{
    char why[DETAIL_BYTES];
    if (test->state == SELF_TEST_RUNNING && !test->adopted)
        json_decref(
            smartctl_ask(drive, (const char *const[]){"-X", NULL}, SMARTCTL_TIMEOUT_NS, why));
}

void self_test_judge_log(const json_t *report, struct health *health)
{
    for (size_t i = 0; i < LOG_ENTRIES_MAX; i++) {
        const struct log_entry entry = log_entry(report, i);
        if (!entry.json)
            return;
        if (i == 0)
            text_format(health->self_test, sizeof health->self_test, "%s%s%s%s",
                        entry.kind == SELF_TEST_LONG    ? "long: "
                        : entry.kind == SELF_TEST_SHORT ? "short: "
                                                        : "",
                        entry.words, isnan(entry.hours) ? "" : ", at hour ",
                        isnan(entry.hours) ? "" : show(UNIT_COUNT, entry.hours).text);
        if (entry.state == SELF_TEST_FAILED)
            health_note(health, HEALTH_WARNING,
                        "It failed a self-test (%s), and has passed no long one since",
                        entry.words);
        if (entry.state == SELF_TEST_FAILED ||
            (entry.state == SELF_TEST_PASSED && entry.kind == SELF_TEST_LONG))
            return;
    }
}

void self_test_read_log(const struct drive_address *drive, const struct health_query *query,
                        struct health *health)
{
    char why[DETAIL_BYTES];
    json_t *report = smartctl_ask(drive, log_options, query->timeout_ns, why);
    self_test_judge_log(report, health);
    json_decref(report);
}
