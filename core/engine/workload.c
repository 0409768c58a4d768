#include "core/engine/workload.h"

#include <inttypes.h>

#include "core/base/memory.h"

#define PAGE_BYTES 4096

const char *load_name(enum load load)
{
    static const char *const names[] = {"read", "write", "rewrite", "mixed", "ping"};
    return names[load];
}

uint32_t workload_lanes(const struct workload *workload, const struct job *job)
{
    return (uint32_t)divide_up(workload->depth, max_u64(1, job->route.traits.max_depth));
}

bool job_check_aligned(const struct job *job, const char *option, uint64_t bytes,
                       struct error *error)
{
    const uint64_t sector_bytes = max_u64(1, job->route.traits.alignment_bytes);
    if (bytes % sector_bytes == 0)
        return true;
    return fail(error, STATUS_INVALID, "alignment",
                "%s %" PRIu64 " is no multiple of the %" PRIu64 "-byte sectors of %s. Use %" PRIu64,
                option, bytes, sector_bytes, job->route.target->path,
                divide_up(bytes, sector_bytes) * sector_bytes);
}

static bool check_job(const struct workload *workload, const struct job *job, struct error *error)
{
    const char *path = job->route.target->path;
    if (job->length == 0)
        return fail_usage(error, "%s has not one whole sector in the range to measure", path);
    if (workload->load == LOAD_PING)
        return job->route.traits.can_ping ||
               fail(error, STATUS_UNAVAILABLE, "backend",
                    "the %s backend has no command without data for %s", job->route.backend->name,
                    path);
    return job_check_aligned(job, "--record", workload->record_bytes, error) &&
           job_check_aligned(job, "--offset", job->offset, error) &&
           job_check_aligned(job, "--length", job->length, error) &&
           job_check_aligned(job, "--bytes", workload->stop.bytes, error);
}

static bool workload_check_limits(const struct workload *workload, const struct job *jobs,
                                  size_t job_count, struct error *error)
{
    if (workload->record_bytes == 0 || workload->depth == 0 || workload->threads == 0)
        return fail_usage(error, "record, depth and threads must each be at least 1");
    uint64_t workers = 0;
    for (size_t i = 0; i < job_count; i++)
        workers += (uint64_t)workload->threads * workload_lanes(workload, &jobs[i]);
    if (workers > WORKERS_LIMIT)
        return fail_limit(error,
                          "this would take %" PRIu64 " threads, past the limit of %d: lower "
                          "--threads or --depth, or use a queued backend such as io_uring",
                          workers, WORKERS_LIMIT);
    const double buffer_bytes =
        (double)(divide_up(workload->record_bytes, PAGE_BYTES) * PAGE_BYTES) * workload->depth *
        workload->threads * (double)job_count;
    if (buffer_bytes > (double)BUFFER_LIMIT_BYTES)
        return fail_limit(error,
                          "this would take %s of buffers, past the limit of %s: lower --record, "
                          "--depth or --threads",
                          show(UNIT_BYTES, buffer_bytes).text, show_bytes(BUFFER_LIMIT_BYTES).text);
    return true;
}

bool workload_check(const struct workload *workload, const struct job *jobs, size_t job_count,
                    struct error *error)
{
    if (!workload_check_limits(workload, jobs, job_count, error))
        return false;
    for (size_t i = 0; i < job_count; i++)
        if (!check_job(workload, &jobs[i], error))
            return false;
    return true;
}
