/* What the kernel counts, and what a cgroup allows, at each level of the stack. */
#include "core/base/memory.h"
#include "probes/layers/stack_levels.h"

static uint64_t time_at(const struct device_counters *counters)
{
    return counters->read_ns + counters->write_ns;
}

struct device_counters counters_of(const struct node *node)
{
    struct device_counters counters = {0};
    if (node)
        node_read_counters(node, &counters);
    return counters;
}

void levels_forget_seen(struct stack_levels *levels)
{
    EACH_DEVICE (device, levels)
        device->seen = (struct device_counters){.known = true};
}

void levels_start_count(struct stack_levels *levels)
{
    EACH_DEVICE (device, levels)
        device->before = counters_of(device->node);
}

void levels_end_count(struct stack_levels *levels, bool at_top, struct round_counts *counts)
{
    counts->bottom.known = levels->device_count > 0;
    EACH_DEVICE (device, levels)
        counts->at[device->level].all.known = true;
    EACH_DEVICE (device, levels) {
        struct device_counters now = counters_of(device->node);
        if (device == levels->devices)
            counts->top = counters_since(&device->before, &now);
        /* A member may well be idle for a round: whether a level counts is judged over all. */
        const bool may_be_off = now.may_be_off;
        now.may_be_off = device->before.may_be_off = false;
        struct device_counters seen = counters_since(&device->before, &now);
        seen.may_be_off = may_be_off;
        if (at_top)
            device->seen = counters_sum(&device->seen, &seen);
        if (device->lowest)
            counts->bottom = counters_sum(&counts->bottom, &seen);
        for (enum level level = LEVEL_VOLUME; level <= LEVEL_DISK; level++) {
            struct level_counters *at = &counts->at[level];
            if (!device_serves(device, level))
                continue;
            at->all = counters_sum(&at->all, &seen);
            if (time_at(&seen) >= time_at(&at->busiest))
                at->busiest = seen;
        }
    }
}

const struct level_device *levels_busiest(const struct stack_levels *levels, enum level level)
{
    const struct level_device *busiest = NULL;
    EACH_DEVICE (device, levels)
        if (device->level == level &&
            (!busiest || time_at(&device->seen) > time_at(&busiest->seen)))
            busiest = device;
    return busiest;
}

struct limit levels_limit(const struct stack_levels *levels, bool writing, uint64_t request_bytes,
                          struct throttle *throttle)
{
    struct limit limit = {0};
    size_t disks = 0;
    *throttle = (struct throttle){0};
    EACH_DEVICE (device, levels)
        disks += device->lowest;
    EACH_DEVICE (device, levels) {
        const bool on_volume = device == levels->devices && levels->volume_levels > 0;
        if (!on_volume && !device->lowest)
            continue;
        const struct throttle found = throttle_find(device->node, writing, request_bytes);
        const double floor_ns = found.floor_ns / (on_volume ? 1 : (double)disks);
        if (floor_ns > limit.floor_ns) {
            *throttle = found;
            limit = (struct limit){floor_ns, on_volume};
        } else if (found.elastic && limit.floor_ns == 0) {
            *throttle = found;
            limit.elastic = true;
        }
    }
    return limit;
}
