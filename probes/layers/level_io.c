/* Choosing requests, and taking one to any level. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "probes/layers/stack_levels.h"

#define ADDRESS_ATTEMPTS 64
#define PINGS_IN_A_ROW 4

struct level_work {
    struct stack_levels *levels;
    bool (*work)(void *context, struct error *error);
    void *context;
};

static void close_route(struct level_route *via)
{
    channel_close(via->channel);
    via->channel = NULL;
}

static bool run_work(struct io_thread *thread, void *context, struct error *error)
{
    const struct level_work *job = context;
    struct stack_levels *levels = job->levels;
    levels->thread = thread;
    const bool ok = job->work(job->context, error);
    close_route(&levels->file);
    EACH_DEVICE (device, levels) {
        close_route(&device->block);
        close_route(&device->raw);
    }
    return ok;
}

bool levels_work(struct stack_levels *levels, const struct run_context *context,
                 const char *activity, uint32_t buffer_bytes,
                 bool (*work)(void *context, struct error *error), void *state, struct error *error)
{
    struct level_work job = {levels, work, state};
    const struct thread_task task = {activity, 1, &job, .work = run_work};
    levels->buffer_bytes = buffer_bytes;
    levels->round = must_allocate(1, sizeof *levels->round);
    const bool ok = thread_group_run(context, &task, error);
    free(levels->round);
    return ok;
}

struct channel *levels_channel(struct stack_levels *levels, struct level_route *via,
                               struct error *error)
{
    const struct channel_setup setup = {&via->route, 1, levels->buffer_bytes, true};
    if (!via->channel)
        via->channel = channel_open(levels->thread, &setup, error);
    return via->channel;
}

void levels_index(struct stack_levels *levels)
{
    const struct extents *extents = &levels->extents;
    levels->bytes_before = must_resize(levels->bytes_before, extents->count + 1, sizeof(uint64_t));
    levels->bytes_before[0] = 0;
    for (size_t i = 0; i < extents->count; i++)
        levels->bytes_before[i + 1] = levels->bytes_before[i] + extents->items[i].length;
}

uint64_t levels_bytes(const struct stack_levels *levels)
{
    return levels->bytes_before[levels->extents.count];
}

static int compare_with_span(const void *key, const void *element)
{
    const uint64_t position = *(const uint64_t *)key, *bounds = element;
    return position < bounds[0] ? -1 : position >= bounds[1];
}

/* How far the file goes on without a hole, from an offset in this extent, up to `most` bytes. */
static uint64_t unbroken_bytes(const struct extents *extents, size_t index, uint64_t offset,
                               uint64_t most)
{
    uint64_t end = extents->items[index].file_offset;
    for (;
         index < extents->count && extents->items[index].file_offset == end && end < offset + most;
         index++)
        end += extents->items[index].length;
    return min_u64(end - offset, most);
}

/* `copy` is spent digit by digit, so that it can name any way through nested mirrors. */
struct level_address levels_locate(const struct stack_levels *levels, enum level level,
                                   const struct io_address *address)
{
    struct level_address at = {levels->devices, address->device_offset, UINT64_MAX, 1};
    while (at.device->level < min_u64(level, LEVEL_DISK)) {
        const struct disk_address next =
            map_locate(&at.device->map, at.offset, address->copy / at.copies);
        if (!next.node)
            return (struct level_address){0};
        at = (struct level_address){levels_device(levels, next.node, at.device->depth + 1),
                                    next.offset,
                                    min_u64(at.run_bytes, next.run_bytes),
                                    at.copies * next.copies,
                                    at.stand_ins + !next.exact,
                                    next.copies > 1 ? next.node : at.choice};
    }
    return at;
}

static uint64_t bytes_on_one_disk(const struct stack_levels *levels, struct io_address *address)
{
    uint64_t bytes = UINT64_MAX;
    for (struct io_address one = *address; one.copy < address->copies; one.copy++) {
        const struct level_address at = levels_locate(levels, levels_bottom(levels), &one);
        bytes = min_u64(bytes, at.run_bytes);
        address->copies = (uint32_t)min_u64(max_u64(address->copies, at.copies), COPIES_LIMIT);
    }
    return bytes;
}

/*
 * A request that crosses extents stays one request below the filesystem, from its first sector
 * on. That is what it would cost in a contiguous file, so fragments are the filesystem's cost.
 */
struct io_address levels_address(const struct stack_levels *levels, uint64_t position,
                                 uint32_t record_bytes, bool on_one_disk)
{
    const uint64_t *before = bsearch(&position, levels->bytes_before, levels->extents.count,
                                     sizeof position, compare_with_span);
    const size_t index = (size_t)(before - levels->bytes_before);
    const struct file_extent *extent = &levels->extents.items[index];
    const uint64_t within = position - *before;
    struct io_address address = {extent->file_offset + within, extent->device_offset + within,
                                 .copies = 1};

    uint64_t length = unbroken_bytes(&levels->extents, index, address.file_offset, record_bytes);
    const bool below_file = levels->has[levels_first_device(levels)];
    if (below_file) {
        const uint64_t end = levels->devices->block.route.target->size_bytes;
        length = min_u64(length, end - min_u64(end, address.device_offset));
    }
    if (on_one_disk && below_file)
        length = min_u64(length, bytes_on_one_disk(levels, &address));
    address.length = (uint32_t)round_down(length, levels->alignment_bytes);
    address.shared_bytes = (uint32_t)min_u64(address.length, extent->length - within);
    return address;
}

bool levels_read(struct stack_levels *levels, enum level level, const struct io_address *address,
                 struct timed_read *reading, struct error *error)
{
    struct level_route *via = &levels->file;
    struct level_address at = {.offset = address->file_offset};
    if (level != LEVEL_FILE)
        at = levels_locate(levels, level, address);
    if (at.device)
        via = level == LEVEL_RAW ? &at.device->raw : &at.device->block;
    if (address->length == 0)
        return fail(error, STATUS_UNAVAILABLE, "alignment",
                    "%s: its sectors do not line up with those of the devices under it",
                    levels->subject->target->path);
    struct channel *channel = levels_channel(levels, via, error);
    if (!channel)
        return false;
    reading->bytes = channel_request(channel, 0)->buffer;
    reading->stand_ins = at.stand_ins;
    return channel_transfer(channel, OP_READ, at.offset, address->length, &reading->latency_ns,
                            error);
}

void levels_ping(struct stack_levels *levels, struct samples *pings)
{
    const struct level_device *busiest = levels_busiest(levels, LEVEL_DISK);
    if (!busiest || !levels->readable[LEVEL_RAW] || thread_stopping(levels->thread))
        return;
    struct level_route *via = &levels->devices[busiest - levels->devices].raw;
    struct error refusal;
    uint64_t ns = 0, least_ns = UINT64_MAX;
    /* The first may find the drive still at work on the writes before it. */
    for (int i = 0; i < PINGS_IN_A_ROW && via->route.traits.can_ping; i++) {
        via->route.traits.can_ping = levels_channel(levels, via, &refusal) &&
                                     channel_transfer(via->channel, OP_PING, 0, 0, &ns, &refusal);
        least_ns = min_u64(least_ns, ns);
    }
    if (via->route.traits.can_ping)
        samples_add(pings, (double)least_ns);
}

struct address_cursor cursor_start(const struct stack_levels *levels, uint32_t record_bytes,
                                   bool random, uint64_t key)
{
    struct address_cursor cursor = {record_bytes, random, .on_one_disk = true};
    permutation_init(&cursor.order, max_u64(levels_bytes(levels) / record_bytes, 1), key);
    return cursor;
}

struct io_address cursor_next(struct address_cursor *cursor, const struct stack_levels *levels)
{
    struct io_address address = {0};
    for (int attempt = 0; attempt < ADDRESS_ATTEMPTS && address.length == 0; attempt++) {
        const uint64_t position =
            cursor->random ? permutation_at(&cursor->order, cursor->next++ % cursor->order.count) *
                                 cursor->record_bytes
                           : cursor->next % levels_bytes(levels);
        address = levels_address(levels, position, cursor->record_bytes, cursor->on_one_disk);
        if (!cursor->random)
            cursor->next = position + max_u64(address.length, levels->alignment_bytes);
    }
    address.copy = cursor->copies[cursor->turn++ % RECENT_COPIES];
    return address;
}
