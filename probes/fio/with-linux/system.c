#include "probes/fio/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/base/affinity.h"
#include "core/base/clock.h"
#include "core/base/text.h"

#define MARK_NAME "user.strata.made"
#define MARK_BYTES 96

/* From ioprio_set(2); older systems have no header for them. */
enum { PRIORITY_OF_THREAD = 1, CLASS_BEST_EFFORT = 2, CLASS_SHIFT = 13 };

struct thread_usage thread_usage_now(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (struct thread_usage){timeval_ns(usage.ru_utime), timeval_ns(usage.ru_stime),
                                 (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw),
                                 (uint64_t)usage.ru_majflt, (uint64_t)usage.ru_minflt};
}

static bool take_cpus(const struct job_spec *spec, uint32_t copy, struct error *error)
{
    const struct cpu_list *list = spec->cpus_allowed;
    if (spec->cpus_split)
        return affinity_pin(list->cpus[copy % list->count], error);
    cpu_set_t set;
    CPU_ZERO(&set);
    for (uint32_t i = 0; i < list->count; i++)
        CPU_SET(list->cpus[i], &set);
    return sched_setaffinity(0, sizeof set, &set) == 0 ||
           fail_errno(error, errno, "cannot keep to the processors of cpus_allowed");
}

bool thread_take_settings(const struct job_spec *spec, uint32_t copy, struct error *error)
{
    const uint64_t class = spec->prioclass.value ? spec->prioclass.value : CLASS_BEST_EFFORT;
    if ((spec->prio.given || spec->prioclass.value) &&
        syscall(SYS_ioprio_set, PRIORITY_OF_THREAD, 0,
                (int)(class << CLASS_SHIFT | spec->prio.value)) != 0)
        return fail_errno(error, errno, "cannot set the I/O priority, whose class 1 needs root");
    errno = 0;
    if (spec->nice && nice((int)spec->nice) == -1 && errno) /* on Linux, of this thread alone */
        return fail_errno(error, errno, "cannot set nice, which below 0 needs root");
    return !spec->cpus_allowed || take_cpus(spec, copy, error);
}

/* Other descriptors keep the old file, so its space is given back by hand. */
int file_renew(const char *path, int descriptor)
{
    struct stat old;
    if (unlink(path) != 0 || fstat(descriptor, &old) != 0 ||
        (old.st_nlink == 0 && ftruncate(descriptor, 0) != 0))
        return errno;
    const int made = open(path, fcntl(descriptor, F_GETFL) | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (made < 0)
        return errno;
    const int number = dup3(made, descriptor, O_CLOEXEC) < 0 ? errno : 0;
    close(made);
    return number;
}

int file_allocate(int descriptor, uint64_t length, bool keep_size)
{
    if (fallocate(descriptor, keep_size ? FALLOC_FL_KEEP_SIZE : 0, 0, (off_t)length) == 0)
        return 0;
    return errno == EOPNOTSUPP || errno == ENOSYS ? 0 : errno;
}

static void mark_of(const struct stat *status, char mark[MARK_BYTES])
{
    text_format(mark, MARK_BYTES, "%ju %jd %jd.%09ld", (uintmax_t)status->st_ino,
                (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
                (long)status->st_mtim.tv_nsec);
}

void file_mark(int descriptor)
{
    struct stat status;
    char mark[MARK_BYTES];
    if (fstat(descriptor, &status) != 0)
        return;
    mark_of(&status, mark);
    fsetxattr(descriptor, MARK_NAME, mark, strlen(mark), 0);
}

bool file_is_marked(const char *path, const struct stat *status)
{
    char found[MARK_BYTES] = "", mark[MARK_BYTES];
    mark_of(status, mark);
    return getxattr(path, MARK_NAME, found, sizeof found - 1) > 0 && strcmp(found, mark) == 0;
}

void file_forget_range(int descriptor, uint64_t offset, uint64_t length)
{
    posix_fadvise(descriptor, (off_t)offset, (off_t)length, POSIX_FADV_DONTNEED);
}

bool is_medium_error(int number)
{
    return number == ENODATA;
}
