/* The engine's front door. */
#ifndef STRATA_CORE_ENGINE_MEASURE_H
#define STRATA_CORE_ENGINE_MEASURE_H

#include "core/engine/quality_flags.h"

/*
 * Runs the jobs side by side and fills one measurement for each. A failure or a hang stops them
 * all; then, as after an interrupt, they hold what was measured until that moment. Work that must
 * fail apart calls this from threads of its own, each with its own copy of the context.
 */
bool measure(const struct run_context *context, const struct job *jobs, size_t count,
             struct measurement *measurements, struct error *error);

/* Says in a measurement what the job is. measure does this itself. */
void measurement_label(struct measurement *measurement, const struct job *job);

#endif
