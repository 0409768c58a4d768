#include "probes/stress/load_phase.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

#define PHASE_NS (200 * NS_PER_MS) /* a burst, and perhaps a lull after it */
#define SHORT_LULL_NS (40 * NS_PER_MS)
#define LONG_LULL_EVERY 100 /* phases; long enough for a link or a drive to doze off */
#define LONG_LULL_PHASES 5
#define SMALL_SECTORS 16

struct load_phase load_phase_at(uint64_t seed, uint64_t elapsed_ns, uint32_t slots)
{
    static const uint32_t read_percents[] = {20, 50, 65, 90}, flush_rates[] = {0, 1, 4, 30};
    const uint64_t number = elapsed_ns / PHASE_NS;
    const uint64_t dice = derive_key(seed, number);
    const bool shallow = (dice & 7) == 0, pauses = dice >> 3 & 1;
    struct load_phase phase = {
        .in_flight = shallow ? 1 + (uint32_t)(dice >> 8 & 3) : slots,
        .read_percent = read_percents[dice >> 10 & 3],
        .flushes_per_mille = flush_rates[dice >> 12 & 3],
        .small = (dice >> 14 & 3) == 0,
    };
    const uint64_t lull_ns = pauses ? (dice >> 32) % SHORT_LULL_NS : 0;
    if (elapsed_ns % PHASE_NS >= PHASE_NS - lull_ns ||
        number % LONG_LULL_EVERY >= LONG_LULL_EVERY - LONG_LULL_PHASES)
        phase.in_flight = 0;
    return phase;
}

enum operation load_phase_pick_op(const struct load_phase *phase, struct random *random)
{
    if (random_below(random, 1000) < phase->flushes_per_mille)
        return OP_FLUSH;
    return random_below(random, 100) < phase->read_percent ? OP_READ : OP_WRITE;
}

uint32_t load_phase_pick_sectors(const struct load_phase *phase, struct random *random,
                                 uint32_t limit, uint32_t most)
{
    if (phase->small)
        most = (uint32_t)min_u64(most, SMALL_SECTORS);
    if (limit > 1 && limit < most && random_below(random, 16) == 0)
        return limit - 1 + (uint32_t)random_below(random, 3);
    const uint32_t magnitudes = 33 - (uint32_t)__builtin_clz(most);
    const uint64_t ceiling = min_u64(most, UINT64_C(1) << random_below(random, magnitudes));
    return (uint32_t)(ceiling - random_below(random, (ceiling + 1) / 2));
}
