/* All that `layers` writes. It goes through the filesystem, into scratch files of its own. */
#include <errno.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/engine/data.h"
#include "drivers/guard.h"
#include "drivers/os/os.h"
#include "probes/layers/layers.h"

#define FILL_RECORD_BYTES MIB
#define LEAST_FILL_BYTES (8 * MIB)

struct writes {
    struct layers_state *state;
    struct outcome *outcome;
    struct cursor cursor;
    uint64_t key;
    uint64_t deadline_ns, filled_bytes; /* of the fill */
};

static bool write_scratch(struct writes *writes, uint64_t offset, uint32_t length,
                          uint64_t *latency_ns, struct error *error)
{
    struct stack_levels *levels = &writes->state->levels;
    struct channel *channel = levels_channel(levels, &levels->file, error);
    if (!channel)
        return false;
    data_fill(channel_request(channel, 0)->buffer, writes->key, offset, length);
    return channel_transfer(channel, OP_WRITE, offset, length, latency_ns, error);
}

static bool flush_scratch(struct stack_levels *levels, struct error *error)
{
    return thread_stopping(levels->thread) || !levels->file.channel ||
           channel_transfer(levels->file.channel, OP_FLUSH, 0, 0, NULL, error);
}

static bool fill(void *context, struct error *error)
{
    struct writes *writes = context;
    struct stack_levels *levels = &writes->state->levels;
    const uint64_t length = round_down(levels->subject->length, levels->alignment_bytes);
    while (writes->filled_bytes < length && !thread_stopping(levels->thread) &&
           (writes->filled_bytes < LEAST_FILL_BYTES ||
            clock_now(levels->thread->context->clock) < writes->deadline_ns)) {
        const uint32_t bytes =
            (uint32_t)min_u64(length - writes->filled_bytes, levels->buffer_bytes);
        if (!write_scratch(writes, levels->subject->offset + writes->filled_bytes, bytes, NULL,
                           error))
            return false;
        writes->filled_bytes += bytes;
    }
    return flush_scratch(levels, error);
}

bool fill_scratch(struct layers_state *state, uint64_t budget_ns, uint64_t *length,
                  struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const struct run *run = state->run;
    struct writes writes = {state, .key = run->seed};
    writes.deadline_ns = state->size_given ? UINT64_MAX : clock_now(run->context.clock) + budget_ns;
    levels->file.route.consent = levels->subject->consent;
    const bool ok = levels_work(levels, &run->context, "writing the scratch file",
                                (uint32_t)round_down(FILL_RECORD_BYTES, levels->alignment_bytes),
                                fill, &writes, error);
    *length = writes.filled_bytes;
    return ok;
}

static bool truncate_scratch(const struct stack_levels *levels, uint64_t length,
                             struct error *error)
{
    const int descriptor = consent_descriptors(levels->subject->consent)->cached;
    thread_enter_call(levels->thread, "truncating the scratch file",
                      clock_now(levels->thread->context->clock));
    const int number = ftruncate(descriptor, (off_t)length) == 0 ? 0 : errno;
    thread_leave_call(levels->thread);
    return number == 0 || fail_errno(error, number, "cannot truncate the scratch file in %s",
                                     levels->subject->target->path);
}

static bool write_next(void *context, struct step *step, struct error *error)
{
    struct writes *writes = context;
    const struct stack_levels *levels = &writes->state->levels;
    const struct io_address address = cursor_next(&writes->cursor, levels);
    if (writes->outcome->appending && address.file_offset == levels->extents.items[0].file_offset &&
        !truncate_scratch(levels, address.file_offset, error))
        return false;
    writes->key++;
    *step = (struct step){KIND_WRITE, .bytes = address.length};
    return write_scratch(writes, address.file_offset, address.length, &step->latency_ns, error);
}

/* Returns 0 or an errno value. Closing the file deletes it, which is not timed. */
static int create_flushed(const char *directory, const uint8_t *bytes, const struct clock *clock,
                          uint64_t *end_ns)
{
    struct descriptors writable, read_only;
    if (os_create_scratch(directory, &writable, &read_only) < 0)
        return errno;
    const int64_t wrote = os_write_at(writable.cached, bytes, SMALL_RECORD_BYTES, 0);
    int number = wrote < 0 ? (int)-wrote : 0;
    if (number == 0 && (uint64_t)wrote < SMALL_RECORD_BYTES)
        number = ENOSPC;
    if (number == 0 && os_flush(writable.cached) < 0)
        number = errno;
    *end_ns = clock_now(clock);
    descriptors_close(&writable);
    descriptors_close(&read_only);
    return number;
}

static bool create_next(void *context, struct step *step, struct error *error)
{
    struct writes *writes = context;
    const struct stack_levels *levels = &writes->state->levels;
    const char *directory = levels->subject->target->path;
    struct io_thread *thread = levels->thread;
    uint8_t bytes[SMALL_RECORD_BYTES];
    data_fill(bytes, writes->key++, 0, sizeof bytes);

    const struct clock *clock = thread->context->clock;
    const uint64_t start_ns = clock_now(clock);
    uint64_t end_ns = start_ns;
    thread_enter_call(thread, "creating a small file", start_ns);
    const int number = create_flushed(directory, bytes, clock, &end_ns);
    thread_leave_call(thread);
    if (number != 0)
        return fail_errno(error, number, "cannot create a small file in %s", directory);
    thread_count_io(thread, 1, sizeof bytes);
    *step = (struct step){KIND_WRITE, end_ns - start_ns, sizeof bytes};
    return true;
}

static bool write_rounds(void *context, struct error *error)
{
    struct writes *writes = context;
    struct stack_levels *levels = &writes->state->levels;
    struct outcome *outcome = writes->outcome;
    for (int round = 0; round < ROUNDS && !thread_stopping(levels->thread); round++)
        if (!sample_round(&outcome->by_level[LEVEL_FILE], levels, LEVEL_FILE,
                          writes->state->share_ns / ROUNDS,
                          outcome->kind == CREATE ? create_next : write_next, writes, error))
            return false;
    return flush_scratch(levels, error);
}

/*
 * Under -o sync an overwrite in place is still one request, only with FUA set, so counters would
 * book the mount option's cost to the device. A write that extends the file lays it open.
 */
bool measure_writes(struct layers_state *state, struct outcome *outcome, struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const uint64_t key = derive_key(state->run->seed, outcome->kind);
    outcome->appending =
        outcome->kind == OVERWRITE && mounted_with(levels->subject->target->device, "sync");
    if (outcome->appending)
        levels_note(levels, "Overwrites in place: counters cannot see what -o sync adds to those, "
                            "so the writes extended the file.");
    struct writes writes = {state, outcome,
                            cursor_start(levels, outcome->record_bytes, !outcome->appending, key),
                            .key = key};
    const bool ok = levels_work(levels, &state->run->context, workload_name(outcome->kind),
                                outcome->record_bytes, write_rounds, &writes, error);
    struct counted_evidence evidence =
        sampled_evidence(&outcome->by_level[LEVEL_FILE], levels, LEVEL_FILE);
    evidence.writing = true;
    evidence.flushing = outcome->kind == CREATE;
    evidence.limit = levels_limit(levels, true, outcome->record_bytes, &outcome->throttle);
    outcome->breakdown = infer_counted(&evidence);
    return ok;
}
