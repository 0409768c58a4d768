/* The few untimed reads that go before a run. Each returns false only if one of them hangs. */
#ifndef STRATA_PROBES_RUN_SAMPLES_H
#define STRATA_PROBES_RUN_SAMPLES_H

#include "probes/run/run.h"

/* Wakes the spinning disks under the subject, so that a spin-up is neither timed nor a stall. */
bool spin_up(struct run *run, size_t subject, struct error *error);

/* Warns of reads that no medium serves, because nothing was ever written there. */
bool warn_if_sparse(struct run *run, size_t subject, struct error *error);

#endif
