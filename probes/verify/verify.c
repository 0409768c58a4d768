/* strata verify: does the target keep what it is given? */
#include <inttypes.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/exercise/exerciser.h"
#include "probes/shared/exercise/plan.h"
#include "probes/shared/exercise/resume.h"
#include "probes/shared/exercise/sample.h"
#include "probes/shared/exercise/zoned.h"
#include "probes/verify/options.h"
#include "probes/verify/report.h"

#define PASSES_LIMIT 1000000
#define PASS_NUMBER_LIMIT (STAMP_STRESS_BASE - 1 - PASSES_LIMIT)
#define DEFAULT_DEPTH 4 /* keeps the target busy while a record is stamped or compared */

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
    {"target-number", OPTION_COUNT, FIELD(target_number), "N",
     "In a printed command that carries a run on: which of the run's targets this was", .least = 1,
     .most = TARGETS_LIMIT},
    {"old-signature", OPTION_COUNT, FIELD(old_signature), "N", .help = OLD_SIGNATURE_HELP},
    {0},
};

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
    if (resume_offset(verify).given && run->resumed)
        return fail_usage(error, "--resume knows where each target stopped: give no offset");
    if (resume_offset(verify).given && run->operand_count > 1)
        return fail_usage(error,
                          "each target resumes by itself: use the commands that were printed");
    if (resume_offset(verify).given && !(run->settings.seed.given && verify->pass.given))
        return fail_usage(error, "resuming needs the --seed and --pass of the run that stopped: "
                                 "use the command that it printed");
    if ((verify->target_number.given || verify->old_signature.given) &&
        (!resume_offset(verify).given || verify->check_only))
        return fail_usage(error, "--target-number and --old-signature only serve to resume "
                                 "writing: use the command that the run printed");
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
    setup->check = verify->write_only ? "writes" : "data";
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

static bool explain_no_stamps(const struct exercise *exercise, const struct stamp_sample *sample,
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
 * on the target, or else its old data would pass for the new. A check takes the target's number
 * from the target, since names and their order may have changed.
 */
static bool choose_stamp(const struct run *run, struct exercise *exercise, struct passes *passes,
                         struct error *error)
{
    const struct verify *verify = run->state;
    const bool seeded = run->settings.seed.given, guessing = verify->check_only && !seeded;
    const bool fresh = exercise->setup.job.route.target->kind == TARGET_DIRECTORY;
    struct stamp_sample sample = {0};
    if ((verify->check_only || (seeded && !verify->pass.given && !fresh)) &&
        !sample_take(exercise, &sample, error))
        return false;
    if (verify->check_only && sample.count == 0 && (guessing || sample.other_version) &&
        !interrupt_signal())
        return explain_no_stamps(exercise, &sample, error);

    passes->run = guessing ? sample_commonest_run(&sample) : run->seed;
    const uint64_t count = number_or(verify->passes, 1);
    const struct stamp latest = sample_latest(&sample, passes->run);
    passes->pass =
        number_or(verify->pass, verify->check_only ? max_u64(latest.generation, count)
                                                   : latest.generation % PASS_NUMBER_LIMIT + 1);
    if (verify->check_only)
        passes->target_number = latest.target_number;
    else
        passes->target_number = (uint32_t)number_or(
            verify->target_number, run->subjects[exercise_target(exercise)].number);
    exercise->numbered = passes->target_number > 0;
    passes->last = verify->check_only ? passes->pass : passes->pass + count - 1;
    return true;
}

/* It may have lost the stamps that would show it to be unused since, so it is written no more. */
static bool only_finishes_check(const struct exercise *exercise, const struct passes *passes)
{
    return exercise->errors > 0 && (passes->kind == WALK_CHECK || passes_complete(passes));
}

static bool carry_on(const struct run *run, struct exercise *exercise, struct passes *passes,
                     struct error *error)
{
    exercise->numbered = passes->target_number > 0;
    exercise->old_signature = run->subjects[exercise_target(exercise)].old_signature;
    if (checkpoint_get(run, exercise_target(exercise), "finished"))
        return true;
    if (only_finishes_check(exercise, passes))
        passes->last = min_u64(passes->last, passes->pass);
    return passes_run(exercise, passes, error);
}

static bool work(const struct run *run, struct exercise *exercise, void *state, struct error *error)
{
    const struct verify *verify = run->state;
    struct passes *passes = state;
    passes->writes = !verify->check_only;
    passes->checks = !verify->write_only;
    if (exercise->resumed && passes->last > 0)
        return carry_on(run, exercise, passes, error);
    passes->kind = verify->check_only || verify->resume_check.given ? WALK_CHECK : WALK_WRITE;
    passes->offset = number_or(resume_offset(verify), exercise->setup.job.offset);
    if (!resume_note_signature(run, exercise, error) || !choose_stamp(run, exercise, passes, error))
        return false;
    if (interrupt_signal())
        passes->last = 0;
    return passes->last == 0 || passes_run(exercise, passes, error);
}

/* One that has dropped every write is as it was, which is for the check to report. */
static bool check_kept(struct run *run, struct exercise *exercise, void *state, struct error *error)
{
    const struct passes *passes = state;
    struct subject *subject = &run->subjects[exercise_target(exercise)];
    const bool checking = passes->kind == WALK_CHECK;
    struct stamp_sample now = {0};
    if (checkpoint_get(run, exercise_target(exercise), "finished")) {
        subject->writes = false; /* it may be in service by now */
        return true;
    }
    if (!subject->writes && !checking)
        return passes->last == 0 || fail(error, STATUS_INVALID, "result",
                                         "the checkpoint is damaged: a check has writes to make");
    subject->writes &= !only_finishes_check(exercise, passes);
    if (!subject->writes || passes->last == 0)
        return true;
    const struct stamp stamp = {passes->run, passes->pass, passes->target_number};
    return sample_take(exercise, &now, error) &&
           (now.digest == exercise->first_digest ||
            resume_check_known(&exercise->setup, stamp, checking ? NO_OFFSET : passes->offset,
                               checking || passes->done > 0 ? NO_OFFSET : passes->offset, error));
}

static const struct exerciser exerciser = {set_up,
                                           work,
                                           sizeof(struct passes),
                                           verify_report,
                                           .keep = passes_keep,
                                           .restore = passes_restore,
                                           .check_kept = check_kept};

static bool check_resumed_target(struct run *run, struct error *error)
{
    const struct verify *verify = run->state;
    if (!resume_offset(verify).given || verify->check_only)
        return true;
    struct exercise_setup setup = {0};
    const struct stamp stamp = {run->seed, verify->pass.value,
                                (uint32_t)verify->target_number.value};
    run->subjects[0].old_signature = verify->old_signature.value;
    return plan_route(run, 0, &setup, error) &&
           resume_check_verify(&setup, stamp,
                               number_or(verify->resume_write, setup.job.offset + setup.job.length),
                               error);
}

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
    return exerciser_plan(run, &exerciser, error) && check_resumed_target(run, error);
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
        "blank or unreadable. Fake flash is reported with its real capacity.\n"
        "--write-only and --check-only split the work across a reboot, a power cut or another "
        "machine. Checking writes nothing and needs no state file: it takes the run from --seed, "
        "or else from the target.\n"
        "Many targets are tested at once, each by itself, and one table says which passed. --time "
        "repeats whole passes until it is up. With -o it is saved as it goes, and --resume carries "
        "it on after a crash.",
    .examples =
        {
            {"strata verify /dev/sdb --destroy", "Overwrite the whole disk, and check it"},
            {"strata verify /dev/sd[b-y] --destroy --time 48h -o shelf.json",
             "Two days on a shelf"},
            {"strata verify /dev/sdb --destroy --write-only", "Before a power cut"},
            {"strata verify /dev/sdb --check-only", "After it"},
            {"strata verify /mnt/usb --size 8G --passes 3",
             "Through a filesystem, harming no file"},
        },
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .figures = "checked_bytes targets.bytes_per_s",
    .judging = JUDGING_STRICT,
    .shared = EXERCISE_OPTION_GROUPS | TAKES_SIZE | TAKES_SEED | TAKES_DESTROY | TAKES_RESUME,
    .carried = (const char *const[]){EXERCISE_CARRIED, "seed", "passes", "pass", "write-only",
                                     "check-only", NULL},
    .options = options,
    .state_bytes = sizeof(struct verify),
    .plan = plan_verify,
    .run = run_verify,
};
