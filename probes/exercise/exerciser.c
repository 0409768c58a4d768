#include "probes/exercise/exerciser.h"

#include <stdlib.h>

#include "core/result/view.h"
#include "probes/exercise/batch.h"
#include "probes/exercise/plan.h"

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
    struct job *jobs = must_allocate(count, sizeof *jobs);
    uint64_t bytes = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct exercise_setup setup;
        if (!(ok = make_setup(run, exerciser, i, &setup, error)))
            break;
        jobs[i] = exercise_job(&setup, NULL, LOAD_READ);
        bytes += exercise_share(&setup, exerciser->table_bytes) +
                 (uint64_t)setup.record_bytes * setup.threads * (setup.depth + job_lanes(&jobs[i]));
    }
    ok = ok && jobs_check(&run->context, jobs, count, error) && run_check_memory(bytes, error);
    free(jobs);
    if (count > 1)
        run_declare(run, "It works on all %zu targets at once. One that fails stops no other.",
                    count);
    return ok;
}

void batch_disk_report(const struct batch *batch, struct batch_disk *disk, struct result *result)
{
    const struct outcome *outcome = &disk->exercise->outcome;
    batch->exerciser->report(batch->run, disk->exercise, disk->state, result);
    result_find(result, "complete", json_boolean(outcome->complete));
    result_find(result, "resume", json_null());
    if (outcome->command_key)
        result_find(result, outcome->command_key, json_text(text_string(&outcome->command)));
    if (outcome->cached)
        result_conclude(result,
                        "Some or all reads came from memory, and prove nothing about a medium.");
}

static bool run_alone(const struct batch *batch, struct batch_disk *disk, struct error *error)
{
    const struct outcome *outcome = &disk->exercise->outcome;
    struct result *result = &batch->run->result;
    const bool ok = batch->exerciser->work(batch->run, disk->exercise, disk->state, error);
    batch_disk_report(batch, disk, result);
    if (outcome->command_key)
        view_add_verbatim(view_verbatim(result, outcome->command_title), "%s",
                          text_string(&outcome->command));
    return ok;
}

bool exerciser_run(struct run *run, const struct exerciser *exerciser, struct error *error)
{
    struct batch batch = {run, exerciser, must_allocate(run->subject_count, sizeof *batch.disks)};
    struct exercise_setup setup;
    while (batch.count < run->subject_count &&
           make_setup(run, exerciser, batch.count, &setup, error)) {
        batch.disks[batch.count].exercise = exercise_create(&setup);
        batch.disks[batch.count++].state = must_allocate(1, exerciser->state_bytes);
    }
    const bool ok =
        batch.count == run->subject_count &&
        (batch.count == 1 ? run_alone(&batch, batch.disks, error) : batch_run(&batch, error));
    for (size_t i = 0; i < batch.count; i++) {
        exercise_free(batch.disks[i].exercise);
        free(batch.disks[i].state);
    }
    free(batch.disks);
    return ok;
}
