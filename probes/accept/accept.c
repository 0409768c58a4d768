/* strata accept: is this disk, shelf, array or card fit for service? */
#include <string.h>
#include <sys/stat.h>

#include "core/base/interrupt.h"
#include "core/base/random.h"
#include "core/result/verdict.h"
#include "probes/accept/report.h"
#include "probes/accept/step.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/exercise/plan.h"
#include "probes/shared/exercise/resume.h"

#define USUAL_BYTES_PER_S (150 * MIB) /* of a hard disk, over its whole surface */

static bool has_failed(const struct run *run, size_t target)
{
    return verdict_of(&run->result, target, NULL) == VERDICT_FAIL;
}

static bool is_done(const struct run *run, const char *step, size_t target)
{
    EACH_JSON (name, checkpoint_get(run, target, "done"))
        if (strcmp(json_as_text(name), step) == 0)
            return true;
    return false;
}

static bool is_due(const struct run *run, const struct step *step, size_t target)
{
    return !is_done(run, step->name, target) && step_applies(step, run->subjects[target].target) &&
           !has_failed(run, target);
}

/* The checkpoint is on the disk before each step, since that overwrites the last one's stamps. */
static bool take_step(struct run *run, size_t index, bool *hung, struct error *error)
{
    const struct step *step = step_at(index);
    while (!interrupt_signal()) {
        struct step_call call = {.seed = derive_key(run->seed, index)};
        for (size_t i = 0; i < run->subject_count && !(step->singly && call.count > 0); i++)
            if (is_due(run, step, i))
                call.targets[call.count++] = i;
        if (call.count == 0)
            break;
        if (step->prepare && !step->prepare(run, &call)) {
            for (size_t i = 0; i < call.count; i++)
                step_mark_done(run, step, call.targets[i]);
            break;
        }
        for (size_t i = 0; step->unstamped && i < call.count; i++)
            checkpoint_put(run, call.targets[i], "unstamped", json_true());
        checkpoint_refresh(run);
        checkpoint_save(run);
        const bool ok = step_run(run, step, &call, error);
        *hung |= arenas_thaw(); /* or days of further steps would free nothing */
        if (!ok)
            return false;
    }
    return true;
}

static void settle_rest(struct run *run, size_t target)
{
    const struct step *step;
    struct text *left = arena_text(&run->result.arena);
    for (size_t i = 0; (step = step_at(i)); i++)
        if (is_due(run, step, target))
            text_add_item(left, "%s", step->name);
    if (left->length > 0) {
        check_declare(&run->result, "completion", target);
        check_skip(&run->result, "completion", target, "it stopped before the end of %.*s",
                   (int)strcspn(text_string(left), ","), text_string(left));
        return;
    }
    if (has_failed(run, target))
        check_skip(&run->result, "completion", target,
                   "once it had failed, it got no further step");
    checkpoint_put(run, target, "finished", json_true());
}

static void conclude(void *context)
{
    struct run *run = context;
    bool complete = true;
    for (size_t i = 0; i < run->subject_count; i++) {
        settle_rest(run, i);
        complete &= checkpoint_get(run, i, "finished") != NULL;
    }
    const uint64_t took_ns = checkpoint_elapsed_ns(run), time_ns = run->settings.time.value;
    result_find(&run->result, "complete", json_boolean(complete));
    result_find(&run->result, "resume", json_null());
    result_find(&run->result, "elapsed_ns", json_count(took_ns));
    result_find(&run->result, "card", json_null());
    if (time_ns > 0 && took_ns > time_ns + time_ns / 10)
        result_warn(&run->result, "overtime",
                    "it took %s, which is more than --time: one whole pass and each step are "
                    "always made",
                    show_ns(took_ns).text);
    accept_report(run);
}

static bool run_accept(struct run *run, struct error *error)
{
    bool ok = true, hung = arenas_thaw();
    run->context.origin_ns = clock_now(run->context.clock);
    run->conclusion = (struct conclusion){conclude, run};
    /* Also of those that were not found again: a rejected disk is soon pulled. */
    const size_t count = json_array_size(result_part(&run->result, "targets"));
    for (size_t i = 0; i < count; i++)
        EACH_JSON (part, checkpoint_get(run, i, "parts"))
            part_add(&run->result, part, i);
    for (size_t i = 0; i < count; i++)
        views_rename(&run->result, i,
                     (uint64_t)json_integer_value(checkpoint_get(run, i, "number")));
    for (size_t i = 0; ok && step_at(i); i++)
        ok = take_step(run, i, &hung, error);
    if (hung)
        arenas_freeze();
    return ok;
}

static void declare_steps(struct run *run, uint64_t all_bytes)
{
    const struct step *step;
    struct table table = table_open(&run->result, "steps", "Steps");
    for (size_t i = 0; (step = step_at(i)); i++) {
        bool applies = false;
        for (size_t t = 0; t < run->subject_count; t++)
            applies |= is_due(run, step, t) && !checkpoint_get(run, t, "rejected");
        if (applies && (run->settings.time.given || !step->needs_time))
            TABLE_ROW(&table, field_text("name", "", step->name),
                      field_text(NULL, "", step->purpose));
    }
    const double seconds = (double)max_u64(steps_fixed_ns(run), run->settings.time.value) / 1e9;
    run_declare(run,
                "The full pass writes %s. The other steps write for at most %s, which is up to %s "
                "for each 100 MiB/s that is taken.",
                show_bytes(all_bytes).text, show(UNIT_NS, seconds * 1e9).text,
                show(UNIT_BYTES, seconds * 100 * MIB).text);
    result_find(&run->result, "pass_bytes", json_count(all_bytes));
}

static const char *announce(struct run *run, uint64_t largest_bytes)
{
    const double pass_ns = 2e9 * (double)largest_bytes / USUAL_BYTES_PER_S;
    const char *unsaved = run->settings.output_path ? "" : " Without -o it cannot be resumed.";
    if (run->settings.time.given)
        return arena_format(&run->arena,
                            "It takes %s, or longer if one full pass does: that is %s at %s.%s",
                            show_ns(run->settings.time.value).text, show(UNIT_NS, pass_ns).text,
                            show(UNIT_BYTES_PER_S, USUAL_BYTES_PER_S).text, unsaved);
    return arena_format(&run->arena,
                        "With no --time it takes what one full pass needs, which is %s at %s, and "
                        "about %s and a short self-test more.%s",
                        show(UNIT_NS, pass_ns).text, show(UNIT_BYTES_PER_S, USUAL_BYTES_PER_S).text,
                        show_ns(steps_fixed_ns(run)).text, unsaved);
}

/* If not, the guard must not stop the rest for it: it may be broken, or in service by now. */
static bool has_writes_left(const struct run *run, size_t target)
{
    bool left = false;
    for (size_t i = 0; step_at(i); i++)
        left |= step_at(i)->destroys && is_due(run, step_at(i), target);
    return left && !checkpoint_get(run, target, "rejected");
}

/* In the midst of a pass, `verify` makes a closer check of its own. */
static bool should_be_stamped(const struct run *run, size_t target)
{
    return is_done(run, "verify", target) && !checkpoint_get(run, target, "exercise") &&
           !checkpoint_get(run, target, "unstamped") && step_findings(run, target, "verify");
}

static bool plan_accept(struct run *run, struct error *error)
{
    struct stat status;
    uint64_t all_bytes = 0, largest_bytes = 0;
    if (number_or(run->settings.runs, 1) > 1)
        return fail_usage(error, "accept is one run: in place of --runs, give a longer --time");
    for (size_t i = 0; i < run->operand_count; i++)
        if (stat(run->operands[i], &status) == 0 && S_ISDIR(status.st_mode))
            return fail_usage(error, "%s is a directory, and accept tests a disk: see strata list",
                              run->operands[i]);
    if (!run_open_operands(run, error))
        return false;
    for (size_t i = 0; i < run->subject_count; i++) {
        struct subject *subject = &run->subjects[i];
        struct exercise_setup setup = {0};
        if (!plan_route(run, i, &setup, error))
            return false;
        subject->writes = has_writes_left(run, i);
        if (subject->writes && should_be_stamped(run, i) &&
            !resume_check_stamped(&setup, run->seed, error))
            return false;
        subject->skip_fill = subject->keeps_to_zones = true;
        all_bytes += subject->writes && !is_done(run, "verify", i) ? subject->length : 0;
        largest_bytes = max_u64(largest_bytes, subject->length);
    }
    run->settings.health = true;
    run->planned_ns = number_or(run->settings.time, 0);
    if (run->settings.dry_run)
        declare_steps(run, all_bytes);
    run->announcement = run->resumed ? NULL : announce(run, largest_bytes);
    if (run->announcement)
        run_declare(run, "%s", run->announcement);
    return true;
}

const struct probe accept_probe = {
    .name = "accept",
    .operands = "TARGET...",
    .summary = "Run every test in order: accept or reject it?",
    .description =
        "Overwrites each target, and runs what applies: links, health and a self-test, a full "
        "write and check, stress, for an array its parity and members, sustained rate, latency "
        "under load, and health again. It ends with a table of checks for each, and one sentence: "
        "accept, reject, or look at this. A target that fails gets no further step.\n"
        "With no --time it takes what one full pass needs. --time is for the whole run: what is "
        "left goes to a long self-test, further passes and stress. With -o it is saved as it "
        "goes, and --resume carries it on after Ctrl-C, a crash or a power cut.\n"
        "Cutting the power and pulling a disk need a hand. It prints their commands, and strata "
        "report takes their results into the same verdict.",
    .examples =
        {
            {"strata accept /dev/sdb --destroy --dry-run", "The steps, and the bytes written"},
            {"strata accept /dev/sdb --destroy --html sdb.html", "A disk or a card's array"},
            {"strata accept /dev/sd[b-y] --destroy --time 72h -o shelf.json", "Burn in a shelf"},
            {"strata accept --resume shelf.json --destroy", "After a crash"},
        },
    .least_operands = 1,
    .most_operands = TARGETS_LIMIT,
    .judging = JUDGING_FITNESS,
    .shared = TAKES_BACKEND | TAKES_RANGE | TAKES_TIME | TAKES_SEED | TAKES_DESTROY | TAKES_RUN |
              TAKES_OUTPUT | TAKES_RESUME,
    .carried =
        (const char *const[]){"backend", "offset", "length", "time", "timeout", "seed", NULL},
    .in_steps = true,
    .plan = plan_accept,
    .run = run_accept,
    .absorb = accept_absorb,
    .sum_up = accept_sum_up,
};
