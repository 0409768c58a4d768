/* Bringing a result that an earlier release saved up to today's keys. */
#ifndef STRATA_CORE_RESULT_MIGRATE_H
#define STRATA_CORE_RESULT_MIGRATE_H

#include "core/result/result.h"

void result_migrate(struct result *result);

#endif
