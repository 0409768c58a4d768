/* Holding each contender against its baseline, row by row. */
#ifndef STRATA_PROBES_COMPARE_PAIRS_H
#define STRATA_PROBES_COMPARE_PAIRS_H

#include "probes/compare/comparison.h"

struct pair {
    const struct row *row;
    const struct reading *baseline, *other;
    struct interval ratio; /* other over baseline, in the row's metric */
    struct interval speed; /* the same, turned so that above 1 is better */
    enum verdict verdict;
};

struct pairs {
    size_t count;
    struct pair *each; /* in order of row; for free() */
};

struct pairs pairs_judge(const struct comparison *comparison);

/* The finding "comparisons". */
void pairs_record(const struct comparison *comparison, const struct pairs *pairs,
                  struct result *result);

/* For each contender with a baseline: its table, what else differs, and one sentence. */
void pairs_show(const struct comparison *comparison, const struct pairs *pairs,
                struct result *result);

/* --fail-if-slower. False, naming the worst, if any speed certainly fell by more than `allowed`. */
bool pairs_check_losses(const struct comparison *comparison, const struct pairs *pairs,
                        double allowed, struct result *result, struct error *error);

#endif
