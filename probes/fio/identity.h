/* A job's options as a measurement's "workload" holds them, so that two jobs can be told apart. */
#ifndef STRATA_PROBES_FIO_IDENTITY_H
#define STRATA_PROBES_FIO_IDENTITY_H

#include "core/result/json.h"
#include "probes/fio/language/spec.h"

/* A new object: `rw`, and each option that shapes the load and is not at its default. */
json_t *spec_identity(const struct job_spec *spec);

#endif
