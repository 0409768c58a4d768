#include "drivers/map/dm_words.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"

void dm_words_read(const char *sysfs, enum dm_question question, struct dm_words *words)
{
    struct dm_lines lines;
    const bool one = dm_query(sysfs, question, &lines) && lines.count == 1;
    text_format(words->type, sizeof words->type, "%s", one ? lines.at->type : "");
    words->text = must_copy(one ? lines.at->parameters : "");
    words->count = 0;
    dm_lines_free(&lines);
    char *rest = NULL;
    for (const char *word = strtok_r(words->text, " ", &rest);
         word && words->count < DM_WORDS_LIMIT; word = strtok_r(NULL, " ", &rest))
        words->at[words->count++] = word;
}

void dm_words_free(struct dm_words *words)
{
    free(words->text);
}

const char *dm_word(const struct dm_words *words, size_t index)
{
    return index < words->count ? words->at[index] : "";
}
