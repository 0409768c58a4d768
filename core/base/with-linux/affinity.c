#include "core/base/affinity.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

uint32_t affinity_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? (uint32_t)CPU_COUNT(&allowed)
               : (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

bool affinity_check(uint32_t cpu, struct error *error)
{
    cpu_set_t allowed;
    return (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_ISSET(cpu, &allowed)) ||
           fail_usage(error,
                      "there is no processor %u that strata may use. They are listed as "
                      "Cpus_allowed_list in /proc/self/status",
                      cpu);
}

bool affinity_pin(uint32_t cpu, struct error *error)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 ||
           fail_errno(error, errno, "cannot pin a thread to processor %u", cpu);
}
