/* Parses the options that shape a load, refuses those that conflict, and makes the workload. */
#include "probes/run/workload_options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"

#define ZIPF_LIMIT 10
#define CPU_LIMIT 1024

const char *pattern_choice(size_t index)
{
    static const char *const words[] = {"random", "seq", "sequential", NULL};
    return words[index];
}

bool parse_sync(const struct option_spec *option, const char *text, void *field,
                struct error *error)
{
    struct sync_rule *sync = field;
    *sync = (struct sync_rule){SYNC_EVERY};
    if (parse_count(text, &sync->writes))
        return sync->writes > 0 || fail_usage(error, "--sync 0 would never flush: say --sync none");
    uint64_t mode = 0;
    if (!option_parse_choice(option, text, &mode, error)) {
        error_append(error, ", or a number of writes");
        return false;
    }
    sync->mode = (enum sync_mode)mode;
    return true;
}

/* Passes each item of a list, split at `separator` into two trimmed words; the second may be NULL.
 */
static bool each_pair(const char *text, const char *separator,
                      bool (*take)(void *field, const char *first, const char *second), void *field)
{
    char *copy = must_copy(text);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        char *second = strsep(&rest, ",");
        char *first = strsep(&second, separator);
        ok = take(field, text_trim(first), second ? text_trim(second) : NULL);
    }
    free(copy);
    return ok;
}

static bool take_size(void *field, const char *size, const char *share)
{
    struct record_mix *mix = field;
    uint64_t bytes, parts;
    if (mix->count == RECORD_MIX_LIMIT || !share || !parse_size(size, &bytes) || bytes == 0 ||
        bytes > RECORD_LIMIT_BYTES || !parse_percent(share, &parts) || parts == 0)
        return false;
    mix->bytes[mix->count] = (uint32_t)bytes;
    mix->shares[mix->count++] = (double)parts / 1e4;
    return true;
}

bool parse_record_mix(const struct option_spec *option, const char *text, void *field,
                      struct error *error)
{
    struct record_mix *mix = field;
    mix->count = 0;
    if (!each_pair(text, ":", take_size, mix))
        return fail_usage(
            error,
            "--%s takes up to %d sizes of at most %s, each with its percentage of the "
            "requests, such as 4K:70,64K:30; not '%.80s'",
            option->name, RECORD_MIX_LIMIT, show_bytes(RECORD_LIMIT_BYTES).text, text);
    double total = 0;
    for (uint32_t i = 0; i < mix->count; i++)
        total += mix->shares[i];
    return (total > 99.99999 && total < 100.00001) ||
           fail_usage(error, "the shares of --%s add up to %g, not 100", option->name, total);
}

static bool take_skew(void *field, const char *first, const char *second)
{
    struct skew *skew = field;
    uint64_t requests, range;
    if (!second || skew->zipf > 0 || skew->hot_range > 0 || !parse_percent(second, &range) ||
        range == 0)
        return false;
    if (strcasecmp(first, "zipf") == 0) {
        skew->zipf = (double)range / 1e4;
        return skew->zipf <= ZIPF_LIMIT;
    }
    if (!parse_percent(first, &requests) || requests == 0 || requests > MILLION || range >= MILLION)
        return false;
    *skew = (struct skew){0, (double)requests / MILLION, (double)range / MILLION};
    return true;
}

bool parse_skew(const struct option_spec *option, const char *text, void *field,
                struct error *error)
{
    *(struct skew *)field = (struct skew){0};
    return each_pair(text, strncasecmp(text, "zipf", 4) == 0 ? ":" : "/", take_skew, field) ||
           fail_usage(error,
                      "--%s takes zipf:1.2, with an exponent above 0 and up to %d, or 80/20 for "
                      "80%% of the requests to 20%% of the range; not '%.80s'",
                      option->name, ZIPF_LIMIT, text);
}

static bool take_cpus(void *field, const char *first, const char *last)
{
    struct cpu_list *list = field;
    uint64_t low, high;
    if (!parse_count(first, &low) || !parse_count(last ? last : first, &high) || low > high ||
        high >= CPU_LIMIT || high - low >= COUNT_OF(list->cpus) - list->count)
        return false;
    while (low <= high)
        list->cpus[list->count++] = (uint16_t)low++;
    return true;
}

bool parse_cpus(const struct option_spec *option, const char *text, void *field,
                struct error *error)
{
    ((struct cpu_list *)field)->count = 0;
    return each_pair(text, "-", take_cpus, field) ||
           fail_usage(error, "--%s takes processors below %d, such as 2 or 0-3,8; not '%.80s'",
                      option->name, CPU_LIMIT, text);
}

bool load_options_check(const struct settings *settings, bool any_random, struct error *error)
{
    uint32_t loads = 0;
    for (size_t i = 0; i < settings->ops.count; i++)
        loads |= 1U << settings->ops.values[i];
    const bool makes_data = loads & (1U << LOAD_WRITE | 1U << LOAD_MIXED);
    const struct {
        bool broken;
        const char *rule;
    } rules[] = {
        {settings->read_percent.given && !(loads & 1U << LOAD_MIXED),
         "--read-percent needs --op mixed"},
        {settings->compress.given && !makes_data, "--compress needs --op write or --op mixed"},
        {settings->compress.given && settings->zeros.value,
         "--compress cannot go with --data zeros, which compress away entirely"},
        {settings->sync.mode == SYNC_FUA && loads & (1U << LOAD_DISCARD | 1U << LOAD_ZERO),
         "--sync fua applies only to writes of data: use --sync each"},
        {settings->sync.mode >= SYNC_FUA && !(loads & ~(1U << LOAD_READ)),
         "this --sync needs an --op that writes"},
        {settings->record_mix.count && settings->records.count,
         "give --record or --record-mix, not both"},
        {is_skewed(&settings->skew) && !any_random, "--skew needs random access: use strata seek"},
        {settings->poisson.value && !settings->rate.given && !settings->bandwidth.given,
         "--arrivals needs --rate or --bandwidth"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return fail_usage(error, "%s", rules[i].rule);
    return true;
}

struct job_choices settings_choices(const struct settings *settings)
{
    const struct number_list *backends = &settings->backends;
    return (struct job_choices){
        .backend_named = backends->count > 1 || backends->values[0] != BACKEND_AUTO,
        .buffered = settings->buffered,
        .poll = (uint32_t)settings->poll.value,
        .offset = settings->offset.value,
        .length = settings->length.value,
        .stop = {settings->warmup.value, settings->time.value, settings->bytes.value,
                 settings->count.value},
    };
}

struct workload settings_workload(const struct settings *settings, bool random)
{
    struct workload workload = {
        .random = random,
        .sync = settings->sync.mode,
        .pacing = {(double)settings->rate.value, (double)settings->bandwidth.value,
                   settings->poisson.value},
        .cpus = settings->cpus.count ? &settings->cpus : NULL,
        .read_ppm = (uint32_t)number_or(settings->read_percent, MILLION / 2),
        .sync_writes = settings->sync.writes,
        .zeros = settings->zeros.value,
        .compress_ppm = (uint32_t)settings->compress.value,
        .mix = settings->record_mix.count ? &settings->record_mix : NULL,
        .skew = random ? settings->skew : (struct skew){0},
    };
    for (uint32_t i = 0; i < settings->record_mix.count; i++)
        workload.record_bytes = (uint32_t)max_u64(workload.record_bytes, workload.mix->bytes[i]);
    return workload;
}

struct workload load_options_workload(struct run *run, const char *name, bool random)
{
    struct workload workload = settings_workload(&run->settings, random);
    workload.name = name;
    workload.seed = run->seed;
    struct text *variant = &run->variants[random];
    if (variant->length == 0)
        workload_add_variant(&workload, (uint32_t)run->settings.poll.value, variant);
    workload.variant = variant->length ? variant->bytes + 1 : NULL;
    return workload;
}
