/* What differs between two graphs: of one stack at two times, or of two stacks. */
#ifndef STRATA_DRIVERS_GRAPH_CHANGES_H
#define STRATA_DRIVERS_GRAPH_CHANGES_H

#include "drivers/graph/graph.h"

enum change_kind {
    CHANGE_LOSS,   /* of a member or a path, which it names */
    CHANGE_FEWER,  /* a volume's own count of its members or paths fell */
    CHANGE_STATE,  /* a setting, a state, or a member that came or went in good order */
    CHANGE_ERRORS, /* that a volume has counted against a member or a path */
};

struct change {
    enum change_kind kind;
    char device[NODE_NAME_BYTES];
    uint64_t count; /* of errors; otherwise 1 */
    char message[1200];
};

/* The caller frees `at`. */
struct changes {
    size_t count;
    struct change *at; /* the losses first */
};

/* `after` is a snapshot. */
struct changes graph_changes(const struct graph *before, const struct graph *after);

/*
 * Calls `visit` for each fact that may explain a difference in speed, in order of `what`, as in
 * "disk: nomerges". A value is NULL if that side does not tell; over unlike members it is a list,
 * as in "127, 4 on sdc". A kind of layer that one side lacks is a difference in "layers" alone.
 * Returns their number.
 */
typedef void difference_visitor(void *context, const char *what, const char *first,
                                const char *second);
size_t graph_differences(const struct graph *first, const struct graph *second,
                         difference_visitor *visit, void *context);

/* Of those, the settings of devices and the parameters of drivers. Both sides have each. */
size_t graph_setting_differences(const struct graph *first, const struct graph *second,
                                 difference_visitor *visit, void *context);

#endif
