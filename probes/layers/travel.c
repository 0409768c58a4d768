/* Choosing requests, and taking one to any level. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "probes/layers/ladder.h"

#define SPOT_ATTEMPTS 64

struct errand {
    struct ladder *ladder;
    bool (*work)(void *context, struct error *error);
    void *context;
};

static void close_way(struct way *way)
{
    channel_close(way->channel);
    way->channel = NULL;
}

static bool run_errand(struct io_thread *thread, void *context, struct error *error)
{
    const struct errand *errand = context;
    struct ladder *ladder = errand->ladder;
    ladder->thread = thread;
    const bool ok = errand->work(errand->context, error);
    close_way(&ladder->file);
    close_way(&ladder->volume);
    for (size_t i = 0; i < ladder->disk_count; i++) {
        close_way(&ladder->disks[i].block);
        close_way(&ladder->disks[i].raw);
    }
    return ok;
}

bool ladder_work(struct ladder *ladder, const struct run_context *context, const char *activity,
                 uint32_t buffer_bytes, bool (*work)(void *context, struct error *error),
                 void *state, struct error *error)
{
    struct errand errand = {ladder, work, state};
    const struct thread_task task = {activity, 1, &errand, .work = run_errand};
    ladder->buffer_bytes = buffer_bytes;
    return thread_group_run(context, &task, error);
}

struct channel *ladder_channel(struct ladder *ladder, struct way *way, struct error *error)
{
    const struct channel_setup setup = {&way->route, 1, ladder->buffer_bytes, true};
    if (!way->channel)
        way->channel = channel_open(ladder->thread, &setup, error);
    return way->channel;
}

void ladder_index(struct ladder *ladder)
{
    const struct extents *extents = &ladder->extents;
    ladder->bytes_before = must_resize(ladder->bytes_before, extents->count + 1, sizeof(uint64_t));
    ladder->bytes_before[0] = 0;
    for (size_t i = 0; i < extents->count; i++)
        ladder->bytes_before[i + 1] = ladder->bytes_before[i] + extents->items[i].length;
}

uint64_t ladder_bytes(const struct ladder *ladder)
{
    return ladder->bytes_before[ladder->extents.count];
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

static uint64_t bytes_on_one_disk(const struct ladder *ladder, struct spot *spot)
{
    uint64_t bytes = UINT64_MAX;
    for (uint32_t copy = 0; copy < spot->copies; copy++) {
        const struct place place = volume_locate(ladder->stack, spot->device_offset, copy);
        bytes = min_u64(bytes, place.run_bytes);
        spot->copies = (uint32_t)max_u64(spot->copies, place.copies);
    }
    return bytes;
}

/*
 * A request that crosses extents stays one request below the filesystem, from its first sector
 * on. That is what it would cost in a contiguous file, so fragments are the filesystem's cost.
 */
struct spot ladder_spot(const struct ladder *ladder, uint64_t position, uint32_t record_bytes,
                        bool on_one_disk)
{
    const uint64_t *before = bsearch(&position, ladder->bytes_before, ladder->extents.count,
                                     sizeof position, compare_with_span);
    const size_t index = (size_t)(before - ladder->bytes_before);
    const struct extent *extent = &ladder->extents.items[index];
    const uint64_t within = position - *before;
    struct spot spot = {extent->file_offset + within, extent->device_offset + within, .copies = 1};

    uint64_t length = unbroken_bytes(&ladder->extents, index, spot.file_offset, record_bytes);
    if (ladder->has[LEVEL_DISK]) {
        const uint64_t end = ladder->volume.route.target->size_bytes;
        length = min_u64(length, end - min_u64(end, spot.device_offset));
    }
    if (on_one_disk && ladder->has[LEVEL_VOLUME])
        length = min_u64(length, bytes_on_one_disk(ladder, &spot));
    spot.length = (uint32_t)round_down(length, ladder->alignment_bytes);
    spot.shared_bytes = (uint32_t)min_u64(spot.length, extent->length - within);
    return spot;
}

struct disk *ladder_disk_at(struct ladder *ladder, const struct spot *spot, uint64_t *offset)
{
    const struct place place = volume_locate(ladder->stack, spot->device_offset, spot->copy);
    struct disk *disk = ladder->disks;
    while (disk + 1 < ladder->disks + ladder->disk_count && disk->volume != place.volume)
        disk++;
    *offset = place.offset;
    return disk;
}

bool ladder_read(struct ladder *ladder, enum level level, const struct spot *spot,
                 struct reading *reading, struct error *error)
{
    struct way *way = level == LEVEL_FILE ? &ladder->file : &ladder->volume;
    uint64_t offset = level == LEVEL_FILE ? spot->file_offset : spot->device_offset;
    if (level >= LEVEL_DISK) {
        struct disk *disk = ladder_disk_at(ladder, spot, &offset);
        way = level == LEVEL_RAW ? &disk->raw : &disk->block;
    }
    if (spot->length == 0)
        return fail(error, STATUS_UNAVAILABLE, "alignment",
                    "%s: its sectors do not line up with those of the devices under it",
                    ladder->subject->target->path);
    struct channel *channel = ladder_channel(ladder, way, error);
    if (!channel)
        return false;
    reading->bytes = channel_request(channel, 0)->buffer;
    return channel_transfer(channel, OP_READ, offset, spot->length, &reading->latency_ns, error);
}

struct cursor cursor_start(const struct ladder *ladder, uint32_t record_bytes, bool random,
                           uint64_t key)
{
    struct cursor cursor = {record_bytes, random, .on_one_disk = true};
    permutation_init(&cursor.order, max_u64(ladder_bytes(ladder) / record_bytes, 1), key);
    return cursor;
}

struct spot cursor_next(struct cursor *cursor, const struct ladder *ladder)
{
    struct spot spot = {0};
    for (int attempt = 0; attempt < SPOT_ATTEMPTS && spot.length == 0; attempt++) {
        const uint64_t position =
            cursor->random ? permutation_at(&cursor->order, cursor->next++ % cursor->order.count) *
                                 cursor->record_bytes
                           : cursor->next % ladder_bytes(ladder);
        spot = ladder_spot(ladder, position, cursor->record_bytes, cursor->on_one_disk);
        if (!cursor->random)
            cursor->next = position + max_u64(spot.length, ladder->alignment_bytes);
    }
    spot.copy = cursor->copy;
    return spot;
}
