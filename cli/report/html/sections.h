/* The parts of the page, in their order. Each adds nothing if the results hold nothing for it. */
#ifndef STRATA_CLI_REPORT_HTML_SECTIONS_H
#define STRATA_CLI_REPORT_HTML_SECTIONS_H

#include "cli/report/html/markup.h"

void html_style(struct text *out);

/* Series, stacks and maps, each with the notes that follow it. Like views share a figure. */
void html_figures(const struct html_page *page);
bool html_is_figure(const json_t *view);
const char *html_heading_of(const json_t *view); /* the target whose views it opens; or NULL */
void html_map(const json_t *map, struct text *out);
void html_heat(const json_t *heat, struct text *out);

/* Drawn from the measurements. */
void html_latency_by_depth(const struct html_page *page);
void html_latency_distribution(const struct html_page *page);
void html_timelines(const struct html_page *page);

/* Each target's events along the run, and all of them in a table. */
void html_events(const struct html_page *page);

/* Marks those that fell within a measurement on a chart of its time. */
struct chart;
void html_mark_events(const json_t *events, const json_t *measurement, struct chart *chart);

/* The views that go with the verdict. */
void html_lead_views(const struct html_page *page, size_t result);

/* The other views that are no figures, and the classic lines. */
void html_tables(const struct html_page *page, size_t result);

/* The targets with their stacks, the host and the command line. */
void html_record(const struct html_page *page, size_t result);

#endif
