/* A device's names, from its directory in sysfs, for the guard, which builds no graph. */
#ifndef STRATA_DRIVERS_GRAPH_NAMES_H
#define STRATA_DRIVERS_GRAPH_NAMES_H

#include "drivers/graph/graph.h"

/* "vg/lv" for an LVM volume, and otherwise device-mapper's own name. False, and "", for no such. */
bool mapped_name(const char *sysfs, char name[LABEL_BYTES]);

/* As the kernel remembers it of a SCSI, ATA or NVMe disk; otherwise "". No disk is asked. */
void disk_read_serial(const char *disk, char *serial, size_t size);

#endif
