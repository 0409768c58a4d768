/*
 * How advice spells options. Shared code names one in braces, "lower {depth}" or "use {backend
 * direct}", and a command with a language of its own says what those are called there.
 */
#ifndef STRATA_CORE_BASE_DIALECT_H
#define STRATA_CORE_BASE_DIALECT_H

#include "core/base/text.h"

struct spelling {
    const char *name, *spelt;
};

/* For the rest of the process; before any thread starts. The table ends with no name. */
void dialect_choose(const struct spelling *spellings);

/* Adds `advice`, a literal. A name that the dialect lacks is spelt with two dashes. */
void text_add_advice(struct text *text, const char *advice);

#endif
