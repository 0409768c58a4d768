/* PostMark's settings, as `set` and the options change them. */
#ifndef STRATA_PROBES_FS_POSTMARK_SETTINGS_H
#define STRATA_PROBES_FS_POSTMARK_SETTINGS_H

#include "core/base/text.h"

#define LOCATIONS_LIMIT 16
#define BIAS_OFF (-1)

struct location {
    const char *path;
    uint32_t weight;
};

struct postmark_settings {
    uint32_t low_bytes, high_bytes;
    uint32_t number, transactions, seed, subdirectories;
    uint32_t read_bytes, write_bytes; /* of each call */
    int32_t read_bias, create_bias;   /* in tenths, or BIAS_OFF */
    bool buffering, terse;
    size_t location_count; /* 0: the current directory */
    struct location locations[LOCATIONS_LIMIT];
};

extern const struct postmark_settings postmark_defaults;

/* Applies what follows `set`. It cuts up `words`, and locations go on pointing into them. */
bool postmark_set(struct postmark_settings *settings, char *words, struct error *error);

/* Cuts the first word off `*rest`. "" if there is none. */
char *take_word(char **rest);

/* Trims a name, and takes off any quotes around it. */
char *unquote(char *name);

/* Refuses a word that is not known, and names the nearest one that is. Returns false. */
bool fail_unknown(struct error *error, const char *what, const struct suggestion *suggestion,
                  const char *advice);

#endif
