/* The options of `verify`, which are its run's state. */
#ifndef STRATA_PROBES_VERIFY_OPTIONS_H
#define STRATA_PROBES_VERIFY_OPTIONS_H

#include "probes/probe.h"

struct verify {
    struct number passes, pass, resume_write, resume_check, target_number, old_signature,
        max_errors;
    bool write_only, check_only, every_sector;
};

static inline struct number resume_offset(const struct verify *verify)
{
    return verify->resume_write.given ? verify->resume_write : verify->resume_check;
}

#endif
