#include "core/base/affinity.h"

#include <unistd.h>

uint32_t affinity_count(void)
{
    return (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

bool affinity_check(uint32_t cpu, struct error *error)
{
    return fail_advising(error, ": leave out {cpus}", STATUS_UNAVAILABLE, "system",
                         "strata can pin a thread to processor %u only on Linux", cpu);
}

bool affinity_pin(uint32_t cpu, struct error *error)
{
    return affinity_check(cpu, error);
}
