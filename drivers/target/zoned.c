#include "drivers/target/zoned.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "drivers/os/sysfs.h"

static bool report(const struct target *target, struct disk_zone *zones, struct error *error)
{
    return os_report_zones(target, zones) == 0 ||
           fail_errno(error, errno, "cannot list the zones of %s", target->path);
}

static bool reset(const struct target *target, const struct consent *consent, uint64_t offset,
                  struct error *error)
{
    const uint64_t length = min_u64(target->zoning.zone_bytes, target->size_bytes - offset);
    if (!consent_covers(consent, target, offset, length))
        return fail(error, STATUS_REFUSED, "consent",
                    "the zone of %s at byte %" PRIu64 " is not all within the range that may be "
                    "written, so it was not reset",
                    target->path, offset);
    return os_reset_zone(consent_descriptors(consent)->cached, offset, length) == 0 ||
           fail_errno(error, errno, "cannot reset the zone of %s at byte %" PRIu64, target->path,
                      offset);
}

void zoning_describe(struct target *target)
{
    const char *disk = target->device->sysfs;
    char model[32];
    sysfs_text(disk, "queue/zoned", model, sizeof model);
    const uint64_t zone_bytes = sysfs_number(disk, "queue/chunk_sectors", 0) * SYSFS_SECTOR_BYTES;
    if (target->kind != TARGET_DISK || !text_starts_with(model, "host-") || zone_bytes == 0)
        return;
    target->zoning = (struct zoning){
        .count = divide_up(target->size_bytes, zone_bytes),
        .zone_bytes = zone_bytes,
        .host_managed = strcmp(model, "host-managed") == 0,
        .write_bytes = (uint32_t)max_u64(
            sysfs_number(disk, "queue/zone_write_granularity", target->physical_block_bytes),
            target->logical_block_bytes),
        .open_limit = (uint32_t)sysfs_number(disk, "queue/max_open_zones", 0),
        .active_limit = (uint32_t)sysfs_number(disk, "queue/max_active_zones", 0),
        .report = report,
        .reset = reset,
    };
}

static json_t *limit_to_json(uint32_t limit)
{
    return limit ? json_count(limit) : json_null();
}

json_t *zoning_to_json(const struct zoning *zoning)
{
    if (zoning->count == 0)
        return json_null();
    return json_pack("{ss so so so so}", "model",
                     zoning->host_managed ? "host-managed" : "host-aware", "zone_bytes",
                     json_count(zoning->zone_bytes), "zones", json_count(zoning->count),
                     "max_open_zones", limit_to_json(zoning->open_limit), "max_active_zones",
                     limit_to_json(zoning->active_limit));
}
