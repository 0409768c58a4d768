/* Offsets and sizes of requests, by fio's rules for sequence, chance and strided zones. */
#include "probes/fio/source/cursor.h"

#include "core/base/memory.h"

#define FIT_TRIES 64

void walk_init(struct walk *walk, const struct job_spec *spec, uint64_t seed)
{
    *walk =
        (struct walk){.spec = spec, .random = {derive_key(seed, 0)}, .key = derive_key(seed, 1)};
    const struct bounds all = spec_all_sizes(spec);
    bool varied = spec->rw.run > 1;
    walk->shared_order = true;
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        walk->sizes[i] = spec_sizes(spec, i);
        if (!spec->rw.does[i])
            continue;
        varied =
            varied || walk->sizes[i].low < walk->sizes[i].high || spec->percentage_random[i] < 100;
        walk->shared_order = walk->shared_order && walk->sizes[i].low == all.low;
    }
    if (spec->rw.random && (!spec_covers_blocks(spec) || spec->zonemode == ZONES_ZBD))
        walk->order = ORDER_DRAWN;
    else if (spec->rw.random)
        walk->order = varied ? ORDER_MAPPED : ORDER_SHUFFLED;
    walk->shared_order = walk->shared_order && walk->order != ORDER_DRAWN;
    walk->shuffled_only = walk->order == ORDER_SHUFFLED && walk->shared_order && !spec->zonemode;
}

static struct block_order *order_of(struct cursor *cursor, const struct walk *walk,
                                    enum direction direction)
{
    return &cursor->orders[walk->shared_order ? 0 : direction];
}

static bool begin_order(struct cursor *cursor, struct walk *walk, enum direction direction)
{
    const struct job_spec *spec = walk->spec;
    const uint64_t step = spec->blockalign[direction], least = walk->sizes[direction].low;
    struct block_order *order = order_of(cursor, walk, direction);
    order->count = cursor->length < least ? 0 : (cursor->length - least) / step + 1;
    order->next = 0;
    if (order->count == 0)
        return true;
    if (walk->order == ORDER_SHUFFLED)
        permutation_init(&order->shuffle, order->count, random_next(&walk->random));
    else if (walk->order == ORDER_DRAWN)
        skewed_prepare(&order->skewed, &spec->random_distribution, direction, order->count, step,
                       walk->key);
    return walk->order != ORDER_MAPPED || block_map_reset(&order->map, order->count);
}

static bool begin_window(struct cursor *cursor, struct walk *walk)
{
    bool ok = true;
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        cursor->last[i] = cursor->ended[i] = 0;
        ok = ok && (!walk->spec->rw.does[i] || begin_order(cursor, walk, i));
    }
    return ok;
}

/* Strided zones go on to the end of the file, whatever `size` is. */
static uint64_t file_end(const struct cursor *cursor)
{
    const struct extent *extent = cursor->extent;
    return max_u64(extent->file->size_bytes, extent->offset + extent->length);
}

static bool enter_zone(struct cursor *cursor, struct walk *walk, uint64_t start)
{
    cursor->start = start < file_end(cursor) ? start : cursor->extent->offset;
    cursor->length = min_u64(walk->spec->zonerange, file_end(cursor) - cursor->start);
    cursor->zone_done_bytes = 0;
    return begin_window(cursor, walk);
}

bool cursor_rewind(struct cursor *cursor, struct walk *walk)
{
    if (walk->spec->zonemode == ZONES_STRIDED)
        return enter_zone(cursor, walk, cursor->extent->offset);
    cursor->start = cursor->extent->offset;
    cursor->length = cursor->extent->length;
    return begin_window(cursor, walk);
}

void cursor_free(struct cursor *cursor)
{
    for (size_t i = 0; i < DIRECTIONS; i++) {
        block_map_free(&cursor->orders[i].map);
        weighted_free(&cursor->orders[i].skewed.ranks);
    }
}

void cursor_seek(struct cursor *cursor, enum direction direction, uint64_t offset)
{
    cursor->ended[direction] = offset - cursor->start;
}

/* Sizes are multiples of the smallest, where that is a power of two. */
static uint64_t draw_size(struct walk *walk, enum direction direction)
{
    const struct bounds sizes = {max_u64(1, walk->sizes[direction].low),
                                 walk->sizes[direction].high};
    const struct split *split = walk->spec->bssplit[direction];
    const bool multiples = (sizes.low & (sizes.low - 1)) == 0;
    const bool unaligned = walk->spec->bs_unaligned;
    if (!split && unaligned)
        return sizes.low + random_below(&walk->random, sizes.high - sizes.low + 1);
    if (!split && multiples)
        return min_u64(sizes.high,
                       sizes.low *
                           (1 + random_below(&walk->random, divide_up(sizes.high, sizes.low))));
    if (!split)
        return sizes.low * (1 + random_below(&walk->random, sizes.high / sizes.low));
    size_t part = 0;
    for (uint64_t dice = random_below(&walk->random, 100); dice >= split->parts[part].percent;)
        dice -= split->parts[part++].percent;
    return round_down(split->parts[part].amount.value, multiples && !unaligned ? sizes.low : 1);
}

/* 0 if not even the smallest fits. */
static uint64_t size_within(struct walk *walk, enum direction direction, uint64_t room)
{
    const struct bounds sizes = walk->sizes[direction];
    if (room < sizes.low)
        return 0;
    for (uint32_t tries = 0; sizes.low < sizes.high && tries < FIT_TRIES; tries++) {
        const uint64_t size = draw_size(walk, direction);
        if (size <= room)
            return size;
    }
    return sizes.low;
}

/*
 * With holes (rw=write:4k) fio starts over at the end of the file, and only there. In that, and in
 * where it begins to go backwards, it counts the job's offset twice.
 */
static uint64_t sequential_position(const struct cursor *cursor, const struct walk *walk,
                                    enum direction direction)
{
    const int64_t skip = walk->spec->rw.skip_bytes;
    uint64_t ended = cursor->ended[direction];
    if (skip < 0 && ended == 0 && cursor->start > 0)
        ended = cursor->length - cursor->start;
    if (skip == 0 || ended == 0 || (skip > 0 && ended >= cursor->length))
        return ended;
    if (ended + (uint64_t)skip < file_end(cursor))
        return ended + (uint64_t)skip;
    return skip > 0 ? cursor->start : cursor->length + (uint64_t)skip;
}

static bool wants_new_offset(struct walk *walk, enum direction direction)
{
    const uint64_t percent = walk->spec->percentage_random[direction];
    if (walk->run_left > 0) {
        walk->run_left--;
        return false;
    }
    walk->run_left = walk->spec->rw.run - 1;
    return percent == 100 || random_below(&walk->random, 100) < percent;
}

/* UINT64_MAX once every block has had its turn. */
static uint64_t random_position(struct block_order *order, struct walk *walk, uint64_t step)
{
    if (order->count == 0)
        return UINT64_MAX;
    if (walk->order == ORDER_DRAWN)
        return skewed_draw(&order->skewed, &walk->random) * step;
    if (walk->order == ORDER_SHUFFLED)
        return order->next < order->count ? permutation_at(&order->shuffle, order->next++) * step
                                          : UINT64_MAX;
    if (order->map.free_count == 0)
        return UINT64_MAX;
    return block_map_next_free(&order->map, random_below(&walk->random, order->count)) * step;
}

static struct span step_in_window(struct cursor *cursor, struct walk *walk,
                                  enum direction direction)
{
    const struct job_spec *spec = walk->spec;
    const uint64_t least = walk->sizes[direction].low;
    struct block_order *order = order_of(cursor, walk, direction);
    uint64_t position = sequential_position(cursor, walk, direction);
    bool drawn = false;
    if (spec->rw.random) {
        drawn = wants_new_offset(walk, direction);
        if (!drawn && spec->rw_identical && spec->rw.run > 1)
            position = cursor->last[direction];
        drawn = drawn || position + least > cursor->length;
        if (drawn)
            position = random_position(order, walk, spec->blockalign[direction]);
    }
    uint64_t length =
        size_within(walk, direction, cursor->length - min_u64(cursor->length, position));
    if (length == 0)
        return (struct span){0};
    if (walk->order == ORDER_MAPPED && drawn) /* fio's map leaves out what follows in sequence */
        length = min_u64(length, least * block_map_take(&order->map, position / least,
                                                        divide_up(length, least)));
    cursor->last[direction] = position;
    cursor->ended[direction] = position + length;
    cursor->zone_done_bytes += length;
    return (struct span){cursor->start + position, (uint32_t)length};
}

struct span cursor_step(struct cursor *cursor, struct walk *walk, enum direction direction)
{
    const struct job_spec *spec = walk->spec;
    if (spec->zonemode != ZONES_STRIDED)
        return step_in_window(cursor, walk, direction);
    if (cursor->zone_done_bytes >= spec->zonesize &&
        !enter_zone(cursor, walk, cursor->start + spec->zonerange + spec->zoneskip))
        return (struct span){0};
    const struct span span = step_in_window(cursor, walk, direction);
    const bool cut_short =
        !spec->rw.random && cursor->length < spec->zonerange; /* by the file's end */
    if (span.length > 0 || cut_short || !begin_window(cursor, walk))
        return span;
    return step_in_window(cursor, walk, direction);
}
