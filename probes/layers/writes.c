/* All that `layers` writes. It goes through the filesystem, into scratch files of its own. */
#include <errno.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/engine/data.h"
#include "drivers/graph/slowdowns.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "probes/layers/layers.h"

#define FILL_RECORD_BYTES MIB
#define LEAST_FILL_BYTES (8 * MIB)
#define STRIPE_ATTEMPTS 8

struct writes {
    struct layers_state *state;
    struct profile *profile;
    struct address_cursor cursor;
    uint64_t key;
    uint64_t stripe_bytes; /* see stripe_to_keep */
    struct samples pings;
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

static const struct level_device *parity_array(const struct stack_levels *levels)
{
    EACH_DEVICE (device, levels)
        if (node_stripe_bytes(device->node->whole))
            return device;
    return NULL;
}

/* A filesystem that knows nothing of the stripe gives a program no way to keep to it. */
uint64_t stripe_to_keep(const struct stack_levels *levels)
{
    const struct level_device *array = parity_array(levels);
    const struct slowdown *off = graph_slowdown(levels_graph(levels), COST_STRIPE, NULL);
    return array && !(off && off->node->kind == NODE_FILESYSTEM)
               ? node_stripe_bytes(array->node->whole)
               : 0;
}

/* Skips to a whole record that starts on a stripe of the filesystem's device, if one is near. */
static struct io_address next_address(struct writes *writes)
{
    const struct stack_levels *levels = &writes->state->levels;
    const uint64_t stripe = writes->stripe_bytes;
    struct io_address address = cursor_next(&writes->cursor, levels);
    for (int i = 0; stripe > 0 && i < STRIPE_ATTEMPTS; i++) {
        const uint64_t past = address.device_offset % stripe;
        if (past == 0 && address.length == writes->cursor.record_bytes)
            break;
        if (past > 0)
            writes->cursor.next +=
                round_down(stripe - past, levels->alignment_bytes) - address.length;
        address = cursor_next(&writes->cursor, levels);
    }
    return address;
}

static bool write_next(void *context, struct timed_step *step, struct error *error)
{
    struct writes *writes = context;
    const struct stack_levels *levels = &writes->state->levels;
    const struct io_address address = next_address(writes);
    if (writes->profile->appending && address.file_offset == levels->extents.items[0].file_offset &&
        !truncate_scratch(levels, address.file_offset, error))
        return false;
    writes->key++;
    *step = (struct timed_step){KIND_WRITE, .bytes = address.length};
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

static bool create_next(void *context, struct timed_step *step, struct error *error)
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
    *step = (struct timed_step){KIND_WRITE, end_ns - start_ns, sizeof bytes};
    return true;
}

static bool write_rounds(void *context, struct error *error)
{
    struct writes *writes = context;
    struct stack_levels *levels = &writes->state->levels;
    struct profile *profile = writes->profile;
    step_function *const next = profile->kind == CREATE ? create_next : write_next;
    for (int round = 0; round < ROUNDS && !thread_stopping(levels->thread); round++) {
        if (!sample_round(&profile->by_level[LEVEL_FILE], levels, LEVEL_FILE,
                          writes->state->share_ns / ROUNDS, next, writes, error))
            return false;
        levels_ping(levels, &writes->pings);
    }
    return split_steps(writes->state, profile, next, writes, error) && flush_scratch(levels, error);
}

/* Of a write of whole stripes, each member needs only its own part, in as few requests as it can.
 */
static void note_waste(const struct stack_levels *levels, uint32_t record_bytes,
                       struct counted_evidence *evidence)
{
    const struct graph *graph = levels_graph(levels);
    const struct level_device *array = parity_array(levels);
    const struct level_device *disk = levels_busiest(levels, LEVEL_DISK);
    if (!array || !disk ||
        !(graph_slowdown(graph, COST_STRIPE, NULL) ||
          graph_slowdown(graph, COST_STRIPE_CACHE, NULL)))
        return;
    const struct node *whole = array->node->whole;
    const uint64_t part_bytes =
        divide_up(record_bytes, node_stripe_bytes(whole)) * whole->queue.minimum_io_bytes;
    const uint64_t most_bytes = disk->node->whole->queue.max_request_bytes;
    evidence->wasteful = array->level;
    evidence->member_requests = most_bytes ? (uint32_t)divide_up(part_bytes, most_bytes) : 1;
}

/*
 * Under -o sync an overwrite in place is still one request, only with FUA set, so counters would
 * book the mount option's cost to the device. A write that extends the file lays it open.
 */
bool measure_writes(struct layers_state *state, struct profile *profile, struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const uint64_t key = derive_key(state->run->seed, profile->kind);
    profile->appending =
        profile->kind == OVERWRITE && mounted_with(levels->subject->target->device, "sync");
    if (profile->appending)
        levels_note(
            levels, "overwrites in place",
            "counters cannot see what -o sync adds to those, so the writes extended the file");
    struct writes writes = {state, profile,
                            cursor_start(levels, profile->record_bytes, !profile->appending, key),
                            .key = key};
    if (profile->kind == SEQUENTIAL_WRITE) {
        writes.cursor = (struct address_cursor){profile->record_bytes};
        writes.stripe_bytes = stripe_to_keep(levels);
    }
    const bool ok = levels_work(levels, &state->run->context, workload_name(profile->kind),
                                profile->record_bytes, write_rounds, &writes, error);
    struct counted_evidence evidence =
        sampled_evidence(&profile->by_level[LEVEL_FILE], levels, LEVEL_FILE);
    evidence.writing = true;
    evidence.flushing = profile->kind == CREATE;
    evidence.limit = levels_limit(levels, true, profile->record_bytes, &profile->throttle);
    evidence.pings = &writes.pings;
    evidence.large = profile->kind == SEQUENTIAL_WRITE;
    if (evidence.large)
        note_waste(levels, profile->record_bytes, &evidence);
    profile->breakdown = infer_counted(&evidence);
    samples_free(&writes.pings);
    return ok;
}
