#include "probes/layers/level_samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/meter.h"

#define ROUND_OPERATIONS_LIMIT 20000 /* bounds the samples kept of a very fast target */
#define QUICKEST_SHARE 0.02

const char *level_name(enum level level)
{
    return level == LEVEL_FILE  ? "file"
           : level < LEVEL_DISK ? "volume"
           : level < LEVEL_RAW  ? "disk"
                                : "passthrough";
}

static bool take_steps(struct level_samples *sampled, struct measurement *round,
                       const struct stack_levels *levels, uint64_t duration_ns,
                       step_function *take_step, void *context, struct error *error)
{
    const struct clock *clock = levels->thread->context->clock;
    const uint64_t deadline_ns = clock_now(clock) + duration_ns;
    do {
        struct timed_step step;
        if (!take_step(context, &step, error))
            return false;
        samples_add(&sampled->samples, (double)step.latency_ns);
        measurement_count(round, step.kind, step.bytes, step.latency_ns);
    } while (round->ios < ROUND_OPERATIONS_LIMIT && !thread_stopping(levels->thread) &&
             clock_now(clock) < deadline_ns);
    return true;
}

bool sample_round(struct level_samples *sampled, struct stack_levels *levels, enum level level,
                  uint64_t duration_ns, step_function *take_step, void *context,
                  struct error *error)
{
    struct measurement *round = levels->round;
    struct meter meter;
    memset(round, 0, sizeof *round);
    levels_start_count(levels);
    meter_start(&meter, levels->thread->context, levels->subject->target);
    const bool ok = take_steps(sampled, round, levels, duration_ns, take_step, context, error);
    meter_stop(&meter, round);
    if (round->ios > 0) {
        struct round_counts *counts = &sampled->counts.rounds[sampled->counts.count++];
        *counts = (struct round_counts){round->ios, round->bytes, round->latency.sum};
        levels_end_count(levels, level == levels_top(levels), counts);
        round->achieved_depth = (double)round->latency.sum / (double)round->elapsed_ns;
        measurement_add_trial(&sampled->sum, round);
    }
    return ok;
}

bool level_read_next(void *context, struct timed_step *step, struct error *error)
{
    const struct level_reader *reader = context;
    struct stack_levels *levels = reader->levels;
    const struct io_address address = cursor_next(reader->cursor, levels);
    struct timed_read reading;
    if (!levels_read(levels, reader->level, &address, &reading, error))
        return false;
    *step = (struct timed_step){KIND_READ, reading.latency_ns, address.length};
    return true;
}

bool sample_reads(struct level_samples *sampled, struct stack_levels *levels, enum level level,
                  struct address_cursor *cursor, uint64_t duration_ns, struct error *error)
{
    struct level_reader reader = {levels, level, cursor};
    return sample_round(sampled, levels, level, duration_ns, level_read_next, &reader, error);
}

void record_level(struct run *run, struct measurement *measurement, const char *workload,
                  enum level level, const struct node *volume)
{
    char name[160];
    const bool lower_volume = volume && level > LEVEL_VOLUME && level < LEVEL_DISK;
    text_format(name, sizeof name, "%s %s%s%s", workload, level_name(level),
                lower_volume ? " " : "", lower_volume ? volume->whole->name : "");
    measurement->name = name;
    json_put(result_add_measurement(&run->result, measurement), "level",
             json_text(level_name(level)));
    measurement->name = NULL;
}

void sampled_record(struct level_samples *sampled, struct run *run,
                    const struct stack_levels *levels, const char *workload, enum level level,
                    const char *op, uint64_t record_bytes)
{
    const struct level_device *device =
        levels_busiest(levels, level < LEVEL_DISK ? level : LEVEL_DISK);
    struct measurement *sum = &sampled->sum;
    if (sum->ios == 0)
        return;
    const struct level_route *via = !device              ? &levels->file
                                    : level == LEVEL_RAW ? &device->raw
                                                         : &device->block;
    if (!sum->backend && strcmp(op, "create") != 0)
        sum->backend = via->route.backend->name;
    sum->op = op;
    sum->record_bytes = record_bytes;
    sum->depth = sum->threads = 1;
    sum->seed = run->seed;
    if (level > LEVEL_VOLUME)
        sum->device = rounds_sum(&sampled->counts).bottom;
    record_level(run, sum, workload, level, device ? device->node : NULL);
}

struct counted_evidence sampled_evidence(const struct level_samples *sampled,
                                         const struct stack_levels *levels, enum level level)
{
    const struct samples *all = &sampled->samples;
    double *sorted = must_allocate(all->count + 1, sizeof *sorted);
    for (size_t i = 0; i < all->count; i++)
        sorted[i] = all->ns[i];
    const double quickest_ns = sample_quantile(sorted, all->count, QUICKEST_SHARE);
    free(sorted);
    return (struct counted_evidence){&sampled->counts,
                                     level,
                                     levels->volume_levels,
                                     .buffered = levels_file_is_buffered(levels),
                                     .background_ios_per_s = levels->background_ios_per_s,
                                     .syncing = levels->syncing,
                                     .quickest_ns = quickest_ns};
}

double sampled_request_bytes(const struct level_samples *sampled)
{
    const struct device_counters seen = rounds_sum(&sampled->counts).bottom;
    return seen.read_ios ? ratio_or_zero(seen.read_bytes, seen.read_ios) : NAN;
}

double sampled_mean_ns(const struct level_samples *sampled)
{
    return sample_mean(sampled->samples.ns, sampled->samples.count);
}
