/*
 * The settings and links that are known to cost speed. Their rules run as the graph is built, in
 * slowdowns.c, stripe.c and the files of each link; every command that names one asks here.
 */
#ifndef STRATA_DRIVERS_GRAPH_SLOWDOWNS_H
#define STRATA_DRIVERS_GRAPH_SLOWDOWNS_H

#include "core/base/text.h"
#include "drivers/graph/graph.h"

struct slowdown {
    enum cost kind;
    const struct node *node; /* whose setting, start or link it is */
    char *sentence;          /* as in graph->slowdowns: the device, the setting and the cure */
};

/* The first of a kind at `top` or under it; with NULL for `top`, anywhere. NULL if there is none.
 */
const struct slowdown *graph_slowdown(const struct graph *graph, enum cost kind,
                                      const struct node *top);

/* Adds a space and the sentence of that one. Returns whether there is one. */
bool say_slowdown(const struct graph *graph, enum cost kind, const struct node *top,
                  struct text *text);

/* The data in a full stripe of an array with parity; 0 for any other device. */
uint64_t node_stripe_bytes(const struct node *node);

#endif
