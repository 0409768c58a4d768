/* Warning of reads that no medium serves, because nothing was ever written there. */
#ifndef STRATA_PROBES_SPARSE_H
#define STRATA_PROBES_SPARSE_H

#include "probes/run.h"

/* Asks the subject, or else reads a few samples of it. False only if one of those hangs. */
bool warn_if_sparse(struct run *run, size_t subject, struct error *error);

#endif
