/* Adding measurements up, and saving them. */
#include "core/result/measurement.h"

#include <math.h>
#include <unistd.h>

#include "core/base/affinity.h"
#include "core/base/memory.h"
#include "core/base/options.h"
#include "core/result/phases.h"

static double per_second(double amount, uint64_t elapsed_ns)
{
    return elapsed_ns ? amount * 1e9 / (double)elapsed_ns : NAN;
}

double measurement_iops(const struct measurement *measurement)
{
    return per_second((double)measurement->ios, measurement->elapsed_ns);
}

double measurement_bytes_per_s(const struct measurement *measurement)
{
    return per_second((double)measurement->bytes, measurement->elapsed_ns);
}

double measurement_cpu_ns_per_io(const struct measurement *measurement)
{
    return cpu_cost_of(&measurement->cpu, measurement->ios).ns;
}

double measurement_interrupts_per_io(const struct measurement *measurement)
{
    return measurement->interrupts.known && !measurement->cpu.shared && measurement->ios
               ? (double)measurement->interrupts.count / (double)measurement->ios
               : NAN;
}

/* The system's count misses that strata may be confined to a few. */
double measurement_processor_share(const struct measurement *measurement)
{
    const struct cpu_use *cpu = &measurement->cpu;
    const double own_ns = (double)(cpu->user_ns + cpu->system_ns) / affinity_count();
    const double all_ns =
        cpu->machine_known ? (double)cpu->machine_ns / (double)sysconf(_SC_NPROCESSORS_ONLN) : 0;
    return fmin(1, fmax(own_ns, all_ns) / (double)max_u64(1, measurement->elapsed_ns));
}

double slices_margin(const struct slice *slices, size_t count)
{
    if (count < 3 || count > TRIALS_MAX)
        return NAN;
    double rates[TRIALS_MAX];
    for (size_t i = 0; i < count; i++)
        rates[i] = per_second(slices[i].ios, slices[i].elapsed_ns);
    return interval_margin(mean_interval(rates, count, CONFIDENCE));
}

double measurement_margin(const struct measurement *measurement)
{
    return slices_margin(measurement->trials, measurement->trial_count);
}

void measurement_count(struct measurement *measurement, enum op_kind kind, uint64_t bytes,
                       uint64_t latency_ns)
{
    histogram_add(&measurement_count_request(measurement, kind, bytes)->latency, latency_ns);
    if (kind == KIND_SYNC)
        return;
    measurement->ios++;
    measurement->bytes += bytes;
    histogram_add(&measurement->latency, latency_ns);
}

void measurement_add_counts(struct measurement *sum, const struct measurement *part)
{
    sum->had_errors |= part->had_errors;
    sum->ios += part->ios;
    sum->bytes += part->bytes;
    sum->read_bytes += part->read_bytes;
    sum->write_bytes += part->write_bytes;
    histogram_merge(&sum->latency, &part->latency);
    histogram_merge(&sum->response, &part->response);
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        sum->by_op[kind].ios += part->by_op[kind].ios;
        sum->by_op[kind].bytes += part->by_op[kind].bytes;
        histogram_merge(&sum->by_op[kind].latency, &part->by_op[kind].latency);
    }
}

const char *op_kind_name(enum op_kind kind)
{
    static const char *const names[] = {"read", "write", "discard", "sync", "ping"};
    return names[kind];
}

void measurement_add_trial(struct measurement *sum, const struct measurement *round)
{
    const struct slice trial = {round->elapsed_ns, (double)round->ios, (double)round->bytes};
    if (sum->trial_count == 0) {
        *sum = *round;
        sum->trial_count = sum->timeline_count = 0;
    } else {
        const double share =
            (double)round->elapsed_ns / (double)max_u64(1, sum->elapsed_ns + round->elapsed_ns);
        sum->achieved_depth += share * (round->achieved_depth - sum->achieved_depth);
        sum->busiest_thread += share * (round->busiest_thread - sum->busiest_thread);
        measurement_add_counts(sum, round);
        sum->elapsed_ns += round->elapsed_ns;
        sum->flush_ns += round->flush_ns;
        sum->sibling_bytes += round->sibling_bytes;
        sum->stopped |= round->stopped;
        cpu_use_add(&sum->cpu, &round->cpu);
        sum->interrupts.count += round->interrupts.count;
        sum->device = counters_sum(&sum->device, &round->device);
    }
    if (sum->trial_count < TRIALS_MAX)
        sum->trials[sum->trial_count++] = trial;
}

#define USUAL_PERCENTILES 4

static struct {
    char key[16];
    double fraction;
} percentiles[USUAL_PERCENTILES + TEXT_LIST_MAX] = {
    {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p999", 0.999}};

const char *latency_save_percentile(double fraction)
{
    size_t i = 0;
    if (fraction == 1)
        return "max";
    while (percentiles[i].fraction > 0 && fabs(percentiles[i].fraction - fraction) > 1e-9)
        if (++i == COUNT_OF(percentiles))
            return NULL;
    if (percentiles[i].fraction == 0) {
        text_format(percentiles[i].key, sizeof percentiles[i].key, "p%g", 100 * fraction);
        percentiles[i].fraction = fraction;
    }
    return percentiles[i].key;
}

json_t *latency_to_json(const struct histogram *histogram)
{
    if (histogram->count == 0)
        return json_null();
    json_t *object = json_object();
    json_put(object, "min", json_count(histogram_min(histogram)));
    json_put(object, "mean",
             json_count((histogram->sum + histogram->count / 2) / histogram->count));
    for (size_t i = 0; i < COUNT_OF(percentiles) && percentiles[i].fraction > 0; i++)
        json_put(object, percentiles[i].key,
                 json_count(histogram_quantile(histogram, percentiles[i].fraction)));
    json_put(object, "max", json_count(histogram->max));
    return object;
}

/* Four buckets for each doubling are enough to draw, and keep results small. */
static json_t *distribution_to_json(const struct histogram *histogram)
{
    const size_t group = (1U << HISTOGRAM_STEP_BITS) / 4;
    json_t *buckets = json_array();
    for (size_t first = 0; first < HISTOGRAM_BUCKETS; first += group) {
        uint64_t count = 0;
        for (size_t i = first; i < first + group; i++)
            count += histogram->buckets[i];
        if (count)
            json_push(buckets, json_pack("[oo]", json_count(histogram_bucket_floor(first)),
                                         json_count(count)));
    }
    return buckets;
}

static json_t *slices_to_json(const struct slice *slices, size_t count, bool placed)
{
    json_t *array = json_array();
    uint64_t at_ns = 0;
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        json_t *object = json_push(array, json_object());
        if (placed)
            json_put(object, "at_ns", json_count(at_ns));
        json_put(object, "elapsed_ns", json_count(slice->elapsed_ns));
        json_put(object, "iops", json_decimal(per_second(slice->ios, slice->elapsed_ns)));
        json_put(object, "bytes_per_s", json_decimal(per_second(slice->bytes, slice->elapsed_ns)));
        at_ns += slice->elapsed_ns;
    }
    return array;
}

static json_t *by_op_to_json(const struct measurement *m)
{
    json_t *object = json_object();
    for (enum op_kind kind = 0; kind < KIND_PING; kind++) {
        const struct op_counts *counts = &m->by_op[kind];
        if (counts->ios > 0)
            json_put(object, op_kind_name(kind),
                     json_pack("{so so so so so}", "ios", json_count(counts->ios), "bytes",
                               json_count(counts->bytes), "iops",
                               json_decimal(per_second((double)counts->ios, m->elapsed_ns)),
                               "bytes_per_s",
                               json_decimal(per_second((double)counts->bytes, m->elapsed_ns)),
                               "latency_ns", latency_to_json(&counts->latency)));
    }
    return object;
}

static json_t *count_or_null(uint64_t count)
{
    return count ? json_count(count) : json_null();
}

static json_t *workload_of(const struct measurement *m, const json_t *saved)
{
    static const char *const keys[] = {"backend", "op", "record_bytes", "depth", "threads"};
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(object, keys[i], json_object_get(saved, keys[i]));
    json_object_update_new(object, workload_to_json(&m->workload, &m->choices, m->plain));
    return object;
}

json_t *measurement_to_json(const struct measurement *measurement)
{
    const struct measurement *m = measurement;
    json_t *object = json_object();
    json_put(object, "target", json_count(m->target));
    json_put(object, "name", json_text(m->name));
    json_put(object, "backend", json_text(m->backend));
    if (m->force_async)
        json_put(object, "force_async", json_true());
    json_put(object, "op", json_text(m->op));
    json_put(object, "variant", json_text(m->variant));
    json_put(object, "record_bytes", count_or_null(m->record_bytes));
    json_put(object, "depth", count_or_null(m->depth));
    json_put(object, "threads", count_or_null(m->threads));
    json_put(object, "workload", workload_of(m, object));
    json_put(object, "seed", json_seed(m->seed));
    json_put(object, "ios", json_count(m->ios));
    json_put(object, "bytes", json_count(m->bytes));
    json_put(object, "at_ns", count_or_null(m->at_ns));
    json_put(object, "elapsed_ns", json_count(m->elapsed_ns));
    json_put(object, "iops", json_decimal(measurement_iops(m)));
    json_put(object, "bytes_per_s", json_decimal(measurement_bytes_per_s(m)));
    json_put(object, "margin", json_decimal(measurement_margin(m)));
    json_put(object, "achieved_depth",
             json_decimal(m->achieved_depth > 0 ? m->achieved_depth : NAN));
    json_put(object, "flush_ns", count_or_null(m->flush_ns));
    json_put(object, "split_bytes", count_or_null(m->split_bytes));
    json_put(object, "latency_ns", latency_to_json(&m->latency));
    json_put(object, "response_ns", latency_to_json(&m->response));
    json_put(object, "by_op", by_op_to_json(m));
    json_put(object, "cpu", cpu_use_to_json(&m->cpu, m->ios));
    json_put(object, "interrupts",
             m->interrupts.known ? json_count(m->interrupts.count) : json_null());
    if (m->interrupts.known && (m->interrupts.shared || m->cpu.shared))
        json_put(object, "interrupts_shared", json_true());
    json_put(object, "device", counters_to_json(&m->device));
    json_put(object, "flags", json_array());
    json_put(object, "trials", slices_to_json(m->trials, m->trial_count, false));
    json_put(object, "timeline", slices_to_json(m->timeline, m->timeline_count, true));
    const struct rate_phases phases = measurement_phases(m);
    json_put(object, "phases", phases_to_json(&phases));
    json_put(object, "latency_histogram", distribution_to_json(&m->latency));
    return object;
}
