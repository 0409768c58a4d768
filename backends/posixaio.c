/* POSIX asynchronous I/O: the kernel's own queue on the BSDs and macOS, libc's threads on Linux. */
#include "backends/route.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backends/descriptor.h"
#include "core/base/clock.h"
#include "core/base/memory.h"

struct slot {
    struct aiocb block;
    struct request *request;
};

struct queue {
    const struct route *route;
    int descriptor;
    uint32_t staged_count, started_count;
    struct slot *slots;
    struct request **staged;
    const struct aiocb **started; /* oldest first; each begins its slot */
};

static bool posixaio_check(const struct route *route, struct backend_traits *traits,
                           struct error *error)
{
    const bool ok =
        descriptor_check(route, descriptor_wants_cache(route), DEPTH_LIMIT, traits, error);
    traits->can_fua = false;
    return ok;
}

static struct queue *posixaio_open(const struct queue_setup *setup, struct error *error)
{
    (void)error;
    if (!posixaio_is_native && setup->depth > 1 && setup->fallback)
        *setup->fallback = "on Linux posixaio is no queue of the kernel's: glibc sends a file one "
                           "request at a time, and the rest wait. Use libaio or io_uring for depth";
    struct queue *queue = must_allocate(1, sizeof *queue);
    *queue = (struct queue){
        .route = setup->route,
        .descriptor = descriptor_for(setup),
        .slots = must_allocate(setup->depth, sizeof *queue->slots),
        .staged = must_allocate(setup->depth, sizeof *queue->staged),
        .started = must_allocate(setup->depth, sizeof *queue->started),
    };
    return queue;
}

static void posixaio_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    memcpy(queue->staged + queue->staged_count, requests, count * sizeof *requests);
    queue->staged_count += count;
}

/* Off Linux, aio_fsync may leave the disk's cache as it is. */
static bool takes_blocking_call(const struct request *request)
{
    return request->op == OP_FLUSH
               ? posixaio_is_native
               : request->op > OP_WRITE || (request->op == OP_WRITE && request->fua);
}

/* 0 or -errno. */
static int start_one(struct queue *queue, struct request *request)
{
    struct slot *slot = &queue->slots[request->slot];
    struct aiocb *block = &slot->block;
    *slot = (struct slot){.request = request};
    block->aio_fildes = request->via ? request->via->descriptor : queue->descriptor;
    block->aio_buf = request->buffer + request->moved;
    block->aio_nbytes = request->length - request->moved;
    block->aio_offset = (off_t)(request->offset + request->moved);
    block->aio_sigevent.sigev_notify = SIGEV_NONE;
    if ((request->op == OP_READ    ? aio_read(block)
         : request->op == OP_WRITE ? aio_write(block)
                                   : aio_fsync(request->with_metadata ? O_SYNC : O_DSYNC, block)))
        return -errno;
    queue->started[queue->started_count++] = block;
    return 0;
}

/*
 * Those that are over at once go in `done`, or without it stay staged. So do those past the
 * system's limit, which on macOS is 16 for a process, until others have finished.
 */
static uint32_t commit(struct queue *queue, struct request **done)
{
    uint32_t sent = 0, over = 0;
    for (; sent < queue->staged_count; sent++) {
        struct request *request = queue->staged[sent];
        const int refusal = takes_blocking_call(request) ? -ENOSYS : start_one(queue, request);
        if (refusal == 0)
            continue;
        if (!done || (refusal == -EAGAIN && queue->started_count > 0))
            break;
        request->outcome = takes_blocking_call(request) || refusal == -EAGAIN
                               ? descriptor_perform(queue->descriptor, queue->route, request)
                               : refusal;
        done[over++] = request;
    }
    queue->staged_count -= sent;
    memmove(queue->staged, queue->staged + sent, queue->staged_count * sizeof *queue->staged);
    return over;
}

static void posixaio_start(struct queue *queue)
{
    commit(queue, NULL);
}

static uint32_t take_finished(struct queue *queue, struct request **done)
{
    uint32_t count = 0, kept = 0;
    for (uint32_t i = 0; i < queue->started_count; i++) {
        struct slot *slot = (struct slot *)queue->started[i];
        const int number = aio_error(&slot->block);
        if (number == EINPROGRESS) {
            queue->started[kept++] = &slot->block;
            continue;
        }
        const int64_t failure = number > 0 ? -number : -errno;
        const ssize_t moved = aio_return(&slot->block);
        slot->request->outcome = number ? failure : moved;
        done[count++] = slot->request;
    }
    queue->started_count = kept;
    return count;
}

static int32_t posixaio_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    uint32_t count = commit(queue, done);
    count += take_finished(queue, done + count);
    if (count > 0 || queue->started_count == 0 || queue->route->spins)
        return (int32_t)count;
    const struct timespec limit = timespec_of(wait_ns);
    if (aio_suspend(queue->started, (int)queue->started_count,
                    wait_ns == WAIT_FOREVER ? NULL : &limit) != 0 &&
        errno != EAGAIN && errno != EINTR)
        return -errno;
    return (int32_t)take_finished(queue, done);
}

static void posixaio_close(struct queue *queue)
{
    if (queue->started_count == 0) /* or the system still holds them */
        free(queue->slots);
    free(queue->started);
    free(queue->staged);
    free(queue);
}

const struct backend posixaio_backend = {
    "posixaio",    posixaio_check, posixaio_open, posixaio_submit,
    posixaio_reap, posixaio_close, NULL,          posixaio_start,
};
