/*
 * All that the experiments have observed, in order. They decide by that and by their seed alone, so
 * a run that is given an earlier one's tape comes to where that stopped, at once and with no I/O.
 */
#ifndef STRATA_PROBES_RAID_TAPE_H
#define STRATA_PROBES_RAID_TAPE_H

#include "core/base/text.h"

/* Start from {0}. Each function takes NULL for a run that keeps none. */
struct tape {
    uint64_t *words; /* for each observation its key, then its values */
    size_t count, room;
    size_t played;
    uint64_t played_ns; /* what that took the first time, which counts against a deadline */
    bool full;

    void (*keep)(const struct tape *tape, void *context); /* saves it */
    void *context;
    uint64_t kept_ns;
};

static inline bool tape_is_playing(const struct tape *tape)
{
    return tape && tape->played < tape->count;
}

/* `key` tells what was asked. If the tape goes on with another, the rest of it is dropped. */
bool tape_play(struct tape *tape, uint64_t key, uint64_t *values, size_t count);
bool tape_is_at(const struct tape *tape, uint64_t key, size_t count);
void tape_record(struct tape *tape, uint64_t key, const uint64_t *values, size_t count);

/* Records the values; or, while the tape plays, replaces them and returns true. */
bool tape_observe(struct tape *tape, uint64_t key, uint64_t *values, size_t count);

/* For a moment from which another run could go on. */
void tape_keep(struct tape *tape, uint64_t now_ns);

void tape_write(const struct tape *tape, struct text *text);
void tape_read(struct tape *tape, const char *text); /* of any text */
void tape_free(struct tape *tape);

#endif
