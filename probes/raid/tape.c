#include "probes/raid/tape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/random.h"

#define WORDS_MAX (1 << 18) /* ten minutes of the reads that look for a layout on disks */
#define WORD_MAX (UINT64_C(1) << 48)
#define KEEP_EVERY_NS (5 * NS_PER_S)

static uint64_t word_of(uint64_t key, size_t count)
{
    return derive_key(key, count) >> 36;
}

bool tape_is_at(const struct tape *tape, uint64_t key, size_t count)
{
    return tape && count < tape->count - tape->played &&
           tape->words[tape->played] == word_of(key, count);
}

bool tape_play(struct tape *tape, uint64_t key, uint64_t *values, size_t count)
{
    if (!tape_is_at(tape, key, count)) {
        if (tape)
            tape->count = tape->played;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = tape->words[tape->played + 1 + i];
    tape->played += 1 + count;
    return true;
}

static void append(struct tape *tape, uint64_t word)
{
    if (tape->count == tape->room) {
        tape->room = 2 * tape->room + 1024;
        tape->words = must_resize(tape->words, tape->room, sizeof word);
    }
    tape->words[tape->count++] = min_u64(word, WORD_MAX);
}

void tape_record(struct tape *tape, uint64_t key, const uint64_t *values, size_t count)
{
    if (!tape || (tape->full |= tape->played + count >= WORDS_MAX))
        return;
    tape->count = tape->played;
    append(tape, word_of(key, count));
    for (size_t i = 0; i < count; i++)
        append(tape, values[i]);
    tape->played = tape->count;
}

bool tape_observe(struct tape *tape, uint64_t key, uint64_t *values, size_t count)
{
    const bool played = tape_play(tape, key, values, count);
    if (!played)
        tape_record(tape, key, values, count);
    return played;
}

/* One that filled up may end where no run could go on. */
void tape_keep(struct tape *tape, uint64_t now_ns)
{
    if (!tape || tape->full || now_ns < tape->kept_ns + KEEP_EVERY_NS)
        return;
    tape->kept_ns = now_ns;
    tape->keep(tape, tape->context);
}

void tape_write(const struct tape *tape, struct text *text)
{
    for (size_t i = 0; i < tape->count; i++)
        text_add(text, "%" PRIx64 " ", tape->words[i]);
}

void tape_read(struct tape *tape, const char *text)
{
    for (char *end; tape->count < WORDS_MAX; text = end) {
        const uint64_t word = strtoull(text, &end, 16);
        if (end == text)
            return;
        append(tape, word);
    }
}

void tape_free(struct tape *tape)
{
    free(tape->words);
}
