#include "backends/descriptor.h"

#include <errno.h>

#include "backends/route.h"

const bool descriptor_can_modify = false;
const bool posixaio_is_native = true;

bool descriptor_modifies_singly(const struct target *target)
{
    (void)target;
    return true;
}

int64_t descriptor_modify(int descriptor, const struct route *route, const struct request *request)
{
    (void)descriptor, (void)route, (void)request;
    return -EOPNOTSUPP;
}
