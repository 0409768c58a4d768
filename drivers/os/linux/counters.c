#include "drivers/os/os.h"

void os_read_counters(const struct target *target, struct device_counters *counters)
{
    lower_devices_read_counters(&target->device->lower, counters);
}
