/* strata watch: where does the running system's own I/O time go? */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "core/base/blocking.h"
#include "core/base/file.h"
#include "core/base/output.h"
#include "core/engine/request_log.h"
#include "probes/probe.h"
#include "probes/watch/system.h"
#include "probes/watch/watcher.h"

#define PID_LIMIT 4194304
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU /* the inode number that Linux gives it */

static const char *trace_word(size_t index)
{
    static const char *const words[] = {"auto", "all", "block", "none", NULL};
    return words[index];
}

#define FIELD(name) offsetof(struct watch, name)

/* clang-format off */
static const struct option_spec options[] = {
    {"pid", OPTION_COUNT, FIELD(pid), "N",
     "Time only this process and its descendants, until it ends; others still show as neighbours",
     .least = 1, .most = PID_LIMIT},
    {"unit", OPTION_TEXT, FIELD(unit), "NAME",
     "Time only this systemd unit or cgroup; others still show as neighbours"},
    {"trace", OPTION_CHOICE, FIELD(trace), "LEVELS",
     "What to trace: block costs less than all, and none reads only counters (default auto: as "
     "much as can be)", .choice = trace_word},
    {"record", OPTION_OUTPUT, FIELD(record_path), "FILE",
     "Write each request that reaches the device as CSV, for strata replay"},
    {0},
};
/* clang-format on */

static bool check_pid(const struct watch *watch, struct error *error)
{
    struct stat space;
    if (!watch->pid.given)
        return true;
    if (kill((pid_t)watch->pid.value, 0) != 0 && errno == ESRCH)
        return fail_usage(error, "there is no process %u", (unsigned)watch->pid.value);
    if (number_or(watch->trace, TRACE_AUTO) == TRACE_NONE)
        return fail_usage(error, "counters tell no processes apart: --pid needs tracing");
    return stat("/proc/self/ns/pid", &space) != 0 || space.st_ino == FIRST_PID_NAMESPACE ||
           fail(error, STATUS_UNAVAILABLE, "unsupported",
                "the kernel knows a container's processes by other numbers: use --pid on the host");
}

static bool check_unit(struct watch *watch, struct error *error)
{
    if (!watch->unit)
        return true;
    if (number_or(watch->trace, TRACE_AUTO) == TRACE_NONE)
        return fail_usage(error, "counters tell no services apart: --unit needs tracing");
    watch->cgroup = find_unit(watch->unit);
    return watch->cgroup ||
           fail_usage(error,
                      "no running unit or cgroup (version 2) is called %s: systemd-cgls lists them",
                      watch->unit);
}

/* Whether `path` is a disk that is watched already, for a filesystem on it or on a part of it. */
static bool is_in_use(const struct topology *topology, const char *path)
{
    for (size_t i = 0; i < topology->level_count; i++)
        if (strcmp(topology->levels[i].node->path, path) == 0)
            return true;
    return false;
}

/* A mount point that this user may not look at is left out. */
static bool add_all_storage(struct run *run, const struct graph *machine, struct error *error)
{
    struct topology *topology = &((struct watch *)run->state)->topology;
    const json_t *paths = arena_json(&run->arena, list_storage(machine));
    topology->whole_machine = true;
    EACH_JSON (entry, paths) {
        const char *path = json_as_text(entry);
        struct error ignored;
        if (is_in_use(topology, path))
            continue;
        const struct subject *subject = run_describe(run, path, &ignored);
        if (subject && target_graph(subject->target)->devices.count > 0 &&
            !topology_add(topology, subject->target, run->subject_count - 1, error))
            return false;
    }
    return topology->source_count > 0 ||
           fail(error, STATUS_UNAVAILABLE, "path",
                "no disk can be found here: name one, or a path on one");
}

static void free_graph(void *graph)
{
    graph_free(graph);
}

static bool build_topology(struct run *run, struct error *error)
{
    struct topology *topology = &((struct watch *)run->state)->topology;
    for (size_t i = 0; i < run->operand_count; i++) {
        const struct subject *subject = run_describe(run, run->operands[i], error);
        if (!subject || !topology_add(topology, subject->target, i, error))
            return false;
    }
    blocking_begin("looking up the machine's disks");
    struct graph *machine = graph_of_machine(GRAPH_SNAPSHOT);
    blocking_end();
    arena_defer(&run->arena, free_graph, machine);
    if (run->operand_count == 0 && !add_all_storage(run, machine, error))
        return false;
    topology_add_neighbours(topology, machine);
    topology_finish(topology);
    return true;
}

/* The lowest level that all requests pass: an array's members have addresses of their own. */
static bool choose_recorded_level(struct watch *watch, struct error *error)
{
    const struct topology *topology = &watch->topology;
    size_t tops = 0;
    for (size_t i = 0; i < topology->bdev_count; i++)
        if (topology->bdevs[i].source != NOWHERE) {
            watch->recorded_level = topology->bdevs[i].level;
            tops++;
        }
    if (tops > 1)
        return fail_usage(error, "a recording is of one device, and here are %zu: name one", tops);
    if (number_or(watch->trace, TRACE_AUTO) == TRACE_NONE)
        return fail_usage(error, "counters hold no requests: --record needs tracing");
    watch->recorded_level = level_bottom(topology, watch->recorded_level);
    return true;
}

static void warn_if_watched(struct run *run, const char *path)
{
    const struct topology *topology = &((struct watch *)run->state)->topology;
    char directory[PATH_MAX];
    struct error ignored;
    struct stat file;
    if (!path || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        return;
    file_split_path(path, directory);
    struct target *home = target_describe(directory, &ignored);
    for (size_t i = 0; home && i < topology->level_count; i++)
        if (graph_find(target_graph(home), topology->levels[i].node->name))
            result_warn(&run->result, "busy",
                        "%s is on the watched storage, so writing it shows in the figures", path);
    target_free(home);
}

static void take_command(struct run *run, char **words)
{
    ((struct watch *)run->state)->command = words;
}

static bool plan(struct run *run, struct error *error)
{
    struct watch *watch = run->state;
    if (watch->command && !watch->command[0])
        return fail_usage(error, "a command must follow --");
    if (!check_pid(watch, error) || !check_unit(watch, error) ||
        (watch->record_path &&
         !output_check_kind(watch->record_path, REQUEST_LOG_HEADING, "recording", error)))
        return false;
    if (!build_topology(run, error) || (watch->record_path && !choose_recorded_level(watch, error)))
        return false;
    run->settings.log_path = watch->record_path;
    warn_if_watched(run, watch->record_path);
    warn_if_watched(run, run->settings.stream_path);
    run->planned_ns = number_or(run->settings.time, 0);
    run_declare(run, "It would watch %zu block device%s, and neither read nor write %s.",
                watch->topology.level_count, plural(watch->topology.level_count),
                watch->topology.level_count > 1 ? "them" : "it");
    if (watch->record_path)
        run_declare(run, "It would record the requests of %s.",
                    watch->topology.levels[watch->recorded_level].node->label);
    if (watch->command)
        run_declare(run, "It would run %s meanwhile.", watch->command[0]);
    return true;
}

const struct probe watch_probe = {
    .name = "watch",
    .operands = "[PATH]... [-- COMMAND...]",
    .summary = "Where does the running system's own I/O time go?",
    .description =
        "Follows the reads, writes and syncs that programs make under PATH, from the call through "
        "the filesystem, each volume and the queue to the disk, and says which level takes the "
        "time and which service causes it. With no PATH it watches every disk, and leads with the "
        "one that hurts. It does no I/O of its own and changes nothing.\n"
        "It watches until q or Ctrl-C, for --time, or while COMMAND runs. Tracing needs root and "
        "Linux "
        "5.12; otherwise it reads the devices' counters, which still tell a volume from its disks.",
    .examples = {{"strata watch", "Every disk, live"},
                 {"strata watch /var/lib/postgresql", "One directory"},
                 {"strata watch /srv --unit mariadb --time 1m --html db.html",
                  "One service, for a minute"},
                 {"strata watch . -- make install", "While a command runs"},
                 {"strata watch /srv --time 10m --record /dev/shm/day.csv", "For strata replay"}},
    .most_operands = TARGETS_LIMIT,
    .figures = "command_status lost_events devices.errors devices.timeouts devices.stalled",
    .shared = TAKES_TIME | TAKES_RUN | TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct watch),
    .take_command = take_command,
    .plan = plan,
    .run = watch_run,
};
