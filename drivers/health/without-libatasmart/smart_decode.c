#include "drivers/health/health.h"

bool smart_decode(const uint8_t *dump, size_t length, struct health *health, struct error *error)
{
    (void)dump;
    (void)length;
    (void)health;
    return fail(error, STATUS_UNAVAILABLE, "missing",
                "this strata was built without libatasmart, which decodes ATA SMART. On Linux, "
                "install libatasmart-dev and build it again");
}
