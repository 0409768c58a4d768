/* strata health: what the disks under a target, or a saved dump, say of themselves. */
#include <math.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "probes/health/report.h"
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

static void warn_of_checksum(struct result *result, const struct disk_health *disk)
{
    if (disk->health.bad_checksum)
        result_warn(result, "checksum",
                    "%s: the checksum of the SMART data is wrong, so its figures may be too",
                    disk->path);
}

static void conclude(struct result *result, const struct disk_health *disk)
{
    static const char *const verdicts[] = {
        [HEALTH_GOOD] = "reports good health",
        [HEALTH_UNAVAILABLE] = "is of unknown health",
        [HEALTH_WARNING] = "needs watching",
        [HEALTH_FAILING] = "is failing",
    };
    result_conclude(result, "%s %s.%s", disk->path, verdicts[disk->health.status],
                    health_reasons(&disk->health).text);
}

/* `disk` becomes the findings, and sets the exit code. */
static bool settle(struct result *result, const struct disk_health *disk, bool shown,
                   struct error *error)
{
    health_report(disk, result_part(result, "findings"), shown ? result : NULL);
    warn_of_checksum(result, disk);
    if (disk->health.status == HEALTH_UNAVAILABLE && !interrupt_signal())
        return fail(error, STATUS_UNAVAILABLE, "no-health", "the health of %s is unavailable.%s",
                    disk->path, health_reasons(&disk->health).text);
    conclude(result, disk);
    return disk->health.status != HEALTH_FAILING ||
           fail(error, STATUS_FAILED, "failing",
                "%s is failing: save its data and replace the drive", disk->path);
}

static bool load(struct run *run, const char *path, struct error *error)
{
    struct text dump = {0};
    struct disk_health disk;
    text_format(disk.path, sizeof disk.path, "%s", path);
    health_init(&disk.health);
    const bool read = file_read(path, DUMP_LIMIT_BYTES, &dump, error);
    const bool decoded =
        read && smart_decode((const uint8_t *)text_string(&dump), dump.length, &disk.health, error);
    text_free(&dump);
    if (read && !decoded && error->status == STATUS_INVALID)
        return fail(error, STATUS_INVALID, "input",
                    "%s is no SMART dump, or is cut short or damaged. Make one with 'skdump "
                    "--save=FILE DISK', and copy it as binary, not as text",
                    path);
    return decoded && settle(&run->result, &disk, true, error);
}

/* The hottest, the oldest and the worst of the members, and all their bad sectors. */
static void combine(struct health *whole, const struct disk_set *set)
{
    size_t counts[HEALTH_FAILING + 1] = {[HEALTH_UNAVAILABLE] = set->count - set->answered};
    health_init(whole);
    if (set->count == 0)
        health_note(whole, HEALTH_UNAVAILABLE, "No disk is known to lie under it");
    for (void *at = json_object_iter(set->degraded); at;
         at = json_object_iter_next(set->degraded, at))
        health_note(whole, HEALTH_WARNING, "%s", json_as_text(json_object_iter_value(at)));
    for (size_t i = 0; i < set->answered; i++) {
        const struct health *member = &set->disks[i].health;
        counts[member->status]++;
        whole->temperature_c = fmax(whole->temperature_c, member->temperature_c);
        whole->power_on_hours = fmax(whole->power_on_hours, member->power_on_hours);
        if (!isnan(member->bad_sectors))
            whole->bad_sectors = fmax(whole->bad_sectors, 0) + member->bad_sectors;
    }
    health_pass(whole);
    for (enum health_status status = HEALTH_FAILING; status > HEALTH_GOOD; status--)
        if (counts[status] > 0)
            health_note(whole, status, "The status of %zu of its %zu disks is \"%s\"",
                        counts[status], set->count, health_status_name(status));
}

static bool report_members(struct run *run, const struct disk_set *set, struct error *error)
{
    struct table table = table_open(&run->result, "members", "Members");
    for (size_t i = 0; i < set->answered; i++) {
        const struct disk_health *disk = &set->disks[i];
        const struct health *health = &disk->health;
        json_t *row = TABLE_ROW(
            &table, field_text(NULL, "disk", disk->path), field_text(NULL, "model", health->model),
            field_text(NULL, "status", health_status_name(health->status)),
            health_field("temp", ATTRIBUTE_CELSIUS, health->temperature_c),
            field_number(NULL, "hours", UNIT_COUNT, floor(health->power_on_hours)),
            field_number(NULL, "bad sectors", UNIT_COUNT, health->bad_sectors));
        health_report(disk, row, NULL);
        warn_of_checksum(&run->result, disk);
        if (health->status != HEALTH_GOOD)
            conclude(&run->result, disk);
    }
    struct disk_health whole;
    text_format(whole.path, sizeof whole.path, "%s", run->subjects[0].target->path);
    combine(&whole.health, set);
    return settle(&run->result, &whole, false, error);
}

static bool ask(struct run *run, struct error *error)
{
    const struct state *state = run->state;
    struct disk_set set = {0};
    struct error outweighed;
    disk_set_add(&set, run->subjects[0].target);
    const bool answered = disk_set_ask(&set, &run->context, state->query, error);
    const bool single =
        set.count == 1 && answered && set.answered == 1 && json_object_size(set.degraded) == 0;
    const bool well = single ? settle(&run->result, set.disks, true, error)
                             : report_members(run, &set, answered ? error : &outweighed);
    disk_set_free(&set);
    return well && answered;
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
