/* strata raid: an array's geometry and write penalty, from the outside. */
#include "backends/route.h"
#include "core/base/interrupt.h"
#include "drivers/graph/identity.h"
#include "probes/probe.h"
#include "probes/raid/report.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/health/disks.h"

#define RANGE_MIN_BYTES (8 * MIB)
#define USUAL_WRITES_NS (60 * NS_PER_S)
#define SHORT_QUEUE_REQUESTS 32

/*
 * The kernel makes whoever submits to a full member wait. From one queue, reads meant for the other
 * members would wait with it and seem to collide; threads wait each on their own.
 */
static bool members_have_short_queues(const struct target *target)
{
    size_t disks = 0;
    bool any_short = false;
    EACH_NODE (node, target_graph(target)->nodes) {
        disks += node->kind == NODE_DISK;
        any_short |= node->kind == NODE_DISK && node->queue.queued &&
                     node->queue.requests < SHORT_QUEUE_REQUESTS;
    }
    return disks > 1 && any_short;
}

static bool make_job(struct run *run, struct job *job, struct error *error)
{
    uint64_t backend;
    if (!settings_single(&run->settings.backends, "backend", BACKEND_AUTO, &backend, error) ||
        !run_job(run, 0, backend, job, error))
        return false;
    const struct route *route = &job->route;
    if (route->traits.cached || route->traits.no_io)
        return fail(error, backend == BACKEND_AUTO ? STATUS_UNAVAILABLE : STATUS_INVALID, "backend",
                    "raid times the members of %s, which the %s backend does not reach: %s",
                    route->target->path, route->backend->name,
                    backend == BACKEND_AUTO ? "name the array's device instead"
                                            : "leave out --backend");
    if (backend == BACKEND_AUTO && members_have_short_queues(route->target) &&
        !route_through(&job->route, &direct_backend, error))
        return false;
    if (job->length < RANGE_MIN_BYTES)
        return fail_usage(error, "raid needs a range of at least %s, and that of %s has %s",
                          show_bytes(RANGE_MIN_BYTES).text, route->target->path,
                          show_bytes(job->length).text);
    return true;
}

static bool plan(struct run *run, struct error *error)
{
    const struct settings *settings = &run->settings;
    struct subject *subject = run_open(run, run->operands[0], error);
    struct job job;
    if (!subject || !make_job(run, &job, error))
        return false;
    subject->writes = settings->destroy;
    run->planned_ns = number_or(settings->time, READ_LIMIT_NS);
    if (!settings->destroy)
        return true;
    run->planned_ns += number_or(settings->time, USUAL_WRITES_NS);
    if (!settings->time.given)
        run_declare(run, "A cache that flushes do not empty must be filled for each test, which "
                         "can take up to 30 minutes more.");
    return true;
}

/* A member that fails during the run must not leave the array looking healthy. */
static void note_new_failures(struct raid_state *raid)
{
    if (!raid->disks.array)
        return;
    struct graph *now = graph_build(raid->job.route.target, GRAPH_SNAPSHOT);
    array_disks_update(now, &raid->disks);
    graph_free(now);
}

static void free_set(void *set)
{
    disk_set_free(set);
}

/* md over several logical disks is md's array, and `health` tells of those cards. */
static bool ask_card(struct run *run, struct raid_state *raid, struct error *error)
{
    struct disk_set *set = arena_allocate(&run->arena, 1, sizeof *set);
    arena_defer(&run->arena, free_set, set);
    disk_set_add(set, raid->job.route.target);
    if (set->count != 1 || !set->disks[0].is_logical)
        return true;
    const bool answered = disk_set_ask_cards(set, &run->context, error);
    raid->card = set->card_count > 0 ? set->cards[0] : NULL;
    return answered;
}

static void keep_tape(const struct tape *tape, void *run)
{
    struct text text = {0};
    tape_write(tape, &text);
    checkpoint_put(run, RAID_TARGET, "tape", json_take_text(&text));
}

static void free_tape(void *tape)
{
    tape_free(tape);
}

/* As a step of a run that is saved. The tape begins with whose timings it holds, in which order. */
static struct tape *open_tape(struct run *run, const struct array_disks *disks)
{
    if (!checkpoint_is_saved(run))
        return NULL;
    struct tape *tape = arena_allocate(&run->arena, 1, sizeof *tape);
    *tape = (struct tape){.keep = keep_tape, .context = run};
    arena_defer(&run->arena, free_tape, tape);
    tape_read(tape, json_as_text(checkpoint_get(run, RAID_TARGET, "tape")));
    for (const struct array_disk *disk = disks->at; disk < disks->at + disks->count; disk++) {
        const char *name = node_identity(disk->node, &run->arena);
        uint64_t key = derive_key((uint64_t)disk->slot, disk->state);
        for (name = *name ? name : node_attachment(disk->node, &run->arena); *name; name++)
            key = derive_key(key, (uint8_t)*name);
        tape_observe(tape, key, NULL, 0);
    }
    return tape;
}

static void conclude(void *context)
{
    struct run *run = context;
    raid_check(run->state, &run->result);
}

static bool run_raid(struct run *run, struct error *error)
{
    struct raid_state *raid = run->state;
    if (!make_job(run, &raid->job, error))
        return false;
    raid->context = &run->context;
    raid->seed = run->seed;
    raid->limit_ns = number_or(run->settings.time, 0);
    raid->may_write = run->settings.destroy;
    if (!ask_card(run, raid, error))
        return false;
    raid->declared = declared_of(raid->job.route.target, raid->card);
    array_disks_list(target_graph(raid->job.route.target), &raid->disks);
    raid->tape = open_tape(run, &raid->disks);
    const bool ok =
        raid_reads(raid, error) && (!raid->may_write || raid_writes(raid, error)) &&
        ask_card(run, raid, error); /* a drive or the battery may have failed meanwhile */
    raid->failed = !ok || interrupt_signal();
    note_new_failures(raid);
    raid_report(raid, &run->result);
    run->conclusion = (struct conclusion){conclude, run};
    return ok;
}

const struct probe raid_probe = {
    .name = "raid",
    .operands = "TARGET",
    .summary = "An array's geometry and write penalty, by timing",
    .description =
        "A RAID card shows one disk and hides the rest. This finds the chunk size, the number of "
        "members and any slow or missing member from how reads collide, and holds them against "
        "what the kernel or the card declares, as it does the card's write policy. It ends with a "
        "verdict on the members, which is one "
        "step "
        "of an acceptance test, and names a faulty member by device, slot and serial number where "
        "the system "
        "tells. It only reads, for under a minute on disks of 5 "
        "ms.\n"
        "With --destroy it overwrites the target, and also finds a member that is slow only at "
        "writing, the level, the write penalty, the "
        "write-back cache and the options for mkfs. --time limits the reads, and again the "
        "writes.\n"
        "What timing cannot settle is left open, with the reason. The array's state and settings "
        "are never changed.",
    .examples = {{"strata raid /dev/sdb", "Chunk, members and a slow member; read-only"},
                 {"strata raid /dev/md0 --fail-if warning",
                  "For a script: exit with 1 if anything is amiss"},
                 {"strata raid /dev/sdb --destroy", "Also the level, write penalty and cache"},
                 {"strata raid /dev/md0 -o healthy.json", "Save it, to compare when degraded"}},
    .least_operands = 1,
    .most_operands = 1,
    .figures =
        "measured.chunk_bytes measured.members state.degraded members.iops members.slow "
        "scaling.share_of_members penalty.penalty cache.write_back cache.flush_returns_early",
    .judging = JUDGING_ADVISORY,
    .checks = {CHECK_MEMBERS, CHECK_READS},
    .shared = TAKES_BACKEND | TAKES_RANGE | TAKES_SIZE | TAKES_TIME | TAKES_SEED | TAKES_DESTROY |
              TAKES_RUN | TAKES_OUTPUT,
    .state_bytes = sizeof(struct raid_state),
    .plan = plan,
    .run = run_raid,
};
