/* fio's mmap engine: a request is a copy from or to a mapping of the whole target. */
#include "backends/route.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/blocking.h"
#include "backends/descriptor.h"
#include "core/base/memory.h"

struct mapping {
    uint8_t *start; /* NULL until a request needs it */
    size_t bytes;
};

struct queue {
    struct blocking_queue common;
    bool random;
    struct mapping *mappings; /* by descriptor */
    size_t mapping_count;
};

/* A page that cannot be read, or has no room behind it, raises SIGBUS in the thread that copies. */
static _Thread_local sigjmp_buf *volatile copying;
static struct sigaction usual_action;

static void on_bus_error(int number)
{
    if (copying)
        siglongjmp(*copying, 1);
    sigaction(number, &usual_action, NULL);
    raise(number);
}

/* Checks run on the main thread, before any queue is open. */
static bool mapped_check(const struct route *route, struct backend_traits *traits,
                         struct error *error)
{
    const struct sigaction action = {.sa_handler = on_bus_error, .sa_flags = SA_NODEFER};
    struct sigaction before;
    if (sigaction(SIGBUS, &action, &before) == 0 && before.sa_handler != on_bus_error)
        usual_action = before;
    return descriptor_check(route, true, 1, traits, error);
}

static struct queue *mapped_open(const struct queue_setup *setup, struct error *error)
{
    (void)error;
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
    struct queue *queue = must_allocate(1, sizeof *queue);
    *queue = (struct queue){{setup->route, descriptor_for(setup)}, setup->random_access};
    return queue;
}

/* NULL, with errno set, if it cannot be mapped. */
static const struct mapping *mapping_of(struct queue *queue, const struct route *route,
                                        int descriptor)
{
    const size_t index = (size_t)descriptor;
    if (index >= queue->mapping_count)
        queue->mappings = must_resize(queue->mappings, index + 1, sizeof *queue->mappings);
    while (queue->mapping_count <= index)
        queue->mappings[queue->mapping_count++] = (struct mapping){0};
    struct mapping *mapping = &queue->mappings[index];
    if (mapping->start)
        return mapping;
    const size_t bytes = (size_t)min_u64(route->target->size_bytes, SIZE_MAX);
    void *start =
        mmap(NULL, bytes, PROT_READ | (route->consent ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED)
        return NULL;
    posix_madvise(start, bytes, queue->random ? POSIX_MADV_RANDOM : POSIX_MADV_SEQUENTIAL);
    *mapping = (struct mapping){start, bytes};
    return mapping;
}

static bool copy(void *to, const void *from, size_t length)
{
    sigjmp_buf escape;
    if (sigsetjmp(escape, 0) != 0) {
        copying = NULL;
        return false;
    }
    copying = &escape;
    memcpy(to, from, length);
    copying = NULL;
    return true;
}

/* Without `buffered`, as in fio, each request's pages are written out and let go. */
static int64_t perform(struct queue *queue, const struct request *request)
{
    const struct route *route = request->via ? request->via : queue->common.route;
    const struct mapping *mapping =
        mapping_of(queue, route, request->via ? route->descriptor : queue->common.descriptor);
    if (!mapping)
        return -errno;
    if (request->op == OP_FLUSH)
        return msync(mapping->start, mapping->bytes, MS_SYNC) == 0 ? 0 : -errno;
    if (request->op > OP_WRITE)
        return descriptor_perform(queue->common.descriptor, queue->common.route, request);
    if (request->offset + request->length > mapping->bytes)
        return 0;
    uint8_t *const place = mapping->start + request->offset;
    if (!(request->op == OP_READ ? copy(request->buffer, place, request->length)
                                 : copy(place, request->buffer, request->length)))
        return -EIO;
    const size_t lead = route->buffered ? 0 : (uintptr_t)place % (size_t)sysconf(_SC_PAGESIZE);
    if (!route->buffered && (msync(place - lead, lead + request->length, MS_SYNC) != 0 ||
                             madvise(place - lead, lead + request->length, MADV_DONTNEED) != 0))
        return -errno;
    return request->length;
}

static int32_t mapped_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    (void)wait_ns;
    return blocking_reap_by(perform, queue, done);
}

static void mapped_close(struct queue *queue)
{
    for (size_t i = 0; i < queue->mapping_count; i++)
        if (queue->mappings[i].start)
            munmap(queue->mappings[i].start, queue->mappings[i].bytes);
    free(queue->mappings);
    free(queue);
}

const struct backend mapped_backend = {
    "mmap", mapped_check, mapped_open, blocking_submit, mapped_reap, mapped_close, NULL,
};
