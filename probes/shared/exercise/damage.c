/* The ledger: ranges of damage, merged and kept in order. */
#include "probes/shared/exercise/damage.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

const char *damage_kind_name(enum damage_kind kind)
{
    static const char *const names[DAMAGE_KINDS] = {"corrupt", "stale",      "misplaced",
                                                    "blank",   "unreadable", "unwritable"};
    return names[kind];
}

static uint32_t class_of(const struct damage *damage)
{
    return (uint32_t)damage->kind << 8 | (uint32_t)damage->reread;
}

static bool has_origin(const struct damage *damage)
{
    return damage->kind == DAMAGE_STALE || damage->kind == DAMAGE_MISPLACED;
}

bool damage_continues(const struct damage *damage, const struct damage *next)
{
    if (class_of(damage) != class_of(next) || damage_end(damage) != next->offset ||
        damage->pass != next->pass)
        return false;
    return !has_origin(damage) || (stamp_equal(damage->found, next->found) &&
                                   damage->belongs_at + damage->length == next->belongs_at);
}

static void extend(struct damage *damage, const struct damage *next)
{
    damage->length += next->length;
    damage->bits += next->bits;
    damage->presumed_bytes += next->presumed_bytes;
    for (size_t i = 0; i < next->difference_count && damage->difference_count < DIFFERENCES_MAX;
         i++)
        damage->differences[damage->difference_count++] = next->differences[i];
}

/* The index of the first range of the class of `key` that ends after its offset, or its place. */
static size_t seek(const struct ledger *ledger, const struct damage *key)
{
    size_t low = 0, high = ledger->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const struct damage *range = &ledger->ranges[middle];
        if (class_of(range) < class_of(key) ||
            (class_of(range) == class_of(key) && damage_end(range) <= key->offset))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts in a piece that overlaps nothing. Requests finish in any order, so it may close a gap. */
static void insert(struct ledger *ledger, size_t index, struct damage piece)
{
    struct damage *const next = &ledger->ranges[index];
    const size_t after = ledger->count - index;
    const bool joins_previous = index > 0 && damage_continues(next - 1, &piece);
    const bool joins_next = after > 0 && damage_continues(&piece, next);
    ledger->bytes[piece.kind] += piece.length;
    if (joins_next)
        extend(&piece, next);
    if (joins_previous)
        extend(next - 1, &piece);

    if (joins_previous && joins_next) {
        memmove(next, next + 1, (after - 1) * sizeof *next);
        ledger->count--;
    } else if (joins_next) {
        *next = piece;
    } else if (!joins_previous && ledger->count == ledger->limit) {
        ledger->unlisted_bytes += piece.length;
    } else if (!joins_previous) {
        memmove(next + 1, next, after * sizeof *next);
        *next = piece;
        ledger->count++;
    }
}

static struct damage part_of(const struct damage *damage, uint64_t offset, uint64_t end)
{
    struct damage part = *damage;
    part.offset = offset;
    part.length = end - offset;
    part.belongs_at += offset - damage->offset;
    part.presumed_bytes = min_u64(part.presumed_bytes, part.length);
    return part;
}

void ledger_add(struct ledger *ledger, const struct damage *damage)
{
    if (!ledger->ranges) {
        ledger->limit = ledger->limit ? ledger->limit : LEDGER_LIMIT;
        ledger->ranges = must_resize(NULL, ledger->limit, sizeof *ledger->ranges);
    }
    const uint64_t end = damage_end(damage);
    for (uint64_t at = damage->offset; at < end;) {
        const struct damage rest = part_of(damage, at, end);
        const size_t index = seek(ledger, &rest);
        const struct damage *known = &ledger->ranges[index];
        const bool comparable = index < ledger->count && class_of(known) == class_of(damage);
        if (comparable && known->offset <= at) {
            at = damage_end(known);
        } else {
            const uint64_t until = comparable ? min_u64(end, known->offset) : end;
            insert(ledger, index, part_of(damage, at, until));
            at = until;
        }
    }
}

bool ledger_excuse_merged(struct ledger *ledger, const struct damage *next, uint64_t merge_bytes)
{
    const bool lasts = next->reread == REREAD_SAME;
    if (next->kind < DAMAGE_UNREADABLE || merge_bytes == 0 ||
        (!lasts && next->reread != REREAD_GOOD))
        return false;
    const struct damage key = {next->offset - min_u64(next->offset, merge_bytes),
                               .kind = next->kind, .reread = lasts ? REREAD_GOOD : REREAD_SAME};
    const size_t index = seek(ledger, &key);
    while (index < ledger->count && class_of(&ledger->ranges[index]) == class_of(&key) &&
           ledger->ranges[index].offset < damage_end(next) + merge_bytes) {
        struct damage *near = &ledger->ranges[index];
        if (!lasts)
            ledger->merged_bytes += next->length;
        if (!lasts || near->length > merge_bytes)
            return !lasts;
        ledger->merged_bytes += near->length;
        ledger->bytes[near->kind] -= near->length;
        memmove(near, near + 1, (--ledger->count - index) * sizeof *near);
    }
    return false;
}

bool ledger_is_unwritable(const struct ledger *ledger, uint64_t offset)
{
    const struct damage key = {.offset = offset, .kind = DAMAGE_UNWRITABLE, .reread = REREAD_SAME};
    const size_t index = seek(ledger, &key);
    return index < ledger->count && class_of(&ledger->ranges[index]) == class_of(&key) &&
           ledger->ranges[index].offset <= offset;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->ranges);
    *ledger = (struct ledger){0};
}

static int compare_offsets(const void *first, const void *second)
{
    const struct damage *a = first, *b = second;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return class_of(a) < class_of(b) ? -1 : 1;
}

struct damage *ledger_by_offset(const struct ledger *ledger)
{
    struct damage *sorted = must_allocate(ledger->count + 1, sizeof *sorted);
    for (size_t i = 0; i < ledger->count; i++)
        sorted[i] = ledger->ranges[i];
    qsort(sorted, ledger->count, sizeof *sorted, compare_offsets);
    return sorted;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        const uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/*
 * Where addresses wrap, data is off by multiples of the capacity, and just one capacity's worth
 * reads back right. Swapped or stray blocks are also off by something, but miss that total.
 */
uint64_t ledger_wrap_bytes(const struct ledger *ledger, uint64_t range_bytes)
{
    uint64_t capacity = 0;
    for (size_t i = 0; i < ledger->count; i++) {
        const struct damage *range = &ledger->ranges[i];
        if (range->kind != DAMAGE_MISPLACED)
            continue;
        const uint64_t distance =
            max_u64(range->belongs_at, range->offset) - min_u64(range->belongs_at, range->offset);
        if (range->length > distance) /* a shift: the data's own place is wrong as well */
            return 0;
        capacity = common_divisor(capacity, distance);
    }
    if (capacity == 0 || capacity >= range_bytes)
        return 0;
    const uint64_t excess = range_bytes - capacity, misplaced = ledger->bytes[DAMAGE_MISPLACED];
    const uint64_t slack = excess / 16; /* a cheap device has other damage too */
    return misplaced >= excess - slack && misplaced <= excess + slack ? capacity : 0;
}
