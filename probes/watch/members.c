/* Gathers evidence on each member window by window, and weighs it. */
#include "probes/watch/members.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/stats/interval.h"
#include "core/stats/rules.h"

#define COMPARED_CLASSES 2 /* reads and writes */
#define WINDOW_LEAST_IOS 4
#define WINDOW_PATIENCE_NS 4e9 /* for a member that gets too few */
#define LEAST_IOS 10
#define CONVINCING_WINDOWS 8
#define SLOWER_RATIO 1.3
#define GROSS_RATIO 4
#define GROSS_SHARE 0.6
#define STEADY_SHARE 0.85
#define CERTAINTY 0.999
#define SLOW_LEAST_NS 50e3
#define LIKE_LOAD 1.25
#define LIKE_MIRROR_LOAD 1.02 /* a slow leg gets the same writes, and fewer of the reads */
#define LIKE_SEQUENCE 0.3
#define SWAMPED_BUSY 0.3
#define LIMITED_BUSY 0.3
#define OVERWORKED_BUSY 0.75

/* What a member did within a window: of one class, and from LOAD_IOS on of all its disk's traffic.
 */
enum figure {
    IOS,
    BYTES,
    NS,
    SERVICE_NS,
    ALONE_IOS,
    ALONE_NS,
    SEQUENTIAL_IOS,
    LOAD_IOS,
    LOAD_BYTES,
    BUSY_NS,
    ELAPSED_NS,
    FIGURES
};

/* Sums over windows. Logarithms keep a pause that all members share from hiding the rest. */
struct evidence {
    double windows, slower_windows, ios, log_ns, log_usual_ns, log_ratio_squares;
};

struct record {
    double window[FIGURES];
    double own[FIGURES], usual[FIGURES]; /* over the windows in which it was compared */
    struct evidence alone, alike;
};

struct member {
    size_t group; /* a volume, or past the levels a filesystem on several devices */
    size_t level, disk;
    bool mirrored;
    bool stood_still;      /* at some time in the watch */
    double whole[FIGURES]; /* its load, over the whole watch */
    struct record records[COMPARED_CLASSES];
};

struct members {
    size_t count;
    struct member at[]; /* by group */
};

/* The devices under these volumes have different jobs, and are meant to differ. */
static bool has_unlike_members(const struct topology *topology, size_t volume)
{
    static const char *const kinds[] = {"thin",   "thin-pool", "cache",  "writecache",
                                        "era",    "snapshot",  "clone",  "snapshot-merge",
                                        "verity", "integrity", "bcache", NULL};
    const struct node *node = topology->levels[volume].node;
    bool unlike = text_is_among(node->type, kinds);
    for (size_t i = 0; !*node->type && i < topology->bdev_count; i++)
        unlike = unlike || (topology->bdevs[i].node->metadata &&
                            bdev_flow_from(&topology->bdevs[i], volume) >= 0);
    return unlike;
}

/* An array also rests on its metadata, its journal and its spares. */
static bool is_in_group(const struct topology *topology, const struct bdev *bdev, size_t group)
{
    if (group >= topology->level_count)
        return bdev->source == group - topology->level_count;
    const struct node *volume = topology->levels[group].node;
    if (bdev_flow_from(bdev, group) < 0 || topology->levels[group].aside ||
        has_unlike_members(topology, group))
        return false;
    bool any_stated = false, active = false;
    EACH_EDGE (edge, volume->below) {
        any_stated |= edge->stated;
        active |= edge->stated && edge->state == MEMBER_ACTIVE &&
                  strcmp(edge->lower->name, bdev->node->name) == 0;
    }
    return active || !any_stated;
}

static bool is_mirror(const struct topology *topology, size_t group)
{
    const struct node *volume = group < topology->level_count ? topology->levels[group].node : NULL;
    return volume &&
           (strcmp(volume->array.level, "raid1") == 0 || strcmp(volume->type, "mirror") == 0);
}

struct members *members_open(const struct topology *topology)
{
    struct members *members =
        must_allocate(1, sizeof *members + topology->flow_count * sizeof(struct member));
    for (size_t group = 0; group < topology->level_count + topology->source_count; group++) {
        const size_t first = members->count;
        for (const struct bdev *bdev = topology->bdevs;
             bdev < topology->bdevs + topology->bdev_count; bdev++)
            if (is_in_group(topology, bdev, group))
                members->at[members->count++] =
                    (struct member){group, bdev->level, level_bottom(topology, bdev->level),
                                    is_mirror(topology, group)};
        if (members->count - first < 2)
            members->count = first;
    }
    return members;
}

static void add_step(struct member *member, const struct sample *step)
{
    const bool weighed = step->traced && step->topology->levels[member->disk].queued;
    struct iostat all = {0}, load = {0}; /* the load before merging, which goes by timing */
    member->stood_still |= step->stalls[member->disk].silent;
    for (enum io_class class = 0; class < CLASSES; class ++) {
        add_served(step, member->disk, class, &all);
        add_arrivals(step, member->disk, class, &load);
    }
    for (enum io_class class = 0; class < COMPARED_CLASSES; class ++) {
        struct iostat own = {0}, disk = {0};
        add_served(step, member->level, class, &own);
        add_served(step, member->disk, class, &disk);
        const uint64_t above_disk_ns = member->level == member->disk ? 0 : own.ns - own.below_ns;
        const uint64_t figures[FIGURES] = {own.ios,
                                           own.bytes,
                                           own.ns,
                                           weighed ? disk.below_ns + above_disk_ns : own.ns,
                                           disk.alone_ios,
                                           disk.alone_ns,
                                           disk.sequential_ios,
                                           max_u64(load.ios, all.ios),
                                           all.bytes,
                                           weighed ? all.below_ns
                                                   : min_u64(all.ns, step->elapsed_ns),
                                           step->elapsed_ns};
        for (size_t i = 0; i < FIGURES; i++)
            member->records[class].window[i] += (double)figures[i];
        for (size_t i = LOAD_IOS; class == CLASS_READ && i < FIGURES; i++)
            member->whole[i] += (double)figures[i];
    }
}

struct group {
    struct member *at;
    size_t count;
    enum io_class class;
};

static double *window_of(struct group group, size_t index)
{
    return group.at[index].records[group.class].window;
}

/* The median over the other members of one figure for each of another; NAN if none has enough. */
static double usual(struct group group, size_t index, enum figure figure, enum figure count)
{
    double values[NOWHERE];
    size_t others = 0;
    for (size_t i = 0; i < group.count; i++) {
        const double *window = window_of(group, i);
        if (group.at[i].disk != group.at[index].disk && window[IOS] >= WINDOW_LEAST_IOS &&
            window[count] > 0)
            values[others++] = window[figure] / window[count];
    }
    return others ? sample_median(values, others) : NAN;
}

static void testify(struct evidence *evidence, double ios, double ns, double usual_ns,
                    bool confirmed)
{
    if (!(ios > 0 && usual_ns >= 0))
        return;
    evidence->windows++;
    evidence->slower_windows += confirmed && ns >= SLOWER_RATIO * usual_ns;
    evidence->ios += ios;
    const double own = log(fmax(ns, SLOW_LEAST_NS / 10)),
                 others = log(fmax(usual_ns, SLOW_LEAST_NS / 10));
    evidence->log_ns += own;
    evidence->log_usual_ns += others;
    evidence->log_ratio_squares += (own - others) * (own - others);
}

static bool has_more_load(const double *own, const double *others, double slack)
{
    return own[LOAD_IOS] > slack * others[LOAD_IOS] + 2 ||
           own[LOAD_BYTES] * (1 - 2 / fmax(2, own[LOAD_IOS])) > slack * others[LOAD_BYTES];
}

/* A disk that is held to a rate, as in a cloud, is slow at every request while it has too many. */
static bool may_be_at_its_limit(const double *own, const double *others)
{
    return own[BUSY_NS] >= LIMITED_BUSY * own[ELAPSED_NS] && has_more_load(own, others, LIKE_LOAD);
}

/*
 * Larger requests may take longer in proportion, and scattered reads longer than a stream. Equal
 * numbers of reads may have come in a burst or spread out: a queue makes each wait longer, but
 * does not keep the disk busy for longer.
 */
static void compare(struct group group, size_t index)
{
    struct record *record = &group.at[index].records[group.class];
    const double *own = record->window;
    const double allowance = fmax(1, own[BYTES] / own[IOS] / usual(group, index, BYTES, IOS));
    if (own[IOS] < WINDOW_LEAST_IOS || !(usual(group, index, SEQUENTIAL_IOS, IOS) <=
                                         own[SEQUENTIAL_IOS] / own[IOS] + LIKE_SEQUENCE))
        return;
    double others[FIGURES] = {0};
    for (enum figure i = LOAD_IOS; i < FIGURES; i++) {
        record->usual[i] += others[i] = usual(group, index, i, ELAPSED_NS) * own[ELAPSED_NS];
        record->own[i] += own[i];
    }
    if (!may_be_at_its_limit(own, others))
        testify(&record->alone, own[ALONE_IOS], own[ALONE_NS] / own[ALONE_IOS],
                allowance * usual(group, index, ALONE_NS, ALONE_IOS), true);
    const bool busier =
        own[SERVICE_NS] / own[IOS] >= SLOWER_RATIO * usual(group, index, SERVICE_NS, IOS);
    if (!has_more_load(own, others, LIKE_LOAD))
        testify(&record->alike, own[IOS], own[NS] / own[IOS],
                allowance * usual(group, index, NS, IOS), busier || group.class == CLASS_WRITE);
}

static void close_window(struct group group, bool last)
{
    size_t ready = 0, used = 0;
    for (size_t i = 0; i < group.count; i++) {
        ready += window_of(group, i)[IOS] >= WINDOW_LEAST_IOS;
        used += window_of(group, i)[IOS] > 0;
    }
    const bool late = last || window_of(group, 0)[ELAPSED_NS] >= WINDOW_PATIENCE_NS;
    if (used > 0 && ready < (late ? 2 : group.count))
        return;
    for (size_t i = 0; i < group.count; i++)
        compare(group, i);
    for (size_t i = 0; i < group.count; i++)
        memset(window_of(group, i), 0, sizeof(double) * FIGURES);
}

static size_t group_size(const struct members *members, size_t first)
{
    size_t end = first;
    while (end < members->count && members->at[end].group == members->at[first].group)
        end++;
    return end - first;
}

static void close_windows(struct members *members, bool last)
{
    for (size_t first = 0; first < members->count; first += group_size(members, first))
        for (enum io_class class = 0; class < COMPARED_CLASSES; class ++)
            close_window((struct group){&members->at[first], group_size(members, first), class},
                         last);
}

void members_add(struct members *members, const struct sample *step)
{
    for (size_t i = 0; i < members->count; i++)
        add_step(&members->at[i], step);
    close_windows(members, false);
}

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
    }
    for (size_t i = 0; accused < count && i < count; i++)
        if (found[i].ns > 0)
            slow->at[slow_level(&members[i], found[i], total)] = found[i];
}

void find_slow_members(const struct members *members, const struct sample *total, bool crowded,
                       struct slow_members *slow)
{
    const size_t bytes = sizeof *members + members->count * sizeof(struct member);
    struct members *closed = memcpy(must_allocate(1, bytes), members, bytes);
    close_windows(closed, true);
    memset(slow, 0, sizeof *slow);
    for (size_t first = 0; first < closed->count; first += group_size(closed, first))
        judge_group(&closed->at[first], group_size(closed, first), total, crowded, slow);
    free(closed);
}
