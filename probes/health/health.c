/* strata health: what the disks under a target, or a saved dump, say of themselves. */
#include <math.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/result/verdict.h"
#include "drivers/graph/fault.h"
#include "drivers/health/smartctl.h"
#include "probes/probe.h"
#include "probes/shared/array_fault.h"
#include "probes/shared/health/card.h"
#include "probes/shared/health/report.h"

#define DRIVES_NAMED 3

struct health_state {
    const char *dump_path;
    struct health_query query;
};

static const struct option_spec options[] = {
    {.name = "load",
     .type = OPTION_INPUT,
     .field = offsetof(struct health_state, dump_path),
     .value_name = "FILE",
     .help = "Read the output of smartctl --json, or of skdump --save, in place of a target"},
    {.name = "wake",
     .type = OPTION_FLAG,
     .field = offsetof(struct health_state, query.wake),
     .help = "Also ask a sleeping disk, which may spin it up"},
    {.name = "usb",
     .type = OPTION_FLAG,
     .field = offsetof(struct health_state, query.usb),
     .help = "Also ask a USB disk, which resets some bridges"},
    {0},
};

static bool plan(struct run *run, struct error *error)
{
    const struct health_state *state = run->state;
    if (state->dump_path && run->operand_count > 0)
        return fail_usage(error, "health takes a target or --load FILE, not both");
    if (state->dump_path)
        return true;
    if (run->operand_count == 0)
        return fail_usage(error, "health needs a target, such as /dev/sda, or --load FILE");
    for (size_t i = 0; i < run->operand_count; i++)
        if (!run_describe(run, run->operands[i], error))
            return false;
    return true;
}

static void warn_of_checksum(struct result *result, const struct disk_health *disk)
{
    if (disk->health.bad_checksum)
        result_add_warning(result, disk_notice(disk, "checksum"),
                           "the checksum of the SMART data is wrong, so its figures may be too");
}

static const char *const conditions[] = {
    [HEALTH_GOOD] = "reports good health",
    [HEALTH_UNAVAILABLE] = "is of unknown health",
    [HEALTH_WARNING] = "needs watching",
    [HEALTH_FAILING] = "is failing",
};

static void explain(struct result *result, const struct disk_health *disk)
{
    warn_of_checksum(result, disk);
    if (disk->health.status != HEALTH_GOOD)
        result_conclude(result, "%s %s.%s", disk->title.text, conditions[disk->health.status],
                        health_reasons(&disk->health).text);
}

static bool serves(const struct disk_health *disk, const struct target *target)
{
    return !target || disk_is_under(disk, target);
}

/* The check of the drives under a target or, for NULL, of a dump. */
static void judge_drives(struct result *result, const struct disk_set *set,
                         const struct target *target)
{
    static const enum check_outcome outcomes[] = {CHECK_PASS, CHECK_NOT_RUN, CHECK_SUSPECT,
                                                  CHECK_FAIL};
    const size_t index = target ? target->index : NO_TARGET;
    enum health_status worst = HEALTH_GOOD;
    struct text *names = arena_text(&result->arena);
    size_t count = 0, named = 0;
    for (const struct disk_health *disk = set->disks; disk < set->disks + set->count; disk++)
        if (serves(disk, target) && ++count && disk->health.status > worst)
            worst = disk->health.status;
    for (const struct disk_health *disk = set->disks; disk < set->disks + set->count; disk++)
        if (serves(disk, target) && disk->health.status == worst && named++ < DRIVES_NAMED)
            text_add(names, "%s%s %s", named > 1 ? ", " : "", disk->title.text, conditions[worst]);
    if (named > DRIVES_NAMED)
        text_add(names, ", and so on for %zu more", named - DRIVES_NAMED);
    if (count == 0)
        check_skip(result, "drives", index, "no disk is known to lie under it");
    else if (worst == HEALTH_GOOD && count > 1)
        check_pass(result, "drives", index, "its %zu drives report good health", count);
    else
        check_settle(result, outcomes[worst], "drives", index, "%s", text_string(names));
}

/* Returns whether all of them are sound. */
static bool judge_volumes(struct result *result, const struct target *target, struct health *whole)
{
    bool sound = true;
    EACH_NODE (device, target_graph(target)->devices) {
        const struct array_condition *array = &device->whole->array;
        const char *fault = array_fault(device, &result->arena);
        const struct node_fault other = node_fault(device->whole);
        if (fault) {
            check_settle(result, array->failed ? CHECK_FAIL : CHECK_SUSPECT, "arrays",
                         target->index, "the %s", fault);
            health_note(whole, HEALTH_WARNING, "The %s", fault);
        } else if (other.found && other.kind != COST_OFFLINE) { /* that is the drive's own check */
            check_settle(result, other.fatal ? CHECK_FAIL : CHECK_SUSPECT,
                         other.kind == COST_ARRAY   ? "arrays"
                         : other.kind == COST_PATHS ? "paths"
                                                    : "space",
                         target->index, "%s", other.text);
            health_note(whole, HEALTH_WARNING, "%s", other.text);
            sound = false;
        } else if (array->slots > 0) {
            check_pass(result, "arrays", target->index, "no array lacks a member");
        }
        sound &= !fault;
    }
    return sound;
}

static void judge_card(struct result *result, const struct card *card, size_t target,
                       struct health *whole)
{
    const char *fault = card_array_fault(card, &result->arena);
    if (card->asked)
        check_declare(result, "arrays", target);
    if (fault) {
        check_settle(result, card->state == LOGICAL_OFFLINE ? CHECK_FAIL : CHECK_SUSPECT, "arrays",
                     target, "%s", fault);
        health_note(whole, HEALTH_WARNING, "%s", fault);
    } else if (card->state == LOGICAL_OPTIMAL) {
        check_pass(result, "arrays", target, "no array lacks a member");
    } else {
        check_skip(result, "arrays", target, "the card did not tell the state of %s", card->name);
        if (card->asked)
            health_note(whole, HEALTH_UNAVAILABLE, "Its card did not tell its state: %s",
                        card->silence);
    }
    if (!card_check_cache(card, (struct write_timing){0}, target, result))
        health_note(whole, HEALTH_WARNING, "Its card's cache or battery needs a look");
}

static void report_cards(struct result *result, const struct disk_set *set)
{
    json_t *cards = json_array();
    for (size_t i = 0; i < set->card_count; i++)
        json_push(cards, card_report(set->cards[i], result));
    if (set->card_count > 0)
        result_find(result, "card", json_incref(json_array_get(cards, 0)));
    result_find(result, "cards", cards);
}

/* The hottest, the oldest and the worst of the disks under a target, or of all, and their bad
 * sectors. */
static void combine(struct health *whole, const struct disk_set *set, const struct target *target)
{
    size_t counts[HEALTH_FAILING + 1] = {0}, count = 0;
    for (const struct disk_health *disk = set->disks; disk < set->disks + set->count; disk++) {
        const struct health *member = &disk->health;
        if (!serves(disk, target))
            continue;
        count++;
        counts[member->status]++;
        whole->temperature_c = fmax(whole->temperature_c, member->temperature_c);
        whole->power_on_hours = fmax(whole->power_on_hours, member->power_on_hours);
        if (!isnan(member->bad_sectors))
            whole->bad_sectors = fmax(whole->bad_sectors, 0) + member->bad_sectors;
    }
    if (count == 0)
        health_note(whole, HEALTH_UNAVAILABLE, "No disk is known to lie under it");
    health_pass(whole);
    for (enum health_status status = HEALTH_FAILING; status > HEALTH_GOOD; status--)
        if (counts[status] > 0 && count == 1)
            health_note(whole, status, "The status of its disk is \"%s\"",
                        health_status_name(status));
        else if (counts[status] > 0)
            health_note(whole, status, "The status of %zu of its %zu disks is \"%s\"",
                        counts[status], count, health_status_name(status));
}

/* The status sets the exit code, if it is the one asked about. */
static void raise_error(struct result *result, const struct disk_health *disk, size_t target,
                        enum health_status status)
{
    struct error error;
    if (disk->health.status != status || (status == HEALTH_UNAVAILABLE && interrupt_signal()))
        return;
    if (status == HEALTH_FAILING)
        error_set(&error, STATUS_FAILED, "failing",
                  "%s is failing: save its data and replace the drive", disk->path);
    else
        error_set(&error, STATUS_UNAVAILABLE, "no-health", "the health of %s is unavailable.%s",
                  disk->path, health_reasons(&disk->health).text);
    if (target != NO_TARGET)
        error_blame(&error, target);
    result_add_error(result, &error);
}

static void report_alone(struct result *result, const struct disk_health *disk, size_t target)
{
    health_report(disk, result_part(result, "findings"), result);
    if (disk->health.status != HEALTH_UNAVAILABLE)
        explain(result, disk);
    else
        warn_of_checksum(result, disk);
    raise_error(result, disk, target, HEALTH_FAILING);
    raise_error(result, disk, target, HEALTH_UNAVAILABLE);
}

static bool decode(const char *path, const struct text *dump, struct health *health,
                   struct error *error)
{
    const char *bytes = text_string(dump);
    if (bytes[strspn(bytes, " \t\r\n")] == '{') {
        json_t *report = smartctl_parse(bytes, dump->length);
        if (!report)
            return fail(error, STATUS_INVALID, "input",
                        "%s is no report of smartctl, or is cut short. Make one with 'smartctl "
                        "--json -a DISK'",
                        path);
        smartctl_decode(report, health);
        json_decref(report);
        return true;
    }
    if (smart_decode((const uint8_t *)bytes, dump->length, health, error))
        return true;
    if (error->status == STATUS_INVALID)
        error_set(error, STATUS_INVALID, "input",
                  "%s is no SMART dump, or is cut short or damaged. Make one with 'smartctl --json "
                  "-a DISK'; or with 'skdump --save=FILE DISK', and copy it as binary, not as text",
                  path);
    return false;
}

static bool load(struct run *run, const char *path, struct error *error)
{
    struct text *dump = arena_text(&run->result.arena);
    struct disk_health disk = {0};
    text_format(disk.path, sizeof disk.path, "%s", path);
    text_format(disk.title.text, sizeof disk.title.text, "%s", path);
    health_init(&disk.health);
    if (!file_read(path, SMARTCTL_LIMIT_BYTES, dump, error) ||
        !decode(path, dump, &disk.health, error))
        return false;
    check_declare(&run->result, "drives", NO_TARGET);
    judge_drives(&run->result, &(struct disk_set){&disk, 1, 1}, NULL);
    report_alone(&run->result, &disk, NO_TARGET);
    return true;
}

static void report_members(struct result *result, const struct disk_set *set)
{
    struct table table = table_open(result, "members", "Disks");
    for (const struct disk_health *disk = set->disks; disk < set->disks + set->answered; disk++) {
        const struct health *health = &disk->health;
        json_t *row =
            TABLE_ROW(&table,
                      field_text(NULL, "disk",
                                 disk->drive ? arena_format(&result->arena, "%s [%s]", disk->path,
                                                            disk->drive->slot)
                                             : disk->path),
                      field_text(NULL, "serial", health->serial),
                      field_text(NULL, "status", health_status_name(health->status)),
                      health_field("temp", ATTRIBUTE_CELSIUS, health->temperature_c),
                      field_number(NULL, "hours", UNIT_COUNT, floor(health->power_on_hours)),
                      field_number(NULL, "bad sectors", UNIT_COUNT, health->bad_sectors));
        health_report(disk, row, NULL);
        explain(result, disk);
    }
}

/* The findings are of all disks together, with each target's status beside them. */
static void report_targets(struct run *run, const struct disk_set *set, struct disk_health *wholes)
{
    struct result *result = &run->result;
    struct disk_health *all = &wholes[run->subject_count];
    json_t *targets = json_array();
    health_init(&all->health);
    combine(&all->health, set, NULL);
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct health *own = &wholes[i].health;
        FIELDS_SAVE(json_push(targets, json_object()), field_count("target", NULL, UNIT_COUNT, i),
                    field_text("status", NULL, health_status_name(own->status)));
        if (own->status > all->health.status)
            health_note(&all->health, own->status, "%s %s", wholes[i].path,
                        conditions[own->status]);
    }
    health_report(run->subject_count > 1 ? all : wholes, result_part(result, "findings"), NULL);
    verdict_also_in(result, result_find(result, "targets", targets));
}

static bool ask(struct run *run, struct error *error)
{
    const struct health_state *state = run->state;
    struct result *result = &run->result;
    struct disk_set set = {0};
    struct disk_health *wholes =
        arena_allocate(&run->arena, run->subject_count + 1, sizeof *wholes);
    bool volumes_sound = true;
    for (size_t i = 0; i < run->subject_count; i++)
        disk_set_add(&set, run->subjects[i].target);
    const struct health_query query = {state->query.wake, state->query.usb, .self_tests = true};
    const bool answered = disk_set_ask(&set, &run->context, query, error);
    report_cards(result, &set);
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct target *target = run->subjects[i].target;
        text_format(wholes[i].path, sizeof wholes[i].path, "%s", target->path);
        health_init(&wholes[i].health);
        judge_drives(result, &set, target);
        volumes_sound &= judge_volumes(result, target, &wholes[i].health);
        for (size_t c = 0; c < set.card_count; c++)
            if (card_is_under(set.cards[c], target))
                judge_card(result, set.cards[c], target->index, &wholes[i].health);
        combine(&wholes[i].health, &set, target);
    }
    if (run->subject_count == 1 && set.count == 1 && set.answered == 1 && volumes_sound &&
        set.card_count == 0) {
        report_alone(result, set.disks, 0);
    } else {
        report_members(result, &set);
        report_targets(run, &set, wholes);
        for (size_t i = 0; i < run->subject_count; i++)
            raise_error(result, &wholes[i], i, HEALTH_FAILING);
        for (size_t i = 0; answered && i < run->subject_count; i++)
            raise_error(result, &wholes[i], i, HEALTH_UNAVAILABLE);
    }
    disk_set_free(&set);
    return answered;
}

static bool run_health(struct run *run, struct error *error)
{
    const struct health_state *state = run->state;
    result_find(&run->result, "card", json_null());
    return state->dump_path ? load(run, state->dump_path, error) : ask(run, error);
}

const struct probe health_probe = {
    .name = "health",
    .operands = "TARGET...",
    .summary = "What a disk says of its own health (SMART)",
    .description =
        "Reads ATA SMART, the SCSI log pages or the NVMe health log. For an array, a volume, a "
        "file or a directory it asks each disk underneath. A RAID card is asked for its arrays, "
        "cache and battery; smartctl, if it is installed, for the drives behind it and for past "
        "self-tests. It changes no setting, and leaves "
        "sleeping and USB disks alone unless told otherwise.\n"
        "The status is good, warning, failing (exit code 1) or unavailable (exit code 4). A disk "
        "that gives no verdict is never called good.",
    .examples = {{"strata health /dev/sda", "One disk, with all its attributes"},
                 {"strata health /dev/md0", "Each member of an array"},
                 {"strata health /dev/sd?", "A shelf of disks"},
                 {"strata health --load disk.json", "smartctl's report from another machine"}},
    .least_operands = 0,
    .most_operands = TARGETS_LIMIT,
    .judging = JUDGING_ADVISORY,
    .checks = {"drives"},
    .figures = "temperature_c power_on_hours bad_sectors",
    .shared = TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct health_state),
    .plan = plan,
    .run = run_health,
};
