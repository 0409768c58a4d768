/* strata health: what the disks under a target, or a saved dump, say of themselves. */
#include <math.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "probes/health/survey.h"
#include "probes/health/views.h"
#include "probes/probe.h"

#define DUMP_LIMIT_BYTES (64 * KIB)

struct state {
    const char *dump_path;
    struct health_query query;
};

static const struct option_spec options[] = {
    {.name = "load",
     .type = OPTION_INPUT,
     .field = offsetof(struct state, dump_path),
     .value_name = "FILE",
     .help = "Read a dump saved by skdump --save, in place of a target"},
    {.name = "wake",
     .type = OPTION_FLAG,
     .field = offsetof(struct state, query.wake),
     .help = "Also ask a sleeping disk, which may spin it up"},
    {.name = "usb",
     .type = OPTION_FLAG,
     .field = offsetof(struct state, query.usb),
     .help = "Also ask a USB disk, which resets some bridges"},
    {0},
};

static bool plan(struct run *run, struct error *error)
{
    const struct state *state = run->state;
    if (state->dump_path && run->operand_count > 0)
        return fail_usage(error, "health takes a target or --load FILE, not both");
    if (state->dump_path)
        return true;
    if (run->operand_count == 0)
        return fail_usage(error, "health needs a target, such as /dev/sda, or --load FILE");
    return run_describe(run, run->operands[0], error) != NULL;
}

static void warn_of_checksum(struct result *result, const json_t *report)
{
    if (json_is_true(json_object_get(report, "bad_checksum")))
        result_warn(result, "checksum",
                    "%s: the checksum of the SMART data is wrong, so its figures may be too",
                    json_get_text(report, "path"));
}

static void conclude(struct result *result, const json_t *report)
{
    static const char *const verdicts[] = {
        [HEALTH_GOOD] = "reports good health",
        [HEALTH_UNAVAILABLE] = "is of unknown health",
        [HEALTH_WARNING] = "needs watching",
        [HEALTH_FAILING] = "is failing",
    };
    struct text reasons = {0};
    add_reasons(&reasons, report);
    result_conclude(result, "%s %s.%s", json_get_text(report, "path"),
                    verdicts[report_status(report)], text_string(&reasons));
    text_free(&reasons);
}

/* Takes over `report`, which becomes the findings and sets the exit code. */
static bool settle(struct result *result, json_t *report, struct error *error)
{
    json_t *findings = result_part(result, "findings");
    json_object_update(findings, report);
    json_decref(report);
    const char *path = json_get_text(findings, "path");
    const enum health_status status = report_status(findings);
    warn_of_checksum(result, findings);
    if (status == HEALTH_UNAVAILABLE && !interrupt_signal()) {
        struct text reasons = {0};
        add_reasons(&reasons, findings);
        error_set(error, STATUS_UNAVAILABLE, "no-health", "the health of %s is unavailable.%s",
                  path, text_string(&reasons));
        text_free(&reasons);
        return false;
    }
    conclude(result, findings);
    return status != HEALTH_FAILING ||
           fail(error, STATUS_FAILED, "failing",
                "%s is failing: save its data and replace the drive", path);
}

static bool load(struct run *run, const char *path, struct error *error)
{
    struct text dump = {0};
    struct health health;
    health_init(&health);
    const bool read = file_read(path, DUMP_LIMIT_BYTES, &dump, error);
    const bool decoded =
        read && smart_decode((const uint8_t *)text_string(&dump), dump.length, &health, error);
    text_free(&dump);
    if (read && !decoded && error->status == STATUS_INVALID)
        return fail(error, STATUS_INVALID, "input",
                    "%s is no SMART dump, or is cut short or damaged. Make one with 'skdump "
                    "--save=FILE DISK', and copy it as binary, not as text",
                    path);
    if (!decoded)
        return false;
    json_t *report = health_to_json(&health, path);
    show_disk(&run->result, report);
    return settle(&run->result, report, error);
}

/* The hottest, the oldest and the worst of the members, and all their bad sectors. */
static void combine(struct health *whole, const json_t *reports, size_t expected)
{
    size_t counts[HEALTH_FAILING + 1] = {[HEALTH_UNAVAILABLE] =
                                             expected - json_array_size(reports)};
    for (size_t i = 0; i < json_array_size(reports); i++) {
        const json_t *report = json_array_get(reports, i);
        const double bad = json_get_number(report, "bad_sectors");
        counts[report_status(report)]++;
        whole->temperature_c = fmax(whole->temperature_c, json_get_number(report, "temperature_c"));
        whole->power_on_hours =
            fmax(whole->power_on_hours, json_get_number(report, "power_on_hours"));
        if (!isnan(bad))
            whole->bad_sectors = fmax(whole->bad_sectors, 0) + bad;
    }
    health_pass(whole);
    for (enum health_status status = HEALTH_FAILING; status > HEALTH_GOOD; status--)
        if (counts[status] > 0)
            health_note(whole, status, "The status of %zu of its %zu disks is \"%s\"",
                        counts[status], expected, health_status_name(status));
}

static json_t *report_members(struct result *result, const struct target *target, json_t *reports,
                              size_t expected, const json_t *degraded)
{
    struct health whole;
    health_init(&whole);
    if (expected == 0)
        health_note(&whole, HEALTH_UNAVAILABLE, "No disk is known to lie under it");
    for (size_t i = 0; i < json_array_size(degraded); i++)
        health_note(&whole, HEALTH_WARNING, "%s", json_as_text(json_array_get(degraded, i)));
    combine(&whole, reports, expected);

    if (json_array_size(reports) > 0)
        show_members(result, reports);
    for (size_t i = 0; i < json_array_size(reports); i++) {
        const json_t *member = json_array_get(reports, i);
        warn_of_checksum(result, member);
        if (report_status(member) != HEALTH_GOOD)
            conclude(result, member);
    }
    json_t *report = health_to_json(&whole, target->path);
    json_put(report, "members", json_incref(reports));
    return report;
}

static bool ask(struct run *run, struct error *error)
{
    const struct state *state = run->state;
    const struct target *target = run->subjects[0].target;
    json_t *nodes = disks_under(target), *degraded = degraded_arrays_under(target);
    json_t *reports = json_array(), *report = NULL;
    const bool answered = health_survey(&run->context, nodes, &state->query, reports, error);

    const size_t expected = json_array_size(nodes);
    if (expected == 1 && json_array_size(reports) == 1 && json_array_size(degraded) == 0) {
        report = json_incref(json_array_get(reports, 0));
        show_disk(&run->result, report);
    } else {
        report = report_members(&run->result, target, reports, expected, degraded);
    }
    json_decref(nodes);
    json_decref(degraded);
    json_decref(reports);
    struct error outweighed;
    return settle(&run->result, report, answered ? error : &outweighed) && answered;
}

static bool run_health(struct run *run, struct error *error)
{
    const struct state *state = run->state;
    return state->dump_path ? load(run, state->dump_path, error) : ask(run, error);
}

const struct probe health_probe = {
    .name = "health",
    .operands = "TARGET",
    .summary = "What a disk says of its own health (SMART)",
    .description =
        "Reads ATA SMART, the SCSI log pages or the NVMe health log. For an array, a volume, a "
        "file or a directory it asks each disk underneath. It changes no setting, and leaves "
        "sleeping and USB disks alone unless told otherwise.\n"
        "The status is good, warning, failing (exit code 1) or unavailable (exit code 4). A disk "
        "that gives no verdict is never called good.",
    .examples = {{"strata health /dev/sda", "One disk, with all its attributes"},
                 {"strata health /dev/md0", "Each member of an array"},
                 {"strata health --load disk.smart", "A dump from another machine"}},
    .least_operands = 0,
    .most_operands = 1,
    .figures = "temperature_c power_on_hours bad_sectors",
    .shared = TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct state),
    .plan = plan,
    .run = run_health,
};
