/* A SCSI disk's health: its log pages, and the defects that it has grown. */
#include <string.h>

#include "core/base/memory.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/scsi.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/commands/words.h"
#include "drivers/health/health.h"

enum query_opcode { REQUEST_SENSE = 0x03, READ_DEFECT_DATA_10 = 0x37, LOG_SENSE = 0x4d };

enum page_code {
    PAGE_LIST = 0x00,
    PAGE_TEMPERATURE = 0x0d,
    PAGE_ENDURANCE = 0x11,
    PAGE_BACKGROUND_SCAN = 0x15,
    PAGE_EXCEPTIONS = 0x2f,
};

#define PAGE_BYTES 512
#define HEADER_BYTES 4
#define CUMULATIVE 0x40
#define NO_TEMPERATURE 0xff
#define CODE_NOT_READY 0x04
#define CODE_FAILURE_PREDICTED 0x5d
#define QUALIFIER_ONLY_A_TEST 0xff
#define CODE_LOW_POWER 0x5e

/* In the order of their pages, so that each page is fetched once. */
static const struct scsi_counter {
    const char *name;
    enum attribute_unit unit;
    uint16_t parameter;
    uint8_t page;
    bool counts_faults;
} counters[] = {
    {"write-errors-corrected", ATTRIBUTE_COUNT, 3, 0x02, false},
    {"data-written", ATTRIBUTE_BYTES, 5, 0x02, false},
    {"write-errors-uncorrected", ATTRIBUTE_COUNT, 6, 0x02, true},
    {"read-errors-corrected", ATTRIBUTE_COUNT, 3, 0x03, false},
    {"data-read", ATTRIBUTE_BYTES, 5, 0x03, false},
    {"read-errors-uncorrected", ATTRIBUTE_COUNT, 6, 0x03, true},
    {"verify-errors-corrected", ATTRIBUTE_COUNT, 3, 0x05, false},
    {"verify-errors-uncorrected", ATTRIBUTE_COUNT, 6, 0x05, true},
    {"non-medium-errors", ATTRIBUTE_COUNT, 0, 0x06, false},
    {"start-stop-cycles", ATTRIBUTE_COUNT, 4, 0x0e, false},
    {"load-unload-cycles", ATTRIBUTE_COUNT, 6, 0x0e, false},
};

struct scsi_page {
    uint8_t code;
    size_t length; /* of what both arrived and belongs to the page, with its header */
    uint8_t bytes[PAGE_BYTES];
};

struct logs {
    int descriptor;
    struct scsi_page list;
    struct scsi_page page; /* the one last fetched */
    struct health *health;
};

struct parameter {
    const uint8_t *value;
    size_t length; /* 0 if there is none */
};

/* Depending on its mode, a drive tells this once, as the sense data of any command. */
static void note_prediction(struct health *health, struct sense sense)
{
    char words[DETAIL_BYTES];
    if (sense.code != CODE_FAILURE_PREDICTED || sense.qualifier == QUALIFIER_ONLY_A_TEST ||
        health->status == HEALTH_FAILING)
        return;
    words_for_sense_code(sense.code, sense.qualifier, words);
    health_note(health, HEALTH_FAILING, "The drive predicts its own failure: %s", words);
}

static void fetch_page(struct logs *logs, uint8_t code, struct scsi_page *page)
{
    struct command command = scsi_query(LOG_SENSE, 10, page->bytes, PAGE_BYTES);
    command.scsi.cdb[2] = CUMULATIVE | code;
    put_big_endian(command.scsi.cdb + 7, 2, PAGE_BYTES);
    struct reply reply;
    char detail[DETAIL_BYTES] = "the reply makes no sense";
    const int64_t outcome = scsi_ask(logs->descriptor, &command, &reply, detail);
    note_prediction(logs->health, sense_of(&reply));
    page->code = code;
    page->length = 0;
    if (outcome >= HEADER_BYTES && (page->bytes[0] & 0x3f) == code)
        page->length =
            (size_t)min_u64((uint64_t)outcome, HEADER_BYTES + get_big_endian(page->bytes + 2, 2));
    else if (code == PAGE_LIST)
        health_note_failure(logs->health, "log pages", detail);
}

/* Only listed pages are asked for. The value is good until another page is. */
static struct parameter find_parameter(struct logs *logs, uint8_t code, uint16_t parameter)
{
    const struct scsi_page *page = &logs->page;
    if (!memchr(logs->list.bytes + HEADER_BYTES, code, logs->list.length - HEADER_BYTES))
        return (struct parameter){0};
    if (page->code != code)
        fetch_page(logs, code, &logs->page);
    for (size_t at = HEADER_BYTES; at + 4 <= page->length; at += 4u + page->bytes[at + 3]) {
        const size_t length = page->bytes[at + 3];
        if (get_big_endian(page->bytes + at, 2) == parameter && at + 4 + length <= page->length)
            return (struct parameter){page->bytes + at + 4, length};
    }
    return (struct parameter){0};
}

/* Standby by timer or by command, in both depths; or stopped. REQUEST SENSE wakes nothing. */
static bool is_asleep(int descriptor, struct health *health)
{
    static const uint8_t standby[] = {0x02, 0x04, 0x09, 0x0a, 0x43};
    uint8_t data[SENSE_BYTES];
    struct command command = scsi_query(REQUEST_SENSE, 6, data, sizeof data);
    command.scsi.cdb[4] = sizeof data;
    struct reply reply;
    char detail[DETAIL_BYTES];
    const int64_t outcome = scsi_ask(descriptor, &command, &reply, detail);
    const struct sense sense = outcome > 0 ? sense_parse(data, (size_t)outcome) : sense_of(&reply);
    note_prediction(health, sense);
    if (sense.code == CODE_LOW_POWER)
        return memchr(standby, sense.qualifier, sizeof standby) != NULL;
    return sense.code == CODE_NOT_READY && sense.qualifier == 0x02;
}

static void read_verdict(struct logs *logs)
{
    struct health *health = logs->health;
    const struct parameter found = find_parameter(logs, PAGE_EXCEPTIONS, 0);
    if (found.length < 2) {
        health_note(health, HEALTH_UNAVAILABLE, "The drive's own verdict is missing");
        return;
    }
    char words[DETAIL_BYTES];
    words_for_sense_code(found.value[0], found.value[1], words);
    if (found.value[0] == 0)
        health_pass(health);
    else if (found.value[0] == CODE_FAILURE_PREDICTED)
        health_note(health, HEALTH_FAILING, "The drive predicts its own failure: %s", words);
    else
        health_note(health, HEALTH_WARNING, "The drive gives a warning: %s", words);
    if (found.length >= 3 && found.value[2] != NO_TEMPERATURE && found.value[2] != 0)
        health->temperature_c = found.value[2];
}

static void read_figures(struct logs *logs)
{
    struct health *health = logs->health;
    struct parameter found = find_parameter(logs, PAGE_TEMPERATURE, 0);
    if (found.length >= 2 && found.value[1] != NO_TEMPERATURE)
        health->temperature_c = found.value[1];
    found = find_parameter(logs, PAGE_TEMPERATURE, 1);
    if (found.length >= 2 && found.value[1] != NO_TEMPERATURE)
        health_add(health, "temperature-limit", found.value[1], ATTRIBUTE_CELSIUS, false);

    found = find_parameter(logs, PAGE_BACKGROUND_SCAN, 0);
    if (found.length >= 4)
        health->power_on_hours = (double)get_big_endian(found.value, 4) / 60;

    found = find_parameter(logs, PAGE_ENDURANCE, 1);
    if (found.length >= 4)
        health_add_wear(health, found.value[3]);
}

static void read_counters(struct logs *logs)
{
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const struct scsi_counter *counter = &counters[i];
        const struct parameter found = find_parameter(logs, counter->page, counter->parameter);
        if (found.length == 0)
            continue;
        const double value = (double)get_big_endian(found.value, found.length);
        health_add_counter(logs->health, counter->name, value, counter->unit,
                           counter->counts_faults);
    }
}

/* The header alone gives the length of the grown list, in whichever format the disk chose. */
static void read_defects(int descriptor, struct health *health)
{
    enum { PRIMARY_LIST = 0x10, GROWN_LIST = 0x08, FORMAT_MASK = 0x07, BYTES_FROM_INDEX = 0x04 };
    static const uint8_t entry_bytes[FORMAT_MASK + 1] = {4, 8, 8, 8, 8, 8, 0, 0};
    uint8_t header[HEADER_BYTES];
    struct command command = scsi_query(READ_DEFECT_DATA_10, 10, header, sizeof header);
    command.scsi.cdb[2] = GROWN_LIST | BYTES_FROM_INDEX;
    command.scsi.cdb[8] = sizeof header;
    struct reply reply;
    char detail[DETAIL_BYTES];
    if (scsi_ask(descriptor, &command, &reply, detail) != HEADER_BYTES ||
        (header[1] & (PRIMARY_LIST | GROWN_LIST)) != GROWN_LIST ||
        entry_bytes[header[1] & FORMAT_MASK] == 0)
        return;
    health_note_defects(health,
                        get_big_endian(header + 2, 2) / entry_bytes[header[1] & FORMAT_MASK]);
}

void scsi_read_logs(int descriptor, const struct health_query *query, struct health *health)
{
    if (is_asleep(descriptor, health) && !query->wake) {
        health_note_asleep(health);
        return;
    }
    struct logs logs = {.descriptor = descriptor, .health = health};
    fetch_page(&logs, PAGE_LIST, &logs.list);
    if (logs.list.length == 0)
        return;
    read_verdict(&logs);
    read_figures(&logs);
    read_counters(&logs);
    read_defects(descriptor, health);
}
