/*
 * Decodes a MegaRAID card's replies. Their length is not passed on, so each buffer is filled with
 * UNFILLED first: a field that still holds that, or anything else that is odd, stays unknown.
 */
#include "drivers/card/megaraid.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/commands/bytes.h"

#define UNFILLED 0xff
#define NO_ID 0xffff
#define NO_SUCH_HARDWARE 0x22
#define SPANS_MAX 8
#define SPAN_DRIVES_MAX 32

enum { CARD_BYTES = 2048, BATTERY_BYTES = 64, LOGICAL_BYTES = 384, DRIVE_BYTES = 512 };
enum { LIST_HEADER_BYTES = 8, LIST_ENTRY_BYTES = 24 };
enum { CONFIGURATION_HEADER_BYTES = 32, ARRAY_BYTES = 288, LOGICAL_ENTRY_BYTES = 256 };
enum { CONFIGURATION_FIRST_BYTES = 4096, CONFIGURATION_MAX_BYTES = 256 * 1024 };

static megaraid_transport *transport_in_use = megaraid_send;

void megaraid_transport_set(megaraid_transport *fixture)
{
    transport_in_use = fixture ? fixture : megaraid_send;
}

struct talk {
    uint16_t host;
    struct card *card;
};

static int send_query(const struct talk *talk, enum megaraid_query query, uint16_t argument,
                      uint8_t *data, uint32_t bytes)
{
    memset(data, UNFILLED, bytes);
    return transport_in_use(&(struct megaraid_request){query, talk->host, argument, data, bytes});
}

/* Always false, for `return`. */
static bool note_silence(const struct talk *talk, const char *what, int status)
{
    char *why = talk->card->silence;
    if (!*why && status < 0)
        command_explain_refusal(-status, why);
    else if (!*why && status > 0)
        text_format(why, DETAIL_BYTES, "it refused to tell of %s (status 0x%02x)", what, status);
    else if (!*why)
        text_format(why, DETAIL_BYTES, "its reply about %s makes no sense", what);
    return false;
}

static void take_text(const uint8_t *field, size_t length, char *text, size_t size)
{
    char own[128] = "";
    for (size_t i = 0; i < length && i < sizeof own - 1 && field[i]; i++) {
        if (field[i] > '~' || !isprint(field[i]))
            return;
        own[i] = (char)field[i];
    }
    text_format(text, size, "%s", text_trim(own));
}

static void read_battery(const struct talk *talk)
{
    enum { MISSING = 1 << 0, LEARNING = 1 << 6 };
    static const struct {
        uint32_t flags;
        const char *words;
    } faults[] = {
        {1 << 10, "must be replaced"}, {1 << 11, "holds too little charge"},
        {1 << 1, "is low on voltage"}, {1 << 2, "is too hot"},
        {3 << 7, "failed to learn"},   {1 << 9, "cannot be read by the card"},
    };
    struct card *card = talk->card;
    uint8_t reply[BATTERY_BYTES];
    const int status = send_query(talk, MEGARAID_BATTERY, 0, reply, sizeof reply);
    const uint64_t flags = get_little_endian(reply + 8, 4);
    if (status == NO_SUCH_HARDWARE) {
        card->battery = BATTERY_NONE;
        return;
    }
    if (status != 0 || reply[0] == 0 || reply[11] == UNFILLED ||
        (flags == 0 && get_little_endian(reply + 2, 2) == 0)) { /* no voltage: it is blank */
        note_silence(talk, "its battery", status);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(faults) && !card->battery_fault; i++)
        if (flags & faults[i].flags)
            card->battery_fault = faults[i].words;
    /* Learning drains it on purpose, so a low charge is then no fault. */
    card->battery = flags & MISSING                                  ? BATTERY_NONE
                    : flags & LEARNING && !(flags & faults[0].flags) ? BATTERY_LEARNING
                    : card->battery_fault                            ? BATTERY_FAULTY
                                                                     : BATTERY_GOOD;
}

static bool read_card(const struct talk *talk)
{
    enum { HAS_BATTERY = 0x01 };
    struct card *card = talk->card;
    uint8_t reply[CARD_BYTES];
    char model[sizeof card->model] = "";
    const int status = send_query(talk, MEGARAID_CARD, 0, reply, sizeof reply);
    take_text(reply + 1344, 80, model, sizeof model);
    if (status != 0 || !*model || reply[1489] == UNFILLED)
        return note_silence(talk, "itself", status);
    text_format(card->model, sizeof card->model, "%s", model);
    take_text(reply + 1424, 32, card->serial, sizeof card->serial);
    take_text(reply + 1600, 96, card->firmware, sizeof card->firmware);
    card->cache_bytes = get_little_endian(reply + 1488, 2) * MIB;
    if (reply[1456] & HAS_BATTERY)
        read_battery(talk);
    else
        card->battery = BATTERY_NONE;
    return true;
}

static enum write_policy policy_of(uint8_t bits)
{
    return bits & 0x80 ? POLICY_UNKNOWN : bits & 0x01 ? POLICY_WRITE_BACK : POLICY_WRITE_THROUGH;
}

/* Spans are striped: a level of 1, 5 or 6 over several is called 10, 50 or 60. */
static void take_geometry(uint8_t level, uint8_t stripe_code, uint32_t drives, uint32_t spans,
                          struct card *card)
{
    enum { RAID_1E = 0x11, STRIPE_CODE_MAX = 15 };
    const uint32_t parities = level == 6 ? 2 : level == 5 || level == 3;
    const bool mirrored = level == 1 || level == RAID_1E;
    card->members = drives * spans;
    if ((level != 0 && !parities && !mirrored) || drives <= parities)
        return;
    const bool nested = level != 0 && (spans > 1 || (level == 1 && drives > 2));
    if (level == RAID_1E)
        text_format(card->level, sizeof card->level, "raid1e");
    else
        text_format(card->level, sizeof card->level, "raid%u%s", level, nested ? "0" : "");
    if (level != RAID_1E)
        card->data_members = mirrored ? card->members / 2 : (drives - parities) * spans;
    if (card->data_members != 1 && stripe_code <= STRIPE_CODE_MAX)
        card->chunk_bytes = UINT64_C(512) << stripe_code;
}

static void read_logical_disk(const struct talk *talk, uint8_t number)
{
    static const enum logical_state states[] = {LOGICAL_OFFLINE, LOGICAL_DEGRADED, LOGICAL_DEGRADED,
                                                LOGICAL_OPTIMAL};
    static const char *const activities[] = {"being checked", "being initialised",
                                             "being initialised", "being reshaped"};
    struct card *card = talk->card;
    uint8_t reply[LOGICAL_BYTES];
    const int status = send_query(talk, MEGARAID_LOGICAL_DISK, number, reply, sizeof reply);
    const uint8_t drives = reply[36], spans = reply[37], state = reply[38];
    if (status != 0 || reply[0] != number || drives == 0 || drives > SPAN_DRIVES_MAX ||
        spans > SPANS_MAX || state >= COUNT_OF(states) || reply[267] == UNFILLED) {
        note_silence(talk, "the logical disk", status);
        return;
    }
    card->configured_policy = policy_of(reply[20]);
    card->drives_cache = reply[22] == 1;
    card->policy = policy_of(reply[23]);
    card->state = states[state];
    take_geometry(reply[32], reply[35], drives, spans ? spans : 1, card);
    for (size_t bit = 0; bit < COUNT_OF(activities); bit++)
        if (reply[264] >> bit & 1)
            card->activity = activities[bit];
}

static const char *drive_state(uint64_t code)
{
    static const char *const names[] = {
        [0x00] = "unused",  [0x01] = "bad",          [0x02] = "spare",
        [0x10] = "offline", [0x11] = "failed",       [0x14] = "rebuilding",
        [0x18] = "online",  [0x20] = "copying back", [0x40] = "passed through"};
    return code < COUNT_OF(names) ? names[code] : NULL;
}

static void read_serial(const struct talk *talk, uint16_t id, struct card_drive *drive)
{
    uint8_t page[96];
    if (send_query(talk, MEGARAID_DRIVE_SERIAL, id, page, sizeof page) == 0 && page[1] == 0x80)
        take_text(page + 4, min_u64(page[3], sizeof page - 4), drive->serial, sizeof drive->serial);
    /* This form of node reaches the card without opening, and so waking, the logical disk. */
    text_format(drive->address.node, sizeof drive->address.node, "/dev/bus/%u", talk->host);
    text_format(drive->address.type, sizeof drive->address.type, "megaraid,%u", id);
}

static void read_drive(const struct talk *talk, uint16_t id, struct card_drive *drive)
{
    uint8_t reply[DRIVE_BYTES];
    const int status = send_query(talk, MEGARAID_DRIVE, id, reply, sizeof reply);
    const uint64_t state = get_little_endian(reply + 184, 2);
    take_text(reply + 4 + 16, 16, drive->model, sizeof drive->model);
    if (status != 0 || get_little_endian(reply, 2) != id || !drive_state(state) ||
        (!*drive->model && state == 0)) {
        *drive->model = '\0';
        note_silence(talk, "a drive", status);
        return;
    }
    drive->state = drive_state(state);
    drive->failed = state == 0x01 || state == 0x10 || state == 0x11;
    drive->media_errors = (double)get_little_endian(reply + 168, 4);
    drive->other_errors = (double)get_little_endian(reply + 172, 4);
    drive->predicted_failures = (double)get_little_endian(reply + 176, 4);
    if (id <= UINT8_MAX)
        read_serial(talk, id, drive);
}

static void read_drives(const struct talk *talk, uint16_t ids[CARD_DRIVES_MAX])
{
    uint8_t list[LIST_HEADER_BYTES + CARD_DRIVES_MAX * LIST_ENTRY_BYTES];
    const int status = send_query(talk, MEGARAID_DRIVES, 0, list, sizeof list);
    const uint64_t count = get_little_endian(list + 4, 4);
    if (status != 0 || count > CARD_DRIVES_MAX) {
        note_silence(talk, "its drives", status);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        const uint8_t *entry = list + LIST_HEADER_BYTES + i * LIST_ENTRY_BYTES;
        const uint64_t enclosure = get_little_endian(entry + 2, 2);
        if (entry[6] == UNFILLED)
            note_silence(talk, "its drives", 0);
        if (entry[6] != 0) /* an enclosure, say */
            continue;
        const uint16_t id = ids[talk->card->drive_count] = (uint16_t)get_little_endian(entry, 2);
        struct card_drive *drive = card_add_drive(talk->card);
        if (enclosure == NO_ID)
            text_format(drive->slot, sizeof drive->slot, "%u", entry[5]);
        else
            text_format(drive->slot, sizeof drive->slot, "%u:%u", (unsigned)enclosure, entry[5]);
        read_drive(talk, id, drive);
    }
}

/* The entry whose 16-bit or 8-bit key, at `key_at`, is the one wanted; or NULL. */
static const uint8_t *find_entry(const uint8_t *entries, uint64_t count, size_t entry_bytes,
                                 size_t key_at, size_t key_bytes, uint64_t key)
{
    for (; count > 0; count--, entries += entry_bytes)
        if (get_little_endian(entries + key_at, key_bytes) == key)
            return entries;
    return NULL;
}

/* Returns how many of the array's places are accounted for: by a listed drive, or as empty. */
static uint32_t mark_array(const uint8_t *array, const uint16_t *ids, struct card *card)
{
    uint32_t places = 0;
    for (size_t place = 0; array && place < min_u64(array[8], SPAN_DRIVES_MAX); place++) {
        const uint64_t id = get_little_endian(array + 32 + 8 * place, 2);
        places += id == NO_ID && card->state != LOGICAL_OPTIMAL;
        for (size_t i = 0; i < card->drive_count; i++)
            if (ids[i] == id && !card->drives[i].member)
                places += card->drives[i].member = true;
    }
    return places;
}

static void mark_members(const uint8_t *reply, uint64_t bytes, uint8_t number, const uint16_t *ids,
                         struct card *card)
{
    const uint64_t arrays = get_little_endian(reply + 4, 2),
                   disks = get_little_endian(reply + 8, 2);
    const uint64_t disks_at = CONFIGURATION_HEADER_BYTES + arrays * ARRAY_BYTES;
    if (disks_at + disks * LOGICAL_ENTRY_BYTES > bytes)
        return;
    const uint8_t *disk = find_entry(reply + disks_at, disks, LOGICAL_ENTRY_BYTES, 0, 1, number);
    uint32_t places = 0;
    for (size_t span = 0; disk && span < min_u64(disk[37], SPANS_MAX); span++)
        places += mark_array(find_entry(reply + CONFIGURATION_HEADER_BYTES, arrays, ARRAY_BYTES, 10,
                                        2, get_little_endian(disk + 64 + 24 * span + 16, 2)),
                             ids, card);
    card->members_known = places > 0 && places == card->members;
}

/* The first reply tells how long the whole is. */
static void read_members(const struct talk *talk, uint8_t number, const uint16_t *ids)
{
    uint8_t *reply = must_allocate(CONFIGURATION_MAX_BYTES, 1);
    int status = send_query(talk, MEGARAID_CONFIGURATION, 0, reply, CONFIGURATION_FIRST_BYTES);
    const uint64_t bytes = get_little_endian(reply, 4);
    if (bytes > CONFIGURATION_FIRST_BYTES && bytes <= CONFIGURATION_MAX_BYTES)
        status = send_query(talk, MEGARAID_CONFIGURATION, 0, reply, (uint32_t)bytes);
    if (status == 0 && bytes <= CONFIGURATION_MAX_BYTES)
        mark_members(reply, bytes, number, ids, talk->card);
    if (!talk->card->members_known)
        note_silence(talk, "the logical disk's members", status);
    free(reply);
}

/* An optimal array has no failed member. QEMU's card says so of a drive that it did not ask. */
static void drop_contradictions(const struct talk *talk)
{
    struct card *card = talk->card;
    for (size_t i = 0; i < card->drive_count; i++) {
        struct card_drive *drive = &card->drives[i];
        if (card->state == LOGICAL_OPTIMAL && drive->member && drive->failed && !*drive->model) {
            drive->failed = note_silence(talk, "a drive", 0);
            drive->state = NULL;
            drive->media_errors = drive->other_errors = drive->predicted_failures = NAN;
        }
    }
}

void megaraid_read(uint16_t host, uint8_t logical_disk, struct card *card)
{
    const struct talk talk = {host, card};
    uint16_t ids[CARD_DRIVES_MAX] = {0};
    card->asked = true;
    if (!read_card(&talk))
        return;
    read_logical_disk(&talk, logical_disk);
    read_drives(&talk, ids);
    read_members(&talk, logical_disk, ids);
    drop_contradictions(&talk);
}
