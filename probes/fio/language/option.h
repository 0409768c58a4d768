/* fio's job options: their names, and how each one's value is read into a job_spec. */
#ifndef STRATA_PROBES_FIO_LANGUAGE_OPTION_H
#define STRATA_PROBES_FIO_LANGUAGE_OPTION_H

#include "core/base/text.h"
#include "probes/fio/language/number.h"
#include "probes/fio/language/spec.h"

/* Memory that lives as long as the specs that point into it. Start from {0}. */
struct pool {
    void **blocks;
    size_t count;
};

void *pool_keep(struct pool *pool, void *block) __attribute__((returns_nonnull));
void pool_free(struct pool *pool);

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
    struct pool *pool;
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

/* `value` may be NULL. */
bool job_option_set(const struct job_option *option, struct job_spec *spec, const char *value,
                    struct pool *pool, struct error *error);

/* values.c: readers of plain values, each named for its field. */
value_reader read_flag, read_opposite_flag, read_whole, read_optional, read_text, read_choice,
    read_amount, read_bounds, read_percentage, read_each_whole, read_each_bounds;

/* For other readers. Each of them fails with what the option takes. */
bool refuse_value(const struct assignment *to, const char *expected);
bool take_whole(const struct assignment *to, const char *text, uint64_t *value);
bool take_amount(const struct assignment *to, char *text, struct amount *amount);
bool take_choice(const struct assignment *to, const char *word, const struct choice *choices,
                 uint64_t *value);

/* Cuts "a,b" into a text for each direction: the last goes on to the rest, and "" is NULL. */
bool take_directions(const struct assignment *to, char *text, char *parts[DIRECTIONS]);

/* compound.c: readers of values with a syntax of their own. */
value_reader read_access, read_write_mix, read_size_split, read_distribution, read_file_service,
    read_pattern, read_steady_rule, read_percentiles, read_cpus, read_filename;

/* Of a list such as a:b\:c. list_take adds its item `wanted` to `out`. Both count its items. */
uint32_t list_take(const char *list, uint32_t wanted, struct text *out);
uint32_t list_count(const char *list); /* takes NULL */

#endif
