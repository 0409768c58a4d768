/* Requests through io_uring: a batch and the wait for it in one system call. */
#include "backends/route.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "backends/descriptor.h"
#include "backends/with-liburing/ring.h"
#include "backends/with-linux/write_flags.h"
#include "core/base/memory.h"
#include "core/engine/scatter.h"
#include "drivers/graph/graph.h"
#include "drivers/os/sysfs.h"

/* By number, since older headers do not name them. */
enum { URING_CMD = 46, THIRD_ADDRESS_AT = 48, FEATURE_OF_5_17 = 1 << 12 };
#define DISCARD_COMMAND _IO(0x12, 0)

struct queue {
    struct ring ring;
    const struct route *route;
    int descriptor;
    uint8_t entry_flags;
    uint8_t opcodes[OPERATION_COUNT]; /* a NOP stands in for what takes a blocking call */
    uint32_t others;                  /* in flight, that are neither reads nor writes */
};

/* A multipath NVMe namespace says that it has them, whatever its paths have. */
static bool has_poll_queues(const struct graph *graph)
{
    EACH_NODE (device, graph->devices)
        if (sysfs_number(device->whole->sysfs, "queue/io_poll", 0) != 1)
            return false;
    return graph->devices.count > 0;
}

/* Without poll queues the ring is set up all the same, and some kernels quietly use interrupts. */
static bool check_polling(const struct route *route, struct error *error)
{
    if (!(route->poll & POLL_COMPLETION))
        return true;
    if (descriptor_wants_cache(route))
        return fail_usage(error, "completions can be polled only past the page cache");
    return has_poll_queues(target_graph(route->target)) ||
           fail(error, STATUS_UNAVAILABLE, "backend",
                "%s has no poll queues, so its completions cannot be polled. For NVMe, load the "
                "driver with nvme.poll_queues=N",
                route->target->path);
}

static void prepare_discard(struct io_uring_sqe *entry, int file, uint64_t offset, uint64_t length)
{
    const uint32_t command = DISCARD_COMMAND;
    memset(entry, 0, sizeof *entry);
    entry->opcode = URING_CMD;
    entry->fd = file;
    entry->addr = offset;
    memcpy(&entry->off, &command, sizeof command);
    memcpy((char *)entry + THIRD_ADDRESS_AT, &length, sizeof length);
}

/* Of no bytes, on a descriptor that cannot write: only a kernel that knows the command says so. */
static bool queues_discards(const struct target *target)
{
    struct io_uring uring;
    struct io_uring_cqe *completion;
    if (io_uring_queue_init(1, &uring, 0) != 0)
        return false;
    struct io_uring_sqe *entry = io_uring_get_sqe(&uring);
    if (entry)
        prepare_discard(entry, target->read_only.cached, 0, 0);
    const bool known = io_uring_submit(&uring) == 1 &&
                       io_uring_wait_cqe(&uring, &completion) == 0 && completion->res == -EBADF;
    io_uring_queue_exit(&uring);
    return known;
}

/* A ring can punch holes in a file and zero a disk. It can discard on one since Linux 6.12. */
static bool uring_check(const struct route *route, struct backend_traits *traits,
                        struct error *error)
{
    if (!descriptor_check(route, descriptor_wants_cache(route), DEPTH_LIMIT, traits, error) ||
        !check_polling(route, error))
        return false;
    traits->can_poll = traits->can_scatter = true;
    traits->can_zero = route->target->kind != TARGET_MEMORY && !(route->poll & POLL_COMPLETION);
    traits->can_discard = traits->can_zero && route->target->kind != TARGET_DISK;
    if (traits->can_zero && !traits->can_discard && queues_discards(route->target)) {
        traits->can_discard = true;
        traits->serial_discards = false;
    }
    return ring_check(ring_poll_flags(route), error);
}

/*
 * Before Linux 5.17, a request that must not wait may be split, refused midway and sent again
 * whole, so that the disk does part of it twice. Later kernels leave such a request to a thread
 * themselves.
 */
static bool repeats_parts(const struct ring *ring, const struct queue_setup *setup)
{
    const struct node *device = target_graph(setup->route->target)->block;
    return !(ring->uring.features & FEATURE_OF_5_17) && !setup->route->traits.cached &&
           !setup->route->poll && device &&
           setup->buffers_bytes / setup->depth > device->whole->queue.max_request_bytes;
}

static struct queue *uring_open(const struct queue_setup *setup, struct error *error)
{
    const struct route *route = setup->route;
    struct queue *queue = must_allocate(1, sizeof *queue);
    queue->route = route;
    queue->descriptor = descriptor_for(setup);
    if (!ring_open(&queue->ring, setup, queue->descriptor, ring_poll_flags(route), error)) {
        free(queue);
        return NULL;
    }
    const bool fixed = queue->ring.fixed_buffers;
    queue->entry_flags =
        queue->ring.file_flags |
        (route->force_async || repeats_parts(&queue->ring, setup) ? IOSQE_ASYNC : 0);
    queue->opcodes[OP_READ] = fixed ? IORING_OP_READ_FIXED : IORING_OP_READ;
    queue->opcodes[OP_WRITE] = fixed ? IORING_OP_WRITE_FIXED : IORING_OP_WRITE;
    queue->opcodes[OP_FLUSH] = route->poll & POLL_COMPLETION ? IORING_OP_NOP : IORING_OP_FSYNC;
    queue->opcodes[OP_DISCARD] = !route->traits.can_discard      ? IORING_OP_NOP
                                 : route->traits.serial_discards ? IORING_OP_FALLOCATE
                                                                 : URING_CMD;
    queue->opcodes[OP_ZERO] = route->traits.can_zero ? IORING_OP_FALLOCATE : IORING_OP_NOP;
    return queue;
}

static void prepare_other(struct queue *queue, struct io_uring_sqe *entry,
                          const struct request *request)
{
    const int mode = request->op == OP_DISCARD ? FALLOC_FL_PUNCH_HOLE : FALLOC_FL_ZERO_RANGE;
    queue->others++;
    if (queue->opcodes[request->op] == IORING_OP_FSYNC)
        io_uring_prep_fsync(entry, queue->ring.file,
                            request->with_metadata ? 0 : IORING_FSYNC_DATASYNC);
    else if (queue->opcodes[request->op] == IORING_OP_FALLOCATE)
        io_uring_prep_fallocate(entry, queue->ring.file, mode | FALLOC_FL_KEEP_SIZE,
                                (off_t)request->offset, (off_t)request->length);
    else if (queue->opcodes[request->op] == URING_CMD)
        prepare_discard(entry, queue->ring.file, request->offset, request->length);
    else
        io_uring_prep_nop(entry);
}

static void uring_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct request *request = requests[i];
        struct io_uring_sqe *entry = ring_entry(&queue->ring);
        /* A volume may refuse for ever a request that must not wait, if no disk has room for it. */
        bool may_wait = request->retries > 0;
        if (request->op <= OP_WRITE) {
            io_uring_prep_rw(queue->opcodes[request->op], entry, queue->ring.file,
                             request->buffer + request->moved, request->length - request->moved,
                             request->offset + request->moved);
            if (__builtin_expect(request->scatter != NULL, 0))
                io_uring_prep_rw(request->op == OP_READ ? IORING_OP_READV : IORING_OP_WRITEV, entry,
                                 queue->ring.file, request->scatter->vectors,
                                 (uint32_t)scatter_vectors(request),
                                 request->offset + request->moved);
            entry->rw_flags = descriptor_write_flags(queue->route, request);
        } else {
            prepare_other(queue, entry, request);
            /* Linux 6.12 retries a discard that found no room from this entry, which is by then
             * another request's. One that may wait is copied, and needs no retry. */
            may_wait |= entry->opcode == URING_CMD;
        }
        entry->flags = queue->entry_flags | (may_wait ? IOSQE_ASYNC : 0);
        if (request->via) {
            entry->fd = request->via->descriptor;
            entry->flags &= (uint8_t)~IOSQE_FIXED_FILE;
        }
        io_uring_sqe_set_data(entry, request);
    }
}

static void uring_start(struct queue *queue)
{
    io_uring_submit(&queue->ring.uring);
}

static int32_t uring_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    const int32_t count = ring_reap(&queue->ring, wait_ns, done);
    for (int32_t i = 0; queue->others > 0 && i < count; i++) {
        struct request *request = done[i];
        if (request->op <= OP_WRITE)
            continue;
        queue->others--;
        if (queue->opcodes[request->op] == IORING_OP_NOP)
            request->outcome = descriptor_perform(queue->descriptor, queue->route, request);
        else if (request->outcome == 0)
            request->outcome = request->length;
    }
    return count;
}

static void uring_close(struct queue *queue)
{
    ring_close(&queue->ring);
    free(queue);
}

const struct backend io_uring_backend = {
    "io_uring", uring_check, uring_open, uring_submit, uring_reap, uring_close, NULL, uring_start,
};
