/* The commands behind failures of `raw` for which no reply failed: wrong data, and hangs. */
#ifndef STRATA_PROBES_SHARED_CHECKED_COMMANDS_H
#define STRATA_PROBES_SHARED_CHECKED_COMMANDS_H

#include "probes/shared/checked/load.h"

/* On the main thread, before the load: this asks the disk, which may later not answer. */
void commands_prepare(struct checked_load *load);

/* Fills in the incident's exchange, if the load goes through raw. */
void commands_spell(const struct checked_load *load, struct incident *incident);

#endif
