/* Queued NVMe commands: io_uring passthrough on the ng node. */
#include <errno.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backends/raw/with-linux/async_transport.h"
#include "backends/with-liburing/ring.h"
#include "core/base/memory.h"
#include "drivers/commands/with-linux/wire.h"

#define RING_FLAGS (IORING_SETUP_SQE128 | IORING_SETUP_CQE32 | IORING_SETUP_SUBMIT_ALL)

struct transport_state {
    struct ring ring;
    bool has_ring;
    int descriptor;
    uint8_t *buffers; /* NULL unless each slot's is registered */
    size_t slot_bytes;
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
 * Linux 6.1 counts all of a registered buffer from a command's start on as that command's, which
 * slows it or fails it. So each slot's buffer is registered apart, and used only when it is filled.
 * Earlier releases, which lack DEFER_TASKRUN too, take no registered buffers for commands.
 */
static void register_slots(struct queue *queue, const struct queue_setup *setup)
{
    struct transport_state *state = queue->state;
    struct ring *ring = &state->ring;
    const size_t slot_bytes = setup->buffers_bytes / setup->depth;
    if (!ring->fixed_buffers || !(ring->uring.flags & IORING_SETUP_DEFER_TASKRUN))
        return;
    struct iovec *buffers = must_allocate(setup->depth, sizeof *buffers);
    for (uint32_t slot = 0; slot < setup->depth; slot++)
        buffers[slot] = (struct iovec){setup->buffers + slot * slot_bytes, slot_bytes};
    io_uring_unregister_buffers(&ring->uring);
    ring->fixed_buffers = io_uring_register_buffers(&ring->uring, buffers, setup->depth) == 0;
    free(buffers);
    state->buffers = ring->fixed_buffers ? setup->buffers : NULL;
    state->slot_bytes = slot_bytes;
}

static bool fills_registered_buffer(const struct transport_state *state, const struct slot *slot)
{
    return state->buffers && slot->command.data_bytes == state->slot_bytes &&
           slot->command.data == state->buffers + slot->request->slot * state->slot_bytes;
}

static bool open_ring(struct queue *queue, const struct queue_setup *setup, struct error *error)
{
    struct transport_state *state = queue->state = must_allocate(1, sizeof *state);
    state->descriptor = open_twin(&queue->path);
    if (state->descriptor < 0)
        return fail_errno(error, errno, "cannot open the ng node of %s", queue->path.target->path);
    state->has_ring = ring_open(&state->ring, setup, state->descriptor, RING_FLAGS, error);
    if (state->has_ring)
        register_slots(queue, setup);
    return state->has_ring;
}

static bool start(struct queue *queue, struct slot *slot)
{
    struct transport_state *state = queue->state;
    struct io_uring_sqe *entry = ring_entry(&state->ring);
    *entry = (struct io_uring_sqe){
        .opcode = IORING_OP_URING_CMD,
        .flags = state->ring.file_flags,
        .fd = state->ring.file,
        .cmd_op = NVME_URING_CMD_IO,
    };
    if (fills_registered_buffer(state, slot)) {
        entry->uring_cmd_flags = IORING_URING_CMD_FIXED;
        entry->buf_index = (uint16_t)slot->request->slot;
    }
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
    struct transport_state *state = queue->state;
    if (state->has_ring)
        ring_close(&state->ring);
    if (state->descriptor >= 0)
        close(state->descriptor);
    free(state);
}

const struct async_transport ng_transport = {
    .usable = usable,
    .open = open_ring,
    .start = start,
    .collect = collect,
    .close = close_ring,
};
