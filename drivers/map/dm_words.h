/* The status or table of a device-mapper volume of one line, word by word. */
#ifndef STRATA_DRIVERS_MAP_DM_WORDS_H
#define STRATA_DRIVERS_MAP_DM_WORDS_H

#include "drivers/map/dm_query.h"

#define DM_WORDS_LIMIT 600 /* dm-raid has up to 253 members, of two devices each */

struct dm_words {
    char type[32];
    char *text; /* holds the words */
    size_t count;
    const char *at[DM_WORDS_LIMIT];
};

/* No type and no words if the volume cannot be asked, or has several lines. */
void dm_words_read(const char *sysfs, enum dm_question question, struct dm_words *words);
void dm_words_free(struct dm_words *words);

const char *dm_word(const struct dm_words *words, size_t index); /* "" past the end */

#endif
