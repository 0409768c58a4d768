/* How much more memory this process can use before the kernel refuses it, or kills it. */
#include "drivers/os/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/os/sysfs.h"

#define UNKNOWN UINT64_MAX

/* The names of a cgroup's files, and of the line in memory.stat that counts reclaimable cache. */
static const struct cgroup_version {
    const char *filesystem, *controller;
    const char *limits[2], *usage, *cache[2];
} cgroup_versions[] = {
    {"cgroup2",
     "",
     {"memory.max", "memory.high"},
     "memory.current",
     {"inactive_file ", "active_file "}},
    {"cgroup",
     "memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/%s", directory, name);
    return fopen(path, "re");
}

/* The last number on the line that starts with `key`, in bytes. */
static uint64_t figure_in(const char *directory, const char *name, const char *key,
                          uint64_t otherwise)
{
    FILE *table = open_in(directory, name);
    char line[256];
    uint64_t bytes = otherwise;
    while (table && fgets(line, sizeof line, table)) {
        if (!text_starts_with(line, key))
            continue;
        for (char *rest = line + strlen(key); (rest = strpbrk(rest, "0123456789"));)
            bytes = strtoumax(rest, &rest, 10) * (strstr(line, " kB") ? KIB : 1);
        break;
    }
    if (table)
        fclose(table);
    return bytes;
}

static void lower_to(struct memory_room *room, uint64_t limit, uint64_t used, const char *name)
{
    const uint64_t left = limit - min_u64(limit, used);
    if (limit != UNKNOWN && left < room->bytes)
        *room = (struct memory_room){left, name};
}

/* Swap is no help, as buffers are pinned. ZFS gives its cache up, but is not counted as one. */
static void consider_machine(struct memory_room *room, const char *proc)
{
    const uint64_t available = figure_in(proc, "meminfo", "MemAvailable:", UNKNOWN);
    const uint64_t arc = figure_in(proc, "spl/kstat/zfs/arcstats", "size ", 0);
    const uint64_t arc_floor = figure_in(proc, "spl/kstat/zfs/arcstats", "c_min ", 0);
    if (available != UNKNOWN)
        lower_to(room, available + arc - min_u64(arc, arc_floor), 0, "the machine");
}

struct cgroup_search {
    const struct cgroup_version *version;
    char path[PATH_MAX]; /* of our cgroup, within its hierarchy */
    struct memory_room *room;
};

static bool find_own_cgroup(const char *proc, struct cgroup_search *search)
{
    FILE *table = open_in(proc, "self/cgroup");
    char line[PATH_MAX], wanted[32];
    bool found = false;
    text_format(wanted, sizeof wanted, ":%s:", search->version->controller);
    while (table && !found && fgets(line, sizeof line, table)) {
        char *at = strchr(line, ':');
        found = at && text_starts_with(at, wanted) &&
                text_format(search->path, PATH_MAX, "%s", text_trim(at + strlen(wanted)));
    }
    if (table)
        fclose(table);
    return found;
}

static void consider_cgroup(const struct cgroup_search *search, const char *directory)
{
    const struct cgroup_version *version = search->version;
    for (size_t i = 0; i < COUNT_OF(version->limits) && version->limits[i]; i++) {
        const uint64_t limit = sysfs_number(directory, version->limits[i], UNKNOWN);
        if (limit == UNKNOWN)
            continue;
        const uint64_t used = sysfs_number(directory, version->usage, 0);
        const uint64_t cache = figure_in(directory, "memory.stat", version->cache[0], 0) +
                               figure_in(directory, "memory.stat", version->cache[1], 0);
        lower_to(search->room, limit, used - min_u64(used, cache), "the cgroup's memory limit");
    }
}

/* Every ancestor's limit binds. A container may see only the lower part of the hierarchy. */
static void consider_hierarchy(const struct mount *mount, void *context)
{
    const struct cgroup_search *search = context;
    const size_t hidden = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
    if (strcmp(mount->type, search->version->filesystem) != 0 ||
        !strstr(mount->super_options, search->version->controller) ||
        !text_starts_with(search->path, mount->root))
        return;
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s%s%s", system_root(), mount->point,
                search->path + hidden);
    const char *top = directory + strlen(system_root()) + strlen(mount->point);
    for (char *end = strchr(directory, '\0'); end && end >= top; end = strrchr(directory, '/')) {
        *end = '\0';
        consider_cgroup(search, directory);
    }
}

static void consider_rlimit(struct memory_room *room, const char *proc, uint8_t resource,
                            const char *usage_key, const char *name)
{
    struct rlimit limit;
    /* getrlimit takes an unsigned enum in glibc and an int elsewhere; a byte fits both. */
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        lower_to(room, limit.rlim_cur, figure_in(proc, "self/status", usage_key, 0), name);
}

struct memory_room os_memory_room(void)
{
    char proc[PATH_MAX];
    struct memory_room room = {UNKNOWN, "the machine"};
    text_format(proc, sizeof proc, "%s/proc", system_root());
    consider_machine(&room, proc);
    for (size_t i = 0; i < COUNT_OF(cgroup_versions); i++) {
        struct cgroup_search search = {.version = &cgroup_versions[i], .room = &room};
        if (find_own_cgroup(proc, &search))
            each_mount(consider_hierarchy, &search);
    }
    consider_rlimit(&room, proc, RLIMIT_AS, "VmSize:", "ulimit -v");
    consider_rlimit(&room, proc, RLIMIT_DATA, "VmData:", "ulimit -d");
    return room;
}
