/*
 * Finding lost overwrites. A stamp's generation names the job and the pass that wrote it, and a job
 * whose file a later one checks leaves a trail of what it wrote. A stamp that is older than the
 * trail says is then a write that was lost.
 */
#ifndef STRATA_PROBES_FIO_SOURCE_TRAIL_H
#define STRATA_PROBES_FIO_SOURCE_TRAIL_H

#include "probes/fio/source/source.h"

/* Gives each job its first generation, and trails to the extents that need them. */
void trails_prepare(struct job_run *runs, uint32_t count, struct arena *arena);

void trail_note_write(const struct job_run *writer, const struct extent *extent, struct span span);

/*
 * Of data that is intact: whether a sector is older than a write of a job that had ended when
 * `reader` began or, with `own`, than the reader's latest. If so, `*at` is its offset.
 */
bool trails_show_loss(const struct job_run *reader, const struct extent *extent, bool own,
                      const uint8_t *buffer, struct span span, uint64_t *at);

#endif
