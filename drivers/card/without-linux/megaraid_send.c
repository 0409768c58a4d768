#include <errno.h>

#include "drivers/card/megaraid.h"

int megaraid_send(const struct megaraid_request *request)
{
    (void)request;
    return -ENOTSUP;
}
