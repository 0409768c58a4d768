/* One second of a watch: as a screen, as a line for a log, and as findings for --stream. */
#ifndef STRATA_PROBES_WATCH_LIVE_H
#define STRATA_PROBES_WATCH_LIVE_H

#include "probes/watch/report.h"

/* Fills a new result whose text fits 80 by 24. `hint` says how to end the watch. */
void live_screen(const struct analysis *analysis, const char *hint, struct result *live);

/* A new object, with all that the summary has but for processes and files. */
json_t *live_findings(const struct analysis *analysis);

void live_line(const struct analysis *analysis, bool with_heading, struct text *line);

#endif
