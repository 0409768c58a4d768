/* Reading a saved result back (docs/reference.md). */
#ifndef STRATA_CORE_RESULT_LOAD_H
#define STRATA_CORE_RESULT_LOAD_H

#include "core/base/units.h"
#include "core/result/result.h"

#define RESULT_LIMIT_BYTES (64 * MIB)

/*
 * Fills `result`, for result_free; on failure it holds nothing. "-" is standard input.
 * The top-level members are all there and of the right type, and so are the elements of their
 * arrays. Anything deeper may be missing or of any type: read it through json.h.
 */
bool result_load(const char *path, struct result *result, struct error *error);

/*
 * As result_load, but arrays and objects under the keys in `unwanted`, which ends with NULL, may
 * come back as null, unchecked. Parsing is what loading costs, and most of a result is detail.
 */
bool result_skim(const char *path, const char *const *unwanted, struct result *result,
                 struct error *error);

/* The same from memory. `name` is for errors, and `unwanted` may be NULL. */
bool result_parse(const struct text *content, const char *name, const char *const *unwanted,
                  struct result *result, struct error *error);

#endif
