/* Which of the graph's slowdowns a workload meets. */
#include "drivers/graph/slowdowns.h"
#include "probes/layers/layers.h"

void explain_settings(const struct stack_levels *levels, const struct profile *profile,
                      struct text *clue)
{
    const struct graph *graph = levels_graph(levels);
    const struct level_device *busiest = levels_busiest(levels, LEVEL_DISK);
    const enum workload_kind kind = profile->kind;
    const enum layer verdict = profile->breakdown.verdict;

    /* Direct reads never meet read-ahead, but whoever asks about sequential reads has to hear. */
    if (kind == BUFFERED_READ || kind == SEQUENTIAL_READ)
        say_slowdown(graph, COST_READ_AHEAD, NULL, clue);
    if (kind == SEQUENTIAL_WRITE || kind == QUEUED_WRITE)
        say_slowdown(graph, COST_STRIPE_CACHE, NULL, clue);
    if (kind == SEQUENTIAL_WRITE)
        say_slowdown(graph, COST_STRIPE, NULL, clue);
    if (!busiest || verdict < LAYER_BLOCK)
        return;
    if (workload_writes(kind))
        say_slowdown(graph, COST_WRITE_CACHE, busiest->node, clue);
    if (verdict != LAYER_BLOCK)
        say_slowdown(graph, COST_LINK, busiest->node, clue);
}
