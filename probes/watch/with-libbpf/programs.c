/* Fitting the tracer's programs to this kernel and this stack, then loading and attaching them. */
#include "probes/watch/with-libbpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/units.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/os/linux/tracing.h"
#include "probes/watch/with-libbpf/hooks.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define TWIN "_twin"
#define SHARDS_LIMIT 32
#define IOSTATS_LIMIT_BYTES (16 * MIB)
#define RECORDS_BYTES (8 * MIB)

/* The makefile compiles kernel/tracer.bpf.c to this file. A compiler cache may miss a change. */
__asm__(".pushsection .rodata\n.balign 8\ntracer_image:\n.incbin \"" TRACER_IMAGE "\"\n"
        "tracer_image_end:\n.popsection");
extern const char tracer_image[] __attribute__((visibility("hidden")));
extern const char tracer_image_end[] __attribute__((visibility("hidden")));

/* Each filesystem's read_iter, write_iter and fsync. "" is a block device's own node.
 * kernel/calls.h has programs for so many, and for so many completions. */
static const struct file_operations {
    const char *type, *functions[WORKLOADS];
} known_operations[] = {
    {"", {"blkdev_read_iter", "blkdev_write_iter", "blkdev_fsync"}},
    {"ext4", {"ext4_file_read_iter", "ext4_file_write_iter", "ext4_sync_file"}},
    {"xfs", {"xfs_file_read_iter", "xfs_file_write_iter", "xfs_file_fsync"}},
    {"btrfs", {"btrfs_file_read_iter", "btrfs_file_write_iter", "btrfs_sync_file"}},
    {"f2fs", {"f2fs_file_read_iter", "f2fs_file_write_iter", "f2fs_sync_file"}},
};

/* What ends an asynchronous call of libaio, io_uring, overlayfs and a loop device. */
static const struct {
    const char *module, *function;
} completions[] = {
    {NULL, "aio_complete_rw"},
    {NULL, "io_complete_rw"},
    {NULL, "io_complete_rw_iopoll"},
    {"overlay", "ovl_aio_rw_complete"},
    {"loop", "lo_rw_aio_complete"},
    {NULL, "backing_aio_rw_complete"},
    {NULL, "backing_aio_queue_completion"},
};

/* libbpf explains itself at length; that is for STRATA_BPF_LOG=1. */
static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("STRATA_BPF_LOG") ? vfprintf(stderr, format, arguments)
                                                             : 0;
}

static struct bpf_program *program_named(const struct programs *programs, const char *name,
                                         size_t index)
{
    char full_name[32];
    text_format(full_name, sizeof full_name, index == SIZE_MAX ? "%s" : "%s%zu", name, index);
    return bpf_object__find_program_by_name(programs->object, full_name);
}

/* NULL if it needs none: what ends a request may interrupt itself, the rest only be preempted. */
static struct bpf_program *wanted_twin(const struct programs *programs,
                                       const struct bpf_program *program)
{
    char name[32];
    text_format(name, sizeof name, "%s" TWIN, bpf_program__name(program));
    return programs->preempts || strstr(name, "complete") ? program_named(programs, name, SIZE_MAX)
                                                          : NULL;
}

static bool aim(const struct programs *programs, struct bpf_program *program, const char *module,
                const char *function)
{
    struct bpf_program *twin = wanted_twin(programs, program);
    return hooks_aim(programs->hooks, program, module, function) &&
           (!twin || hooks_aim_alike(programs->hooks, twin));
}

static void choose_tracepoints(const struct programs *programs, bool volumes)
{
    static const char *const names[] = {"bio_remap", "bio_queue", "bio_complete", "request_issue",
                                        "request_complete"};
    for (size_t i = volumes ? 0 : 1; i < COUNT_OF(names); i++) {
        struct bpf_program *program = program_named(programs, names[i], SIZE_MAX),
                           *twin = wanted_twin(programs, program);
        bpf_program__set_autoload(program, true);
        if (twin)
            bpf_program__set_autoload(twin, true);
    }
}

static bool aim_at_filesystem(const struct programs *programs, size_t kind)
{
    static const char *const names[WORKLOADS][2] = {
        {"read_in", "read_out"}, {"write_in", "write_out"}, {"sync_in", "sync_out"}};
    const struct file_operations *operations = &known_operations[kind];
    bool found = true;
    for (size_t i = 0; i < WORKLOADS; i++)
        for (size_t end = 0; end < 2; end++)
            found = found && aim(programs, program_named(programs, names[i][end], kind),
                                 operations->type, operations->functions[i]);
    return found;
}

#define KINDS COUNT_OF(known_operations)

/* Its place among the known operations, or KINDS. */
static size_t kind_of_filesystem(const char *type)
{
    size_t kind = 1;
    if (text_starts_with(type, "ext")) /* ext4's driver mounts its forerunners too */
        type = "ext4";
    while (kind < KINDS && strcmp(known_operations[kind].type, type) != 0)
        kind++;
    return kind;
}

static bool may_have_neighbours(const struct topology *topology)
{
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        if (topology->levels[bdev->level].aside || bdev->node != bdev->node->whole ||
            (bdev->source != NOWHERE && !topology->sources[bdev->source].filesystem_number))
            return true;
    return false;
}

static void note_mounted(const struct mount *mount, void *kinds)
{
    ((bool *)kinds)[kind_of_filesystem(mount->type)] = true;
}

/* Returns whether any calls will be traced. Of other filesystems only the writers are wanted. */
static bool aim_at_calls(const struct programs *programs, const struct topology *topology,
                         struct text *missing)
{
    bool tried[KINDS + 1] = {[KINDS] = true}, aimed[KINDS + 1] = {0}, mounted[KINDS + 1] = {0},
                       any = false;
    for (size_t i = 0; i < topology->source_count; i++) {
        const struct target *target = topology->sources[i].target;
        const size_t kind =
            target->kind == TARGET_DISK ? 0 : kind_of_filesystem(target->device->filesystem);
        if (!tried[kind])
            any |= aimed[kind] = aim_at_filesystem(programs, kind);
        tried[kind] = true;
        if (!aimed[kind] && !topology->whole_machine)
            text_add(missing,
                     "The calls on %s cannot be traced here, only the block levels of its whole "
                     "filesystem. ",
                     target->path);
    }
    if (any && may_have_neighbours(topology))
        each_mount(note_mounted, mounted);
    for (size_t kind = 1; kind < KINDS; kind++)
        if (mounted[kind] && !tried[kind])
            aim(programs, program_named(programs, "write_in", kind), known_operations[kind].type,
                known_operations[kind].functions[CLASS_WRITE]);
    for (size_t i = 0; any && i < COUNT_OF(completions); i++)
        aim(programs, program_named(programs, "completes", i), completions[i].module,
            completions[i].function);
    if (any && aim(programs, program_named(programs, "thaw_in", SIZE_MAX), NULL, "thaw_super"))
        aim(programs, program_named(programs, "freeze_out", SIZE_MAX), NULL, "freeze_super");
    return any;
}

/* A multiplier under which no two bdevs share a hash. About one in eight is, at the limit. */
static void hash_bdevs(struct kernel_settings *settings, const struct topology *topology)
{
    for (uint64_t attempt = 0;; attempt++) {
        settings->bdev_multiplier = (uint32_t)derive_key(1, attempt) | 1;
        memset(settings->bdev_by_hash, NOWHERE, sizeof settings->bdev_by_hash);
        size_t placed = 0;
        for (; placed < topology->bdev_count; placed++) {
            const uint32_t number = kernel_number(topology->bdevs[placed].node);
            uint8_t *entry = &settings->bdev_by_hash[bdev_hash(number, settings->bdev_multiplier)];
            if (number && *entry != NOWHERE &&
                kernel_number(topology->bdevs[*entry].node) != number)
                break;
            *entry = number ? (uint8_t)placed : *entry;
        }
        if (placed == topology->bdev_count)
            return;
    }
}

/* A snapshot reads the old data, and its origin then lets the write go. NOWHERE if none can be
 * told. */
static uint8_t quiet_holder(const struct topology *topology, const struct bdev *bdev,
                            const char *type)
{
    for (uint8_t i = 0; bdev->source == NOWHERE && i < bdev->holder_count; i++)
        if (bdev->holder_count == 1 ||
            strcmp(topology->levels[bdev->holders[i]].node->type, type) == 0)
            return i;
    return NOWHERE;
}

static void describe_paths(struct kernel_settings *settings, const struct topology *topology)
{
    for (size_t i = 0; i < topology->source_count; i++)
        settings->sources[i] = (struct kernel_source){topology->sources[i].filesystem_number,
                                                      topology->sources[i].whole_root};
    for (size_t i = 0; i < topology->root_count; i++) {
        const struct watched_root *root = &topology->roots[i];
        settings->roots[i] =
            (struct kernel_root){root->target->device->identity.st_ino, root->source};
        settings->sources[root->source].has_files = true;
    }
    for (size_t i = 0; i < topology->root_count; i++)
        if (*topology->roots[i].target->device->overlay)
            settings->sources[topology->roots[i].source].has_files = false;
    settings->root_count = (uint32_t)topology->root_count;
}

static void describe_topology(struct kernel_settings *settings, const struct topology *topology)
{
    for (size_t i = 0; i < topology->bdev_count; i++) {
        const struct bdev *bdev = &topology->bdevs[i];
        settings->bdevs[i] = (struct kernel_bdev){kernel_number(bdev->node), bdev->first_flow,
                                                  bdev->level, bdev->source, bdev->holder_count};
        memcpy(settings->bdevs[i].holders, bdev->holders, sizeof bdev->holders);
        settings->bdevs[i].quiet_holders[0] = quiet_holder(topology, bdev, "snapshot");
        settings->bdevs[i].quiet_holders[1] = quiet_holder(topology, bdev, "snapshot-origin");
        for (size_t k = 0; k < i; k++)
            settings->members |=
                bdev->source != NOWHERE && bdev->source == topology->bdevs[k].source;
    }
    for (size_t i = 0; i < topology->level_count; i++) {
        const struct watched_level *level = &topology->levels[i];
        settings->levels[i] =
            (struct kernel_level){level->node->queue.timeout_ns, kernel_number(level->node),
                                  level->queued, level->hidden_paths};
        settings->volumes |= level->volume;
        settings->members |= level_member_count(topology, i) > 1;
        settings->hidden_paths |= level->hidden_paths;
    }
    describe_paths(settings, topology);
    settings->source_count = (uint32_t)topology->source_count;
    settings->first_request_iostat = (uint32_t)first_request_iostat(topology);
    settings->first_call_iostat = (uint32_t)first_call_iostat(topology);
    settings->iostat_count = settings->first_call_iostat + settings->source_count * CALL_IOSTATS;
    hash_bdevs(settings, topology);
}

static uint32_t choose_shards(uint32_t iostat_count)
{
    const int processors = libbpf_num_possible_cpus();
    uint32_t shards = 1;
    while ((int)shards < processors && shards < SHARDS_LIMIT &&
           2 * sizeof(struct kernel_iostat) * shards * iostat_count <= IOSTATS_LIMIT_BYTES)
        shards *= 2;
    return shards;
}

static struct bpf_map *map_named(const struct programs *programs, const char *name)
{
    return bpf_object__find_map_by_name(programs->object, name);
}

/* Returns 0 or -errno. With `hooks` false it uses tracepoints alone, which more kernels have. */
static int load(struct programs *programs, const struct trace_plan *plan, bool hooks,
                struct text *missing)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "strata");
    programs->object =
        bpf_object__open_mem(tracer_image, (size_t)(tracer_image_end - tracer_image), &options);
    if (!programs->object)
        return -errno;
    struct kernel_settings *settings = must_allocate(1, sizeof *settings);
    describe_topology(settings, plan->topology);
    programs->shards = choose_shards(settings->iostat_count);
    settings->shard_mask = programs->shards - 1;
    settings->pid = plan->pid;
    settings->cgroup = plan->cgroup;
    settings->neighbours = may_have_neighbours(plan->topology);
    settings->preempts = programs->preempts =
        kernel_preempts(hooks_kernel_has(programs->hooks, "preempt_model_lazy"));
    settings->recorded_level = plan->log ? (uint32_t)plan->recorded_level : NOWHERE;
    settings->calls = hooks && plan->calls && aim_at_calls(programs, plan->topology, missing);
    programs->calls = settings->calls;
    struct bpf_program *throttle = program_named(programs, "throttle", SIZE_MAX);
    if (hooks && !aim(programs, throttle, NULL, "__blk_throtl_bio"))
        aim(programs, throttle, NULL, "blk_throtl_bio");
    programs->throttles = bpf_program__autoload(throttle);
    choose_tracepoints(programs, settings->volumes);
    bpf_map__set_max_entries(map_named(programs, "iostats"),
                             programs->shards * settings->iostat_count);
    if (plan->log)
        bpf_map__set_max_entries(map_named(programs, "records"), RECORDS_BYTES);
    else
        bpf_map__set_max_entries(map_named(programs, "records"), (uint32_t)sysconf(_SC_PAGESIZE));
    const int outcome =
        bpf_map__set_initial_value(map_named(programs, ".rodata"), settings, sizeof *settings);
    free(settings);
    return outcome ? outcome : bpf_object__load(programs->object);
}

/* The later a program sees a request, the sooner it is attached: no start may lack its end. */
static size_t turn_of(const struct bpf_program *program)
{
    static const char *const marks[] = {"complete", "requeue", "_out", "issue", "remap", "_queue"};
    size_t turn = 0;
    while (turn < COUNT_OF(marks) && !strstr(bpf_program__name(program), marks[turn]))
        turn++;
    /* A twin must run second: tracepoints run the oldest first, and functions the newest. */
    const bool twin = text_ends_with(bpf_program__name(program), TWIN);
    return 2 * turn + (twin == (bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP));
}
#define TURNS 14

static int attach(struct programs *programs)
{
    for (size_t turn = 0; turn < TURNS; turn++) {
        struct bpf_program *program;
        bpf_object__for_each_program(program, programs->object)
        {
            if (!bpf_program__autoload(program) || turn_of(program) != turn)
                continue;
            struct bpf_link *link = bpf_program__attach_trace(program);
            if (!link)
                return -errno;
            programs->links[programs->link_count++] = link;
        }
    }
    return 0;
}

static int start(struct programs *programs, const struct trace_plan *plan, bool hooks,
                 struct text *missing)
{
    programs->hooks = hooks_open();
    if (!programs->hooks)
        return -errno;
    int outcome = load(programs, plan, hooks, missing);
    hooks_close(programs->hooks);
    if (outcome == 0)
        outcome = attach(programs);
    if (outcome != 0)
        programs_stop(programs);
    return outcome;
}

/* A filter may kill its process for the call, as systemd's does, so a child tries it first. */
static bool filter_kills_for_bpf(void)
{
    const pid_t child = fork();
    if (child == 0) {
        uint32_t id;
        signal(SIGSYS, SIG_DFL);
        prctl(PR_SET_DUMPABLE, 0);
        bpf_btf_get_next_id(0, &id);
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

bool programs_start(struct programs *programs, const struct trace_plan *plan, struct text *missing,
                    struct error *error)
{
    if (access(KERNEL_TYPES, R_OK) != 0)
        return fail(error, STATUS_UNAVAILABLE, "unsupported",
                    "this kernel does not describe itself in " KERNEL_TYPES
                    " (CONFIG_DEBUG_INFO_BTF)");
    if (filter_kills_for_bpf())
        return fail(error, STATUS_UNAVAILABLE, "permission",
                    "a system call filter (seccomp) forbids it. Allow the call bpf; in a systemd "
                    "unit, with SystemCallFilter=bpf");
    libbpf_set_print(print_if_asked);
    const bool hooks = kernel_traces_functions();
    if (!hooks)
        text_add(missing, "The setting kernel.ftrace_enabled is 0, so calls and cgroup throttles "
                          "are not seen, only the block levels. ");
    int outcome = start(programs, plan, hooks, missing);
    if (hooks && outcome != 0 && outcome != -EPERM) {
        text_free(missing);
        text_add(missing,
                 "This kernel does not let its functions be traced (%s), so calls and "
                 "cgroup throttles are not seen, only the block levels. ",
                 strerror(-outcome));
        outcome = start(programs, plan, false, missing);
    }
    if (outcome == -EPERM)
        return fail(error, STATUS_UNAVAILABLE, "permission", "%s",
                    geteuid() == 0 ? "the kernel does not permit it (a container, a system call "
                                     "filter, or lockdown)"
                                   : "it needs root");
    return outcome == 0 || fail(error, STATUS_UNAVAILABLE, "unsupported",
                                "the kernel refused the tracer (%s). It needs Linux 5.12 or later; "
                                "STRATA_BPF_LOG=1 shows more",
                                strerror(-outcome));
}

uint64_t programs_missed(const struct programs *programs)
{
    uint64_t missed = 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, programs->object)
    {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof info;
        if (bpf_program__autoload(program) && !text_ends_with(bpf_program__name(program), TWIN) &&
            !wanted_twin(programs, program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
            missed += info.recursion_misses;
    }
    return missed;
}

void programs_stop(struct programs *programs)
{
    while (programs->link_count > 0)
        bpf_link__destroy(programs->links[--programs->link_count]);
    bpf_object__close(programs->object);
    programs->object = NULL;
}
