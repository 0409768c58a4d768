#include "drivers/identity.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "drivers/device.h"
#include "drivers/sysfs.h"

#define PAGE_HEADER_BYTES 4

/* The kernel's copy of SCSI's "unit serial number" page, which ATA disks have too. */
static void read_serial_page(const char *disk, char *serial, size_t size)
{
    char path[PATH_MAX], page[PAGE_HEADER_BYTES + SERIAL_BYTES] = "";
    text_format(path, sizeof path, "%s/device/vpd_pg80", disk);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;
    if (fread(page, 1, sizeof page - 1, file) > PAGE_HEADER_BYTES)
        text_format(serial, size, "%s", text_trim(page + PAGE_HEADER_BYTES));
    fclose(file);
}

void disk_read_serial(const char *disk, char *serial, size_t size)
{
    if (!sysfs_text(disk, "device/serial", serial, size))
        read_serial_page(disk, serial, size);
}

struct disk_identity disk_identify(const char *disk)
{
    struct disk_identity identity = {"", ""};
    if (!*disk)
        return identity;
    disk_read_serial(disk, identity.serial, sizeof identity.serial);
    if (!*identity.serial)
        sysfs_text(disk, "serial", identity.serial, sizeof identity.serial);
    struct sysfs_list entries = {0};
    sysfs_list(disk, "device", &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (strstr(entries.paths[i], "/enclosure/"))
            text_format(identity.bay, sizeof identity.bay, "%s", sysfs_name(entries.paths[i]));
    sysfs_list_free(&entries);
    return identity;
}

/* Several paths to one disk agree on its serial number; the members of an array do not. */
struct disk_identity target_identify(const struct target *target)
{
    const struct lower_devices *lower = &target->device->lower;
    struct disk_identity identity = {"", ""};
    for (size_t i = 0, seen = 0; target->kind == TARGET_DISK && i < lower->count; i++) {
        if (!lower->at[i].bottom)
            continue;
        const struct disk_identity own = disk_identify(lower->at[i].disk_sysfs);
        if (seen++ > 0 && strcmp(own.serial, identity.serial) != 0)
            return (struct disk_identity){"", ""};
        identity = own;
    }
    return identity;
}
