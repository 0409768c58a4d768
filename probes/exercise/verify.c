/* strata verify: does the target keep what it is given? */
#include <inttypes.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "core/result/view.h"
#include "probes/exercise/findings.h"
#include "probes/exercise/passes.h"
#include "probes/exercise/plan.h"
#include "probes/exercise/sample.h"
#include "probes/exercise/zoned.h"

#define PASSES_LIMIT 1000000
#define PASS_NUMBER_LIMIT (STAMP_STRESS_BASE - 1 - PASSES_LIMIT)
#define DEFAULT_DEPTH 4 /* keeps the target busy while a record is stamped or compared */

struct verify {
    struct number passes, pass, resume_write, resume_check, max_errors;
    bool write_only, check_only, every_sector;
};

#define FIELD(name) .field = offsetof(struct verify, name)
static const struct option_spec options[] = {
    {"passes", OPTION_COUNT, FIELD(passes), "N",
     "Write and check N times, with new data each time (default 1); with --check-only, the number "
     "that were written",
     .least = 1, .most = PASSES_LIMIT},
    {"write-only", OPTION_FLAG, FIELD(write_only),
     .help = "Write and flush, and leave the checking for later"},
    {"check-only", OPTION_FLAG, FIELD(check_only),
     .help = "Check what was written earlier, and write nothing"},
    {"max-errors", OPTION_COUNT, FIELD(max_errors), "N",
     .help = "Stop after N damaged stretches (default 0: never)"},
    {"every-sector", OPTION_FLAG, FIELD(every_sector),
     .help = "Try each sector of a dead region, where the default is to step across it"},
    {"pass", OPTION_COUNT, FIELD(pass), "N",
     "The number of the pass to check, or of the first to write (default: by what the target "
     "holds)",
     .least = 1, .most = PASS_NUMBER_LIMIT},
    {"resume-write", OPTION_SIZE, FIELD(resume_write), "OFFSET",
     .help = "Carry on a run that stopped here while writing"},
    {"resume-check", OPTION_SIZE, FIELD(resume_check), "OFFSET",
     .help = "Carry on a run that stopped here while checking"},
    {0},
};

static struct number resume_offset(const struct verify *verify)
{
    return verify->resume_write.given ? verify->resume_write : verify->resume_check;
}

static bool check_options(const struct run *run, struct error *error)
{
    const struct verify *verify = run->state;
    if (verify->write_only && verify->check_only)
        return fail_usage(error, "--write-only and --check-only exclude each other: to write and "
                                 "then check, give neither");
    if (verify->resume_write.given && (verify->check_only || verify->resume_check.given))
        return fail_usage(error,
                          "--resume-write goes with neither --check-only nor --resume-check");
    if (verify->resume_check.given && verify->write_only)
        return fail_usage(error, "--resume-check does not go with --write-only");
    if (run->settings.time.given && verify->passes.given && !verify->check_only)
        return fail_usage(error, "--time and --passes both say how long to go on: give one");
    if (resume_offset(verify).given && run->operand_count > 1)
        return fail_usage(error,
                          "each target resumes by itself: use the commands that were printed");
    if (resume_offset(verify).given && !(run->settings.seed.given && verify->pass.given))
        return fail_usage(error, "resuming needs the --seed and --pass of the run that stopped: "
                                 "use the command that it printed");
    return true;
}

/* Memory has no latency to hide. With a blocking backend, threads would shuffle the sequence. */
static uint32_t default_depth(const struct route *route)
{
    const bool in_memory = route->target->cache_reason[0] != '\0';
    return in_memory ? 1 : (uint32_t)min_u64(DEFAULT_DEPTH, route->traits.max_depth);
}

static bool check_resume(const struct verify *verify, const struct exercise_setup *setup,
                         struct error *error)
{
    const struct number at = resume_offset(verify);
    const struct job *job = &setup->job;
    if (at.given && (at.value < job->offset || at.value - job->offset >= job->length ||
                     (at.value != job->offset && at.value % exercise_sector_bytes(setup) != 0)))
        return fail_usage(error,
                          "offset %s, to resume at, is not the start of a sector in the range",
                          show_count(at.value).text);
    return true;
}

static bool set_up(const struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct verify *verify = run->state;
    const struct target *target = setup->job.route.target;
    if (target->kind == TARGET_DIRECTORY &&
        (verify->write_only || verify->check_only || resume_offset(verify).given))
        return fail_usage(error,
                          "%s is a directory, where the scratch file lasts for one run only: to "
                          "split or resume a run, name a disk or an existing file",
                          target->path);
    setup->max_errors = verify->max_errors.value;
    setup->every_sector = verify->every_sector;
    setup->repeat_ns = run->planned_ns;
    setup->depth = default_depth(&setup->job.route);
    setup->record_bytes = plan_default_record(setup);
    const struct number_list *records = &run->settings.records;
    const uint64_t record_bytes = records->count ? records->values[0] : setup->record_bytes;
    return check_resume(verify, setup, error) &&
           (verify->check_only || zones_check_stamping(&setup->job, record_bytes, error));
}

static bool explain_no_stamps(const struct exercise *exercise, const struct sample *sample,
                              struct error *error)
{
    const char *path = exercise->setup.job.route.target->path;
    if (sample->other_version)
        return fail(error, STATUS_UNAVAILABLE, "unsupported",
                    "%s holds stamps of version %" PRIu32 ": check it with a newer strata", path,
                    sample->other_version);
    if (sample->saw_stress)
        return fail_usage(error,
                          "%s was written by `strata stress`, which can only be checked "
                          "while it runs: use `strata verify --write-only`",
                          path);
    return fail(error, STATUS_FAILED, "unstamped",
                "found no stamp on %s: it was not written by `strata verify`, or has lost "
                "everything. If only a part was written, give its --offset and --length; with "
                "--seed, every sector is judged anyway",
                path);
}

/*
 * Settles the run and the first pass. A seed that is used again goes on counting from the pass
 * on the target, or else its old data would pass for the new.
 */
static bool choose_stamp(const struct run *run, struct exercise *exercise, struct passes *passes,
                         struct error *error)
{
    const struct verify *verify = run->state;
    const bool seeded = run->settings.seed.given, guessing = verify->check_only && !seeded;
    const bool fresh = exercise->setup.job.route.target->kind == TARGET_DIRECTORY;
    struct sample sample = {0};
    if ((guessing || (seeded && !verify->pass.given && !fresh)) &&
        !sample_take(exercise, &sample, error))
        return false;
    if (verify->check_only && sample.count == 0 && (guessing || sample.other_version) &&
        !interrupt_signal())
        return explain_no_stamps(exercise, &sample, error);

    passes->run = guessing ? sample_commonest_run(&sample) : run->seed;
    const uint64_t count = number_or(verify->passes, 1);
    const uint64_t latest = sample_latest_pass(&sample, passes->run);
    passes->pass = number_or(verify->pass, verify->check_only ? max_u64(latest, count)
                                                              : latest % PASS_NUMBER_LIMIT + 1);
    passes->last = verify->check_only ? passes->pass : passes->pass + count - 1;
    return true;
}

static void add_stamp(struct text *command, const struct run *run, uint64_t seed, uint64_t pass)
{
    command_add_range(command, run);
    text_add(command, " --seed %" PRIu64 " --pass %" PRIu64, seed, pass);
}

static void offer_resume(const struct run *run, struct exercise *exercise,
                         const struct passes *passes)
{
    const struct verify *verify = run->state;
    const bool checking = passes->kind == WALK_CHECK;
    const uint64_t left_ns = exercise_time_left_ns(exercise);
    struct text *command = command_begin(exercise, run, "verify", "resume", "To resume");
    add_stamp(command, run, passes->run, passes->pass);
    if (passes->pass < passes->last)
        text_add(command, " --passes %" PRIu64, passes->last - passes->pass + 1);
    if (left_ns > 0)
        command_add_time(command, divide_up(left_ns, NS_PER_S) * NS_PER_S);
    if (checking && passes->pass == passes->last && !(left_ns > 0 && passes->writes))
        text_add(command, " --check-only");
    else
        command_add_consent(command, run);
    text_add(command, "%s --resume-%s %" PRIu64, verify->write_only ? " --write-only" : "",
             checking ? "check" : "write", passes->offset);
    command_add_number(command, "max-errors", verify->max_errors);
}

static void offer_check(const struct run *run, struct exercise *exercise,
                        const struct passes *passes)
{
    struct text *command = command_begin(exercise, run, "verify", "check", "To check it");
    add_stamp(command, run, passes->run, passes->last);
    text_add(command, " --check-only");
}

static void report_wrap(struct exercise *exercise, const struct passes *passes,
                        struct result *result)
{
    const struct job *job = &exercise->setup.job;
    const uint64_t real =
        passes->checked_whole ? ledger_wrap_bytes(&exercise->ledger, job->length) : 0;
    result_find(result, "real_capacity_bytes", real ? json_count(real) : json_null());
    if (!real)
        return;
    text_format(exercise->outcome.remark, sizeof exercise->outcome.remark, "holds only %s",
                show_bytes(real).text);
    result_conclude(result, "Addresses wrap around: %s claims %s but holds %s (%s bytes).",
                    job->route.target->path, show_bytes(job->route.target->size_bytes).text,
                    show_bytes(real).text, show_count(real).text);
}

static void conclude(const struct exercise *exercise, const struct passes *passes, bool clean,
                     struct result *result)
{
    if (!passes_complete(passes))
        result_conclude(result, "Stopped while %s pass %" PRIu64 "; it is done up to offset %s%s.",
                        passes->kind == WALK_WRITE ? "writing" : "checking", passes->pass,
                        show_count(passes->offset).text,
                        clean && exercise->checked_bytes > 0 ? ", with no damage so far" : "");
    else if (clean && passes->checks)
        result_conclude(result, "No damage: %s read back as written (run %" PRIu64 ").",
                        show_bytes(exercise->checked_bytes).text, passes->run);
    else if (clean)
        result_conclude(result, "Wrote and flushed %s (run %" PRIu64 "). Nothing is checked yet.",
                        show_bytes(passes->writing.bytes).text, passes->run);
}

static void report(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result)
{
    struct passes *passes = state;
    if (passes->last == 0) { /* it never began */
        report_damage(exercise, 0, result);
        return;
    }
    if (passes->done > 1)
        text_format(exercise->outcome.remark, sizeof exercise->outcome.remark, "%s passes",
                    show_count(passes->done).text);
    const struct phase phases[] = {{"write", "write", &passes->writing, 0},
                                   {"check", "read", &passes->checking, QUALITY_CACHED}};
    report_phases(exercise, phases, COUNT_OF(phases), passes->run, result);
    const bool clean = report_damage(exercise, passes->run, result);
    if (exercise->ledger.count > 0)
        surface_draw(&exercise->surface, UINT64_MAX, result);
    report_wrap(exercise, passes, result);
    conclude(exercise, passes, clean, result);
    if (!passes->writes && !run->settings.seed.given)
        exercise->outcome.found_run = passes->run;
    if (exercise->outcome.found_run)
        result_conclude(result, "The run was taken from the target. Had a later one been lost "
                                "entirely, only its --seed could show that.");
    result_find(result, "run", json_seed(passes->run));
    result_find(result, "pass", json_count(min_u64(passes->pass, passes->last)));
    result_find(result, "passes", json_count(passes->done));
    exercise->outcome.complete = passes_complete(passes);
    if (!passes_complete(passes) && exercise->setup.job.route.target->kind != TARGET_DIRECTORY)
        offer_resume(run, exercise, passes);
    else if (!passes->checks)
        offer_check(run, exercise, passes);
}

static bool work(const struct run *run, struct exercise *exercise, void *state, struct error *error)
{
    const struct verify *verify = run->state;
    struct passes *passes = state;
    passes->writes = !verify->check_only;
    passes->checks = !verify->write_only;
    passes->kind = verify->check_only || verify->resume_check.given ? WALK_CHECK : WALK_WRITE;
    passes->offset = number_or(resume_offset(verify), exercise->setup.job.offset);
    if (!choose_stamp(run, exercise, passes, error))
        return false;
    if (interrupt_signal())
        passes->last = 0;
    return passes->last == 0 || passes_run(exercise, passes, error);
}

static const struct exerciser exerciser = {set_up, work, sizeof(struct passes), report};

static bool plan_verify(struct run *run, struct error *error)
{
    const struct verify *verify = run->state;
    if (!check_options(run, error) || !run_open_operands(run, error))
        return false;
    for (size_t i = 0; i < run->subject_count; i++) {
        run->subjects[i].writes = !verify->check_only;
        run->subjects[i].skip_fill = run->subjects[i].keeps_to_zones = true;
    }
    const uint64_t passes = number_or(verify->passes, 1);
    run->planned_ns = number_or(run->settings.time, 0);
    if (verify->check_only)
        run_declare(run, "It checks the stamps of an earlier run%s.",
                    run->planned_ns ? "" : ", once");
    else
        run_declare(run, "It makes %s pass%s: each stamps the range and flushes%s.",
                    run->planned_ns ? "whole" : show_count(passes).text,
                    passes == 1 && !run->planned_ns ? "" : "es",
                    verify->write_only ? "" : ", then reads it back");
    if (run->planned_ns)
        run_declare(run,
                    "It repeats that; the pass that is under way when the time is up is finished.");
    return exerciser_plan(run, &exerciser, error);
}

static bool run_verify(struct run *run, struct error *error)
{
    return exerciser_run(run, &exerciser, error);
}

const struct probe verify_probe = {
    .name = "verify",
    .operands = "TARGET...",
    .summary = "Write, read back and compare: does it keep data?",
    .description =
        "Stamps every sector of the range with its offset, run and pass, flushes, and reads it all "
        "back past the page cache. Damage is given as exact ranges: corrupt, stale, misplaced, "
        "blank or unreadable. A device that wraps around is reported with its real capacity.\n"
        "--write-only and --check-only split the work across a reboot, a power cut or another "
        "machine. Checking writes nothing and needs no state file: it takes the run from --seed, "
        "or else from the target.\n"
        "Many targets are tested at once, each by itself, and one table says which passed. --time "
        "repeats whole passes until it is up.",
    .examples =
        {
            {"strata verify /dev/sdb --destroy", "Overwrite the whole disk, and check it"},
            {"strata verify /dev/sd[b-y] --destroy --time 48h", "Burn in a shelf of disks"},
            {"strata verify /dev/sdb --destroy --write-only", "Before a power cut"},
            {"strata verify /dev/sdb --check-only", "After it"},
            {"strata verify /mnt/usb --size 8G --passes 3",
             "Through a filesystem, harming no file"},
        },
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .figures = "checked_bytes targets.bytes_per_s",
    .shared = EXERCISE_OPTION_GROUPS | TAKES_SIZE | TAKES_SEED | TAKES_DESTROY,
    .options = options,
    .state_bytes = sizeof(struct verify),
    .plan = plan_verify,
    .run = run_verify,
};
