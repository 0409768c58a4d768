#include "probes/exercise/inspect.h"

#include <string.h>

#include "core/base/memory.h"

/* Zeros, or the ones of erased flash. */
static bool is_blank(const uint8_t *data, size_t length)
{
    return (data[0] == 0 || data[0] == 0xff) && memcmp(data, data + 1, length - 1) == 0;
}

/* Against regenerated data: a faulty driver may have changed the buffer that was written. */
static void list_differences(const struct reading *reading, struct damage *damage)
{
    uint8_t expected[DATA_SECTOR_BYTES];
    stamp_fill(expected, reading->expected, reading->offset, (size_t)damage->length);
    for (size_t i = 0; i < damage->length; i++) {
        const uint32_t wrong = expected[i] ^ reading->data[i];
        damage->bits += (uint64_t)__builtin_popcount(wrong);
        if (wrong && damage->difference_count < DIFFERENCES_MAX)
            damage->differences[damage->difference_count++] =
                (struct difference){reading->offset + i, expected[i], reading->data[i]};
    }
}

struct damage diagnose(const struct reading *reading)
{
    const size_t length = stamp_piece_bytes(reading->offset, reading->length);
    struct damage damage = {.offset = reading->offset, .length = length, .kind = DAMAGE_CORRUPT};
    if (is_blank(reading->data, length)) {
        damage.kind = DAMAGE_BLANK;
    } else if (stamp_read(reading->data, length, &damage.found, &damage.belongs_at)) {
        /* Another run may have seen the disk through a partition: its offsets prove nothing. */
        const bool moved =
            damage.found.run == reading->expected.run && damage.belongs_at != reading->offset;
        damage.kind = moved ? DAMAGE_MISPLACED : DAMAGE_STALE;
    } else {
        list_differences(reading, &damage);
    }
    return damage;
}

static void advance(struct reading *reading, size_t bytes)
{
    reading->data += bytes;
    reading->offset += bytes;
    reading->length -= bytes;
}

static bool is_excused(struct exercise *exercise, const struct reading *reading)
{
    if (!reading->excuse_unwritable)
        return false;
    pthread_mutex_lock(&exercise->lock);
    const bool unwritable = ledger_is_unwritable(&exercise->ledger, reading->offset);
    pthread_mutex_unlock(&exercise->lock);
    return unwritable;
}

/* Moves the reading on to its first wrong sector. False if there is none. */
static bool find_wrong(struct exercise *exercise, struct reading *reading)
{
    for (;;) {
        advance(reading, stamp_matching_bytes(reading->data, reading->expected, reading->offset,
                                              reading->length));
        if (reading->length == 0 || !is_excused(exercise, reading))
            return reading->length > 0;
        advance(reading, stamp_piece_bytes(reading->offset, reading->length));
    }
}

bool inspect_passes(struct worker *worker, const struct reading *reading)
{
    struct reading rest = *reading;
    if (!find_wrong(worker->exercise, &rest))
        return true;
    if (worker->suspect.length == 0 || rest.offset < worker->suspect.offset)
        worker->suspect = diagnose(&rest);
    return false;
}

/* The same bytes once more, or NULL. A failure here will show again in the requests to come. */
static const uint8_t *read_again(struct worker *worker, const struct reading *reading)
{
    uint8_t *buffer = worker_spare_buffer(worker);
    struct error ignored;
    poison(buffer, reading->length);
    const bool ok = !thread_stopping(worker->thread) && worker_evict(worker, &ignored) &&
                    channel_transfer(worker->spare, OP_READ, reading->offset,
                                     (uint32_t)reading->length, NULL, &ignored);
    return ok ? buffer : NULL;
}

static enum reread compare_again(const struct reading *first, const uint8_t *again, size_t length)
{
    if (memcmp(first->data, again, length) == 0)
        return REREAD_SAME;
    return stamp_matching_bytes(again, first->expected, first->offset, length) == length
               ? REREAD_GOOD
               : REREAD_DIFFERENT;
}

size_t inspect_closely(struct worker *worker, const struct reading *reading)
{
    if (inspect_passes(worker, reading))
        return reading->length;
    const uint8_t *again = read_again(worker, reading);
    worker->suspect.length = 0;

    struct reading rest = *reading;
    while (find_wrong(worker->exercise, &rest)) {
        struct damage damage = diagnose(&rest);
        const size_t at = reading->length - rest.length, length = (size_t)damage.length;
        damage.reread = again ? compare_again(&rest, again + at, length) : REREAD_NONE;
        if (damage_continues(&worker->last, &damage))
            exercise_note_more(worker->exercise, &damage);
        else if (!exercise_note(worker->exercise, &damage))
            return at;
        worker->last = damage;
        advance(&rest, length);
    }
    return reading->length;
}
