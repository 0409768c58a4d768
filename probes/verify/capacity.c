#include "probes/verify/capacity.h"

#include "core/base/memory.h"
#include "probes/shared/exercise/findings.h"

/* The tail is at least one part of the target, and at most one part of the tail is good. */
#define PARTS 16

/* Past its flash, a fake that does not wrap around drops writes, fails them, or repeats a block. */
static uint64_t bytes_before_dead_tail(const struct exercise *exercise)
{
    const struct job *job = &exercise->setup.job;
    const struct ledger *ledger = &exercise->ledger;
    const uint64_t zone_start = surface_dead_tail(&exercise->surface);
    const uint64_t zone_end = zone_start + (UINT64_C(1) << exercise->surface.zone_bits);
    const uint64_t tail_bytes = exercise_end(exercise) - zone_start;
    uint64_t damaged_bytes = 0, start = zone_end;
    for (enum damage_kind kind = 0; kind < DAMAGE_KINDS; kind++)
        damaged_bytes += ledger->bytes[kind];
    if (job->offset > 0 || tail_bytes < max_u64(1, job->length / PARTS) ||
        damaged_bytes < tail_bytes - tail_bytes / PARTS)
        return 0;
    for (const struct damage *at = ledger->ranges; at < ledger->ranges + ledger->count; at++)
        if (damage_end(at) > zone_start)
            start = min_u64(start, at->offset);
    return start < zone_end ? start : zone_start;
}

void report_capacity(struct exercise *exercise, bool checked_whole, struct result *result)
{
    const struct job *job = &exercise->setup.job;
    const uint64_t wrap = checked_whole ? ledger_wrap_bytes(&exercise->ledger, job->length) : 0;
    const uint64_t real = wrap || !checked_whole ? wrap : bytes_before_dead_tail(exercise);
    exercise_find(exercise, "real_capacity_bytes", real ? json_count(real) : json_null());
    if (!real)
        return;
    text_format(exercise->report.remark, sizeof exercise->report.remark, "holds only %s%s",
                show_bytes(real).text,
                !wrap && exercise->report.run_was_found ? ", if all was written" : "");
    exercise_conclude(exercise, result,
                      "%s: %s claims %s, but only its first %s (%s bytes) is usable.",
                      wrap ? "Addresses wrap around" : "Its end keeps no data, as on fake flash",
                      job->route.target->path, show_bytes(job->route.target->size_bytes).text,
                      show_bytes(real).text, show_count(real).text);
}
