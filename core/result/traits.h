/* What tells one measurement from another, and the words for it. */
#ifndef STRATA_CORE_RESULT_TRAITS_H
#define STRATA_CORE_RESULT_TRAITS_H

#include "core/base/text.h"
#include "core/result/json.h"

/* In the order of the table in traits.c, which is the order in which they are said. */
enum trait {
    TRAIT_RESULT = 1 << 0,
    TRAIT_TARGET = 1 << 1,
    TRAIT_NAME = 1 << 2,
    TRAIT_BACKEND = 1 << 3,
    TRAIT_OP = 1 << 4,
    TRAIT_RECORD = 1 << 5,
    TRAIT_DEPTH = 1 << 6,
    TRAIT_THREADS = 1 << 7,
    TRAIT_VARIANT = 1 << 8,
};
#define TRAIT_COUNT 9
#define TRAITS_ALL ((1U << TRAIT_COUNT) - 1)
#define TRAITS_SUBJECT (TRAIT_RESULT | TRAIT_TARGET)
#define TRAITS_WORKLOAD (TRAITS_ALL & ~(uint32_t)TRAITS_SUBJECT)

/* What a measurement lacks is NULL, "" or not above 0. */
struct traits {
    const char *result, *target, *name, *backend, *op, *variant;
    double record_bytes, depth, threads;
};

/* The workload of a saved measurement. The texts are borrowed from it. */
struct traits traits_of_saved(const json_t *measurement);

enum wording {
    WORDING_CAPTION, /* "seek, io_uring, read, 4 KiB, depth 32" */
    WORDING_EXACT,   /* "seek io_uring read 4K depth 32 threads 1", which scripts match on */
    WORDING_BRIEF,   /* "seek io_uring 4K q32" */
};

/* Adds the words for `which` of the traits. */
void traits_describe(const struct traits *traits, uint32_t which, enum wording wording,
                     struct text *out);

#endif
