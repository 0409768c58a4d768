/* The write guard: the only way to a writable descriptor or a command that writes. */
#ifndef STRATA_DRIVERS_GUARD_H
#define STRATA_DRIVERS_GUARD_H

#include "drivers/device.h"

struct permission {
    bool destroy;            /* --destroy */
    bool force;              /* --force */
    bool dry_run;            /* make every check, but open nothing for writing */
    uint64_t offset, length; /* all that may be written */
};

/*
 * Consent to write to an attached target, or NULL with the reason. It holds an exclusive claim
 * until it is released. A scratch file is strata's own, and needs no permission.
 */
struct consent *guard_grant(const struct target *target, const struct permission *permission,
                            struct error *error);
void guard_release(struct consent *consent); /* takes NULL */

const struct descriptors *consent_descriptors(const struct consent *consent);

/* Further descriptors, for the caller to close. `flags` may be O_SYNC or O_DSYNC. */
bool consent_reopen(const struct consent *consent, int flags, struct descriptors *descriptors,
                    struct error *error);

/* Whether these bytes of this target may be written. False for a NULL consent. */
bool consent_covers(const struct consent *consent, const struct target *target, uint64_t offset,
                    uint64_t length);

/* Refuses as a place for output a disk, a file in use as one, or any of `inputs` by any name. */
bool guard_check_output(const char *path, char *const *inputs, size_t input_count,
                        struct error *error);

#endif
