#include "backends/route.h"

#include "core/base/memory.h"
#include "drivers/guard/guard.h"

static const struct backend *const backends[] = {
    &readwrite_backend, &direct_backend, &libaio_backend, &io_uring_backend,
    &posixaio_backend,  &raw_backend,    &null_backend,
};

const struct backend *backend_at(size_t index)
{
    return index < COUNT_OF(backends) ? backends[index] : NULL;
}

static bool may_write(const struct route *route, uint64_t offset, uint64_t length)
{
    return route->traits.no_io || consent_covers(route->consent, route->target, offset, length);
}

bool route_through(struct route *route, const struct backend *backend, struct error *error)
{
    if (backend->missing)
        return fail_advising(error, ". Use another {backend}, or build it again",
                             STATUS_UNAVAILABLE, "backend",
                             "this strata was built without the %s backend, which needs %s",
                             backend->name, backend->missing);
    route->backend = backend;
    route->may_write = may_write;
    route->force_async = route->force_async && backend == &io_uring_backend;
    if (!backend->check(route, &route->traits, error))
        return false;
    route->traits.counted_twice =
        backend == &io_uring_backend && route->target->on_volume && !route->force_async;
    return true;
}

/*
 * io_uring first tries a request without waiting. A volume hands that on to a disk that may refuse,
 * and RAID5 then crawls. libaio makes no such try, but while it waits for room at one disk the
 * others idle. So where queues are short, io_uring's own threads do the waiting.
 */
static const struct backend *ranked(const struct route *route, size_t rank)
{
    static const struct backend *const fastest_first[] = {
        &io_uring_backend, &libaio_backend, &direct_backend, &readwrite_backend, NULL};
    const bool libaio_first =
        route->target->on_volume && !route->target->shallow && !route->buffered;
    return fastest_first[libaio_first && rank < 2 ? 1 - rank : rank];
}

bool route_auto(struct route *route, struct result *result, struct error *error)
{
    if (route->poll)
        return route_through(route, &io_uring_backend, error);
    if (route->target->kind == TARGET_MEMORY)
        return route_through(route, &readwrite_backend, error);
    if (route->target->passthrough_only)
        return route_through(route, &raw_backend, error);
    struct error first = {0};
    for (size_t i = 0; ranked(route, i); i++) {
        const struct backend *backend = ranked(route, i);
        route->force_async =
            backend == &io_uring_backend && route->target->on_volume && !route->buffered;
        if (backend->missing || (backend == &direct_backend && route->buffered))
            continue;
        if (route_through(route, backend, first.code ? error : &first)) {
            if (first.code && route->target->read_only.direct < 0)
                result_warn_about(result, route->target->index, "fallback",
                                  "using the %s backend, as it allows no uncached I/O",
                                  backend->name);
            else if (first.code)
                result_warn(result, "fallback", "using another backend, as %s", first.message);
            return true;
        }
    }
    return false;
}

void route_suit(struct job *job)
{
    const struct route *route = &job->route;
    struct job blocking = *job;
    struct error unheeded;
    const bool lone = job->workload.depth == 1 && !route->poll && route->traits.max_depth > 1;
    if ((lone || !job_is_carried(job)) && !route->target->passthrough_only &&
        route_through(&blocking.route, route->traits.cached ? &readwrite_backend : &direct_backend,
                      &unheeded) &&
        job_is_carried(&blocking))
        *job = blocking;
}
