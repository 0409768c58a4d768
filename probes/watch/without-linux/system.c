#include "probes/watch/system.h"

struct superblock superblock_of(const struct device *device)
{
    return (struct superblock){(uint32_t)device->identity.st_dev, true};
}

json_t *list_storage(const struct graph *machine)
{
    (void)machine;
    return json_array();
}

uint64_t find_unit(const char *name)
{
    (void)name;
    return 0;
}
