/* Divides a workload's time among the levels that it passed through. */
#include "probes/watch/split.h"

#include <math.h>
#include <string.h>

/* Below this share of the time that requests were in flight, calls do not stand for them. */
#define CALLS_LEAST_SHARE 0.1
#define DEPTH_LIMIT 32
#define FULL_QUEUE_SHARE 0.75
#define SATURATED 0.85
#define CRYPT_TURNS 3

/* The time of each class of a volume's members that counts for one class of its own. */
struct weights {
    double of[WORKLOADS];
};

static double fraction(uint64_t part, uint64_t whole)
{
    return whole ? fmin(1, (double)part / (double)whole) : 0;
}

struct class_totals {
    uint64_t ios[WORKLOADS], bytes[WORKLOADS], ns[WORKLOADS], throttled_ns[WORKLOADS];
};

static struct class_totals totals_of(const struct sample *sample, size_t index,
                                     void (*add)(const struct sample *, size_t, enum io_class,
                                                 struct iostat *))
{
    struct class_totals totals;
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        struct iostat sum = {0};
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
static struct weights weigh(const struct class_totals *above, const struct class_totals *below,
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
                   double ns, struct latency_split *split, uint32_t depth);

/* A disk's counters start once a request has a place in its queue: the wait for one shows above. */
static bool waits_for_places(const struct sample *sample, size_t volume)
{
    const struct topology *topology = sample->topology;
    for (size_t i = 0; !sample->traced && i < topology->bdev_count; i++) {
        const size_t level = topology->bdevs[i].level;
        const double places = (double)topology->levels[level].node->queue.requests;
        if (bdev_flow_from(&topology->bdevs[i], volume) >= 0 && topology->levels[level].queued &&
            places > 0 &&
            (double)sample->uses[level].ns >=
                FULL_QUEUE_SHARE * places * (double)sample->elapsed_ns)
            return true;
    }
    return false;
}

/*
 * dm-crypt sends all writes down from one thread. Over a saturated disk that is kept waiting, so a
 * write waits out the turns of those before it as well as its own.
 */
static double turns_below(const struct sample *sample, size_t volume, enum io_class class)
{
    const struct topology *topology = sample->topology;
    if (class == CLASS_READ || strcmp(topology->levels[volume].node->type, "crypt") != 0)
        return 1;
    for (size_t i = 0; i < topology->level_count; i++)
        if (topology->levels[i].queued && level_rests_on(topology, volume, i) &&
            (double)sample->uses[i].busy_ns >= SATURATED * (double)sample->elapsed_ns)
            return sample->traced ? CRYPT_TURNS : 1;
    return 1;
}

/*
 * Two limits hold for the time that a volume waits for its members: the sum of theirs, which is
 * exact when each bio becomes one, and the time that any of them was busy, which is exact when bios
 * come one at a time. The smaller counts. Returns how much of `ns` that is.
 */
static double spread_to_members(const struct sample *sample, size_t volume,
                                const struct iostat *iostat, enum io_class class, double ns,
                                struct latency_split *split, uint32_t depth)
{
    const struct topology *topology = sample->topology;
    const struct class_totals above = totals_of(sample, volume, add_arrivals),
                              below = totals_of(sample, volume, add_sent_down);
    const struct weights weights =
        weigh(&above, &below, class, level_member_count(topology, volume));
    double members_ns = 0;
    for (enum io_class part = 0; part < WORKLOADS; part++)
        members_ns += weights.of[part] * (double)below.ns[part];
    if (members_ns <= 0)
        return 0;
    const double passed_ns =
        waits_for_places(sample, volume)
            ? ns
            : ns * fmin(fraction(iostat->below_ns, iostat->ns - iostat->throttled_ns),
                        turns_below(sample, volume, class) * members_ns /
                            (double)(above.ns[class] - above.throttled_ns[class]));
    for (size_t i = 0; i < topology->bdev_count; i++) {
        const int flow = bdev_flow_from(&topology->bdevs[i], volume);
        for (enum io_class part = 0; flow >= 0 && part < WORKLOADS; part++) {
            const double part_ns =
                weights.of[part] * (double)flow_iostat(sample, (size_t)flow, part)->ns;
            spread(sample, topology->bdevs[i].level, (size_t)flow, part,
                   passed_ns * part_ns / members_ns, split, depth + 1);
        }
    }
    return passed_ns;
}

static uint64_t bytes_in(const struct class_totals *totals)
{
    return totals->bytes[CLASS_READ] + totals->bytes[CLASS_WRITE] + totals->bytes[CLASS_SYNC];
}

/*
 * Some volumes pass the very same bio on, which is traced only once. If the disks moved the bytes
 * that a volume was not seen to send them, its time is theirs. Returns whether that is so.
 */
static bool spread_unmatched(const struct sample *sample, size_t volume, enum io_class class,
                             double ns, struct latency_split *split)
{
    const struct topology *topology = sample->topology;
    const struct class_totals given = totals_of(sample, volume, add_arrivals),
                              sent = totals_of(sample, volume, add_sent_down);
    if (2 * bytes_in(&sent) >= bytes_in(&given))
        return false;
    uint64_t disk_ns[NOWHERE] = {0}, all_ns = 0, all_bytes = 0;
    for (size_t i = 0; i < topology->level_count; i++) {
        if (topology->levels[i].volume || !level_rests_on(topology, volume, i))
            continue;
        const struct class_totals served = totals_of(sample, i, add_served);
        all_ns += disk_ns[i] =
            served.ns[class] + (class == CLASS_SYNC ? served.ns[CLASS_WRITE] : 0);
        all_bytes += bytes_in(&served);
    }
    if (all_ns == 0 || 2 * all_bytes < bytes_in(&given))
        return false;
    for (size_t i = 0; i < topology->level_count; i++)
        split->levels[i].own += ns * fraction(disk_ns[i], all_ns);
    return true;
}

/* Shares out `ns` in the proportions of one flow's bios. */
static void spread(const struct sample *sample, size_t level, size_t flow, enum io_class class,
                   double ns, struct latency_split *split, uint32_t depth)
{
    const struct iostat *iostat = flow_iostat(sample, flow, class);
    const struct watched_level *about = &sample->topology->levels[level];
    struct level_time *time = &split->levels[level];
    if (!(ns > 0))
        return;
    const double throttled = ns * fraction(iostat->throttled_ns, iostat->ns),
                 inside = ns - throttled;
    time->throttled += throttled;
    if (about->queued) {
        const double served = ns * fraction(iostat->below_ns, iostat->ns),
                     behind = ns * fraction(iostat->behind_ns, iostat->ns);
        time->own += served;
        time->behind += behind;
        time->block += fmax(0, inside - served - behind);
    } else if (about->volume && depth < DEPTH_LIMIT) {
        if (!spread_unmatched(sample, level, class, inside, split))
            time->own +=
                inside - spread_to_members(sample, level, iostat, class, inside, split, depth);
    } else {
        time->own += inside;
    }
}

/* Over a source's devices. False if nothing of that class entered them. */
static bool spread_entering(const struct sample *sample, size_t source, enum io_class class,
                            double ns, struct latency_split *split)
{
    const struct topology *topology = sample->topology;
    struct iostat all = {0};
    add_entering(sample, source, class, &all);
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        if (bdev->source == source)
            spread(sample, bdev->level, bdev->first_flow, class,
                   ns * fraction(flow_iostat(sample, bdev->first_flow, class)->ns, all.ns), split,
                   0);
    return all.ns > 0;
}

/* A write may have waited for nothing but a read, of the rest of its page or of metadata. */
static void spread_calls(const struct sample *sample, size_t source, enum io_class class,
                         struct latency_split *split)
{
    const struct iostat *calls = call_iostat(sample, source, class, true);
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

bool only_disks_count(const struct sample *sample, enum io_class class)
{
    return !sample->traced && class == CLASS_SYNC;
}

static bool is_disk_of(const struct topology *topology, size_t source, size_t level)
{
    return level_member_count(topology, level) == 0 && source_rests_on(topology, source, level);
}

/* Then the journal works for them too. */
static bool only_others_write(const struct sample *sample, size_t source)
{
    const struct topology *topology = sample->topology;
    uint64_t foreign_ios = 0, calls = 0;
    for (enum io_class class = CLASS_WRITE; class < WORKLOADS; class ++) {
        calls += call_iostat(sample, source, class, true)->ios +
                 call_iostat(sample, source, class, false)->ios;
        for (const struct bdev *bdev = topology->bdevs;
             bdev < topology->bdevs + topology->bdev_count; bdev++)
            if (bdev->source == source)
                foreign_ios +=
                    flow_iostat(sample, (size_t)bdev->first_flow + FLOW_FOREIGN, class)->ios;
    }
    return sample->calls_traced && topology->sources[source].filesystem_number && calls == 0 &&
           foreign_ios > 0;
}

bool timed_by_calls(const struct sample *sample, size_t source, enum io_class class)
{
    const struct iostat *calls = call_iostat(sample, source, class, true);
    struct iostat requests = {0};
    add_entering(sample, source, class, &requests);
    if (calls->ios == 0)
        return requests.ios == 0 && call_iostat(sample, source, class, false)->ios > 0;
    return class == CLASS_SYNC ||
           (double)calls->ns >=
               CALLS_LEAST_SHARE * fmin((double)requests.ns, (double)sample->elapsed_ns);
}

bool counted_by_calls(const struct sample *sample, size_t source, enum io_class class)
{
    return timed_by_calls(sample, source, class) ||
           (class == CLASS_WRITE && call_iostat(sample, source, class, false)->ios > 0);
}

void add_timed(const struct sample *sample, size_t source, enum io_class class, bool by_calls,
               struct iostat *sum)
{
    if (by_calls)
        iostat_add(sum, call_iostat(sample, source, class, true));
    else if (class != CLASS_READ && only_others_write(sample, source))
        return;
    else if (!only_disks_count(sample, class))
        add_entering(sample, source, class, sum);
    else
        for (size_t i = 0; i < sample->topology->level_count; i++)
            if (is_disk_of(sample->topology, source, i))
                iostat_add(sum, request_iostat(sample, i, class));
}

static void divide(struct latency_split *split, size_t level_count)
{
    const double count = fmax(1, (double)split->timed.ios);
    split->filesystem /= count;
    for (struct level_time *time = split->levels; time < split->levels + level_count; time++)
        *time = (struct level_time){time->own / count, time->throttled / count,
                                    time->behind / count, time->block / count};
}

static void split_flushes(const struct sample *sample, size_t source, struct latency_split *split)
{
    for (size_t i = 0; i < sample->topology->level_count; i++) {
        if (!is_disk_of(sample->topology, source, i) || sample->topology->levels[i].hidden_paths)
            continue;
        iostat_add(&split->timed, request_iostat(sample, i, CLASS_SYNC));
        split->levels[i].own = (double)request_iostat(sample, i, CLASS_SYNC)->ns;
    }
    split->ios = split->timed.ios;
}

static void split_source(const struct sample *sample, size_t source, enum io_class class,
                         struct latency_split *split)
{
    const struct iostat *waited = call_iostat(sample, source, class, true),
                        *cached = call_iostat(sample, source, class, false);
    const bool by_calls = timed_by_calls(sample, source, class),
               counts_calls = counted_by_calls(sample, source, class);
    struct iostat timed = {0};
    add_timed(sample, source, class, by_calls, &timed);
    iostat_add(&split->timed, &timed);
    iostat_add(&split->waited, waited);
    iostat_add(&split->cached, cached);
    split->ios += counts_calls ? waited->ios + cached->ios : timed.ios;
    split->bytes += counts_calls ? waited->bytes + cached->bytes : timed.bytes;
    split->by_calls |= by_calls;
    if (by_calls)
        spread_calls(sample, source, class, split);
    else
        spread_entering(sample, source, class, (double)timed.ns, split);
}

void split_workload(const struct sample *sample, size_t source, enum io_class class,
                    struct latency_split *split)
{
    memset(split, 0, sizeof *split);
    if (only_disks_count(sample, class))
        split_flushes(sample, source, split);
    else
        for (size_t i = 0; i < sample->topology->source_count; i++)
            if (source == NOWHERE || source == i)
                split_source(sample, i, class, split);
    divide(split, sample->topology->level_count);
}
