/* The claim on a disk that is not written, but would be hit by a reset. */
#ifndef STRATA_DRIVERS_OS_LINUX_CLAIM_H
#define STRATA_DRIVERS_OS_LINUX_CLAIM_H

#include "drivers/os/os.h"

/*
 * False if anything uses the disk, even only to read; the message is then a clause. `claimed` is
 * NULL if the disk is another path to one that is claimed already.
 */
bool claim_bystander(const char *node, const struct stat *identity, struct claim **claimed,
                     struct error *error);

#endif
