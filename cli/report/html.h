/* Results as one HTML page that needs no script, no network and no other file. */
#ifndef STRATA_CLI_REPORT_HTML_H
#define STRATA_CLI_REPORT_HTML_H

#include "core/result/result.h"

/* `labels` are the results' file names, or NULL for a live run. Any JSON shape is tolerated. */
void report_html(const struct result *results, const char *const *labels, size_t count,
                 struct text *out);

#endif
