/* The list of backends, and choosing one for a target. */
#ifndef STRATA_BACKENDS_ROUTE_H
#define STRATA_BACKENDS_ROUTE_H

#include "core/engine/workload.h"
#include "core/result/result.h"

extern const struct backend readwrite_backend, direct_backend, libaio_backend, io_uring_backend,
    posixaio_backend, raw_backend, null_backend;

/* For fio's jobs only, and so not in the list. */
extern const struct backend mapped_backend, splice_backend, falloc_backend;

/* Whether the kernel has a queue for it. On Linux the C library makes do with threads. */
extern const bool posixaio_is_native;

const struct backend *backend_at(size_t index); /* NULL past the last */

/* Completes a route whose target, and perhaps consent and buffered, are set. */
bool route_through(struct route *route, const struct backend *backend, struct error *error);

/*
 * As route_through, with the fastest uncached backend that works. A step down is warned of in
 * `result`, as "fallback". Check traits.cached if the page cache will not do.
 */
bool route_auto(struct route *route, struct result *result, struct error *error);

/*
 * After route_auto, once the workload is known. Plain calls are quickest for one request at a time,
 * and carry what the queues do not.
 */
void route_suit(struct job *job);

#endif
