#include "backends/descriptor.h"

#include <errno.h>
#include <unistd.h>

#include "drivers/guard/guard.h"
#include "drivers/os/os.h"

bool descriptor_check(const struct route *route, bool cached, uint32_t max_depth,
                      struct backend_traits *traits, struct error *error)
{
    const struct target *target = route->target;
    if (target->passthrough_only)
        return fail_advising(error, ": use {backend raw}", STATUS_UNAVAILABLE, "backend",
                             "the system cannot use the %u-byte sectors of %s",
                             target->logical_block_bytes, target->path);
    if (!cached && target->read_only.direct < 0)
        return fail_advising(error, ": use {backend readwrite}, or {buffered}", STATUS_UNAVAILABLE,
                             "backend", "%s allows no uncached I/O", target->path);
    cached = cached && !target->never_cached;
    const bool singly = descriptor_modifies_singly(target);
    *traits = (struct backend_traits){
        .max_depth = max_depth,
        .alignment_bytes = cached ? 1 : target->logical_block_bytes,
        .cached = cached,
        .can_fua = descriptor_can_modify,
        .serial_discards = singly,
        .serial_zeros = singly,
    };
    return true;
}

bool descriptor_wants_cache(const struct route *route)
{
    return route->buffered || route->target->kind == TARGET_MEMORY;
}

int descriptor_for(const struct queue_setup *setup)
{
    const struct route *route = setup->route;
    if (route->descriptor)
        return route->descriptor;
    const struct descriptors *descriptors =
        route->consent ? consent_descriptors(route->consent) : &route->target->read_only;
    if (route->traits.cached) {
        if (!route->leave_cache)
            os_advise(descriptors->cached, setup->random_access ? ADVISE_RANDOM : ADVISE_NORMAL);
        return descriptors->cached;
    }
    /* While any page is cached, as the guard leaves some, uncached writes take a slower path. */
    if (route->consent && route->target->kind != TARGET_DIRECTORY && !route->leave_cache)
        os_forget(descriptors->cached);
    return descriptors->direct;
}

int64_t descriptor_perform(int descriptor, const struct route *route, const struct request *request)
{
    if (request->via) {
        route = request->via;
        descriptor = route->descriptor;
    }
    uint8_t *const buffer = request->buffer + request->moved;
    const uint32_t length = request->length - request->moved;
    const uint64_t offset = request->offset + request->moved;
    if (request->scatter && request->op <= OP_WRITE)
        return descriptor_modify(descriptor, route, request);
    if (request->op == OP_READ)
        return os_read_at(descriptor, buffer, length, offset);
    if (request->op == OP_WRITE && !request->fua && !route->atomic)
        return os_write_at(descriptor, buffer, length, offset);
    /* Elsewhere than on Linux, os_flush is all of fsync and more. */
    if (request->op == OP_FLUSH && request->with_metadata && descriptor_can_modify)
        return fsync(descriptor) == 0 ? 0 : -errno;
    if (request->op == OP_FLUSH)
        return os_flush(descriptor) == 0 ? 0 : -errno;
    return request->op == OP_PING ? -EOPNOTSUPP : descriptor_modify(descriptor, route, request);
}
