/* Without io_uring, NVMe commands go by ioctl, and threads make up the depth. */
#include "backends/raw/with-linux/async_transport.h"

static bool usable(const struct passthrough *path)
{
    (void)path;
    return false;
}

const struct async_transport ng_transport = {.usable = usable};
