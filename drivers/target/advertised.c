#include "drivers/target/advertised.h"

#include <string.h>

#include "drivers/graph/graph.h"
#include "drivers/os/sysfs.h"
#include "drivers/target/sparse.h"

#define MFI_FRAME_SEGMENTS 60

struct advertised target_advertised(const struct target *target)
{
    if (!target->device || !*target->device->disk_sysfs)
        return (struct advertised){0};
    const char *disk = target->device->disk_sysfs;
    const bool own = target->kind == TARGET_DISK;
    return (struct advertised){own && sysfs_number(disk, "queue/fua", 0) > 0,
                               own && sysfs_number(disk, "queue/write_zeroes_max_bytes", 0) > 0,
                               target_discards(target),
                               (uint32_t)sysfs_number(disk, "queue/max_segments", 0)};
}

/*
 * QEMU's card claims 80 segments, and sets a status bit for MSI-X that megaraid_sas reads as asking
 * for wide list entries, of which its frames hold 61. The driver expects real cards that set the
 * bit to claim 60, and 80 of the narrow entries fit.
 */
static bool overruns_its_frames(const struct node *disk)
{
    const char *id = json_get_text(disk->controller.pci_facts, "pci_id");
    return strcmp(disk->controller.driver, "megaraid_sas") == 0 &&
           text_starts_with(disk->model, "QEMU") &&
           (strcmp(id, "1000:0060") == 0 || strcmp(id, "1000:0079") == 0) &&
           sysfs_number(disk->sysfs, "queue/max_segments", 0) > MFI_FRAME_SEGMENTS;
}

uint32_t target_safe_segments(const struct target *target)
{
    EACH_NODE (node, target_graph(target)->nodes)
        if (overruns_its_frames(node))
            return MFI_FRAME_SEGMENTS;
    return 0;
}

json_t *kernel_sector(const struct target *target, uint64_t offset)
{
    const uint64_t start_bytes = target->device ? target->device->start_bytes : 0;
    return target->kind == TARGET_DISK ? json_count((start_bytes + offset) / SYSFS_SECTOR_BYTES)
                                       : json_null();
}
