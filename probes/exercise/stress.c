/* strata stress: does it stay right under an awkward load? */
#include <inttypes.h>
#include <stdlib.h>

#include "core/base/random.h"
#include "core/engine/measure.h"
#include "core/result/view.h"
#include "drivers/device.h"
#include "drivers/sysfs.h"
#include "probes/exercise/findings.h"
#include "probes/exercise/plan.h"
#include "probes/exercise/stress_source.h"

#define DEFAULT_TIME_NS (60 * NS_PER_S)
#define DEFAULT_THREADS 4
#define DEFAULT_DEPTH 8
#define DEFAULT_MAX_ERRORS 10
#define USUAL_LIMIT_BYTES (512 * KIB) /* where the target names no transfer limit */
#define OVERHANG_BYTES MIB            /* requests pass the limit by up to this, or its own size */
#define DEFAULT_RECORD_MAX (9 * MIB)  /* every slot has a buffer this large */

struct stress_options {
    struct number max_errors;
};

static const struct option_spec options[] = {
    {"max-errors", OPTION_COUNT, offsetof(struct stress_options, max_errors), "N",
     .help = "Stop after N damaged stretches (default 10; 0 is never)"},
    {0},
};

/* The longest request that travels in one piece; 0 if that is unknown. */
static uint32_t transfer_limit(const struct route *route)
{
    const struct target *target = route->target;
    if (route->traits.split_bytes)
        return route->traits.split_bytes;
    /* Linux's block layer splits at a limit of its own, often far below the controller's. */
    const uint64_t block_kib = sysfs_number(target->device->disk_sysfs, "queue/max_sectors_kb", 0);
    return block_kib ? (uint32_t)min_u64(block_kib * KIB, GIB) : target->max_transfer_bytes;
}

static uint32_t working_limit(const struct route *route)
{
    return transfer_limit(route) ? transfer_limit(route) : (uint32_t)USUAL_LIMIT_BYTES;
}

static bool set_up(const struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct stress_options *own = run->state;
    setup->depth = DEFAULT_DEPTH;
    setup->threads = (uint32_t)max_u64(1, exercise_share(setup, DEFAULT_THREADS));
    setup->max_errors = number_or(own->max_errors, DEFAULT_MAX_ERRORS);
    const uint64_t sector = exercise_sector_bytes(setup), limit = working_limit(&setup->job.route);
    if (setup->job.length < sector)
        return fail_usage(error, "stress needs a range of one sector (%s) or more",
                          show_bytes(sector).text);
    const uint64_t across = min_u64(limit + min_u64(limit, OVERHANG_BYTES), DEFAULT_RECORD_MAX);
    const uint64_t roomy = min_u64(min_u64(across, setup->job.length / 4), plan_record_room(setup));
    setup->record_bytes = (uint32_t)max_u64(sector, round_down(roomy, sector));
    return true;
}

static void report_load(const struct exercise_setup *setup, const struct stress_load *stress,
                        struct result *result)
{
    const uint32_t limit = transfer_limit(&setup->job.route);
    result_find(result, "seed", json_seed(stress->seed));
    result_find(result, "run", json_seed(stress->run));
    result_find(result, "checked_requests", json_count(stress->checked_requests));
    result_find(result, "writes", json_count(stress->writes));
    result_find(result, "flushes", json_count(stress->flushes));
    result_find(result, "arena_bytes", json_count(stress->mapped_bytes));
    result_find(result, "transfer_limit_bytes", limit ? json_count(limit) : json_null());
    result_find(result, "requests_over_limit",
                limit ? json_count(stress->over_limit) : json_null());

    char crossing[120] = "";
    if (limit)
        text_format(crossing, sizeof crossing, " Longer than the transfer limit of %s: %s.",
                    show_bytes(limit).text, show_count(stress->over_limit).text);
    view_note(result, "%s reads, %s writes and %s flush%s, of up to %s, within %s of the target.%s",
              show_count(stress->checked_requests).text, show_count(stress->writes).text,
              show_count(stress->flushes).text, stress->flushes == 1 ? "" : "es",
              show_bytes(setup->record_bytes).text, show_bytes(stress->mapped_bytes).text,
              crossing);
}

/* A load has no place to resume from: the same seed runs it again. */
static void offer_repeat(const struct run *run, struct exercise *exercise,
                         const struct stress_load *stress)
{
    const struct stress_options *own = run->state;
    struct text *command = command_begin(exercise, run, "stress", "resume",
                                         run->subject_count > 1 ? "To load one by itself"
                                                                : "To run the same load again");
    command_add_range(command, run);
    command_add_consent(command, run);
    text_add(command, " --seed %" PRIu64, stress->seed);
    command_add_time(command, stress->time_ns);
    command_add_number(command, "max-errors", own->max_errors);
}

static void report(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result)
{
    struct stress_load *stress = state;
    const struct phase phases[] = {{"stress", "mixed", &stress->load, QUALITY_CACHED},
                                   {"check", "read", &stress->sweep, QUALITY_CACHED}};
    report_phases(exercise, phases, COUNT_OF(phases), stress->seed, result);
    exercise->outcome.complete = stress->complete;
    report_load(&exercise->setup, stress, result);
    const bool clean = report_damage(exercise, stress->run, result);
    history_report(&stress->history, result);
    if (clean)
        result_conclude(result, "%s: %s reads were checked, %s in all.",
                        stress->complete ? "No damage" : "Stopped early, with no damage so far",
                        show_count(stress->checked_requests).text,
                        show_bytes(exercise->checked_bytes).text);
    if (!clean || !stress->complete) {
        result_conclude(result, "The seed was %" PRIu64 ".", stress->seed);
        offer_repeat(run, exercise, stress);
    }
}

static bool work(const struct run *run, struct exercise *exercise, void *state, struct error *error)
{
    struct stress_load *stress = state;
    stress->seed = run->seed;
    stress->run = random_fresh_seed(); /* or a repeat would accept the data of the first try */
    stress->time_ns = run->planned_ns;
    stress->limit_bytes = working_limit(&exercise->setup.job.route);
    return stress_load_run(exercise, stress, error);
}

static const struct exerciser exerciser = {
    set_up, work, sizeof(struct stress_load), report,
    sizeof(struct history) +
        SECTOR_MAP_BYTES / DATA_SECTOR_BYTES *(sizeof(uint32_t) + sizeof(bool))};

static bool plan_stress(struct run *run, struct error *error)
{
    if (!run_open_operands(run, error))
        return false;
    for (size_t i = 0; i < run->subject_count; i++)
        run->subjects[i].writes = run->subjects[i].skip_fill = true;
    run->planned_ns = number_or(run->settings.time, DEFAULT_TIME_NS);
    const struct exercise_setup all = {.targets = (uint32_t)run->subject_count};
    run_declare(run,
                "It reads, writes and flushes at random, over at most %s of "
                "the range, and then reads back all that it wrote.",
                show_bytes(exercise_share(&all, SECTOR_MAP_BYTES)).text);
    return exerciser_plan(run, &exerciser, error);
}

static bool run_stress(struct run *run, struct error *error)
{
    return exerciser_run(run, &exerciser, error);
}

const struct probe stress_probe = {
    .name = "stress",
    .operands = "TARGET...",
    .summary = "Hunt driver and firmware bugs, checking every read",
    .description =
        "Threads read, write and flush the same sectors in bursts and lulls, with sizes from one "
        "sector to beyond the transfer limit and starts at any sector. Every read is checked, and "
        "at the end all that was written is flushed and read back. A failure shows the seed and "
        "the recent requests for the sectors concerned.\n"
        "It runs for --time (default 1m) with 4 threads at depth 8; --record is the largest "
        "request. Given a directory, it works through the filesystem on a scratch file.\n"
        "Many targets are loaded at once, each with fewer threads and shorter requests, and one "
        "table says which passed.",
    .examples =
        {
            {"strata stress /dev/sdb --destroy --time 10m", "Exercise the driver and the disk"},
            {"strata stress /dev/sdb --destroy --backend raw", "Without the block layer"},
            {"strata stress /mnt/data --time 1h", "Through a filesystem, harming no file"},
        },
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .figures = "checked_bytes targets.bytes_per_s",
    .shared = EXERCISE_OPTION_GROUPS | TAKES_SIZE | TAKES_SEED | TAKES_DESTROY,
    .options = options,
    .state_bytes = sizeof(struct stress_options),
    .plan = plan_stress,
    .run = run_stress,
};
