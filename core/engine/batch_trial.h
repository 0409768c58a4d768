/*
 * How many requests to hand the kernel in one call. Few keep an idle device from waiting, and many
 * save calls, which a virtual disk makes dear. No rule suits every host, so the warm-up tries some.
 */
#ifndef STRATA_CORE_ENGINE_BATCH_TRIAL_H
#define STRATA_CORE_ENGINE_BATCH_TRIAL_H

#include "core/engine/io_loop.h"
#include "core/engine/workload.h"

bool job_tries_batches(const struct job *job);

/* Runs the loop until the deadline of `limits`, and leaves the best size in its channel's route. */
bool try_batches(struct io_loop *loop, struct generator *generator, const struct run_limits *limits,
                 struct error *error);

#endif
