#include "probes/shared/processor/pace.h"

#include <math.h>
#include <string.h>

#define LEADER_SHARE 0.2
#define LEAD_SIGMAS 2
#define NAMED_SHARE 0.05
#define NAMED_MOST 4
#define DEAR_SCHEDULER_SHARE 0.1

static bool is_storage(enum cpu_layer layer)
{
    return layer >= CPU_FILESYSTEM && layer <= CPU_DRIVER;
}

enum cpu_layer pace_leader(const struct cpu_split *split)
{
    double shares[CPU_LAYER_COUNT] = {0};
    enum cpu_layer leader = CPU_FILESYSTEM;
    for (size_t i = 0; i < split->count; i++)
        shares[split->parts[i].layer] += split->parts[i].share;
    for (enum cpu_layer layer = CPU_FILESYSTEM; is_storage(layer); layer++)
        leader = shares[layer] > shares[leader] ? layer : leader;
    for (enum cpu_layer layer = CPU_FILESYSTEM; layer <= CPU_OTHER; layer++)
        if (layer != leader &&
            shares[leader] - shares[layer] <
                LEAD_SIGMAS * sqrt((shares[leader] + shares[layer]) / split->samples))
            return CPU_OTHER;
    return shares[leader] >= LEADER_SHARE ? leader : CPU_OTHER;
}

/* The largest module of the storage stack that is not yet `named`; NULL if the rest are small. */
static const struct cpu_part *next_largest(const struct cpu_split *split, bool *named)
{
    const struct cpu_part *largest = NULL;
    for (const struct cpu_part *part = split->parts; part < split->parts + split->count; part++)
        if (part->layer > CPU_SYSTEM && !named[part - split->parts] &&
            part->share >= (largest ? largest->share : NAMED_SHARE))
            largest = part;
    if (largest)
        named[largest - split->parts] = true;
    return largest;
}

void pace_explain(const struct cpu_split *split, const char *request, struct text *sentence)
{
    bool named[CPU_PARTS_LIMIT] = {0};
    const struct cpu_part *part, *scheduler = NULL;
    const struct shown whole = show(UNIT_NS, split->ns_per_io);
    size_t count = 0;
    double rest = 0;
    for (; count < NAMED_MOST && (part = next_largest(split, named)); count++) {
        const bool core = strcmp(part->name, "block") == 0;
        const char *name = !core ? part->name : count ? "the block layer" : "The block layer";
        const struct shown ns = show(UNIT_NS, part->share * split->ns_per_io);
        if (count == 0)
            text_add(sentence, "%s takes %s of each %s's %s", name, ns.text, request, whole.text);
        else
            text_add(sentence, ", %s %s", name, ns.text);
        if (part->layer == CPU_BLOCK && !core && part->share >= DEAR_SCHEDULER_SHARE)
            scheduler = part;
    }
    for (size_t i = 0; i < split->count; i++)
        rest += split->parts[i].layer <= CPU_SYSTEM ? split->parts[i].share * split->ns_per_io : 0;
    if (count > 0)
        text_add(sentence, "; strata and the kernel at large take %s.", show(UNIT_NS, rest).text);
    else
        text_add(sentence, "strata and the kernel at large take %s of each %s's %s.",
                 show(UNIT_NS, rest).text, request, whole.text);
    if (scheduler)
        text_add(sentence, " The scheduler \"none\" would save most of what %s takes.",
                 scheduler->name);
}
