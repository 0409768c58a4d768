/* The machine as a whole. */
#include "drivers/os/os.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "drivers/os/linux/kernel_settings.h"
#include "drivers/os/sysfs.h"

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
    /* arm64 has no name for itself, only the numbers of its maker, part and revision. */
    if (!model && sysfs_text("/sys/devices/system/cpu/cpu0", "regs/identification/midr_el1", line,
                             sizeof line))
        return json_textf("MIDR %#jx", strtoumax(line, NULL, 16));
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
    json_put(host, "settings", kernel_settings());
    return host;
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
int64_t os_prepare_worker(void)
{
    prctl(PR_SET_TIMERSLACK, 1000UL);
    return syscall(SYS_gettid);
}

bool os_worker_is_runnable(int64_t id)
{
    return os_process_wait((pid_t)id).state == PROCESS_RUNNABLE;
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

/* The defaults are Linux's. */
void os_adapt_clock(void)
{
}
