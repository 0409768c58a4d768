/* For commands whose answer does not hang on the scratch file's having one size everywhere. */
#ifndef STRATA_PROBES_SHARED_SCRATCH_SIZE_H
#define STRATA_PROBES_SHARED_SCRATCH_SIZE_H

#include "probes/run/run.h"

/* For `plan`, before it opens a directory: sets --size by the room there, unless that is given. */
void choose_scratch_size(struct run *run, uint64_t most_bytes);

#endif
