#include "probes/fs/postmark/twister.h"

#define FAR_WORD 397

void twister_seed(struct twister *twister, uint32_t seed)
{
    for (uint32_t i = 0; i < TWISTER_WORDS; i++) {
        const uint32_t second = 69069 * seed + 1;
        twister->words[i] = (seed & 0xffff0000U) | second >> 16;
        seed = 69069 * second + 1;
    }
    twister->next = 0;
}

/* Each word is renewed just as it is needed, which gives what renewing all at once would. */
static uint32_t next_output(struct twister *twister)
{
    uint32_t *words = twister->words;
    const uint32_t at = twister->next;
    twister->next = (at + 1) % TWISTER_WORDS;
    const uint32_t joined = (words[at] & 0x80000000U) | (words[twister->next] & 0x7fffffffU);
    uint32_t value = words[(at + FAR_WORD) % TWISTER_WORDS] ^ joined >> 1;
    value ^= (joined & 1) * 0x9908b0dfU;
    words[at] = value;

    value ^= value >> 11;
    value ^= value << 7 & 0x9d2c5680U;
    value ^= value << 15 & 0xefc60000U;
    return value ^ value >> 18;
}

uint32_t twister_draw(struct twister *twister, uint32_t bound)
{
    return bound ? next_output(twister) % bound : 0;
}
