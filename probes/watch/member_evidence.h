/* What members.c gathers on each member, and slow_members.c weighs. */
#ifndef STRATA_PROBES_WATCH_MEMBER_EVIDENCE_H
#define STRATA_PROBES_WATCH_MEMBER_EVIDENCE_H

#include "probes/watch/members.h"

#define COMPARED_CLASSES 2 /* reads and writes */
#define SLOW_LEAST_NS 50e3
#define LIKE_LOAD 1.25

/* What a member did within a window: of one class, and from LOAD_IOS on of all its disk's traffic.
 */
enum figure {
    IOS,
    BYTES,
    NS,
    SERVICE_NS,
    ALONE_IOS,
    ALONE_NS,
    SEQUENTIAL_IOS,
    LOAD_IOS,
    LOAD_BYTES,
    BUSY_NS,
    ELAPSED_NS,
    FIGURES
};

/* Sums over windows. Logarithms keep a pause that all members share from hiding the rest. */
struct evidence {
    double windows, slower_windows, ios, log_ns, log_usual_ns, log_ratio_squares;
};

struct record {
    double window[FIGURES];
    double own[FIGURES], usual[FIGURES]; /* over the windows in which it was compared */
    struct evidence alone, alike;
    struct evidence laden; /* as `alone`, but under any load */
};

struct member {
    size_t group; /* a volume, or past the levels a filesystem on several devices */
    size_t level, disk;
    bool mirrored;
    bool stood_still;      /* at some time in the watch */
    double whole[FIGURES]; /* its load, over the whole watch */
    struct record records[COMPARED_CLASSES];
};

struct members {
    size_t count;
    struct member at[]; /* by group */
};

/* Of two sets of figures, from LOAD_IOS on. */
bool has_more_load(const double *own, const double *others, double slack);

/* How many members, from that one on, are of its group. */
size_t members_group_size(const struct members *members, size_t first);

/* A copy in which the open windows have testified too. The caller frees it. */
struct members *members_closed(const struct members *members);

#endif
