/* The measurements of all results on a page, to be grouped and named by what sets them apart. */
#ifndef STRATA_CLI_REPORT_HTML_SAMPLES_H
#define STRATA_CLI_REPORT_HTML_SAMPLES_H

#include "cli/report/html/markup.h"
#include "core/result/workload_id.h"

/* A new array of the samples whose measurement `wanted` accepts. */
json_t *samples_gather(const struct html_page *page, bool (*wanted)(const json_t *measurement));

const json_t *sample_measurement(const json_t *sample);
const json_t *sample_events(const json_t *sample); /* all of its result's */

/* Counts the page's targets through all its results: the same target has the same style. */
size_t sample_style(const json_t *sample);

/* A new array of arrays of the samples that agree in `traits`, in order of first appearance. */
json_t *samples_group(const json_t *samples, uint32_t traits);

/* The traits in which the samples are not all alike. */
uint32_t samples_differences(const json_t *samples);

/* Add "seek, read, 4 KiB, depth 32" and " (cached, noisy)", not escaped. */
void sample_describe(const json_t *sample, uint32_t traits, struct text *phrase);
void sample_add_flags(const json_t *sample, struct text *phrase);

/* sample_describe, escaped, between two pieces of markup. */
void sample_caption(struct text *out, const char *open, const json_t *sample, uint32_t traits,
                    const char *close);

#endif
