/* Queued NVMe commands: io_uring passthrough on the ng node. */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <linux/nvme_ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backends/raw/with-linux/carrier.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "drivers/commands/with-linux/wire.h"

#define BIG_ENTRIES (IORING_SETUP_SQE128 | IORING_SETUP_CQE32)
#define PLAIN_RING (BIG_ENTRIES | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN)
#define TUNED_RING (PLAIN_RING | IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN)

struct carrier_state {
    struct io_uring ring;
    bool has_ring;
    int descriptor;
    uint8_t *buffers;
    size_t slot_bytes; /* of each slot's registered buffer; 0 if they are not registered */
};

static int open_twin(const struct passthrough *path)
{
    return raw_open_twin(path, path->consent ? O_RDWR : O_RDONLY);
}

/* Big entries and NVMe passthrough came to Linux together. */
static bool usable(const struct passthrough *path)
{
    const int descriptor = open_twin(path);
    if (descriptor < 0)
        return false;
    close(descriptor);
    struct io_uring ring;
    if (io_uring_queue_init(1, &ring, PLAIN_RING) < 0)
        return false;
    io_uring_queue_exit(&ring);
    return true;
}

/*
 * One buffer for each slot, and only small ones: Linux 6.1 counts all the pages up to the end of a
 * registered buffer against the controller's limit. Unregistered buffers work too, a little slower.
 */
static void register_buffers(struct queue *queue, const struct queue_setup *setup)
{
    struct carrier_state *state = queue->state;
    const size_t slot_bytes = setup->buffers_bytes / setup->depth;
    if (slot_bytes + queue->path.page_bytes > queue->path.scatter_bytes)
        return;
    struct iovec *buffers = must_allocate(setup->depth, sizeof *buffers);
    for (uint32_t slot = 0; slot < setup->depth; slot++)
        buffers[slot] = (struct iovec){setup->buffers + slot * slot_bytes, slot_bytes};
    if (io_uring_register_buffers(&state->ring, buffers, setup->depth) == 0) {
        state->buffers = setup->buffers;
        state->slot_bytes = slot_bytes;
    }
    free(buffers);
}

static bool open_ring(struct queue *queue, const struct queue_setup *setup, struct error *error)
{
    const char *name = queue->path.target->path;
    struct carrier_state *state = queue->state = must_allocate(1, sizeof *state);
    state->descriptor = open_twin(&queue->path);
    if (state->descriptor < 0)
        return fail_errno(error, errno, "cannot open the ng node of %s", name);

    int result = io_uring_queue_init(setup->depth, &state->ring, TUNED_RING);
    const bool tuned = result == 0;
    if (result == -EINVAL)
        result = io_uring_queue_init(setup->depth, &state->ring, PLAIN_RING);
    state->has_ring = result == 0;
    if (result == 0)
        result = io_uring_register_files(&state->ring, &state->descriptor, 1);
    if (result < 0)
        return fail_errno(error, -result, "cannot set up an io_uring of depth %u for %s",
                          setup->depth, name);

    /* Commands could first use registered buffers in the release that brought the tuned ring. */
    if (tuned)
        register_buffers(queue, setup);
    return true;
}

static bool is_registered(const struct carrier_state *state, const struct slot *slot)
{
    const uintptr_t own = (uintptr_t)state->buffers + slot->request->slot * state->slot_bytes;
    const uintptr_t data = (uintptr_t)slot->command.data;
    return state->slot_bytes && data >= own &&
           data + slot->command.data_bytes <= own + state->slot_bytes;
}

static bool start(struct queue *queue, struct slot *slot)
{
    struct carrier_state *state = queue->state;
    struct io_uring_sqe *entry = io_uring_get_sqe(&state->ring);
    if (!entry) {
        slot->reply = (struct reply){.refusal = EAGAIN};
        return false;
    }
    *entry = (struct io_uring_sqe){
        .opcode = IORING_OP_URING_CMD,
        .flags = IOSQE_FIXED_FILE,
        .cmd_op = NVME_URING_CMD_IO,
        .user_data = slot->request->slot,
    };
    if (is_registered(state, slot)) {
        entry->uring_cmd_flags = IORING_URING_CMD_FIXED;
        entry->buf_index = (uint16_t)slot->request->slot;
    }
    const struct nvme_uring_cmd command = {NVME_FIELDS_OF(&slot->command)};
    memcpy((uint8_t *)entry + offsetof(struct io_uring_sqe, cmd), &command, sizeof command);
    return true;
}

static int enter(struct io_uring *ring, uint64_t wait_ns)
{
    if (wait_ns == WAIT_FOREVER)
        return io_uring_submit_and_wait(ring, 1);
    if (wait_ns == 0)
        return io_uring_submit_and_get_events(ring);
    struct __kernel_timespec limit = {(int64_t)(wait_ns / NS_PER_S), (int64_t)(wait_ns % NS_PER_S)};
    struct io_uring_cqe *first = NULL;
    return io_uring_submit_and_wait_timeout(ring, &first, 1, &limit, NULL);
}

static int collect(struct queue *queue, uint64_t wait_ns)
{
    struct io_uring *ring = &queue->state->ring;
    const int result = enter(ring, wait_ns);
    struct io_uring_cqe *completion = NULL;
    unsigned head = 0, seen = 0;
    io_uring_for_each_cqe(ring, head, completion)
    {
        struct slot *slot = &queue->slots[completion->user_data];
        nvme_take_reply(completion->res, &slot->reply);
        raw_arrive(queue, slot);
        seen++;
    }
    io_uring_cq_advance(ring, seen);
    const bool passing =
        result == -ETIME || result == -EINTR || result == -EAGAIN || result == -EBUSY;
    return result >= 0 || passing ? 0 : result;
}

static void close_ring(struct queue *queue)
{
    struct carrier_state *state = queue->state;
    if (state->has_ring)
        io_uring_queue_exit(&state->ring);
    if (state->descriptor >= 0)
        close(state->descriptor);
    free(state);
}

const struct carrier ring_carrier = {
    .usable = usable,
    .open = open_ring,
    .start = start,
    .collect = collect,
    .close = close_ring,
};
