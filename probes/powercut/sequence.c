#include "probes/powercut/sequence.h"

#include <time.h>

#include "core/base/random.h"

#define ROUNDS 4
#define RANDOM_BITS 30 /* of a run, below its second */

uint64_t sequence_fresh_run(void)
{
    return (uint64_t)time(NULL) << RANDOM_BITS | mix64(random_fresh_seed()) >> (64 - RANDOM_BITS);
}

/* The exerciser's runs are random numbers, and next to never fall between then and now. */
bool sequence_run_is_later(uint64_t run, uint64_t than)
{
    return run >> RANDOM_BITS > than >> RANDOM_BITS && run >> RANDOM_BITS <= (uint64_t)time(NULL);
}

/* A Feistel network, since the check needs the order backwards too. */
static uint64_t shuffle(const struct cut_sequence *sequence, uint64_t index, bool backwards)
{
    uint32_t bits = 1;
    while ((sequence->records - 1) >> bits >> bits)
        bits++;
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    do {
        uint64_t halves[2] = {index & mask, index >> bits};
        for (uint64_t step = 0; step < ROUNDS; step++) {
            const uint64_t round = backwards ? ROUNDS - 1 - step : step;
            halves[round % 2] ^=
                derive_key(sequence->seed, halves[1 - round % 2] * ROUNDS + round) & mask;
        }
        index = halves[1] << bits | halves[0];
    } while (index >= sequence->records);
    return index;
}

uint64_t sequence_record(const struct cut_sequence *sequence, uint64_t write)
{
    return shuffle(sequence, (write - 1) % sequence->records, false);
}

uint64_t sequence_first_write(const struct cut_sequence *sequence, uint64_t record)
{
    return shuffle(sequence, record, true) + 1;
}
