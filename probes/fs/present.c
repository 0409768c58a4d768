#include "probes/fs/present.h"

#include <math.h>
#include <string.h>

#include "core/result/view.h"

#define NOISY_MARGIN 0.1
#define MACHINE_SAMPLED_NS (100 * NS_PER_MS) /* the machine's time comes in ticks of 10 ms */

static bool is_listed(const struct phase *phase)
{
    return phase_was_timed(phase) && !phase->unlisted;
}

bool phases_complete(const struct suite *suite)
{
    for (size_t i = 0; i < suite->phase_count; i++)
        if (!phase_was_timed(&suite->phases[i]) || suite->phases[i].unfinished)
            return false;
    return true;
}

static void flag(json_t *measurement, bool raised, const char *code)
{
    if (raised)
        json_push(json_object_get(measurement, "flags"), json_text(code));
}

static bool has_flag(const json_t *measurement, const char *code)
{
    const json_t *flags = json_object_get(measurement, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++)
        if (strcmp(json_string_value(json_array_get(flags, i)), code) == 0)
            return true;
    return false;
}

static json_t *record_phase(const struct suite *suite, struct phase *phase)
{
    static const char *const ops[] = {"read", "write", "rewrite", "mixed", "flush"};
    struct measurement *sum = &phase->sum;
    sum->target = suite->places[0].target_index;
    sum->name = phase->name;
    sum->backend = suite->classic && !suite->read_only ? "classic" : "readwrite";
    sum->op = ops[phase->kind];
    sum->record_bytes = phase->record_bytes;
    sum->depth = 1;
    sum->threads = phase->threads ? phase->threads : 1;
    sum->seed = suite->run->seed;

    const struct verdict verdict = phase_judge(phase);
    json_t *object = result_add_measurement(&suite->run->result, sum);
    json_put(object, "bound", json_text(bound_name(verdict.bound)));
    json_put(object, "verdict", json_text(verdict.reason));
    json_put(object, "read_bytes", json_count(sum->read_bytes));
    json_put(object, "write_bytes", json_count(sum->write_bytes));
    flag(object, verdict.cached, "cached");
    flag(object, verdict.busy, "busy");
    flag(object, verdict.contended, "contended");
    flag(object, verdict.bound == BOUND_CPU, "cpu-bound");
    flag(object, measurement_margin(sum) > NOISY_MARGIN, "noisy");
    flag(object, phase->unfinished, "unfinished");
    return object;
}

/* `objects` are the phases' measurements. */
static void warn_about(const struct suite *suite, const json_t *objects, const char *code,
                       const char *lead)
{
    struct text names = {0};
    const size_t timed = json_array_size(objects);
    size_t affected = 0;
    for (size_t i = 0; i < timed; i++) {
        const json_t *object = json_array_get(objects, i);
        if (has_flag(object, code))
            text_add(&names, "%s%s", affected++ ? ", " : "", json_get_text(object, "name"));
    }
    struct result *result = &suite->run->result;
    if (affected > 1 && affected == timed)
        result_warn(result, code, "%s: every phase.", lead);
    else if (affected > 0 && suite->phases[0].unlisted)
        result_warn(result, code, "%s: %zu of the %zu phases.", lead, affected, timed);
    else if (affected > 0)
        result_warn(result, code, "%s: %s.", lead, text_string(&names));
    text_free(&names);
}

static json_t *mean_cell(const struct phase *phase, uint64_t total)
{
    return json_decimal(phase_mean(phase, total));
}

static void add_time_row(json_t *table, const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    const bool sampled = sum->cpu.machine_known && sum->elapsed_ns >= MACHINE_SAMPLED_NS;
    const double machine = (double)sum->cpu.machine_ns / (double)sum->elapsed_ns;
    VIEW_ROW(table, json_text(phase->name),
             json_decimal(sum->bytes ? measurement_bytes_per_s(sum) : NAN),
             mean_cell(phase, sum->elapsed_ns), mean_cell(phase, sum->cpu.user_ns),
             mean_cell(phase, sum->cpu.system_ns),
             json_decimal(sum->elapsed_ns >= NS_PER_MS ? phase_cpu_fraction(phase) : NAN),
             json_decimal(sampled ? machine : NAN));
}

static void add_latency_row(json_t *table, const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    if (phase->kind == PHASE_SYNC || sum->ios == 0)
        return;
    json_t *const cells[] = {
        json_text(phase->name),
        mean_cell(phase, sum->ios),
        json_decimal(measurement_iops(sum)),
        json_count(histogram_quantile(&sum->latency, 0.5)),
        json_count(histogram_quantile(&sum->latency, 0.99)),
        json_count(sum->latency.max),
        json_decimal(measurement_margin(sum)),
    };
    const size_t count = json_array_size(json_object_get(table, "columns"));
    view_add_row(table, cells, count);
    if (count < COUNT_OF(cells))
        json_decref(cells[count]);
}

static json_t *requests_cell(uint64_t requests, double units)
{
    const double each = (double)requests / units;
    return requests > 0 && each < 0.001 ? json_text("<0.001") : json_decimal(each);
}

static void add_device_row(json_t *table, const struct phase *phase)
{
    const struct device_counters *device = &phase->sum.device;
    const double units = device->known ? phase_units(phase) : NAN;
    VIEW_ROW(table, json_text(phase->name), json_text(phase->noun),
             requests_cell(device->read_ios, units),
             json_decimal(round((double)device->read_bytes / units)),
             requests_cell(device->write_ios, units),
             json_decimal(round((double)device->write_bytes / units)),
             requests_cell(device->flushes, units));
}

static void add_rows(const struct suite *suite, json_t *table,
                     void (*add_row)(json_t *table, const struct phase *phase))
{
    for (size_t i = 0; i < suite->phase_count; i++)
        if (is_listed(&suite->phases[i]))
            add_row(table, &suite->phases[i]);
}

static void add_tables(const struct suite *suite, bool device_known)
{
    static const struct column times[] = {
        {"phase", UNIT_TEXT, false},        {"rate", UNIT_BYTES_PER_S, false},
        {"real", UNIT_NS, false},           {"user", UNIT_NS, false},
        {"system", UNIT_NS, false},         {"CPU", UNIT_FRACTION, false},
        {"all CPUs", UNIT_FRACTION, false},
    };
    static const struct column latencies[] = {
        {"phase", UNIT_TEXT, false},       {"count", UNIT_COUNT, false},
        {"per s", UNIT_PER_S, false},      {"median", UNIT_NS, false},
        {"p99", UNIT_NS, false},           {"max", UNIT_NS, false},
        {"rate +-", UNIT_FRACTION, false},
    };
    static const struct column requests[] = {
        {"phase", UNIT_TEXT, false},     {"for each", UNIT_TEXT, false},
        {"reads", UNIT_NUMBER, false},   {"read", UNIT_BYTES, false},
        {"writes", UNIT_NUMBER, false},  {"written", UNIT_BYTES, false},
        {"flushes", UNIT_NUMBER, false},
    };
    struct result *result = &suite->run->result;
    const bool intervals = number_or(suite->trials, 1) >= 3;
    add_rows(suite, view_table(result, "Time", times, COUNT_OF(times)), add_time_row);
    add_rows(suite, view_table(result, "Operations", latencies, COUNT_OF(latencies) - !intervals),
             add_latency_row);
    if (device_known)
        add_rows(suite, view_table(result, "What the device did", requests, COUNT_OF(requests)),
                 add_device_row);
    else if (!place_in_memory(suite->places))
        view_note(result, "The system keeps no device counters for this filesystem.");
}

/* Neighbours with the same verdict share a sentence. */
static void add_verdicts(const struct suite *suite)
{
    struct text names = {0};
    struct verdict pending = {0};
    for (size_t i = 0; i <= suite->phase_count; i++) {
        const bool past_end = i == suite->phase_count;
        if (!past_end && !is_listed(&suite->phases[i]))
            continue;
        const struct verdict verdict = past_end ? pending : phase_judge(&suite->phases[i]);
        if (names.length > 0 && (past_end || strcmp(verdict.reason, pending.reason) != 0)) {
            result_conclude(&suite->run->result, "%s: %s.", text_string(&names), pending.reason);
            text_free(&names);
            names = (struct text){0};
        }
        if (!past_end)
            text_add(&names, "%s%s", names.length ? ", " : "", suite->phases[i].name);
        pending = verdict;
    }
    text_free(&names);
}

void present_phases(const struct suite *suite)
{
    const struct phase *listed = NULL;
    json_t *objects = json_array();
    for (size_t i = 0; i < suite->phase_count; i++) {
        if (phase_was_timed(&suite->phases[i]))
            json_array_append(objects, record_phase(suite, &suite->phases[i]));
        if (is_listed(&suite->phases[i]))
            listed = &suite->phases[i];
    }
    if (listed)
        add_tables(suite, listed->sum.device.known);
    add_verdicts(suite);
    warn_about(suite, objects, "cached", "These figures are the cache's, not a disk's");
    warn_about(suite, objects, "busy", "The device had other traffic, which its figures include");
    warn_about(suite, objects, "contended", "Other programs took the CPU, and slowed");
    warn_about(suite, objects, "noisy", "The trials leave more than 10% of doubt");
    warn_about(suite, objects, "unfinished", "Stopped part of the way through");
    json_decref(objects);
}

void present_method(const struct suite *suite)
{
    struct result *result = &suite->run->result;
    result_find(result, "flushed", json_boolean(!suite->classic));
    if (suite->classic)
        view_note(result, "As in the original, nothing was flushed or evicted.");
    else if (place_in_memory(suite->places))
        view_note(result, "This filesystem lives in memory, so nothing could be flushed to a disk "
                          "or evicted.");
    else
        view_note(result, "Each phase that writes ends with a flush, inside its time, and the data "
                          "is evicted from the cache between phases. --classic does neither.");
}

void present_classic_times(struct result *result, const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    view_add_classic(result, "%-13s %12.6f real %12.6f user %12.6f sys", phase->name,
                     phase_mean(phase, sum->elapsed_ns) / 1e9,
                     phase_mean(phase, sum->cpu.user_ns) / 1e9,
                     phase_mean(phase, sum->cpu.system_ns) / 1e9);
}
