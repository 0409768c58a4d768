/* readwrite and direct: one pread or pwrite at a time, through the page cache or past it. */
#include "backends/route.h"

#include <errno.h>
#include <stdlib.h>

#include "backends/descriptor.h"
#include "core/base/memory.h"
#include "drivers/os/os.h"

struct queue {
    int descriptor;
    struct request *waiting;
};

static bool readwrite_check(const struct route *route, struct backend_traits *traits,
                            struct error *error)
{
    return descriptor_check(route, true, 1, traits, error);
}

static bool direct_check(const struct route *route, struct backend_traits *traits,
                         struct error *error)
{
    return descriptor_check(route, false, 1, traits, error);
}

static struct queue *blocking_open(const struct queue_setup *setup, struct error *error)
{
    (void)error;
    struct queue *queue = must_allocate(1, sizeof *queue);
    queue->descriptor = descriptor_for(setup);
    return queue;
}

static void blocking_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    if (count > 0)
        queue->waiting = requests[0];
}

static int64_t perform(int descriptor, const struct request *request)
{
    uint8_t *const buffer = request->buffer + request->moved;
    const uint32_t length = request->length - request->moved;
    const uint64_t offset = request->offset + request->moved;
    if (request->op == OP_READ)
        return os_read_at(descriptor, buffer, length, offset);
    if (request->op == OP_WRITE)
        return os_write_at(descriptor, buffer, length, offset);
    if (request->op == OP_FLUSH)
        return os_flush(descriptor) == 0 ? 0 : -errno;
    return -EOPNOTSUPP;
}

static int32_t blocking_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    (void)wait_ns;
    struct request *request = queue->waiting;
    if (!request)
        return 0;
    queue->waiting = NULL;
    done[0] = request;
    request->outcome = perform(queue->descriptor, request);
    return 1;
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
