/* From a job's ioengine to a backend and a descriptor for each of its files. */
#include "probes/fio/routes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/affinity.h"
#include "core/base/memory.h"
#include "core/engine/zone_table.h"
#include "drivers/driver.h"
#include "drivers/graph/graph.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"

static bool is_passthrough(const struct job_spec *spec)
{
    return spec->ioengine == ENGINE_SG || spec->ioengine == ENGINE_IO_URING_CMD;
}

static const struct backend *backend_of(const struct job_spec *spec)
{
    switch (spec->ioengine) {
    case ENGINE_LIBAIO:
        return &libaio_backend;
    case ENGINE_IO_URING:
        return &io_uring_backend;
    case ENGINE_POSIXAIO:
        return &posixaio_backend;
    case ENGINE_MMAP:
        return &mapped_backend;
    case ENGINE_SPLICE:
        return &splice_backend;
    case ENGINE_FALLOC:
        return &falloc_backend;
    case ENGINE_NULL:
        return &null_backend;
    default:
        return is_passthrough(spec) ? &raw_backend
               : spec->direct       ? &direct_backend
                                    : &readwrite_backend;
    }
}

static bool names_block_node(const struct fio_job *job)
{
    struct stat status;
    return stat(job->extents[0].file->path, &status) == 0 && S_ISBLK(status.st_mode);
}

uint32_t job_depth(const struct fio_job *job)
{
    const uint64_t engine = job->spec->ioengine;
    if (engine < ENGINE_LIBAIO || (engine == ENGINE_SG && names_block_node(job)))
        return 1;
    return (uint32_t)job->spec->iodepth;
}

bool job_is_queued(const struct fio_job *job)
{
    const uint64_t engine = job->spec->ioengine;
    return engine == ENGINE_NULL || engine == ENGINE_SG ? job_depth(job) > 1
                                                        : engine >= ENGINE_LIBAIO;
}

bool job_splits_latency(const struct fio_job *job)
{
    return job_is_queued(job) && !(job->spec->disable_slat && job->spec->disable_clat);
}

static bool pretend_to_allow(const struct route *route, uint64_t offset, uint64_t length)
{
    (void)offset;
    (void)length;
    return route->traits.no_io;
}

static uint32_t batch_of(struct number given, uint64_t depth)
{
    return !given.given ? 0 : (uint32_t)(given.value ? min_u64(given.value, depth) : depth);
}

/* There direct=1 only passes the page cache by, and a request may have any size. */
static bool has_no_sectors(const char *filesystem)
{
    return text_starts_with(filesystem, "fuse") || text_starts_with(filesystem, "nfs") ||
           strcmp(filesystem, "tmpfs") == 0;
}

static bool find_route(const struct fio_job *job, const struct data_file *file, struct route *route,
                       struct error *error)
{
    const struct job_spec *spec = job->spec;
    const bool polls = spec->hipri && spec->ioengine == ENGINE_IO_URING;
    const uint64_t least = min_u64(number_or(spec->batch_complete_min, 1), spec->iodepth);
    *route = (struct route){
        .target = file->target,
        .consent = spec_modifies(spec) ? file->consent : NULL,
        .buffered = spec_is_buffered(spec),
        .poll = (polls ? POLL_COMPLETION : 0U) | (spec->sqthread_poll ? POLL_SUBMISSION : 0U),
        .batch = batch_of(spec->batch_submit, spec->iodepth),
        .reap_least = (uint32_t)least,
        .reap_most = spec->batch_complete_min.given || spec->batch_complete_max.given
                         ? (uint32_t)max_u64(least, number_or(spec->batch_complete_max, 0))
                         : 0,
        .spins = least == 0,
        .force_async = spec->force_async,
        .atomic = spec->atomic,
        .poller_cpu = spec->sqthread_poll && spec->sqthread_poll_cpu.given
                          ? (uint32_t)spec->sqthread_poll_cpu.value + 1
                          : 0,
    };
    if (!route_through(route, backend_of(spec), error))
        return false;
    if (spec->ioengine == ENGINE_NULL)
        route->may_write = pretend_to_allow;
    if (file->regular && has_no_sectors(file->target->device->filesystem))
        route->traits.alignment_bytes = 1;
    return true;
}

static bool check_multiple(const struct route *route, const char *option, uint64_t bytes,
                           struct error *error)
{
    return job_check_aligned(&(struct job){.route = *route}, option, bytes, error);
}

static bool check_alignment(const struct job_spec *spec, const struct extent *extent,
                            const struct route *route, struct error *error)
{
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        const struct bounds sizes = spec_sizes(spec, i);
        if (spec->rw.does[i] && (!check_multiple(route, "bs", sizes.low, error) ||
                                 !check_multiple(route, "bs", sizes.high, error) ||
                                 !check_multiple(route, "blockalign", spec->blockalign[i], error)))
            return false;
    }
    const bool strided = spec->zonemode == ZONES_STRIDED;
    return check_multiple(route, "offset", extent->offset, error) &&
           check_multiple(route, "the hole in rw=", (uint64_t)llabs(spec->rw.skip_bytes), error) &&
           check_multiple(route, "zonerange plus zoneskip",
                          strided ? spec->zonerange + spec->zoneskip : 0, error);
}

static bool check_passthrough(const struct fio_job *job, const struct data_file *file,
                              struct error *error)
{
    const struct job_spec *spec = job->spec;
    const bool nvme = strcmp(file->target->device->driver->name, "nvme") == 0;
    if (job->extent_count > 1)
        return fail_usage(error, "ioengine=%s takes one disk here: give each disk a job",
                          engine_name(spec));
    return (!file->regular && nvme == (spec->ioengine == ENGINE_IO_URING_CMD)) ||
           fail_usage(error, "ioengine=%s needs %s, which %s is not", engine_name(spec),
                      spec->ioengine == ENGINE_SG ? "a SCSI or ATA disk" : "an NVMe namespace",
                      file->path);
}

/* A job is one thread, as in fio. Only passthrough may lack the queue that its engine implies. */
static bool check_depth(const struct fio_job *job, const struct route *route, struct error *error)
{
    return job_depth(job) <= route->traits.max_depth ||
           fail(error, STATUS_UNAVAILABLE, "unsupported",
                "ioengine=%s cannot queue commands to %s, which needs %s: set iodepth=1",
                engine_name(job->spec), route->target->path,
                job->spec->ioengine == ENGINE_SG ? "its sg node (modprobe sg)"
                                                 : "Linux 5.19 and a strata with io_uring");
}

/* Uncached writes in sequence keep to the write pointers by themselves, if they begin at one. */
static bool follows_pointers(const struct job_spec *spec, const struct extent *extent,
                             struct zone_table *table)
{
    const struct disk_zone first = zone_table_look(table, extent->offset);
    return !spec->rw.random && !spec->rw.skip_bytes && !spec->rw.does[DIRECTION_TRIM] &&
           !spec->zonemode && !spec->trace && !spec_is_buffered(spec) && !extent->contended &&
           !zone_table_has_gaps(table) &&
           (!first.sequential || first.start + first.written == extent->offset);
}

static bool check_unzoned(const struct job_spec *spec, const struct extent *extent,
                          struct error *error)
{
    const struct route route = {.target = extent->file->target};
    if (!route.target->zoning.host_managed || !spec_modifies(spec) || spec->zonemode == ZONES_ZBD ||
        spec->ioengine == ENGINE_NULL)
        return true;
    struct zone_table *table =
        zone_table_open(&route, extent->offset, extent->length, extent->offset, error);
    const bool ok =
        table && (!zone_table_has_pointers(table) || follows_pointers(spec, extent, table) ||
                  fail(error, STATUS_UNAVAILABLE, "zoned",
                       "%s is a zoned disk, which takes writes only at each zone's "
                       "write pointer: add zonemode=zbd and direct=1",
                       route.target->path));
    zone_table_close(table);
    return ok;
}

/* fio sets it, and leaves it so. A job file changes no setting of the machine here. */
static bool check_scheduler(const struct job_spec *spec, const struct data_file *file,
                            struct error *error)
{
    const struct node *block = spec->ioscheduler ? target_graph(file->target)->block : NULL;
    const struct node_setting *now = block ? node_setting(block->whole, "scheduler") : NULL;
    return !now || strcmp(now->value, spec->ioscheduler) == 0 ||
           fail(error, STATUS_UNAVAILABLE, "system",
                "its disk has the scheduler %s, and a job changes no setting here: write %.40s to "
                "%s first",
                now->value, spec->ioscheduler, now->path);
}

static bool check_cpus(const struct job_spec *spec, struct error *error)
{
    for (uint32_t i = 0; spec->cpus_allowed && i < spec->cpus_allowed->count; i++)
        if (!affinity_check(spec->cpus_allowed->cpus[i], error))
            return false;
    return true;
}

bool job_check_routes(const struct fio_job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    if (job->copy == 0 && !check_cpus(spec, error))
        return blame_job(job, error);
    if (spec->zonemode == ZONES_ZBD && spec->rw.does[DIRECTION_TRIM]) {
        error_set(error, STATUS_INVALID, "unsupported",
                  "trims are not supported with zonemode=zbd");
        return blame_job(job, error);
    }
    for (uint32_t i = 0; i < job->extent_count && !spec->create_only; i++) {
        const struct extent *extent = &job->extents[i];
        struct route route;
        if (extent->file->target &&
            ((is_passthrough(spec) && !check_passthrough(job, extent->file, error)) ||
             !find_route(job, extent->file, &route, error) || !check_depth(job, &route, error) ||
             !check_unzoned(spec, extent, error) || !check_scheduler(spec, extent->file, error) ||
             !check_alignment(spec, extent, &route, error)))
            return blame_job(job, error);
    }
    return true;
}

static bool is_dev_null(const struct route *route, uint64_t offset, uint64_t length)
{
    (void)offset, (void)length;
    return route->target->kind == TARGET_MEMORY && route->descriptor > 0;
}

/* No consent is needed to write where nothing is kept. */
static bool open_dev_null(struct route *route, struct error *error)
{
    struct stat status;
    route->descriptor = open("/dev/null", O_WRONLY | O_CLOEXEC);
    route->may_write = is_dev_null;
    return (route->descriptor > 0 && fstat(route->descriptor, &status) == 0 &&
            S_ISCHR(status.st_mode)) ||
           fail(error, STATUS_UNAVAILABLE, "path", "/dev/null cannot be written, or is no device");
}

static bool open_descriptor(const struct job_spec *spec, struct route *route, struct error *error)
{
    static const int sync_flags[] = {[WRITE_SYNC] = O_SYNC, [WRITE_DSYNC] = O_DSYNC};
    struct descriptors both;
    if (route->consent ? !consent_reopen(route->consent, sync_flags[spec->sync], &both, error)
                       : !target_open_descriptors(route->target, O_RDONLY, &both, error))
        return false;
    int *wanted = route->traits.cached ? &both.cached : &both.direct;
    route->descriptor = *wanted;
    *wanted = -1;
    descriptors_close(&both);
    if (route->descriptor < 0)
        return fail(error, STATUS_UNAVAILABLE, "limit", "cannot open %s once more: raise ulimit -n",
                    route->target->path);
    const bool random =
        spec->fadvise_hint == HINT_BY_PATTERN ? spec->rw.random : spec->fadvise_hint == HINT_RANDOM;
    if (spec->fadvise_hint != HINT_NONE)
        os_advise(route->descriptor, random ? ADVISE_RANDOM : ADVISE_SEQUENTIAL);
    return true;
}

struct route *job_open_routes(const struct fio_job *job, bool times_submission, struct error *error)
{
    struct route *routes = must_allocate(job->extent_count, sizeof *routes);
    const bool opens = job_touches_files(job) && !is_passthrough(job->spec);
    for (uint32_t i = 0; i < job->extent_count; i++) {
        if (!find_route(job, job->extents[i].file, &routes[i], error) ||
            (job->spec->to_dev_null && !open_dev_null(&routes[i], error)) ||
            (opens && !open_descriptor(job->spec, &routes[i], error))) {
            job_close_routes(job, routes);
            blame_job(job, error);
            return NULL;
        }
        routes[i].times_submission = times_submission;
    }
    return routes;
}

void job_close_routes(const struct fio_job *job, struct route *routes)
{
    for (uint32_t i = 0; routes && i < job->extent_count; i++)
        if (routes[i].descriptor > 0)
            close(routes[i].descriptor);
    free(routes);
}
