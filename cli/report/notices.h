/* A result's warnings and caveats as people read them: the like merged. */
#ifndef STRATA_CLI_REPORT_NOTICES_H
#define STRATA_CLI_REPORT_NOTICES_H

#include "core/result/result.h"

/*
 * A new array of {"code", "message"}. Warnings that differ only in their target become one, and
 * past `most` of one code the rest are only counted. SIZE_MAX leaves no figure out.
 */
json_t *merged_warnings(const struct result *result, size_t most);

/* The same of the checks that were left out, and do not bear on the verdict: "code" is the name. */
json_t *merged_caveats(const struct result *result);

/* Whether the error only repeats the closing sentence, for scripts to match on. */
bool error_repeats_verdict(const struct result *result, const json_t *error);

#endif
