/* Gathers evidence on each member, window by window. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/stats/interval.h"
#include "probes/watch/member_evidence.h"

#define WINDOW_LEAST_IOS 4
#define WINDOW_PATIENCE_NS 4e9 /* for a member that gets too few */
#define SLOWER_RATIO 1.3
#define LIKE_SEQUENCE 0.3
#define LIMITED_BUSY 0.3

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

bool has_more_load(const double *own, const double *others, double slack)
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
    const double alone_ns = own[ALONE_NS] / own[ALONE_IOS],
                 usual_alone_ns = allowance * usual(group, index, ALONE_NS, ALONE_IOS);
    testify(&record->laden, own[ALONE_IOS], alone_ns, usual_alone_ns, true);
    if (!may_be_at_its_limit(own, others))
        testify(&record->alone, own[ALONE_IOS], alone_ns, usual_alone_ns, true);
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

size_t members_group_size(const struct members *members, size_t first)
{
    size_t end = first;
    while (end < members->count && members->at[end].group == members->at[first].group)
        end++;
    return end - first;
}

static void close_windows(struct members *members, bool last)
{
    for (size_t first = 0; first < members->count; first += members_group_size(members, first))
        for (enum io_class class = 0; class < COMPARED_CLASSES; class ++)
            close_window(
                (struct group){&members->at[first], members_group_size(members, first), class},
                last);
}

void members_add(struct members *members, const struct sample *step)
{
    for (size_t i = 0; i < members->count; i++)
        add_step(&members->at[i], step);
    close_windows(members, false);
}

struct members *members_closed(const struct members *members)
{
    const size_t bytes = sizeof *members + members->count * sizeof(struct member);
    struct members *closed = memcpy(must_allocate(1, bytes), members, bytes);
    close_windows(closed, true);
    return closed;
}
