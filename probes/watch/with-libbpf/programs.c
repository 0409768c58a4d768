#include "probes/watch/with-libbpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/units.h"
#include "probes/watch/with-libbpf/hooks.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define FILESYSTEM_KINDS_LIMIT 4 /* as many as kernel/calls.h has programs for */
#define SHARDS_LIMIT 32
#define TALLIES_LIMIT_BYTES (16 * MIB)
#define RECORDS_BYTES (8 * MIB)

/* The makefile compiles kernel/tracer.bpf.c to this file. */
__asm__(".pushsection .rodata\n.balign 8\ntracer_image:\n.incbin \"" TRACER_IMAGE "\"\n"
        "tracer_image_end:\n.popsection");
extern const char tracer_image[] __attribute__((visibility("hidden")));
extern const char tracer_image_end[] __attribute__((visibility("hidden")));

/* Each filesystem's read_iter, write_iter and fsync. "" is a block device's own node. */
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
    {NULL, "aio_complete_rw"},       {NULL, "io_complete_rw"},
    {NULL, "io_complete_rw_iopoll"}, {"overlay", "ovl_aio_rw_complete"},
    {"loop", "lo_rw_aio_complete"},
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

static bool aim_at_filesystem(const struct programs *programs, size_t kind,
                              const struct file_operations *operations)
{
    static const char *const names[WORKLOADS][2] = {
        {"read_in", "read_out"}, {"write_in", "write_out"}, {"sync_in", "sync_out"}};
    bool found = true;
    for (size_t i = 0; i < WORKLOADS; i++)
        for (size_t end = 0; end < 2; end++)
            found =
                found && hooks_aim(programs->hooks, program_named(programs, names[i][end], kind),
                                   operations->type, operations->functions[i]);
    return found;
}

static const struct file_operations *operations_of(const struct source_path *source)
{
    const char *type = source->target->device->filesystem;
    if (source->target->kind == TARGET_DISK)
        return known_operations;
    if (text_starts_with(type, "ext")) /* ext4's driver mounts its forerunners too */
        type = "ext4";
    for (size_t i = 1; i < COUNT_OF(known_operations); i++)
        if (strcmp(known_operations[i].type, type) == 0)
            return &known_operations[i];
    return NULL;
}

/* Returns whether any calls will be traced. */
static bool aim_at_calls(const struct programs *programs, const struct topology *topology,
                         struct text *missing)
{
    const struct file_operations *aimed[FILESYSTEM_KINDS_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < topology->source_count; i++) {
        const struct file_operations *operations = operations_of(&topology->sources[i]);
        size_t kind = 0;
        while (kind < count && aimed[kind] != operations)
            kind++;
        if (kind < count)
            continue;
        const bool room = operations && count < FILESYSTEM_KINDS_LIMIT;
        if (room)
            aimed[count++] = operations;
        if (!room || !aim_at_filesystem(programs, kind, operations))
            text_add(missing, "The calls on %s cannot be traced here, only its block levels. ",
                     topology->sources[i].target->path);
    }
    for (size_t i = 0; count > 0 && i < COUNT_OF(completions); i++)
        hooks_aim(programs->hooks, program_named(programs, "completes", i), completions[i].module,
                  completions[i].function);
    return count > 0;
}

/* A multiplier under which no two ports share a hash. About one in eight is, at the limit. */
static void hash_ports(struct kernel_settings *settings, const struct topology *topology)
{
    for (uint64_t attempt = 0;; attempt++) {
        settings->port_multiplier = (uint32_t)derive_key(1, attempt) | 1;
        memset(settings->port_by_hash, NOWHERE, sizeof settings->port_by_hash);
        size_t placed = 0;
        for (; placed < topology->port_count; placed++) {
            const uint32_t number = topology->ports[placed].number;
            uint8_t *entry = &settings->port_by_hash[port_hash(number, settings->port_multiplier)];
            if (number && *entry != NOWHERE && topology->ports[*entry].number != number)
                break;
            *entry = number ? (uint8_t)placed : *entry;
        }
        if (placed == topology->port_count)
            return;
    }
}

static void describe_topology(struct kernel_settings *settings, const struct topology *topology)
{
    for (size_t i = 0; i < topology->port_count; i++) {
        const struct port *port = &topology->ports[i];
        settings->ports[i] = (struct kernel_port){port->number, port->first_flow, port->level,
                                                  port->source, port->holder_count};
        memcpy(settings->ports[i].holders, port->holders, sizeof port->holders);
    }
    for (size_t i = 0; i < topology->level_count; i++) {
        const struct level *level = &topology->levels[i];
        settings->levels[i] = (struct kernel_level){level->timeout_ns, level->number, level->queued,
                                                    level->hidden_paths};
        settings->volumes |= level->volume;
        settings->hidden_paths |= level->hidden_paths;
    }
    for (size_t i = 0; i < topology->source_count; i++)
        settings->filesystems[i] = topology->sources[i].filesystem_number;
    settings->source_count = (uint32_t)topology->source_count;
    settings->first_request_tally = (uint32_t)first_request_tally(topology);
    settings->first_call_tally = (uint32_t)first_call_tally(topology);
    settings->tally_count = settings->first_call_tally + settings->source_count * CALL_TALLIES;
    hash_ports(settings, topology);
}

static uint32_t choose_shards(uint32_t tally_count)
{
    const int processors = libbpf_num_possible_cpus();
    uint32_t shards = 1;
    while ((int)shards < processors && shards < SHARDS_LIMIT &&
           2 * sizeof(struct kernel_tally) * shards * tally_count <= TALLIES_LIMIT_BYTES)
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
    programs->shards = choose_shards(settings->tally_count);
    settings->shard_mask = programs->shards - 1;
    settings->pid = plan->pid;
    settings->recorded_level = plan->log ? (uint32_t)plan->recorded_level : NOWHERE;
    settings->calls = hooks && plan->calls && aim_at_calls(programs, plan->topology, missing);
    struct bpf_program *throttle = program_named(programs, "throttle", SIZE_MAX);
    if (hooks && !hooks_aim(programs->hooks, throttle, NULL, "__blk_throtl_bio"))
        hooks_aim(programs->hooks, throttle, NULL, "blk_throtl_bio");
    bpf_program__set_autoload(program_named(programs, "bio_remap", SIZE_MAX), settings->volumes);
    bpf_map__set_max_entries(map_named(programs, "tallies"),
                             programs->shards * settings->tally_count);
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
    return turn;
}
#define TURNS 7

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

bool programs_start(struct programs *programs, const struct trace_plan *plan, struct text *missing,
                    struct error *error)
{
    if (access(KERNEL_TYPES, R_OK) != 0)
        return fail(error, STATUS_UNAVAILABLE, "unsupported",
                    "this kernel does not describe itself in " KERNEL_TYPES
                    " (CONFIG_DEBUG_INFO_BTF)");
    libbpf_set_print(print_if_asked);
    int outcome = start(programs, plan, true, missing);
    if (outcome != 0 && outcome != -EPERM) {
        text_free(missing);
        text_add(missing,
                 "This kernel does not let its functions be traced (%s), so calls and "
                 "cgroup throttles are not seen, only the block levels. ",
                 strerror(-outcome));
        outcome = start(programs, plan, false, missing);
    }
    if (outcome == -EPERM)
        return fail(error, STATUS_UNAVAILABLE, "permission", "%s",
                    geteuid() == 0 ? "the kernel does not permit it (a container, or lockdown)"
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
        if (bpf_program__autoload(program) &&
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
