/* An exercise's findings to the checkpoint and back. The keys are a stored format. */
#include "probes/shared/exercise/keeping.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/exercise/findings.h"

#define AT(member) SAVED_AT(struct damage, member)
static const struct saved_field damage_fields[] = {
    {"offset", AT(offset)},
    {"length", AT(length)},
    {"kind", AT(kind), DAMAGE_KINDS - 1},
    {"retry", AT(reread), REREAD_DIFFERENT},
    {"pass", AT(pass)},
    {"run", AT(found.run)},
    {"generation", AT(found.generation)},
    {"number", AT(found.target_number)},
    {"belongs_at", AT(belongs_at)},
    {"bits", AT(bits)},
    {"presumed_bytes", AT(presumed_bytes)},
    {0},
};
#undef AT

#define AT(member) SAVED_AT(struct difference, member)
static const struct saved_field difference_fields[] = {
    {"offset", AT(offset)}, {"expected", AT(expected)}, {"found", AT(found)}, {0}};
#undef AT

#define AT(member) SAVED_AT(struct exercise, member)
static const struct saved_field exercise_fields[] = {
    {"digest", AT(first_digest)},
    {"checked_bytes", AT(checked_bytes)},
    {"failed_requests", AT(failed_requests)},
    {"unlisted_bytes", AT(ledger.unlisted_bytes)},
    {"merged_bytes", AT(ledger.merged_bytes)},
    {"corrupt_bytes", AT(ledger.bytes[DAMAGE_CORRUPT])},
    {"stale_bytes", AT(ledger.bytes[DAMAGE_STALE])},
    {"misplaced_bytes", AT(ledger.bytes[DAMAGE_MISPLACED])},
    {"blank_bytes", AT(ledger.bytes[DAMAGE_BLANK])},
    {"unreadable_bytes", AT(ledger.bytes[DAMAGE_UNREADABLE])},
    {"unwritable_bytes", AT(ledger.bytes[DAMAGE_UNWRITABLE])},
    {0},
};
#undef AT

#define AT(member) SAVED_AT(struct error, member)
static const struct saved_field error_fields[] = {
    {"advice_at", AT(advice_at)}, {"targeted", AT(targeted), 1}, {"located", AT(located), 1},
    {"offset", AT(offset)},       {"length", AT(length)},        {0}};
#undef AT

#define AT(member) SAVED_AT(struct measurement, member)
static const struct saved_field measurement_fields[] = {
    {"ios", AT(ios)},
    {"bytes", AT(bytes)},
    {"elapsed_ns", AT(elapsed_ns)},
    {"read_bytes", AT(read_bytes)},
    {"write_bytes", AT(write_bytes)},
    {"flush_ns", AT(flush_ns)},
    {"had_errors", AT(had_errors), 1},
    {"stopped", AT(stopped), 1},
    {"user_ns", AT(cpu.user_ns)},
    {"system_ns", AT(cpu.system_ns)},
    {"latency_sum_ns", AT(latency.sum)},
    {"latency_inverted_min", AT(latency.inverted_min)},
    {"latency_max_ns", AT(latency.max)},
    {"counted", AT(device.known), 1},
    {"stacked", AT(device.stacked), 1},
    {"uncounted_top", AT(device.uncounted_top), 1},
    {"may_be_off", AT(device.may_be_off), 1},
    {"device_read_ios", AT(device.read_ios)},
    {"device_read_bytes", AT(device.read_bytes)},
    {"device_write_ios", AT(device.write_ios)},
    {"device_write_bytes", AT(device.write_bytes)},
    {"device_flushes", AT(device.flushes)},
    {"device_busy_ns", AT(device.busy_ns)},
    {"neighbour_bytes", AT(device.neighbour_bytes)},
    {"bottom_read_ios", AT(device.bottom.read_ios)},
    {"bottom_read_bytes", AT(device.bottom.read_bytes)},
    {"bottom_write_ios", AT(device.bottom.write_ios)},
    {"bottom_write_bytes", AT(device.bottom.write_bytes)},
    {0},
};
#undef AT

json_t *measurement_keep(const struct measurement *measurement)
{
    json_t *kept = fields_keep(json_object(), measurement, measurement_fields);
    json_put(kept, "depth", json_decimal(measurement->achieved_depth));
    json_put(kept, "busiest_thread", json_decimal(measurement->busiest_thread));
    json_t *counts = json_put(kept, "latency", json_object());
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char floor_ns[24];
        if (measurement->latency.buckets[i] > 0 &&
            text_format(floor_ns, sizeof floor_ns, "%" PRIu64, histogram_bucket_floor(i)))
            json_put(counts, floor_ns, json_exact(measurement->latency.buckets[i]));
    }
    return kept;
}

bool measurement_restore(const json_t *kept, enum op_kind kind, struct measurement *m)
{
    json_t *counts = json_object_get(kept, "latency"), *count;
    const char *floor_ns;
    json_object_foreach(counts, floor_ns, count)
    {
        uint64_t ns;
        if (!parse_count(floor_ns, &ns))
            return false;
        histogram_add_many(&m->latency, ns, saved_number(counts, floor_ns));
    }
    if (!fields_restore(kept, m, measurement_fields))
        return false;
    m->achieved_depth = json_number_value(json_object_get(kept, "depth"));
    m->busiest_thread = json_number_value(json_object_get(kept, "busiest_thread"));
    m->by_op[kind] = (struct op_counts){m->ios, m->bytes, m->latency};
    m->trials[0] = (struct slice){m->elapsed_ns, (double)m->ios, (double)m->bytes};
    m->trial_count = m->ios > 0;
    return true;
}

static json_t *error_keep(const struct error *error)
{
    return fields_keep(
        json_pack("{ss so}", "code", error->code, "message", json_text(error->message)), error,
        error_fields);
}

/* Only a target's own faults are kept. The code is borrowed from `kept`. */
static bool error_restore(const json_t *kept, size_t target, struct error *error)
{
    error_set(error, STATUS_FAILED, json_get_text(kept, "code"), "%s",
              json_get_text(kept, "message"));
    error->target = target;
    return fields_restore(kept, error, error_fields) && error->advice_at <= strlen(error->message);
}

/* The run goes on, and its next checkpoint frees `kept`. */
static bool first_failure_restore(const json_t *kept, struct exercise *exercise)
{
    const bool ok = error_restore(kept, exercise_target(exercise), &exercise->first_failure);
    text_format(exercise->restored_code, sizeof exercise->restored_code, "%s",
                exercise->first_failure.code);
    exercise->first_failure.code = exercise->restored_code;
    return ok;
}

static json_t *damage_keep(const struct damage *damage)
{
    json_t *kept = fields_keep(json_object(), damage, damage_fields);
    json_t *list = damage->difference_count ? json_put(kept, "differences", json_array()) : NULL;
    for (size_t i = 0; i < damage->difference_count; i++)
        json_push(list, fields_keep(json_object(), &damage->differences[i], difference_fields));
    return kept;
}

static bool damage_restore(const json_t *kept, struct exercise *exercise)
{
    struct damage damage = {0};
    const uint64_t end = exercise_end(exercise);
    EACH_JSON (difference, json_object_get(kept, "differences"))
        if (damage.difference_count == DIFFERENCES_MAX ||
            !fields_restore(difference, &damage.differences[damage.difference_count++],
                            difference_fields))
            return false;
    if (!fields_restore(kept, &damage, damage_fields) || damage.offset >= end ||
        damage.offset < exercise->setup.job.offset || damage.length - 1 >= end - damage.offset)
        return false;
    ledger_add(&exercise->ledger, &damage);
    return true;
}

static json_t *exercise_to_json(const struct exerciser *exerciser, const struct batch_disk *disk)
{
    const struct exercise *exercise = disk->exercise;
    json_t *kept = fields_keep(json_object(), exercise, exercise_fields);
    json_put(kept, "errors", json_exact(exercise->errors));
    json_t *ranges = json_put(kept, "damage", json_array());
    for (size_t i = 0; i < exercise->ledger.count; i++)
        json_push(ranges, damage_keep(&exercise->ledger.ranges[i]));
    if (exercise->failed_requests > 0)
        json_put(kept, "first_failure", error_keep(&exercise->first_failure));
    json_put(kept, "surface", surface_keep(&exercise->surface, exerciser->maps_speed));
    json_put(kept, "course", exerciser->keep(disk->state));
    return kept;
}

static bool exercise_restore(const struct exerciser *exerciser, const json_t *kept,
                             struct exercise *exercise, void *state)
{
    EACH_JSON (range, json_object_get(kept, "damage"))
        if (!damage_restore(range, exercise))
            return false;
    exercise->errors = saved_number(kept, "errors");
    exercise->resumed = true;
    return fields_restore(kept, exercise, exercise_fields) &&
           (exercise->failed_requests == 0 ||
            first_failure_restore(json_object_get(kept, "first_failure"), exercise)) &&
           surface_restore(json_get_text(kept, "surface"), &exercise->surface) &&
           exerciser->restore(json_object_get(kept, "course"), exercise, state);
}

bool exercise_can_resume_at(const struct exercise *exercise, uint64_t offset)
{
    const uint64_t start = exercise->setup.job.offset, end = exercise_end(exercise);
    return offset == start || offset == end ||
           (offset > start && offset < end &&
            offset % exercise_sector_bytes(&exercise->setup) == 0);
}

bool check_kept_exercise(struct run *run, const struct exerciser *exerciser,
                         const struct exercise_setup *setup, struct error *error)
{
    const size_t index = setup->job.target_index;
    const json_t *kept = exerciser->keep ? checkpoint_get(run, index, "exercise") : NULL;
    if (!kept)
        return true;
    struct exercise *exercise = exercise_create(setup);
    void *state = must_allocate(1, exerciser->state_bytes);
    const json_t *failure = json_object_get(kept, "failure");
    bool ok = (exercise_restore(exerciser, kept, exercise, state) &&
               (!failure || error_restore(failure, index, error))) ||
              fail(error, STATUS_INVALID, "result",
                   "the checkpoint of %s is damaged, and cannot be carried on: begin a new run",
                   run->subjects[index].target->path);
    if (ok && failure)
        run->subjects[index].writes = false;
    else if (ok && exerciser->check_kept)
        ok = exerciser->check_kept(run, exercise, state, error);
    free(state);
    exercise_free(exercise);
    return ok;
}

struct keeper {
    const struct target_batch *batch;
    const struct batch_disk *disk;
    uint64_t due_ns;
};

static void note(const struct keeper *keeper, const struct error *failure)
{
    const struct run *run = keeper->batch->run;
    const struct exercise *exercise = keeper->disk->exercise;
    const size_t index = exercise_target(exercise);
    json_t *kept = exercise_to_json(keeper->batch->exerciser, keeper->disk);
    struct result wording = {0};
    if (failure)
        json_put(kept, "failure", error_keep(failure));
    checkpoint_put(run, index, "exercise", kept);
    if (failure || !exercise_is_clean(exercise))
        checkpoint_put(run, index, "fault",
                       json_text(failure ? failure->message : damage_in_brief(exercise, &wording)));
    result_free(&wording);
}

static void keep(void *context, bool at_once)
{
    struct keeper *keeper = context;
    const uint64_t now_ns = clock_now(keeper->disk->exercise->setup.context->clock);
    if (!at_once && now_ns < keeper->due_ns)
        return;
    note(keeper, NULL);
    keeper->due_ns = now_ns + NS_PER_S; /* a small target ends a pass far more often */
    if (at_once)
        checkpoint_save(keeper->batch->run);
}

static bool note_content(struct exercise *exercise, struct error *error)
{
    struct stamp_sample sample = {0};
    const bool ok = sample_take(exercise, &sample, error);
    exercise->first_digest = sample.digest;
    return ok;
}

bool batch_disk_work(const struct target_batch *batch, struct batch_disk *disk, struct error *error)
{
    const struct run *run = batch->run;
    const struct exerciser *exerciser = batch->exerciser;
    struct exercise *exercise = disk->exercise;
    const size_t index = exercise_target(exercise);
    const json_t *kept = exerciser->keep ? checkpoint_get(run, index, "exercise") : NULL;
    if (kept)
        exercise_restore(exerciser, kept, exercise, disk->state); /* the plan has checked it */
    if (json_object_get(kept, "failure"))
        return !error_restore(json_object_get(kept, "failure"), index, error);
    if (!exerciser->keep || !checkpoint_is_saved(run))
        return exerciser->work(run, exercise, disk->state, error);

    struct keeper keeper = {batch, disk};
    exercise->keeper = (struct exercise_keeper){keep, &keeper, CHECKPOINT_EVERY_NS};
    const bool ok = (kept || note_content(exercise, error)) &&
                    exerciser->work(run, exercise, disk->state, error);
    exercise->keeper = (struct exercise_keeper){0};
    const bool faulty = !ok && error->status == STATUS_FAILED && !error->faultless;
    note(&keeper, faulty ? error : NULL);
    if (faulty || !exercise_is_clean(exercise))
        checkpoint_save(run);
    if (!run->parent && (faulty || exercise_is_full(exercise) || (ok && !interrupt_signal())))
        checkpoint_put(run, index, "finished", json_true());
    return ok;
}
