/* cgroup=: a visit of the whole process to a cgroup of version 2. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "drivers/os/linux/mounts.h"
#include "probes/fio/system.h"

struct visit {
    char home[PATH_MAX], group[PATH_MAX];
    bool removes; /* it was made for the jobs */
};

static bool join(const char *group)
{
    char path[PATH_MAX + 16];
    text_format(path, sizeof path, "%s/cgroup.procs", group);
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    const bool ok = descriptor >= 0 && write(descriptor, "0", 1) == 1;
    const int number = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = number;
    return ok;
}

static void leave(void *object)
{
    const struct visit *visit = object;
    join(visit->home);
    if (visit->removes)
        rmdir(visit->group);
}

static void see_mount(const struct mount *mount, void *root)
{
    if (strcmp(mount->type, "cgroup2") == 0 && !*(char *)root)
        text_format(root, PATH_MAX, "%s", mount->point);
}

static bool find_paths(const char *name, struct visit *visit)
{
    char root[PATH_MAX] = "", line[PATH_MAX];
    FILE *groups = each_mount(see_mount, root) && *root ? fopen("/proc/self/cgroup", "re") : NULL;
    if (!groups)
        return false;
    while (fgets(line, sizeof line, groups))
        if (text_starts_with(line, "0::"))
            text_format(visit->home, sizeof visit->home, "%s%s", root, text_trim(line + 3));
    fclose(groups);
    text_format(visit->group, sizeof visit->group, "%s/%s", root, name);
    return *visit->home;
}

bool cgroup_enter(const struct job_spec *spec, struct arena *arena, struct error *error)
{
    struct visit *visit = arena_allocate(arena, 1, sizeof *visit);
    if (!find_paths(spec->cgroup, visit))
        return fail(error, STATUS_UNAVAILABLE, "system",
                    "cgroup needs cgroup2: mount that, or remove the option");
    const bool made = mkdir(visit->group, 0755) == 0;
    if (!made && errno != EEXIST)
        return fail_errno(error, errno, "cannot make the cgroup %s", visit->group);
    visit->removes = made && !spec->cgroup_nodelete;
    arena_defer(arena, leave, visit);
    return join(visit->group) ||
           fail_errno(error, errno, "cannot join the cgroup %s", visit->group);
}
