/* readwrite and direct: one pread or pwrite at a time, through the page cache or past it. */
#include "backends/blocking.h"

#include <stdlib.h>

#include "backends/descriptor.h"
#include "backends/route.h"
#include "core/base/memory.h"

struct queue {
    struct blocking_queue common;
};

static bool blocking_check(const struct route *route, bool cached, struct backend_traits *traits,
                           struct error *error)
{
    const bool ok = descriptor_check(route, cached, 1, traits, error);
    traits->can_discard = traits->can_zero =
        descriptor_can_modify && route->target->kind != TARGET_MEMORY;
    traits->can_scatter = descriptor_can_modify;
    return ok;
}

static bool readwrite_check(const struct route *route, struct backend_traits *traits,
                            struct error *error)
{
    return blocking_check(route, true, traits, error);
}

static bool direct_check(const struct route *route, struct backend_traits *traits,
                         struct error *error)
{
    return blocking_check(route, false, traits, error);
}

static struct queue *blocking_open(const struct queue_setup *setup, struct error *error)
{
    (void)error;
    struct queue *queue = must_allocate(1, sizeof *queue);
    queue->common = (struct blocking_queue){setup->route, descriptor_for(setup)};
    return queue;
}

void blocking_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    if (count > 0)
        queue->common.waiting = requests[0];
}

static int64_t perform(struct queue *queue, const struct request *request)
{
    return descriptor_perform(queue->common.descriptor, queue->common.route, request);
}

static int32_t blocking_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    (void)wait_ns;
    return blocking_reap_by(perform, queue, done);
}

static void blocking_close(struct queue *queue)
{
    free(queue);
}

const struct backend readwrite_backend = {
    "readwrite",   readwrite_check, blocking_open, blocking_submit,
    blocking_reap, blocking_close,  NULL,
};

const struct backend direct_backend = {
    "direct", direct_check, blocking_open, blocking_submit, blocking_reap, blocking_close, NULL,
};
