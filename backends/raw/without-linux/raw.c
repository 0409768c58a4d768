/* Elsewhere than Linux a disk's character node has no cache before it: raw is plain I/O on that. */
#include "backends/route.h"
#include "drivers/target/device.h"

static bool check(const struct route *route, struct backend_traits *traits, struct error *error)
{
    const struct target *target = route->target;
    if (target->kind != TARGET_DISK || !target->device ||
        !S_ISCHR(target->device->identity.st_mode))
        return fail_advising(error, ". Name the disk's character node, or use {backend direct}",
                             STATUS_UNAVAILABLE, "backend", "%s is no raw disk node", target->path);
    return direct_backend.check(route, traits, error);
}

static struct queue *open_queue(const struct queue_setup *setup, struct error *error)
{
    return direct_backend.open(setup, error);
}

static void submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    direct_backend.submit(queue, requests, count);
}

static int32_t reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    return direct_backend.reap(queue, wait_ns, done);
}

static void close_queue(struct queue *queue)
{
    direct_backend.close(queue);
}

const struct backend raw_backend = {
    .name = "raw",
    .check = check,
    .open = open_queue,
    .submit = submit,
    .reap = reap,
    .close = close_queue,
};
