#include "probes/shared/scratch_size.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "core/base/memory.h"

/* Large enough to defeat a drive's cache where there is room, and never most of what is free. */
void choose_scratch_size(struct run *run, uint64_t most_bytes)
{
    struct settings *settings = &run->settings;
    struct stat status;
    struct statvfs space;
    if (settings->size.given || settings->length.given || stat(run->operands[0], &status) != 0 ||
        !S_ISDIR(status.st_mode) || statvfs(run->operands[0], &space) != 0 || space.f_blocks == 0)
        return;
    const uint64_t free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
    const uint64_t bytes = max_u64(min_u64(free_bytes / 4, SCRATCH_DEFAULT_BYTES),
                                   min_u64(free_bytes / 100, most_bytes));
    settings->size = (struct number){true, number_or(settings->offset, 0) +
                                               max_u64(round_down(bytes, MIB), MIB)};
}
