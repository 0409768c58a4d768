/* Linux's native asynchronous I/O. Without O_DIRECT it does the whole transfer inside io_submit. */
#include "backends/route.h"

#include <errno.h>
#include <libaio.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backends/descriptor.h"
#include "backends/with-linux/write_flags.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/engine/scatter.h"
#include "core/engine/workload.h"

#define RING_MAGIC 0xa10a10a1
#define SPARES_LIMIT 16

/* What an io_context_t points at. Taking completions from it saves a system call. */
struct completion_ring {
    uint32_t id, size;
    _Atomic uint32_t head, tail;
    uint32_t magic, compatible, incompatible, header_bytes;
    struct io_event events[];
};

struct queue {
    io_context_t context;
    struct completion_ring *ring; /* NULL if its layout is not the known one */
    const struct route *route;
    int descriptor;
    uint32_t depth, staged_count, in_kernel;
    struct iocb *blocks; /* one for each slot */
    struct iocb **staged;
    struct io_event *events;
};

/*
 * Destroying a context takes tens of milliseconds, and the kernel destroys all that are left at
 * exit in the time of one. So idle ones are kept for the next queue.
 */
static struct {
    pthread_mutex_t lock;
    uint32_t count;
    struct spare {
        io_context_t context;
        uint32_t depth;
    } at[SPARES_LIMIT];
} spares = {PTHREAD_MUTEX_INITIALIZER};

static bool keep_spare(io_context_t context, uint32_t depth)
{
    pthread_mutex_lock(&spares.lock);
    const bool kept = spares.count < SPARES_LIMIT;
    if (kept)
        spares.at[spares.count++] = (struct spare){context, depth};
    pthread_mutex_unlock(&spares.lock);
    return kept;
}

/* Of that depth, or for 0 of any. NULL if there is none. */
static io_context_t take_spare(uint32_t depth)
{
    io_context_t context = NULL;
    pthread_mutex_lock(&spares.lock);
    for (uint32_t i = 0; i < spares.count && !context; i++) {
        if (depth == 0 || spares.at[i].depth == depth) {
            context = spares.at[i].context;
            spares.at[i] = spares.at[--spares.count];
        }
    }
    pthread_mutex_unlock(&spares.lock);
    return context;
}

static bool set_up_context(uint32_t depth, io_context_t *context, struct error *error)
{
    int outcome = (*context = take_spare(depth)) ? 0 : io_setup((int)depth, context);
    for (io_context_t spare; outcome == -EAGAIN && (spare = take_spare(0));) {
        io_destroy(spare);
        outcome = io_setup((int)depth, context);
    }
    if (outcome == -EAGAIN)
        return fail_advising(
            error, ". Raise fs.aio-max-nr with sysctl, or lower {depth} or {threads}",
            STATUS_UNAVAILABLE, "limit",
            "libaio cannot get %u more queue slots: the system's pool is used up", depth);
    return outcome == 0 ||
           fail_advising(error, ". Try {backend direct}", STATUS_UNAVAILABLE, "backend",
                         "libaio does not work here: %s", strerror(-outcome));
}

/* The trial context is kept too. */
static bool libaio_check(const struct route *route, struct backend_traits *traits,
                         struct error *error)
{
    static io_context_t trial;
    if (!descriptor_check(route, descriptor_wants_cache(route), DEPTH_LIMIT, traits, error))
        return false;
    traits->can_scatter = true;
    return trial || set_up_context(1, &trial, error);
}

static struct queue *libaio_open(const struct queue_setup *setup, struct error *error)
{
    io_context_t context;
    if (!set_up_context(setup->depth, &context, error))
        return NULL;
    struct completion_ring *ring = (struct completion_ring *)context;
    struct queue *queue = must_allocate(1, sizeof *queue);
    *queue = (struct queue){
        .context = context,
        .ring = ring && ring->magic == RING_MAGIC && ring->incompatible == 0 ? ring : NULL,
        .route = setup->route,
        .descriptor = descriptor_for(setup),
        .depth = setup->depth,
        .blocks = must_allocate(setup->depth, sizeof *queue->blocks),
        .staged = must_allocate(setup->depth, sizeof *queue->staged),
        .events = must_allocate(setup->depth, sizeof *queue->events),
    };
    return queue;
}

static void libaio_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    static const int16_t opcodes[] = {IO_CMD_PREAD, IO_CMD_PWRITE, IO_CMD_FDSYNC,
                                      IO_CMD_NOOP,  IO_CMD_NOOP,   IO_CMD_NOOP};
    for (uint32_t i = 0; i < count; i++) {
        struct request *request = requests[i];
        struct iocb *block = &queue->blocks[request->slot];
        const bool moves = request->op <= OP_WRITE;
        block->data = request;
        block->aio_lio_opcode = opcodes[request->op];
        if (request->op == OP_FLUSH && request->with_metadata)
            block->aio_lio_opcode = IO_CMD_FSYNC;
        block->aio_rw_flags = descriptor_write_flags(queue->route, request);
        block->aio_fildes = request->via ? request->via->descriptor : queue->descriptor;
        block->u.c.buf = moves ? request->buffer + request->moved : NULL;
        block->u.c.nbytes = moves ? request->length - request->moved : 0;
        block->u.c.offset = moves ? (int64_t)(request->offset + request->moved) : 0;
        if (__builtin_expect(request->scatter != NULL, 0) && moves) {
            block->aio_lio_opcode = request->op == OP_READ ? IO_CMD_PREADV : IO_CMD_PWRITEV;
            block->u.c.buf = request->scatter->vectors;
            block->u.c.nbytes = (unsigned long)scatter_vectors(request);
        }
        queue->staged[queue->staged_count++] = block;
    }
}

/*
 * io_submit may take only the first few. One that it refuses is put in `done` with its error,
 * unless a blocking call can do it: the kernel queues no discards, and before Linux 4.18 no
 * flushes. Without `done` it stays staged.
 */
static uint32_t commit(struct queue *queue, struct request **done)
{
    uint32_t sent = 0, refused = 0;
    while (sent < queue->staged_count) {
        const uint32_t batch = (uint32_t)min_u64(queue->staged_count - sent,
                                                 submit_limit(queue->route, queue->in_kernel));
        const int taken = io_submit(queue->context, batch, queue->staged + sent);
        if (taken > 0) {
            sent += (uint32_t)taken;
            queue->in_kernel += (uint32_t)taken;
        } else if (!done || (taken == -EAGAIN && queue->in_kernel > 0)) {
            break;
        } else {
            struct request *request = done[refused++] = queue->staged[sent++]->data;
            request->outcome = taken ? taken : -EAGAIN;
            if (taken == -EINVAL && request->op > OP_WRITE)
                request->outcome = descriptor_perform(queue->descriptor, queue->route, request);
        }
    }
    queue->staged_count -= sent;
    memmove(queue->staged, queue->staged + sent, queue->staged_count * sizeof *queue->staged);
    return refused;
}

static void libaio_start(struct queue *queue)
{
    commit(queue, NULL);
}

static struct request *completed(const struct io_event *event)
{
    struct request *request = event->data;
    request->outcome = (long)event->res; /* declared unsigned, but holds -errno */
    return request;
}

static uint32_t take_from_ring(struct completion_ring *ring, struct request **done)
{
    const uint32_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    uint32_t head = atomic_load_explicit(&ring->head, memory_order_relaxed), count = 0;
    for (; head != tail; head = head + 1 == ring->size ? 0 : head + 1)
        done[count++] = completed(&ring->events[head]);
    atomic_store_explicit(&ring->head, head, memory_order_release);
    return count;
}

static int32_t libaio_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    const uint32_t refused = commit(queue, done);
    if (refused > 0 || queue->in_kernel == 0)
        return (int32_t)refused;
    const struct route *route = queue->route;
    const uint32_t most = route->reap_most ? route->reap_most : queue->depth;
    int32_t count = queue->ring && route->reap_least <= 1 && most >= queue->depth
                        ? (int32_t)take_from_ring(queue->ring, done)
                        : 0;
    if (count == 0) {
        struct timespec limit = timespec_of(wait_ns);
        count = io_getevents(queue->context, reap_quorum(route, queue->in_kernel),
                             (long)min_u64(most, queue->depth), queue->events,
                             wait_ns == WAIT_FOREVER ? NULL : &limit);
        if (count < 0)
            return count == -EINTR ? 0 : count;
        for (int32_t i = 0; i < count; i++)
            done[i] = completed(&queue->events[i]);
    }
    queue->in_kernel -= (uint32_t)count;
    return count;
}

static void libaio_close(struct queue *queue)
{
    if (queue->in_kernel > 0 || !keep_spare(queue->context, queue->depth))
        io_destroy(queue->context); /* waits for what is in flight */
    free(queue->events);
    free(queue->staged);
    free(queue->blocks);
    free(queue);
}

const struct backend libaio_backend = {
    "libaio",    libaio_check, libaio_open, libaio_submit,
    libaio_reap, libaio_close, NULL,        libaio_start,
};
