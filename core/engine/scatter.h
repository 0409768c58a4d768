/*
 * A transfer whose memory is in pieces. They lie in the request's buffer in reverse order, so that
 * they take no more room, and yet no driver can join two of them.
 */
#ifndef STRATA_CORE_ENGINE_SCATTER_H
#define STRATA_CORE_ENGINE_SCATTER_H

#include <sys/uio.h>

#include "core/engine/backend.h"

#define PIECES_LIMIT 1024 /* IOV_MAX */

struct scatter {
    uint32_t pieces;       /* at most one for each grain */
    uint32_t grain_bytes;  /* of which each piece is a multiple */
    struct iovec *vectors; /* room for them all */
};

/* Sets the vectors to what is left from request->moved on, and returns their number. */
int scatter_vectors(const struct request *request);

/* Copies the whole of the request's data into its pieces, and out of them. */
void scatter_spread(const struct request *request, const uint8_t *from);
void scatter_gather(const struct request *request, uint8_t *to);

#endif
