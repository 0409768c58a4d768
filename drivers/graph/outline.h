/* A graph in words, for people. */
#ifndef STRATA_DRIVERS_GRAPH_OUTLINE_H
#define STRATA_DRIVERS_GRAPH_OUTLINE_H

#include "core/base/arena.h"
#include "drivers/graph/graph.h"

#define OUTLINE_FACTS_MOST 32

/* A layer, a driver or a PCI device. */
struct outline_row {
    size_t depth;
    const char *label;   /* the user's name for it */
    const char *heading; /* "dm-1: LVM volume vg/home, 30 MiB" */
    size_t fact_count;
    struct outline_fact {
        const char *label, *value;
    } facts[OUTLINE_FACTS_MOST]; /* those that the heading leaves out */
};

struct outline {
    size_t count;
    struct outline_row *rows; /* in tree order */
};

struct outline graph_outline(const struct graph *graph, struct arena *arena);

const char *cost_name(enum cost cost); /* "link speeds" */

#endif
