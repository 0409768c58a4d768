#include "probes/watch/topology.h"

uint32_t kernel_number_of_filesystem(const struct device *device)
{
    return (uint32_t)device->identity.st_dev;
}
