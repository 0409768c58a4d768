/* Finding what holds this process back at a disk, in the files of both versions of cgroups. */
#include "drivers/map/throttle.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/os/sysfs.h"

#define TABLE_LIMIT_BYTES (16 * MIB)

/* Copies the first line of directory/name that holds `mark`, at its start if `anchored`. */
static bool find_line(const char *directory, const char *name, const char *mark, bool anchored,
                      char line[PATH_MAX])
{
    char path[PATH_MAX];
    struct text content = {0};
    struct error ignored;
    bool found = false;
    text_format(path, sizeof path, "%s%s/%s", system_root(), directory, name);
    if (file_read(path, TABLE_LIMIT_BYTES, &content, &ignored))
        for (char *rest = content.bytes; rest && !found;) {
            const char *candidate = strsep(&rest, "\n");
            const char *at = strstr(candidate, mark);
            found = at && (!anchored || at == candidate) &&
                    text_format(line, PATH_MAX, "%s", candidate);
        }
    text_free(&content);
    return found;
}

/* The directory of this process's cgroup, and the length of the mount point that it starts with. */
static bool find_own_cgroup(int version, char directory[PATH_MAX], size_t *root_length)
{
    char mount[PATH_MAX], membership[PATH_MAX];
    const bool unified = version == 2;
    if (!find_line("/proc/self", "mounts", unified ? " cgroup2 " : ",blkio", false, mount) ||
        !find_line("/proc/self", "cgroup", unified ? "0::/" : "blkio", unified, membership))
        return false;
    char *fields = mount;
    strsep(&fields, " ");
    const char *mount_point = strsep(&fields, " "), *group = strchr(membership, '/');
    *root_length = mount_point ? strlen(mount_point) : 0;
    return mount_point && group &&
           text_format(directory, PATH_MAX, "%s%s", mount_point, group[1] ? group : "");
}

/* The device's line in a file of a cgroup. */
static bool find_device(const char *directory, const char *name, const struct node *device,
                        char line[PATH_MAX])
{
    char mark[40];
    text_format(mark, sizeof mark, "%u:%u ", (unsigned)device->whole->major,
                (unsigned)device->whole->minor);
    return find_line(directory, name, mark, true, line);
}

/* `limit` is of bytes or of requests a second. Returns whether it is the tightest so far. */
static bool take_limit(struct throttle *throttle, const char *limit, bool of_bytes,
                       uint64_t request_bytes)
{
    uint64_t per_s;
    if (!parse_count(limit, &per_s))
        return false;
    const double floor_ns =
        (of_bytes ? (double)request_bytes : 1) * (double)NS_PER_S / (double)max_u64(per_s, 1);
    const bool tighter = floor_ns > throttle->floor_ns;
    if (tighter)
        throttle->floor_ns = floor_ns;
    return tighter;
}

/* `line` is like "8:16 rbps=max wbps=max riops=100 wiops=max". */
static void tighten(struct throttle *throttle, const char *directory, char *line, bool writing,
                    uint64_t request_bytes)
{
    for (const char *word; (word = strsep(&line, " "));) {
        const char *equals = strchr(word, '=');
        if (word[0] == (writing ? 'w' : 'r') && equals &&
            take_limit(throttle, equals + 1, text_starts_with(word + 1, "bps"), request_bytes))
            text_format(throttle->setting, sizeof throttle->setting, "%s in %s/io.max", word,
                        directory);
    }
}

static bool leave_cgroup(char *directory, size_t root_length)
{
    char *last_slash = strrchr(directory + root_length, '/');
    if (last_slash)
        *last_slash = '\0';
    return last_slash;
}

/* Climbs from `directory` to the first cgroup that limits the device, and copies its line. */
static bool climb_to_limit(char *directory, size_t root_length, const struct node *device,
                           char line[PATH_MAX])
{
    while (!find_device(directory, "io.max", device, line))
        if (!leave_cgroup(directory, root_length))
            return false;
    return true;
}

/* In version 1 each limit has a file of its own, and holds for that cgroup alone. */
static void tighten_by_blkio(struct throttle *throttle, const struct node *device, bool writing,
                             uint64_t request_bytes)
{
    char directory[PATH_MAX], line[PATH_MAX], name[64];
    size_t root_length;
    if (!find_own_cgroup(1, directory, &root_length))
        return;
    for (int of_bytes = 0; of_bytes < 2; of_bytes++) {
        text_format(name, sizeof name, "blkio.throttle.%s_%s_device", writing ? "write" : "read",
                    of_bytes ? "bps" : "iops");
        const char *limit = find_device(directory, name, device, line) ? strchr(line, ' ') + 1 : "";
        if (take_limit(throttle, limit, of_bytes, request_bytes))
            text_format(throttle->setting, sizeof throttle->setting, "%s in %s/%s", limit,
                        directory, name);
    }
}

static void note_elastic(struct throttle *throttle, const char *setting, const char *directory,
                         const char *name)
{
    throttle->elastic = true;
    text_format(throttle->setting, sizeof throttle->setting, "%s in %s/%s", setting, directory,
                name);
}

/* A target for latency is kept by holding back the siblings of the cgroup that has it. */
static void find_latency_target(struct throttle *throttle, const char *parent,
                                const struct node *device)
{
    char pattern[PATH_MAX], line[PATH_MAX];
    glob_t children = {0};
    text_format(pattern, sizeof pattern, "%s%s/*/io.latency", system_root(), parent);
    glob(pattern, GLOB_NOESCAPE, NULL, &children);
    for (size_t i = 0; i < children.gl_pathc; i++) {
        char *child = children.gl_pathv[i] + strlen(system_root());
        *strrchr(child, '/') = '\0';
        if (find_device(child, "io.latency", device, line))
            note_elastic(throttle, strchr(line, ' ') + 1, child, "io.latency");
    }
    globfree(&children);
}

/* Neither holds back the root cgroup. */
static void find_elastic(struct throttle *throttle, const struct node *device)
{
    char directory[PATH_MAX], line[PATH_MAX];
    size_t root_length;
    if (!find_own_cgroup(2, directory, &root_length) || !directory[root_length])
        return;
    while (leave_cgroup(directory, root_length))
        find_latency_target(throttle, directory, device);
    if (find_device(directory, "io.cost.qos", device, line) && strstr(line, "enable=1"))
        note_elastic(throttle, "enable=1", directory, "io.cost.qos");
}

struct throttle throttle_find(const struct node *device, bool writing, uint64_t request_bytes)
{
    struct throttle throttle = {0};
    char directory[PATH_MAX], line[PATH_MAX];
    size_t root_length;
    if (!*device->sysfs)
        return throttle;
    for (bool more = find_own_cgroup(2, directory, &root_length);
         more && climb_to_limit(directory, root_length, device, line);
         more = leave_cgroup(directory, root_length))
        tighten(&throttle, directory, line, writing, request_bytes);
    tighten_by_blkio(&throttle, device, writing, request_bytes);
    if (throttle.floor_ns == 0)
        find_elastic(&throttle, device);
    return throttle;
}

bool throttle_of_cgroup(const char *mount_point, const char *cgroup, const struct node *device,
                        struct cgroup_limit *limit)
{
    char directory[PATH_MAX], line[PATH_MAX], *rest = line;
    if (!text_format(directory, sizeof directory, "%s%s", mount_point, cgroup) ||
        !climb_to_limit(directory, strlen(mount_point), device, line))
        return false;
    struct text value = {0};
    for (const char *word; (word = strsep(&rest, " "));)
        if (strchr(word, '=') && !text_ends_with(word, "=max"))
            text_add(&value, "%s%s", value.length ? " " : "", word);
    const char *owner = directory + strlen(mount_point);
    text_format(limit->value, sizeof limit->value, "%s", text_string(&value));
    text_format(limit->cgroup, sizeof limit->cgroup, "%s", *owner ? owner : "/");
    text_free(&value);
    return *limit->value;
}

static double share_of(const char *value, const char *key, double rate)
{
    const char *setting = strstr(value, key);
    return setting ? rate / strtod(setting + strlen(key), NULL) : 0;
}

double cgroup_limit_share(const struct cgroup_limit *limit, bool writing, double iops,
                          double bytes_per_s)
{
    return fmax(share_of(limit->value, writing ? "wiops=" : "riops=", iops),
                share_of(limit->value, writing ? "wbps=" : "rbps=", bytes_per_s));
}
