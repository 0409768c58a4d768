/* FreeBSD's account of its storage, the sysctl kern.geom.confxml. */
#ifndef STRATA_DRIVERS_OS_PORTABLE_GEOM_H
#define STRATA_DRIVERS_OS_PORTABLE_GEOM_H

#include "drivers/os/portable/volumes.h"

/* Adds every provider, with whoever has it open. False if the account is cut short or unsound. */
bool geom_read(const char *xml, struct volumes *volumes);

#endif
