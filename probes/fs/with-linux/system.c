#include "probes/fs/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/os/os.h"

#define WINDOW_PAGES 4096

void system_name_process(const char *name)
{
    prctl(PR_SET_NAME, name);
}

int system_sync(int descriptor)
{
    return syncfs(descriptor);
}

int system_drop_pages(int descriptor)
{
    return os_forget(descriptor);
}

static bool may_act_as_owner(const struct stat *status)
{
    static _Thread_local uid_t user = (uid_t)-1; /* asked once, not for each file */
    if (user == (uid_t)-1)
        user = geteuid();
    return user == 0 || user == status->st_uid;
}

static bool add_window(int descriptor, uint64_t offset, size_t length, size_t page_bytes,
                       uint64_t *cached_bytes)
{
    unsigned char resident[WINDOW_PAGES];
    void *window = mmap(NULL, length, PROT_READ, MAP_SHARED, descriptor, (off_t)offset);
    if (window == MAP_FAILED)
        return false;
    const bool known = mincore(window, length, resident) == 0;
    munmap(window, length);
    for (size_t at = 0; known && at < length; at += page_bytes)
        if (resident[at / page_bytes] & 1)
            *cached_bytes += min_u64(page_bytes, length - at);
    return known;
}

/* By mincore, since cachestat does not see through overlayfs. It tells only owners the truth. */
bool system_cached_bytes(int descriptor, const struct stat *status, uint64_t *cached_bytes)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const uint64_t size = (uint64_t)status->st_size, window_bytes = WINDOW_PAGES * page_bytes;
    bool known = may_act_as_owner(status);
    *cached_bytes = 0;
    for (uint64_t offset = 0; known && offset < size; offset += window_bytes)
        known = add_window(descriptor, offset, (size_t)min_u64(window_bytes, size - offset),
                           page_bytes, cached_bytes);
    return known;
}

bool system_starved_ns(uint64_t *starved_ns)
{
    char line[80];
    const int descriptor = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const ssize_t length = read(descriptor, line, sizeof line - 1);
    close(descriptor);
    line[length > 0 ? length : 0] = '\0';
    const char *second = strchr(line, ' ');
    *starved_ns = second ? strtoull(second, NULL, 10) : 0;
    return *line && strcmp(line, "0 0 0\n") != 0; /* as it reads where nothing is counted */
}

void system_unshare_descriptors(void)
{
    unshare(CLONE_FILES); /* some containers forbid it, which only costs a little time */
}

int system_open_unnoticed(int directory, const char *name, const struct stat *status, int flags)
{
    if (may_act_as_owner(status)) {
        const int descriptor = openat(directory, name, flags | O_NOATIME);
        if (descriptor >= 0 || errno != EPERM)
            return descriptor;
    }
    return openat(directory, name, flags);
}
