/*
 * For each number of plateaus, least squares gives the best cuts. The answer is the largest number
 * whose every cut is a step that the scatter on both of its sides cannot explain. All of this is
 * done on logarithms, since a rate scatters in proportion to its level.
 */
#include "core/stats/shift.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/stats/interval.h"

#define SAMPLES_LEAST 3
#define FLOOR_SHARE 0.02 /* of the mean, added to each sample so that a stall has a logarithm */

/*
 * In standard errors. They are far above Student's t because the cut was chosen to make the step
 * large, and because few samples understate their own correlation. Both come from simulation
 * (tests/unit/shift_test.c).
 */
#define STEP_ERRORS 10.5
#define FEW_SAMPLES 6.0 /* with this many, it takes twice as much */

/* For the first `end` samples in so many plateaus: the least squared error, and the last cut. */
struct partition {
    double error;
    size_t cut;
};

static void extend_partitions(const double *samples, size_t count, size_t least,
                              const struct partition *fewer, struct partition *more)
{
    for (size_t end = 0; end <= count; end++) {
        double sum = 0, squares = 0;
        more[end] = (struct partition){INFINITY, 0};
        for (size_t cut = end; cut-- > 0;) {
            sum += samples[cut];
            squares += samples[cut] * samples[cut];
            const double before = fewer ? fewer[cut].error : cut == 0 ? 0 : INFINITY;
            const double error = before + squares - sum * sum / (double)(end - cut);
            if (end - cut >= least && error < more[end].error)
                more[end] = (struct partition){error, cut};
        }
    }
}

struct scatter {
    double count, mean, median;
    double squares, products; /* of the deviations, and of each with the next */
};

static struct scatter scatter_of(const double *samples, size_t count)
{
    struct scatter scatter = {.count = (double)count, .mean = sample_mean(samples, count)};
    for (size_t i = 0; i < count; i++) {
        const double deviation = samples[i] - scatter.mean;
        scatter.squares += deviation * deviation;
        scatter.products += i > 0 ? deviation * (samples[i - 1] - scatter.mean) : 0;
    }
    double *sorted = memcpy(must_allocate(count, sizeof *sorted), samples, count * sizeof *sorted);
    scatter.median = sample_median(sorted, count);
    free(sorted);
    return scatter;
}

static bool far_apart(double a, double b)
{
    return fabs(a - b) > log(SHIFT_RATIO);
}

/* The samples next to the cut are left out: a change takes a moment. */
static bool is_step(const double *samples, const struct plateau *left, const struct plateau *right)
{
    const size_t left_out = (left->count + 3) / 8, right_out = (right->count + 3) / 8;
    const struct scatter a = scatter_of(samples + left->first, left->count - left_out);
    const struct scatter b =
        scatter_of(samples + right->first + right_out, right->count - right_out);
    if (!far_apart(a.mean, b.mean) || !far_apart(a.median, b.median))
        return false;
    const double count = a.count + b.count, squares = a.squares + b.squares;
    const double correlation = squares > 0 ? fmax(0, (a.products + b.products) / squares) : 0;
    /* A short plateau may be quiet by chance, so each is taken to scatter as the two do at least.
     */
    const double pooled = squares / (count - 2);
    const double variance = fmax(pooled, a.squares / (a.count - 1)) / a.count +
                            fmax(pooled, b.squares / (b.count - 1)) / b.count;
    const double error = sqrt(variance * (1 + correlation) / (1 - correlation));
    return fabs(a.mean - b.mean) > STEP_ERRORS * (1 + FEW_SAMPLES / count) * error;
}

/* `table` has a row of count + 1 partitions for each number of plateaus. */
static bool trace_plateaus(const double *samples, size_t count, const struct partition *table,
                           size_t plateau_count, struct plateau *plateaus)
{
    for (size_t i = plateau_count, end = count; i-- > 0; end = plateaus[i].first) {
        const struct partition *best = &table[i * (count + 1) + end];
        if (isinf(best->error))
            return false;
        plateaus[i] = (struct plateau){.first = best->cut, .count = end - best->cut};
        if (i + 1 < plateau_count && !is_step(samples, &plateaus[i], &plateaus[i + 1]))
            return false;
    }
    return true;
}

static size_t cut_plateaus(const double *logs, size_t count, size_t least, struct plateau *plateaus)
{
    struct partition *table = must_allocate(PLATEAUS_MAX * (count + 1), sizeof *table);
    for (size_t i = 0; i < PLATEAUS_MAX; i++)
        extend_partitions(logs, count, least, i > 0 ? table + (i - 1) * (count + 1) : NULL,
                          table + i * (count + 1));
    size_t plateau_count = PLATEAUS_MAX;
    while (plateau_count > 1 && !trace_plateaus(logs, count, table, plateau_count, plateaus))
        plateau_count--;
    free(table);
    return plateau_count;
}

size_t find_plateaus(const double *samples, size_t count, size_t least,
                     struct plateau plateaus[PLATEAUS_MAX])
{
    if (count == 0)
        return 0;
    const double mean = sample_mean(samples, count);
    double *logs = must_allocate(count, sizeof *logs);
    for (size_t i = 0; i < count && mean > 0; i++)
        logs[i] = log(samples[i] / mean + FLOOR_SHARE);
    const size_t plateau_count =
        cut_plateaus(logs, count, least > SAMPLES_LEAST ? least : SAMPLES_LEAST, plateaus);
    free(logs);
    if (plateau_count == 1)
        plateaus[0] = (struct plateau){.count = count};
    for (size_t i = 0; i < plateau_count; i++)
        plateaus[i].mean = sample_mean(samples + plateaus[i].first, plateaus[i].count);
    return plateau_count;
}
