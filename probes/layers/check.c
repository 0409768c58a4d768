/* Mapping the target's range, and proving the map by content. */
#include <string.h>

#include "core/base/memory.h"
#include "probes/layers/ladder.h"

#define LEAST_CHECKED_BYTES MIB
#define ATTEMPTS 3 /* another program may be writing the very sector */

struct check {
    struct ladder *ladder;
    uint64_t deadline_ns;
    size_t extents_done;
    enum level differing; /* LEVEL_COUNT while all agree */
    struct error why;
};

/* A lower level that cannot be read where the map points disagrees with it, too. */
static bool compare_levels(struct check *check, const struct spot *spot, struct error *error)
{
    struct ladder *ladder = check->ladder;
    struct reading top, lower;
    check->differing = LEVEL_COUNT;
    if (!ladder_read(ladder, ladder_top(ladder), spot, &top, error))
        return false;
    for (enum level level = ladder_top(ladder) + 1; level < LEVEL_COUNT; level++)
        if (ladder->has[level] && (!ladder_read(ladder, level, spot, &lower, &check->why) ||
                                   memcmp(top.bytes, lower.bytes, spot->length) != 0)) {
            check->differing = level;
            break;
        }
    return true;
}

static bool check_sector(struct check *check, uint64_t position, struct error *error)
{
    const struct ladder *ladder = check->ladder;
    const struct spot spot = ladder_spot(ladder, position, ladder->alignment_bytes, true);
    text_format(check->why.message, sizeof check->why.message,
                "the bytes there are not the ones that the map promises");
    if (spot.length == 0) { /* past the end of the device, or astride two members */
        check->differing = ladder->has[LEVEL_VOLUME] ? LEVEL_DISK : LEVEL_VOLUME;
        return true;
    }
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!compare_levels(check, &spot, error))
            return false;
        if (check->differing == LEVEL_COUNT)
            break;
    }
    return true;
}

static bool check_extents(void *context, struct error *error)
{
    struct check *check = context;
    const struct ladder *ladder = check->ladder;
    for (; check->extents_done < ladder->extents.count; check->extents_done++) {
        const uint64_t *bounds = &ladder->bytes_before[check->extents_done];
        const bool late = clock_now(ladder->thread->context->clock) > check->deadline_ns;
        if (thread_stopping(ladder->thread) || (late && bounds[0] >= LEAST_CHECKED_BYTES))
            return true;
        const uint64_t ends[] = {bounds[0], bounds[1] - ladder->alignment_bytes};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            if (!check_sector(check, ends[i], error))
                return false;
            if (check->differing != LEVEL_COUNT)
                return true;
        }
    }
    return true;
}

/* Trims the extents to whole sectors of every level. */
static void keep_aligned(struct ladder *ladder, const struct extents *found)
{
    const uint64_t step = ladder->alignment_bytes;
    extents_free(&ladder->extents);
    for (size_t i = 0; i < found->count; i++) {
        const struct extent *extent = &found->items[i];
        const uint64_t from = divide_up(extent->file_offset, step) * step;
        const uint64_t to = round_down(extent->file_offset + extent->length, step);
        if (from < to)
            extents_add(&ladder->extents,
                        (struct extent){from, extent->device_offset + (from - extent->file_offset),
                                        to - from});
    }
    ladder_index(ladder);
}

static void find_extents(struct ladder *ladder, uint64_t length)
{
    const struct target *target = ladder->subject->target;
    const uint64_t offset = ladder->subject->offset;
    const int descriptor = target->read_only.cached;
    struct extents found = {0};
    struct error error = {.message = "none of its data is on the device as it is (holes, or "
                                     "compressed or inline data)"};
    const bool is_file = ladder->has[LEVEL_FILE];
    const bool mapped = is_file && extents_of_file(descriptor, offset, length, &found, &error);
    keep_aligned(ladder, &found);
    if (!mapped || ladder->extents.count == 0) {
        if (is_file && ladder->has[LEVEL_DISK])
            ladder_cut(ladder, LEVEL_VOLUME, error.message);
        found.count = 0;
        extents_add(&found, (struct extent){offset, offset, length});
        keep_aligned(ladder, &found);
    }
    if (ladder_bytes(ladder) + 2 * ladder->alignment_bytes < length)
        ladder_note(ladder, "%s of the file, which is not mapped (holes, or compressed data).",
                    show_bytes(length - ladder_bytes(ladder)).text);
    extents_free(&found);
}

bool ladder_map(struct ladder *ladder, struct run *run, uint64_t length, uint64_t budget_ns,
                struct error *error)
{
    find_extents(ladder, length);
    const size_t extent_count = ladder->extents.count;
    struct check check = {ladder, clock_now(run->context.clock) + budget_ns,
                          .differing = LEVEL_COUNT};
    while (ladder_top(ladder) != ladder_bottom(ladder)) {
        if (!ladder_work(ladder, &run->context, "checking the map", ladder->alignment_bytes,
                         check_extents, &check, error))
            return false;
        if (check.differing == LEVEL_COUNT)
            break;
        ladder_cut(ladder, check.differing, check.why.message);
        check = (struct check){ladder, check.deadline_ns, .differing = LEVEL_COUNT};
    }
    if (check.extents_done > 0 && check.extents_done < extent_count) {
        ladder->extents.count = check.extents_done;
        ladder_note(ladder,
                    "The file past its first %s: there was time to check only %zu of its %zu "
                    "extents. A longer --time reaches more.",
                    show_bytes(ladder_bytes(ladder)).text, check.extents_done, extent_count);
    }
    json_t *map = result_find(&run->result, "map", json_object());
    json_put(map, "bytes", json_count(ladder_bytes(ladder)));
    json_put(map, "extents", json_count(extent_count));
    json_put(map, "checked_extents", json_count(check.extents_done));
    return true;
}
