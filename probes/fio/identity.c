/* From a job's settled options back to values, so that 4k and 4096 are one. */
#include "probes/fio/identity.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/fio/language/option.h"
#include "probes/shared/trace/trace.h"

/* These name, order, judge or report jobs, or stand among the measurement's own keys. */
static const char *const incidental[] = {
    "numjobs",           "iodepth",          "kb_base",         "new_group",
    "exitall",           "exitall_on_error", "group_reporting", "unlink",
    "allow_file_create", "randseed",         "randrepeat",      "rate_min",
    "rate_iops_min",     "rate_cycle",       "max_latency",     "verify_fatal",
    "continue_on_error", "exit_what",        "cgroup_nodelete", "verify_backlog_batch",
    "job_max_open_zones"};

/* These say how long it runs, and not what it does. */
static const char *const limits[] = {"loops",
                                     "io_size",
                                     "number_ios",
                                     "runtime",
                                     "time_based",
                                     "ramp_time",
                                     "steadystate_duration",
                                     "steadystate_ramp_time",
                                     "steadystate_check_interval"};

static bool is_among(const struct job_option *option, const char *const *names, size_t count)
{
    while (count > 0 && !job_option_is(option, names[count - 1]))
        count--;
    return count > 0;
}

static void add_quantity(struct text *out, const struct quantity *quantity)
{
    if (quantity->percent || quantity->zones)
        text_add(out, "%" PRIu64 "%s", quantity->percent ? quantity->percent : quantity->zones,
                 quantity->percent ? "%" : "z");
    else
        text_add(out, "%s", show_as_typed(quantity->bytes).text);
}

static void add_bounds(struct text *out, const struct bounds *bounds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_add(out, "%s%" PRIu64 "-%" PRIu64, i ? "," : "", bounds[i].low, bounds[i].high);
}

static void add_splits(struct text *out, const struct split *const splits[DIRECTIONS])
{
    for (size_t i = 0; i < DIRECTIONS; i++) {
        for (size_t k = 0; splits[i] && k < splits[i]->count; k++) {
            const struct amount amount = splits[i]->parts[k].amount;
            text_add(out, "%s%s%s/%" PRIu32,
                     k   ? ":"
                     : i ? ","
                         : "",
                     show_as_typed(amount.value).text, amount.unit == AMOUNT_PERCENT ? "%" : "",
                     splits[i]->parts[k].percent);
        }
    }
}

static void add_distribution(struct text *out, const struct distribution *distribution)
{
    static const char *const shapes[] = {"random", "zipf:", "pareto:", "normal:", "zoned:"};
    text_add(out, "%s", shapes[distribution->shape]);
    if (distribution->shape == SHAPE_ZONED)
        add_splits(out, distribution->zones);
    else if (distribution->shape != SHAPE_UNIFORM)
        text_add(out, distribution->centre < 0 ? "%g" : "%g:%g", distribution->parameter,
                 distribution->centre);
}

static void add_compound(struct text *out, value_reader *read, const void *field)
{
    static const char *const orders[] = {"roundrobin", "sequential", ""};
    if (read == read_access) {
        const struct access *rw = field;
        const int64_t suffix = rw->random ? (rw->run > 1 ? (int64_t)rw->run : 0) : rw->skip_bytes;
        text_add(out, suffix ? "%s:%" PRId64 : "%s", rw->name, suffix);
    } else if (read == read_size_split) {
        add_splits(out, field);
    } else if (read == read_distribution) {
        add_distribution(out, field);
    } else if (read == read_file_service) {
        const struct file_service *service = field;
        if (service->order == SERVE_RANDOM)
            add_distribution(out, &service->distribution);
        text_add(out, "%s:%" PRIu64, orders[service->order], service->requests);
    } else if (read == read_cpus) {
        cpu_list_spell(*(const struct cpu_list *const *)field, out);
    } else if (read == read_pattern) {
        const struct byte_pattern *pattern = *(const struct byte_pattern *const *)field;
        uint64_t digest = 0;
        for (size_t i = 0; pattern && i < pattern->length; i++)
            digest = derive_key(digest, pattern->bytes[i]);
        text_add(out, "digest %08" PRIx32, (uint32_t)digest);
    }
}

/* Null for names, for an option that only sets another's field, and for what is not set. */
static json_t *value_of(const struct job_option *option, const struct job_spec *spec)
{
    const void *field = (const char *)spec + option->field;
    const uint64_t *whole = field;
    const struct number *optional = field;
    value_reader *const read = option->read;
    if (field == &spec->verify && spec->verify == VERIFY_STAMP) /* whichever sum was named */
        return json_text("stamp");
    if (read == read_flag)
        return json_boolean(*(const bool *)field);
    if (read == read_whole ||
        (read == read_each_whole && whole[0] == whole[1] && whole[1] == whole[2]))
        return json_count(*whole);
    if (read == read_each_whole)
        return json_textf("%" PRIu64 ",%" PRIu64 ",%" PRIu64, whole[0], whole[1], whole[2]);
    if (read == read_optional)
        return optional->given ? json_count(optional->value) : json_null();
    if (read == read_niceness)
        return json_integer(*(const int64_t *)field);
    if (read == read_percentage)
        return json_quantity(*(const double *)field);
    for (const struct choice *at = option->choices; read == read_choice && at->word; at++)
        if (at->value == *whole)
            return json_text(at->word);
    struct text text = {0};
    if (read == read_quantity)
        add_quantity(&text, field);
    else if (read == read_bounds || read == read_each_bounds)
        add_bounds(&text, field, read == read_bounds ? 1 : DIRECTIONS);
    else
        add_compound(&text, read, field);
    json_t *value = json_text(text.length ? text.bytes : NULL);
    text_free(&text);
    return value;
}

json_t *spec_identity(const struct job_spec *spec)
{
    json_t *identity = json_object(), *stop = json_put(identity, "stop", json_object());
    if (spec->trace)
        json_put(identity, "read_iolog",
                 json_textf("digest %08" PRIx32, (uint32_t)spec->trace->digest));
    if (spec->cgroup)
        json_put(identity, "cgroup", json_text(spec->cgroup));
    for (size_t i = 0; job_option_at(i); i++) {
        const struct job_option *option = job_option_at(i);
        /* From there on, the fields are those of reports and logs. */
        if (option->field >= offsetof(struct job_spec, percentile_list) ||
            is_among(option, incidental, COUNT_OF(incidental)))
            continue;
        json_t *value = value_of(option, spec), *usual = value_of(option, &default_spec);
        char key[64];
        text_format(key, sizeof key, "%.*s%s", (int)strcspn(option->names, " "), option->names,
                    option->unit_ns && json_is_number(value) ? "_ns" : "");
        if (!json_is_null(value) && (option->read == read_access || !json_equal(value, usual)))
            json_object_set(is_among(option, limits, COUNT_OF(limits)) ? stop : identity, key,
                            value);
        json_decref(value);
        json_decref(usual);
    }
    return identity;
}
