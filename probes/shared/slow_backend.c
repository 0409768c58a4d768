#include "probes/shared/slow_backend.h"

#include <string.h>

#include "drivers/target/device.h"

static bool has_stripe_cache(const struct target *target)
{
    EACH_NODE (device, target_graph(target)->devices)
        if (device->whole->array.stripe_cache_entries)
            return true;
    return false;
}

static const char *known_cause(const struct target *target, const char *slow, const char *fast)
{
    if (strcmp(slow, "io_uring") == 0 && has_stripe_cache(target))
        return " io_uring first tries each request without waiting. A busy member refuses that, "
               "and md takes it for an error and reads again in 4 KiB pieces, through its stripe "
               "cache. Programs avoid it with libaio, or with IOSQE_ASYNC.";
    if (strcmp(slow, "io_uring") == 0 && target->on_volume)
        return " io_uring first tries each request without waiting, and sends it again if a busy "
               "disk under the volume refuses. Programs avoid it with libaio, or with IOSQE_ASYNC.";
    if (strcmp(fast, "raw") == 0)
        return " raw bypasses the block layer's scheduler, limits and throttles: see strata "
               "layers.";
    return "";
}

void warn_slow_backend(struct result *result, const struct target *target, const char *work,
                       const char *slow, const char *fast, double ratio)
{
    result_warn_about(result, target->index, "slow-backend",
                      "%s is %.*f times as fast as %s at %s. The disks are the same, so that is a "
                      "slowdown in the driver stack.%s",
                      fast, ratio < 10, ratio, slow, work, known_cause(target, slow, fast));
}
