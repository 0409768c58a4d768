/* Queued SCSI commands: write() a header to the sg node, and read() it back with the reply. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backends/raw/with-linux/async_transport.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "drivers/commands/with-linux/wire.h"

/*
 * A descriptor, or lane, holds SG_MAX_QUEUE commands but has a buffer for only one. For the others
 * the kernel allocates and clears at least 32 KiB each time. So slots share lanes only past this.
 */
#define PRIVATE_LANES 32

/* Without this, which glibc's header lacks, new commands overtake waiting ones. */
#define QUEUE_AT_TAIL 0x10

/* Even a read is sent by write(). What may be sent is passthrough_encode's affair. */
#define OPEN_FLAGS (O_RDWR | O_NONBLOCK)

struct transport_state {
    uint32_t lane_count, lane_mask;
    struct pollfd *lanes;
    uint32_t *in_flight; /* of each lane */
};

static bool usable(const struct passthrough *path)
{
    const int descriptor = raw_open_twin(path, OPEN_FLAGS);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}

static bool open_lanes(struct queue *queue, const struct queue_setup *setup, struct error *error)
{
    uint32_t wanted = 1; /* a power of two, for the mask in start */
    while (wanted < min_u64(setup->depth, PRIVATE_LANES) || wanted * SG_MAX_QUEUE < setup->depth)
        wanted *= 2;
    const int buffer_bytes =
        (int)min_u64(setup->buffers_bytes / setup->depth, queue->path.split_bytes);
    struct transport_state *state = queue->state = must_allocate(1, sizeof *state);
    state->lane_mask = wanted - 1;
    state->lanes = must_allocate(wanted, sizeof *state->lanes);
    state->in_flight = must_allocate(wanted, sizeof *state->in_flight);
    while (state->lane_count < min_u64(wanted, setup->depth)) {
        const int descriptor = raw_open_twin(&queue->path, OPEN_FLAGS);
        if (descriptor < 0)
            return fail_errno(error, errno,
                              "cannot open the sg node of %s as often as depth %u needs",
                              queue->path.target->path, setup->depth);
        ioctl(descriptor, SG_SET_RESERVED_SIZE, &buffer_bytes); /* a failure only costs speed */
        state->lanes[state->lane_count++] = (struct pollfd){.fd = descriptor, .events = POLLIN};
    }
    return true;
}

static bool start(struct queue *queue, struct slot *slot)
{
    const uint32_t lane = slot->request->slot & queue->state->lane_mask;
    struct sg_io_hdr header = sg_header_for(&slot->command, &slot->reply);
    header.flags = QUEUE_AT_TAIL | SG_FLAG_DIRECT_IO; /* sg copies unless its allow_dio is set */
    header.usr_ptr = slot;
    if (write(queue->state->lanes[lane].fd, &header, sizeof header) < 0) {
        slot->reply = (struct reply){.refusal = errno};
        return false;
    }
    queue->state->in_flight[lane]++;
    return true;
}

static int drain_lane(struct queue *queue, uint32_t lane)
{
    struct transport_state *state = queue->state;
    while (state->in_flight[lane] > 0) {
        struct sg_io_hdr header = {.interface_id = 'S', .pack_id = -1};
        if (read(state->lanes[lane].fd, &header, sizeof header) < 0) {
            if (errno != EAGAIN)
                return errno == EINTR ? 0 : -errno;
            return state->lanes[lane].revents & (POLLHUP | POLLERR) ? -ENODEV : 0;
        }
        struct slot *slot = header.usr_ptr;
        sg_take_reply(&header, &slot->reply);
        state->in_flight[lane]--;
        raw_arrive(queue, slot);
    }
    return 0;
}

static int collect(struct queue *queue, uint64_t wait_ns)
{
    struct transport_state *state = queue->state;
    const struct timespec limit = timespec_of(wait_ns);
    if (ppoll(state->lanes, state->lane_count, wait_ns == WAIT_FOREVER ? NULL : &limit, NULL) < 0)
        return errno == EINTR ? 0 : -errno;
    int failure = 0;
    for (uint32_t lane = 0; lane < state->lane_count && !failure; lane++)
        if (state->lanes[lane].revents)
            failure = drain_lane(queue, lane);
    return failure;
}

static void close_lanes(struct queue *queue)
{
    struct transport_state *state = queue->state;
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        close(state->lanes[lane].fd);
    free(state->lanes);
    free(state->in_flight);
    free(state);
}

const struct async_transport sg_transport = {
    .usable = usable,
    .open = open_lanes,
    .start = start,
    .collect = collect,
    .close = close_lanes,
};
