#include "drivers/os/portable/signature.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"

#define END_BYTES (2 * MIB) /* of each end: past where a first partition starts */

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

/* The more telling come first: many filesystems also end their first sector as an MBR does. */
static const struct magic {
    const char *holds;
    int32_t offset; /* from the end, if negative */
    const char *magic;
    size_t length;
} marks[] = {
    {"a gpt partition table", 512, MAGIC("EFI PART")},
    {"a gpt partition table", 4096, MAGIC("EFI PART")},
    {"a gpt partition table", -512, MAGIC("EFI PART")},
    {"a gpt partition table", -4096, MAGIC("EFI PART")},
    {"an Apple partition map", 512, MAGIC("PM\0\0")},
    {"a BSD disklabel", 512, MAGIC("\x57\x45\x56\x82")},
    {"a BSD disklabel", 512, MAGIC("\x82\x56\x45\x57")},
    {"a GEOM volume", -512, MAGIC("GEOM::")},
    {"a GEOM volume", -4096, MAGIC("GEOM::")},
    {"a Linux RAID member", 0, MAGIC("\xfc\x4e\x2b\xa9")},
    {"a Linux RAID member", 4096, MAGIC("\xfc\x4e\x2b\xa9")},
    {"an LVM volume", 512, MAGIC("LABELONE")},
    {"a LUKS volume", 0, MAGIC("LUKS\xba\xbe")},
    {"a ZFS pool", 128 * 1024 - 40, MAGIC("\x11\x7a\x0c\xb1\x7a\xda\x10\x02")},
    {"a ZFS pool", 128 * 1024 - 40, MAGIC("\x02\x10\xda\x7a\xb1\x0c\x7a\x11")},
    {"a UFS filesystem", 8192 + 1372, MAGIC("\x54\x19\x01\x00")},
    {"a UFS filesystem", 8192 + 1372, MAGIC("\x00\x01\x19\x54")},
    {"a UFS filesystem", 65536 + 1372, MAGIC("\x19\x01\x54\x19")},
    {"a UFS filesystem", 65536 + 1372, MAGIC("\x19\x54\x01\x19")},
    {"an xfs filesystem", 0, MAGIC("XFSB")},
    {"a btrfs filesystem", 65536 + 64, MAGIC("_BHRfS_M")},
    {"an APFS container", 32, MAGIC("NXSB")},
    {"an HFS+ filesystem", 1024, MAGIC("H+\0\4")},
    {"an NTFS filesystem", 3, MAGIC("NTFS    ")},
    {"an exFAT filesystem", 3, MAGIC("EXFAT   ")},
    {"a FAT filesystem", 54, MAGIC("FAT1")},
    {"a FAT filesystem", 82, MAGIC("FAT32")},
    {"an ISO 9660 filesystem", 32769, MAGIC("CD001")},
    {"Linux swap space", 4086, MAGIC("SWAPSPACE2")},
    {"an ext2, ext3 or ext4 filesystem", 1080, MAGIC("\x53\xef")},
    {"a dos partition table", 510, MAGIC("\x55\xaa")},
};

struct ends {
    uint8_t *head, *tail;
    size_t length; /* of each */
};

static bool bears(const struct ends *ends, const struct magic *mark)
{
    const size_t distance = (size_t)abs(mark->offset);
    if (mark->offset < 0)
        return distance <= ends->length &&
               memcmp(ends->tail + ends->length - distance, mark->magic, mark->length) == 0;
    return distance + mark->length <= ends->length &&
           memcmp(ends->head + distance, mark->magic, mark->length) == 0;
}

/* Erased flash may read as all ones. */
static bool is_blank(const uint8_t *bytes, size_t length)
{
    return !length ||
           ((bytes[0] == 0 || bytes[0] == 0xff) && !memcmp(bytes, bytes + 1, length - 1));
}

static const char *recognise(const struct ends *ends)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (bears(ends, &marks[i]))
            return marks[i].holds;
    const bool blank = is_blank(ends->head, ends->length) && is_blank(ends->tail, ends->length);
    return blank ? "" : SIGNATURE_UNKNOWN;
}

static bool read_end(const struct target *target, uint8_t *buffer, size_t length, uint64_t offset,
                     struct error *error)
{
    for (size_t done = 0; done < length;) {
        const ssize_t moved =
            pread(target->read_only.cached, buffer + done, length - done, (off_t)(offset + done));
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return fail(error, STATUS_REFUSED, "signature", "cannot tell what %s holds: %s",
                        target->path, moved ? strerror(errno) : "it ends early");
    }
    return true;
}

bool signature_find(const struct target *target, char *found, size_t size, struct error *error)
{
    /* A raw disk moves only whole sectors. */
    const uint64_t most = round_down(END_BYTES, target->logical_block_bytes);
    const size_t length = (size_t)min_u64(target->size_bytes, most);
    const struct ends ends = {must_allocate(length + 1, 1), must_allocate(length + 1, 1), length};
    const bool read = read_end(target, ends.head, length, 0, error) &&
                      read_end(target, ends.tail, length, target->size_bytes - length, error);
    text_format(found, size, "%s", read ? recognise(&ends) : "");
    free(ends.head);
    free(ends.tail);
    return read;
}
