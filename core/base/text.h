/* Building strings, and making foreign bytes fit to be shown. */
#ifndef STRATA_CORE_BASE_TEXT_H
#define STRATA_CORE_BASE_TEXT_H

#include <stdarg.h>
#include <stddef.h>

#include "core/base/error.h"

/* A growing string. Start from {0}; read it with text_string. */
struct text {
    char *bytes;
    size_t length;
    size_t capacity;
};

void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_list(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
const char *text_string(const struct text *text);
void text_free(struct text *text);

/* For a text that is a list: adds a comma first, unless it is empty. */
void text_add_item(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds `foreign` with every byte that is not valid UTF-8 written as \xNN. */
void text_add_utf8(struct text *text, const char *foreign);

/* As text_add_utf8, and control characters (newline, escape, C1, bidi) are written out too. */
void text_add_printable(struct text *text, const char *foreign);

/* Terminal columns of valid UTF-8. */
size_t text_width(const char *utf8);

/* snprintf into a fixed buffer. False if the text was cut. */
bool text_format(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_is_among(const char *text, const char *const *words); /* which end with NULL */

/* Cuts white space from both ends, in place. Returns the new start. */
char *text_trim(char *text);

/* Finds the candidate nearest to a mistyped word: offer each, then read `best` (NULL if none). */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
