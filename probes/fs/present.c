#include "probes/fs/present.h"

#include <math.h>

#include "core/result/view.h"

#define NOISY_MARGIN 0.1

static bool is_listed(const struct phase *phase)
{
    return phase_was_timed(phase) && !phase->unlisted;
}

bool phases_complete(const struct session *session)
{
    for (size_t i = 0; i < session->phase_count; i++)
        if (!phase_was_timed(&session->phases[i]) || session->phases[i].unfinished)
            return false;
    return true;
}

static void flag(json_t *measurement, bool raised, const char *code)
{
    if (raised)
        json_push(json_object_get(measurement, "flags"), json_text(code));
}

static void record_phase(const struct session *session, struct phase *phase)
{
    static const char *const ops[] = {"read", "write", "rewrite", "mixed", "flush"};
    struct measurement *sum = &phase->sum;
    sum->target = session->places[0].target_index;
    sum->name = phase->name;
    sum->backend = session->classic && !session->read_only ? "classic" : "readwrite";
    sum->op = ops[phase->kind];
    sum->record_bytes = phase->record_bytes;
    sum->depth = 1;
    sum->threads = phase->threads ? phase->threads : 1;
    sum->seed = session->run->seed;

    const struct verdict verdict = phase_judge(phase);
    json_t *object = result_add_measurement(&session->run->result, sum);
    json_put(object, "bound", json_text(bound_name(verdict.bound)));
    json_put(object, "verdict", json_text(verdict.reason));
    json_put(object, "read_bytes", json_count(sum->read_bytes));
    json_put(object, "write_bytes", json_count(sum->write_bytes));
    flag(object, verdict.cached, "cached");
    flag(object, verdict.busy, "busy");
    flag(object, verdict.bound == BOUND_CPU, "cpu-bound");
    flag(object, measurement_margin(sum) > NOISY_MARGIN, "noisy");
    flag(object, phase->unfinished, "unfinished");
    if (is_listed(phase))
        result_conclude(&session->run->result, "%s: %s.", phase->name, verdict.reason);
}

static bool is_cached(const struct phase *phase)
{
    return phase_judge(phase).cached;
}

static bool is_busy(const struct phase *phase)
{
    return phase_judge(phase).busy;
}

static bool is_noisy(const struct phase *phase)
{
    return measurement_margin(&phase->sum) > NOISY_MARGIN;
}

static bool is_unfinished(const struct phase *phase)
{
    return phase->unfinished;
}

static void warn_about(const struct session *session, bool (*applies)(const struct phase *),
                       const char *code, const char *lead)
{
    struct text names = {0};
    size_t timed = 0, affected = 0;
    for (size_t i = 0; i < session->phase_count; i++) {
        const struct phase *phase = &session->phases[i];
        timed += phase_was_timed(phase);
        if (phase_was_timed(phase) && applies(phase))
            text_add(&names, "%s%s", affected++ ? ", " : "", phase->name);
    }
    struct result *result = &session->run->result;
    if (affected > 1 && affected == timed)
        result_warn(result, code, "%s: every phase.", lead);
    else if (affected > 0 && session->phases[0].unlisted)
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
    const double machine = (double)sum->cpu.machine_ns / (double)sum->elapsed_ns;
    VIEW_ROW(table, json_text(phase->name),
             json_decimal(sum->bytes ? measurement_bytes_per_s(sum) : NAN),
             mean_cell(phase, sum->elapsed_ns), mean_cell(phase, sum->cpu.user_ns),
             mean_cell(phase, sum->cpu.system_ns), json_decimal(phase_cpu_fraction(phase)),
             json_decimal(sum->cpu.machine_known ? machine : NAN));
}

static void add_latency_row(json_t *table, const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    if (phase->kind == PHASE_SYNC || sum->ios == 0)
        return;
    VIEW_ROW(table, json_text(phase->name), mean_cell(phase, sum->ios),
             json_decimal(measurement_iops(sum)), json_decimal(measurement_margin(sum)),
             json_count(histogram_quantile(&sum->latency, 0.5)),
             json_count(histogram_quantile(&sum->latency, 0.99)), json_count(sum->latency.max));
}

static void add_device_row(json_t *table, const struct phase *phase)
{
    const struct device_counters *device = &phase->sum.device;
    const double units = device->known ? phase_units(phase) : NAN;
    VIEW_ROW(table, json_text(phase->name), json_text(phase->noun),
             json_decimal((double)device->read_ios / units),
             json_decimal(round((double)device->read_bytes / units)),
             json_decimal((double)device->write_ios / units),
             json_decimal(round((double)device->write_bytes / units)),
             json_decimal((double)device->flushes / units));
}

static void add_rows(const struct session *session, json_t *table,
                     void (*add_row)(json_t *table, const struct phase *phase))
{
    for (size_t i = 0; i < session->phase_count; i++)
        if (is_listed(&session->phases[i]))
            add_row(table, &session->phases[i]);
}

static void add_tables(const struct session *session, bool device_known)
{
    static const struct column times[] = {
        {"phase", UNIT_TEXT, false},       {"rate", UNIT_BYTES_PER_S, false},
        {"real", UNIT_NS, false},          {"user", UNIT_NS, false},
        {"system", UNIT_NS, false},        {"CPU", UNIT_FRACTION, false},
        {"machine", UNIT_FRACTION, false},
    };
    static const struct column latencies[] = {
        {"phase", UNIT_TEXT, false},  {"count", UNIT_COUNT, false}, {"per s", UNIT_PER_S, false},
        {"+-", UNIT_FRACTION, false}, {"median", UNIT_NS, false},   {"p99", UNIT_NS, false},
        {"max", UNIT_NS, false},
    };
    static const struct column requests[] = {
        {"phase", UNIT_TEXT, false},     {"for each", UNIT_TEXT, false},
        {"reads", UNIT_NUMBER, false},   {"read", UNIT_BYTES, false},
        {"writes", UNIT_NUMBER, false},  {"written", UNIT_BYTES, false},
        {"flushes", UNIT_NUMBER, false},
    };
    struct result *result = &session->run->result;
    add_rows(session, view_table(result, "Time", times, COUNT_OF(times)), add_time_row);
    add_rows(session, view_table(result, "Operations", latencies, COUNT_OF(latencies)),
             add_latency_row);
    if (device_known)
        add_rows(session, view_table(result, "What the device did", requests, COUNT_OF(requests)),
                 add_device_row);
    else if (!place_in_memory(session->places))
        view_note(result, "The system keeps no device counters for this filesystem.");
}

void present_phases(const struct session *session)
{
    const struct phase *listed = NULL;
    for (size_t i = 0; i < session->phase_count; i++) {
        if (phase_was_timed(&session->phases[i]))
            record_phase(session, &session->phases[i]);
        if (is_listed(&session->phases[i]))
            listed = &session->phases[i];
    }
    if (listed)
        add_tables(session, listed->sum.device.known);
    warn_about(session, is_cached, "cached", "These figures are the cache's, not a disk's");
    warn_about(session, is_busy, "busy", "The device had other traffic, which its figures include");
    warn_about(session, is_noisy, "noisy", "The trials leave more than 10% of doubt");
    warn_about(session, is_unfinished, "unfinished", "Stopped part of the way through");
}

void present_method(const struct session *session)
{
    struct result *result = &session->run->result;
    result_find(result, "flushed", json_boolean(!session->classic));
    if (session->classic)
        view_note(result, "As in the original, nothing was flushed or evicted.");
    else if (place_in_memory(session->places))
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
