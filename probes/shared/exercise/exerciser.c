/* From the operands of verify, stress and scan to their result, on one target or on many. */
#include "probes/shared/exercise/exerciser.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/result/verdict.h"
#include "core/result/view.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/exercise/findings.h"
#include "probes/shared/exercise/keeping.h"
#include "probes/shared/exercise/plan.h"

static bool make_setup(struct run *run, const struct exerciser *exerciser, size_t subject,
                       struct exercise_setup *setup, struct error *error)
{
    *setup = (struct exercise_setup){.targets = (uint32_t)run->subject_count, .threads = 1};
    return plan_route(run, subject, setup, error) && exerciser->set_up(run, setup, error) &&
           plan_queues(run, setup, error);
}

bool exerciser_plan(struct run *run, const struct exerciser *exerciser, struct error *error)
{
    const size_t count = run->subject_count;
    if (count > 1 && run->settings.log_path)
        return fail_usage(error, "the lines of --log name no target: give it one at a time");
    struct job *jobs = arena_allocate(&run->arena, count, sizeof *jobs);
    uint64_t bytes = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct exercise_setup setup;
        ok = make_setup(run, exerciser, i, &setup, error) &&
             check_kept_exercise(run, exerciser, &setup, error);
        if (!ok)
            break;
        jobs[i] = exercise_job(&setup, NULL, LOAD_READ);
        bytes += exercise_share(&setup, exerciser->table_bytes) +
                 (uint64_t)setup.record_bytes * setup.threads * (setup.depth + job_lanes(&jobs[i]));
    }
    ok = ok && jobs_check(&run->context, jobs, count, error) && run_check_memory(bytes, error);
    if (count > 1)
        run_declare(run, "It works on all %zu targets at once. One that fails stops no other.",
                    count);
    return ok;
}

/* The error itself has the whole of it. */
static void check_answers(const struct batch_disk *disk, struct result *result)
{
    static const char *const words[][2] = {
        {"hang", "hung"},         {"vanished", "stopped answering"}, {"io", "I/O error"},
        {"no-space", "no space"}, {"unstamped", "holds no stamp"},
    };
    for (size_t i = 0; disk->progress.failed && i < COUNT_OF(words); i++)
        if (disk->error.status == STATUS_FAILED && strcmp(disk->error.code, words[i][0]) == 0)
            check_fail(result, "completion", exercise_target(disk->exercise), "%s", words[i][1]);
}

void batch_disk_report(const struct target_batch *batch, struct batch_disk *disk)
{
    struct result *result = &batch->run->result;
    struct exercise *exercise = disk->exercise;
    const struct exercise_report *report = &exercise->report;
    batch->exerciser->report(batch->run, exercise, disk->state, result);
    exercise_find(exercise, "complete", json_boolean(report->complete));
    exercise_find(exercise, "resume", json_null());
    if (report->command_key)
        exercise_find(exercise, report->command_key, json_text(text_string(&report->command)));
    /* One command carries on the whole run, and forgets nothing. */
    if (batch->exerciser->keep && !report->complete &&
        (batch->run->parent || checkpoint_is_saved(batch->run)))
        exercise->report.command_title = NULL;
    if (report->cached)
        check_skip(result, "disk", exercise_target(exercise),
                   "some or all reads came from memory, and prove nothing about a medium");
    if (!exercise_is_clean(exercise))
        check_fail(result, exercise->setup.check, exercise_target(exercise), "%s%s%s",
                   damage_in_brief(exercise, result), *report->remark ? "; " : "", report->remark);
    check_answers(disk, result);
}

static bool run_alone(const struct target_batch *batch, struct batch_disk *disk,
                      struct error *error)
{
    struct exercise_report *report = &disk->exercise->report;
    struct result *result = &batch->run->result;
    disk->progress.failed = !batch_disk_work(batch, disk, &disk->error);
    report->findings = result_part(result, "findings");
    batch_disk_report(batch, disk);
    if (report->command_title)
        view_add_verbatim(view_verbatim(result, report->command_title), "%s",
                          text_string(&report->command));
    json_t *block = report->bug_report ? view_verbatim(result, "For a bug report") : NULL;
    if (block)
        json_put(block, "closing", json_true());
    EACH_JSON (line, report->bug_report)
        view_add_verbatim(block, "%s", json_as_text(line));
    *error = disk->error;
    return !disk->progress.failed;
}

const struct node *disk_of_target(const struct target *target)
{
    return target->kind == TARGET_DISK ? node_sole_disk(target_graph(target)->block) : NULL;
}

void identify_if_accused(struct run *run)
{
    const struct node *disk = disk_of_target(run->subjects[0].target);
    if (disk && *disk->serial && verdict_of(&run->result, 0, NULL) >= VERDICT_SUSPECT)
        result_conclude(&run->result, "The disk is %s.", node_title(disk).text);
}

static void conclude(void *context)
{
    const struct target_batch *batch = context;
    if (batch->count > 1)
        batch_tabulate(batch);
    else
        identify_if_accused(batch->run);
}

static void release_exercise(void *exercise)
{
    exercise_free(exercise);
}

bool exerciser_run(struct run *run, const struct exerciser *exerciser, struct error *error)
{
    struct target_batch *batch = arena_allocate(&run->arena, 1, sizeof *batch);
    *batch = (struct target_batch){run, exerciser, .count = run->subject_count};
    batch->disks = arena_allocate(&run->arena, batch->count, sizeof *batch->disks);
    for (size_t i = 0; i < batch->count; i++) {
        struct exercise_setup setup;
        if (!make_setup(run, exerciser, i, &setup, error))
            return false;
        batch->disks[i].exercise = exercise_create(&setup);
        arena_defer(&run->arena, release_exercise, batch->disks[i].exercise);
        batch->disks[i].state = arena_allocate(&run->arena, 1, exerciser->state_bytes);
        check_declare(&run->result, setup.check, i);
    }
    run->conclusion = (struct conclusion){conclude, batch};
    return batch->count == 1 ? run_alone(batch, batch->disks, error) : batch_run(batch, error);
}
