/* The machine as a whole. */
#include "drivers/os/os.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "drivers/sysfs.h"

static json_t *cpu_model(void)
{
    FILE *table = fopen("/proc/cpuinfo", "re");
    char line[256], *model = NULL;
    for (int i = 0; table && !model && i < 12 && fgets(line, sizeof line, table); i++) {
        char *colon = strchr(line, ':');
        if (colon && (text_starts_with(line, "model name") || text_starts_with(line, "cpu\t")))
            model = text_trim(colon + 1);
    }
    if (table)
        fclose(table);
    return json_text(model);
}

json_t *os_describe_host(void)
{
    struct utsname names = {0};
    uname(&names);
    json_t *host = json_object();
    json_put(host, "name", json_text(names.nodename));
    json_put(host, "system", json_text(names.sysname));
    json_put(host, "kernel", json_text(names.release));
    json_put(host, "architecture", json_text(names.machine));
    json_put(host, "cpu", cpu_model());
    json_put(host, "cpus", json_integer(sysconf(_SC_NPROCESSORS_ONLN)));
    json_put(host, "memory_bytes",
             json_count((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)));
    return host;
}

bool os_machine_cpu_ns(uint64_t *busy_ns)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, FIELDS };
    char line[256];
    if (!sysfs_text("/proc", "stat", line, sizeof line) || !text_starts_with(line, "cpu "))
        return false;
    char *rest = line + strlen("cpu ");
    uint64_t ticks = 0;
    for (int field = USER; field < FIELDS; field++) {
        const uint64_t value = strtoumax(rest, &rest, 10);
        ticks += field == IDLE || field == IOWAIT ? 0 : value;
    }
    *busy_ns = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}

struct process_wait os_process_wait(pid_t process)
{
    static const char switches[] = "voluntary_ctxt_switches:";
    struct process_wait wait = {PROCESS_UNKNOWN};
    char line[256];
    text_format(line, sizeof line, "/proc/%ld/status", (long)process);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status)) {
        const char *letter = text_starts_with(line, "State:\t") ? strchr(line, '\t') + 1 : NULL;
        if (letter)
            wait.state = *letter == 'D'   ? PROCESS_BLOCKED
                         : *letter == 'Z' ? PROCESS_ENDING
                         : *letter == 'S' ? PROCESS_ASLEEP
                                          : PROCESS_RUNNABLE;
        else if (text_starts_with(line, switches))
            wait.wakeups = strtoumax(line + strlen(switches), NULL, 10);
    }
    if (status)
        fclose(status);
    return wait;
}

/* The default slack of 50 us would make every paced request late. */
void os_prepare_worker(void)
{
    prctl(PR_SET_TIMERSLACK, 1000UL);
}

/*
 * While threads share a descriptor table, each system call takes and drops a reference to its
 * file, on a cache line common to all. With a table of its own a worker skips that. It lets go of
 * the standard streams, so that being stuck cannot keep a pipe open.
 */
void os_isolate_worker(void)
{
    if (unshare(CLONE_FILES) != 0)
        return;
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}
