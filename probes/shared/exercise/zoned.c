#include "probes/shared/exercise/zoned.h"

#include "core/base/memory.h"
#include "core/engine/thread_group.h"

struct emptying {
    struct zone_table *zones;
    uint64_t start, end, zone_bytes;
};

static bool open_zones(const struct job *job, struct zone_table **zones, struct error *error)
{
    *zones = NULL;
    if (!job->route.target->zoning.host_managed)
        return true;
    struct zone_table *table =
        zone_table_open(&job->route, job->offset, job->length, job->offset, error);
    if (table && zone_table_has_pointers(table))
        *zones = table;
    else
        zone_table_close(table);
    return table != NULL;
}

bool zones_check_stamping(const struct job *job, uint64_t record_bytes, struct error *error)
{
    struct zone_table *zones;
    const bool ok = open_zones(job, &zones, error) &&
                    (!zones || zone_table_check_writes(zones, record_bytes, error));
    zone_table_close(zones);
    return ok;
}

/* All at the outset, since zones that were left partly written may use up the disk's limit. */
static bool empty_zones(struct io_thread *thread, void *context, struct error *error)
{
    const struct emptying *emptying = context;
    bool ok = true;
    for (uint64_t offset = emptying->start;
         ok && offset < emptying->end && !thread_stopping(thread);
         offset = round_down(offset, emptying->zone_bytes) + emptying->zone_bytes) {
        thread_enter_call(thread, "resetting a zone", clock_now(thread->context->clock));
        ok = zone_table_reset(emptying->zones, offset, error);
        thread_leave_call(thread);
    }
    return ok;
}

bool zones_prepare_walk(const struct exercise_setup *setup, bool writes, uint64_t *start,
                        struct zone_table **zones, struct error *error)
{
    const struct job *job = &setup->job;
    if (!open_zones(job, zones, error))
        return false;
    if (!*zones || !writes)
        return true;
    const uint64_t zone_bytes = job->route.target->zoning.zone_bytes;
    *start = max_u64(job->offset, round_down(*start, zone_bytes));
    struct emptying emptying = {*zones, *start, job->offset + job->length, zone_bytes};
    const struct thread_task task = {"resetting zones", 1, &emptying, .work = empty_zones};
    return thread_group_run(setup->context, &task, error);
}
