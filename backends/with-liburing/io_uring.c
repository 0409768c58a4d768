/* Reads and writes through io_uring: a batch and the wait for it in one system call. */
#include "backends/route.h"

#include <stdlib.h>

#include "backends/descriptor.h"
#include "backends/with-liburing/ring.h"
#include "core/base/memory.h"
#include "core/engine/workload.h"

struct queue {
    struct ring ring;
    uint8_t opcodes[OP_PING + 1];
};

static bool uring_check(const struct route *route, struct backend_traits *traits,
                        struct error *error)
{
    return descriptor_check(route, descriptor_wants_cache(route), DEPTH_LIMIT, traits, error) &&
           ring_check(0, error);
}

static struct queue *uring_open(const struct queue_setup *setup, struct error *error)
{
    struct queue *queue = must_allocate(1, sizeof *queue);
    if (!ring_open(&queue->ring, setup, descriptor_for(setup), 0, error)) {
        free(queue);
        return NULL;
    }
    const bool fixed = queue->ring.fixed_buffers;
    queue->opcodes[OP_READ] = fixed ? IORING_OP_READ_FIXED : IORING_OP_READ;
    queue->opcodes[OP_WRITE] = fixed ? IORING_OP_WRITE_FIXED : IORING_OP_WRITE;
    queue->opcodes[OP_FLUSH] = IORING_OP_FSYNC;
    queue->opcodes[OP_PING] = UINT8_MAX; /* there is none, and the kernel will say so */
    return queue;
}

static void uring_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct request *request = requests[i];
        struct io_uring_sqe *entry = ring_entry(&queue->ring);
        const bool flush = request->op == OP_FLUSH;
        io_uring_prep_rw(queue->opcodes[request->op], entry, queue->ring.file,
                         flush ? NULL : request->buffer + request->moved,
                         request->length - request->moved,
                         flush ? 0 : request->offset + request->moved);
        entry->fsync_flags = flush ? IORING_FSYNC_DATASYNC : 0;
        entry->flags = queue->ring.file_flags;
        io_uring_sqe_set_data(entry, request);
    }
}

static int32_t uring_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    return ring_reap(&queue->ring, wait_ns, done);
}

static void uring_close(struct queue *queue)
{
    ring_close(&queue->ring);
    free(queue);
}

const struct backend io_uring_backend = {
    "io_uring", uring_check, uring_open, uring_submit, uring_reap, uring_close, NULL,
};
