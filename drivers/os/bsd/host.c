/* Reading sysctls, and the machine as they describe it. */
#include "drivers/os/bsd/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

#define ATTEMPTS 4 /* a value may grow between asking its size and reading it */

void *sysctl_read(const char *name, size_t *length)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (sysctlbyname(name, NULL, length, NULL, 0) != 0)
            return NULL;
        *length += *length / 4 * (size_t)attempt;
        void *value = must_allocate(*length + 1, 1);
        if (sysctlbyname(name, value, length, NULL, 0) == 0)
            return value;
        const int number = errno;
        free(value);
        errno = number;
        if (number != ENOMEM)
            break;
    }
    return NULL;
}

/* Counters are as wide as a long on some systems, and of 64 bits on others. */
static uint64_t unsigned_at(const char *bytes, size_t width)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (width == sizeof narrow)
        memcpy(&narrow, bytes, width);
    else if (width == sizeof wide)
        memcpy(&wide, bytes, width);
    return wide + narrow;
}

json_t *os_describe_host(void)
{
    size_t length = 0;
    char *cpu = sysctl_read(system_cpu_sysctl, &length);
    char *memory = sysctl_read(system_memory_sysctl, &length);
    struct utsname names = {0};
    uname(&names);
    json_t *host = json_pack("{so so so so so si so}", "name", json_text(names.nodename), "system",
                             json_text(names.sysname), "kernel", json_text(names.release),
                             "architecture", json_text(names.machine), "cpu", json_text(cpu),
                             "cpus", (int)sysconf(_SC_NPROCESSORS_ONLN), "memory_bytes",
                             memory ? json_count(unsigned_at(memory, length)) : json_null());
    free(cpu);
    free(memory);
    return host;
}

/* These systems do not say what they could reclaim, so only the impossible is ruled out. */
struct memory_room os_memory_room(void)
{
    size_t length = 0;
    char *memory = sysctl_read(system_memory_sysctl, &length);
    struct memory_room room = {memory ? unsigned_at(memory, length) : UINT64_MAX, "the machine"};
    free(memory);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && (uint64_t)limit.rlim_cur < room.bytes)
        room = (struct memory_room){(uint64_t)limit.rlim_cur, "ulimit -v"};
    return room;
}

/* Ticks of the statistics clock in each state, of which the last is idle. macOS lacks them. */
static bool read_machine(const struct interrupt_lines *lines, struct machine_reading *reading,
                         struct machine_detail *detail)
{
    (void)lines, (void)detail;
    enum { USER, NICE, SYSTEM, INTERRUPT, IDLE, STATES };
    char states[STATES * sizeof(uint64_t)];
    struct clockinfo rates = {0};
    size_t length = sizeof states, rates_length = sizeof rates;
    if (sysctlbyname("kern.cp_time", states, &length, NULL, 0) != 0 ||
        sysctlbyname("kern.clockrate", &rates, &rates_length, NULL, 0) != 0 || rates.hz <= 0)
        return false;
    const double tick_ns = 1e9 / (rates.stathz ? rates.stathz : rates.hz);
    double ns[STATES];
    for (size_t state = 0; state < STATES; state++)
        ns[state] =
            tick_ns * (double)unsigned_at(states + state * (length / STATES), length / STATES);
    const double busy_ns = ns[USER] + ns[NICE] + ns[SYSTEM] + ns[INTERRUPT];
    *reading = (struct machine_reading){.processors = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
                                        .at_ns = (double)clock_now(clock_real()),
                                        .busy_ns = busy_ns,
                                        .ticked_ns = busy_ns,
                                        .user_ns = ns[USER] + ns[NICE],
                                        .interrupt_ns = ns[INTERRUPT]};
    return true;
}

const struct machine_readers os_machine = {read_machine};

/* So only the accesses that the main thread announces are timed. */
struct process_wait os_process_wait(pid_t process)
{
    (void)process;
    return (struct process_wait){PROCESS_UNKNOWN};
}

/* There is no timer slack to lower. */
int64_t os_prepare_worker(void)
{
    return 0;
}

bool os_worker_is_runnable(int64_t id)
{
    (void)id;
    return false;
}

/* Nor can a thread be given a descriptor table of its own. */
void os_isolate_worker(void)
{
}

void os_adapt_clock(void)
{
    clock_adapt(system_clock, system_oversleep_ns);
}
