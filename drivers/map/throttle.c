#include "drivers/map/throttle.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/sysfs.h"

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
static bool find_own_cgroup(char directory[PATH_MAX], size_t *root_length)
{
    char mount[PATH_MAX], membership[PATH_MAX];
    if (!find_line("/proc/self", "mounts", " cgroup2 ", false, mount) ||
        !find_line("/proc/self", "cgroup", "0::/", true, membership))
        return false;
    char *fields = mount;
    strsep(&fields, " ");
    const char *mount_point = strsep(&fields, " ");
    const char *group = membership + strlen("0::");
    *root_length = strlen(mount_point);
    return text_format(directory, PATH_MAX, "%s%s", mount_point, group[1] ? group : "");
}

/* `line` is like "8:16 rbps=max wbps=max riops=100 wiops=max". */
static void tighten(struct throttle *throttle, const char *directory, char *line, bool writing,
                    uint64_t request_bytes)
{
    for (const char *word; (word = strsep(&line, " "));) {
        const char *equals = strchr(word, '=');
        uint64_t limit;
        if (word[0] != (writing ? 'w' : 'r') || !equals || !parse_count(equals + 1, &limit))
            continue;
        const double units = text_starts_with(word + 1, "bps") ? (double)request_bytes : 1;
        const double floor_ns = units * (double)NS_PER_S / (double)max_u64(limit, 1);
        if (floor_ns > throttle->floor_ns) {
            throttle->floor_ns = floor_ns;
            text_format(throttle->setting, sizeof throttle->setting, "%s in %s/io.max", word,
                        directory);
        }
    }
}

struct throttle throttle_find(const char *sysfs, bool writing, uint64_t request_bytes)
{
    struct throttle throttle = {0};
    char disk[PATH_MAX], directory[PATH_MAX], line[PATH_MAX], number[32], mark[40];
    size_t root_length;
    sysfs_whole_disk(sysfs, disk);
    if (!sysfs_text(disk, "dev", number, sizeof number) ||
        !find_own_cgroup(directory, &root_length))
        return throttle;
    text_format(mark, sizeof mark, "%s ", number);
    for (;;) {
        if (find_line(directory, "io.max", mark, true, line))
            tighten(&throttle, directory, line, writing, request_bytes);
        char *last_slash = strrchr(directory + root_length, '/');
        if (!last_slash)
            return throttle;
        *last_slash = '\0';
    }
}
