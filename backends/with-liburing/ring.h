/* An io_uring, set up and driven at its cheapest. It belongs to the thread that opens it. */
#ifndef STRATA_BACKENDS_WITH_LIBURING_RING_H
#define STRATA_BACKENDS_WITH_LIBURING_RING_H

#include <liburing.h>

#include "core/engine/backend.h"

struct ring {
    struct io_uring uring;
    int file;           /* for sqe->fd, with... */
    uint8_t file_flags; /* ...these in sqe->flags */
    bool fixed_buffers; /* the queue's buffers are registered, as index 0 */
    uint32_t in_flight;
    const struct route *route;
};

/* `flags` are further IORING_SETUP_ flags. What cannot be registered is used unregistered. */
bool ring_open(struct ring *ring, const struct queue_setup *setup, int descriptor, uint32_t flags,
               struct error *error);
void ring_close(struct ring *ring);

uint32_t ring_poll_flags(const struct route *route);

/* Whether this process may have a ring with these flags at all. */
bool ring_check(uint32_t flags, struct error *error);

/* The next entry to fill. The ring has one for each slot, but SQPOLL may be slow to free them. */
static inline struct io_uring_sqe *ring_entry(struct ring *ring)
{
    const uint32_t staged = ring->uring.sq.sqe_tail - ring->uring.sq.sqe_head;
    if (staged >= submit_limit(ring->route, ring->in_flight - staged))
        io_uring_submit(&ring->uring); /* what it leaves queued, ring_reap sends or explains */
    struct io_uring_sqe *entry;
    ring->in_flight++;
    while (!(entry = io_uring_get_sqe(&ring->uring)))
        io_uring_sqring_wait(&ring->uring);
    return entry;
}

/* A backend's reap: each entry's user_data is its request, whose outcome becomes cqe->res. */
int32_t ring_reap(struct ring *ring, uint64_t wait_ns, struct request **done);

#endif
