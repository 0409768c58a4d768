/* A part takes the blame if its own difference makes up half of the gap. */
#include "probes/shared/comparison/blame.h"

#include <math.h>

#define BLAMED_SHARE 0.5
#define CPU_PACES_SHARE 0.7 /* under a queue, processor time delays nothing until it nears this */
#define CACHE_GAIN 1.25
#define QUEUE_IN_REACH 0.25 /* of the gain that a queue allows */
#define SERVED_ALIKE 1.25
#define QUEUE_GAIN 1.5 /* the fast side's gain from depth, over the slow side's */

static bool explains(double extra_ns, double gap_ns)
{
    return extra_ns >= BLAMED_SHARE * gap_ns;
}

/* A lower bound on the fast side's cost says nothing; its whole time bounds it at depth 1. */
static bool processor_explains(const struct gap_evidence *evidence)
{
    const struct side_times *slow = &evidence->slow, *fast = &evidence->fast;
    const double fast_ns = fast->cpu_is_bound ? fmax(fast->cpu_ns, fast->ns) : fast->cpu_ns;
    return explains(slow->cpu_ns - fast_ns, slow->ns - fast->ns) &&
           (evidence->depth <= 1 || slow->cpu_ns >= CPU_PACES_SHARE * slow->ns);
}

static enum gap_cause cause_alone(const struct gap_evidence *evidence, double slow_ns,
                                  double fast_ns)
{
    const struct side_times *slow = &evidence->slow, *fast = &evidence->fast;
    const double gap_ns = slow_ns - fast_ns, command_ns = slow->command_ns - fast->command_ns;
    if (explains(command_ns, gap_ns))
        return evidence->pinged || slow->single_ns > CACHE_GAIN * slow->command_ns ? GAP_COMMAND
                                                                                   : GAP_UNCACHED;
    /* A disk that caches nothing adds to the cached transfer what it adds to any read. */
    const double cached_ns = slow->cached_ns - fast->cached_ns;
    const double fixed_ns =
        fmax(command_ns, slow->cached_ns > slow->single_ns / CACHE_GAIN
                             ? fmin(cached_ns, slow->single_ns - fast->single_ns)
                             : 0);
    const double records = evidence->record_bytes / CACHED_RECORD_BYTES;
    if (!explains(command_ns + (cached_ns - fixed_ns) * records, gap_ns))
        return GAP_MEDIA;
    return slow->cached_ns * CACHE_GAIN < slow->single_ns ||
                   slow_ns > CACHE_GAIN * slow->cached_ns * records
               ? GAP_TRANSFER
               : GAP_UNCACHED;
}

enum gap_cause gap_cause(const struct gap_evidence *evidence)
{
    const struct side_times *slow = &evidence->slow, *fast = &evidence->fast;
    if (slow->programmed_io && !fast->programmed_io)
        return GAP_PROGRAMMED_IO;
    const bool queued = evidence->depth > 1;
    const bool shallow =
        queued && slow->queue_depth < evidence->depth && !(fast->queue_depth <= slow->queue_depth);
    const double alone_ratio = slow->single_ns / fast->single_ns;
    const bool alike_alone = !explains(log(alone_ratio), log(slow->ns / fast->ns));
    if (shallow && alike_alone && isfinite(alone_ratio) &&
        explains(slow->single_ns / slow->queue_depth, slow->ns))
        return GAP_QUEUE;
    if (processor_explains(evidence)) {
        if (!evidence->dearer_above)
            return GAP_PROCESSOR;
        /* Requests that end one by one share no wake-up or system call, so each costs more. */
        const bool in_reach = slow->single_ns / slow->ns > QUEUE_IN_REACH * slow->queue_depth;
        return shallow && in_reach && slow->ns / fast->ns > QUEUE_GAIN * alone_ratio ? GAP_QUEUE
                                                                                     : GAP_SYSTEM;
    }
    /* With no single reads to go by: a request is at either disk for as long, but fewer are. */
    const double served_ratio =
        slow->ns * slow->queue_depth / (fast->ns * fmin(fast->queue_depth, evidence->depth));
    if (shallow && !isfinite(alone_ratio) && fabs(log(served_ratio)) < log(SERVED_ALIKE))
        return GAP_QUEUE;
    if (!isfinite(slow->command_ns + slow->cached_ns + fast->command_ns + fast->cached_ns +
                  alone_ratio))
        return GAP_UNPLACED;
    if (!queued)
        return cause_alone(evidence, slow->ns, fast->ns);
    return alike_alone ? GAP_SCALING : cause_alone(evidence, slow->single_ns, fast->single_ns);
}
