#include "probes/watch/split.h"

#include <math.h>
#include <string.h>

/* Below this share of the time that requests were in flight, calls do not stand for them. */
#define CALLS_LEAST_SHARE 0.1
#define DEPTH_LIMIT 32

/* The time of each class of a volume's members that counts for one class of its own. */
struct weights {
    double of[WORKLOADS];
};

static double fraction(uint64_t part, uint64_t whole)
{
    return whole ? fmin(1, (double)part / (double)whole) : 0;
}

struct totals {
    uint64_t ios[WORKLOADS], bytes[WORKLOADS], ns[WORKLOADS], throttled_ns[WORKLOADS];
};

static struct totals totals_of(const struct sample *sample, size_t index,
                               void (*add)(const struct sample *, size_t, enum io_class,
                                           struct tally *))
{
    struct totals totals;
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        struct tally sum = {0};
        add(sample, index, class, &sum);
        totals.ios[class] = sum.ios;
        totals.bytes[class] = sum.bytes;
        totals.ns[class] = sum.ns;
        totals.throttled_ns[class] = sum.throttled_ns;
    }
    return totals;
}

/*
 * Reads beyond those asked for serve writes: parity, or a snapshot's copy. A forced write may go
 * down as a plain one, to members without a cache, or as several.
 */
static struct weights weigh(const struct totals *above, const struct totals *below,
                            enum io_class class, size_t members)
{
    const double extra_reads = 1 - fraction(above->bytes[CLASS_READ], below->bytes[CLASS_READ]);
    if (class == CLASS_READ)
        return (struct weights){{1, 0, 0}};
    if (class == CLASS_WRITE)
        return (struct weights){{extra_reads, 1, above->ios[CLASS_SYNC] == 0}};
    const bool changes_class = members > 1 || below->ios[CLASS_SYNC] < above->ios[CLASS_SYNC];
    const double share = changes_class ? fraction(above->ios[CLASS_SYNC],
                                                  above->ios[CLASS_SYNC] + above->ios[CLASS_WRITE])
                                       : 0;
    return (struct weights){{share * extra_reads, share, 1}};
}

static void spread(const struct sample *sample, size_t level, size_t flow, enum io_class class,
                   double ns, struct split *split, uint32_t depth);

/*
 * Two limits hold for the time that a volume waits for its members: the sum of theirs, which is
 * exact when each bio becomes one, and the time that any of them was busy, which is exact when bios
 * come one at a time. The smaller counts. Returns how much of `ns` that is.
 */
static double spread_to_members(const struct sample *sample, size_t volume,
                                const struct tally *tally, enum io_class class, double ns,
                                struct split *split, uint32_t depth)
{
    const struct topology *topology = sample->topology;
    const struct totals above = totals_of(sample, volume, add_arrivals),
                        below = totals_of(sample, volume, add_sent_down);
    const struct weights weights =
        weigh(&above, &below, class, level_member_count(topology, volume));
    double members_ns = 0;
    for (enum io_class part = 0; part < WORKLOADS; part++)
        members_ns += weights.of[part] * (double)below.ns[part];
    if (members_ns <= 0)
        return 0;
    const double passed_ns =
        ns * fmin(fraction(tally->below_ns, tally->ns - tally->throttled_ns),
                  members_ns / (double)(above.ns[class] - above.throttled_ns[class]));
    for (size_t i = 0; i < topology->port_count; i++) {
        const int flow = port_flow_from(&topology->ports[i], volume);
        for (enum io_class part = 0; flow >= 0 && part < WORKLOADS; part++) {
            const double part_ns =
                weights.of[part] * (double)flow_tally(sample, (size_t)flow, part)->ns;
            spread(sample, topology->ports[i].level, (size_t)flow, part,
                   passed_ns * part_ns / members_ns, split, depth + 1);
        }
    }
    return passed_ns;
}

/* Shares out `ns` in the proportions of one flow's bios. */
static void spread(const struct sample *sample, size_t level, size_t flow, enum io_class class,
                   double ns, struct split *split, uint32_t depth)
{
    const struct tally *tally = flow_tally(sample, flow, class);
    const struct level *about = &sample->topology->levels[level];
    struct level_time *time = &split->levels[level];
    if (!(ns > 0))
        return;
    const double throttled = ns * fraction(tally->throttled_ns, tally->ns), inside = ns - throttled;
    time->throttled += throttled;
    if (about->queued) {
        const double served = ns * fraction(tally->below_ns, tally->ns),
                     behind = ns * fraction(tally->behind_ns, tally->ns);
        time->own += served;
        time->behind += behind;
        time->block += fmax(0, inside - served - behind);
    } else if (about->volume && depth < DEPTH_LIMIT) {
        time->own += inside - spread_to_members(sample, level, tally, class, inside, split, depth);
    } else {
        time->own += inside;
    }
}

/* Over a source's devices. False if nothing of that class entered them. */
static bool spread_entering(const struct sample *sample, size_t source, enum io_class class,
                            double ns, struct split *split)
{
    const struct topology *topology = sample->topology;
    struct tally all = {0};
    add_entering(sample, source, class, &all);
    for (const struct port *port = topology->ports; port < topology->ports + topology->port_count;
         port++)
        if (port->source == source)
            spread(sample, port->level, port->first_flow, class,
                   ns * fraction(flow_tally(sample, port->first_flow, class)->ns, all.ns), split,
                   0);
    return all.ns > 0;
}

/* A write may have waited for nothing but a read, of the rest of its page or of metadata. */
static void spread_calls(const struct sample *sample, size_t source, enum io_class class,
                         struct split *split)
{
    const struct tally *calls = call_tally(sample, source, class, true);
    double rest = (double)calls->below_ns;
    if (calls->flush_ns &&
        spread_entering(sample, source, CLASS_SYNC, (double)calls->flush_ns, split))
        rest -= (double)calls->flush_ns;
    if ((class != CLASS_READ && (spread_entering(sample, source, CLASS_WRITE, rest, split) ||
                                 spread_entering(sample, source, CLASS_SYNC, rest, split))) ||
        spread_entering(sample, source, CLASS_READ, rest, split))
        rest = 0;
    split->filesystem += (double)calls->ns - (double)calls->below_ns + rest;
}

/* Volumes count no flushes, so counters show them at the disks alone. */
static bool only_disks_count(const struct sample *sample, enum io_class class)
{
    return !sample->traced && class == CLASS_SYNC;
}

static bool lies_under(const struct topology *topology, size_t level, size_t source)
{
    const struct lower_devices *lower = &topology->sources[source].target->device->lower;
    for (size_t i = 0; i < lower->count; i++)
        if (strcmp(lower->at[i].disk_sysfs, topology->levels[level].sysfs) == 0)
            return lower->at[i].bottom;
    return lower->count == 0 && level == source;
}

bool timed_by_calls(const struct sample *sample, size_t source, enum io_class class)
{
    const struct tally *calls = call_tally(sample, source, class, true);
    struct tally requests = {0};
    add_entering(sample, source, class, &requests);
    if (calls->ios == 0)
        return requests.ios == 0 && call_tally(sample, source, class, false)->ios > 0;
    return class == CLASS_SYNC ||
           (double)calls->ns >=
               CALLS_LEAST_SHARE * fmin((double)requests.ns, (double)sample->elapsed_ns);
}

bool counted_by_calls(const struct sample *sample, size_t source, enum io_class class)
{
    return timed_by_calls(sample, source, class) ||
           (class == CLASS_WRITE && call_tally(sample, source, class, false)->ios > 0);
}

void add_timed(const struct sample *sample, size_t source, enum io_class class, bool by_calls,
               struct tally *sum)
{
    if (by_calls)
        tally_add(sum, call_tally(sample, source, class, true));
    else if (!only_disks_count(sample, class))
        add_entering(sample, source, class, sum);
    else
        for (size_t i = 0; i < sample->topology->level_count; i++)
            if (lies_under(sample->topology, i, source))
                tally_add(sum, request_tally(sample, i, class));
}

static void divide(struct split *split, size_t level_count)
{
    const double count = fmax(1, (double)split->timed.ios);
    split->filesystem /= count;
    for (struct level_time *time = split->levels; time < split->levels + level_count; time++)
        *time = (struct level_time){time->own / count, time->throttled / count,
                                    time->behind / count, time->block / count};
}

static void split_flushes(const struct sample *sample, struct split *split)
{
    for (size_t i = 0; i < sample->topology->level_count; i++) {
        if (level_member_count(sample->topology, i) > 0 || sample->topology->levels[i].hidden_paths)
            continue;
        tally_add(&split->timed, request_tally(sample, i, CLASS_SYNC));
        split->levels[i].own = (double)request_tally(sample, i, CLASS_SYNC)->ns;
    }
    split->ios = split->timed.ios;
}

static void split_source(const struct sample *sample, size_t source, enum io_class class,
                         struct split *split)
{
    const struct tally *waited = call_tally(sample, source, class, true),
                       *cached = call_tally(sample, source, class, false);
    const bool by_calls = timed_by_calls(sample, source, class),
               counts_calls = counted_by_calls(sample, source, class);
    struct tally timed = {0};
    add_timed(sample, source, class, by_calls, &timed);
    tally_add(&split->timed, &timed);
    tally_add(&split->waited, waited);
    tally_add(&split->cached, cached);
    split->ios += counts_calls ? waited->ios + cached->ios : timed.ios;
    split->bytes += counts_calls ? waited->bytes + cached->bytes : timed.bytes;
    split->by_calls |= by_calls;
    if (by_calls)
        spread_calls(sample, source, class, split);
    else
        spread_entering(sample, source, class, (double)timed.ns, split);
}

void split_workload(const struct sample *sample, enum io_class class, struct split *split)
{
    memset(split, 0, sizeof *split);
    if (only_disks_count(sample, class))
        split_flushes(sample, split);
    else
        for (size_t i = 0; i < sample->topology->source_count; i++)
            split_source(sample, i, class, split);
    divide(split, sample->topology->level_count);
}
