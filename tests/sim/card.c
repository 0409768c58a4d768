/* The replies are structures, where the product counts offsets: each checks the other. */
#include "tests/sim/card.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/commands/bytes.h"

#define PUT(field, value) put_little_endian(field, sizeof(field), value)

typedef uint8_t le16[2], le32[4], le64[8];

struct about_card {
    uint8_t pci[32], host_ports[72], drive_ports[72], image_words[8], images[8][72];
    uint8_t pending_count[4], pending[8][72], maxima[4];
    char name[80], serial[32];
    le32 hardware, time;
    le16 commands, elements;
    le32 request_size;
    le16 counts[7], nvram, memory;
    uint8_t abilities[46], properties[64];
    char package[96];
};

struct logical_disk {
    uint8_t number, reference[3], name[16], configured_policy, access, drives_cache, policy;
    uint8_t more_properties[8], level, qualifier, secondary, stripe_code, drives, spans, state;
    uint8_t more_parameters[25];
    struct {
        le64 start, blocks;
        le16 array;
        uint8_t padding[6];
    } span[8];
};

struct about_drive {
    le16 id, sequence;
    char inquiry[96];
    uint8_t page_83[64], kind[4];
    le32 media_errors, other_errors, predictions, last_prediction;
    le16 state;
};

struct drive_array {
    le64 blocks;
    uint8_t drives, padding;
    le16 number;
    uint8_t more_padding[20];
    struct {
        le16 id, sequence, state, place;
    } member[32];
};

struct sim_card sim_card;
static uint8_t reply[64 * 1024];

static struct logical_disk logical_disk(void)
{
    struct logical_disk disk = {
        .number = SIM_CARD_DISK,
        .configured_policy = sim_card.configured_policy,
        .drives_cache = sim_card.drives_cache,
        .policy = sim_card.policy,
        .level = sim_card.level,
        .stripe_code = sim_card.stripe_code,
        .drives = sim_card.span_drives,
        .spans = sim_card.spans,
        .state = sim_card.state,
    };
    for (uint32_t i = 0; i < sim_card.spans; i++)
        PUT(disk.span[i].array, sim_card.other_arrays + i);
    return disk;
}

static void put_card(void)
{
    struct about_card card = {.name = "Simulated 9361-8i", .serial = "SV123 ", .package = "24.21"};
    PUT(card.hardware, 0x14u | sim_card.has_battery);
    PUT(card.memory, 2048);
    memcpy(reply, &card, sizeof card);
}

static void put_configuration(void)
{
    const uint32_t arrays = sim_card.other_arrays + sim_card.spans;
    const struct logical_disk disk = logical_disk();
    uint8_t *at = reply + 32;
    for (uint32_t i = 0, drive = 0; i < arrays; i++, at += sizeof(struct drive_array)) {
        struct drive_array array = {.drives = i < sim_card.other_arrays ? 0 : sim_card.span_drives};
        PUT(array.number, i);
        for (uint32_t place = 0; place < array.drives; place++, drive++)
            PUT(array.member[place].id,
                sim_card.drives[drive].dropped ? 0xffff : SIM_CARD_FIRST_ID + drive);
        memcpy(at, &array, sizeof array);
    }
    memcpy(at, &disk, sizeof disk);
    put_little_endian(reply, 4, (uint64_t)(at - reply) + sizeof disk);
    put_little_endian(reply + 4, 2, arrays);
    put_little_endian(reply + 8, 2, 1);
}

/* The enclosure itself comes last. */
static void put_drives(void)
{
    put_little_endian(reply + 4, 4, sim_card.drive_count + 1);
    for (size_t i = 0; i <= sim_card.drive_count; i++)
        memcpy(
            reply + 8 + 24 * i,
            (uint8_t[]){SIM_CARD_FIRST_ID + i, 0, 252, 0, 1, i, i < sim_card.drive_count ? 0 : 13},
            7);
}

static void put_drive(uint16_t id)
{
    struct about_drive drive = {.inquiry = "\0\0\0\0\0\0\0\0MAKER   Sim disk        0001"};
    PUT(drive.id, id);
    PUT(drive.media_errors, sim_card.drives[id - SIM_CARD_FIRST_ID].media_errors);
    PUT(drive.predictions, sim_card.drives[id - SIM_CARD_FIRST_ID].predictions);
    PUT(drive.state, sim_card.drives[id - SIM_CARD_FIRST_ID].state);
    memcpy(reply, &drive, sizeof drive);
}

static int fill(enum megaraid_query query, uint16_t argument)
{
    const struct logical_disk disk = logical_disk();
    const unsigned drive = argument - (unsigned)SIM_CARD_FIRST_ID;
    if ((query >= MEGARAID_DRIVE && drive >= sim_card.drive_count) ||
        (query == MEGARAID_LOGICAL_DISK && argument != SIM_CARD_DISK))
        return 0x0c;
    if (query == MEGARAID_CARD) {
        put_card();
    } else if (query == MEGARAID_BATTERY) {
        memcpy(reply, (uint8_t[]){1, 0, 0xa0, 0x0f}, 4);
        put_little_endian(reply + 8, 4, sim_card.battery_flags);
    } else if (query == MEGARAID_LOGICAL_DISK) {
        memcpy(reply, &disk, sizeof disk);
        reply[sizeof disk + sizeof(le64)] = sim_card.progress;
    } else if (query == MEGARAID_CONFIGURATION) {
        put_configuration();
    } else if (query == MEGARAID_DRIVES) {
        put_drives();
    } else if (query == MEGARAID_DRIVE) {
        put_drive(argument);
    } else {
        reply[1] = 0x80;
        reply[3] = (uint8_t)sprintf((char *)reply + 4, "  SIM-%u", drive);
    }
    return 0;
}

static int answer(const struct megaraid_request *request)
{
    if (request->host != SIM_CARD_HOST)
        return -ENODEV;
    memset(reply, 0, sizeof reply);
    const int status = fill(request->query, request->argument);
    const bool spoilt = sim_card.spoilt >> request->query & 1;
    const size_t bytes = min_u64(request->bytes, spoilt ? sim_card.reply_bytes : sizeof reply);
    if (spoilt && sim_card.blank)
        memset(reply, 0, sizeof reply);
    for (uint64_t n = spoilt && sim_card.noise && bytes ? random_below(sim_card.noise, 9) : 0; n;
         n--)
        reply[random_below(sim_card.noise, min_u64(bytes, n & 1 ? 48 : 2048))] =
            (uint8_t)random_next(sim_card.noise);
    memcpy(request->data, reply, bytes);
    return spoilt && sim_card.status ? sim_card.status : status;
}

void sim_card_install(void)
{
    sim_card = (struct sim_card){
        .level = 5,
        .stripe_code = 9,
        .span_drives = 4,
        .spans = 1,
        .state = 3,
        .configured_policy = 0x65,
        .policy = 0x65,
        .has_battery = true,
        .drive_count = 5,
        .reply_bytes = sizeof reply,
    };
    for (size_t i = 0; i < COUNT_OF(sim_card.drives); i++)
        sim_card.drives[i].state = i == 4 ? 0x02 : 0x18;
    megaraid_transport_set(answer);
}
