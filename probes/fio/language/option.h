/* fio's job options: their names, and how each one's value is read into a job_spec. */
#ifndef STRATA_PROBES_FIO_LANGUAGE_OPTION_H
#define STRATA_PROBES_FIO_LANGUAGE_OPTION_H

#include "core/base/arena.h"
#include "probes/fio/language/number.h"
#include "probes/fio/language/spec.h"

struct choice {
    const char *word;
    uint64_t value;
};

struct job_option;

/* A value on its way into a spec. */
struct assignment {
    const struct job_option *option;
    struct job_spec *spec;
    void *field;
    char *text; /* a copy, free to be cut up; NULL if the option stands alone */
    struct arena *arena;
    struct error *error;
};

typedef bool value_reader(const struct assignment *to);

struct job_option {
    const char *names; /* fio's own, then its aliases, with spaces between */
    value_reader *read;
    size_t field;
    uint64_t least, most; /* most 0: the largest offset */
    uint64_t unit_ns;     /* of a time that names none */
    const struct choice *choices;
    bool alone; /* needs no value */
};

/*
 * By name, alias or unambiguous abbreviation, in either case. If it is none that strata supports,
 * `error` says whether it is fio's, and what was perhaps meant.
 */
const struct job_option *job_option_named(const char *name, struct error *error);

const struct job_option *job_option_at(size_t index); /* NULL past the last */
bool job_option_is(const struct job_option *option, const char *name);
bool job_option_is_a_name(const struct job_option *option); /* whose text is taken as it is */

/* `value` may be NULL. */
bool job_option_set(const struct job_option *option, struct job_spec *spec, const char *value,
                    struct arena *arena, struct error *error);

/* values.c: readers of plain values, each named for its field. */
value_reader read_flag, read_opposite_flag, read_whole, read_optional, read_text, read_choice,
    read_quantity, read_bounds, read_percentage, read_each_whole, read_each_bounds, read_niceness;

/* For other readers. Each of them fails with what the option takes. */
bool refuse_value(const struct assignment *to, const char *expected);
bool take_whole(const struct assignment *to, const char *text, uint64_t *value);
bool take_choice(const struct assignment *to, const char *word, const struct choice *choices,
                 uint64_t *value);

/* Cuts "a,b" into a text for each direction: the last goes on to the rest, and "" is NULL. */
bool take_directions(const struct assignment *to, char *text, char *parts[DIRECTIONS]);

/* compound.c */
value_reader read_access, read_write_mix, read_error_lists, read_steady_rule, read_percentiles,
    read_cpus, read_cpu_mask;

value_reader read_size_split, read_distribution, read_file_service; /* shares.c */
value_reader read_pattern;                                          /* byte_pattern.c */
value_reader read_filename, read_directories;                       /* file_lists.c */

#endif
