/*
 * Counting lines and words as wc does in the C locale. White space ends a word and a printable
 * character starts one; any other byte does neither.
 */
#ifndef STRATA_PROBES_FS_WORDS_H
#define STRATA_PROBES_FS_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start each file from {0}. */
struct word_count {
    uint64_t lines, words, bytes;
    bool in_word;
};

void words_count(struct word_count *count, const uint8_t *bytes, size_t length);

#endif
