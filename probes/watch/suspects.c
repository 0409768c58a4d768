#include "probes/watch/suspects.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/stats/interval.h"

#define LEAST_IOS 10
#define NEGLIGIBLE_SHARE 0.01
#define SLOW_RATIO 1.8
#define SLOW_LEAST_NS 50e3
#define TICK_NS 10e6 /* volumes' counters move in whole ticks, which may be this long */
#define CROWDING_RATIO 2.5
#define CROWDING_BYTES_RATIO 4
#define VICTIM_LEAST_SHARE 0.002
#define CROWDED_BUSY 0.6
#define CROWDED_QUEUE_SHARE 0.3

/* Members. */

struct member {
    size_t level;
    double mean_ns, size_bytes, error_ns;
};

/* How far a mean may be off by chance: its requests' scatter, or the counters' coarseness. */
static double error_of(const struct sample *sample, const struct level *level,
                       const struct tally *tally)
{
    const double grain_ns = !sample->traced && !level->queued ? TICK_NS / 2 : 0;
    return (tally_mean_ns(tally) / 2 + grain_ns) / sqrt((double)tally->ios);
}

/* Larger requests may take longer in proportion. */
static double slowness(const struct member *members, size_t count, size_t index)
{
    double means[NOWHERE], sizes[NOWHERE], error_ns = members[index].error_ns;
    size_t others = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == index)
            continue;
        means[others] = members[i].mean_ns;
        sizes[others++] = members[i].size_bytes;
        error_ns += members[i].error_ns / (double)(count - 1);
    }
    const double usual_ns = sample_median(means, others), own_ns = members[index].mean_ns;
    const double allowed_ns =
        usual_ns * fmax(1, members[index].size_bytes / sample_median(sizes, others));
    return usual_ns > 0 && own_ns >= SLOW_RATIO * allowed_ns &&
                   own_ns - allowed_ns > SLOW_LEAST_NS + 2 * error_ns
               ? own_ns / usual_ns
               : 0;
}

/* The members of a volume, or with `group` past the levels the devices of one filesystem. */
static void judge_group(const struct sample *sample, size_t group, enum io_class class,
                        bool by_median, struct slow_members *slow)
{
    const struct topology *topology = sample->topology;
    struct member members[NOWHERE];
    size_t count = 0;
    for (const struct port *port = topology->ports; port < topology->ports + topology->port_count;
         port++) {
        if (group < topology->level_count ? port_flow_from(port, group) < 0
                                          : port->source != group - topology->level_count)
            continue;
        struct tally tally = {0};
        add_served(sample, port->level, class, &tally);
        if (tally.ios >= LEAST_IOS)
            members[count++] = (struct member){
                port->level, by_median ? tally_quantile_ns(&tally, 0.5) : tally_mean_ns(&tally),
                (double)tally.bytes / (double)tally.ios,
                error_of(sample, &topology->levels[port->level], &tally)};
    }
    for (size_t i = 0; i < count && count > 1; i++)
        slow->ratios[members[i].level] =
            fmax(slow->ratios[members[i].level], slowness(members, count, i));
}

/* The devices under these volumes have different jobs, and are meant to differ. */
static bool has_unlike_members(const struct topology *topology, size_t volume)
{
    static const char *const kinds[] = {"thin",     "thin-pool", "cache",  "writecache", "era",
                                        "snapshot", "clone",     "verity", "integrity"};
    const struct level *level = &topology->levels[volume];
    bool unlike = strncmp(level->name, "bcache", strlen("bcache")) == 0;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        unlike = unlike || strcmp(level->kind, kinds[i]) == 0;
    for (size_t i = 0; !*level->kind && i < topology->port_count; i++)
        unlike = unlike || (topology->ports[i].device.metadata &&
                            port_flow_from(&topology->ports[i], volume) >= 0);
    return unlike;
}

struct slow_members find_slow_members(const struct sample *sample)
{
    const struct topology *topology = sample->topology;
    struct slow_members slow = {0};
    for (size_t group = 0; group < topology->level_count + topology->source_count; group++)
        if (group >= topology->level_count || !has_unlike_members(topology, group))
            for (enum io_class class = 0; class <= CLASS_WRITE; class ++) {
                judge_group(sample, group, class, false, &slow);
                if (sample
                        ->traced) /* pauses that all members share hide a slow one from the mean */
                    judge_group(sample, group, class, true, &slow);
            }
    return slow;
}

/* Neighbours. */

static bool rests_on(const struct topology *topology, size_t level, size_t disk, uint32_t depth)
{
    for (size_t i = 0; level != disk && depth < 16 && i < topology->port_count; i++)
        if (port_flow_from(&topology->ports[i], level) >= 0 &&
            rests_on(topology, topology->ports[i].level, disk, depth + 1))
            return true;
    return level == disk;
}

/* The disk on which bios spent the most time, and those bios. */
static size_t busiest_disk(const struct sample *sample, struct tally *arrivals)
{
    size_t busiest = NOWHERE;
    for (size_t i = 0; i < sample->topology->level_count; i++) {
        struct tally sum = {0};
        for (enum io_class class = 0; sample->topology->levels[i].queued && class < CLASSES;
             class ++)
            add_arrivals(sample, i, class, &sum);
        if (sum.ns > arrivals->ns) {
            *arrivals = sum;
            busiest = i;
        }
    }
    return busiest;
}

static double in_flight_ns(const struct process *process)
{
    return (double)process->ns - (double)process->throttled_ns;
}

/* A kernel thread is no culprit by itself: a journal or a crypt thread works for the victim. */
static bool may_crowd(const struct process *process, const struct process *victim, bool picked)
{
    const bool meanwhile =
        process->first_ns <= victim->last_ns && victim->first_ns <= process->last_ns;
    return process != victim && meanwhile && !process->kernel_thread &&
           !(picked && process->chosen);
}

static double served_ns(const struct process *process)
{
    return in_flight_ns(process) - (double)process->behind_ns;
}

static double bytes_of(const struct process *process)
{
    return (double)(process->read_bytes + process->write_bytes);
}

/*
 * How far the culprit's load is beyond the least that counts: by more requests in flight, by larger
 * ones, or, if the victim is seen to queue, by as much of the disk's time.
 */
static double crowding(const struct process *culprit, const struct process *victim, bool queued,
                       bool picked)
{
    const double equal_ratio = picked                                ? 0.5
                               : strcmp(culprit->name, victim->name) ? 1
                                                                     : CROWDING_RATIO;
    return fmax(fmax(in_flight_ns(culprit) / in_flight_ns(victim) / CROWDING_RATIO,
                     in_flight_ns(culprit) < in_flight_ns(victim) / 2
                         ? 0
                         : bytes_of(culprit) / bytes_of(victim) / CROWDING_BYTES_RATIO),
                queued ? served_ns(culprit) / served_ns(victim) / equal_ratio : 0);
}

/* Processes of one name act together, unless that is the victim's name too. */
static void find_culprit(const struct processes *processes, const bool *on_disk, bool picked,
                         struct neighbour *found)
{
    const struct process *victim = found->victim, *busiest = NULL;
    struct process all = {0};
    for (size_t i = 0; i < processes->count; i++) {
        if (on_disk[i])
            process_add_figures(&all, &processes->at[i]);
        if (on_disk[i] && may_crowd(&processes->at[i], victim, picked) &&
            (!busiest || served_ns(&processes->at[i]) > served_ns(busiest)))
            busiest = &processes->at[i];
    }
    if (!busiest)
        return;
    struct process group = *busiest;
    for (size_t i = 0; (picked || strcmp(group.name, victim->name) != 0) && i < processes->count;
         i++)
        if (on_disk[i] && &processes->at[i] != busiest &&
            may_crowd(&processes->at[i], victim, picked) &&
            strcmp(processes->at[i].name, group.name) == 0)
            process_add_figures(&group, &processes->at[i]);
    if (in_flight_ns(victim) < VICTIM_LEAST_SHARE * in_flight_ns(&all) && !picked)
        return;
    found->culprit = crowding(&group, victim, found->queued, picked) >= 1 ? busiest : NULL;
    found->request_share = (double)group.ios / (double)all.ios;
    found->byte_share = bytes_of(&group) / bytes_of(&all);
}

/* `processes` is sorted, so the first victim found is the one that lost the most time. */
struct neighbour find_neighbour(const struct sample *sample, const struct processes *processes)
{
    struct tally arrivals = {0};
    const size_t disk = busiest_disk(sample, &arrivals);
    if (disk == NOWHERE ||
        (double)(arrivals.ns - arrivals.throttled_ns) < CROWDED_BUSY * (double)sample->elapsed_ns)
        return (struct neighbour){0};
    bool on_disk[PROCESSES_LIMIT], picked = false;
    for (size_t i = 0; i < processes->count; i++) {
        on_disk[i] = rests_on(sample->topology, processes->at[i].level, disk, 0);
        picked = picked || !processes->at[i].chosen;
    }
    for (size_t i = 0; i < processes->count; i++) {
        const struct process *victim = &processes->at[i];
        if (!on_disk[i] || !victim->chosen || victim->kernel_thread || victim->ios < LEAST_IOS)
            continue;
        struct neighbour found = {victim, .disk = disk};
        found.queued = victim->level == disk
                           ? (double)victim->behind_ns > CROWDED_QUEUE_SHARE * in_flight_ns(victim)
                           : (double)arrivals.behind_ns > CROWDED_QUEUE_SHARE * (double)arrivals.ns;
        find_culprit(processes, on_disk, picked, &found);
        if (found.culprit)
            return found;
    }
    return (struct neighbour){0};
}

/* The verdict. */

static void offer(struct verdict best[2], struct verdict candidate)
{
    if (candidate.share > best[0].share) {
        best[1] = best[0];
        best[0] = candidate;
    } else if (candidate.share > best[1].share) {
        best[1] = candidate;
    }
}

static double time_for(enum blame blame, const struct level *level, const struct level_time *time,
                       bool crowded)
{
    switch (blame) {
    case BLAME_THROTTLE:
        return time->throttled;
    case BLAME_QUEUE:
        return crowded ? time->behind : 0;
    case BLAME_BLOCK:
        return time->block;
    default:
        return level->volume ? 0 : time->own + (crowded ? 0 : time->behind);
    }
}

void judge_split(const struct sample *sample, const struct split *split, bool crowded,
                 struct verdict verdicts[2])
{
    const struct topology *topology = sample->topology;
    const double mean_ns = tally_mean_ns(&split->timed);
    verdicts[0] = verdicts[1] = (struct verdict){BLAME_NOTHING};
    if (split->timed.ios < LEAST_IOS / 2 || !(mean_ns > 0))
        return;
    offer(verdicts, (struct verdict){BLAME_FILESYSTEM, NOWHERE, 0, split->filesystem / mean_ns});
    for (size_t i = 0; i < topology->level_count; i++) {
        /* Counters in whole ticks can make a volume seem to take a time that it does not. */
        const double doubt_ns = sample->traced ? 0 : TICK_NS / sqrt((double)split->timed.ios);
        if (topology->levels[i].volume && split->levels[i].own > doubt_ns)
            offer(verdicts, (struct verdict){BLAME_VOLUME, i, 1, split->levels[i].own / mean_ns});
    }
    for (enum blame blame = BLAME_THROTTLE; blame <= BLAME_DEVICE; blame++) {
        struct verdict sum = {blame};
        double most_ns = 0;
        for (size_t i = 0; i < topology->level_count; i++) {
            const double ns = time_for(blame, &topology->levels[i], &split->levels[i], crowded);
            sum.share += ns / mean_ns;
            sum.level_count += ns > NEGLIGIBLE_SHARE * mean_ns;
            sum.level = ns > most_ns ? i : sum.level;
            most_ns = fmax(most_ns, ns);
        }
        sum.level_count = max_u64(1, sum.level_count);
        offer(verdicts, sum);
    }
    if (!sample->traced && verdicts[0].share < 1.0 / 3)
        verdicts[0] = verdicts[1] = (struct verdict){BLAME_NOTHING};
}
