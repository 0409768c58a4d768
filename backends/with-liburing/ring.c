#include "backends/with-liburing/ring.h"

#include <errno.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

/* By number, since liburing before 2.3 does not name them. */
enum { COOP_TASKRUN = 1 << 8, SINGLE_ISSUER = 1 << 12, DEFER_TASKRUN = 1 << 13 };

static bool cannot_set_up(int number, struct error *error)
{
    if (number == ENOMEM)
        return fail_advising(error, ": raise ulimit -l, or lower {depth}", STATUS_UNAVAILABLE,
                             "limit", "io_uring has too little lockable memory");
    if (number == EMFILE || number == ENFILE)
        return fail(error, STATUS_UNAVAILABLE, "limit",
                    "io_uring needs an open file for each thread: raise ulimit -n");
    return fail(error, STATUS_UNAVAILABLE, "backend",
                "io_uring does not work here (%s): the kernel is too old, or "
                "kernel.io_uring_disabled or a container's seccomp filter forbids it",
                strerror(number));
}

/* Newer kernels can run completions when we ask, in place of interrupting us for each. */
static bool set_up(struct io_uring *uring, uint32_t depth, uint32_t flags, uint32_t poller_cpu,
                   struct error *error)
{
    static const uint32_t economies[] = {COOP_TASKRUN | SINGLE_ISSUER | DEFER_TASKRUN, COOP_TASKRUN,
                                         0};
    int outcome = -EINVAL;
    for (size_t i = 0; i < COUNT_OF(economies) && outcome == -EINVAL; i++) {
        struct io_uring_params wishes = {.flags = flags | economies[i] |
                                                  (poller_cpu ? IORING_SETUP_SQ_AFF : 0),
                                         .sq_thread_cpu = poller_cpu ? poller_cpu - 1 : 0};
        outcome = io_uring_queue_init_params(depth, uring, &wishes);
    }
    if (outcome != 0)
        return cannot_set_up(-outcome, error);
    /* This came with Linux 5.11, well after the plain read and write opcodes. */
    if (uring->features & IORING_FEAT_EXT_ARG)
        return true;
    io_uring_queue_exit(uring);
    return cannot_set_up(ENOSYS, error);
}

uint32_t ring_poll_flags(const struct route *route)
{
    return (route->poll & POLL_COMPLETION ? IORING_SETUP_IOPOLL : 0) |
           (route->poll & POLL_SUBMISSION ? IORING_SETUP_SQPOLL : 0);
}

bool ring_check(uint32_t flags, struct error *error)
{
    struct io_uring uring;
    if (!set_up(&uring, 1, flags, 0, error))
        return false;
    io_uring_queue_exit(&uring);
    return true;
}

bool ring_open(struct ring *ring, const struct queue_setup *setup, int descriptor, uint32_t flags,
               struct error *error)
{
    if (!set_up(&ring->uring, setup->depth, flags, setup->route->poller_cpu, error))
        return false;
    ring->route = setup->route;
    ring->in_flight = 0;
    const bool fixed_file = io_uring_register_files(&ring->uring, &descriptor, 1) == 0;
    ring->file = fixed_file ? 0 : descriptor;
    ring->file_flags = fixed_file ? IOSQE_FIXED_FILE : 0;
    const struct iovec buffers = {setup->buffers, setup->buffers_bytes};
    const int outcome = io_uring_register_buffers(&ring->uring, &buffers, 1);
    ring->fixed_buffers = outcome == 0;
    if (outcome == -ENOMEM && setup->fallback)
        *setup->fallback = "io_uring ran with unregistered buffers, which costs processor time for "
                           "each request: there is too little lockable memory. Raise ulimit -l";
    return true;
}

/* Otherwise the kernel lets go of the file, and of the locked memory, only some time later. */
void ring_close(struct ring *ring)
{
    if (ring->fixed_buffers)
        io_uring_unregister_buffers(&ring->uring);
    if (ring->file_flags)
        io_uring_unregister_files(&ring->uring);
    io_uring_queue_exit(&ring->uring);
}

/* A polled ring takes no time limit, but with none to wait it makes one round of polling. */
static int enter(struct io_uring *uring, uint32_t quorum, uint64_t wait_ns)
{
    if (quorum > 0 && io_uring_sq_ready(uring) == 0 && io_uring_cq_ready(uring) >= quorum)
        return 0;
    wait_ns = quorum > 0 ? wait_ns : 0;
    if (wait_ns != WAIT_FOREVER && uring->flags & IORING_SETUP_IOPOLL)
        return io_uring_submit(uring);
    if (wait_ns == WAIT_FOREVER)
        return io_uring_submit_and_wait(uring, quorum);
    struct __kernel_timespec limit = {(int64_t)(wait_ns / NS_PER_S), (int64_t)(wait_ns % NS_PER_S)};
    struct io_uring_cqe *first;
    const int submitted = io_uring_submit(uring);
    return submitted < 0 ? submitted : io_uring_wait_cqe_timeout(uring, &first, &limit);
}

int32_t ring_reap(struct ring *ring, uint64_t wait_ns, struct request **done)
{
    /* After any of these, what was not taken stays queued and goes with the next call. */
    const int outcome = enter(&ring->uring, reap_quorum(ring->route, ring->in_flight), wait_ns);
    if (outcome < 0 && outcome != -ETIME && outcome != -EINTR && outcome != -EAGAIN &&
        outcome != -EBUSY)
        return outcome;
    struct io_uring_cqe *completion;
    uint32_t head, count = 0;
    io_uring_for_each_cqe(&ring->uring, head, completion)
    {
        done[count] = io_uring_cqe_get_data(completion);
        done[count++]->outcome = completion->res;
        if (count == ring->route->reap_most)
            break;
    }
    ring->in_flight -= count;
    io_uring_cq_advance(&ring->uring, count);
    return (int32_t)count;
}
