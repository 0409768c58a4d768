/* The kernel's functions, by address. */
#ifndef STRATA_DRIVERS_SAMPLING_SYMBOLS_H
#define STRATA_DRIVERS_SAMPLING_SYMBOLS_H

#include "core/base/text.h"

struct symbol {
    uint64_t address;
    uint32_t name, module; /* offsets in `names`; the module of what is built in is "" */
};

struct symbols {
    size_t count;
    struct symbol *at; /* by rising address */
    struct text names;
};

/* From /proc/kallsyms. There are none if it is missing, or hides the addresses. */
void symbols_load(struct symbols *symbols);
void symbols_free(struct symbols *symbols);

const struct symbol *symbol_at(const struct symbols *symbols, uint64_t address); /* or NULL */

#endif
