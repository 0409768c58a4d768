#include "probes/fs/system.h"

#include <fcntl.h>
#include <unistd.h>

#include "drivers/os/os.h"

/* sync may only schedule the writes; the flush then waits for the directory at least. */
int system_sync(int descriptor)
{
    sync();
    return os_flush(descriptor);
}

int system_drop_pages(int descriptor)
{
    return os_evict(descriptor);
}

bool system_cached_bytes(int descriptor, const struct stat *status, uint64_t *cached_bytes)
{
    (void)descriptor;
    (void)status;
    *cached_bytes = 0;
    return false;
}

bool system_starved_ns(uint64_t *starved_ns)
{
    *starved_ns = 0;
    return false;
}

void system_unshare_descriptors(void)
{
}

void system_name_process(const char *name)
{
    (void)name;
}

int system_open_unnoticed(int directory, const char *name, const struct stat *status, int flags)
{
    (void)status;
    return openat(directory, name, flags);
}
