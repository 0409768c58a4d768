/* Queued NVMe commands: io_uring passthrough on the ng node. */
#include <errno.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backends/raw/with-linux/carrier.h"
#include "backends/with-liburing/ring.h"
#include "core/base/memory.h"
#include "drivers/commands/with-linux/wire.h"

#define RING_FLAGS (IORING_SETUP_SQE128 | IORING_SETUP_CQE32 | IORING_SETUP_SUBMIT_ALL)

struct carrier_state {
    struct ring ring;
    bool has_ring;
    int descriptor;
    uint32_t command_flags;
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
    struct error unheeded;
    return ring_check(RING_FLAGS, &unheeded);
}

/*
 * Commands could first use a registered buffer in Linux 6.1, which also brought DEFER_TASKRUN.
 * That release counts all of the buffer's pages against the controller's limit.
 */
static bool can_use_fixed_buffers(const struct queue *queue, const struct queue_setup *setup)
{
    const struct ring *ring = &queue->state->ring;
    return ring->fixed_buffers && ring->uring.flags & IORING_SETUP_DEFER_TASKRUN &&
           setup->buffers_bytes <= queue->path.scatter_bytes;
}

static bool open_ring(struct queue *queue, const struct queue_setup *setup, struct error *error)
{
    struct carrier_state *state = queue->state = must_allocate(1, sizeof *state);
    state->descriptor = open_twin(&queue->path);
    if (state->descriptor < 0)
        return fail_errno(error, errno, "cannot open the ng node of %s", queue->path.target->path);
    state->has_ring = ring_open(&state->ring, setup, state->descriptor, RING_FLAGS, error);
    if (state->has_ring && can_use_fixed_buffers(queue, setup))
        state->command_flags = IORING_URING_CMD_FIXED;
    return state->has_ring;
}

static bool start(struct queue *queue, struct slot *slot)
{
    struct carrier_state *state = queue->state;
    /* Never NULL: the ring has an entry for each slot. */
    struct io_uring_sqe *entry = io_uring_get_sqe(&state->ring.uring);
    *entry = (struct io_uring_sqe){
        .opcode = IORING_OP_URING_CMD,
        .flags = state->ring.file_flags,
        .fd = state->ring.file,
        .cmd_op = NVME_URING_CMD_IO,
        .uring_cmd_flags = slot->command.data_bytes ? state->command_flags : 0,
    };
    io_uring_sqe_set_data(entry, slot->request);
    const struct nvme_uring_cmd command = {NVME_FIELDS_OF(&slot->command)};
    memcpy((uint8_t *)entry + offsetof(struct io_uring_sqe, cmd), &command, sizeof command);
    return true;
}

/* The ring lists each request just where raw_arrive will, with the device's status as outcome. */
static int collect(struct queue *queue, uint64_t wait_ns)
{
    struct request **answered = queue->done + queue->done_count;
    const int32_t count = ring_reap(&queue->state->ring, wait_ns, answered);
    for (int32_t i = 0; i < count; i++) {
        struct slot *slot = &queue->slots[answered[i]->slot];
        nvme_take_reply((int)answered[i]->outcome, &slot->reply);
        raw_arrive(queue, slot);
    }
    return count < 0 ? count : 0;
}

static void close_ring(struct queue *queue)
{
    struct carrier_state *state = queue->state;
    if (state->has_ring)
        ring_close(&state->ring);
    if (state->descriptor >= 0)
        close(state->descriptor);
    free(state);
}

const struct carrier ng_carrier = {
    .usable = usable,
    .open = open_ring,
    .start = start,
    .collect = collect,
    .close = close_ring,
};
