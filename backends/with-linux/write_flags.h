/* The RWF_ flags of a request, which pwritev2, libaio and io_uring all take. */
#ifndef STRATA_BACKENDS_WITH_LINUX_WRITE_FLAGS_H
#define STRATA_BACKENDS_WITH_LINUX_WRITE_FLAGS_H

#include <sys/uio.h>

#include "core/engine/backend.h"

static inline uint8_t descriptor_write_flags(const struct route *route,
                                             const struct request *request)
{
    enum { ATOMIC = 0x40 }; /* by number, since headers before Linux 6.11 do not name it */
    return request->op != OP_WRITE ? 0
                                   : (request->fua ? RWF_DSYNC : 0) | (route->atomic ? ATOMIC : 0);
}

#endif
