/* The write guard: the only way to a writable descriptor or a command that writes. */
#ifndef STRATA_DRIVERS_GUARD_GUARD_H
#define STRATA_DRIVERS_GUARD_GUARD_H

#include "drivers/target/device.h"

struct permission {
    bool destroy;            /* --destroy */
    bool force;              /* --force */
    bool dry_run;            /* make every check, but open nothing for writing */
    uint64_t offset, length; /* all that may be written */

    /* From guard_signature_of: one that passes, as it was forced by the run that is carried on. */
    uint64_t old_signature;
};

/* A short digest of the signature that an attached target holds, or 0 if it surely holds none. */
uint64_t guard_signature_of(const struct target *target);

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

/*
 * Every file that strata will write for the user comes here first, with its `purpose` ("--log").
 * Refuses a disk, a file in use as one, and by any name an input or another purpose's output.
 */
bool guard_check_output(const char *path, const char *purpose, struct error *error);

#endif
