#include "backends/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

const bool descriptor_can_modify = true;

int64_t descriptor_modify(int descriptor, const struct route *route, const struct request *request)
{
    const uint64_t offset = request->offset + request->moved;
    const uint32_t length = request->length - request->moved;
    const bool discard = request->op == OP_DISCARD;
    if (request->op == OP_WRITE) {
        const struct iovec data = {request->buffer + request->moved, length};
        const ssize_t written = pwritev2(descriptor, &data, 1, (off_t)offset, RWF_DSYNC);
        return written < 0 ? -errno : written;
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
