#include "probes/shared/exercise/inspect.h"

#include <string.h>

bool is_blank(const uint8_t *data, size_t length)
{
    return (data[0] == 0 || data[0] == 0xff) && memcmp(data, data + 1, length - 1) == 0;
}

size_t matching_bytes(const struct read_data *reading)
{
    if (!reading->zeroed)
        return stamp_matching_bytes(reading->data, reading->expected, reading->offset,
                                    reading->length);
    size_t at = 0;
    while (at < reading->length) {
        const size_t piece = stamp_piece_bytes(reading->offset + at, reading->length - at);
        if (reading->data[at] != 0 || !is_blank(reading->data + at, piece))
            break;
        at += piece;
    }
    return at;
}

/* Against regenerated data: a faulty driver may have changed the buffer that was written. */
static void list_differences(const struct read_data *reading, struct damage *damage)
{
    uint8_t expected[DATA_SECTOR_BYTES] = {0};
    if (!reading->zeroed)
        stamp_fill_like(expected, reading->data, reading->expected, reading->offset,
                        (size_t)damage->length);
    for (size_t i = 0; i < damage->length; i++) {
        const uint32_t wrong = expected[i] ^ reading->data[i];
        damage->bits += (uint64_t)__builtin_popcount(wrong);
        if (wrong && damage->difference_count < DIFFERENCES_MAX)
            damage->differences[damage->difference_count++] =
                (struct difference){reading->offset + i, expected[i], reading->data[i]};
    }
}

struct damage diagnose(const struct read_data *reading)
{
    const size_t length = stamp_piece_bytes(reading->offset, reading->length);
    struct damage damage = {.offset = reading->offset, .length = length, .kind = DAMAGE_CORRUPT};
    if (is_blank(reading->data, length)) {
        damage.kind = DAMAGE_BLANK;
    } else if (stamp_read(reading->data, length, &damage.found, &damage.belongs_at)) {
        /* Another run may have seen the disk through a partition: its offsets prove nothing. */
        const struct stamp found = damage.found, own = reading->expected;
        const bool moved =
            found.run == own.run &&
            (damage.belongs_at != reading->offset ||
             (found.generation == own.generation && found.target_number != own.target_number));
        damage.kind = moved ? DAMAGE_MISPLACED : DAMAGE_STALE;
    } else {
        list_differences(reading, &damage);
    }
    return damage;
}

static void advance(struct read_data *reading, size_t bytes)
{
    reading->data += bytes;
    reading->offset += bytes;
    reading->length -= bytes;
}

static bool is_excused(struct exercise *exercise, const struct read_data *reading)
{
    if (!reading->excuse_unwritable)
        return false;
    pthread_mutex_lock(&exercise->lock);
    const bool unwritable = ledger_is_unwritable(&exercise->ledger, reading->offset);
    pthread_mutex_unlock(&exercise->lock);
    return unwritable;
}

/* Moves the reading on to its first wrong sector. False if there is none. */
static bool find_wrong(struct exercise *exercise, struct read_data *reading)
{
    for (;;) {
        advance(reading, matching_bytes(reading));
        if (reading->length == 0 || !is_excused(exercise, reading))
            return reading->length > 0;
        advance(reading, stamp_piece_bytes(reading->offset, reading->length));
    }
}

bool inspect_passes(struct worker *worker, const struct read_data *reading)
{
    struct read_data rest = *reading;
    if (!find_wrong(worker->exercise, &rest))
        return true;
    if (worker->suspect.length == 0 || rest.offset < worker->suspect.offset)
        worker->suspect = diagnose(&rest);
    return false;
}

/* The same bytes once more, or NULL. A failure here will show again in the requests to come. */
static const uint8_t *read_again(struct worker *worker, const struct read_data *reading)
{
    uint8_t *buffer = worker_spare_buffer(worker);
    struct error ignored;
    poison(buffer, reading->length);
    const bool ok = !thread_stopping(worker->thread) && worker_evict(worker, &ignored) &&
                    channel_transfer(worker->spare, OP_READ, reading->offset,
                                     (uint32_t)reading->length, NULL, &ignored);
    return ok ? buffer : NULL;
}

static enum reread compare_again(const struct read_data *first, const uint8_t *again, size_t length)
{
    if (memcmp(first->data, again, length) == 0)
        return REREAD_SAME;
    struct read_data second = *first;
    second.data = again;
    second.length = length;
    return matching_bytes(&second) == length ? REREAD_GOOD : REREAD_DIFFERENT;
}

size_t inspect_closely(struct worker *worker, const struct read_data *reading)
{
    if (inspect_passes(worker, reading))
        return reading->length;
    const uint8_t *again = read_again(worker, reading);
    worker->suspect.length = 0;

    struct read_data rest = *reading;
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
