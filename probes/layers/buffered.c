/*
 * buffered-read: small sequential reads through the page cache, as most programs make them. They
 * take turns with direct reads of the size that read-ahead usually makes of them.
 */
#include "backends/route.h"
#include "core/base/memory.h"
#include "drivers/os/os.h"
#include "probes/layers/layers.h"

#define USUAL_READ_AHEAD_BYTES (128 * KIB)
#define CACHED_LIMIT_BYTES (256 * MIB) /* the most that it adds to the page cache */

struct buffered {
    struct layers_state *state;
    struct profile *profile;
    struct level_route cached;
    struct address_cursor cursor, direct_cursor;
    uint64_t last_offset, cached_bytes;
    struct level_samples *direct;
    struct samples pings;
};

static void forget(struct buffered *reads)
{
    const struct stack_levels *levels = &reads->state->levels;
    thread_enter_call(levels->thread, "dropping the file from the page cache",
                      clock_now(levels->thread->context->clock));
    os_forget(levels->subject->target->read_only.cached);
    thread_leave_call(levels->thread);
    reads->cached_bytes = 0;
}

static bool read_next(void *context, struct timed_step *step, struct error *error)
{
    struct buffered *reads = context;
    const struct io_address address = cursor_next(&reads->cursor, &reads->state->levels);
    if (address.file_offset <= reads->last_offset || reads->cached_bytes >= CACHED_LIMIT_BYTES)
        forget(reads);
    reads->last_offset = address.file_offset;
    reads->cached_bytes += address.length;
    *step = (struct timed_step){KIND_READ, .bytes = address.length};
    return channel_transfer(reads->cached.channel, OP_READ, address.file_offset, address.length,
                            &step->latency_ns, error);
}

static bool read_rounds(void *context, struct error *error)
{
    struct buffered *reads = context;
    struct stack_levels *levels = &reads->state->levels;
    const enum level top = levels_top(levels);
    const uint64_t round_ns = reads->state->share_ns / ROUNDS;
    const struct channel_setup setup = {&reads->cached.route, 1, levels->buffer_bytes};
    bool ok = (reads->cached.channel = channel_open(levels->thread, &setup, error)) != NULL;
    for (int round = 0; ok && round < ROUNDS && !thread_stopping(levels->thread); round++) {
        ok = sample_round(&reads->profile->by_level[top], levels, top, round_ns * 2 / 3, read_next,
                          reads, error) &&
             sample_reads(reads->direct, levels, top, &reads->direct_cursor, round_ns / 3, error);
        if (ok)
            levels_ping(levels, &reads->pings);
    }
    ok = ok && split_steps(reads->state, reads->profile, read_next, reads, error);
    channel_close(reads->cached.channel);
    forget(reads);
    return ok;
}

bool measure_buffered(struct layers_state *state, struct profile *profile, struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const enum level top = levels_top(levels);
    const uint32_t direct_bytes = (uint32_t)max_u64(USUAL_READ_AHEAD_BYTES, profile->record_bytes);
    struct buffered reads = {state,
                             profile,
                             {.route.target = levels->subject->target},
                             {profile->record_bytes},
                             {direct_bytes},
                             UINT64_MAX,
                             .direct = arena_allocate(&state->run->arena, 1, sizeof *reads.direct)};
    const bool ok = route_through(&reads.cached.route, &readwrite_backend, error) &&
                    levels_work(levels, &state->run->context, workload_name(BUFFERED_READ),
                                direct_bytes, read_rounds, &reads, error);
    profile->by_level[top].sum.backend = readwrite_backend.name;
    struct counted_evidence direct = sampled_evidence(reads.direct, levels, top);
    direct.pings = &reads.pings;
    direct.limit = levels_limit(levels, false, direct_bytes, &profile->throttle);
    profile->breakdown = infer_buffered(&profile->by_level[top].counts, &direct);
    profile->direct = reference_of(reads.direct);
    profile->direct_request_bytes = sampled_request_bytes(reads.direct);
    samples_free(&reads.direct->samples);
    samples_free(&reads.pings);
    return ok;
}
