#include "probes/shared/exercise/plan.h"

#include <inttypes.h>

#include "core/base/memory.h"

#define BATCH_BUFFER_BYTES (24 * MIB)

bool plan_route(struct run *run, size_t subject, struct exercise_setup *setup, struct error *error)
{
    uint64_t backend;
    setup->context = &run->context;
    if (!settings_single(&run->settings.backends, "backend", BACKEND_AUTO, &backend, error))
        return false;
    if (!run_job(run, subject, backend, &setup->job, error))
        return false;
    const struct route *route = &setup->job.route;
    if (route->target->kind == TARGET_MEMORY)
        return fail_usage(error, "%s keeps no data: name a disk or a file", route->target->path);
    if (route->traits.no_io)
        return fail_usage(error,
                          "--backend %s never touches the target, so it can tell nothing about it",
                          route->backend->name);
    return true;
}

uint64_t plan_record_room(const struct exercise_setup *setup)
{
    const struct job job = exercise_job(setup, NULL, LOAD_READ);
    const uint64_t buffers = (uint64_t)setup->threads * (setup->depth + job_lanes(&job));
    return setup->targets > 1 ? exercise_share(setup, BATCH_BUFFER_BYTES) / buffers : UINT32_MAX;
}

uint32_t plan_default_record(const struct exercise_setup *setup)
{
    const uint64_t sector = exercise_sector_bytes(setup);
    uint64_t grain = sector;
    while (grain % DATA_SECTOR_BYTES != 0)
        grain += sector;
    uint64_t bytes = MIB;
    while (bytes > plan_record_room(setup))
        bytes /= 2;
    return (uint32_t)max_u64(grain, round_down(bytes, grain));
}

bool plan_queues(struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct settings *settings = &run->settings;
    const uint64_t sector = exercise_sector_bytes(setup);
    uint64_t record, depth, threads;
    if (!settings_single(&settings->records, "record", setup->record_bytes, &record, error) ||
        !settings_single(&settings->depths, "depth", setup->depth, &depth, error) ||
        !settings_single(&settings->threads, "threads", setup->threads, &threads, error))
        return false;
    if (record % sector != 0)
        return fail_usage(error, "--record must be a multiple of the %" PRIu64 "-byte sector of %s",
                          sector, setup->job.route.target->path);
    setup->record_bytes = (uint32_t)min_u64(record, divide_up(setup->job.length, sector) * sector);
    setup->depth = (uint32_t)depth;
    setup->threads = (uint32_t)threads;
    const struct workload workload = exercise_job(setup, NULL, LOAD_READ).workload;
    return run_workload_job(run, setup->job.target_index, settings->backends.values[0], &workload,
                            &setup->job, error);
}
