#include "drivers/events/recovery.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/sysfs.h"

#define USUAL_RETRIES 5             /* of sd and of nvme */
#define RESET_NS (60 * NS_PER_S)    /* aborts, then resets of device, bus and controller */
#define LONGEST_NS (900 * NS_PER_S) /* cloud images set the timeout to weeks */

static uint64_t retries_of(const struct node *disk)
{
    char directory[PATH_MAX];
    if (text_starts_with(disk->name, "nvme"))
        text_format(directory, sizeof directory, "%s/sys/module/nvme_core/parameters",
                    system_root());
    else if (sysfs_has(disk->sysfs, "device/scsi_disk"))
        text_format(directory, sizeof directory, "%s/device/scsi_disk/%s", disk->sysfs,
                    disk->controller.address);
    else
        return 0;
    return min_u64(sysfs_number(directory, "max_retries", USUAL_RETRIES), UINT8_MAX);
}

uint64_t recovery_ns(const struct graph *graph)
{
    uint64_t longest_ns = 0;
    EACH_NODE (node, graph->nodes) {
        const uint64_t timeout_ns = min_u64(node->queue.timeout_ns, LONGEST_NS);
        if (node->kind == NODE_DISK && timeout_ns > 0)
            longest_ns = max_u64(longest_ns, timeout_ns * (1 + retries_of(node)) + RESET_NS);
    }
    return min_u64(longest_ns, LONGEST_NS);
}
