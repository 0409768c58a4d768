#include "core/base/dialect.h"

#include <string.h>

static const struct spelling *dialect;

void dialect_choose(const struct spelling *spellings)
{
    dialect = spellings;
}

static void add_option(struct text *text, const char *name, size_t length)
{
    for (const struct spelling *each = dialect; each && each->name; each++) {
        if (strlen(each->name) == length && memcmp(each->name, name, length) == 0) {
            text_add(text, "%s", each->spelt);
            return;
        }
    }
    text_add(text, "--%.*s", (int)length, name);
}

void text_add_advice(struct text *text, const char *advice)
{
    for (const char *open, *close; (open = strchr(advice, '{')) && (close = strchr(open, '}'));
         advice = close + 1) {
        text_add_bytes(text, advice, (size_t)(open - advice));
        add_option(text, open + 1, (size_t)(close - open) - 1);
    }
    text_add(text, "%s", advice);
}
