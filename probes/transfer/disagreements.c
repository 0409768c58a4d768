/* Readings of one run that did the same work and differ: by backend, or from one time to the next.
 */
#include "probes/transfer/transfer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/engine/quality_flags.h"
#include "core/result/view.h"
#include "probes/slow_backend.h"

#define DRIFT_RATIO 1.05

struct gap {
    const struct reading *slow, *fast;
    double ratio;
};

/* Without an interval, only a large gap is taken for more than noise. */
static double margin_or_guess(const struct reading *reading)
{
    return isfinite(reading->margin) ? reading->margin : 0.25;
}

/* The intervals must lie well apart, as they cannot show a drift between the two measurements. */
static bool is_beyond_noise(const struct reading *slow, const struct reading *fast)
{
    return fast->bytes_per_s * (1 - margin_or_guess(fast)) >
           DRIFT_RATIO * slow->bytes_per_s * (1 + margin_or_guess(slow));
}

static bool same_backend(const struct reading *a, const struct reading *b)
{
    return strcmp(a->backend, b->backend) == 0;
}

static bool same_work(const struct reading *a, const struct reading *b)
{
    return a->target != ALL_TARGETS && !a->no_io && !b->no_io &&
           (readings_differ_in(a, b) & ~(uint32_t)TRAIT_BACKEND) == 0;
}

const struct reading *contrary_reading(const struct transfer *transfer, const struct reading *fast)
{
    for (const struct reading *slow = transfer->readings;
         slow < transfer->readings + transfer->count; slow++)
        if (same_work(slow, fast) && same_backend(slow, fast) &&
            fast->bytes_per_s > SHIFT_RATIO * slow->bytes_per_s && is_beyond_noise(slow, fast))
            return slow;
    return NULL;
}

static void add_work(struct text *text, const struct run *run, const struct reading *reading)
{
    add_title(text, run, reading, TRAIT_BACKEND | TRAIT_TARGET);
    text->bytes[0] = (char)tolower((uint8_t)text->bytes[0]);
}

static void warn_of_contrary(struct run *run, const struct reading *fast)
{
    const struct reading *slow = contrary_reading(run->state, fast);
    if (!slow)
        return;
    const struct reading *first = slow < fast ? slow : fast, *second = slow < fast ? fast : slow;
    struct text work = {0};
    add_work(&work, run, fast);
    result_warn(&run->result, "shifted",
                "%s: %s were measured twice, at %s and later at %s, so its speed changed during "
                "the run. Trust neither until a longer --time shows which lasts",
                run->subjects[fast->target].target->path, text_string(&work),
                show(UNIT_BYTES_PER_S, first->bytes_per_s).text,
                show(UNIT_BYTES_PER_S, second->bytes_per_s).text);
    text_free(&work);
}

/* md's stripe cache keeps what io_uring had to retry, and then answers it faster than any disk. */
static bool reached_disks(const struct reading *reading)
{
    return !reading->cached && !(reading->seen < SEEN_SHARE);
}

/* Of the gaps between this reading's backend and any other on its target; sure ones come first. */
static struct gap widest_gap(const struct transfer *transfer, const struct reading *like)
{
    const struct reading *const end = transfer->readings + transfer->count;
    struct gap widest = {0};
    bool sure = false;
    for (const struct reading *slow = like; slow < end; slow++) {
        if (slow->target != like->target || !same_backend(slow, like) || slow->cached)
            continue;
        for (const struct reading *fast = transfer->readings; fast < end; fast++) {
            const struct gap gap = {slow, fast, fast->bytes_per_s / slow->bytes_per_s};
            if (gap.ratio < SLOW_BACKEND_RATIO || !reached_disks(fast) || !same_work(slow, fast) ||
                same_backend(slow, fast))
                continue;
            const bool beyond = is_beyond_noise(slow, fast);
            if (beyond == sure ? gap.ratio > widest.ratio : beyond)
                widest = gap;
            sure = sure || beyond;
        }
    }
    return widest;
}

static void tell_gap(struct run *run, struct gap gap)
{
    const struct target *target = run->subjects[gap.slow->target].target;
    struct text work = {0};
    add_work(&work, run, gap.slow);
    if (is_beyond_noise(gap.slow, gap.fast))
        warn_slow_backend(&run->result, target, text_string(&work), gap.slow->backend,
                          gap.fast->backend, gap.ratio);
    else
        view_note(&run->result, "%s: %s seems %s slower than %s, but that is within the noise.",
                  target->path, gap.slow->backend, show(UNIT_FRACTION, 1 - 1 / gap.ratio).text,
                  gap.fast->backend);
    text_free(&work);
}

static bool is_first_of_its_backend(const struct transfer *transfer, const struct reading *reading)
{
    for (const struct reading *earlier = transfer->readings; earlier < reading; earlier++)
        if (earlier->target == reading->target && same_backend(earlier, reading))
            return false;
    return true;
}

void tell_disagreements(struct run *run)
{
    const struct transfer *transfer = run->state;
    const struct reading *cached = NULL, *uncached = NULL;
    for (const struct reading *reading = transfer->readings;
         reading < transfer->readings + transfer->count; reading++) {
        warn_of_contrary(run, reading);
        const struct gap gap = is_first_of_its_backend(transfer, reading)
                                   ? widest_gap(transfer, reading)
                                   : (struct gap){0};
        if (gap.slow)
            tell_gap(run, gap);
        if (reading->target != ALL_TARGETS && !reading->no_io)
            *(reading->cached ? &cached : &uncached) = reading;
    }
    if (cached && uncached && !same_backend(cached, uncached))
        view_note(&run->result,
                  "%s goes through the page cache, which reads ahead, gathers writes and copies "
                  "the data: its rates are not those of the disk alone.",
                  cached->backend);
}
