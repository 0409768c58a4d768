/* Running a batch, and following it on the terminal and in --stream. */
#include "probes/shared/exercise/batch.h"

#include <math.h>
#include <stdlib.h>

#include "core/engine/meter.h"
#include "core/engine/thread_group.h"
#include "core/result/field.h"
#include "probes/shared/exercise/keeping.h"

#define SHOW_EVERY_NS NS_PER_S
#define CPU_SPAN_LEAST_NS (300 * NS_PER_MS) /* the system counts in ticks */

struct batch_step {
    struct target_batch *batch;
    batch_work *work;
    void *context;
    pthread_mutex_t lock;
    uint64_t start_ns, shown_ns;
    struct meter meter;
    double cpu_share;
};

static void note_progress(void *observer, const struct progress *progress)
{
    struct batch_disk *disk = observer;
    struct disk_progress *own = &disk->progress;
    pthread_mutex_lock(disk->lock);
    if (progress->ios < own->activity_ios || progress->bytes < own->activity_bytes)
        own->activity_ios = own->activity_bytes = 0;
    own->ios += progress->ios - own->activity_ios;
    own->bytes += progress->bytes - own->activity_bytes;
    own->activity_ios = progress->ios;
    own->activity_bytes = progress->bytes;
    own->fraction = isnan(progress->fraction) ? own->fraction : progress->fraction;
    text_format(own->activity, sizeof own->activity, "%s", progress->activity);
    pthread_mutex_unlock(disk->lock);
}

static bool work_on_disk(struct io_thread *thread, void *context, struct error *error)
{
    (void)error;
    struct batch_step *step = context;
    struct batch_disk *disk = &step->batch->disks[thread->index];
    if (disk->progress.failed)
        return true;
    const bool ok = step->work(disk, step->context, &disk->error);
    pthread_mutex_lock(&step->lock);
    disk->progress.failed = !ok;
    disk->progress.ended = true;
    pthread_mutex_unlock(&step->lock);
    return true;
}

static void add_live_row(struct batch_step *step, size_t index, double seconds, struct table *table,
                         struct progress *whole)
{
    struct batch_disk *disk = &step->batch->disks[index];
    pthread_mutex_lock(&step->lock);
    const struct disk_progress now = disk->progress;
    pthread_mutex_unlock(&step->lock);
    const uint64_t errors = disk->exercise->errors + now.failed;
    const uint64_t planned_ns = step->batch->run->planned_ns;
    const double fraction =
        planned_ns ? fmin(0.99, (double)whole->elapsed_ns / (double)planned_ns) : now.fraction;
    const char *ending = errors ? "FAILED" : "done";
    TABLE_ROW(table, field_count("target", NULL, UNIT_COUNT, index),
              field_text(NULL, "disk", subject_name(&step->batch->run->subjects[index])),
              field_text("activity", "doing", now.ended ? ending : now.activity),
              field_number("bytes_per_s", "rate", UNIT_BYTES_PER_S,
                           (double)(now.bytes - disk->shown_bytes) / seconds),
              field_count("errors", "errors", UNIT_COUNT, errors),
              field_number("fraction", "done", UNIT_FRACTION, now.ended ? 1 : fraction));
    disk->shown_bytes = now.bytes;
    whole->ios += now.ios;
    whole->bytes += now.bytes;
}

static void show_progress(struct batch_step *step, uint64_t now_ns)
{
    const struct target_batch *batch = step->batch;
    struct result live;
    result_init(&live, "batch", 0, NULL);
    struct table table = table_open(&live, "targets", NULL);
    struct progress whole = {"batch", now_ns - step->start_ns, .fraction = NAN, .live = &live,
                             .details = result_part(&live, "findings")};
    for (size_t i = 0; i < batch->count; i++)
        add_live_row(step, i, (double)(now_ns - step->shown_ns) / 1e9, &table, &whole);
    result_conclude(&live, "%s so far, in %s.", show_bytes(whole.bytes).text,
                    show_ns(round_down(whole.elapsed_ns, NS_PER_S)).text);
    report_progress(&batch->run->context, &whole);
    step->shown_ns = now_ns;
    result_free(&live);
}

/* A disk that has failed is left out: it may do so at once. */
static bool any_has_finished(struct batch_step *step)
{
    bool finished = false;
    pthread_mutex_lock(&step->lock);
    for (const struct batch_disk *disk = step->batch->disks;
         disk < step->batch->disks + step->batch->count; disk++)
        finished |= disk->progress.ended && !disk->progress.failed && !disk->exercise->errors;
    pthread_mutex_unlock(&step->lock);
    return finished;
}

static void observe_step(void *observer, const struct progress *progress)
{
    (void)progress;
    struct batch_step *step = observer;
    const struct run_context *context = &step->batch->run->context;
    const uint64_t now_ns = clock_now(context->clock), span_ns = now_ns - step->start_ns;
    if (span_ns >= CPU_SPAN_LEAST_NS && (isnan(step->cpu_share) || !any_has_finished(step))) {
        struct measurement *so_far = must_allocate(1, sizeof *so_far);
        meter_stop(&step->meter, so_far);
        step->cpu_share = measurement_processor_share(so_far);
        step->batch->cpu_span_ns = span_ns;
        free(so_far);
    }
    if (now_ns - step->shown_ns >= SHOW_EVERY_NS)
        show_progress(step, now_ns);
}

static bool run_step(struct batch_step *step, bool observed, struct error *error)
{
    struct target_batch *batch = step->batch;
    struct run_context context = batch->run->context;
    context.observe = observed ? observe_step : NULL;
    context.observer = step;
    pthread_mutex_init(&step->lock, NULL);
    for (struct batch_disk *disk = batch->disks; disk < batch->disks + batch->count; disk++) {
        disk->lock = &step->lock;
        disk->context = context;
        disk->context.observe = observed ? note_progress : NULL;
        disk->context.observer = disk;
        disk->exercise->setup.context = &disk->context;
    }
    const struct thread_task task = {"batch", (uint32_t)batch->count, step, .work = work_on_disk};
    const bool ok = thread_group_run(&context, &task, error);
    if (observed)
        show_progress(step, clock_now(context.clock));
    pthread_mutex_destroy(&step->lock);
    return ok;
}

bool batch_each(struct target_batch *batch, batch_work *work, void *context, struct error *error)
{
    return run_step(&(struct batch_step){batch, work, .context = context}, false, error);
}

static bool exercise_disk(struct batch_disk *disk, void *context, struct error *error)
{
    return batch_disk_work(context, disk, error);
}

bool batch_run(struct target_batch *batch, struct error *error)
{
    const struct run_context *context = &batch->run->context;
    struct batch_step step = {batch, exercise_disk, batch, .cpu_share = NAN};
    step.start_ns = step.shown_ns = clock_now(context->clock);
    meter_start(&step.meter, context, NULL);
    const bool ok = run_step(&step, true, error);
    batch->elapsed_ns = clock_now(context->clock) - step.start_ns;
    batch->cpu_share = step.cpu_share;

    struct batch_limit *limits = arena_allocate(&batch->run->arena, batch->count, sizeof *limits);
    const size_t limit_count = ok ? batch_find_limits(batch, limits) : 0;
    batch_sample(batch);
    batch_report(batch, limits, limit_count);
    batch_check_peers(batch);
    return ok;
}
