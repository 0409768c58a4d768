/* The settings of the whole kernel that bear on the speed of I/O: the result's host.settings. */
#ifndef STRATA_DRIVERS_OS_LINUX_KERNEL_SETTINGS_H
#define STRATA_DRIVERS_OS_LINUX_KERNEL_SETTINGS_H

#include "core/result/json.h"

json_t *kernel_settings(void); /* text, by name */

#endif
