/* A result for people. It sees only the document, so a saved result reads as its run did. */
#ifndef STRATA_CLI_REPORT_TEXT_H
#define STRATA_CLI_REPORT_TEXT_H

#include "cli/report/page.h"
#include "core/result/result.h"

/* Targets, views, caveats and warnings go to `out`; errors to `err`. */
void report_evidence(const struct result *result, const struct page *out, const struct page *err);

/* The summary, which is to come after all of that. */
void report_answer(const struct result *result, const struct page *out);

/* One after the other. */
void report_text(const struct result *result, const struct page *out, const struct page *err);

/* Warnings and errors alone, for when stdout is taken. */
void report_notices(const struct result *result, const struct page *err);

#endif
