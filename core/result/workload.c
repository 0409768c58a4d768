/* A workload in words, and in its saved form. */
#include "core/result/workload.h"

#include <inttypes.h>

const char *load_name(enum load load)
{
    static const char *const names[] = {"read",    "write", "rewrite", "mixed",
                                        "discard", "zero",  "ping"};
    return names[load];
}

const char *sync_choice(size_t index)
{
    static const char *const words[] = {[SYNC_END] = "end", "none", "each", "fua", NULL};
    return words[index];
}

const char *poll_choice(size_t index)
{
    static const char *const words[] = {"none", "completion", "submission", "both", NULL};
    return words[index];
}

const char *arrivals_choice(size_t index)
{
    static const char *const words[] = {"even", "poisson", NULL};
    return words[index];
}

/* Each of these adds an option's value as it would be typed, or nothing if it is not set. */
static void spell_mix(const struct workload *workload, struct text *out)
{
    for (uint32_t i = 0; workload->mix && i < workload->mix->count; i++)
        text_add(out, "%s%s:%g", i ? "," : "", show_as_typed(workload->mix->bytes[i]).text,
                 workload->mix->shares[i]);
}

static void spell_skew(const struct workload *workload, struct text *out)
{
    const struct skew *skew = &workload->skew;
    if (skew->zipf > 0)
        text_add(out, "zipf:%g", skew->zipf);
    if (skew->hot_range > 0)
        text_add(out, "%g/%g", 100 * skew->hot_requests, 100 * skew->hot_range);
}

static void spell_sync(const struct workload *workload, struct text *out)
{
    if (workload->sync == SYNC_EVERY)
        text_add(out, "%" PRIu64, workload->sync_writes);
    else
        text_add(out, "%s", sync_choice(workload->sync));
}

void cpu_list_spell(const struct cpu_list *list, struct text *out)
{
    for (uint32_t i = 0; list && i < list->count; i++) {
        const uint16_t *cpus = list->cpus;
        const bool follows = i > 0 && cpus[i] == cpus[i - 1] + 1;
        if (!follows || i + 1 == list->count || cpus[i + 1] != cpus[i] + 1)
            text_add(out, "%s%u", follows ? "-" : i ? "," : "", cpus[i]);
    }
}

static void spell_cpus(const struct workload *workload, struct text *out)
{
    cpu_list_spell(workload->cpus, out);
}

void workload_add_variant(const struct workload *workload, uint32_t poll, struct text *out)
{
    text_add(out, "%s", workload->mix ? " --record-mix " : "");
    spell_mix(workload, out);
    text_add(out, "%s", is_skewed(&workload->skew) ? " --skew " : "");
    spell_skew(workload, out);
    if (workload->compress_ppm)
        text_add(out, " --compress %g", workload->compress_ppm / 1e4);
    if (workload->sync >= SYNC_FUA) {
        text_add(out, " --sync ");
        spell_sync(workload, out);
    }
    if (poll)
        text_add(out, " --poll %s", poll_choice(poll));
}

static void put_spelt(json_t *object, const char *key, const struct workload *workload,
                      void (*spell)(const struct workload *workload, struct text *out))
{
    struct text text = {0};
    spell(workload, &text);
    if (text.length > 0)
        json_put(object, key, json_text(text_string(&text)));
    text_free(&text);
}

static void put_nonzero(json_t *object, const char *key, double value)
{
    if (value > 0)
        json_put(object, key, json_quantity(value));
}

/* An option that the operation ignores is left out, so that it sets no two workloads apart. */
static void save_pattern(json_t *object, const struct workload *workload)
{
    json_put(object, "pattern", json_text(workload->random ? "random" : "sequential"));
    put_spelt(object, "record_mix", workload, spell_mix);
    put_spelt(object, "skew", workload, spell_skew);
    if (workload->load == LOAD_MIXED)
        json_put(object, "read_percent", json_quantity(workload->read_ppm / 1e4));
    if (load_writes(workload->load))
        put_spelt(object, "sync", workload, spell_sync);
    if (workload->load == LOAD_WRITE || workload->load == LOAD_MIXED) {
        json_put(object, "data", json_text(workload->zeros ? "zeros" : "random"));
        put_nonzero(object, "compress_percent", workload->compress_ppm / 1e4);
    }
}

static json_t *stop_to_json(const struct stop_rule *stop)
{
    json_t *object = json_object();
    put_nonzero(object, "warmup_ns", (double)stop->warmup_ns);
    put_nonzero(object, "time_ns", (double)stop->time_ns);
    put_nonzero(object, "total_bytes", (double)stop->bytes);
    put_nonzero(object, "count", (double)stop->count);
    return object;
}

json_t *workload_to_json(const struct workload *workload, const struct job_choices *choices,
                         bool plain)
{
    json_t *object = json_pack("{sb}", "backend_named", choices->backend_named);
    if (plain)
        save_pattern(object, workload);
    put_nonzero(object, "rate", workload->pacing.requests_per_s);
    put_nonzero(object, "bandwidth_bytes_per_s", workload->pacing.bytes_per_s);
    if (is_paced(&workload->pacing))
        json_put(object, "arrivals", json_text(arrivals_choice(workload->pacing.poisson)));
    put_spelt(object, "cpus", workload, spell_cpus);
    if (choices->buffered)
        json_put(object, "buffered", json_true());
    if (choices->poll)
        json_put(object, "poll", json_text(poll_choice(choices->poll)));
    put_nonzero(object, "offset_bytes", (double)choices->offset);
    put_nonzero(object, "length_bytes", (double)choices->length);
    json_put(object, "stop", stop_to_json(&choices->stop));
    json_object_update_recursive(object, workload->details);
    return object;
}
