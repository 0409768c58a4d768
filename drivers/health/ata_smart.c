/*
 * Fetches an ATA drive's SMART sectors, for libatasmart to decode. The library could fetch them
 * too, but it turns SMART on unasked, and on some controllers it takes a good reply for an error.
 */
#include <string.h>

#include "core/base/units.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/scsi.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/health/health.h"

#define SECTOR_BYTES 512
#define RECORD_HEADER_BYTES 8
#define ATA_SMART 0xb0
#define ATA_IDENTIFY 0xec
#define RETURN_REGISTERS 0x20

enum smart_feature { SMART_READ_DATA = 0xd0, SMART_READ_THRESHOLDS = 0xd1, SMART_STATUS = 0xda };

/* The LBA registers hold this key in a SMART command and a healthy reply, inverted in a sick one.
 */
enum { KEY_MID = 0x4f, KEY_HIGH = 0xc2, FAILING_MID = 0xf4, FAILING_HIGH = 0x2c };

struct dump {
    size_t length;
    uint8_t bytes[4 * (RECORD_HEADER_BYTES + SECTOR_BYTES)];
};

static void add_record(struct dump *dump, const char tag[4], const uint8_t *payload, size_t length)
{
    uint8_t *record = dump->bytes + dump->length;
    memcpy(record, tag, 4);
    put_big_endian(record + 4, 4, length);
    memcpy(record + RECORD_HEADER_BYTES, payload, length);
    dump->length += RECORD_HEADER_BYTES + length;
}

static struct command smart_query(enum smart_feature feature, uint8_t *sector)
{
    struct command command = ata_query(ATA_SMART, sector);
    command.scsi.cdb[4] = (uint8_t)feature;
    command.scsi.cdb[10] = KEY_MID;
    command.scsi.cdb[12] = KEY_HIGH;
    return command;
}

/* A failure is noted in `health` under the name `what`. */
static bool fetch_sector(int descriptor, struct command command, const char *what,
                         struct health *health)
{
    struct reply reply;
    char detail[DETAIL_BYTES] = "the reply was cut short";
    const int64_t outcome = scsi_ask(descriptor, &command, &reply, detail);
    if (outcome != SECTOR_BYTES)
        health_note_failure(health, what, detail);
    return outcome == SECTOR_BYTES;
}

static struct sense fetch_registers(int descriptor, struct command command)
{
    struct reply reply;
    char detail[DETAIL_BYTES];
    command.scsi.cdb[2] |= RETURN_REGISTERS;
    scsi_ask(descriptor, &command, &reply, detail);
    const struct sense sense = sense_of(&reply);
    return !reply.refusal && sense.key <= SENSE_RECOVERED ? sense : (struct sense){0};
}

/* 0x00 and 0x01 are standby, 0x40 is spun down; idle and active begin at 0x80. */
static bool is_asleep(int descriptor)
{
    const struct sense mode = fetch_registers(descriptor, ata_query(ATA_CHECK_POWER_MODE, NULL));
    return mode.has_registers && (mode.count <= 0x01 || mode.count == 0x40);
}

static void fetch_smart(int descriptor, struct dump *dump, struct health *health)
{
    uint8_t sector[SECTOR_BYTES];
    if (fetch_sector(descriptor, smart_query(SMART_READ_DATA, sector), "SMART data", health))
        add_record(dump, "SMDT", sector, sizeof sector);

    /* The standard has dropped the thresholds, so a drive may well have none. */
    const struct command thresholds = smart_query(SMART_READ_THRESHOLDS, sector);
    struct reply reply;
    char detail[DETAIL_BYTES];
    if (scsi_ask(descriptor, &thresholds, &reply, detail) == SECTOR_BYTES)
        add_record(dump, "SMTH", sector, sizeof sector);

    const struct sense status = fetch_registers(descriptor, smart_query(SMART_STATUS, NULL));
    const bool good = status.lba_mid == KEY_MID && status.lba_high == KEY_HIGH;
    const bool failing = status.lba_mid == FAILING_MID && status.lba_high == FAILING_HIGH;
    if (status.has_registers && (good || failing))
        add_record(dump, "SMST", (const uint8_t[]){0, 0, 0, good}, 4);
}

bool ata_read_smart(int descriptor, const struct health_query *query, struct health *health)
{
    if (!query->wake && is_asleep(descriptor)) {
        health_note_asleep(health);
        return true;
    }
    uint8_t identity[SECTOR_BYTES];
    if (!fetch_sector(descriptor, ata_query(ATA_IDENTIFY, identity), "ATA identity", health))
        return false;

    struct dump dump = {0};
    add_record(&dump, "IDFY", identity, sizeof identity);
    const bool supported = identity[164] & 1, enabled = identity[170] & 1;
    if (supported && !enabled) {
        health_note(health, HEALTH_UNAVAILABLE,
                    "SMART is switched off, and was left so. 'smartctl -s on' switches it on");
        return true;
    }
    if (supported)
        fetch_smart(descriptor, &dump, health);

    struct error error = {0};
    if (!smart_decode(dump.bytes, dump.length, health, &error))
        health_note(health, HEALTH_UNAVAILABLE, "Its reply was not decoded: %s", error.message);
    return true;
}

/* Reallocations, pending and uncorrectable sectors, timeouts, and errors on the cable. */
bool ata_counts_faults(uint8_t id)
{
    static const uint8_t ids[] = {5, 184, 187, 188, 196, 197, 198, 199};
    return memchr(ids, id, sizeof ids) != NULL;
}

void ata_judge_attributes(struct health *health)
{
    if (health->bad_sectors > 0)
        health_note(health, HEALTH_WARNING, "It has %s bad sector%s, reallocated or pending",
                    show(UNIT_COUNT, health->bad_sectors).text, health->bad_sectors > 1 ? "s" : "");
    for (size_t i = 0; i < health->attribute_count; i++) {
        const struct attribute *attribute = &health->attributes[i];
        if (attribute->prefailure && attribute->failing_now)
            health_note(health, HEALTH_FAILING, "Its %s has reached the threshold of failure",
                        attribute->name);
        else if (attribute->prefailure && attribute->failed_before)
            health_note(health, HEALTH_WARNING, "Its %s once reached the threshold of failure",
                        attribute->name);
    }
}
