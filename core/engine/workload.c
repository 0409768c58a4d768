/* What a job needs of its backend and of memory, and the checks before it runs. */
#include "core/engine/workload.h"

#include <inttypes.h>

#include "core/base/affinity.h"
#include "core/base/dialect.h"
#include "core/base/memory.h"
#include "core/engine/zoned_source.h"

#define PAGE_BYTES 4096
#define THREAD_BYTES (256 * KIB) /* its counts, and what it uses of its stack */

enum operation load_operation(enum load load)
{
    static const enum operation first[] = {OP_READ,    OP_WRITE, OP_READ, OP_READ,
                                           OP_DISCARD, OP_ZERO,  OP_PING};
    return first[load];
}

uint32_t workload_grain_bytes(const struct workload *workload)
{
    uint32_t grain = workload->record_bytes;
    for (uint32_t i = 0; workload->mix && i < workload->mix->count; i++) {
        for (uint32_t other = workload->mix->bytes[i]; other != 0;) {
            const uint32_t rest = grain % other;
            grain = other;
            other = rest;
        }
    }
    return grain;
}

uint32_t job_lanes(const struct job *job)
{
    return (uint32_t)divide_up(job->workload.depth, max_u64(1, job->route.traits.max_depth));
}

uint32_t job_buffer_bytes(const struct job *job)
{
    /* What moves no data needs room only for a command's parameters. */
    return job->workload.load >= LOAD_DISCARD ? job->route.target->logical_block_bytes
                                              : job->workload.record_bytes;
}

/* What the workload needs and the backend lacks, or NULL. */
static const char *lacking(const struct job *job)
{
    const struct backend_traits *traits = &job->route.traits;
    const enum load load = job->workload.load;
    if (job->workload.sync == SYNC_FUA && load_writes(load) && !traits->can_fua)
        return "writes forced to the medium";
    if (job->route.poll && !traits->can_poll)
        return "polling";
    /* A source of its own may want the blocking call that a queue makes in place of one. */
    const bool discards = traits->can_discard || job->source.next;
    return load == LOAD_PING && !traits->can_ping   ? "command without data"
           : load == LOAD_DISCARD && !discards      ? "discards"
           : load == LOAD_ZERO && !traits->can_zero ? "command to write zeros"
                                                    : NULL;
}

bool job_is_carried(const struct job *job)
{
    return !lacking(job);
}

bool job_check_aligned(const struct job *job, const char *option, uint64_t bytes,
                       struct error *error)
{
    /* Even through the page cache, a disk drops or zeroes only whole sectors. */
    const struct target *target = job->route.target;
    const bool whole = job->workload.load >= LOAD_DISCARD && target->kind == TARGET_DISK;
    const uint64_t sector_bytes =
        max_u64(whole ? target->logical_block_bytes : 1, job->route.traits.alignment_bytes);
    if (bytes % sector_bytes == 0)
        return true;
    struct text spelt = {0};
    text_add_advice(&spelt, option);
    error_set(error, STATUS_INVALID, "alignment",
              "%s %" PRIu64 " is no multiple of the %" PRIu64 "-byte sectors of %s. Use %" PRIu64,
              text_string(&spelt), bytes, sector_bytes, target->path,
              divide_up(bytes, sector_bytes) * sector_bytes);
    text_free(&spelt);
    return false;
}

static const char *cure_for_lacking(const struct job *job)
{
    if (job->route.poll && !job->route.traits.can_poll)
        return ". Only {backend io_uring} polls";
    const bool blocks = job->route.traits.max_depth == 1 || job->route.target->passthrough_only;
    return job->workload.load == LOAD_PING || blocks ? "" : ". Try {backend direct}";
}

static bool check_job(const struct job *job, struct error *error)
{
    const struct workload *workload = &job->workload;
    const char *path = job->route.target->path;
    if (job->length == 0)
        return fail_usage(error, "%s has not one whole sector in the range to measure", path);
    if (lacking(job))
        return fail_advising(error, cure_for_lacking(job), STATUS_UNAVAILABLE, "backend",
                             "the %s backend has no %s for %s", job->route.backend->name,
                             lacking(job), path);
    for (uint32_t i = 0; workload->cpus && i < workload->cpus->count; i++)
        if (!affinity_check(workload->cpus->cpus[i], error))
            return false;
    for (uint32_t i = 0; workload->mix && i < workload->mix->count; i++)
        if (!job_check_aligned(job, "{record-mix}", workload->mix->bytes[i], error))
            return false;
    if (workload->mix && workload->record_bytes > job->length)
        return fail_usage(error, "--record-mix has a size of %s, larger than the range of %s",
                          show_bytes(workload->record_bytes).text, path);
    return workload->load == LOAD_PING ||
           (job_check_aligned(job, "{record}", workload->record_bytes, error) &&
            job_check_aligned(job, "{offset}", job->offset, error) &&
            job_check_aligned(job, "{length}", job->length, error) &&
            job_check_aligned(job, "{bytes}", workload->stop.bytes, error));
}

static bool check_memory(const struct run_context *context, uint64_t threads, double buffer_bytes,
                         struct error *error)
{
    if (buffer_bytes > (double)BUFFER_LIMIT_BYTES)
        return fail_advising(error, ": lower {record}, {depth} or {threads}", STATUS_INVALID,
                             "limit", "this would take %s of buffers, past the limit of %s",
                             show(UNIT_BYTES, buffer_bytes).text,
                             show_bytes(BUFFER_LIMIT_BYTES).text);
    return !context->check_memory ||
           context->check_memory((uint64_t)buffer_bytes + threads * THREAD_BYTES, error);
}

bool jobs_check(const struct run_context *context, const struct job *jobs, size_t count,
                struct error *error)
{
    uint64_t threads = 0;
    double buffer_bytes = 0;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        const struct workload *workload = &job->workload;
        if (workload->record_bytes == 0 || workload->depth == 0 || workload->threads == 0)
            return fail_usage(error, "record, depth and threads must each be at least 1");
        threads += (uint64_t)workload->threads * job_lanes(job);
        buffer_bytes += (double)(divide_up(job_buffer_bytes(job), PAGE_BYTES) * PAGE_BYTES) *
                        workload->depth * workload->threads;
    }
    if (threads > WORKERS_LIMIT)
        return fail_advising(
            error, ": lower {threads} or {depth}, or use a queued backend such as io_uring",
            STATUS_INVALID, "limit", "this would take %" PRIu64 " threads, past the limit of %d",
            threads, WORKERS_LIMIT);
    if (!check_memory(context, threads, buffer_bytes, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!check_job(&jobs[i], error) || !zoned_job_check(&jobs[i], error))
            return false;
    return true;
}
