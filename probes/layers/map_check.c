/* Mapping the target's range, and proving the map by content. */
#include <string.h>

#include "core/base/memory.h"
#include "probes/layers/stack_levels.h"

#define LEAST_CHECKED_BYTES MIB
#define ATTEMPTS 3 /* another program may be writing the very sector */

struct map_check {
    struct stack_levels *levels;
    uint64_t deadline_ns;
    size_t extents_done;
    enum level differing; /* LEVEL_COUNT while all agree */
    struct error why;
};

/* A lower level that cannot be read where the map points disagrees with it, too. */
static bool compare_levels(struct map_check *check, const struct io_address *address,
                           struct error *error)
{
    struct stack_levels *levels = check->levels;
    struct timed_read above, lower;
    check->differing = LEVEL_COUNT;
    if (!levels_read(levels, levels_top(levels), address, &above, error))
        return false;
    for (enum level level = levels_top(levels) + 1; level < LEVEL_COUNT; level++) {
        if (!levels->has[level])
            continue;
        if (!levels_read(levels, level, address, &lower, &check->why) ||
            (lower.stand_ins == above.stand_ins &&
             memcmp(above.bytes, lower.bytes, address->length) != 0)) {
            check->differing = level;
            break;
        }
        above = lower;
    }
    return true;
}

static bool check_sector(struct map_check *check, uint64_t position, struct error *error)
{
    const struct stack_levels *levels = check->levels;
    const struct io_address address =
        levels_address(levels, position, levels->alignment_bytes, true);
    text_format(check->why.message, sizeof check->why.message,
                "the bytes there are not the ones that the map promises");
    if (address.length == 0) { /* past the end of the device, or astride two members */
        check->differing = levels_bottom(levels);
        return true;
    }
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!compare_levels(check, &address, error))
            return false;
        if (check->differing == LEVEL_COUNT)
            break;
    }
    return true;
}

static bool check_extents(void *context, struct error *error)
{
    struct map_check *check = context;
    const struct stack_levels *levels = check->levels;
    for (; check->extents_done < levels->extents.count; check->extents_done++) {
        const uint64_t *bounds = &levels->bytes_before[check->extents_done];
        const bool late = clock_now(levels->thread->context->clock) > check->deadline_ns;
        if (thread_stopping(levels->thread) || (late && bounds[0] >= LEAST_CHECKED_BYTES))
            return true;
        const uint64_t ends[] = {bounds[0], bounds[1] - levels->alignment_bytes};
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
static void keep_aligned(struct stack_levels *levels, const struct extents *found)
{
    const uint64_t step = levels->alignment_bytes;
    extents_free(&levels->extents);
    for (size_t i = 0; i < found->count; i++) {
        const struct file_extent *extent = &found->items[i];
        const uint64_t from = divide_up(extent->file_offset, step) * step;
        const uint64_t to = round_down(extent->file_offset + extent->length, step);
        if (from < to)
            extents_add(&levels->extents,
                        (struct file_extent){
                            from, extent->device_offset + (from - extent->file_offset), to - from});
    }
    levels_index(levels);
}

static void find_extents(struct stack_levels *levels, uint64_t length)
{
    const struct target *target = levels->subject->target;
    const uint64_t offset = levels->subject->offset;
    const int descriptor = target->read_only.cached;
    struct extents found = {0};
    struct error error = {.message = "none of its data is on the device as it is (holes, or "
                                     "compressed or inline data)"};
    const bool is_file = levels->has[LEVEL_FILE];
    const bool mapped = is_file && extents_of_file(descriptor, offset, length, &found, &error);
    keep_aligned(levels, &found);
    if (!mapped || levels->extents.count == 0) {
        if (is_file && levels->has[levels_first_device(levels)])
            levels_cut(levels, levels_first_device(levels), error.message);
        found.count = 0;
        extents_add(&found, (struct file_extent){offset, offset, length});
        keep_aligned(levels, &found);
    }
    if (levels_bytes(levels) + 2 * levels->alignment_bytes < length)
        levels_note(levels, "part of the file",
                    "%s of it is not mapped (holes, or compressed data)",
                    show_bytes(length - levels_bytes(levels)).text);
    extents_free(&found);
}

bool levels_map(struct stack_levels *levels, struct run *run, uint64_t length, uint64_t budget_ns,
                struct error *error)
{
    find_extents(levels, length);
    const size_t extent_count = levels->extents.count;
    struct map_check check = {levels, clock_now(run->context.clock) + budget_ns,
                              .differing = LEVEL_COUNT};
    while (levels_top(levels) != levels_bottom(levels)) {
        if (!levels_work(levels, &run->context, "checking the map", levels->alignment_bytes,
                         check_extents, &check, error))
            return false;
        if (check.differing == LEVEL_COUNT)
            break;
        levels_cut(levels, check.differing, check.why.message);
        check = (struct map_check){levels, check.deadline_ns, .differing = LEVEL_COUNT};
    }
    if (check.extents_done > 0 && check.extents_done < extent_count) {
        levels->extents.count = check.extents_done;
        levels_note(levels, "the end of the file",
                    "there was time to check only its first %s, %zu of %zu extents. A longer "
                    "--time reaches more",
                    show_bytes(levels_bytes(levels)).text, check.extents_done, extent_count);
    }
    json_t *map = result_find(&run->result, "map", json_object());
    json_put(map, "bytes", json_count(levels_bytes(levels)));
    json_put(map, "extents", json_count(extent_count));
    json_put(map, "checked_extents", json_count(check.extents_done));
    return true;
}
