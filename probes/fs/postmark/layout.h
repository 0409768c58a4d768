/* PostMark's own reports, with exact bytes and times finer than its whole seconds. */
#ifndef STRATA_PROBES_FS_POSTMARK_LAYOUT_H
#define STRATA_PROBES_FS_POSTMARK_LAYOUT_H

#include "probes/fs/postmark/sequence.h"

/* Each adds whole lines. */
void layout_verbose(struct text *out, const struct postmark_counts *counts,
                    const double seconds[STAGES]);
void layout_terse(struct text *out, const struct postmark_counts *counts,
                  const double seconds[STAGES]);
void layout_settings(struct text *out, const struct postmark_settings *settings);
void layout_help(struct text *out);

#endif
