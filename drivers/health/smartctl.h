/* smartctl, for the drives and the questions that strata does not reach itself. */
#ifndef STRATA_DRIVERS_HEALTH_SMARTCTL_H
#define STRATA_DRIVERS_HEALTH_SMARTCTL_H

#include "core/base/clock.h"
#include "drivers/commands/command.h"
#include "drivers/health/health.h"

#define SMARTCTL_LIMIT_BYTES (UINT64_C(1) << 20)
#define SMARTCTL_TIMEOUT_NS (60 * NS_PER_S)

/* The bits of its exit status that tell of the command, and not of the drive. */
enum { SMARTCTL_NOT_OPENED = 0x03, SMARTCTL_COMMAND_FAILED = 0x04 };

/*
 * Runs it with up to 8 options, which end with NULL. Returns its report, which the caller frees;
 * or NULL, and in `why` a clause such as "smartctl is not installed".
 */
json_t *smartctl_ask(const struct drive_address *drive, const char *const *options,
                     uint64_t timeout_ns, char why[DETAIL_BYTES]);

/* NULL if the text is no report of `smartctl --json`. */
json_t *smartctl_parse(const char *text, size_t length);

/* Follows a path such as "smart_status.passed". NULL, and NAN, where it leads nowhere. */
const json_t *smartctl_at(const json_t *report, const char *path);
double smartctl_number(const json_t *report, const char *path);

unsigned smartctl_status(const json_t *report);
const char *smartctl_complaint(const json_t *report); /* its first message, or "" */

/* smartctl_decode.c */

/* Adds all that a report says to `health`. */
void smartctl_decode(const json_t *report, struct health *health);

/* Asks a drive, and leaves it asleep unless told otherwise. False if smartctl gave no report. */
bool smartctl_read_health(const struct drive_address *drive, const struct health_query *query,
                          struct health *health, char why[DETAIL_BYTES]);

#endif
