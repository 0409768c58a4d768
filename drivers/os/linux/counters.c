#include "drivers/os/os.h"

void os_read_counters(const struct target *target, struct device_counters *counters)
{
    graph_read_counters(target_graph(target), counters);
}
