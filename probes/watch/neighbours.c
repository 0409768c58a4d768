/* Sums the loads on each busy level by service, and looks for a victim and its culprit. */
#include "probes/watch/neighbours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

#define LEAST_IOS 10
#define CROWDED_BUSY 0.6
#define CROWDED_QUEUE_SHARE 0.3
#define OUTSIDE_SHARE 0.3
#define WAITING_SHARE 0.25 /* of the watch, for a victim that is not the main user */
#define CULPRIT_LEAST_SHARE 0.15
#define OUTSIDER_RATIO 0.5
#define DEEPER_RATIO 2.5
#define LARGER_RATIO 2
#define BULK_BYTES 65536.0
#define REQUEST_COST_BYTES 32768.0 /* as on flash; a seek costs more */

/* A service on one level. Where the user chose processes, the others of a service are another. */
struct party {
    struct process all;
    uint64_t own_ios, own_ns, foreign_bytes;
};

struct crowd {
    size_t count;
    bool picked; /* by --pid or --unit */
    double elapsed_ns, ios, bytes, in_flight_ns;
    struct party at[];
};

static double in_flight_ns(const struct process *process)
{
    return (double)process->ns - (double)process->throttled_ns;
}

static double bytes_of(const struct process *process)
{
    return (double)(process->read_bytes + process->write_bytes);
}

/* Stands for the disks' time, which cannot be followed up through volumes to a process. */
static double work_of(double ios, double bytes)
{
    return ios * REQUEST_COST_BYTES + bytes;
}

static bool moves_bulk(const struct process *process)
{
    return bytes_of(process) >= BULK_BYTES * (double)process->ios;
}

static void join(struct crowd *crowd, const struct process *load)
{
    struct party *party = crowd->at;
    while (party < crowd->at + crowd->count &&
           (party->all.chosen != load->chosen ||
            strcmp(party->all.service.name, load->service.name) != 0))
        party++;
    if (party == crowd->at + crowd->count)
        crowd->at[crowd->count++] = (struct party){.all.level = load->level};
    process_add(&party->all, load);
    party->own_ios += load->foreign ? 0 : load->ios;
    party->own_ns += load->foreign ? 0 : load->ns;
    party->foreign_bytes += load->foreign ? load->read_bytes + load->write_bytes : 0;
}

/* The kernel is no party: a journal works for others, and a volume's own work is told apart. */
static void gather(struct crowd *crowd, const struct topology *topology,
                   const struct processes *loads, size_t level)
{
    *crowd = (struct crowd){0};
    for (const struct process *load = loads->at; load < loads->at + loads->count; load++) {
        if (!level_rests_on(topology, load->level, level))
            continue;
        crowd->ios += (double)load->ios;
        crowd->bytes += bytes_of(load);
        crowd->in_flight_ns += in_flight_ns(load);
        if (strcmp(load->service.name, KERNEL_SERVICE) == 0)
            continue;
        crowd->picked |= !load->chosen;
        join(crowd, load);
    }
}

static bool is_outsider(const struct party *party)
{
    return (double)party->foreign_bytes > OUTSIDE_SHARE * bytes_of(&party->all);
}

static bool waits_much(const struct crowd *crowd, const struct party *party)
{
    return (double)party->own_ns >= WAITING_SHARE * crowd->elapsed_ns;
}

/* One that is crushed gets few requests through. */
static bool is_user(const struct crowd *crowd, const struct party *party)
{
    return party->all.chosen && (party->own_ios >= LEAST_IOS || waits_much(crowd, party));
}

/* A backup reads under the path too, but it is not whom the user is watching for. */
static bool may_suffer(const struct crowd *crowd, const struct party *party)
{
    bool main_user = true;
    for (const struct party *other = crowd->at; other < crowd->at + crowd->count; other++) {
        if (!is_user(crowd, other) || other == party)
            continue;
        if (is_outsider(party) && !is_outsider(other))
            return false;
        main_user &= other->own_ns < party->own_ns || (is_outsider(other) && !is_outsider(party));
    }
    return is_user(crowd, party) && (main_user || crowd->picked || waits_much(crowd, party));
}

/*
 * An outsider need only put half as much load on the disks. Between two users of the paths the bulk
 * mover is the culprit; or the one with far more in flight, unless it is a database being copied.
 */
static bool crowds(const struct crowd *crowd, const struct party *party,
                   const struct party *sufferer)
{
    const struct process *culprit = &party->all, *victim = &sufferer->all;
    const double depth = in_flight_ns(culprit) / in_flight_ns(victim),
                 bytes = bytes_of(culprit) / bytes_of(victim),
                 work = work_of((double)culprit->ios, bytes_of(culprit)),
                 size = bytes * (double)victim->ios / (double)culprit->ios;
    if (party == sufferer || culprit->first_ns > victim->last_ns ||
        victim->first_ns > culprit->last_ns || (crowd->picked && culprit->chosen) ||
        fmax(work / work_of(crowd->ios, crowd->bytes),
             in_flight_ns(culprit) / crowd->in_flight_ns) < CULPRIT_LEAST_SHARE)
        return false;
    if (crowd->picked || (is_outsider(party) && !is_outsider(sufferer)))
        return fmax(bytes, depth) >= OUTSIDER_RATIO;
    if (size >= LARGER_RATIO && moves_bulk(culprit))
        return bytes >= OUTSIDER_RATIO;
    return depth >= DEEPER_RATIO && (size >= 1.0 / LARGER_RATIO || !moves_bulk(victim)) &&
           (victim->write_bytes > 0 || culprit->write_bytes == 0);
}

static const struct party *find_culprit(const struct crowd *crowd, const struct party *victim)
{
    const struct party *worst = NULL;
    for (const struct party *party = crowd->at; party < crowd->at + crowd->count; party++)
        if (crowds(crowd, party, victim) &&
            (!worst || bytes_of(&party->all) > bytes_of(&worst->all)))
            worst = party;
    return worst;
}

/* The first victim found is the one that lost the most time. */
static struct neighbour look_at(const struct sample *sample, const struct processes *loads,
                                size_t level, struct crowd *crowd)
{
    struct iostat arrivals = {0};
    for (enum io_class class = 0; class < CLASSES; class ++)
        add_arrivals(sample, level, class, &arrivals);
    if ((double)(arrivals.ns - arrivals.throttled_ns) < CROWDED_BUSY * (double)sample->elapsed_ns)
        return (struct neighbour){0};
    gather(crowd, sample->topology, loads, level);
    crowd->elapsed_ns = (double)sample->elapsed_ns;
    for (const struct party *party = crowd->at; party < crowd->at + crowd->count; party++) {
        const struct process *victim = &party->all;
        const struct party *culprit = may_suffer(crowd, party) ? find_culprit(crowd, party) : NULL;
        if (culprit)
            return (struct neighbour){
                true,
                *victim,
                culprit->all,
                level,
                (double)culprit->all.ios / crowd->ios,
                bytes_of(&culprit->all) / crowd->bytes,
                victim->level == level
                    ? (double)victim->behind_ns > CROWDED_QUEUE_SHARE * in_flight_ns(victim)
                    : (double)arrivals.behind_ns > CROWDED_QUEUE_SHARE * (double)arrivals.ns};
    }
    return (struct neighbour){0};
}

static uint64_t own_ns(const struct sample *sample, size_t level)
{
    struct iostat arrivals = {0};
    for (enum io_class class = 0; class < CLASSES; class ++)
        add_arrivals(sample, level, class, &arrivals);
    const uint64_t others_ns =
        arrivals.throttled_ns + (sample->topology->levels[level].volume ? arrivals.below_ns : 0);
    return arrivals.ns - min_u64(arrivals.ns, others_ns);
}

/* The disk where most time goes. But more may wait in a volume over them, such as one that
 * encrypts. */
struct neighbour find_neighbour(const struct sample *sample, const struct processes *loads)
{
    const struct topology *topology = sample->topology;
    struct crowd *crowd = must_allocate(1, sizeof *crowd + loads->count * sizeof(struct party));
    struct neighbour neighbour = {0};
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t i = topology->level_count; i-- > 0;) {
            if (topology->levels[i].aside || topology->levels[i].volume != (pass == 1) ||
                (neighbour.found && own_ns(sample, i) <= own_ns(sample, neighbour.level)))
                continue;
            const struct neighbour here = look_at(sample, loads, i, crowd);
            neighbour = here.found ? here : neighbour;
        }
    free(crowd);
    return neighbour;
}
