#include "probes/watch/counters.h"

#include <math.h>

#include "core/base/memory.h"

static bool is_whole(const struct bdev *bdev)
{
    return bdev->node == bdev->node->whole;
}

/* Until Linux 6.3 only the paths of a multipath NVMe namespace count. */
static void read_hidden_paths(const struct node *head, struct device_counters *counters,
                              struct node_activity *activity)
{
    *counters = (struct device_counters){.known = true};
    EACH_EDGE (path, head->below) {
        struct device_counters one;
        node_read_counters(path->lower, &one);
        *counters = counters_sum(counters, &one);
        activity->in_flight += node_read_activity(path->lower).in_flight;
    }
}

void bdev_counters_read(const struct topology *topology, struct bdev_counters *counters)
{
    for (size_t i = 0; i < topology->bdev_count; i++) {
        const struct bdev *bdev = &topology->bdevs[i];
        if (!kernel_number(bdev->node) && bdev->source != NOWHERE) { /* a lone disk */
            const struct target *target = topology->sources[bdev->source].target;
            target->read_counters(target, &counters->at[i]);
            continue;
        }
        counters->activity[i] = node_read_activity(bdev->node);
        if (topology->levels[bdev->level].hidden_paths)
            read_hidden_paths(bdev->node->whole, &counters->at[i], &counters->activity[i]);
        else
            node_read_counters(bdev->node, &counters->at[i]);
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
static void book(struct iostat *iostat, struct counted counted)
{
    iostat->ios += counted.ios;
    iostat->bytes += counted.bytes;
    iostat->below_ns = iostat->ns += counted.ns;
}

/* Small requests wait in a shared queue as long as large ones do, so time goes by number too. */
static struct counted take_part(struct counted *rest, struct counted asked)
{
    const double bytes = rest->bytes ? fmin(1, (double)asked.bytes / (double)rest->bytes) : 1,
                 time = fmax(bytes, fmin(1, (double)asked.ios / (double)max_u64(1, rest->ios)));
    const struct counted part = {(uint64_t)llround(time * (double)rest->ios),
                                 (uint64_t)llround(bytes * (double)rest->bytes),
                                 (uint64_t)llround(time * (double)rest->ns)};
    *rest = (struct counted){rest->ios - part.ios, rest->bytes - part.bytes, rest->ns - part.ns};
    return part;
}

/* What a holder can have sent down. An array may send more than it got. */
static struct counted asked_by(const struct topology *topology,
                               const struct device_counters *changes, const struct bdev *bdev,
                               size_t holder, enum io_class class)
{
    const struct counted all = {UINT64_MAX, UINT64_MAX};
    if (bdev->node->holder_count <= 1 && level_member_count(topology, holder) > 1)
        return all;
    for (size_t i = 0; i < topology->bdev_count; i++)
        if (topology->bdevs[i].level == holder && is_whole(&topology->bdevs[i]) && changes[i].known)
            return counted_as(&changes[i], class);
    return all;
}

static void book_bdev(struct sample *sample, const struct device_counters *changes, size_t index,
                      enum io_class class)
{
    const struct topology *topology = sample->topology;
    const struct bdev *bdev = &topology->bdevs[index];
    struct counted rest = counted_as(&changes[index], class);
    if (is_whole(bdev) && topology->levels[bdev->level].queued)
        book(request_iostat(sample, bdev->level, class), rest);
    for (size_t i = 0; i < bdev->holder_count; i++)
        book(flow_iostat(sample, bdev->first_flow + FLOW_FIRST_HOLDER + i, class),
             take_part(&rest, asked_by(topology, changes, bdev, bdev->holders[i], class)));
    /* A disk that is there only for its partitions counts their requests again. */
    if (bdev->source != NOWHERE || bdev->holder_count > 0)
        book(flow_iostat(sample,
                         (size_t)bdev->first_flow +
                             (bdev->source == NOWHERE ? FLOW_FOREIGN : FLOW_ENTERING),
                         class),
             rest);
}

static struct level_use use_of(const struct device_counters *change, struct node_activity now)
{
    return (struct level_use){.known = change->known,
                              .suspended = now.suspended,
                              .in_flight = now.in_flight,
                              .read_ios = change->read_ios,
                              .write_ios = change->write_ios,
                              .other_ios = change->discard_ios + change->flushes,
                              .read_bytes = change->read_bytes,
                              .write_bytes = change->write_bytes,
                              .ns = change->read_ns + change->write_ns,
                              .write_ns = change->write_ns,
                              .busy_ns = change->busy_ns};
}

void bdev_counters_sample(const struct bdev_counters *before, const struct bdev_counters *after,
                          struct sample *sample)
{
    const struct topology *topology = sample->topology;
    struct device_counters changes[NOWHERE];
    for (size_t i = 0; i < topology->bdev_count; i++) {
        changes[i] = counters_since(&before->at[i], &after->at[i]);
        if (is_whole(&topology->bdevs[i]))
            sample->uses[topology->bdevs[i].level] = use_of(&changes[i], after->activity[i]);
    }
    for (size_t i = 0; !sample->traced && i < topology->bdev_count; i++) {
        for (enum io_class class = 0; class < CLASSES; class ++)
            book_bdev(sample, changes, i, class);
        struct iostat *other = request_iostat(sample, topology->bdevs[i].level, CLASS_OTHER);
        const struct node_activity was = before->activity[i], is = after->activity[i];
        other->errors += is.errors - min_u64(was.errors, is.errors);
        other->timeouts += is.timeouts - min_u64(was.timeouts, is.timeouts);
    }
}
