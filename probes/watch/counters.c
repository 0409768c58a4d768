#include "probes/watch/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static bool is_whole(const struct port *port)
{
    return port->device.sysfs == port->device.disk_sysfs ||
           strcmp(port->device.sysfs, port->device.disk_sysfs) == 0;
}

static uint64_t sum_of_numbers(const char *sysfs, const char *name)
{
    char text[64], *rest;
    sysfs_text(sysfs, name, text, sizeof text);
    const uint64_t first = strtoull(text, &rest, 0);
    return first + strtoull(rest, NULL, 0);
}

/* Until Linux 6.3 only the paths of a multipath NVMe namespace count. They follow it. */
static void read_hidden_paths(const struct topology *topology, const struct port *head,
                              struct device_counters *counters)
{
    *counters = (struct device_counters){.known = true};
    for (const struct port *path = head + 1; path < topology->ports + topology->port_count;
         path++) {
        struct device_counters one;
        if (path->level == head->level)
            continue;
        if (path->number)
            break;
        lower_device_read_counters(&path->device, &one);
        *counters = counters_sum(counters, &one);
    }
}

void port_counters_read(const struct topology *topology, struct port_counters *counters)
{
    for (size_t i = 0; i < topology->port_count; i++) {
        const struct port *port = &topology->ports[i];
        const char *sysfs = port->device.sysfs;
        if (!sysfs) {
            const struct target *target = topology->sources[port->source].target;
            target->read_counters(target, &counters->at[i]);
            continue;
        }
        if (topology->levels[port->level].hidden_paths)
            read_hidden_paths(topology, port, &counters->at[i]);
        else
            lower_device_read_counters(&port->device, &counters->at[i]);
        counters->errors[i] = sum_of_numbers(sysfs, "device/ioerr_cnt");
        counters->timeouts[i] = sum_of_numbers(sysfs, "device/iotmo_cnt");
        counters->in_flight[i] = sum_of_numbers(sysfs, "inflight");
    }
}

struct counted {
    uint64_t ios, bytes, ns;
};

static struct counted counted_as(const struct device_counters *change, enum io_class class)
{
    switch (class) {
    case CLASS_READ:
        return (struct counted){change->read_ios, change->read_bytes, change->read_ns};
    case CLASS_WRITE:
        return (struct counted){change->write_ios, change->write_bytes, change->write_ns};
    case CLASS_SYNC:
        return (struct counted){change->flushes, 0, change->flush_ns};
    default:
        return (struct counted){change->discard_ios, change->discard_bytes, 0};
    }
}

/* Counters do not tell what overlapped, nor a disk's queue from the disk. */
static void book(struct tally *tally, struct counted counted)
{
    tally->ios += counted.ios;
    tally->bytes += counted.bytes;
    tally->below_ns = tally->ns += counted.ns;
}

static struct counted take_part(struct counted *rest, double share)
{
    const struct counted part = {(uint64_t)llround(share * (double)rest->ios),
                                 (uint64_t)llround(share * (double)rest->bytes),
                                 (uint64_t)llround(share * (double)rest->ns)};
    *rest = (struct counted){rest->ios - part.ios, rest->bytes - part.bytes, rest->ns - part.ns};
    return part;
}

/* An array may send down more than it got. Otherwise a volume's part goes by its bytes. */
static double holder_share(const struct topology *topology, const struct device_counters *changes,
                           const struct port *port, size_t holder, enum io_class class,
                           uint64_t bytes)
{
    if (bytes == 0 || (!port->shared && level_member_count(topology, holder) > 1))
        return 1;
    for (size_t i = 0; i < topology->port_count; i++)
        if (topology->ports[i].level == holder && is_whole(&topology->ports[i]) && changes[i].known)
            return fmin(1, (double)counted_as(&changes[i], class).bytes / (double)bytes);
    return 1;
}

static void book_port(struct sample *sample, const struct device_counters *changes, size_t index,
                      enum io_class class)
{
    const struct topology *topology = sample->topology;
    const struct port *port = &topology->ports[index];
    struct counted rest = counted_as(&changes[index], class);
    if (is_whole(port) && topology->levels[port->level].queued)
        book(request_tally(sample, port->level, class), rest);
    for (size_t i = 0; i < port->holder_count; i++) {
        const double share =
            holder_share(topology, changes, port, port->holders[i], class, rest.bytes);
        book(flow_tally(sample, port->first_flow + FLOW_FIRST_HOLDER + i, class),
             take_part(&rest, share));
    }
    /* A disk that is there only for its partitions counts their requests again. */
    if (port->source != NOWHERE || port->holder_count > 0)
        book(flow_tally(sample,
                        (size_t)port->first_flow +
                            (port->source == NOWHERE ? FLOW_FOREIGN : FLOW_ENTERING),
                        class),
             rest);
}

void port_counters_sample(const struct port_counters *before, struct port_counters *after,
                          struct sample *sample)
{
    const struct topology *topology = sample->topology;
    struct device_counters changes[NOWHERE];
    for (size_t i = 0; i < topology->port_count; i++)
        changes[i] = counters_since(&before->at[i], &after->at[i]);
    for (size_t i = 0; i < topology->port_count; i++) {
        const size_t level = topology->ports[i].level;
        for (enum io_class class = 0; class < CLASSES; class ++)
            book_port(sample, changes, i, class);
        struct tally *other = request_tally(sample, level, CLASS_OTHER);
        other->errors += after->errors[i] - min_u64(before->errors[i], after->errors[i]);
        other->timeouts += after->timeouts[i] - min_u64(before->timeouts[i], after->timeouts[i]);
        const bool still = before->in_flight[i] && after->in_flight[i] &&
                           changes[i].read_ios + changes[i].write_ios + changes[i].discard_ios == 0;
        after->idle_ns[i] = still ? before->idle_ns[i] + sample->elapsed_ns : 0;
        if (after->idle_ns[i] >= STALL_NS)
            sample->stalls[level] = (struct stall){after->in_flight[i], after->idle_ns[i]};
    }
}
