/* Parses sense data, and turns a SCSI reply into an outcome and an event. */
#include "drivers/commands/scsi_reply.h"

#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/commands/own_errors.h"
#include "drivers/commands/words.h"

#define STATUS_CHECK_CONDITION 0x02
#define STATUS_QUEUE_FULL 0x28
#define DRIVER_HAS_SENSE 0x08
#define DESCRIPTOR_ATA_STATUS 0x09
#define CODE_ATA_REGISTERS 0x1d /* a qualifier of code 0 */
#define CODE_MEDIUM_CHANGED 0x28
#define CODE_NO_MEDIUM 0x3a
#define CODE_NO_SUCH_UNIT 0x25
#define CODE_WRITE_PROTECTED 0x27
#define QUALIFIER_POOL_EXHAUSTED 0x07
#define CODE_FAILURE_PREDICTED 0x5d
#define QUALIFIER_ONLY_A_TEST 0xff
#define QUERY_TRIES 5

struct meaning {
    uint32_t status;
    int number;
    const char *words;
};

static const struct meaning host_meanings[] = {
    {0x01, ENODEV, "the controller cannot reach the disk"},
    {0x02, EIO, "the bus stayed busy"},
    {0x03, ETIMEDOUT, "the command timed out"},
    {0x04, ENODEV, "the disk does not answer the controller"},
    {0x05, EIO, "the controller aborted the command"},
    {0x06, EIO, "a parity error on the bus"},
    {0x07, EIO, "an error in the controller"},
    {0x08, EIO, "the bus was reset"},
    {0x0b, EIO, "a passing error in the controller"},
    {0x0c, EAGAIN, "the controller keeps asking for another try"},
    {0x0d, EAGAIN, "the controller keeps handing the command back"},
    {0x0e, EIO, "the link to the disk was disrupted"},
    {0x0f, ENODEV, "the link to the disk is down"},
    {0, EIO, "the controller reports a failure"},
};

static const struct meaning disk_meanings[] = {
    {0x02, EIO, "the disk reports an error but gives no usable sense data"},
    {0x08, EAGAIN, "the disk stays busy"},
    {0x18, EIO, "another host has reserved the disk"},
    {0x28, EAGAIN, "the disk's queue stays full"},
    {0x40, EIO, "the disk aborted the command"},
    {0, EIO, "the disk reports a failure"},
};

static const struct meaning driver_meanings[] = {
    {0x06, ETIMEDOUT, "the command timed out"},
    {0, EIO, "the driver reports a failure"},
};

static void parse_fixed(const uint8_t *bytes, size_t length, struct sense *sense)
{
    sense->key = bytes[2] & 0x0f;
    if (length < 14)
        return;
    sense->code = bytes[12];
    sense->qualifier = bytes[13];
    sense->has_registers = sense->code == 0 && sense->qualifier == CODE_ATA_REGISTERS;
    sense->count = bytes[6];
    sense->lba_mid = bytes[10];
    sense->lba_high = bytes[11];
}

static void parse_descriptors(const uint8_t *bytes, size_t length, struct sense *sense)
{
    sense->key = bytes[1] & 0x0f;
    sense->code = bytes[2];
    sense->qualifier = bytes[3];
    for (size_t at = 8; at + 14 <= length; at += 2u + bytes[at + 1]) {
        if (bytes[at] != DESCRIPTOR_ATA_STATUS)
            continue;
        sense->has_registers = true;
        sense->count = bytes[at + 5];
        sense->lba_mid = bytes[at + 9];
        sense->lba_high = bytes[at + 11];
    }
}

struct sense sense_parse(const uint8_t *bytes, size_t length)
{
    if (length < 4 || (bytes[0] & 0x7c) != 0x70)
        return (struct sense){0};
    struct sense sense = {.valid = true, .deferred = bytes[0] & 1};
    if (bytes[0] & 2)
        parse_descriptors(bytes, length, &sense);
    else
        parse_fixed(bytes, length, &sense);
    return sense;
}

struct sense sense_of(const struct reply *reply)
{
    return sense_parse(reply->sense, (size_t)min_u64(reply->sense_bytes, sizeof reply->sense));
}

/* A table's last entry stands for every other status. */
static int explain(const struct meaning *meaning, const char *source, uint32_t status,
                   char detail[DETAIL_BYTES])
{
    while (meaning->status != 0 && meaning->status != status)
        meaning++;
    text_format(detail, DETAIL_BYTES, "%s (%s status 0x%02X)", meaning->words, source, status);
    return -meaning->number;
}

static int number_for_sense(const struct sense *sense)
{
    if (sense->deferred)
        return EIO;
    if (sense->code == CODE_NO_MEDIUM || sense->code == CODE_NO_SUCH_UNIT)
        return ENODEV;
    /* After a change of medium, another try would land on a disk that the guard never saw. */
    if (sense->key == SENSE_UNIT_ATTENTION)
        return sense->code == CODE_MEDIUM_CHANGED ? ENODEV : EAGAIN;
    if (sense->code == CODE_WRITE_PROTECTED && sense->qualifier == QUALIFIER_POOL_EXHAUSTED)
        return ENOSPC;
    return EIO;
}

static int explain_sense(const struct sense *sense, char detail[DETAIL_BYTES])
{
    char words[DETAIL_BYTES];
    words_for_sense(sense->key, sense->code, sense->qualifier, words);
    text_format(detail, DETAIL_BYTES, "%s%s", sense->deferred ? "an earlier command failed: " : "",
                words);
    return -number_for_sense(sense);
}

/* Some adapters deliver sense data beside status Good, so the sense data has the first word. */
static int judge_statuses(const struct reply *reply, char detail[DETAIL_BYTES])
{
    if (reply->refusal)
        return command_explain_refusal(reply->refusal, detail);
    const struct sense sense = sense_of(reply);
    const bool recovered = sense.valid && sense.key == SENSE_RECOVERED && !sense.deferred;
    const bool checked = reply->status == STATUS_CHECK_CONDITION;
    if (sense.valid && !recovered && (sense.key != 0 || (checked && !reply->host_status)))
        return explain_sense(&sense, detail);
    if (reply->host_status)
        return explain(host_meanings, "host", reply->host_status, detail);
    if (reply->status && !(checked && recovered))
        return explain(disk_meanings, "SCSI", reply->status, detail);
    const uint32_t driver_status = reply->driver_status & 0x0fu;
    if (driver_status && driver_status != DRIVER_HAS_SENSE)
        return explain(driver_meanings, "driver", driver_status, detail);
    return 0;
}

int64_t scsi_judge(const struct command *command, const struct reply *reply,
                   char detail[DETAIL_BYTES])
{
    if (reply->refusal || reply->status || reply->host_status || reply->driver_status ||
        reply->sense_bytes) {
        const int failure = judge_statuses(reply, detail);
        if (failure)
            return failure;
    }
    if (command->data_bytes == 0)
        return 0;
    if (reply->residual_bytes < 0 || (uint32_t)reply->residual_bytes > command->data_bytes) {
        text_format(detail, DETAIL_BYTES, "the controller reports %d of %u bytes left over",
                    reply->residual_bytes, command->data_bytes);
        return -EIO;
    }
    return command->data_bytes - (uint32_t)reply->residual_bytes;
}

/* What is illegal is strata's own doing, and code 0 brings the registers of an ATA command. */
bool scsi_event(const struct reply *reply, struct event *event, char words[DETAIL_BYTES])
{
    const struct sense sense = sense_of(reply);
    *event = (struct event){EVENT_RETRY, .message = words};
    if (sense.valid && (sense.key > SENSE_RECOVERED || sense.code != 0)) {
        explain_sense(&sense, words);
        event->kind = EVENT_SENSE;
        event->predicts_failure =
            sense.code == CODE_FAILURE_PREDICTED && sense.qualifier != QUALIFIER_ONLY_A_TEST;
        return sense.key != SENSE_ILLEGAL_REQUEST;
    }
    event->harmless = reply->status == STATUS_QUEUE_FULL;
    const int failure = judge_statuses(reply, words);
    return failure != 0 && failure != -ETIMEDOUT; /* the kernel counts those */
}

int64_t scsi_ask(int descriptor, const struct command *command, struct reply *reply,
                 char detail[DETAIL_BYTES])
{
    int64_t outcome = -EAGAIN;
    for (int tries = 0; tries < QUERY_TRIES && outcome == -EAGAIN; tries++) {
        /* Not every adapter reports a short reply: what it leaves out reads as zeros. */
        if (command->data_bytes)
            memset(command->data, 0, command->data_bytes);
        command_send(descriptor, command, reply);
        own_error_note_on(descriptor, reply);
        outcome = scsi_judge(command, reply, detail);
    }
    return outcome;
}
