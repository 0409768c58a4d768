/* What went wrong where: merged ranges, in bounded memory. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_DAMAGE_H
#define STRATA_PROBES_SHARED_EXERCISE_DAMAGE_H

#include "core/engine/stamp.h"

#define LEDGER_LIMIT 10000
#define DIFFERENCES_MAX 4

enum damage_kind {
    DAMAGE_CORRUPT,
    DAMAGE_STALE,
    DAMAGE_MISPLACED,
    DAMAGE_BLANK,
    DAMAGE_UNREADABLE,
    DAMAGE_UNWRITABLE, /* the content is unknown, which is not the same as wrong */
    DAMAGE_KINDS,
};

/* What a second try gave. The same points at the medium, anything else at the path to it. */
enum reread { REREAD_NONE, REREAD_SAME, REREAD_GOOD, REREAD_DIFFERENT };

struct difference {
    uint64_t offset;
    uint8_t expected, found;
};

struct damage {
    uint64_t offset, length;
    enum damage_kind kind;
    enum reread reread;
    uint32_t pass; /* of `verify`, in which it was first seen; else 0 */

    struct stamp found;  /* stale, misplaced: whose data it is */
    uint64_t belongs_at; /* stale, misplaced: the offset that its first byte was written for */

    uint64_t bits; /* corrupt: how many differ, and the first bytes that do */
    size_t difference_count;
    struct difference differences[DIFFERENCES_MAX];

    uint64_t presumed_bytes; /* unreadable, unwritable: stepped over between sectors that failed */
};

/* Start from {0}. Ranges of one kind and re-read never overlap: the first finding stands. */
struct ledger {
    size_t limit; /* of ranges; 0 is LEDGER_LIMIT */
    size_t count;
    struct damage *ranges; /* by kind, re-read and offset */
    uint64_t bytes[DAMAGE_KINDS];
    uint64_t unlisted_bytes; /* counted in `bytes`, but past the limit */
    uint64_t merged_bytes;   /* not counted there: see ledger_excuse_merged */
};

const char *damage_kind_name(enum damage_kind kind);

static inline uint64_t damage_end(const struct damage *damage)
{
    return damage->offset + damage->length;
}

/* Whether `next` begins where `damage` ends, and is more of the same. */
bool damage_continues(const struct damage *damage, const struct damage *next);

void ledger_add(struct ledger *ledger, const struct damage *damage);

/*
 * The kernel merges neighbouring requests, up to `merge_bytes`, and fails them together. So a
 * failure that passed, that near to one that lasts, is only added to `merged_bytes`. Returns
 * whether `next` is one such.
 */
bool ledger_excuse_merged(struct ledger *ledger, const struct damage *next, uint64_t merge_bytes);
bool ledger_is_unwritable(const struct ledger *ledger, uint64_t offset);
void ledger_free(struct ledger *ledger);

/* A copy of the ranges in order of offset, for the caller to free. */
struct damage *ledger_by_offset(const struct ledger *ledger);

/* After a whole range was written and checked: the size at which addresses wrap around, or 0. */
uint64_t ledger_wrap_bytes(const struct ledger *ledger, uint64_t range_bytes);

#endif
