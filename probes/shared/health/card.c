/* Reports what a RAID card says, and holds its write policy against its battery and the clock. */
#include "probes/shared/health/card.h"

#include <string.h>

#include "core/base/clock.h"
#include "core/result/field.h"

#define CHECK_CACHE "card-cache"

/* Flash answers as fast as a cache, so only reads of turning disks tell the two apart. */
#define TURNING_READ_NS (2.0 * NS_PER_MS)
#define CACHED_SHARE 0.25 /* of such a read; a write that takes under this reached no platter */
#define PLATTER_SHARE 0.5

static const char *const policies[] = {NULL, "write-through", "write-back"};
static const char *const batteries[] = {NULL, "none", "good", "learning", "faulty"};
static const char *const states[] = {NULL, "optimal", "degraded", "offline"};

static void report_drives(const struct card *card, json_t *list, struct result *result)
{
    struct table table = {
        result, arena_format(&result->arena, "Drives on the card of %s", card->name), list, NULL};
    for (size_t i = 0; i < card->drive_count; i++) {
        const struct card_drive *drive = &card->drives[i];
        const bool known = card->members_known;
        TABLE_ROW(&table, field_text("slot", "slot", drive->slot),
                  field_text("model", "model", drive->model),
                  field_text("serial", "serial", drive->serial),
                  field_text("state", "state", drive->state),
                  field_json("member", NULL, UNIT_TEXT, known ? json_boolean(drive->member) : NULL),
                  field_text(NULL, "member",
                             !known          ? NULL
                             : drive->member ? "yes"
                                             : "no"),
                  field_number("media_errors", "media errors", UNIT_COUNT, drive->media_errors),
                  field_number("other_errors", NULL, UNIT_COUNT, drive->other_errors),
                  field_number("predicted_failures", NULL, UNIT_COUNT, drive->predicted_failures));
    }
}

json_t *card_report(const struct card *card, struct result *result)
{
    if (!card)
        return json_null();
    json_t *object = FIELDS_SHOW(
        result, json_object(), arena_format(&result->arena, "RAID card of %s", card->name),
        field_text("path", NULL, card->path), field_text("model", "model", card->model),
        field_text("driver", "driver", card->driver),
        field_text("firmware", "firmware", card->firmware),
        field_text("serial", "serial", card->serial),
        field_nonzero("cache_bytes", "cache", UNIT_BYTES, card->cache_bytes),
        field_text("battery", "battery", batteries[card->battery]),
        field_text("level", "level", card->level),
        field_nonzero("chunk_bytes", "chunk", UNIT_BYTES, card->chunk_bytes),
        field_nonzero("members", "members", UNIT_COUNT, card->members),
        field_text("state", "state", states[card->state]),
        field_text("activity", "activity", card->activity),
        field_text("write_policy", "write policy now", policies[card->policy]),
        field_text("configured_write_policy", "as configured", policies[card->configured_policy]));
    report_drives(card, json_put(object, "drives", json_array()), result);
    if (*card->silence)
        view_note(result, "The card did not tell everything: %s.", card->silence);
    return object;
}

const char *card_array_fault(const struct card *card, struct arena *arena)
{
    if (card->state != LOGICAL_DEGRADED && card->state != LOGICAL_OFFLINE)
        return NULL;
    struct text *text = arena_text(arena);
    text_add(text, "%s is %s, by its card's word", card->name,
             card->state == LOGICAL_OFFLINE ? "OFFLINE" : "DEGRADED");
    for (size_t i = 0; i < card->drive_count; i++) {
        const struct card_drive *drive = &card->drives[i];
        /* A card takes a drive that has failed out of its array. */
        if (drive->failed || (drive->member && drive->state && strcmp(drive->state, "online") != 0))
            text_add(text, "; %s is %s", card_drive_title(card, drive).text, drive->state);
    }
    return text_string(text);
}

static const char *battery_trouble(const struct card *card, struct arena *arena)
{
    switch (card->battery) {
    case BATTERY_NONE:
        return "it has no battery";
    case BATTERY_LEARNING:
        return "the battery is learning";
    case BATTERY_FAULTY:
        return arena_format(arena, "the battery %s", card->battery_fault);
    default:
        return NULL;
    }
}

struct cache_judgement {
    enum check_outcome outcome;
    const char *reason;
};

static struct cache_judgement judge_battery(const struct card *card, struct arena *arena)
{
    const char *trouble = battery_trouble(card, arena);
    const bool writes_back = card->policy == POLICY_WRITE_BACK;
    if (writes_back && trouble)
        return (struct cache_judgement){
            CHECK_SUSPECT,
            arena_format(arena, "the card uses write-back, though %s: a power cut will lose data",
                         trouble)};
    if (card->policy == POLICY_WRITE_THROUGH && card->configured_policy == POLICY_WRITE_BACK)
        return (struct cache_judgement){
            CHECK_SUSPECT,
            arena_format(arena, "the card has fallen back to write-through, which slows writes%s%s",
                         trouble ? ": " : "", trouble ? trouble : "")};
    if (card->battery == BATTERY_FAULTY)
        return (struct cache_judgement){CHECK_SUSPECT,
                                        arena_format(arena, "on the card, %s", trouble)};
    if (card->policy == POLICY_UNKNOWN || card->configured_policy == POLICY_UNKNOWN)
        return (struct cache_judgement){CHECK_NOT_RUN, "the card did not tell its write policy"};
    if (writes_back && card->battery == BATTERY_UNKNOWN)
        return (struct cache_judgement){
            CHECK_NOT_RUN, "the card uses write-back, and did not tell whether its battery works"};
    return (struct cache_judgement){CHECK_PASS,
                                    writes_back ? "the card says write-back, with a good battery"
                                                : "the card says write-through, as configured"};
}

static void check_timing(const struct card *card, struct write_timing timing, size_t target,
                         struct result *result)
{
    const struct shown write = show(UNIT_NS, timing.flushed_write_ns);
    const struct shown read = show(UNIT_NS, timing.read_ns);
    if (timing.read_ns < TURNING_READ_NS || !(timing.flushed_write_ns > 0))
        return;
    if (card->policy == POLICY_WRITE_BACK &&
        timing.flushed_write_ns >= PLATTER_SHARE * timing.read_ns)
        check_suspect(result, "card-timing", target,
                      "the card says write-back, but a flushed write takes %s, a turn of the disk "
                      "(a read takes %s): its cache is not at work",
                      write.text, read.text);
    else if (card->policy == POLICY_WRITE_THROUGH &&
             timing.flushed_write_ns < CACHED_SHARE * timing.read_ns)
        check_suspect(result, "card-timing", target,
                      "the card says write-through, but a flushed write takes only %s where a read "
                      "takes %s: some cache answers it, such as the drives' own, and a power cut "
                      "may lose data",
                      write.text, read.text);
    else if (card->policy != POLICY_UNKNOWN)
        check_pass(result, "card-timing", target, "a flushed write takes %s, which fits %s",
                   write.text, policies[card->policy]);
}

bool card_check_cache(const struct card *card, struct write_timing timing, size_t target,
                      struct result *result)
{
    if (!card->asked) {
        check_skip(result, CHECK_CACHE, target,
                   "%s does not tell the card's cache and battery: ask its maker's tool",
                   card->driver);
        return true;
    }
    check_declare(result, CHECK_CACHE, target);
    const struct cache_judgement battery = judge_battery(card, &result->arena);
    check_settle(result, battery.outcome, CHECK_CACHE, target, "%s", battery.reason);
    check_timing(card, timing, target, result);
    if (card->drives_cache)
        result_add_warning(
            result,
            (struct notice){"drive-cache", target,
                            .advice = "Unless they are flash with capacitors, switch them off"},
            "the card has switched its drives' own caches on, which no battery protects");
    return battery.outcome != CHECK_SUSPECT;
}
