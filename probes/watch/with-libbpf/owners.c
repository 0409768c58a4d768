/* Turns the tracer's entries into processes, services and files, by their users' names. */
#include "probes/watch/with-libbpf/owners.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/linux/cgroups.h"
#include "drivers/os/linux/tracing.h"

#define PROCESS_SLOTS (PROCESS_SETS * WAYS)
#define FILE_SLOTS (FILE_SETS * WAYS)
#define CGROUPS_KEPT 251
#define READINGS_A_CGROUP_IS_KEPT 4 /* its limit may change */

struct owners {
    const struct topology *topology;
    struct owner_tables live;
    char cgroup_mount[PATH_MAX], own_cgroup[PATH_MAX];
    uint64_t readings;
    struct known_cgroup {
        uint64_t id, reading;
        struct service service; /* with no name if its programs go by their own */
    } cgroups[CGROUPS_KEPT];

    /* As they stood at the last reading. */
    struct known_process {
        struct kernel_process entry;
        char title[64];
    } processes[PROCESS_SLOTS];
    struct known_file {
        uint64_t ios, bytes, syncs, ns;
    } files[FILE_SLOTS];
};

struct owners *owners_open(const struct topology *topology, struct owner_tables tables)
{
    struct owners *owners = must_allocate(1, sizeof *owners);
    owners->topology = topology;
    owners->live = tables;
    cgroups_find_mount(owners->cgroup_mount);
    cgroup_of_self(owners->own_cgroup);
    return owners;
}

/* What a person starts from a shell, strata's own among them, has nothing in common but that. */
static bool is_session(const struct owners *owners, const char *path, const char *unit)
{
    if (strcmp(owners->own_cgroup, path) == 0)
        return true;
    return text_starts_with(path, "/user.slice/") && text_ends_with(unit, ".scope") &&
           !text_starts_with(unit, "run-") && !text_starts_with(unit, "docker-") &&
           !text_starts_with(unit, "libpod-");
}

/* By the innermost unit, or without systemd by the path. */
static void name_service(const struct owners *owners, const char *path, struct service *service)
{
    char copy[PATH_MAX], *rest = copy;
    const char *name = text_ends_with(path, ".slice") ? "" : path + (*path == '/');
    text_format(copy, sizeof copy, "%s", path);
    for (const char *part; (part = strsep(&rest, "/"));)
        if (text_ends_with(part, ".service") || text_ends_with(part, ".scope"))
            name = part;
    text_format(service->name, sizeof service->name, "%s",
                is_session(owners, path, name) ? "" : name);
}

static const struct service *service_of(struct owners *owners, uint64_t id)
{
    struct known_cgroup *known = &owners->cgroups[id % CGROUPS_KEPT];
    if (known->id == id && owners->readings < known->reading + READINGS_A_CGROUP_IS_KEPT)
        return &known->service;
    if (known->id != id)
        *known = (struct known_cgroup){id};
    known->reading = owners->readings;
    char path[PATH_MAX];
    if (!cgroup_path_of(owners->cgroup_mount, id, path))
        return &known->service;
    struct service *service = &known->service;
    *service = (struct service){0};
    name_service(owners, path, service);
    for (size_t i = 0; i < owners->topology->level_count && !*service->limit.value; i++)
        if (throttle_of_cgroup(owners->cgroup_mount, path, owners->topology->levels[i].node,
                               &service->limit))
            service->limited_level = (uint8_t)i;
    return service;
}

#define CHANGE(field) .field = (now.field - last->field)

static void take_process(struct owners *owners, size_t slot, struct users *users)
{
    struct known_process *known = &owners->processes[slot];
    const struct kernel_process now = owners->live.processes[slot], *last = &known->entry;
    struct process change = {.pid = now.pid,
                             .kernel_thread = now.kernel_thread,
                             .chosen = now.chosen,
                             .foreign = now.foreign,
                             .level = now.level,
                             .first_ns = now.first_ns,
                             .last_ns = now.last_ns,
                             CHANGE(ios),
                             CHANGE(read_bytes),
                             CHANGE(write_bytes),
                             CHANGE(ns),
                             CHANGE(behind_ns),
                             CHANGE(throttled_ns)};
    memcpy(change.name, now.name, sizeof now.name);
    if (now.first_ns != last->first_ns)
        process_read_title(now.pid, change.name, known->title, sizeof known->title);
    known->entry = now;
    if (!users)
        return;
    memcpy(change.title, known->title, sizeof change.title);
    change.service = *service_of(owners, now.cgroup);
    if (!*change.service.name)
        text_format(change.service.name, sizeof change.service.name, "%s",
                    now.kernel_thread ? KERNEL_SERVICE : change.name);
    processes_add(&users->processes, BY_PID, &change);
    processes_add(&users->loads, BY_LOAD, &change);
    processes_add(&users->recent_loads, BY_LOAD, &change);
}

static bool is_getting_full(const struct key_set *set)
{
    size_t used = 0;
    for (size_t way = 0; way < WAYS; way++)
        used += set->keys[way] != 0;
    return used > WAYS / 2;
}

/*
 * A process that has ended keeps its place for its writeback, until its set is getting full. One
 * that takes the place finds the figures as they were, and adds to them.
 */
static void take_processes(struct owners *owners, struct users *users)
{
    for (size_t slot = 0; slot < PROCESS_SLOTS; slot++) {
        const struct kernel_process *live = &owners->live.processes[slot];
        struct key_set *set = &owners->live.keys[FIRST_PROCESS_SET + slot / WAYS];
        if (live->ios != owners->processes[slot].entry.ios)
            take_process(owners, slot, users);
        if (set->keys[slot % WAYS] && is_getting_full(set) && live->pid &&
            kill((pid_t)live->pid, 0) != 0 && errno == ESRCH)
            set->keys[slot % WAYS] = 0;
    }
}

static void name_file(const struct kernel_file *entry, struct watched_file *file)
{
    struct text name = {0};
    text_add(&name, "%s", entry->cut ? "..." : "");
    for (size_t end = min_u64(entry->length, FILE_NAMES_BYTES); end > 0;) {
        size_t start = end - 1;
        while (start > 0 && entry->names[start - 1])
            start--;
        text_add(&name, "%s%.*s", name.length ? "/" : "", (int)(end - start - 1),
                 entry->names + start);
        end = start;
    }
    text_format(file->name, sizeof file->name, "%s", text_string(&name));
    text_free(&name);
}

static void take_file(struct owners *owners, size_t slot, struct users *users)
{
    const struct kernel_file now = owners->live.files[slot];
    struct known_file *last = &owners->files[slot];
    struct watched_file change = {now.root, CHANGE(ios), CHANGE(bytes), CHANGE(syncs), CHANGE(ns)};
    *last = (struct known_file){now.ios, now.bytes, now.syncs, now.ns};
    name_file(&now, &change);
    if (users && now.root < owners->topology->root_count)
        files_add(&users->files, &change);
}

/* Once a set is getting full, files give way that had no call since the last reading. */
static void take_files(struct owners *owners, struct users *users)
{
    for (size_t slot = 0; slot < FILE_SLOTS; slot++) {
        struct kernel_file *live = &owners->live.files[slot];
        struct key_set *set = &owners->live.keys[FIRST_FILE_SET + slot / WAYS];
        if (!set->keys[slot % WAYS])
            continue;
        if (live->ns != owners->files[slot].ns)
            take_file(owners, slot, users);
        else if (is_getting_full(set))
            set->keys[slot % WAYS] = live->key = 0;
    }
}

void owners_read(struct owners *owners, struct users *users)
{
    owners->readings++;
    take_processes(owners, users);
    take_files(owners, users);
}
