/* Plain runs of the engine at one level of the stack, over the largest extent. */
#include "backends/route.h"
#include "core/base/memory.h"
#include "probes/layers/layers.h"

static const struct file_extent *largest_extent(const struct extents *extents)
{
    const struct file_extent *largest = extents->items;
    for (size_t i = 1; i < extents->count; i++)
        if (extents->items[i].length > largest->length)
            largest = &extents->items[i];
    return largest;
}

/* The members of a stripe hold their parts of an extent at about the same offset. */
static uint64_t offset_at(const struct stack_levels *levels, enum level level,
                          const struct file_extent *extent)
{
    const struct io_address address = {.device_offset = extent->device_offset};
    const enum level mapped = (enum level)min_u64(level, levels_bottom(levels));
    return level == LEVEL_FILE ? extent->file_offset
                               : levels_locate(levels, mapped, &address).offset;
}

bool level_job(const struct layers_state *state, const struct level_device *device,
               const struct backend *backend, const struct workload *workload, struct job *job)
{
    const struct stack_levels *levels = &state->levels;
    const struct file_extent *extent = largest_extent(&levels->extents);
    struct error ignored;
    *job = (struct job){(device ? &device->block : &levels->file)->route, .workload = *workload};
    const uint64_t step = levels->alignment_bytes, size = job->route.target->size_bytes;
    job->length = round_down(min_u64(extent->length, size), step);
    job->offset = round_down(
        min_u64(offset_at(levels, device ? device->level : LEVEL_FILE, extent), size - job->length),
        step);
    job->workload.record_bytes = (uint32_t)min_u64(workload->record_bytes, job->length);
    job->workload.threads = 1;
    job->workload.seed = state->run->seed;
    return job->route.traits.cached || route_through(&job->route, backend, &ignored);
}

bool level_has_jobs(const struct stack_levels *levels, enum level level)
{
    const struct level_device *device = levels_busiest(levels, level);
    if (level == LEVEL_FILE)
        return levels->has[level];
    return levels->readable[level] && levels_bottom(levels) != LEVEL_FILE && !device->buffered;
}
