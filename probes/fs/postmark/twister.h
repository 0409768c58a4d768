/* MT19937 as it was seeded in 1999. PostMark's published counts depend on every output. */
#ifndef STRATA_PROBES_FS_POSTMARK_TWISTER_H
#define STRATA_PROBES_FS_POSTMARK_TWISTER_H

#include <stdint.h>

#define TWISTER_WORDS 624

struct twister {
    uint32_t words[TWISTER_WORDS];
    uint32_t next;
};

void twister_seed(struct twister *twister, uint32_t seed);

/* The next output modulo `bound`. A bound of 0 gives 0 and uses no output. */
uint32_t twister_draw(struct twister *twister, uint32_t bound);

#endif
