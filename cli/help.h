#ifndef STRATA_CLI_HELP_H
#define STRATA_CLI_HELP_H

#include "probes/probe.h"

void help_overview(struct text *out);
void help_command(const struct probe *command, struct text *out);
void help_version(struct text *out);

#endif
