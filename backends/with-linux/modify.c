#include "backends/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "backends/route.h"
#include "backends/with-linux/write_flags.h"
#include "core/engine/scatter.h"

const bool descriptor_can_modify = true;
const bool posixaio_is_native = false;

bool descriptor_modifies_singly(const struct target *target)
{
    struct utsname system = {0};
    uname(&system);
    return target->kind != TARGET_DISK || strverscmp(system.release, "5.15") >= 0;
}

int64_t descriptor_modify(int descriptor, const struct route *route, const struct request *request)
{
    const uint64_t offset = request->offset + request->moved;
    const uint32_t length = request->length - request->moved;
    const bool discard = request->op == OP_DISCARD;
    if (request->op <= OP_WRITE) {
        const struct iovec whole = {request->buffer + request->moved, length};
        const ssize_t moved = (request->op == OP_READ ? preadv2 : pwritev2)(
            descriptor, request->scatter ? request->scatter->vectors : &whole,
            request->scatter ? scatter_vectors(request) : 1, (off_t)offset,
            descriptor_write_flags(route, request));
        return moved < 0 ? -errno : moved;
    }
    const int outcome =
        route->target->kind == TARGET_DISK
            ? ioctl(descriptor, discard ? BLKDISCARD : BLKZEROOUT, (uint64_t[]){offset, length})
            : fallocate(descriptor,
                        FALLOC_FL_KEEP_SIZE |
                            (discard ? FALLOC_FL_PUNCH_HOLE : FALLOC_FL_ZERO_RANGE),
                        (off_t)offset, (off_t)length);
    return outcome == 0 ? (int64_t)length : -errno;
}
