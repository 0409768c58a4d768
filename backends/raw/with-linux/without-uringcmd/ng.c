/* Without io_uring, NVMe commands go by ioctl, and threads make up the depth. */
#include "backends/raw/with-linux/carrier.h"

static bool usable(const struct passthrough *path)
{
    (void)path;
    return false;
}

const struct carrier ng_carrier = {.usable = usable};
