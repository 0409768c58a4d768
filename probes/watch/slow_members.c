/* Weighs the evidence on each member, and names those that are slow. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/stats/interval.h"
#include "core/stats/rules.h"
#include "probes/watch/member_evidence.h"

#define LEAST_IOS 10
#define CONVINCING_WINDOWS 8
#define GROSS_RATIO 4
#define LADEN_RATIO 2
#define GROSS_SHARE 0.6
#define STEADY_SHARE 0.85
#define CERTAINTY 0.999
#define LIKE_MIRROR_LOAD 1.02 /* a slow leg gets the same writes, and fewer of the reads */
#define SWAMPED_BUSY 0.3
#define OVERWORKED_BUSY 0.75

/* Many windows show their own scatter. For few, that of single requests is taken to be wide. */
static bool is_beyond_chance(const struct evidence *evidence, double ns, double usual_ns)
{
    const double count = evidence->windows, gap = log(ns / usual_ns);
    if (count < CONVINCING_WINDOWS)
        return ns - usual_ns > 2 * (ns + usual_ns) / sqrt(evidence->ios);
    const double variance = fmax(0, evidence->log_ratio_squares - count * gap * gap) / (count - 1);
    return gap > student_t(CERTAINTY, count - 1) * sqrt(variance / count);
}

/*
 * A slow disk is slow in nearly every window. A sound one may lag in two of three, and by as much:
 * on a busy processor, the copy of a write that ends last waits for the first to be dealt with.
 */
static bool is_steady(const struct evidence *evidence, double ratio)
{
    return evidence->slower_windows >=
           (ratio >= GROSS_RATIO ? GROSS_SHARE : STEADY_SHARE) * evidence->windows;
}

static struct slow_member weigh(const struct evidence *evidence, enum member_timing timing,
                                double grain_ns)
{
    if (evidence->ios < LEAST_IOS)
        return (struct slow_member){0};
    const double ns = exp(evidence->log_ns / evidence->windows),
                 usual_ns = exp(evidence->log_usual_ns / evidence->windows);
    return is_slow_member(ns, usual_ns, timing) && is_steady(evidence, ns / usual_ns) &&
                   is_beyond_chance(evidence, ns, usual_ns) &&
                   ns - usual_ns > SLOW_LEAST_NS + 2 * grain_ns / sqrt(evidence->ios)
               ? (struct slow_member){ns, usual_ns}
               : (struct slow_member){0};
}

/* A slow disk works for longer, in all or for each request. A few unlucky waits do not make it so.
 */
static bool is_busier(const struct record *record)
{
    return is_slow_member(record->own[BUSY_NS] *
                              fmax(1, record->usual[LOAD_IOS] / record->own[LOAD_IOS]),
                          record->usual[BUSY_NS], TIMED_ABREAST);
}

/* In a short watch one or two reads that met a burst of writes can make the mean. */
static bool is_due_to_few(const struct member *member, struct slow_member found,
                          const struct sample *total)
{
    struct iostat reads = {0};
    add_served(total, member->level, CLASS_READ, &reads);
    return found.ns > 0 && member->records[CLASS_READ].alike.windows < CONVINCING_WINDOWS &&
           iostat_quantile_ns(&reads, 0.5) < found.usual_ns * cbrt(found.ns / found.usual_ns);
}

/*
 * A member that is seldom idle may be over its limit by very little, and stays in debt after the
 * load has become even. Beside a neighbour that crowds the disks, any may have been.
 */
static bool is_overworked(const struct member *members, size_t count, size_t index, bool crowded)
{
    const double *own = members[index].whole;
    double others[FIGURES] = {0};
    for (size_t i = 0; i < count; i++)
        for (enum figure figure = LOAD_IOS; i != index && figure < FIGURES; figure++)
            others[figure] += members[i].whole[figure] / (double)(count - 1);
    return (crowded || own[BUSY_NS] >= OVERWORKED_BUSY * own[ELAPSED_NS]) &&
           has_more_load(own, others, members[index].mirrored ? LIKE_MIRROR_LOAD : LIKE_LOAD);
}

static struct slow_member judge(const struct member *member, enum io_class class,
                                const struct sample *total)
{
    const struct record *record = &member->records[class];
    const bool in_ticks = !total->traced && !total->topology->levels[member->level].queued;
    struct slow_member found =
        is_busier(record) ? weigh(&record->alone, TIMED_ABREAST, 0) : (struct slow_member){0};
    if (found.ns > 0)
        found.alone = true;
    else if (!has_more_load(record->own, record->usual, LIKE_LOAD))
        found = weigh(&record->alike, TIMED_IN_TRAFFIC, in_ticks ? TICK_NS : 0);
    found.class = class;
    return class == CLASS_READ && !found.alone && is_due_to_few(member, found, total)
               ? (struct slow_member){0}
               : found;
}

/* Then the other legs were given the same, if not within the watch. */
static bool writes_only_for_mirror(const struct member *leg, const struct sample *total)
{
    const struct topology *topology = total->topology;
    struct iostat at_disk = {0};
    uint64_t from_mirror = 0;
    add_arrivals(total, leg->disk, CLASS_WRITE, &at_disk);
    for (size_t i = 0; i < topology->bdev_count; i++) {
        const int flow = bdev_flow_from(&topology->bdevs[i], leg->group);
        if (flow >= 0 && topology->bdevs[i].level == leg->level)
            from_mirror += flow_iostat(total, (size_t)flow, CLASS_WRITE)->bytes;
    }
    return (double)at_disk.bytes <= LIKE_MIRROR_LOAD * (double)from_mirror;
}

static bool has_more_writes(const struct level_use *own, const struct level_use *other)
{
    return (double)own->write_ios > LIKE_LOAD * (double)other->write_ios ||
           (double)own->write_bytes > LIKE_LOAD * (double)other->write_bytes;
}

/*
 * A leg that is seconds behind ends a burst of writes long after the others, so that few windows
 * hold both. Over the whole watch it works many times as long as any of them, for no more. The
 * kernel's counters show that best: they also time what began before the watch. But one stall
 * gives the same sums, and is told as such.
 */
static struct slow_member judge_swamped(const struct member *legs, size_t count, size_t index,
                                        const struct sample *total)
{
    const struct level_use *own = &total->uses[legs[index].disk];
    const bool catching_up = total->traced && writes_only_for_mirror(&legs[index], total);
    double usual_ns = 0;
    if (!legs[index].mirrored || legs[index].stood_still ||
        !total->topology->levels[legs[index].disk].queued)
        return (struct slow_member){0};
    for (size_t i = 0; i < count; i++) {
        const struct level_use *other = &total->uses[legs[i].disk];
        if (i == index)
            continue;
        if (min_u64(own->write_ios, other->write_ios) < LEAST_IOS ||
            own->read_ios > other->read_ios || (!catching_up && has_more_writes(own, other)) ||
            (double)own->busy_ns < fmax(GROSS_RATIO * (double)other->busy_ns,
                                        SWAMPED_BUSY * (double)total->elapsed_ns))
            return (struct slow_member){0};
        usual_ns = fmax(usual_ns, (double)other->write_ns / (double)other->write_ios);
    }
    const double ns = (double)own->write_ns / (double)max_u64(1, own->write_ios);
    return usual_ns > 0 && ns >= GROSS_RATIO * usual_ns
               ? (struct slow_member){ns, usual_ns, .class = CLASS_WRITE}
               : (struct slow_member){0};
}

static size_t slow_level(const struct member *member, struct slow_member found,
                         const struct sample *total)
{
    struct iostat own = {0}, disk = {0};
    add_arrivals(total, member->level, found.class, &own);
    add_arrivals(total, member->disk, found.class, &disk);
    return found.alone || 2 * iostat_mean_ns(&disk) >= iostat_mean_ns(&own) ? member->disk
                                                                            : member->level;
}

/*
 * The answer of the member that is served first may wait while the processor hands the others their
 * copies. This is how long that takes.
 */
static double handing_on_ns(const struct member *members, size_t count, size_t index,
                            enum io_class class, const struct sample *total)
{
    double sum_ns = 0;
    for (size_t i = 0; total->traced && i < count; i++) {
        struct iostat bios = {0};
        add_arrivals(total, members[i].disk, class, &bios);
        const uint64_t waiting_ns = bios.below_ns + bios.behind_ns + bios.throttled_ns;
        if (i != index && bios.ios > 0 && total->topology->levels[members[i].disk].queued)
            sum_ns += (double)(bios.ns - min_u64(bios.ns, waiting_ns)) / (double)bios.ios;
    }
    return sum_ns;
}

/* A mirror may send all reads to its slow leg, which then looks like one at its limit. */
static struct slow_member judge_laden(const struct member *leg)
{
    const struct slow_member found = weigh(&leg->records[CLASS_WRITE].laden, TIMED_ABREAST, 0);
    return leg->mirrored && found.ns >= LADEN_RATIO * found.usual_ns ? found
                                                                     : (struct slow_member){0};
}

/* Writes come last and prevail: a mirror sends each leg the same. All cannot be slower than all. */
static void judge_group(const struct member *members, size_t count, const struct sample *total,
                        bool crowded, struct slow_members *slow)
{
    struct slow_member found[NOWHERE] = {0};
    size_t accused = 0;
    for (size_t i = 0; i < count; i++) {
        found[i] = judge_swamped(members, count, i, total);
        const bool overworked = is_overworked(members, count, i, crowded);
        for (enum io_class class = 0; !overworked && class < COMPARED_CLASSES; class ++) {
            const struct slow_member one = judge(&members[i], class, total);
            if (one.ns - one.usual_ns > handing_on_ns(members, count, i, class, total))
                found[i] = one;
        }
        accused += found[i].ns > 0;
        slow->laden[members[i].disk] = judge_laden(&members[i]);
    }
    for (size_t i = 0; accused < count && i < count; i++)
        if (found[i].ns > 0)
            slow->at[slow_level(&members[i], found[i], total)] = found[i];
}

void find_slow_members(const struct members *members, const struct sample *total, bool crowded,
                       struct slow_members *slow)
{
    struct members *closed = members_closed(members);
    memset(slow, 0, sizeof *slow);
    for (size_t first = 0; first < closed->count; first += members_group_size(closed, first))
        judge_group(&closed->at[first], members_group_size(closed, first), total, crowded, slow);
    free(closed);
}
