/* Option tables. One table drives parsing, --help, the manual page and shell completion. */
#ifndef STRATA_CORE_BASE_OPTIONS_H
#define STRATA_CORE_BASE_OPTIONS_H

#include <stddef.h>

#include "core/base/error.h"

#define LIST_MAX 64
#define TEXT_LIST_MAX 256

struct number {
    bool given;
    uint64_t value;
};

struct number_list {
    size_t count; /* 0 if not given */
    uint64_t values[LIST_MAX];
};

struct text_list {
    size_t count;
    const char *values[TEXT_LIST_MAX];
};

/* Each type names the C type of the field that it sets. */
enum option_type {
    OPTION_FLAG,        /* bool */
    OPTION_SIZE,        /* struct number, bytes */
    OPTION_COUNT,       /* struct number */
    OPTION_TIME,        /* struct number, nanoseconds */
    OPTION_PERCENT,     /* struct number, parts per million */
    OPTION_CHOICE,      /* struct number, an index into choices */
    OPTION_SIZE_LIST,   /* struct number_list: 4K,64K and 512..1M */
    OPTION_COUNT_LIST,  /* struct number_list */
    OPTION_CHOICE_LIST, /* struct number_list of indexes */
    OPTION_TEXT,        /* const char * */
    OPTION_TEXT_LIST,   /* struct text_list: the option may be repeated */
    OPTION_OPERANDS,    /* struct number_list: its value is an operand, and this takes its index */
    OPTION_INPUT,       /* const char *: a file to read */
    OPTION_OUTPUT,      /* const char *: a file to write, which the guard vets before the run */
    OPTION_PARSED,      /* whatever its `parse` fills */
};

struct option_spec;
typedef bool option_parser(const struct option_spec *option, const char *text, void *field,
                           struct error *error);

/* A table ends with an entry that has no name. */
struct option_spec {
    const char *name; /* without the dashes */
    enum option_type type;
    size_t field;           /* offsetof, in the structure that the table fills */
    const char *value_name; /* N, T, FILE...; NULL for a flag */
    const char *help;       /* one sentence without its full stop, naming the default */
    uint64_t least;
    uint64_t most;                       /* 0: no limit */
    const char *(*choice)(size_t index); /* the words of a choice, then NULL */
    char letter;                         /* the short form, or 0 */
    uint32_t group;                      /* for tables of which a command takes a part */
    option_parser *parse;
};

/* Parses `value` (NULL for a flag) into the option's field of `settings`. */
bool option_set(const struct option_spec *option, void *settings, const char *value,
                struct error *error);

/* For a value that option_set has taken: says where that is not just what was typed. */
struct text;
void option_note_roundings(const struct option_spec *option, const char *value, struct text *notes);

/* In place of option_set, for OPTION_OPERANDS. */
bool option_mark_operand(const struct option_spec *option, void *settings, size_t index,
                         struct error *error);

bool option_parse_choice(const struct option_spec *option, const char *word, uint64_t *index,
                         struct error *error);

static inline uint64_t number_or(struct number number, uint64_t otherwise)
{
    return number.given ? number.value : otherwise;
}

#endif
