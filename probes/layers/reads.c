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
#include "drivers/graph/slowdowns.h"
#include "probes/layers/layers.h"

#define ROUND_PAIRS_LIMIT 4000
#define COMPARED_BYTES 512                  /* at each end of a pair's request */
#define THROTTLE_SLICE_NS (100 * NS_PER_MS) /* the longest over which Linux evens a limit out */

struct reads {
    struct layers_state *state;
    struct stack_levels *levels;
    struct profile *profile;
    struct address_cursor cursor, probe_cursor;
    struct random random;
    struct level_samples *sustained; /* NULL unless a cgroup limits the reads */
    struct limit limit;
    struct paired_evidence evidence;
};

static uint64_t now_ns(const struct reads *reads)
{
    return clock_now(reads->state->run->context.clock);
}

static bool goes_on(const struct reads *reads, uint64_t deadline_ns)
{
    return !thread_stopping(reads->levels->thread) && now_ns(reads) < deadline_ns;
}

/* A fixed rotation could keep step with a throttle, and hand one level all the stalls. */
static size_t shuffle_levels(struct reads *reads, enum level order[LEVEL_COUNT])
{
    size_t count = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (reads->levels->has[level]) {
            const size_t place = (size_t)random_below(&reads->random, count + 1);
            order[count++] = order[place];
            order[place] = level;
        }
    return count;
}

static void count_copies(const struct stack_levels *levels, struct io_address address,
                         uint64_t ios[COPIES_LIMIT])
{
    for (address.copy = 0; address.copy < address.copies; address.copy++) {
        const struct node *choice = levels_locate(levels, levels_bottom(levels), &address).choice;
        ios[address.copy] = choice ? counters_of(choice).read_ios : 0;
    }
}

/* Mirrors and paths may differ in speed, so the lower levels follow the volume's choice. */
static bool follow_choice(struct reads *reads, struct io_address *address, struct error *error)
{
    uint64_t before[COPIES_LIMIT] = {0}, after[COPIES_LIMIT] = {0};
    struct timed_read reading;
    if (address->copies < 2)
        return true;
    count_copies(reads->levels, *address, before);
    const bool ok = levels_read(reads->levels, LEVEL_VOLUME, address, &reading, error);
    count_copies(reads->levels, *address, after);
    for (uint32_t copy = 0; copy < address->copies; copy++)
        if (after[copy] - before[copy] > after[address->copy] - before[address->copy])
            address->copy = copy;
    reads->cursor.copies[(reads->cursor.turn - 1) % RECENT_COPIES] = address->copy;
    return ok;
}

/* So that even the first round at a lower level is shared out as the volume would. */
static bool learn_choices(struct reads *reads, struct error *error)
{
    for (int i = 0; i < RECENT_COPIES && !thread_stopping(reads->levels->thread); i++) {
        struct io_address address = cursor_next(&reads->cursor, reads->levels);
        if (!follow_choice(reads, &address, error))
            return false;
    }
    return true;
}

static bool same_ends(const uint8_t *a, const uint8_t *b, uint32_t length)
{
    const size_t bytes = (size_t)min_u64(length, COMPARED_BYTES), last = length - bytes;
    return memcmp(a, b, bytes) == 0 && memcmp(a + last, b + last, bytes) == 0;
}

/*
 * Untimed reads come first: else the first level would pay for the seek, and the rest not. They
 * reach every copy, and the true sectors as well as those that stand in for them.
 */
static bool read_untimed(struct reads *reads, struct io_address address, struct error *error)
{
    struct stack_levels *levels = reads->levels;
    struct timed_read reading = {0};
    for (uint32_t i = 0, chosen = address.copy; i < address.copies; i++) {
        address.copy = (chosen + 1 + i) % address.copies;
        if (!levels_read(levels, levels_bottom(levels), &address, &reading, error))
            return false;
    }
    reads->evidence.stand_ins |= reading.stand_ins > 0;
    for (enum level level = LEVEL_DISK; reading.stand_ins > 0 && level >= LEVEL_VOLUME; level--)
        if (levels->has[level] &&
            levels_locate(levels, level, &address).stand_ins < reading.stand_ins &&
            !levels_read(levels, level, &address, &reading, error))
            return false;
    return true;
}

static bool read_pair(struct reads *reads, struct error *error)
{
    struct stack_levels *levels = reads->levels;
    struct io_address address = cursor_next(&reads->cursor, levels);
    struct timed_read readings[LEVEL_COUNT] = {0};
    if (!follow_choice(reads, &address, error) || !read_untimed(reads, address, error))
        return false;

    enum level order[LEVEL_COUNT] = {0};
    const size_t count = shuffle_levels(reads, order);
    for (size_t i = 0; i < count; i++)
        if (!levels_read(levels, order[i], &address, &readings[i], error))
            return false;

    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (readings[i].stand_ins == readings[j].stand_ins &&
                !same_ends(readings[i].bytes, readings[j].bytes, address.shared_bytes)) {
                reads->evidence.mismatches++;
                return true;
            }
    for (size_t i = 0; i < count; i++)
        samples_add(&reads->evidence.paired[order[i]], (double)readings[i].latency_ns);
    return true;
}

static bool probe_controller(struct reads *reads, struct error *error)
{
    struct stack_levels *levels = reads->levels;
    struct io_address address = cursor_next(&reads->probe_cursor, levels);
    struct timed_read first, second;
    uint64_t ping_ns;
    address.copy = reads->cursor.copies[reads->probe_cursor.turn % RECENT_COPIES];
    struct level_route *via = &levels_locate(levels, LEVEL_RAW, &address).device->raw;
    if (!via->route.traits.can_ping)
        return true;
    if (!levels_read(levels, LEVEL_RAW, &address, &first, error) ||
        !levels_read(levels, LEVEL_RAW, &address, &second, error))
        return false;
    struct error refusal;
    if (!channel_transfer(via->channel, OP_PING, 0, 0, &ping_ns, &refusal)) {
        via->route.traits.can_ping = false;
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
    const struct io_address address = cursor_next(&reads->probe_cursor, reads->levels);
    struct timed_read reading;
    return levels_read(reads->levels, LEVEL_RAW, &address, &reading, error);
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
    struct stack_levels *levels = reads->levels;
    const enum level bottom = levels_bottom(levels);
    const bool several = levels_top(levels) != bottom;
    const uint64_t upper_ns = round_ns * 3 / 8 / max_u64(levels->volume_levels + 2, 3);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        const uint64_t duration_ns = !several          ? round_ns
                                     : level == bottom ? round_ns / 5
                                                       : upper_ns;
        if (levels->has[level] && !thread_stopping(levels->thread) &&
            !sample_reads(&reads->profile->by_level[level], levels, level, &reads->cursor,
                          duration_ns, error))
            return false;
    }
    if (!several || thread_stopping(levels->thread))
        return true;
    return repeat(reads, read_pair, round_ns * 2 / 5, error) &&
           (bottom != LEVEL_RAW ||
            (settle(reads, error) && repeat(reads, probe_controller, round_ns / 12, error)));
}

/* The first rounds only use up the credit that the throttle has gathered. */
static bool read_sustained(struct reads *reads, struct error *error)
{
    struct stack_levels *levels = reads->levels;
    const enum level level = levels_first_device(levels);
    const uint64_t round_ns = max_u64(reads->state->share_ns / 20, THROTTLE_SLICE_NS);
    for (int round = -2; round < ROUNDS && !thread_stopping(levels->thread); round++) {
        if (round == 0)
            reads->sustained->counts.count = 0;
        if (!sample_reads(reads->sustained, levels, level, &reads->cursor, round_ns, error))
            return false;
    }
    return true;
}

static bool read_rounds(void *context, struct error *error)
{
    struct reads *reads = context;
    const uint64_t share_ns = reads->state->share_ns, overdue_ns = now_ns(reads) + 3 * share_ns;
    if (!learn_choices(reads, error))
        return false;
    for (int round = 0; round < ROUNDS; round++) {
        if (!goes_on(reads, round < LEAST_ROUNDS ? UINT64_MAX : overdue_ns))
            break;
        if (!read_round(reads, share_ns / ROUNDS, error))
            return false;
    }
    struct level_reader top = {reads->levels, levels_top(reads->levels), &reads->cursor};
    return (!reads->sustained || read_sustained(reads, error)) &&
           split_steps(reads->state, reads->profile, level_read_next, &top, error);
}

static bool all_can_ping(const struct stack_levels *levels)
{
    EACH_DEVICE (device, levels)
        if (device->level == LEVEL_DISK && !device->raw.route.traits.can_ping)
            return false;
    return true;
}

static void describe_way(const struct stack_levels *levels, const struct measurement *raw,
                         struct paired_evidence *evidence)
{
    const struct node *disk = levels_busiest(levels, LEVEL_DISK)->node->whole;
    evidence->processor_ns = ratio_or_zero(raw->cpu.user_ns + raw->cpu.system_ns, raw->ios);
    if (disk->link.bytes_per_s > 0)
        evidence->link_ns = ratio_or_zero(raw->bytes, raw->ios) / disk->link.bytes_per_s * NS_PER_S;
    evidence->link_suspect = graph_slowdown(levels_graph(levels), COST_LINK, disk);
}

static void interpret(struct reads *reads)
{
    struct stack_levels *levels = reads->levels;
    struct profile *profile = reads->profile;
    const struct level_samples *top = &profile->by_level[levels_top(levels)];
    const enum level bottom = levels_bottom(levels);
    struct paired_evidence *evidence = &reads->evidence;
    evidence->bottom = sampled_evidence(&profile->by_level[bottom], levels, bottom);
    evidence->bottom.limit = reads->limit;
    profile->paired = bottom != LEVEL_FILE;
    if (!profile->paired) {
        evidence->bottom.in_pieces = known_to_split(levels, profile);
        profile->breakdown = infer_counted(&evidence->bottom);
        return;
    }
    for (enum level level = LEVEL_VOLUME; level <= LEVEL_DISK; level++)
        evidence->several[level] = levels_count(levels, level) > 1;
    memcpy(evidence->has, levels->has, sizeof evidence->has);
    if (levels->has[LEVEL_RAW] && !all_can_ping(levels)) {
        evidence->ping.count = 0;
        levels_note(levels, "the controller apart from the media",
                    "a drive refuses the command that moves no data");
    }
    if (levels->has[LEVEL_RAW])
        describe_way(levels, &profile->by_level[LEVEL_RAW].sum, evidence);
    evidence->top_alone = &top->samples;
    evidence->top_counts = &top->counts;
    evidence->bottom_alone = &profile->by_level[bottom].samples;
    evidence->sustained = reads->sustained ? &reads->sustained->counts : NULL;
    profile->pairs = evidence->paired[bottom].count;
    profile->mismatches = evidence->mismatches;
    profile->breakdown = infer_paired(evidence);
}

/* One record, over and over, so that the page cache gains no more than that. */
static bool time_from_memory(const struct layers_state *state, const struct target *target,
                             const struct io_address *address, struct reference *reference,
                             struct error *error)
{
    struct job job = {
        .route.target = target, .offset = address->file_offset, .length = address->length};
    const uint64_t time_ns = min_u64(state->share_ns / 40, 50 * NS_PER_MS) + 1;
    job.workload = (struct workload){.name = "cached",
                                     .random = true,
                                     .record_bytes = address->length,
                                     .depth = 1,
                                     .threads = 1,
                                     .stop = {.warmup_ns = time_ns / 2, .time_ns = time_ns}};
    struct measurement *measurement = must_allocate(1, sizeof *measurement);
    const bool ok = route_through(&job.route, &readwrite_backend, error) &&
                    measure(&state->run->context, &job, 1, measurement, error);
    /* One thread does all of it, so the exact clocks miss nothing. */
    const struct cpu_cost cpu = {cpu_cost_of(&measurement->cpu, measurement->ios).least_ns};
    if (ok && measurement->ios > 0)
        *reference = (struct reference){(double)histogram_quantile(&measurement->latency, 0.5),
                                        address->length, cpu, NAN};
    free(measurement);
    return ok;
}

static bool time_references(struct layers_state *state, struct profile *profile,
                            struct error *error)
{
    struct io_address address = levels_address(&state->levels, 0, profile->record_bytes, false);
    if (!time_from_memory(state, state->levels.subject->target, &address, &profile->cached, error))
        return false;
    struct error ignored; /* a machine without /dev/zero only loses the row */
    struct target *zero = target_describe("/dev/zero", &ignored);
    address.file_offset = 0;
    if (zero && zero->kind == TARGET_MEMORY && target_attach(zero, address.length, &ignored))
        time_from_memory(state, zero, &address, &profile->copy, &ignored);
    target_free(zero);
    return true;
}

bool measure_reads(struct layers_state *state, struct profile *profile, struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const uint64_t key = derive_key(state->run->seed, profile->kind);
    struct reads reads = {
        state,
        levels,
        profile,
        cursor_start(levels, profile->record_bytes, profile->kind == RANDOM_READ, key),
        cursor_start(levels, levels->alignment_bytes, true, key + 1),
        .random = {key},
        .limit = levels_limit(levels, false, profile->record_bytes, &profile->throttle),
    };
    if (reads.limit.floor_ns > 0 && levels_bottom(levels) != LEVEL_FILE)
        reads.sustained = must_allocate(1, sizeof *reads.sustained);
    const bool ok = levels_work(levels, &state->run->context, workload_name(profile->kind),
                                profile->record_bytes, read_rounds, &reads, error);
    interpret(&reads);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        samples_free(&reads.evidence.paired[level]);
    if (reads.sustained)
        samples_free(&reads.sustained->samples);
    free(reads.sustained);
    samples_free(&reads.evidence.ping);
    samples_free(&reads.evidence.first_read);
    samples_free(&reads.evidence.second_read);
    return ok && (interrupt_signal() || time_references(state, profile, error));
}
