/*
 * The read workloads. Each round reads at every level alone, for first reads as a program would
 * meet them, and then in pairs, for the small differences between levels.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "probes/layers/study.h"

#define ROUND_PAIRS_LIMIT 4000
#define COMPARED_BYTES 512 /* at each end of a pair's request */
#define COPIES_WATCHED 4
#define THROTTLE_SLICE_NS (100 * NS_PER_MS) /* the longest over which Linux evens a limit out */

struct reads {
    struct study *study;
    struct ladder *ladder;
    struct outcome *outcome;
    struct cursor cursor, probe_cursor;
    struct random random;
    struct stint *sustained; /* NULL unless a cgroup limits the reads */
    struct paired_evidence evidence;
};

static uint64_t now_ns(const struct reads *reads)
{
    return clock_now(reads->study->run->context.clock);
}

static bool goes_on(const struct reads *reads, uint64_t deadline_ns)
{
    return !thread_stopping(reads->ladder->thread) && now_ns(reads) < deadline_ns;
}

/* A fixed rotation could keep step with a throttle, and hand one level all the stalls. */
static size_t shuffle_levels(struct reads *reads, enum level order[LEVEL_COUNT])
{
    size_t count = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (reads->ladder->has[level]) {
            const size_t place = (size_t)random_below(&reads->random, count + 1);
            order[count++] = order[place];
            order[place] = level;
        }
    return count;
}

static void count_mirrors(struct ladder *ladder, struct spot spot, uint64_t ios[COPIES_WATCHED])
{
    for (spot.copy = 0; spot.copy < min_u64(spot.copies, COPIES_WATCHED); spot.copy++) {
        uint64_t offset;
        const struct target *target = ladder_disk_at(ladder, &spot, &offset)->block.route.target;
        struct device_counters counters = {0};
        if (target->read_counters)
            target->read_counters(target, &counters);
        ios[spot.copy] = counters.read_ios;
    }
}

/* Mirrors may differ in speed, so the lower levels follow the volume's choice among them. */
static bool follow_mirror(struct reads *reads, struct spot *spot, struct error *error)
{
    uint64_t before[COPIES_WATCHED] = {0}, after[COPIES_WATCHED] = {0};
    uint32_t *chosen = &reads->cursor.copy;
    struct reading reading;
    count_mirrors(reads->ladder, *spot, before);
    const bool ok = ladder_read(reads->ladder, LEVEL_VOLUME, spot, &reading, error);
    count_mirrors(reads->ladder, *spot, after);
    for (uint32_t copy = 0; copy < COPIES_WATCHED; copy++)
        if (after[copy] - before[copy] > after[*chosen] - before[*chosen])
            *chosen = copy;
    return ok;
}

static bool same_ends(const uint8_t *a, const uint8_t *b, uint32_t length)
{
    const size_t bytes = (size_t)min_u64(length, COMPARED_BYTES), last = length - bytes;
    return memcmp(a, b, bytes) == 0 && memcmp(a + last, b + last, bytes) == 0;
}

/* An untimed read comes first: else the first level would pay for the seek, and the rest not. */
static bool read_pair(struct reads *reads, struct error *error)
{
    struct ladder *ladder = reads->ladder;
    struct spot spot = cursor_next(&reads->cursor, ladder);
    struct reading readings[LEVEL_COUNT] = {0};
    if (spot.copies > 1 && !follow_mirror(reads, &spot, error))
        return false;
    for (spot.copy = 0; spot.copy < spot.copies; spot.copy++)
        if (!ladder_read(ladder, ladder_bottom(ladder), &spot, &readings[0], error))
            return false;
    spot.copy = reads->cursor.copy;

    enum level order[LEVEL_COUNT] = {0};
    const size_t count = shuffle_levels(reads, order);
    for (size_t i = 0; i < count; i++)
        if (!ladder_read(ladder, order[i], &spot, &readings[order[i]], error))
            return false;

    for (size_t i = 1; i < count; i++)
        if (!same_ends(readings[order[0]].bytes, readings[order[i]].bytes, spot.shared_bytes)) {
            reads->evidence.mismatches++;
            return true;
        }
    for (size_t i = 0; i < count; i++)
        samples_add(&reads->evidence.paired[order[i]], (double)readings[order[i]].latency_ns);
    return true;
}

static bool probe_controller(struct reads *reads, struct error *error)
{
    struct ladder *ladder = reads->ladder;
    struct spot spot = cursor_next(&reads->probe_cursor, ladder);
    struct reading first, second;
    uint64_t offset, ping_ns;
    spot.copy = reads->cursor.copy;
    struct way *way = &ladder_disk_at(ladder, &spot, &offset)->raw;
    if (!way->route.traits.can_ping)
        return true;
    if (!ladder_read(ladder, LEVEL_RAW, &spot, &first, error) ||
        !ladder_read(ladder, LEVEL_RAW, &spot, &second, error))
        return false;
    struct error refusal;
    if (!channel_transfer(way->channel, OP_PING, 0, 0, &ping_ns, &refusal)) {
        way->route.traits.can_ping = false;
        return true;
    }
    samples_add(&reads->evidence.first_read, (double)first.latency_ns);
    samples_add(&reads->evidence.second_read, (double)second.latency_ns);
    samples_add(&reads->evidence.ping, (double)ping_ns);
    return true;
}

/* A drive with a rate limit makes the next read wait for the last one's bytes: let this be it. */
static bool settle(struct reads *reads, struct error *error)
{
    const struct spot spot = cursor_next(&reads->probe_cursor, reads->ladder);
    struct reading reading;
    return ladder_read(reads->ladder, LEVEL_RAW, &spot, &reading, error);
}

static bool repeat(struct reads *reads, bool (*action)(struct reads *, struct error *),
                   uint64_t duration_ns, struct error *error)
{
    const uint64_t deadline_ns = now_ns(reads) + duration_ns;
    for (int i = 0; i < ROUND_PAIRS_LIMIT && (i == 0 || goes_on(reads, deadline_ns)); i++)
        if (!action(reads, error))
            return false;
    return true;
}

/* The bottom level comes last, so that a drive that reads ahead has no head start on it. */
static bool read_round(struct reads *reads, uint64_t round_ns, struct error *error)
{
    struct ladder *ladder = reads->ladder;
    const enum level bottom = ladder_bottom(ladder);
    const bool several = ladder_top(ladder) != bottom;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        const uint64_t duration_ns = !several ? round_ns : round_ns / (level == bottom ? 5 : 8);
        if (ladder->has[level] && !thread_stopping(ladder->thread) &&
            !stint_read(&reads->outcome->stints[level], ladder, level, &reads->cursor, duration_ns,
                        error))
            return false;
    }
    if (!several || thread_stopping(ladder->thread))
        return true;
    return repeat(reads, read_pair, round_ns * 2 / 5, error) &&
           (bottom != LEVEL_RAW ||
            (settle(reads, error) && repeat(reads, probe_controller, round_ns / 12, error)));
}

/* The first rounds only use up the credit that the throttle has gathered. */
static bool read_sustained(struct reads *reads, struct error *error)
{
    struct ladder *ladder = reads->ladder;
    const enum level level = ladder->has[LEVEL_VOLUME] ? LEVEL_VOLUME : LEVEL_DISK;
    const uint64_t round_ns = max_u64(reads->study->share_ns / 20, THROTTLE_SLICE_NS);
    for (int round = -2; round < ROUNDS && !thread_stopping(ladder->thread); round++) {
        if (round == 0)
            reads->sustained->tallies.count = 0;
        if (!stint_read(reads->sustained, ladder, level, &reads->cursor, round_ns, error))
            return false;
    }
    return true;
}

static bool read_rounds(void *context, struct error *error)
{
    struct reads *reads = context;
    const uint64_t share_ns = reads->study->share_ns, overdue_ns = now_ns(reads) + 3 * share_ns;
    for (int round = 0; round < ROUNDS; round++) {
        if (!goes_on(reads, round < LEAST_ROUNDS ? UINT64_MAX : overdue_ns))
            break;
        if (!read_round(reads, share_ns / ROUNDS, error))
            return false;
    }
    return !reads->sustained || read_sustained(reads, error);
}

static bool all_can_ping(const struct ladder *ladder)
{
    for (size_t i = 0; i < ladder->disk_count; i++)
        if (!ladder->disks[i].raw.route.traits.can_ping)
            return false;
    return true;
}

static void interpret(struct reads *reads)
{
    struct ladder *ladder = reads->ladder;
    struct outcome *outcome = reads->outcome;
    const struct stint *top = &outcome->stints[ladder_top(ladder)];
    outcome->paired = ladder->has[LEVEL_DISK];
    if (!outcome->paired) {
        outcome->breakdown = infer_counted(
            &(struct counted_evidence){.tallies = &top->tallies,
                                       .buffered = ladder_file_is_buffered(ladder),
                                       .has_volume = ladder_has_volume(ladder),
                                       .in_pieces = known_to_split(ladder, outcome),
                                       .background_ios_per_s = reads->study->background_ios_per_s,
                                       .limit = reads->evidence.limit});
        return;
    }
    struct paired_evidence *evidence = &reads->evidence;
    memcpy(evidence->has, ladder->has, sizeof evidence->has);
    if (ladder->has[LEVEL_RAW] && !all_can_ping(ladder)) {
        evidence->ping.count = 0;
        ladder_note(
            ladder,
            "The controller apart from the media: a drive refuses the command that moves no data.");
    }
    evidence->buffered = ladder_file_is_buffered(ladder);
    evidence->top_alone = &top->samples;
    evidence->top_tallies = &top->tallies;
    evidence->bottom_alone = &outcome->stints[ladder_bottom(ladder)].samples;
    evidence->disk_tallies = &outcome->stints[LEVEL_DISK].tallies;
    evidence->sustained = reads->sustained ? &reads->sustained->tallies : NULL;
    outcome->pairs = evidence->paired[LEVEL_DISK].count;
    outcome->mismatches = evidence->mismatches;
    outcome->breakdown = infer_paired(evidence);
}

/* One record, over and over, so that the page cache gains no more than that. */
static bool time_from_memory(const struct study *study, const struct target *target,
                             const struct spot *spot, struct reference *reference,
                             struct error *error)
{
    struct job job = {.route.target = target, .offset = spot->file_offset, .length = spot->length};
    const uint64_t time_ns = min_u64(study->share_ns / 40, 50 * NS_PER_MS) + 1;
    const struct workload workload = {.name = "cached",
                                      .random = true,
                                      .record_bytes = spot->length,
                                      .depth = 1,
                                      .threads = 1,
                                      .stop = {.warmup_ns = time_ns / 2, .time_ns = time_ns}};
    struct measurement *measurement = must_allocate(1, sizeof *measurement);
    const bool ok = route_through(&job.route, &readwrite_backend, error) &&
                    measure(&study->run->context, &workload, &job, 1, measurement, error);
    if (ok && measurement->ios > 0)
        *reference = (struct reference){(double)histogram_quantile(&measurement->latency, 0.5),
                                        measurement_cpu_ns_per_io(measurement), spot->length};
    free(measurement);
    return ok;
}

static bool time_references(struct study *study, struct outcome *outcome, struct error *error)
{
    struct spot spot = ladder_spot(&study->ladder, 0, outcome->record_bytes, false);
    if (!time_from_memory(study, study->ladder.subject->target, &spot, &outcome->cached, error))
        return false;
    struct error ignored; /* a machine without /dev/zero only loses the row */
    struct target *zero = target_describe("/dev/zero", &ignored);
    spot.file_offset = 0;
    if (zero && zero->kind == TARGET_MEMORY && target_attach(zero, spot.length, &ignored))
        time_from_memory(study, zero, &spot, &outcome->copy, &ignored);
    target_free(zero);
    return true;
}

bool study_reads(struct study *study, struct outcome *outcome, struct error *error)
{
    struct ladder *ladder = &study->ladder;
    const uint64_t key = derive_key(study->run->seed, outcome->exercise);
    struct reads reads = {
        study,
        ladder,
        outcome,
        cursor_start(ladder, outcome->record_bytes, outcome->exercise == RANDOM_READ, key),
        cursor_start(ladder, ladder->alignment_bytes, true, key + 1),
        .random = {key},
        .evidence.limit = ladder_limit(ladder, false, outcome->record_bytes, &outcome->throttle),
    };
    if (reads.evidence.limit.floor_ns > 0 && ladder->has[LEVEL_DISK])
        reads.sustained = must_allocate(1, sizeof *reads.sustained);
    for (size_t i = 0; i < ladder->disk_count; i++)
        ladder->disks[i].reads = ladder->disks[i].read_ns = 0;
    const bool ok = ladder_work(ladder, &study->run->context, exercise_name(outcome->exercise),
                                outcome->record_bytes, read_rounds, &reads, error);
    interpret(&reads);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        samples_free(&reads.evidence.paired[level]);
    if (reads.sustained)
        samples_free(&reads.sustained->samples);
    free(reads.sustained);
    samples_free(&reads.evidence.ping);
    samples_free(&reads.evidence.first_read);
    samples_free(&reads.evidence.second_read);
    return ok && (interrupt_signal() || time_references(study, outcome, error));
}
