/* No disk is described as zoned here, so nothing comes this far. */
#include "drivers/os/os.h"

#include <errno.h>

int os_report_zones(const struct target *target, struct disk_zone *zones)
{
    (void)target, (void)zones;
    errno = ENOSYS;
    return -1;
}

int os_reset_zone(int descriptor, uint64_t offset, uint64_t length)
{
    (void)descriptor, (void)offset, (void)length;
    errno = ENOSYS;
    return -1;
}
