/*
 * The kernel counts every SCSI command that does not simply succeed, whoever sent it. These are
 * strata's own: rejected queries, and what `raw` reports in the disk's words. For any thread.
 */
#ifndef STRATA_DRIVERS_COMMANDS_OWN_ERRORS_H
#define STRATA_DRIVERS_COMMANDS_OWN_ERRORS_H

#include "drivers/commands/command.h"

/* `disk` is the whole disk's directory in sysfs. A reply that the kernel does not count is ignored.
 */
void own_error_note(const char *disk, const struct reply *reply);
void own_error_note_on(int descriptor, const struct reply *reply);

struct disk_activity {
    uint64_t errors, in_flight, requests;
};

/*
 * Around a helper program: what the kernel has counted for a disk's node since is that one's, if
 * the disk had no other work. If it had, a few are doubtful, and the rest are not strata's.
 */
struct disk_activity disk_activity_of(const char *node);
void own_errors_since(const char *node, struct disk_activity before);
void own_errors_between(const char *disk, struct disk_activity before, struct disk_activity after);

uint64_t own_errors(const char *disk);
uint64_t own_recovered_errors(const char *disk); /* those of them that the kernel also logs */
uint64_t own_doubtful_errors(const char *disk);  /* those that may be the disk's after all */

#endif
