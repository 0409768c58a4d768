#include "probes/watch/analysis.h"

#include "core/base/memory.h"
#include "probes/watch/own_work.h"

#define LEAST_IOS 5
#define WORK_TOLD_SHARE 0.2
#define WORK_BLAMED_SHARE 0.5

/* Nobody waits for writeback as such, but somebody does for each read. */
static uint64_t waiting_ns(const struct sample *sample, size_t source, enum io_class class)
{
    struct iostat requests = {0};
    if (class == CLASS_READ || !sample->calls_traced)
        add_timed(sample, source, class, false, &requests);
    return max_u64(requests.ns, call_iostat(sample, source, class, true)->ns);
}

/* A backup waits for the disks as much as its victim does. */
static size_t find_focus(const struct sample *sample, const struct neighbour *neighbour)
{
    const struct topology *topology = sample->topology;
    size_t focus = 0;
    uint64_t most_ns = 0;
    for (size_t source = 0; source < topology->source_count; source++) {
        struct iostat sum = {0};
        for (enum io_class class = 0; class < WORKLOADS; class ++)
            sum.ns += waiting_ns(sample, source, class);
        if (sum.ns > most_ns &&
            (!neighbour->found || source_rests_on(topology, source, neighbour->victim.level))) {
            most_ns = sum.ns;
            focus = source;
        }
    }
    return focus;
}

/* A copy is a read and a write. So this says that there was one for every other write, or more. */
static bool copies_for_most(const struct sample *sample, size_t snapshot)
{
    struct iostat writes = {0};
    for (size_t i = 0; i < sample->topology->level_count; i++)
        if (is_snapshot_of(sample->topology, snapshot, i))
            add_arrivals(sample, i, CLASS_WRITE, &writes);
    return writes.ios > 0 && sample->works[snapshot].ios >= writes.ios;
}

static bool holds_up_origin(const struct analysis *analysis, size_t snapshot)
{
    for (enum io_class class = CLASS_WRITE; class < WORKLOADS; class ++) {
        const struct attribution *first = analysis->attributions[class];
        if (first->blame == BLAME_VOLUME &&
            is_snapshot_of(analysis->sample->topology, snapshot, first->level))
            return true;
    }
    return copies_for_most(analysis->sample, snapshot);
}

static size_t find_worker(const struct analysis *analysis)
{
    const struct sample *sample = analysis->sample;
    size_t worker = NOWHERE;
    double most = WORK_TOLD_SHARE;
    for (size_t i = 0; i < sample->topology->level_count; i++) {
        const double share = own_work_share(sample, i);
        if (share > 0 && holds_up_origin(analysis, i))
            return i;
        if (share >= most) {
            most = share;
            worker = i;
        }
    }
    return worker;
}

struct analysis *analyse(const struct sample *sample, struct processes *loads,
                         const struct members *members, const struct sample *total)
{
    struct analysis *analysis = must_allocate(1, sizeof *analysis);
    /* The worst seconds are those in which the fewest requests end. */
    const uint64_t least_ios = sample != total && sample->traced ? 1 : LEAST_IOS;
    processes_sort(loads);
    analysis->sample = sample;
    analysis->loads = loads;
    for (size_t i = 0; i < loads->count; i++)
        processes_add(&analysis->services, BY_SERVICE, &loads->at[i]);
    processes_sort(&analysis->services);
    analysis->neighbour = find_neighbour(sample, loads);
    find_slow_members(members, total, analysis->neighbour.found, &analysis->slow);
    analysis->focus =
        sample->topology->whole_machine ? find_focus(sample, &analysis->neighbour) : NOWHERE;
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        split_workload(sample, analysis->focus, class, &analysis->splits[class]);
        if (!only_disks_count(sample, class))
            judge_split(sample, &analysis->splits[class], analysis->neighbour.found, least_ios,
                        analysis->attributions[class]);
    }
    analysis->worker = find_worker(analysis);
    return analysis;
}

bool is_due_to_worker(const struct analysis *analysis, enum io_class class)
{
    const struct attribution *first = analysis->attributions[class];
    return (first->blame == BLAME_DEVICE || first->blame == BLAME_QUEUE) &&
           level_rests_on(analysis->sample->topology, analysis->worker, first->level) &&
           own_work_share(analysis->sample, analysis->worker) >= WORK_BLAMED_SHARE;
}

enum io_class worst_class(const struct analysis *analysis)
{
    const struct sample *sample = analysis->sample;
    enum io_class worst = CLASS_READ;
    uint64_t most_ns = 0;
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        uint64_t ns = analysis->splits[class].ios + analysis->splits[class].timed.ios > 0;
        for (size_t source = 0; ns > 0 && source < sample->topology->source_count; source++)
            if (analysis->focus == NOWHERE || analysis->focus == source)
                ns += waiting_ns(sample, source, class);
        if (ns > most_ns) {
            most_ns = ns;
            worst = class;
        }
    }
    return worst;
}
