#include "core/base/affinity.h"

bool affinity_check(uint32_t cpu, struct error *error)
{
    return fail(error, STATUS_UNAVAILABLE, "system",
                "strata can pin a thread to processor %u only on Linux: leave out --cpus", cpu);
}

bool affinity_pin(uint32_t cpu, struct error *error)
{
    return affinity_check(cpu, error);
}
