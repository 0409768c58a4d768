/* What tells one measurement's workload from another's, and the words for it. */
#ifndef STRATA_CORE_RESULT_WORKLOAD_ID_H
#define STRATA_CORE_RESULT_WORKLOAD_ID_H

#include "core/base/text.h"
#include "core/result/measurement.h"

/* In the order of the table in workload_id.c, which is the order in which they are said. */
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
    TRAIT_OPTIONS = 1 << 9, /* all else that shapes the load */
};
#define TRAITS_ALL (2U * TRAIT_OPTIONS - 1)
#define TRAITS_SUBJECT (TRAIT_RESULT | TRAIT_TARGET)
#define TRAITS_WORKLOAD (TRAITS_ALL & ~(uint32_t)TRAITS_SUBJECT)
#define TRAITS_KEY (TRAITS_WORKLOAD & ~(uint32_t)TRAIT_OPTIONS) /* names a row of `compare` */

/* Everything is borrowed. What a measurement lacks is NULL, "" or not above 0. */
struct workload_id {
    const char *result, *target, *name, *backend, *op, *variant;
    double record_bytes, depth, threads;
    json_t *options; /* its "workload". If that is marked "partial", what it lacks is not known */
};

struct workload_id workload_id_of(const struct measurement *measurement); /* without options */
struct workload_id workload_id_of_saved(const json_t *measurement);

/*
 * The traits in which two differ. Unless `listed` is NULL, each option that differs is put there
 * as [a's value, b's value]. So are limits such as --time, though they make no other workload.
 */
uint32_t workloads_differ(const struct workload_id *a, const struct workload_id *b, json_t *listed);

#define TRANSFER_BYTES (64 * KIB) /* from here on, people think in bytes and not in requests */

/* The bytes of a request, if its rate is best shown in bytes a second; else 0. */
static inline double shown_bytes_of(const struct workload_id *id)
{
    return id->record_bytes >= TRANSFER_BYTES ? id->record_bytes : 0;
}

/* Requests a second, as a table cell in that unit. */
json_t *rate_cell(double iops, double shown_bytes);

enum wording {
    WORDING_CAPTION, /* "seek, io_uring, read, 4 KiB, depth 32" */
    WORDING_EXACT,   /* "seek io_uring read 4K depth 32 threads 1", which scripts match on */
    WORDING_BRIEF,   /* "seek io_uring 4K q32" */
    WORDING_ROW,     /* "seek io_uring read 4 KiB x32 1 thread" */
    WORDING_PROSE,   /* "random reads of 4 KiB at depth 32", given such a name and op */
    WORDINGS
};

/* Adds the words for `which` of the traits. */
void workload_describe(const struct workload_id *id, uint32_t which, enum wording wording,
                       struct text *out);

/* For an option, or any other setting whose key ends in its unit: its name, and its value. */
void setting_add_name(struct text *out, const char *key);
void setting_add_value(struct text *out, const char *key, const json_t *value);

#endif
