/* The step that looks at the links under each target. */
#include "probes/accept/step.h"

#include <string.h>

#include "core/result/verdict.h"
#include "drivers/graph/slowdowns.h"

static void check_links(struct result *result, const struct target *target)
{
    const struct graph *graph = target_graph(target);
    const struct slowdown *slow = graph_slowdown(graph, COST_LINK, NULL);
    if (slow) {
        check_suspect(result, "links", target->index, "%.*s",
                      (int)strlen(slow->sentence) - text_ends_with(slow->sentence, "."),
                      slow->sentence);
    } else if (graph->costs[COST_LINK] == COST_CLEAR) {
        check_pass(result, "links", target->index, "each runs at its full speed");
    } else if (graph->costs[COST_LINK] == COST_UNKNOWN) {
        check_skip(result, "links", target->index, "the kernel does not tell the speed of each");
    }
}

static bool run_links(struct run *run, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < run->subject_count; i++)
        check_links(&run->result, run->subjects[i].target);
    return true;
}

bool plan_without_io(struct run *run, struct error *error)
{
    const bool ok = run_open_operands(run, error);
    for (size_t i = 0; i < run->subject_count; i++)
        run->subjects[i].reads = false;
    return ok;
}

const struct probe links_probe = {
    .name = "links", .judging = JUDGING_ADVISORY, .plan = plan_without_io, .run = run_links};
