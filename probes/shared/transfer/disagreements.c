/* Rows of one run that did the same work and differ: by backend, or from one time to the next.
 */
#include "probes/shared/transfer/transfer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/result/view.h"
#include "core/stats/rules.h"
#include "probes/shared/slow_backend.h"

#define DRIFT_RATIO 1.05

struct gap {
    const struct transfer_row *slow, *fast;
    double ratio;
};

/* Without an interval, only a large gap is taken for more than noise. */
static double margin_or_guess(const struct transfer_row *row)
{
    return isfinite(row->margin) ? row->margin : 0.25;
}

/* The intervals must lie well apart, as they cannot show a drift between the two measurements. */
static bool is_beyond_noise(const struct transfer_row *slow, const struct transfer_row *fast)
{
    return fast->bytes_per_s * (1 - margin_or_guess(fast)) >
           DRIFT_RATIO * slow->bytes_per_s * (1 + margin_or_guess(slow));
}

static bool same_backend(const struct transfer_row *a, const struct transfer_row *b)
{
    return strcmp(a->backend, b->backend) == 0;
}

static bool same_work(const struct transfer_row *a, const struct transfer_row *b)
{
    return a->target != ALL_TARGETS && !a->contradicted && !a->no_io && !b->no_io &&
           (rows_differ_in(a, b) & ~(uint32_t)TRAIT_BACKEND) == 0;
}

const struct transfer_row *contrary_row(const struct transfer *transfer,
                                        const struct transfer_row *fast)
{
    for (const struct transfer_row *slow = transfer->rows; slow < transfer->rows + transfer->count;
         slow++)
        if (same_work(slow, fast) && same_backend(slow, fast) &&
            fast->bytes_per_s > SHIFT_RATIO * slow->bytes_per_s && is_beyond_noise(slow, fast))
            return slow;
    return NULL;
}

static void add_work(struct text *text, const struct run *run, const struct transfer_row *row)
{
    add_title(text, run, row, TRAIT_BACKEND | TRAIT_TARGET);
    text->bytes[0] = (char)tolower((uint8_t)text->bytes[0]);
}

static void warn_of_contrary(struct run *run, const struct transfer_row *fast)
{
    const struct transfer_row *slow = contrary_row(run->state, fast);
    if (!slow)
        return;
    const struct transfer_row *first = slow < fast ? slow : fast,
                              *second = slow < fast ? fast : slow;
    struct text *work = arena_text(&run->result.arena);
    add_work(work, run, fast);
    result_warn_about(&run->result, fast->target, "shifted",
                      "%s were measured twice, at %s and later at %s, so its speed changed during "
                      "the run. Trust neither until a longer --time shows which lasts",
                      text_string(work), show(UNIT_BYTES_PER_S, first->bytes_per_s).text,
                      show(UNIT_BYTES_PER_S, second->bytes_per_s).text);
}

/* md's stripe cache keeps what io_uring had to retry, and then answers it faster than any disk. */
static bool reached_disks(const struct transfer_row *row)
{
    return !row->cached && !is_cached(row->seen, CACHED_IN_PART);
}

/* Switching between strata's own threads, or their wait for a processor, can make any gap. */
static bool is_cost_of_threads(struct gap gap)
{
    return gap.slow->threads_for_depth && is_cpu_bound(gap.slow->processor_share, BUSY_MACHINE);
}

/* Of the gaps between this row's backend and any other on its target; sure ones come first. */
static struct gap widest_gap(const struct transfer *transfer, const struct transfer_row *like)
{
    const struct transfer_row *const end = transfer->rows + transfer->count;
    struct gap widest = {0};
    bool sure = false;
    for (const struct transfer_row *slow = like; slow < end; slow++) {
        if (slow->target != like->target || !same_backend(slow, like) || slow->cached)
            continue;
        for (const struct transfer_row *fast = transfer->rows; fast < end; fast++) {
            const struct gap gap = {slow, fast, fast->bytes_per_s / slow->bytes_per_s};
            if (gap.ratio < SLOW_BACKEND_RATIO || !reached_disks(fast) || !same_work(slow, fast) ||
                same_backend(slow, fast))
                continue;
            const bool beyond = is_beyond_noise(slow, fast) && !is_cost_of_threads(gap);
            if (beyond == sure ? gap.ratio > widest.ratio : beyond)
                widest = gap;
            sure = sure || beyond;
        }
    }
    return widest;
}

/* Whether any one backend gave two rates for this row's work. */
static bool has_shifted(const struct transfer *transfer, const struct transfer_row *like)
{
    for (const struct transfer_row *row = transfer->rows; row < transfer->rows + transfer->count;
         row++)
        if (same_work(row, like) && contrary_row(transfer, row))
            return true;
    return false;
}

static void tell_gap(struct run *run, struct gap gap)
{
    const struct target *target = run->subjects[gap.slow->target].target;
    struct text *work = arena_text(&run->result.arena);
    add_work(work, run, gap.slow);
    if (is_cost_of_threads(gap))
        view_note(&run->result,
                  "%s: %s is %s as fast as %s at %s. %s reaches its depth with threads, and the "
                  "processors were %s busy, so that says nothing of the driver.",
                  target->path, gap.fast->backend, show(UNIT_RATIO, gap.ratio).text,
                  gap.slow->backend, text_string(work), gap.slow->backend,
                  show(UNIT_FRACTION, gap.slow->processor_share).text);
    else if (has_shifted(run->state, gap.slow))
        view_note(&run->result,
                  "%s: %s was %s as fast as %s at %s, but the target's own speed changed during "
                  "the run, so that says nothing of the driver.",
                  target->path, gap.fast->backend, show(UNIT_RATIO, gap.ratio).text,
                  gap.slow->backend, text_string(work));
    else if (is_beyond_noise(gap.slow, gap.fast))
        warn_slow_backend(&run->result, target, text_string(work), gap.slow->backend,
                          gap.fast->backend, gap.ratio);
    else
        view_note(&run->result, "%s: %s seems %s slower than %s, but that is within the noise.",
                  target->path, gap.slow->backend, show(UNIT_FRACTION, 1 - 1 / gap.ratio).text,
                  gap.fast->backend);
}

static bool is_first_of_its_backend(const struct transfer *transfer, const struct transfer_row *row)
{
    for (const struct transfer_row *earlier = transfer->rows; earlier < row; earlier++)
        if (earlier->target == row->target && same_backend(earlier, row))
            return false;
    return true;
}

void tell_disagreements(struct run *run)
{
    const struct transfer *transfer = run->state;
    const struct transfer_row *cached = NULL, *uncached = NULL;
    for (const struct transfer_row *row = transfer->rows; row < transfer->rows + transfer->count;
         row++) {
        warn_of_contrary(run, row);
        const struct gap gap =
            is_first_of_its_backend(transfer, row) ? widest_gap(transfer, row) : (struct gap){0};
        if (gap.slow)
            tell_gap(run, gap);
        if (row->target != ALL_TARGETS && !row->no_io)
            *(row->cached ? &cached : &uncached) = row;
    }
    if (cached && uncached && !same_backend(cached, uncached))
        view_note(&run->result,
                  "%s goes through the page cache, which reads ahead, gathers writes and copies "
                  "the data: its rates are not those of the disk alone.",
                  cached->backend);
}
