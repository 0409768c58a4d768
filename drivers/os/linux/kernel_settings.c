#include "drivers/os/linux/kernel_settings.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/sysfs.h"

#define COMMAND_LINE_BYTES 4096

/* Only those named: results are passed around, and a command line can hold a password. */
static bool bears_on_speed(const char *option)
{
    static const char *const starts[] = {
        "mitigations", "nosmt",       "pti",   "nopti",       "spectre",    "nospectre",
        "retbleed",    "init_on_",    "iommu", "intel_iommu", "amd_iommu",  "swiotlb",
        "pci",         "preempt",     "idle",  "intel_idle.", "processor.", "intel_pstate",
        "amd_pstate",  "isolcpus",    "nohz",  "irqaffinity", "threadirqs", "libata.force",
        "scsi_mod.",   "usb-storage."};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(option, starts[i]))
            return true;
    return false;
}

static void add_boot_options(json_t *settings, const char *root)
{
    char line[COMMAND_LINE_BYTES], *rest = NULL;
    sysfs_text(root, "proc/cmdline", line, sizeof line);
    for (char *option = strtok_r(line, " ", &rest); option && strcmp(option, "--") != 0;
         option = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(option, '=');
        if (value)
            *value++ = '\0';
        if (bears_on_speed(option))
            json_put(settings, option, json_text(value ? value : "on"));
    }
}

json_t *kernel_settings(void)
{
    static const char *const files[][2] = {
        {"clocksource", "sys/devices/system/clocksource/clocksource0/current_clocksource"},
        {"cpufreq governor", "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"},
        {"cpuidle governor", "sys/devices/system/cpu/cpuidle/current_governor_ro"},
        {"vm.dirty_ratio", "proc/sys/vm/dirty_ratio"},
        {"vm.dirty_bytes", "proc/sys/vm/dirty_bytes"},
        {"vm.dirty_background_ratio", "proc/sys/vm/dirty_background_ratio"},
        {"vm.dirty_background_bytes", "proc/sys/vm/dirty_background_bytes"},
    };
    json_t *settings = json_object();
    char root[PATH_MAX], value[64];
    text_format(root, sizeof root, "%s/", system_root());
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (sysfs_text(root, files[i][1], value, sizeof value))
            json_put(settings, files[i][0], json_text(value));
    add_boot_options(settings, root);
    return settings;
}
