/* The measurements, tables and sentences of a suite's phases. */
#include "probes/fs/present.h"

#include <math.h>
#include <string.h>

#define FLAG_BITS 32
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

/* The phases that have a flag. */
struct flagged {
    size_t count;
    struct text names;
};

static void record_phase(const struct suite *suite, struct phase *phase, struct flagged *flagged)
{
    static const char *const ops[] = {"read", "write", "rewrite", "mixed", "flush"};
    struct measurement *sum = &phase->sum;
    sum->target = suite->dirs[0].target_index;
    sum->name = phase->name;
    sum->backend = suite->classic && !suite->read_only ? "classic" : "readwrite";
    sum->op = ops[phase->kind];
    sum->variant = phase->flushes_each ? "--sync each" : NULL;
    sum->record_bytes = phase->record_bytes;
    sum->depth = 1;
    sum->threads = phase->threads ? phase->threads : 1;
    sum->workload.details = suite->options;
    sum->seed = suite->run->seed;

    const struct phase_verdict verdict = phase_judge(phase);
    /* In a comparison, noise shows in the intervals. */
    const uint32_t flags = verdict.flags & ~(suite->compared_count ? QUALITY_NOISY : 0U);
    json_t *codes = json_array();
    for (size_t i = 0; quality_flag_code(i); i++) {
        if (!(flags >> i & 1))
            continue;
        json_push(codes, json_text(quality_flag_code(i)));
        text_add(&flagged[i].names, "%s%s", flagged[i].count++ ? ", " : "", phase->name);
    }
    FIELDS_SAVE(result_add_measurement(&suite->run->result, sum),
                field_json("flags", NULL, UNIT_TEXT, codes),
                field_text("bound", NULL, bound_name(verdict.bound)),
                field_text("verdict", NULL, verdict.reason),
                field_count("read_bytes", NULL, UNIT_BYTES, sum->read_bytes),
                field_count("write_bytes", NULL, UNIT_BYTES, sum->write_bytes));
}

static void warn_about(const struct suite *suite, const char *code, const struct flagged *flagged,
                       size_t timed)
{
    struct result *result = &suite->run->result;
    const char *phases = text_string(&flagged->names);
    if (flagged->count > 1 && flagged->count == timed)
        phases = "every phase";
    else if (suite->phases[0].unlisted)
        phases = arena_format(&result->arena, "%zu of the %zu phases", flagged->count, timed);
    const bool spread = !suite->compared_count && suite->run->subject_count > 1;
    result_warn_about(result, spread ? NO_TARGET : suite->turn, code, "%s: %s.",
                      quality_flag_meaning(code), phases);
}

void present_measurements(const struct suite *suite)
{
    struct flagged flagged[FLAG_BITS] = {0};
    size_t timed = 0;
    for (size_t i = 0; i < suite->phase_count; i++) {
        if (phase_was_timed(&suite->phases[i])) {
            record_phase(suite, &suite->phases[i], flagged);
            timed++;
        }
    }
    for (size_t i = 0; quality_flag_code(i); i++) {
        if (flagged[i].count > 0 && 1U << i != QUALITY_CPU_BOUND) /* its verdict says that */
            warn_about(suite, quality_flag_code(i), &flagged[i], timed);
        text_free(&flagged[i].names);
    }
}

static struct field mean_field(const char *title, enum unit unit, const struct phase *phase,
                               uint64_t total)
{
    return field_number(NULL, title, unit, phase_mean(phase, total));
}

static void add_time_row(struct table *table, const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    const bool sampled = sum->cpu.machine_known && sum->elapsed_ns >= MACHINE_SAMPLED_NS;
    const double machine = (double)sum->cpu.machine_ns / (double)sum->elapsed_ns;
    TABLE_ROW(table, field_text(NULL, "phase", phase->name),
              field_number(NULL, "rate", UNIT_BYTES_PER_S,
                           sum->bytes ? measurement_bytes_per_s(sum) : NAN),
              mean_field("real", UNIT_NS, phase, sum->elapsed_ns),
              mean_field("user", UNIT_NS, phase, sum->cpu.user_ns),
              mean_field("system", UNIT_NS, phase, sum->cpu.system_ns),
              field_number(NULL, "CPU", UNIT_FRACTION,
                           sum->elapsed_ns >= NS_PER_MS ? phase_cpu_fraction(phase) : NAN),
              field_number(NULL, "all CPUs", UNIT_FRACTION, sampled ? machine : NAN));
}

static void add_latency_row(struct table *table, const struct phase *phase, bool intervals)
{
    const struct measurement *sum = &phase->sum;
    if (phase->kind == PHASE_SYNC || sum->ios == 0)
        return;
    TABLE_ROW(
        table, field_text(NULL, "phase", phase->name),
        mean_field("count", UNIT_COUNT, phase, sum->ios),
        field_number(NULL, "per s", UNIT_PER_S, measurement_iops(sum)),
        field_count(NULL, "median", UNIT_NS, histogram_quantile(&sum->latency, 0.5)),
        field_count(NULL, "p99", UNIT_NS, histogram_quantile(&sum->latency, 0.99)),
        field_count(NULL, "max", UNIT_NS, sum->latency.max),
        field_number(NULL, intervals ? "rate +-" : NULL, UNIT_FRACTION, measurement_margin(sum)));
}

static struct field requests_field(const char *title, uint64_t requests, double units)
{
    const double each = (double)requests / units;
    return field_json(NULL, title, UNIT_NUMBER,
                      requests > 0 && each < 0.001 ? json_text("<0.001") : json_decimal(each));
}

void present_device_row(struct table *table, const struct phase *phase, const char *letter)
{
    const struct device_counters *device = &phase->sum.device;
    const double units = phase_units(phase);
    if (!device->known)
        return;
    TABLE_ROW(
        table, field_text(NULL, "phase", phase->name), field_text(NULL, letter ? "" : NULL, letter),
        field_text(NULL, "for each", phase->noun), requests_field("reads", device->read_ios, units),
        field_number(NULL, "read", UNIT_BYTES, round((double)device->read_bytes / units)),
        requests_field("writes", device->write_ios, units),
        field_number(NULL, "written", UNIT_BYTES, round((double)device->write_bytes / units)),
        requests_field("flushes", device->flushes, units));
}

static void add_tables(const struct suite *suite)
{
    struct result *result = &suite->run->result;
    struct table times = table_open(result, NULL, "Time");
    struct table latencies = table_open(result, NULL, "Operations");
    struct table requests = table_open(result, NULL, "What the device did");
    const struct phase *end = suite->phases + suite->phase_count;
    for (const struct phase *phase = suite->phases; phase < end; phase++) {
        if (!is_listed(phase))
            continue;
        add_time_row(&times, phase);
        add_latency_row(&latencies, phase, suite->trials.value >= 3);
        present_device_row(&requests, phase, NULL);
    }
    if (times.view && !requests.view && !work_dir_in_memory(suite->dirs))
        view_note(result, "The system keeps no device counters for this filesystem.");
}

/* Neighbours with the same verdict share a sentence. */
static void add_verdicts(const struct suite *suite)
{
    struct text names = {0};
    struct phase_verdict pending = {0};
    for (size_t i = 0; i <= suite->phase_count; i++) {
        const bool past_end = i == suite->phase_count;
        if (!past_end && !is_listed(&suite->phases[i]))
            continue;
        const struct phase_verdict verdict = past_end ? pending : phase_judge(&suite->phases[i]);
        if (names.length > 0 && (past_end || strcmp(verdict.reason, pending.reason) != 0)) {
            result_conclude(&suite->run->result, "%s: %s.", text_string(&names), pending.reason);
            text_free(&names);
        }
        if (!past_end)
            text_add_item(&names, "%s", suite->phases[i].name);
        pending = verdict;
    }
    text_free(&names);
}

void present_phases(const struct suite *suite)
{
    present_measurements(suite);
    add_tables(suite);
    if (!suite->contradicted)
        add_verdicts(suite);
}

void present_method(const struct suite *suite)
{
    struct result *result = &suite->run->result;
    result_find(result, "flushed", json_boolean(!suite->classic));
    if (suite->classic)
        view_note(result,
                  "As in the original, no phase ended with a flush, and nothing was evicted.");
    else if (work_dir_in_memory(suite->dirs) && !suite->compared_count)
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
