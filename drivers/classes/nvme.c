/* NVMe namespaces. */
#include "drivers/commands/nvme.h"
#include "core/base/text.h"
#include "drivers/driver.h"
#include "drivers/health/health.h"
#include "drivers/os/sysfs.h"

static bool match(const struct target *target)
{
    if (driven_by(target, "nda") || driven_by(target, "nvd"))
        return true;
    const char *disk = target->device->disk_sysfs;
    return target->kind == TARGET_DISK && *disk && text_starts_with(sysfs_name(disk), "nvme");
}

static void read_health(const struct target *target, const struct health_query *query,
                        struct health *health)
{
    (void)query;
    nvme_read_log(target->read_only.cached, health);
}

const struct driver nvme_driver = {
    .name = "nvme",
    .match = match,
    .commands = &nvme_commands,
    .health = read_health,
};
