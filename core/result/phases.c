#include "core/result/phases.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

/* A phase is no hiccup: it has this much time, this share of the run, and so many requests. */
#define PHASE_LEAST_NS (500 * NS_PER_MS)
#define PHASE_LEAST_PART 20
#define PHASE_LEAST_IOS 20

#define PHASE_TRIALS 10

static struct slice sum_of(const struct slice *slices, size_t count)
{
    struct slice sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.elapsed_ns += slices[i].elapsed_ns;
        sum.ios += slices[i].ios;
        sum.bytes += slices[i].bytes;
    }
    return sum;
}

static double per_second(double amount, uint64_t elapsed_ns)
{
    return amount * 1e9 / (double)max_u64(1, elapsed_ns);
}

static double margin_of(const struct slice *slices, size_t count)
{
    struct slice trials[PHASE_TRIALS];
    const size_t trial_count = (size_t)min_u64(PHASE_TRIALS, count);
    for (size_t i = 0; i < trial_count; i++) {
        const size_t first = i * count / trial_count;
        trials[i] = sum_of(slices + first, (i + 1) * count / trial_count - first);
    }
    return slices_margin(trials, trial_count);
}

/* A slice next to a cut holds some of each level, and is left out of the rate. */
static struct rate_phase phase_of(const struct slice *timeline, size_t count,
                                  struct plateau plateau)
{
    const size_t first = plateau.first + (plateau.first > 0);
    const size_t end = plateau.first + plateau.count - (plateau.first + plateau.count < count);
    const struct slice inner = sum_of(timeline + first, end - first);
    return (struct rate_phase){
        .start_ns = sum_of(timeline, plateau.first).elapsed_ns,
        .elapsed_ns = sum_of(timeline + plateau.first, plateau.count).elapsed_ns,
        .iops = per_second(inner.ios, inner.elapsed_ns),
        .bytes_per_s = per_second(inner.bytes, inner.elapsed_ns),
        .margin = margin_of(timeline + first, end - first),
    };
}

struct rate_phases measurement_phases(const struct measurement *measurement)
{
    const struct slice *timeline = measurement->timeline;
    const size_t count =
        measurement->timeline_count - (measurement->timeline_count > 0 && measurement->flush_ns);
    struct rate_phases phases = {0};
    if (count == 0 || measurement->ios == 0)
        return phases;
    double rates[TIMELINE_MAX];
    for (size_t i = 0; i < count; i++)
        rates[i] = per_second(timeline[i].ios, timeline[i].elapsed_ns);
    const uint64_t least =
        max_u64(divide_up(PHASE_LEAST_NS, max_u64(1, timeline->elapsed_ns)),
                max_u64(count / PHASE_LEAST_PART, PHASE_LEAST_IOS * count / measurement->ios));
    struct plateau plateaus[PLATEAUS_MAX];
    phases.count = find_plateaus(rates, count, (size_t)least, plateaus);
    for (size_t i = 0; i < phases.count; i++)
        phases.at[i] = phase_of(timeline, count, plateaus[i]);
    return phases;
}

json_t *phases_to_json(const struct rate_phases *phases)
{
    json_t *array = json_array();
    for (const struct rate_phase *phase = phases->at; phase < phases->at + phases->count; phase++)
        json_push(array,
                  json_pack("{so so so so}", "start_ns", json_count(phase->start_ns), "elapsed_ns",
                            json_count(phase->elapsed_ns), "iops", json_decimal(phase->iops),
                            "bytes_per_s", json_decimal(phase->bytes_per_s)));
    return array;
}
