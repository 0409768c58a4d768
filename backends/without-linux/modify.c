#include "backends/descriptor.h"

#include <errno.h>

const bool descriptor_can_modify = false;

int64_t descriptor_modify(int descriptor, const struct route *route, const struct request *request)
{
    (void)descriptor, (void)route, (void)request;
    return -EOPNOTSUPP;
}
