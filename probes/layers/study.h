/* What the parts of `strata layers` share. */
#ifndef STRATA_PROBES_LAYERS_STUDY_H
#define STRATA_PROBES_LAYERS_STUDY_H

#include "probes/layers/stint.h"

enum exercise { RANDOM_READ, SEQUENTIAL_READ, OVERWRITE, CREATE, EXERCISE_COUNT };

struct study {
    struct number_list chosen; /* --workload */
    bool wanted[EXERCISE_COUNT];
    bool size_given;   /* so the scratch file is filled however long that takes */
    uint64_t share_ns; /* of the time, for each workload */
    double background_ios_per_s;
    struct run *run;
    struct ladder ladder;
};

struct reference {
    double ns, cpu_ns;
    uint32_t bytes; /* 0 if it was not measured */
};

/* One workload, measured and interpreted. */
struct outcome {
    enum exercise exercise;
    uint32_t record_bytes;
    bool appending; /* an OVERWRITE that extends the file instead: see study_writes */
    bool paired;    /* or else by the counters */
    size_t pairs, mismatches;
    struct stint stints[LEVEL_COUNT];
    struct throttle throttle;
    struct breakdown breakdown;
    struct reference cached, copy; /* of reads: from the page cache, and from /dev/zero */
};

static inline bool exercise_writes(enum exercise exercise)
{
    return exercise >= OVERWRITE;
}

/* Each keeps what it has measured after a failure. */
bool study_reads(struct study *study, struct outcome *outcome, struct error *error);  /* reads.c */
bool study_writes(struct study *study, struct outcome *outcome, struct error *error); /* writes.c */
bool study_curves(struct study *study, struct error *error);                          /* curves.c */

/* writes.c. Stops after `budget_ns` once there is enough to go on; `*length` is how much. */
bool study_fill(struct study *study, uint64_t budget_ns, uint64_t *length, struct error *error);

bool mounted_sync(const struct target *target);

/* explain.c */
const char *exercise_name(size_t exercise); /* NULL past the last */
const char *outcome_title(const struct outcome *outcome);
const char *layer_name(enum layer layer);
void explain_verdict(const struct outcome *outcome, struct text *sentence);
void explain_clue(const struct study *study, const struct outcome *outcome, struct text *clue);

/* Whether fragments or a lowered max_sectors_kb are known to split this workload's requests. */
bool known_to_split(const struct ladder *ladder, const struct outcome *outcome);

/* show.c: adds the measurements, findings, views and verdict of one workload. */
void show_outcome(struct study *study, struct outcome *outcome);

#endif
