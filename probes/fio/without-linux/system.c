#include "probes/fio/system.h"

#include <errno.h>

#include "drivers/os/os.h"

struct thread_usage thread_usage_now(void)
{
    return (struct thread_usage){0};
}

bool thread_take_settings(const struct job_spec *spec, uint32_t copy, struct error *error)
{
    (void)copy;
    return (!spec->prio.given && !spec->prioclass.value && !spec->nice && !spec->cpus_allowed &&
            !spec->unlink_each_loop) ||
           fail(error, STATUS_UNAVAILABLE, "system",
                "nice, prio, prioclass, cpus_allowed and unlink_each_loop work only on Linux: "
                "remove them");
}

bool cgroup_enter(const struct job_spec *spec, struct arena *arena, struct error *error)
{
    (void)spec, (void)arena;
    return fail(error, STATUS_UNAVAILABLE, "system", "cgroup works only on Linux: remove it");
}

int file_renew(const char *path, int descriptor)
{
    (void)path, (void)descriptor;
    return EOPNOTSUPP;
}

int file_allocate(int descriptor, uint64_t length, bool keep_size)
{
    (void)descriptor;
    (void)length;
    (void)keep_size;
    return 0;
}

void file_mark(int descriptor)
{
    (void)descriptor;
}

bool file_is_marked(const char *path, const struct stat *status)
{
    (void)path;
    (void)status;
    return false;
}

void file_forget_range(int descriptor, uint64_t offset, uint64_t length)
{
    (void)offset;
    (void)length;
    os_forget(descriptor);
}

bool is_medium_error(int number)
{
    (void)number;
    return false;
}
