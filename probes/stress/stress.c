/* strata stress: does it stay right under an awkward load? */
#include "probes/stress/stress.h"

#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/output.h"
#include "core/result/verdict.h"
#include "drivers/events/excerpt.h"
#include "drivers/os/os.h"
#include "drivers/target/advertised.h"
#include "probes/shared/checked/resets.h"
#include "probes/shared/exercise/plan.h"
#include "probes/shared/exercise/resume.h"

#define DEFAULT_TIME_NS (60 * NS_PER_S)
#define DEFAULT_THREADS 4
#define DEFAULT_DEPTH 8
#define DEFAULT_MAX_ERRORS 10
#define USUAL_LIMIT_BYTES (512 * KIB) /* where the target names no transfer limit */
#define OVERHANG_BYTES MIB            /* requests pass the limit by up to this, or its own size */
#define DEFAULT_RECORD_MAX (9 * MIB)  /* every slot has a buffer this large */
#define DEFAULT_SHRINK_TIME_NS (300 * NS_PER_S)
#define USUAL_PIECES 128 /* where the target names no limit */
#define KERNEL_LINES_MOST 60
#define RESETS_LIMIT 1000000

const char *stress_op_choice(size_t index)
{
    if (index < PLAIN_OPS)
        return operation_name((enum operation)index);
    return index < PLAIN_OPS + EXTRA_COUNT ? extra_name((enum extra)(index - PLAIN_OPS)) : NULL;
}

static const struct option_spec options[] = {
    {"op", OPTION_CHOICE_LIST, offsetof(struct stress_options, ops), "O",
     .help = "Mix in only these, beside reads and writes (default: all that the queue advertises)",
     .choice = stress_op_choice},
    {"resets", OPTION_CHOICE, offsetof(struct stress_options, resets), "KIND",
     .help = "Reset the disk or its controller now and then under the load",
     .choice = resets_choice},
    {"reset-count", OPTION_COUNT, offsetof(struct stress_options, reset_count), "N",
     .help = "End after N resets (default: when --time is up)", .least = 1, .most = RESETS_LIMIT},
    {"shrink", OPTION_OUTPUT, offsetof(struct stress_options, shrink_path), "TRACE",
     .help = "At the first failure, find the fewest requests that repeat it, and save them"},
    {"shrink-time", OPTION_TIME, offsetof(struct stress_options, shrink_time), "T",
     .help = "Give that search up after so long (default 5m)", .least = 1,
     .most = 86400 * NS_PER_S},
    {"max-errors", OPTION_COUNT, offsetof(struct stress_options, max_errors), "N",
     .help = "Stop after N damaged stretches (default 10; 0 is never)"},
    {"again", OPTION_COUNT, offsetof(struct stress_options, again), "RUN",
     .help = "Refuse a target that holds no stamp of this earlier run, or of a repeat of it"},
    {"stamped", OPTION_SIZE, offsetof(struct stress_options, stamped), "N",
     .help = "With --again: also refuse one that holds other data in the range's first N bytes, "
             "or its first sector"},
    {"old-signature", OPTION_COUNT, offsetof(struct stress_options, old_signature), "N",
     .help = OLD_SIGNATURE_HELP},
    {0},
};

/* The longest request that travels in one piece; 0 if that is unknown. */
static uint32_t transfer_limit(const struct route *route)
{
    const struct target *target = route->target;
    if (route->traits.split_bytes)
        return route->traits.split_bytes;
    /* Linux's block layer splits at a limit of its own, often far below the controller's. */
    const struct node *block = target_graph(target)->block;
    const uint64_t bytes = block ? block->whole->queue.max_request_bytes : 0;
    return bytes ? (uint32_t)min_u64(bytes, GIB) : target->max_transfer_bytes;
}

static uint32_t working_limit(const struct route *route)
{
    return transfer_limit(route) ? transfer_limit(route) : (uint32_t)USUAL_LIMIT_BYTES;
}

static bool set_up(const struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct stress_options *own = run->state;
    setup->check = "data";
    setup->depth = DEFAULT_DEPTH;
    setup->threads = (uint32_t)max_u64(1, exercise_share(setup, DEFAULT_THREADS));
    setup->max_errors = own->shrink_path ? 1 : number_or(own->max_errors, DEFAULT_MAX_ERRORS);
    const uint64_t sector = exercise_sector_bytes(setup), limit = working_limit(&setup->job.route);
    if (setup->job.length < sector)
        return fail_usage(error, "stress needs a range of one sector (%s) or more",
                          show_bytes(sector).text);
    const uint64_t across = min_u64(limit + min_u64(limit, OVERHANG_BYTES), DEFAULT_RECORD_MAX);
    const uint64_t roomy = min_u64(min_u64(across, setup->job.length / 4), plan_record_room(setup));
    setup->record_bytes = (uint32_t)max_u64(sector, round_down(roomy, sector));
    return true;
}

static bool is_named(const struct stress_options *own, enum extra extra)
{
    for (size_t i = 0; i < own->ops.count; i++)
        if (own->ops.values[i] == PLAIN_OPS + extra)
            return true;
    return false;
}

/* A file has no queue of its own, so its filesystem is tried only with what --op names. */
static bool choose_extras(const struct stress_options *own, const struct route *route,
                          bool extras[EXTRA_COUNT], struct error *error)
{
    const struct advertised queue = target_advertised(route->target);
    const bool offers[EXTRA_COUNT] = {queue.fua, queue.zero, queue.discard, queue.segments != 1};
    for (enum extra extra = 0; extra < EXTRA_COUNT; extra++) {
        const bool named = is_named(own, extra), carried = route_carries(route, extra);
        extras[extra] = named || (own->ops.count == 0 && offers[extra] && carried);
        if (named && !offers[extra] && route->target->kind == TARGET_DISK)
            return fail(error, STATUS_UNAVAILABLE, "unsupported",
                        "the queue of %s advertises no %s: leave %s out of --op",
                        route->target->path, extra_words(extra), extra_name(extra));
        if (named && !carried)
            return fail(error, STATUS_UNAVAILABLE, "backend",
                        "the %s backend has no %s for %s: leave %s out of --op, or use another "
                        "--backend",
                        route->backend->name, extra_words(extra), route->target->path,
                        extra_name(extra));
    }
    return true;
}

static bool prepare_load(const struct run *run, struct exercise *exercise,
                         struct stress_state *state, struct error *error)
{
    const struct stress_options *own = run->state;
    const struct route *route = &exercise->setup.job.route;
    const uint32_t segments = target_advertised(route->target).segments;
    struct stress_load *stress = &state->stress;
    state->transfer_limit_bytes = transfer_limit(route);
    stress->seed = run->seed;
    stress->time_ns = run->planned_ns ? run->planned_ns : UINT64_MAX;
    stress->reset_count = own->reset_count.value;
    stress->most_pieces = (uint32_t)min_u64(segments ? segments : USUAL_PIECES, PIECES_LIMIT);
    stress->load.exercise = exercise;
    stress->load.limit_bytes = working_limit(route);
    stress->load.resetter = own->resetter;
    if (!is_named(own, EXTRA_SCATTER))
        stress->load.most_segments = target_safe_segments(route->target);
    stress->load.run = random_fresh_seed(); /* or a repeat would accept the first try's data */
    if (own->again.given)
        stress->load.run =
            (own->again.value & STRESS_LINEAGE) | (stress->load.run & ~STRESS_LINEAGE);
    return choose_extras(own, route, stress->extras, error);
}

static bool shrink_and_save(const struct stress_options *own, struct stress_state *state,
                            struct error *error)
{
    const bool alive =
        shrink(&state->stress.load, number_or(own->shrink_time, DEFAULT_SHRINK_TIME_NS),
               &state->shrunk, error);
    state->was_shrunk = true;
    if (!alive)
        error_prefix(error, "while shrinking, ");
    if (state->shrunk.recipe.count == 0)
        return alive;
    struct text trace = {0};
    recipe_spell(&state->shrunk.recipe, &trace);
    state->was_saved = file_replace(own->shrink_path, trace.bytes, trace.length, error);
    text_free(&trace);
    return alive && state->was_saved;
}

/* A flush that fails ends the load, but leaves the device alive. */
static bool work(const struct run *run, struct exercise *exercise, void *context,
                 struct error *error)
{
    struct stress_state *state = context;
    const struct stress_options *own = run->state;
    if (!prepare_load(run, exercise, state, error) || !resume_note_signature(run, exercise, error))
        return false;
    const int log = os_open_kernel_log();
    const bool ok = stress_load_run(&state->stress, error);
    if (log >= 0) {
        state->kernel_lines =
            kernel_excerpt(log, target_graph(exercise->setup.job.route.target), KERNEL_LINES_MOST);
        close(log);
    }
    if (!own->shrink_path || state->stress.load.history.incident_count == 0 || interrupt_signal() ||
        (!ok && strcmp(error->code, "io") != 0))
        return ok;
    return shrink_and_save(own, state, error) && ok;
}

static void release_state(void *context)
{
    struct stress_state *state = context;
    stress_load_free(&state->stress);
    shrunk_free(&state->shrunk);
    json_decref(state->kernel_lines);
}

static void report(const struct run *run, struct exercise *exercise, void *context,
                   struct result *result)
{
    struct stress_state *state = context;
    state->stress.load.exercise = exercise;
    stress_report(run, exercise, state, result);
    release_state(state);
}

static const struct exerciser exerciser = {
    set_up, work, sizeof(struct stress_state), report,
    HISTORY_EVENTS * sizeof(struct past_request) +
        SECTOR_MAP_BYTES / DATA_SECTOR_BYTES *(sizeof(uint32_t) + sizeof(bool))};

static bool check_options(const struct run *run, struct error *error)
{
    const struct stress_options *own = run->state;
    if (own->again.given ? run->operand_count > 1 : own->old_signature.given || own->stamped.given)
        return fail_usage(
            error, "--again takes one target, and --stamped and --old-signature need it: use "
                   "the command that the run printed");
    if ((own->resets.given || own->shrink_path) && run->operand_count > 1)
        return fail_usage(error, "--resets and --shrink take one target: give them one at a time");
    if (own->reset_count.given && !own->resets.given)
        return fail_usage(error, "--reset-count needs --resets device or --resets controller");
    if (own->shrink_time.given && !own->shrink_path)
        return fail_usage(error, "--shrink-time needs --shrink TRACE");
    if (own->shrink_path && strcmp(own->shrink_path, "-") == 0)
        return fail_usage(error, "--shrink saves a file for replay: name one, and not -");
    if (own->shrink_path && number_or(own->max_errors, 1) != 1)
        return fail_usage(error, "--shrink stops at the first error: leave out --max-errors");
    if (own->ops.count == 1 && own->ops.values[0] == OP_READ)
        return fail_usage(error, "stress checks what it has written, so it always writes. To read "
                                 "only, use scan; for plain reads and writes, --op write");
    return !own->shrink_path ||
           output_check_kind(own->shrink_path, RECIPE_MARK, "checked trace", error);
}

static bool check_routes(struct run *run, struct error *error)
{
    const struct stress_options *own = run->state;
    for (size_t i = 0; i < run->subject_count && (own->ops.count > 0 || own->resets.given); i++) {
        struct exercise_setup setup = {0};
        bool extras[EXTRA_COUNT];
        if (!plan_route(run, i, &setup, error) ||
            !choose_extras(own, &setup.job.route, extras, error))
            return false;
        if (own->resets.given && setup.job.route.traits.cached &&
            setup.job.route.target->kind == TARGET_DISK)
            return fail_usage(error,
                              "the page cache would hide what a reset does: use another "
                              "--backend than %s",
                              setup.job.route.backend->name);
    }
    return true;
}

static bool check_repeated_target(struct run *run, struct error *error)
{
    const struct stress_options *own = run->state;
    struct exercise_setup setup = {0};
    run->subjects[0].old_signature = own->old_signature.value;
    return !own->again.given ||
           (plan_route(run, 0, &setup, error) &&
            resume_check_stress(&setup, own->again.value, max_u64(1, own->stamped.value), error));
}

static bool plan_stress(struct run *run, struct error *error)
{
    const struct stress_options *own = run->state;
    if (!check_options(run, error) || !run_open_operands(run, error))
        return false;
    for (size_t i = 0; i < run->subject_count; i++)
        run->subjects[i].writes = run->subjects[i].skip_fill = true;
    run->planned_ns = number_or(run->settings.time, own->reset_count.given ? 0 : DEFAULT_TIME_NS);
    const struct exercise_setup all = {.targets = (uint32_t)run->subject_count};
    run_declare(run,
                "It reads, writes, zeroes, discards and flushes at random, over at most %s of "
                "the range, and then reads back all that it wrote.",
                show_bytes(exercise_share(&all, SECTOR_MAP_BYTES)).text);
    return exerciser_plan(run, &exerciser, error) && check_routes(run, error) &&
           resets_plan(run, reset_kind_of(own->resets), error) && check_repeated_target(run, error);
}

static bool run_stress(struct run *run, struct error *error)
{
    struct stress_options *own = run->state;
    own->resetter = resetter_open(run, reset_kind_of(own->resets));
    if (own->resetter)
        check_declare(&run->result, "recovery", 0);
    return exerciser_run(run, &exerciser, error);
}

const struct probe stress_probe = {
    .name = "stress",
    .operands = "TARGET...",
    .summary = "Hunt driver and firmware bugs, checking every read",
    .description =
        "Threads read, write and flush the same sectors in bursts and lulls, with sizes from one "
        "sector to beyond the transfer limit, and with the FUA writes, write-zeroes, discards and "
        "scattered buffers that the queue advertises. Every read is checked, and at the end all "
        "that was written is read back. A failure ends with a block for a bug report.\n"
        "After each of --resets, every request must end, every acknowledged write must be there "
        "and the rate must come back. It is refused while a disk that it would hit is in use.\n"
        "It runs for --time (default 1m) with 4 threads at depth 8; --record is the largest "
        "request. Given a directory, it works through the filesystem on a scratch file.\n"
        "Many targets are loaded at once, each with fewer threads and shorter requests, and one "
        "table says which passed.",
    .examples =
        {
            {"strata stress /dev/sdb --destroy --time 10m", "Exercise the driver and the disk"},
            {"strata stress /dev/sdb --destroy --backend raw", "Without the block layer"},
            {"strata stress /dev/sdb --destroy --resets device", "And its recovery"},
            {"strata stress /dev/sdb --destroy --shrink bug.trace", "Find the least that fails"},
            {"strata stress /mnt/data --time 1h", "Through a filesystem, harming no file"},
        },
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .figures = "checked_bytes targets.bytes_per_s",
    .judging = JUDGING_STRICT,
    .shared = EXERCISE_OPTION_GROUPS | TAKES_SIZE | TAKES_SEED | TAKES_DESTROY,
    .options = options,
    .state_bytes = sizeof(struct stress_options),
    .plan = plan_stress,
    .run = run_stress,
};
