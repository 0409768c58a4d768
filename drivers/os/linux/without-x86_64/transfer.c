#include "drivers/os/os.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libc's own wrappers add two atomic operations to each call, to allow for thread cancellation. */
int64_t os_read_at(int descriptor, void *buffer, size_t length, uint64_t offset)
{
    const int64_t moved = sizeof(long) == sizeof offset
                              ? syscall(SYS_pread64, descriptor, buffer, length, offset)
                              : pread(descriptor, buffer, length, (off_t)offset);
    return moved < 0 ? -errno : moved;
}

int64_t os_write_at(int descriptor, const void *buffer, size_t length, uint64_t offset)
{
    const int64_t moved = sizeof(long) == sizeof offset
                              ? syscall(SYS_pwrite64, descriptor, buffer, length, offset)
                              : pwrite(descriptor, buffer, length, (off_t)offset);
    return moved < 0 ? -errno : moved;
}
