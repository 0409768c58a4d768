/* Completes every request at once and touches nothing: what is left is strata's own cost. */
#include "backends/route.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/workload.h"

struct queue {
    uint32_t count;
    struct request *waiting[];
};

static bool null_check(const struct route *route, struct backend_traits *traits,
                       struct error *error)
{
    (void)route;
    (void)error;
    *traits = (struct backend_traits){.max_depth = DEPTH_LIMIT,
                                      .alignment_bytes = 1,
                                      .no_io = true,
                                      .can_fua = true,
                                      .can_discard = true,
                                      .can_zero = true};
    return true;
}

static struct queue *null_open(const struct queue_setup *setup, struct error *error)
{
    (void)error;
    return must_allocate(1, sizeof(struct queue) + setup->depth * sizeof(struct request *));
}

static void null_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        requests[i]->outcome = requests[i]->length;
        queue->waiting[queue->count++] = requests[i];
    }
}

static int32_t null_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    (void)wait_ns;
    const uint32_t count = queue->count;
    memcpy(done, queue->waiting, count * sizeof *done);
    queue->count = 0;
    return (int32_t)count;
}

static void null_close(struct queue *queue)
{
    free(queue);
}

const struct backend null_backend = {
    "null", null_check, null_open, null_submit, null_reap, null_close, NULL,
};
