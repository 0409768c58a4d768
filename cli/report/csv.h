/* Results as CSV (RFC 4180): one row for each measurement, in bytes and nanoseconds. */
#ifndef STRATA_CLI_REPORT_CSV_H
#define STRATA_CLI_REPORT_CSV_H

#include "core/result/result.h"

/* `labels` are the results' file names, or NULL for a live run. Any JSON shape is tolerated. */
void report_csv(const struct result *results, const char *const *labels, size_t count,
                struct text *out);

#endif
