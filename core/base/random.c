#include "core/base/random.h"

#include <time.h>
#include <unistd.h>

uint64_t random_below(struct random *random, uint64_t bound)
{
    /* The lowest 2^64 mod bound outputs would favour small answers. */
    const uint64_t unfair = (0 - bound) % bound;
    uint64_t value = random_next(random);
    while (value < unfair)
        value = random_next(random);
    return value % bound;
}

double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

/* It must differ between runs, not be secret; and the entropy pool may block in a rescue shell. */
uint64_t random_fresh_seed(void)
{
    static _Thread_local uint64_t calls;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t moment = derive_key((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);
    return derive_key(derive_key(moment, (uint64_t)getpid()), calls++);
}

void permutation_init(struct permutation *permutation, uint64_t count, uint64_t key)
{
    const uint32_t bits = count > 1 ? 64 - (uint32_t)__builtin_clzll(count - 1) : 1;
    *permutation = (struct permutation){
        .count = count,
        .mask = UINT64_MAX >> (64 - bits),
        .shift = (bits + 1) / 2,
        .keys = {derive_key(key, 0), derive_key(key, 1), derive_key(key, 2)},
    };
}
