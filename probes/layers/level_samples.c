#include "probes/layers/level_samples.h"

#include <math.h>
#include <string.h>

#include "core/engine/meter.h"

#define ROUND_OPERATIONS_LIMIT 20000 /* bounds the samples kept of a very fast target */

const char *level_name(enum level level)
{
    static const char *const names[] = {"file", "volume", "disk", "passthrough"};
    return names[level];
}

static bool take_steps(struct level_samples *sampled, const struct stack_levels *levels,
                       uint64_t duration_ns, step_function *take_step, void *context,
                       struct error *error)
{
    const struct clock *clock = levels->thread->context->clock;
    const uint64_t deadline_ns = clock_now(clock) + duration_ns;
    struct measurement *round = &sampled->round;
    do {
        struct step step;
        if (!take_step(context, &step, error))
            return false;
        samples_add(&sampled->samples, (double)step.latency_ns);
        histogram_add(&round->latency, step.latency_ns);
        round->ios++;
        round->bytes += step.bytes;
    } while (round->ios < ROUND_OPERATIONS_LIMIT && !thread_stopping(levels->thread) &&
             clock_now(clock) < deadline_ns);
    return true;
}

bool sample_round(struct level_samples *sampled, struct stack_levels *levels, uint64_t duration_ns,
                  step_function *take_step, void *context, struct error *error)
{
    struct measurement *round = &sampled->round;
    struct device_counters before, after;
    struct meter meter;
    memset(round, 0, sizeof *round);
    levels_count_bottom(levels, &before);
    meter_start(&meter, levels->thread->context, levels->counted ? levels->subject->target : NULL);
    const bool ok = take_steps(sampled, levels, duration_ns, take_step, context, error);
    meter_stop(&meter, round);
    levels_count_bottom(levels, &after);
    if (round->ios > 0) {
        round->achieved_depth = (double)round->latency.sum / (double)round->elapsed_ns;
        measurement_add_trial(&sampled->sum, round);
        sampled->counts.rounds[sampled->counts.count++] =
            (struct round_counts){round->ios, round->bytes, round->latency.sum, round->device,
                                  counters_since(&before, &after)};
    }
    return ok;
}

struct reader {
    struct stack_levels *levels;
    enum level level;
    struct cursor *cursor;
};

static bool read_next(void *context, struct step *step, struct error *error)
{
    const struct reader *reader = context;
    struct stack_levels *levels = reader->levels;
    const struct io_address address = cursor_next(reader->cursor, levels);
    struct reading reading;
    if (!levels_read(levels, reader->level, &address, &reading, error))
        return false;
    *step = (struct step){reading.latency_ns, address.length};
    if (reader->level >= LEVEL_DISK && reader->level == levels_bottom(levels)) {
        uint64_t offset;
        struct disk *disk = levels_disk_at(levels, &address, &offset);
        disk->reads++;
        disk->read_ns += reading.latency_ns;
    }
    return true;
}

bool sample_reads(struct level_samples *sampled, struct stack_levels *levels, enum level level,
                  struct cursor *cursor, uint64_t duration_ns, struct error *error)
{
    struct reader reader = {levels, level, cursor};
    return sample_round(sampled, levels, duration_ns, read_next, &reader, error);
}

void sampled_record(struct level_samples *sampled, struct run *run,
                    const struct stack_levels *levels, const char *workload, enum level level,
                    const char *op, uint64_t record_bytes)
{
    const struct level_route *const routes[] = {&levels->file, &levels->volume,
                                                &levels->disks[0].block, &levels->disks[0].raw};
    struct measurement *sum = &sampled->sum;
    char name[64];
    if (sum->ios == 0)
        return;
    text_format(name, sizeof name, "%s %s", workload, level_name(level));
    sum->name = name;
    sum->backend = strcmp(op, "create") == 0 ? NULL : routes[level]->route.backend->name;
    sum->op = op;
    sum->record_bytes = record_bytes;
    sum->depth = sum->threads = 1;
    sum->seed = run->seed;
    *(strcmp(op, "read") == 0 ? &sum->read_bytes : &sum->write_bytes) = sum->bytes;
    if (level >= LEVEL_DISK)
        sum->device = rounds_sum(&sampled->counts).bottom;
    json_put(result_add_measurement(&run->result, sum), "level", json_text(level_name(level)));
    sum->name = NULL;
}

double sampled_request_bytes(const struct level_samples *sampled, bool writing)
{
    const struct device_counters seen = rounds_sum(&sampled->counts).bottom;
    const uint64_t ios = writing ? seen.write_ios : seen.read_ios;
    return ios ? (double)(writing ? seen.write_bytes : seen.read_bytes) / (double)ios : NAN;
}

double sampled_mean_ns(const struct level_samples *sampled)
{
    return sample_mean(sampled->samples.ns, sampled->samples.count);
}
