/* strata raid: an array's geometry and write penalty, from the outside. */
#include <string.h>

#include "backends/route.h"
#include "core/base/interrupt.h"
#include "drivers/device.h"
#include "probes/probe.h"
#include "probes/raid/report.h"

#define RANGE_MIN_BYTES (8 * MIB)
#define USUAL_WRITES_NS (60 * NS_PER_S)
#define SHORT_QUEUE_REQUESTS 32

/*
 * The kernel makes whoever submits to a full member wait. From one queue, reads meant for the other
 * members would wait with it and seem to collide; threads wait each on their own.
 */
static bool members_have_short_queues(const struct target *target)
{
    size_t index, disks = 0;
    const json_t *layer;
    bool any_short = false;
    json_array_foreach(target->device->stack, index, layer)
    {
        if (strcmp(json_get_text(layer, "kind"), "disk") != 0)
            continue;
        disks++;
        any_short |= json_get_number(layer, "nr_requests") < SHORT_QUEUE_REQUESTS;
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
    struct array_disks now;
    array_disks_read(raid->job.route.target, &now);
    if (now.condition.degraded <= raid->disks.condition.degraded)
        return;
    raid->disks = now; /* in another order, so what was noted by index is void */
    raid->latencies = (struct disk_latencies){0};
    memset(raid->members.disks, 0, sizeof raid->members.disks);
}

static bool run_raid(struct run *run, struct error *error)
{
    struct raid_state *raid = run->state;
    if (!make_job(run, &raid->job, error))
        return false;
    raid->context = &run->context;
    raid->seed = run->seed;
    raid->limit_ns = number_or(run->settings.time, 0);
    declared_read(raid->job.route.target, &raid->declared);
    array_disks_read(raid->job.route.target, &raid->disks);
    const bool ok = raid_reads(raid, error) && (!run->settings.destroy || raid_writes(raid, error));
    raid->failed = !ok || interrupt_signal();
    note_new_failures(raid);
    raid_report(raid, &run->result);
    return ok;
}

const struct probe raid_probe = {
    .name = "raid",
    .operands = "TARGET",
    .summary = "An array's geometry and write penalty, by timing",
    .description =
        "A RAID card shows one disk and hides the rest. This finds the chunk size, the number of "
        "members and any slow or missing member from how reads collide, and holds them against "
        "what the kernel or the card declares. It ends by saying whether the array is fit to "
        "accept, and names a faulty member by device, slot and serial number where the system "
        "tells. It only reads, for under a minute on disks of 5 "
        "ms.\n"
        "With --destroy it overwrites the target, and also finds the level, the write penalty, the "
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
    .shared = TAKES_BACKEND | TAKES_RANGE | TAKES_SIZE | TAKES_TIME | TAKES_SEED | TAKES_DESTROY |
              TAKES_RUN | TAKES_OUTPUT,
    .state_bytes = sizeof(struct raid_state),
    .plan = plan,
    .run = run_raid,
};
