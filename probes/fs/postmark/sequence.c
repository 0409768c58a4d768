/* Which step comes next, exactly as PostMark 1.5 draws it. */
#include "probes/fs/postmark/sequence.h"

#include <errno.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/units.h"

#define WORD_BITS 64

/* The second half went to the original's read buffer, and only uses up outputs. */
static void make_filler(struct sequence *sequence)
{
    const uint32_t high_bytes = sequence->settings->high_bytes;
    for (uint32_t i = 0; i < 2 * high_bytes && (i % MIB || !interrupt_signal()); i++) {
        const uint32_t character = ' ' + twister_draw(&sequence->twister, 95);
        if (i < high_bytes)
            sequence->filler[i] = (uint8_t)character;
    }
}

bool sequence_start(struct sequence *sequence, const struct postmark_settings *settings,
                    struct error *error)
{
    const uint32_t slot_count = 2 * settings->number;
    const size_t words = slot_count / WORD_BITS + 1; /* so that a free bit is always found */
    *sequence = (struct sequence){
        .settings = settings,
        .filler = malloc(settings->high_bytes),
        .slots = calloc(slot_count, sizeof *sequence->slots),
        .slot_count = slot_count,
        .used = calloc(words, sizeof *sequence->used),
        .full = calloc(words / WORD_BITS + 1, sizeof *sequence->full),
    };
    if (!sequence->filler || !sequence->slots || !sequence->used || !sequence->full)
        return fail_errno(error, ENOMEM, "cannot keep track of %s files of up to %s",
                          show_count(settings->number).text, show_bytes(settings->high_bytes).text);
    for (size_t i = 0; i < settings->location_count; i++)
        sequence->total_weight += settings->locations[i].weight;
    twister_seed(&sequence->twister, settings->seed);
    make_filler(sequence);
    return true;
}

void sequence_free(struct sequence *sequence)
{
    free(sequence->filler);
    free(sequence->slots);
    free(sequence->used);
    free(sequence->full);
    *sequence = (struct sequence){0};
}

static uint64_t bit_of(uint32_t index)
{
    return UINT64_C(1) << index % WORD_BITS;
}

static bool is_used(const struct sequence *sequence, uint32_t slot)
{
    return sequence->used[slot / WORD_BITS] & bit_of(slot);
}

static void toggle(struct sequence *sequence, uint32_t slot)
{
    const uint32_t word = slot / WORD_BITS;
    sequence->used[word] ^= bit_of(slot);
    sequence->full[word / WORD_BITS] &= ~bit_of(word);
    if (sequence->used[word] == UINT64_MAX)
        sequence->full[word / WORD_BITS] |= bit_of(word);
}

static uint32_t lowest_free(const struct sequence *sequence)
{
    uint32_t group = 0;
    while (sequence->full[group] == UINT64_MAX)
        group++;
    const uint32_t word = group * WORD_BITS + (uint32_t)__builtin_ctzll(~sequence->full[group]);
    return word * WORD_BITS + (uint32_t)__builtin_ctzll(~sequence->used[word]);
}

static uint32_t draw_location(struct sequence *sequence)
{
    const struct postmark_settings *settings = sequence->settings;
    uint32_t location = 0;
    if (settings->location_count < 2)
        return location;
    uint32_t lot = twister_draw(&sequence->twister, sequence->total_weight);
    while (lot >= settings->locations[location].weight)
        lot -= settings->locations[location++].weight;
    return location;
}

struct postmark_step sequence_create(struct sequence *sequence)
{
    const struct postmark_settings *settings = sequence->settings;
    if (sequence->files == sequence->slot_count)
        return (struct postmark_step){STEP_NONE};
    uint32_t slot = sequence->after_last_filled;
    if (slot == sequence->slot_count || is_used(sequence, slot))
        slot = lowest_free(sequence);
    toggle(sequence, slot);
    sequence->after_last_filled = slot + 1;
    sequence->files++;

    struct pool_file *file = &sequence->slots[slot];
    file->name = ++sequence->names;
    file->location = draw_location(sequence);
    if (settings->subdirectories > 1)
        file->subdirectory = twister_draw(&sequence->twister, settings->subdirectories);
    file->size_bytes = settings->low_bytes +
                       twister_draw(&sequence->twister, settings->high_bytes - settings->low_bytes);
    return (struct postmark_step){STEP_CREATE, file->size_bytes, *file};
}

static uint32_t pick(struct sequence *sequence)
{
    uint32_t slot;
    do
        slot = twister_draw(&sequence->twister, sequence->slot_count);
    while (!is_used(sequence, slot));
    return slot;
}

static struct postmark_step delete_slot(struct sequence *sequence, uint32_t slot)
{
    toggle(sequence, slot);
    sequence->files--;
    return (struct postmark_step){STEP_DELETE, 0, sequence->slots[slot]};
}

static bool draw_below(struct sequence *sequence, int32_t bias)
{
    return (int32_t)twister_draw(&sequence->twister, 10) < bias;
}

static struct postmark_step read_or_append(struct sequence *sequence)
{
    const struct postmark_settings *settings = sequence->settings;
    if (settings->read_bias == BIAS_OFF)
        return (struct postmark_step){STEP_NONE};
    const bool reading = draw_below(sequence, settings->read_bias);
    struct pool_file *file = &sequence->slots[pick(sequence)];
    if (reading)
        return (struct postmark_step){STEP_READ, file->size_bytes, *file};
    if (file->size_bytes >= settings->high_bytes)
        return (struct postmark_step){STEP_NONE};
    const uint32_t bytes =
        1 + twister_draw(&sequence->twister, settings->high_bytes - file->size_bytes);
    file->size_bytes += bytes;
    return (struct postmark_step){STEP_APPEND, bytes, *file};
}

static struct postmark_step create_or_delete(struct sequence *sequence)
{
    if (sequence->settings->create_bias == BIAS_OFF)
        return (struct postmark_step){STEP_NONE};
    return draw_below(sequence, sequence->settings->create_bias)
               ? sequence_create(sequence)
               : delete_slot(sequence, pick(sequence));
}

bool sequence_transaction(struct sequence *sequence, struct postmark_step halves[2])
{
    if (sequence->files == 0)
        return false;
    halves[0] = read_or_append(sequence);
    halves[1] = create_or_delete(sequence);
    return true;
}

struct postmark_step sequence_leftover(struct sequence *sequence)
{
    if (sequence->files == 0)
        return (struct postmark_step){STEP_NONE};
    while (!is_used(sequence, sequence->next_leftover))
        sequence->next_leftover++;
    return delete_slot(sequence, sequence->next_leftover);
}

void counts_add(struct postmark_counts *counts, enum postmark_stage stage,
                const struct postmark_step *step)
{
    counts->steps[stage][step->kind]++;
    *(step->kind == STEP_READ ? &counts->bytes_read : &counts->bytes_written) += step->bytes;
}

uint64_t counts_total(const struct postmark_counts *counts, enum step_kind kind)
{
    uint64_t total = 0;
    for (size_t stage = 0; stage < STAGES; stage++)
        total += counts->steps[stage][kind];
    return total;
}
