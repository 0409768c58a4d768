/* The course of `verify`: passes of writing and checking, which can stop and start anywhere. */
#ifndef STRATA_PROBES_VERIFY_PASSES_H
#define STRATA_PROBES_VERIFY_PASSES_H

#include "probes/shared/exercise/walk.h"

struct passes {
    uint64_t run;
    uint64_t last; /* the number of the last pass */
    bool writes, checks;

    /* What is next: first where to begin, and afterwards where to resume. */
    uint64_t pass;
    enum walk_kind kind;
    uint64_t offset;

    uint64_t done;          /* passes that were finished */
    bool checked_whole;     /* some pass was checked from end to end */
    uint32_t target_number; /* see struct stamp */
    bool from_start;        /* the check that is under way began at the start of the range */
    struct measurement writing, checking;
};

static inline bool passes_complete(const struct passes *passes)
{
    return passes->pass > passes->last;
}

/* Past the last, it adds whole passes for as long as the exercise has time left. */
bool passes_run(struct exercise *exercise, struct passes *passes, struct error *error);

/* For struct exerciser. What is restored leaves out `writes` and `checks`, which are options. */
json_t *passes_keep(const void *state);
bool passes_restore(const json_t *kept, const struct exercise *exercise, void *passes);

#endif
