#include "probes/layers/stint.h"

#include <math.h>
#include <string.h>

#include "core/engine/meter.h"

#define ROUND_OPERATIONS_LIMIT 20000 /* bounds the samples kept of a very fast target */

const char *level_name(enum level level)
{
    static const char *const names[] = {"file", "volume", "disk", "passthrough"};
    return names[level];
}

static bool take_steps(struct stint *stint, const struct ladder *ladder, uint64_t duration_ns,
                       step_function *take_step, void *context, struct error *error)
{
    const struct clock *clock = ladder->thread->context->clock;
    const uint64_t deadline_ns = clock_now(clock) + duration_ns;
    struct measurement *round = &stint->round;
    do {
        struct step step;
        if (!take_step(context, &step, error))
            return false;
        samples_add(&stint->samples, (double)step.latency_ns);
        histogram_add(&round->latency, step.latency_ns);
        round->ios++;
        round->bytes += step.bytes;
    } while (round->ios < ROUND_OPERATIONS_LIMIT && !thread_stopping(ladder->thread) &&
             clock_now(clock) < deadline_ns);
    return true;
}

bool stint_run(struct stint *stint, struct ladder *ladder, uint64_t duration_ns,
               step_function *take_step, void *context, struct error *error)
{
    struct measurement *round = &stint->round;
    struct device_counters before, after;
    struct meter meter;
    memset(round, 0, sizeof *round);
    ladder_count_feet(ladder, &before);
    meter_start(&meter, ladder->thread->context, ladder->counted ? ladder->subject->target : NULL);
    const bool ok = take_steps(stint, ladder, duration_ns, take_step, context, error);
    meter_stop(&meter, round);
    ladder_count_feet(ladder, &after);
    if (round->ios > 0) {
        round->achieved_depth = (double)round->latency.sum / (double)round->elapsed_ns;
        measurement_add_trial(&stint->sum, round);
        stint->tallies.rounds[stint->tallies.count++] =
            (struct tally){round->ios, round->bytes, round->latency.sum, round->device,
                           counters_since(&before, &after)};
    }
    return ok;
}

struct reader {
    struct ladder *ladder;
    enum level level;
    struct cursor *cursor;
};

static bool read_next(void *context, struct step *step, struct error *error)
{
    const struct reader *reader = context;
    struct ladder *ladder = reader->ladder;
    const struct spot spot = cursor_next(reader->cursor, ladder);
    struct reading reading;
    if (!ladder_read(ladder, reader->level, &spot, &reading, error))
        return false;
    *step = (struct step){reading.latency_ns, spot.length};
    if (reader->level >= LEVEL_DISK && reader->level == ladder_bottom(ladder)) {
        uint64_t offset;
        struct disk *disk = ladder_disk_at(ladder, &spot, &offset);
        disk->reads++;
        disk->read_ns += reading.latency_ns;
    }
    return true;
}

bool stint_read(struct stint *stint, struct ladder *ladder, enum level level, struct cursor *cursor,
                uint64_t duration_ns, struct error *error)
{
    struct reader reader = {ladder, level, cursor};
    return stint_run(stint, ladder, duration_ns, read_next, &reader, error);
}

void stint_record(struct stint *stint, struct run *run, const struct ladder *ladder,
                  const char *workload, enum level level, const char *op, uint64_t record_bytes)
{
    const struct way *const ways[] = {&ladder->file, &ladder->volume, &ladder->disks[0].block,
                                      &ladder->disks[0].raw};
    struct measurement *sum = &stint->sum;
    char name[64];
    if (sum->ios == 0)
        return;
    text_format(name, sizeof name, "%s %s", workload, level_name(level));
    sum->name = name;
    sum->backend = strcmp(op, "create") == 0 ? NULL : ways[level]->route.backend->name;
    sum->op = op;
    sum->record_bytes = record_bytes;
    sum->depth = sum->threads = 1;
    sum->seed = run->seed;
    *(strcmp(op, "read") == 0 ? &sum->read_bytes : &sum->write_bytes) = sum->bytes;
    if (level >= LEVEL_DISK)
        sum->device = tallies_sum(&stint->tallies).bottom;
    json_put(result_add_measurement(&run->result, sum), "level", json_text(level_name(level)));
    sum->name = NULL;
}

double stint_request_bytes(const struct stint *stint, bool writing)
{
    const struct device_counters seen = tallies_sum(&stint->tallies).bottom;
    const uint64_t ios = writing ? seen.write_ios : seen.read_ios;
    return ios ? (double)(writing ? seen.write_bytes : seen.read_bytes) / (double)ios : NAN;
}

double stint_mean_ns(const struct stint *stint)
{
    return sample_mean(stint->samples.ns, stint->samples.count);
}
