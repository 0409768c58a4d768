/* Limits that a driver takes when it is loaded, and that no trial can therefore lift. */
#include "drivers/tuning/knobs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/result/json.h"

#define FEW_TAGS 16

/* By default each is far above FEW_TAGS, or a number that leaves the choice to the device. */
static const char *const queue_parameters[] = {"nvme.io_queue_depth", "virtio_blk.queue_depth",
                                               "mpt3sas.max_queue_depth", "scsi_debug.max_queue"};

bool node_advise_reload(const struct node *node, struct text *advice)
{
    const json_t *parameters = json_object_get(node->controller.driver_facts, "parameters");
    for (size_t i = 0; i < COUNT_OF(queue_parameters); i++) {
        const char *name = queue_parameters[i], *driver = node->controller.driver;
        const uint64_t value = strtoull(json_get_text(parameters, name), NULL, 10);
        if (value == 0 || value > FEW_TAGS)
            continue;
        text_add(advice,
                 "The driver %s keeps its queue short (%s=%" PRIu64 "). Remove that from "
                 "/etc/modprobe.d or the kernel's command line, and reboot; or, with none of its "
                 "disks in use, run modprobe -r %s && modprobe %s.",
                 driver, name, value, driver, driver);
        return true;
    }
    return false;
}
