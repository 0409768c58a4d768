/* The layers under a target, from its filesystem down to the PCI device (docs/devices.md). */
#ifndef STRATA_DRIVERS_STACK_H
#define STRATA_DRIVERS_STACK_H

#include "drivers/device.h"

/*
 * Describes a located target from sysfs alone: it opens no device and needs no privilege.
 *
 * device->stack becomes a flat array in tree order. Each entry has "depth" (0 at the top), "kind"
 * (filesystem, dm, md, loop, partition, disk, driver or pci), "name", "summary" (a short line for
 * people) and scalar facts; what is unknown is left out. device->facts gains "slowdowns", an array
 * of sentences. The model and the controller's driver are set where they can be learnt.
 */
void stack_describe(struct target *target);

/* As stack_describe, but for the links and what lies under a loop device: those may be asleep. */
void stack_describe_briefly(struct target *target);

#endif
