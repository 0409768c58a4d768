#include "probes/fio/system.h"

#include "drivers/os/os.h"

struct thread_usage thread_usage_now(void)
{
    return (struct thread_usage){0};
}

bool thread_take_settings(const struct job_spec *spec, uint32_t copy, struct error *error)
{
    (void)copy;
    return (!spec->prio.given && !spec->prioclass.value && !spec->cpus_allowed) ||
           fail(error, STATUS_UNAVAILABLE, "system",
                "prio, prioclass and cpus_allowed work only on Linux: remove them");
}

int file_allocate(int descriptor, uint64_t length, bool keep_size)
{
    (void)descriptor;
    (void)length;
    (void)keep_size;
    return 0;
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
