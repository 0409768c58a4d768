/* An action: one request or reset of a checked load, with all that is needed to make it again. */
#ifndef STRATA_PROBES_SHARED_CHECKED_ACTION_H
#define STRATA_PROBES_SHARED_CHECKED_ACTION_H

#include "core/engine/backend.h"
#include "drivers/os/reset.h"

#define PAGE_BYTES 4096

struct load_action {
    uint64_t offset;
    uint64_t turn;      /* actions begin in this order */
    uint64_t last_turn; /* of the last that may begin before this one has ended */
    uint32_t length;
    uint32_t buffer_offset; /* how far into a page its memory begins */
    uint32_t pieces;        /* of its memory; 0 is as 1 */
    enum operation op;      /* OP_PING for a reset */
    enum reset_kind reset;
    bool fua;
};

/* What a load may have beside plain reads, writes and flushes. */
enum extra { EXTRA_FUA, EXTRA_ZERO, EXTRA_DISCARD, EXTRA_SCATTER, EXTRA_COUNT };

const char *extra_name(enum extra extra);  /* as in --op */
const char *extra_words(enum extra extra); /* "FUA writes" */
bool action_has(const struct load_action *action, enum extra extra);

/* Whether the backend can send it, and without the page cache getting in the way. */
bool route_carries(const struct route *route, enum extra extra);

const char *action_name(const struct load_action *action); /* "write", "device-reset" */

/* Adds what sets it apart, such as " FUA buffer+512 12 pieces"; nothing if it is plain. */
void action_add_manner(const struct load_action *action, struct text *out);

/* The most that a driver can be given for its memory: each page and each piece may begin one. */
uint32_t action_segments(const struct load_action *action);

static inline uint64_t action_end(const struct load_action *action)
{
    return action->offset + action->length;
}

static inline bool action_touches(const struct load_action *action, uint64_t offset,
                                  uint64_t length)
{
    return action->length > 0 && action->offset < offset + length && offset < action_end(action);
}

#endif
