/*
 * raw: the disk's own commands, with no block layer in between. At depth 1 each goes by ioctl on
 * the block node, which is the shortest way. Deeper queues go through the character twin.
 */
#include <errno.h>
#include <fcntl.h>
#include <scsi/sg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backends/raw/with-linux/async_transport.h"
#include "backends/route.h"
#include "core/base/memory.h"
#include "core/engine/event_sink.h"
#include "core/engine/workload.h"
#include "drivers/commands/own_errors.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "drivers/os/sysfs.h"

/* sg takes its commands by write(), which on any other node would overwrite what that holds. */
static bool is_twin(const struct passthrough *path, const struct stat *status)
{
    char directory[PATH_MAX];
    return S_ISCHR(status->st_mode) && sysfs_of_number("char", status->st_rdev, directory) &&
           strcmp(directory, path->queue_node) == 0;
}

int raw_open_twin(const struct passthrough *path, int flags)
{
    char node[PATH_MAX];
    struct stat status;
    if (*path->queue_node && sysfs_node(path->queue_node, node) && stat(node, &status) == 0 &&
        is_twin(path, &status)) {
        const int descriptor = open(node, flags | O_CLOEXEC);
        if (descriptor < 0 || (fstat(descriptor, &status) == 0 && is_twin(path, &status)))
            return descriptor;
        close(descriptor);
    }
    errno = ENODEV;
    return -1;
}

static const struct async_transport *transport_for(const struct passthrough *path)
{
    return path->commands->protocol == PROTOCOL_SCSI ? &sg_transport : &ng_transport;
}

/* On a partition Linux refuses every SCSI ioctl to all but root, even this harmless one. */
static bool check_privilege(const struct passthrough *path, struct error *error)
{
    int version = 0;
    if (path->commands->protocol != PROTOCOL_SCSI || path->first_block == 0 ||
        ioctl(path->target->read_only.cached, SG_GET_VERSION_NUM, &version) == 0 || errno == ENODEV)
        return true;
    return fail_advising(error, ". Use sudo, or {backend direct}", STATUS_UNAVAILABLE, "permission",
                         "only root may send SCSI commands through a partition such as %s",
                         path->target->path);
}

static bool check(const struct route *route, struct backend_traits *traits, struct error *error)
{
    struct passthrough path;
    if (!passthrough_prepare(&path, route->target, route->consent, error) ||
        !check_privilege(&path, error))
        return false;
    *traits = (struct backend_traits){
        .max_depth = transport_for(&path)->usable(&path) ? DEPTH_LIMIT : 1,
        .alignment_bytes = path.block_bytes,
        .split_bytes = path.split_bytes,
        .uncounted = true,
        .can_fua = path.has_fua || path.write_through,
        .can_discard = path.discard_blocks > 0,
        .can_zero = path.zero_blocks > 0,
        .can_ping = path.commands->pingers >= (geteuid() == 0 ? PINGED_BY_ROOT : PINGED_BY_ANYONE),
    };
    return true;
}

static void finish(struct queue *queue, struct slot *slot, int64_t outcome)
{
    slot->request->outcome = outcome;
    slot->request->detail = outcome < 0 ? slot->detail : NULL;
    queue->done[queue->done_count++] = slot->request;
}

/* The kernel neither retries such a command nor, as a rule, logs it. */
static void report_reply(const struct queue *queue, const struct reply *reply)
{
    const struct target *target = queue->path.target;
    struct event event;
    char words[DETAIL_BYTES];
    own_error_note(target->device->disk_sysfs, reply);
    if (!queue->events || !scsi_event(reply, &event, words))
        return;
    event.device = sysfs_name(target->device->disk_sysfs);
    queue->events->add(queue->events, target, event);
}

static void decode(struct queue *queue, struct slot *slot)
{
    const struct passthrough *path = &queue->path;
    const struct reply *reply = &slot->reply;
    if ((reply->status || reply->host_status || reply->sense_bytes) && !reply->refusal &&
        slot->command.protocol == PROTOCOL_SCSI)
        report_reply(queue, reply);
    finish(queue, slot, path->commands->decode(path, &slot->command, &slot->reply, slot->detail));
    if (slot->request->outcome < 0) {
        exchange_spell(&slot->command, reply, &slot->exchange);
        slot->request->exchange = &slot->exchange;
    }
}

void raw_arrive(struct queue *queue, struct slot *slot)
{
    queue->in_flight--;
    decode(queue, slot);
}

static void start(struct queue *queue, struct request *request)
{
    struct slot *slot = &queue->slots[request->slot];
    slot->request = request;
    const int refusal = passthrough_encode(&queue->path, request, &slot->command, slot->detail);
    if (refusal) {
        request->exchange = NULL;
        finish(queue, slot, refusal);
        return;
    }
    queue->wrote |= slot->command.writes;

    /* A namespace's ring takes no admin commands. */
    if (!queue->transport || slot->command.protocol == PROTOCOL_NVME_ADMIN) {
        command_send(queue->descriptor, &slot->command, &slot->reply);
        decode(queue, slot);
    } else if (queue->transport->start(queue, slot)) {
        queue->in_flight++;
    } else {
        decode(queue, slot);
    }
}

static void submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        queue->waiting[queue->waiting_count++] = requests[i];
}

static int32_t reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    queue->done = done;
    queue->done_count = 0;
    for (uint32_t i = 0; i < queue->waiting_count; i++)
        start(queue, queue->waiting[i]);
    queue->waiting_count = 0;
    if (queue->in_flight > 0) {
        const int failure = queue->transport->collect(queue, queue->done_count ? 0 : wait_ns);
        if (failure && queue->done_count == 0)
            return failure;
    }
    return (int32_t)queue->done_count;
}

static void close_queue(struct queue *queue)
{
    queue->done = queue->waiting;
    do
        queue->done_count = 0;
    while (queue->in_flight > 0 && queue->transport->collect(queue, WAIT_FOREVER) == 0);
    if (queue->transport)
        queue->transport->close(queue);

    /* The page cache saw none of the writes, and would go on serving what they replaced. */
    if (queue->wrote)
        os_forget(queue->descriptor);
    free(queue->slots);
    free(queue->waiting);
    free(queue);
}

static bool set_up(struct queue *queue, const struct queue_setup *setup, struct error *error)
{
    const struct route *route = setup->route;
    if (!passthrough_prepare(&queue->path, route->target, route->consent, error))
        return false;
    queue->events = setup->events;
    queue->descriptor = route->consent ? consent_descriptors(route->consent)->cached
                                       : route->target->read_only.cached;

    /* As uncached I/O does: dirty pages would be missed by a read, or later undo a write. */
    sync_file_range(queue->descriptor, 0, 0,
                    SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
                        SYNC_FILE_RANGE_WAIT_AFTER);
    if (setup->depth == 1)
        return true;
    queue->transport = transport_for(&queue->path);
    return queue->transport->open(queue, setup, error);
}

static struct queue *open_queue(const struct queue_setup *setup, struct error *error)
{
    struct queue *queue = must_allocate(1, sizeof *queue);
    queue->slots = must_allocate(setup->depth, sizeof *queue->slots);
    queue->waiting = must_allocate(setup->depth, sizeof *queue->waiting);
    if (set_up(queue, setup, error))
        return queue;
    close_queue(queue);
    return NULL;
}

const struct backend raw_backend = {
    .name = "raw",
    .check = check,
    .open = open_queue,
    .submit = submit,
    .reap = reap,
    .close = close_queue,
};
