#include "probes/watch/topology.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "drivers/os/linux/mounts.h"

struct search {
    const char *point;
    dev_t number;
};

/* Of two mounts on one point, the later covers the other. */
static void consider(const struct mount *mount, void *context)
{
    struct search *search = context;
    if (strcmp(mount->point, search->point) == 0)
        search->number = mount->number;
}

uint32_t kernel_number_of_filesystem(const struct device *device)
{
    struct search search = {device->mount_point, device->identity.st_dev};
    each_mount(consider, &search);
    return major(search.number) << MINOR_BITS | minor(search.number);
}
