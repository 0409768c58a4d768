/* The layers under a target, from its filesystem down to the PCI device (docs/devices.md). */
#ifndef STRATA_DRIVERS_STACK_H
#define STRATA_DRIVERS_STACK_H

#include "drivers/device.h"

/*
 * Describes a located target from sysfs: it opens no disk and needs no privilege, though only root
 * learns how the members of a device-mapper volume are faring.
 *
 * device->stack becomes a flat array in tree order. Each entry has "depth" (0 at the top), "kind"
 * (filesystem, dm, md, loop, partition, disk, driver or pci), "name", "summary" (a short line for
 * people) and scalar facts; what is unknown is left out. device->facts gains "slowdowns", an array
 * of sentences. The model and the controller's driver are set where they can be learnt.
 */
void stack_describe(struct target *target);

/* As stack_describe, but for the links and what lies under a loop device: those may be asleep. */
void stack_describe_briefly(struct target *target);

/* The stack as it is now, with the kernel's counts of errors. A new array; any thread may ask. */
json_t *stack_snapshot(const struct target *target);

/*
 * What happened between a stack and a later snapshot, as a new array of {"device", "message",
 * "lost"}. A loss is of a member or a path; those that name the device lost come first. Errors are
 * counted from the snapshot `counted`, which may be NULL.
 */
json_t *stack_changes(const json_t *before, const json_t *counted, const json_t *after);

/* The name of an array that has lost more members than it can spare, or NULL. */
const char *stack_failed_array(const json_t *stack);

#endif
