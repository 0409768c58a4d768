/* The ioctl of Linux's megaraid_sas driver. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base/text.h"
#include "drivers/card/megaraid.h"
#include "drivers/commands/bytes.h"

struct __attribute__((packed)) packet {
    uint16_t host, padding;
    uint32_t buffers_at, buffer_count, sense_at, sense_bytes;
    uint8_t frame[128];
    struct iovec buffers[16];
};

#define FIRMWARE_IOCTL _IOWR('M', 1, struct packet)

enum { FRAME_TO_DRIVE = 4, FRAME_TO_CARD = 5, FROM_THE_CARD = 0x10, NO_STATUS = 0xff };
enum { AT_STATUS = 2, AT_TARGET = 4, AT_CDB_BYTES = 6, AT_BUFFER_COUNT = 7, AT_FLAGS = 16 };
enum { AT_BYTES = 20, AT_OPCODE = 24, AT_ARGUMENTS = 28, AT_CDB = 32 };
enum { AT_CARD_BUFFERS = 40, AT_DRIVE_BUFFERS = 48 };

static const uint32_t opcodes[] = {
    [MEGARAID_CARD] = 0x01010000,         [MEGARAID_BATTERY] = 0x05010000,
    [MEGARAID_LOGICAL_DISK] = 0x03020000, [MEGARAID_CONFIGURATION] = 0x04010000,
    [MEGARAID_DRIVES] = 0x02010000,       [MEGARAID_DRIVE] = 0x02020000,
};

static unsigned driver_major(void)
{
    char line[128];
    unsigned long major = 0;
    FILE *devices = fopen("/proc/devices", "re");
    while (devices && !major && fgets(line, sizeof line, devices))
        if (text_ends_with(line, " megaraid_sas_ioctl\n"))
            major = strtoul(line, NULL, 10);
    if (devices)
        fclose(devices);
    return (unsigned)major;
}

/* The driver makes no node, and one that another tool left may lead to another driver by now. */
static int open_driver(void)
{
    char path[64];
    const unsigned major = driver_major();
    text_format(path, sizeof path, "/dev/.strata-megaraid-%ld", (long)getpid());
    if (major == 0)
        return -ENODEV;
    if (mknod(path, S_IFCHR | 0600, makedev(major, 0)) != 0)
        return -errno;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC), number = errno;
    unlink(path);
    return descriptor >= 0 ? descriptor : -number;
}

static struct packet packet_of(const struct megaraid_request *request)
{
    const bool to_drive = request->query == MEGARAID_DRIVE_SERIAL;
    struct packet packet = {
        .host = request->host,
        .buffers_at = to_drive ? AT_DRIVE_BUFFERS : AT_CARD_BUFFERS,
        .buffer_count = 1,
        .frame = {to_drive ? FRAME_TO_DRIVE : FRAME_TO_CARD, [AT_STATUS] = NO_STATUS,
                  [AT_BUFFER_COUNT] = 1, [AT_FLAGS] = FROM_THE_CARD},
        .buffers = {{request->data, request->bytes}},
    };
    put_little_endian(packet.frame + AT_BYTES, 4, request->bytes);
    if (to_drive) {
        const uint8_t inquiry[6] = {0x12, 0x01, 0x80, 0, (uint8_t)request->bytes};
        packet.frame[AT_TARGET] = (uint8_t)request->argument;
        packet.frame[AT_CDB_BYTES] = sizeof inquiry;
        memcpy(packet.frame + AT_CDB, inquiry, sizeof inquiry);
    } else {
        put_little_endian(packet.frame + AT_OPCODE, 4, opcodes[request->query]);
        put_little_endian(packet.frame + AT_ARGUMENTS, 2, request->argument);
    }
    return packet;
}

int megaraid_send(const struct megaraid_request *request)
{
    const int descriptor = open_driver();
    if (descriptor < 0)
        return descriptor;
    struct packet packet = packet_of(request);
    const int outcome =
        ioctl(descriptor, FIRMWARE_IOCTL, &packet) < 0 ? -errno : packet.frame[AT_STATUS];
    close(descriptor);
    return outcome;
}
