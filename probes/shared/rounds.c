#include "probes/shared/rounds.h"

#include "core/base/interrupt.h"
#include "core/base/random.h"

bool rounds_next(struct rounds *rounds)
{
    if (interrupt_signal() || rounds->turns == 0)
        return false;
    if (rounds_in_last_turn(rounds)) {
        rounds->done++;
        rounds->begun = 0;
    }
    if (rounds->done >= rounds->count)
        return false;
    const size_t turn = rounds->begun++;
    const size_t place = rounds->done % 2 == 0 ? turn : rounds->turns - 1 - turn;
    struct permutation shuffle;
    permutation_init(&shuffle, rounds->turns, derive_key(rounds->seed, rounds->done / 2));
    rounds->who = rounds->unshuffled ? place : (size_t)permutation_at(&shuffle, place);
    return true;
}
