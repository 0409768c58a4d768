#include "probes/watch/time_series.h"

#include <stdlib.h>
#include <string.h>

#include "core/result/view.h"
#include "probes/watch/split.h"

#define COLUMNS 64
#define BANDS (BUCKETS >> BUCKET_STEP_BITS) /* one for each doubling */
#define TRIALS 8

struct moment {
    uint64_t ios, bytes, ns;
    uint64_t bands[BANDS];
};

/* Whether calls or requests stand for a workload is known only at the end, so both are kept. */
struct series {
    struct moment by_requests[COLUMNS], by_calls[COLUMNS];
};

struct time_series {
    uint64_t column_ns, elapsed_ns;
    size_t columns, series_count;
    uint64_t spans_ns[COLUMNS];
    struct series series[];
};

struct time_series *time_series_open(const struct topology *topology, uint64_t step_ns)
{
    const size_t count = topology->source_count * WORKLOADS;
    struct time_series *history = must_allocate(1, sizeof *history + count * sizeof(struct series));
    history->column_ns = step_ns;
    history->series_count = count;
    return history;
}

static struct moment joined(const struct moment *moments, size_t count)
{
    struct moment sum = {0};
    for (const struct moment *moment = moments; moment < moments + count; moment++) {
        sum.ios += moment->ios;
        sum.bytes += moment->bytes;
        sum.ns += moment->ns;
        for (size_t band = 0; band < BANDS; band++)
            sum.bands[band] += moment->bands[band];
    }
    return sum;
}

static void halve(struct moment *moments)
{
    for (size_t i = 0; i < COLUMNS; i++)
        moments[i] = i < COLUMNS / 2 ? joined(&moments[2 * i], 2) : (struct moment){0};
}

static void widen(struct time_series *history)
{
    for (size_t i = 0; i < history->series_count; i++) {
        halve(history->series[i].by_requests);
        halve(history->series[i].by_calls);
    }
    for (size_t i = 0; i < COLUMNS; i++)
        history->spans_ns[i] =
            i < COLUMNS / 2 ? history->spans_ns[2 * i] + history->spans_ns[2 * i + 1] : 0;
    history->column_ns *= 2;
}

static void add_measured(const struct sample *sample, size_t source, enum io_class class,
                         bool calls, struct tally *sum)
{
    add_timed(sample, source, class, calls, sum);
    if (calls)
        tally_add(sum, call_tally(sample, source, class, false));
}

static void note(struct moment *moment, const struct sample *step, size_t series, bool calls)
{
    struct tally tally = {0};
    add_measured(step, series / WORKLOADS, (enum io_class)(series % WORKLOADS), calls, &tally);
    moment->ios += tally.ios;
    moment->bytes += tally.bytes;
    moment->ns += tally.ns;
    for (size_t i = 0; tally.ios > 0 && i < BUCKETS; i++)
        moment->bands[i >> BUCKET_STEP_BITS] += tally.buckets[i];
}

void time_series_add(struct time_series *history, const struct sample *step)
{
    const uint64_t middle_ns = history->elapsed_ns + step->elapsed_ns / 2;
    while (middle_ns / history->column_ns >= COLUMNS)
        widen(history);
    const size_t column = (size_t)(middle_ns / history->column_ns);
    history->columns = column + 1;
    history->elapsed_ns += step->elapsed_ns;
    history->spans_ns[column] += step->elapsed_ns;
    for (size_t i = 0; i < history->series_count; i++) {
        note(&history->series[i].by_requests[column], step, i, false);
        note(&history->series[i].by_calls[column], step, i, true);
    }
}

/* The application sets the rate, so each trial also has the mean latency, to be compared by. */
static json_t *cut_into_trials(const struct time_series *history, const struct moment *moments,
                               struct measurement *measurement)
{
    json_t *means = json_array();
    size_t first = 0, end = history->columns;
    while (first < end && moments[first].ios == 0)
        first++;
    while (end > first && moments[end - 1].ios == 0)
        end--;
    const size_t count = (size_t)min_u64(TRIALS, end - first);
    for (size_t i = 0; i < count; i++) {
        const size_t from = first + (end - first) * i / count,
                     to = first + (end - first) * (i + 1) / count;
        const struct moment sum = joined(&moments[from], to - from);
        struct slice trial = {.ios = (double)sum.ios, .bytes = (double)sum.bytes};
        for (size_t column = from; column < to; column++)
            trial.elapsed_ns += history->spans_ns[column];
        if (sum.ios == 0)
            continue;
        measurement->trials[measurement->trial_count++] = trial;
        json_push(means, json_count(max_u64(1, sum.ns / sum.ios)));
    }
    return means;
}

static void add_measurement(const struct time_series *history, const struct moment *moments,
                            const struct tally *tally, struct measurement *measurement,
                            struct result *result)
{
    measurement->name = "watch";
    measurement->ios = tally->ios;
    measurement->bytes = tally->bytes;
    measurement->elapsed_ns = history->elapsed_ns;
    measurement->achieved_depth = (double)tally->ns / (double)max_u64(1, history->elapsed_ns);
    tally_to_histogram(tally, &measurement->latency);
    for (size_t i = 0; i < history->columns; i++)
        if (history->spans_ns[i] > 0)
            measurement->timeline[measurement->timeline_count++] = (struct slice){
                history->spans_ns[i], (double)moments[i].ios, (double)moments[i].bytes};
    json_t *means = cut_into_trials(history, moments, measurement);
    json_t *object = result_add_measurement(result, measurement);
    json_put(object, "latency_ns", tally_latency_to_json(tally));
    for (size_t i = 0; i < json_array_size(means); i++)
        json_object_set(json_array_get(json_object_get(object, "trials"), i), "latency_ns",
                        json_array_get(means, i));
    json_decref(means);
}

static void add_heat_map(const struct time_series *history, const struct moment *moments,
                         const char *title, struct result *result)
{
    const struct moment all = joined(moments, history->columns);
    size_t low = 0, high = BANDS;
    while (low < high && all.bands[low] == 0)
        low++;
    while (high > low && all.bands[high - 1] == 0)
        high--;
    json_t *heat = low < high ? view_heat(result, title, history->column_ns) : NULL;
    for (size_t band = high; band-- > low;) {
        uint64_t counts[COLUMNS];
        for (size_t i = 0; i < history->columns; i++)
            counts[i] = moments[i].bands[band];
        view_add_band(heat, bucket_floor_ns(band << BUCKET_STEP_BITS), counts, history->columns);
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
        const struct moment *moments =
            calls ? history->series[i].by_calls : history->series[i].by_requests;
        struct tally tally = {0};
        add_measured(total, i / WORKLOADS, class, calls, &tally);
        if (tally.ios == 0)
            continue;
        struct measurement *measurement = must_allocate(1, sizeof *measurement);
        measurement->target = source->target_index;
        measurement->op = class_name(class);
        measurement->variant = calls ? "calls" : "requests";
        add_measurement(history, moments, &tally, measurement, result);
        free(measurement);
        struct text title = {0};
        text_add(&title, "%s over time%s%s", class_title(class),
                 topology->source_count > 1 ? ", on " : "",
                 topology->source_count > 1 ? source->target->path : "");
        add_heat_map(history, moments, text_string(&title), result);
        text_free(&title);
    }
}
