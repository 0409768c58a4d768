/* Holding each candidate against its baseline, row by row. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_PAIRS_H
#define STRATA_PROBES_SHARED_COMPARISON_PAIRS_H

#include "probes/shared/comparison/comparison.h"

struct pair {
    const struct row *row;
    const struct score *baseline, *other;
    struct interval ratio; /* other over baseline, in the row's metric */
    struct interval speed; /* the same, turned so that above 1 is better */
    enum standing verdict;
    bool suspect; /* trouble on one side forbids the verdict that the figures would give */
    bool unlike;  /* their workloads differ, so the ratio has no interval and gets no verdict */
};

struct pairs {
    size_t count;
    struct pair *each; /* in order of row; for free() */
};

/* Fills in the rest, given the first three members. */
void pair_judge(const struct comparison *comparison, struct pair *pair, double confidence);
struct pairs pairs_judge(const struct comparison *comparison);

/* The finding "comparisons". */
void pairs_record(const struct comparison *comparison, const struct pairs *pairs,
                  struct result *result);

enum pair_detail { PAIRS_TABLED, PAIRS_WORDED, PAIRS_RECORDED };

/* For each candidate with a baseline: its table, what else differs, and one sentence. */
void pairs_show(const struct comparison *comparison, const struct pairs *pairs,
                enum pair_detail detail, struct result *result);

/* --fail-if-slower. False, naming the worst, if any speed certainly fell by more than `allowed`. */
bool pairs_check_losses(const struct comparison *comparison, const struct pairs *pairs,
                        double allowed, struct result *result, struct error *error);

#endif
