#include "probes/verify/report.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/result/verdict.h"
#include "probes/shared/exercise/coverage.h"
#include "probes/shared/exercise/findings.h"
#include "probes/shared/exercise/resume.h"
#include "probes/verify/capacity.h"
#include "probes/verify/cut_short.h"
#include "probes/verify/options.h"

static void add_stamp(struct text *command, const struct run *run, uint64_t seed, uint64_t pass)
{
    command_add_range(command, run);
    text_add(command, " --seed %" PRIu64 " --pass %" PRIu64, seed, pass);
}

/* A target that has lost data could not prove itself the run's: its check is only finished. */
static void offer_resume(const struct run *run, struct exercise *exercise,
                         const struct passes *passes)
{
    const struct verify *verify = run->state;
    const bool checking = passes->kind == WALK_CHECK;
    const uint64_t left_ns = exercise_time_left_ns(exercise);
    const bool more = passes->pass < passes->last;
    const bool writes =
        !checking || (passes->writes && exercise->errors == 0 && (more || left_ns > 0));
    struct text *command = command_begin(exercise, run, "verify", "resume", "To resume");
    add_stamp(command, run, passes->run, passes->pass);
    if (writes && more)
        text_add(command, " --passes %" PRIu64, passes->last - passes->pass + 1);
    if (left_ns > 0)
        command_add_time(command, "time", divide_up(left_ns, NS_PER_S) * NS_PER_S);
    if (writes) {
        command_add_number(command, "target-number",
                           (struct number){passes->target_number > 0, passes->target_number});
        command_add_consent(command, exercise);
    } else {
        text_add(command, " --check-only");
    }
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

static void judge(const struct exercise *exercise, const struct passes *passes,
                  struct result *result)
{
    const size_t target = exercise_target(exercise);
    const uint64_t length = exercise->setup.job.length;
    const char *check = exercise->setup.check;
    if (!passes_complete(passes)) {
        exercise_conclude(exercise, result,
                          "Stopped while %s pass %" PRIu64 "; it is done up to offset %s.",
                          passes->kind == WALK_WRITE ? "writing" : "checking", passes->pass,
                          show_count(passes->offset).text);
        note_early_end(exercise, passes->checked_whole ? passes->done : 0, result);
    } else if (passes->checks) {
        const bool again = length < exercise->checked_bytes &&
                           length < exercise->setup.job.route.target->size_bytes;
        check_pass(result, check, target, "%s read back as written (run %" PRIu64 ")%s%s%s",
                   show_bytes(exercise->checked_bytes).text, passes->run,
                   again ? ", in passes over the same " : "", again ? show_bytes(length).text : "",
                   note_coverage(exercise, min_u64(length, exercise->checked_bytes), result));
    } else {
        check_pass(result, check, target,
                   "%s written and flushed (run %" PRIu64 "), but nothing is checked yet%s",
                   show_bytes(passes->writing.bytes).text, passes->run,
                   note_coverage(exercise, length, result));
        check_skip(result, "data", target, "nothing is read back until --check-only");
    }
    if (exercise->report.run_was_found)
        check_skip(result, "run", exercise->setup.targets > 1 ? NO_TARGET : target,
                   "it was taken from the target: had a later one been lost entirely, only its "
                   "--seed could show that");
}

/* As much as a record, which is more than a flaw of the medium usually takes. */
static bool lacks_stamps(const struct ledger *ledger)
{
    return ledger->bytes[DAMAGE_BLANK] + ledger->bytes[DAMAGE_STALE] +
               ledger->bytes[DAMAGE_CORRUPT] >=
           MIB;
}

void verify_report(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result)
{
    struct passes *passes = state;
    if (passes->last == 0) { /* it never began */
        report_damage(exercise, 0, result);
        return;
    }
    if (passes->done > 1 && exercise_is_clean(exercise))
        text_format(exercise->report.remark, sizeof exercise->report.remark, "%s passes",
                    show_count(passes->done).text);
    const struct exercise_phase phases[] = {{"write", "write", &passes->writing, 0},
                                            {"check", "read", &passes->checking, QUALITY_CACHED}};
    report_phases(exercise, phases, COUNT_OF(phases), passes->run, result);
    exercise->report.run = passes->run;
    exercise->report.run_was_found = !passes->writes && !run->settings.seed.given;
    const bool cut_short = exercise->report.run_was_found && passes_complete(passes) &&
                           allow_for_cut_short(exercise, passes, result);
    report_damage(exercise, passes->run, result);
    if (exercise->ledger.count > 0)
        surface_draw(&exercise->surface, UINT64_MAX, result);
    report_capacity(exercise, passes->checked_whole, result);
    if (exercise->report.run_was_found && !run->settings.length.given &&
        lacks_stamps(&exercise->ledger))
        exercise_conclude(exercise, result,
                          "What was never written looks like this too: if the writes covered only "
                          "a part, give the same --offset and --length.");
    if (!cut_short)
        judge(exercise, passes, result);
    exercise_find(exercise, "run", json_seed(passes->run));
    exercise_find(exercise, "pass", json_count(min_u64(passes->pass, passes->last)));
    exercise_find(exercise, "passes", json_count(passes->done));
    exercise->report.complete = passes_complete(passes);
    const bool stamped =
        !passes->writes || passes->writing.bytes > 0 || resume_offset(run->state).given;
    if (!stamped || exercise->setup.job.route.target->kind == TARGET_DIRECTORY)
        return;
    if (!passes_complete(passes))
        offer_resume(run, exercise, passes);
    else if (!passes->checks)
        offer_check(run, exercise, passes);
}
