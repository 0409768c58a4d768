/* fio's splice and falloc engines: blocking, like readwrite, but by other system calls. */
#include "backends/route.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backends/blocking.h"
#include "backends/descriptor.h"
#include "core/base/memory.h"

struct queue {
    struct blocking_queue common;
    int pipe[2]; /* of splice; empty between calls */
};

static bool calls_check(const struct route *route, struct backend_traits *traits,
                        struct error *error)
{
    const bool ok = descriptor_check(route, descriptor_wants_cache(route), 1, traits, error);
    traits->can_discard = route->target->kind != TARGET_MEMORY;
    return ok;
}

static struct queue *calls_open(const struct queue_setup *setup, struct error *error)
{
    struct queue *queue = must_allocate(1, sizeof *queue);
    *queue = (struct queue){{setup->route, descriptor_for(setup)}, {-1, -1}};
    if (setup->route->backend != &splice_backend || pipe2(queue->pipe, O_CLOEXEC) == 0)
        return queue;
    error_set_errno(error, errno, "cannot make a pipe for splice");
    free(queue);
    return NULL;
}

/* A pipeful at most. The channel sends the rest, as after any short transfer. */
static int64_t splice_piece(const int pipe[2], int descriptor, const struct request *request)
{
    struct iovec piece = {request->buffer + request->moved, request->length - request->moved};
    loff_t offset = (loff_t)(request->offset + request->moved);
    const bool reads = request->op == OP_READ;
    const ssize_t held = reads ? splice(descriptor, &offset, pipe[1], NULL, piece.iov_len, 0)
                               : vmsplice(pipe[1], &piece, 1, 0);
    if (held <= 0)
        return held < 0 ? -errno : 0;
    const ssize_t written = reads ? 0 : splice(pipe[0], NULL, descriptor, &offset, (size_t)held, 0);
    const int64_t outcome = reads ? held : written < 0 ? -errno : written;
    /* What a write left in the pipe goes back where it came from. */
    const size_t gone = written > 0 ? (size_t)written : 0;
    piece = (struct iovec){(uint8_t *)piece.iov_base + gone, (size_t)held - gone};
    return piece.iov_len == 0 || vmsplice(pipe[0], &piece, 1, 0) >= 0 ? outcome : -errno;
}

static int64_t perform(struct queue *queue, const struct request *request)
{
    const int descriptor = request->via ? request->via->descriptor : queue->common.descriptor;
    if (queue->common.route->backend == &splice_backend && request->op <= OP_WRITE)
        return splice_piece(queue->pipe, descriptor, request);
    if (request->op != OP_WRITE)
        return descriptor_perform(queue->common.descriptor, queue->common.route, request);
    return fallocate(descriptor, 0, (off_t)request->offset, (off_t)request->length) == 0
               ? (int64_t)request->length
               : -errno;
}

static int32_t calls_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    (void)wait_ns;
    return blocking_reap_by(perform, queue, done);
}

static void calls_close(struct queue *queue)
{
    for (size_t i = 0; i < COUNT_OF(queue->pipe) && queue->pipe[i] >= 0; i++)
        close(queue->pipe[i]);
    free(queue);
}

const struct backend splice_backend = {
    "splice", calls_check, calls_open, blocking_submit, calls_reap, calls_close, NULL,
};

/* A write allocates its range, and a discard punches a hole there. */
const struct backend falloc_backend = {
    "falloc", calls_check, calls_open, blocking_submit, calls_reap, calls_close, NULL,
};
