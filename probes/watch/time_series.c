/* Each workload over time, as the timeline and trials of a measurement and as a heat map. */
#include "probes/watch/time_series.h"

#include <math.h>
#include <stdlib.h>

#include "core/result/view.h"
#include "core/stats/bins.h"
#include "probes/watch/split.h"

#define COLUMNS 64
#define BANDS (BUCKETS >> BUCKET_STEP_BITS) /* one for each doubling */
#define TRIALS 16

enum { SUM_IOS, SUM_BYTES, SUM_NS, SUM_FIRST_BAND, SUMS = SUM_FIRST_BAND + BANDS };

static const struct bins shape = {COLUMNS, SUMS};

struct columns {
    uint64_t width_ns;
    double sums[COLUMNS * SUMS];
};

/* Whether calls or requests stand for a workload is known only at the end, so both are kept. */
struct series {
    struct columns by_requests, by_calls;
};

struct time_series {
    uint64_t elapsed_ns;
    size_t series_count;
    struct series series[];
};

struct time_series *time_series_open(const struct topology *topology, uint64_t step_ns)
{
    const size_t count = topology->source_count * WORKLOADS;
    struct time_series *history = must_allocate(1, sizeof *history + count * sizeof(struct series));
    for (size_t i = 0; i < count; i++)
        history->series[i].by_requests.width_ns = history->series[i].by_calls.width_ns = step_ns;
    history->series_count = count;
    return history;
}

static size_t column_count(const struct time_series *history, const struct columns *columns)
{
    return (size_t)divide_up(history->elapsed_ns, columns->width_ns);
}

static double sum_in(const struct columns *columns, size_t from, size_t to, size_t figure)
{
    double sum = 0;
    for (size_t column = from; column < to; column++)
        sum += columns->sums[column * SUMS + figure];
    return sum;
}

static struct slice slice_of(const struct time_series *history, const struct columns *columns,
                             size_t from, size_t to)
{
    return (struct slice){min_u64(to * columns->width_ns, history->elapsed_ns) -
                              from * columns->width_ns,
                          sum_in(columns, from, to, SUM_IOS), sum_in(columns, from, to, SUM_BYTES)};
}

static void add_measured(const struct sample *sample, size_t source, enum io_class class,
                         bool calls, struct iostat *sum)
{
    add_timed(sample, source, class, calls, sum);
    if (calls)
        iostat_add(sum, call_iostat(sample, source, class, false));
}

static void note(struct columns *columns, struct time_span span, const struct sample *step,
                 size_t series, bool calls)
{
    struct iostat iostat = {0};
    add_measured(step, series / WORKLOADS, (enum io_class)(series % WORKLOADS), calls, &iostat);
    double amounts[SUMS] = {(double)iostat.ios, (double)iostat.bytes, (double)iostat.ns};
    for (size_t i = 0; iostat.ios > 0 && i < BUCKETS; i++)
        amounts[SUM_FIRST_BAND + (i >> BUCKET_STEP_BITS)] += (double)iostat.buckets[i];
    bins_add(shape, &columns->width_ns, columns->sums, span, amounts);
}

void time_series_add(struct time_series *history, const struct sample *step)
{
    const struct time_span span = {history->elapsed_ns, history->elapsed_ns + step->elapsed_ns};
    history->elapsed_ns = span.to_ns;
    for (size_t i = 0; i < history->series_count; i++) {
        note(&history->series[i].by_requests, span, step, i, false);
        note(&history->series[i].by_calls, span, step, i, true);
    }
}

/* The application sets the rate, so each trial also has the mean latency, to be compared by. */
static json_t *cut_into_trials(const struct time_series *history, const struct columns *columns,
                               struct measurement *measurement)
{
    json_t *means = json_array();
    size_t first = 0, end = column_count(history, columns);
    while (first < end && sum_in(columns, first, first + 1, SUM_IOS) < 0.5)
        first++;
    while (end > first && sum_in(columns, end - 1, end, SUM_IOS) < 0.5)
        end--;
    const size_t count = (size_t)min_u64(TRIALS, end - first);
    for (size_t i = 0; i < count; i++) {
        const size_t from = first + (end - first) * i / count,
                     to = first + (end - first) * (i + 1) / count;
        const struct slice trial = slice_of(history, columns, from, to);
        if (trial.ios < 0.5)
            continue;
        measurement->trials[measurement->trial_count++] = trial;
        json_push(means, json_count((uint64_t)fmax(
                             1, round(sum_in(columns, from, to, SUM_NS) / trial.ios))));
    }
    return means;
}

static void add_measurement(const struct time_series *history, const struct columns *columns,
                            const struct iostat *iostat, struct measurement *measurement,
                            struct result *result)
{
    measurement->name = "watch";
    measurement->ios = iostat->ios;
    measurement->bytes = iostat->bytes;
    measurement->elapsed_ns = history->elapsed_ns;
    measurement->achieved_depth = (double)iostat->ns / (double)max_u64(1, history->elapsed_ns);
    iostat_to_histogram(iostat, &measurement->latency);
    measurement->timeline_count = column_count(history, columns);
    for (size_t i = 0; i < measurement->timeline_count; i++)
        measurement->timeline[i] = slice_of(history, columns, i, i + 1);
    json_t *means = cut_into_trials(history, columns, measurement);
    json_t *object = result_add_measurement(result, measurement);
    json_put(object, "latency_ns", iostat_latency_to_json(iostat));
    for (size_t i = 0; i < json_array_size(means); i++)
        json_object_set(json_array_get(json_object_get(object, "trials"), i), "latency_ns",
                        json_array_get(means, i));
    json_decref(means);
}

static void add_heat_map(const struct time_series *history, const struct columns *columns,
                         const char *title, struct result *result)
{
    const size_t count = column_count(history, columns);
    size_t low = 0, high = BANDS;
    while (low < high && sum_in(columns, 0, count, SUM_FIRST_BAND + low) == 0)
        low++;
    while (high > low && sum_in(columns, 0, count, SUM_FIRST_BAND + high - 1) == 0)
        high--;
    json_t *heat = low < high ? view_heat(result, title, columns->width_ns) : NULL;
    for (size_t band = high; band-- > low;) {
        uint64_t counts[COLUMNS];
        for (size_t i = 0; i < count; i++)
            counts[i] = (uint64_t)llround(sum_in(columns, i, i + 1, SUM_FIRST_BAND + band));
        view_add_band(heat, bucket_floor_ns(band << BUCKET_STEP_BITS), counts, count);
    }
}

void time_series_report(const struct time_series *history, const struct sample *total,
                        struct result *result)
{
    const struct topology *topology = total->topology;
    for (size_t i = 0; i < history->series_count; i++) {
        const struct source_path *source = &topology->sources[i / WORKLOADS];
        const enum io_class class = (enum io_class)(i % WORKLOADS);
        const bool calls = counted_by_calls(total, i / WORKLOADS, class);
        const struct columns *columns =
            calls ? &history->series[i].by_calls : &history->series[i].by_requests;
        struct iostat iostat = {0};
        add_measured(total, i / WORKLOADS, class, calls, &iostat);
        if (iostat.ios == 0)
            continue;
        struct measurement *measurement = must_allocate(1, sizeof *measurement);
        measurement->target = source->target_index;
        measurement->op = class_name(class);
        measurement->variant = calls ? "calls" : "requests";
        add_measurement(history, columns, &iostat, measurement, result);
        free(measurement);
        const char *title = arena_format(&result->arena, "%s over time%s%s", class_title(class),
                                         topology->source_count > 1 ? ", on " : "",
                                         topology->source_count > 1 ? source->target->path : "");
        add_heat_map(history, columns, title, result);
    }
}
