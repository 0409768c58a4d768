/* What the parsers of a trace's lines share. */
#ifndef STRATA_PROBES_SHARED_TRACE_WORDS_H
#define STRATA_PROBES_SHARED_TRACE_WORDS_H

#include "probes/shared/trace/trace_line.h"

#define WORDS_LIMIT 16
#define TIME_LIMIT_NS (UINT64_C(1) << 62)

/* Up to 19 digits, which cannot overflow. Returns what follows them, or NULL if there are none. */
const char *read_digits(const char *text, uint64_t *number);
bool word_is_number(const char *word, uint64_t *number);
size_t line_split_words(char *line, char *words[WORDS_LIMIT]);
bool line_is_comment(const char *line);

/* As a spreadsheet may have saved them. In a heading, spaces and hyphens become underscores. */
size_t line_split_cells(char *line, char separator, char *cells[WORDS_LIMIT]);
size_t line_split_heading(char *line, char separator, char *cells[WORDS_LIMIT]);

/* Returns NULL, or what is wrong with the request. One that moves nothing is left out. */
const char *line_add_entry(struct parsed_line *parsed, enum operation op, uint64_t start_ns,
                           uint64_t offset, uint64_t length);

#endif
