/* A channel's buffers, its checks against consent, and what it makes of failures and hangs. */
#include "core/engine/channel_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/engine/request_log.h"

#define RETRY_LIMIT 100

static const char no_consent[] =
    "it lies outside what strata was allowed to write, and was not sent";

const char *operation_name(enum operation op)
{
    static const char *const names[] = {"read", "write", "flush", "ping", "discard", "zero"};
    return names[op];
}

static bool map_buffers(struct channel *channel, uint32_t record_bytes, struct error *error)
{
    const uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t stride = divide_up(max_u64(record_bytes, 1), page_bytes) * page_bytes;
    const uint64_t total = stride * channel->depth;
    void *buffers = total > SIZE_MAX / 2 ? MAP_FAILED
                                         : mmap(NULL, (size_t)total, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANON, -1, 0);
    if (buffers == MAP_FAILED)
        return fail_advising(error, ": lower {record}, {depth} or {threads}", STATUS_UNAVAILABLE,
                             "limit", "there is no memory for %s of buffers",
                             show_bytes(total).text);
    channel->buffers = buffers;
    channel->buffers_bytes = (size_t)total;
    /* Fault the pages in now, not while a request is being timed. */
    for (size_t at = 0; at < channel->buffers_bytes; at += (size_t)page_bytes)
        ((volatile uint8_t *)buffers)[at] = 0;
    for (uint32_t i = 0; i < channel->depth; i++)
        channel->slots[i].request =
            (struct request){.slot = i, .buffer = channel->buffers + (size_t)(stride * i)};
    return true;
}

static void channel_free(struct channel *channel)
{
    if (channel->buffers)
        munmap(channel->buffers, channel->buffers_bytes);
    free(channel->done);
    free(channel->slots);
    free(channel);
}

struct channel *channel_open(struct io_thread *thread, const struct channel_setup *setup,
                             struct error *error)
{
    struct channel *channel = must_allocate(1, sizeof *channel);
    channel->route = *setup->route;
    channel->clock = thread->context->clock;
    channel->thread = thread;
    channel->depth = setup->depth;
    channel->slots = must_allocate(setup->depth, sizeof *channel->slots);
    channel->done = must_allocate((1 + SPARE_LISTS) * (size_t)setup->depth, sizeof *channel->done);
    if (map_buffers(channel, setup->record_bytes, error)) {
        const struct queue_setup queue_setup = {&channel->route,        setup->depth,
                                                channel->buffers,       channel->buffers_bytes,
                                                setup->random_access,   thread->context->fallback,
                                                thread->context->events};
        channel->queue = channel->route.backend->open(&queue_setup, error);
    }
    if (!channel->queue) {
        channel_free(channel);
        return NULL;
    }
    if (thread->context->log)
        channel->log_page = log_page_open(thread->context->log, thread->index);
    thread_watch_channel(channel);
    return channel;
}

static void channel_close_log(struct channel *channel)
{
    log_page_close(channel->log_page);
    channel->log_page = NULL;
}

void channel_log_unended(struct channel *channel, uint64_t now_ns)
{
    for (struct channel_slot *slot = channel->slots;
         channel->log_page && slot < channel->slots + channel->depth; slot++) {
        const uint64_t since_ns = atomic_load(&slot->since_ns);
        if (since_ns != 0)
            log_page_add(channel->log_page,
                         &(struct log_entry){since_ns, now_ns - min_u64(since_ns, now_ns),
                                             atomic_load(&slot->offset),
                                             operation_name((enum operation)atomic_load(&slot->op)),
                                             atomic_load(&slot->length), EINPROGRESS});
    }
    channel_close_log(channel);
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    thread_forget_channel(channel);
    channel_close_log(channel);
    channel->route.backend->close(channel->queue);
    if (channel->broken)
        channel->buffers = NULL; /* the kernel may still be filling them */
    channel_free(channel);
}

struct request *channel_request(struct channel *channel, uint32_t slot)
{
    return &channel->slots[slot].request;
}

static bool is_allowed(const struct route *route, const struct request *request)
{
    route = request->via ? request->via : route;
    return !operation_modifies(request->op) ||
           (route->may_write && route->may_write(route, request->offset, request->length));
}

/* Descriptors reach the whole device, so this is what keeps any source to the consented range. */
void channel_send_checked(struct channel *channel, struct request *const *requests, uint32_t count)
{
    for (uint32_t first = 0, end = 0; first < count && !channel->broken; first = ++end) {
        while (end < count && is_allowed(&channel->route, requests[end]))
            end++;
        channel->route.backend->submit(channel->queue, requests + first, end - first);
        if (end < count) {
            requests[end]->outcome = -EPERM;
            requests[end]->detail = no_consent;
            channel->done[channel->refused++] = requests[end];
        }
    }
}

bool channel_settle(struct channel *channel, struct request *request)
{
    if (request->outcome > 0) {
        request->moved += (uint32_t)request->outcome;
        if (request->moved >= request->length) {
            request->outcome = request->moved = request->length;
            return true;
        }
    } else if (request->outcome == 0) {
        request->outcome = -ENXIO;
        request->detail = "it ends before that place, so it has shrunk since the run began";
        return true;
    } else if ((request->outcome != -EAGAIN && request->outcome != -EINTR) || channel->broken ||
               ++request->retries > RETRY_LIMIT) {
        return true;
    }
    channel->route.backend->submit(channel->queue, &request, 1);
    return false;
}

uint32_t channel_fail_all(struct channel *channel)
{
    uint32_t count = 0;
    for (struct channel_slot *slot = channel->slots; slot < channel->slots + channel->depth;
         slot++) {
        if (atomic_load(&slot->since_ns)) {
            slot->request.outcome = channel->broken;
            channel->done[count++] = &slot->request;
        }
    }
    return count;
}

bool channel_transfer(struct channel *channel, enum operation op, uint64_t offset, uint32_t length,
                      uint64_t *latency_ns, struct error *error)
{
    struct request *request = channel_request(channel, 0);
    request->op = op;
    request->offset = offset;
    request->length = length;
    uint64_t now_ns = clock_now(channel->clock);
    channel_send(channel, &request, 1, now_ns, false);
    while (channel->in_flight > 0)
        if (channel_wait(channel, WAIT_FOREVER, &now_ns) > 0)
            channel_finish(channel, request);
    thread_count_io(channel->thread, 1, request->moved);
    if (channel->log_page && !channel->unlogged)
        log_page_add(channel->log_page,
                     &(struct log_entry){request->start_ns, now_ns - request->start_ns, offset,
                                         operation_name(op), length,
                                         request_error_number(request)});
    if (latency_ns)
        *latency_ns = now_ns - request->start_ns;
    if (request_failed(request))
        channel_explain(channel, request, error);
    return !request_failed(request);
}

static void name_request(struct error *error, const struct route *route, enum operation op,
                         uint64_t offset, uint32_t length)
{
    error_blame(error, route->target->index);
    error_append(error, "%s: a %s", route->target->path,
                 op == OP_ZERO ? "write of zeros" : operation_name(op));
    if (length > 0) {
        error_append(error, " of %s at offset %" PRIu64, show_bytes(length).text, offset);
        error_locate(error, offset, length);
    }
}

void channel_explain(const struct channel *channel, const struct request *request,
                     struct error *error)
{
    request_explain(request->via ? request->via : &channel->route, request, error);
}

/* Linux fails the next flush when a cached write to a file collides with an uncached one. */
static bool may_be_collision(const struct route *route, const struct request *request)
{
    return request->op == OP_FLUSH && request->outcome == -EIO && !route->traits.cached &&
           route->target->kind == TARGET_FILE;
}

void request_explain(const struct route *route, const struct request *request, struct error *error)
{
    const struct target *target = route->target;
    const char *gone = target->how_gone ? target->how_gone(target) : NULL;
    const char *words = gone ? gone : request->detail;
    const int number = gone ? ENXIO : (int)-request->outcome;
    const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    const bool vanished = number == ENXIO || number == ENODEV;
    const bool unsupported = number == EOPNOTSUPP && request->op != OP_FLUSH;
    *error = (struct error){.status = unsupported ? STATUS_UNAVAILABLE : STATUS_FAILED,
                            .code = full                  ? "no-space"
                                    : vanished            ? "vanished"
                                    : unsupported         ? "backend"
                                    : words == no_consent ? "consent"
                                                          : "io"};
    name_request(error, route, request->op, request->offset + request->moved,
                 request->length - request->moved);
    error_append(error, " failed: %s", words ? words : strerror(number));
    if (full)
        error_advise(error, target->kind == TARGET_DISK
                                ? ". The disk is thinly provisioned, and full"
                                : ". Free some space, or use a smaller range");
    else if (unsupported)
        error_append(error, ". The target does not take such requests%s",
                     route->poll ? ", or cannot be polled" : "");
    else if (!request->detail)
        error_advise(error, may_be_collision(route, request)
                                ? ". Either the disk failed, or another program wrote to the file "
                                  "meanwhile. The kernel's log (dmesg) may say more"
                                : ". The kernel's log (dmesg) may say more");
}

bool channel_waits_since(const struct channel *channel, uint64_t moment_ns)
{
    for (uint32_t i = 0; i < channel->depth; i++) {
        const uint64_t since_ns = atomic_load(&channel->slots[i].since_ns);
        if (since_ns != 0 && since_ns < moment_ns)
            return true;
    }
    return false;
}

/* Fewer requests as old as those of the last look: some of them have been answered. */
void channel_look(struct channel *channel, struct stall_look *look)
{
    uint32_t in_flight = 0, known = 0;
    uint64_t newest_ns = 0;
    for (struct channel_slot *slot = channel->slots; slot < channel->slots + channel->depth;
         slot++) {
        const uint64_t since_ns = atomic_load(&slot->since_ns);
        if (since_ns == 0)
            continue;
        const enum operation op = (enum operation)atomic_load(&slot->op);
        in_flight++;
        known += since_ns <= channel->newest_seen_ns;
        newest_ns = max_u64(newest_ns, since_ns);
        look->flushing |= op > OP_WRITE && op != OP_PING;
        if (look->since_ns != 0 && look->since_ns <= since_ns)
            continue;
        look->since_ns = since_ns;
        look->offset = atomic_load(&slot->offset);
        look->length = atomic_load(&slot->length);
        look->op = op;
        look->call = NULL;
        look->cached = channel->route.traits.cached;
        look->thread = channel->route.poll || channel->route.spins ? NULL : channel->thread;
    }
    look->in_flight += in_flight;
    look->answers += channel->seen_in_flight - min_u64(known, channel->seen_in_flight);
    channel->seen_in_flight = in_flight;
    channel->newest_seen_ns = newest_ns;
}

/* Flushing gigabytes of cache to a slow disk takes minutes. It hangs only if nothing moves. */
static bool flush_advances(struct channel *channel, uint64_t now_ns)
{
    const struct target *target = channel->route.target;
    struct device_counters counters = {0};
    if (target->read_counters)
        target->read_counters(target, &counters);
    if (!counters.known)
        return false;
    if (counters.write_bytes != channel->flushed_bytes) {
        channel->flushed_bytes = counters.write_bytes;
        channel->flush_moved_ns = now_ns;
    }
    return now_ns - channel->flush_moved_ns <= channel->thread->context->timeout_ns;
}

bool channel_hangs(struct channel *channel, uint64_t now_ns, struct error *error)
{
    for (struct channel_slot *slot = channel->slots; slot < channel->slots + channel->depth;
         slot++) {
        const uint64_t since_ns = atomic_load_explicit(&slot->since_ns, memory_order_relaxed);
        if (since_ns == 0 || since_ns >= now_ns)
            continue;
        const enum operation op = (enum operation)atomic_load(&slot->op);
        if (op == OP_FLUSH && channel->route.traits.cached && flush_advances(channel, now_ns))
            continue;
        if (now_ns - since_ns <= channel->thread->context->timeout_ns)
            continue;
        *error = (struct error){.status = STATUS_FAILED, .code = "hang"};
        name_request(error, &channel->route, op, atomic_load(&slot->offset),
                     atomic_load(&slot->length));
        error_append(error, " has had no answer for %s", show_ns(now_ns - since_ns).text);
        return true;
    }
    return false;
}
