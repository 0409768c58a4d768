#include "drivers/os/linux/tracing.h"

#include <string.h>
#include <sys/utsname.h>

#include "core/base/text.h"
#include "drivers/os/sysfs.h"

bool kernel_traces_functions(void)
{
    return sysfs_number("/proc/sys/kernel", "ftrace_enabled", 1);
}

bool kernel_preempts(bool can_be_lazy)
{
    struct utsname system = {0};
    char choice[64];
    if (sysfs_text("/sys/kernel/debug", "sched/preempt", choice, sizeof choice))
        return !strstr(choice, "(none)") && !strstr(choice, "(voluntary)");
    uname(&system);
    return strstr(system.version, "PREEMPT_DYNAMIC") ? can_be_lazy
                                                     : strstr(system.version, "PREEMPT") != NULL;
}

bool block_device_name(dev_t number, char *name, size_t size)
{
    char directory[PATH_MAX];
    return sysfs_of_number("block", number, directory) &&
           text_format(name, size, "%s", sysfs_name(directory));
}

void process_read_title(uint32_t pid, const char *program, char *title, size_t size)
{
    char directory[32];
    text_format(directory, sizeof directory, "/proc/%u", pid);
    if (!sysfs_text(directory, "cmdline", title, size) || !text_starts_with(title, program) ||
        title[strlen(program)] != ':')
        *title = '\0';
}
