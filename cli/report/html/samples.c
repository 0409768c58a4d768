/* Gathers the measurements of a page, groups them, and words their captions. */
#include "cli/report/html/samples.h"

#include "cli/report/lookup.h"
#include "core/result/names.h"

static struct workload_id sample_id(const json_t *sample)
{
    struct workload_id id = workload_id_of_saved(sample_measurement(sample));
    id.result = json_get_text(sample, "result");
    id.target = json_get_text(sample, "target");
    id.options = json_object_get(sample, "options");
    return id;
}

static json_t *sample_of(const char *label, const char *target, json_t *measurement)
{
    const double run = json_get_number(measurement, "run");
    return json_pack("{sO so so so}", "measurement", measurement, "result",
                     run >= 0 ? json_textf("%s%srun %.0f", label, *label ? ", " : "", run + 1)
                              : json_text(label),
                     "target", json_text(target), "options", json_object());
}

/* A page names only the options that tell apart workloads which are otherwise the same. */
static void choose_options(const json_t *samples)
{
    json_t *const groups = samples_group(samples, TRAITS_KEY), *const telling = json_object();
    EACH_JSON (group, groups) {
        struct workload_id last = {0};
        EACH_JSON (sample, group) {
            const struct workload_id id = workload_id_of_saved(sample_measurement(sample));
            workloads_differ(&last, &id, telling);
            last = id.options ? id : last;
        }
    }
    EACH_JSON (sample, samples) {
        const json_t *const all = workload_id_of_saved(sample_measurement(sample)).options;
        for (void *at = json_object_iter(telling); at; at = json_object_iter_next(telling, at))
            json_object_set(json_object_get(sample, "options"), json_object_iter_key(at),
                            json_object_get(all, json_object_iter_key(at)));
    }
    json_decref(telling);
    json_decref(groups);
}

static void number_subjects(const json_t *samples)
{
    json_t *const subjects = samples_group(samples, TRAITS_SUBJECT);
    for (size_t style = 0; style < json_array_size(subjects); style++) {
        const json_t *const subject = json_array_get(subjects, style);
        EACH_JSON (sample, subject)
            json_put(sample, "style", json_count(style));
    }
    json_decref(subjects);
}

json_t *samples_gather(const struct html_page *page, bool (*wanted)(const json_t *measurement))
{
    json_t *const samples = json_array();
    for (size_t result = 0; result < page->count; result++) {
        const json_t *const measurements = html_part(page, result, "measurements");
        const bool named_by_file =
            page->labels[result][0] && json_array_size(html_part(page, result, "targets")) == 1;
        json_t *const names = names_choose(html_part(page, result, "targets"), NULL);
        EACH_JSON (measurement, measurements) {
            if (!wanted(measurement))
                continue;
            const char *const target =
                named_by_file
                    ? ""
                    : json_as_text(element_at(names, json_object_get(measurement, "target")));
            json_t *const sample =
                json_push(samples, sample_of(page->labels[result], target, measurement));
            json_object_set(sample, "events", html_part(page, result, "events"));
        }
        json_decref(names);
    }
    choose_options(samples);
    number_subjects(samples);
    return samples;
}

const json_t *sample_measurement(const json_t *sample)
{
    return json_object_get(sample, "measurement");
}

size_t sample_style(const json_t *sample)
{
    return (size_t)json_get_number(sample, "style");
}

void sample_describe(const json_t *sample, uint32_t traits, struct text *phrase)
{
    const struct workload_id id = sample_id(sample);
    workload_describe(&id, traits, WORDING_CAPTION, phrase);
}

void sample_add_flags(const json_t *sample, struct text *phrase)
{
    const json_t *const flags = json_object_get(sample_measurement(sample), "flags");
    struct text list = {0};
    EACH_JSON (flag, flags)
        phrase_add(&list, ", ", json_string_value(flag));
    if (list.length > 0)
        text_add(phrase, "%s(%s)", phrase->length > 0 ? " " : "", text_string(&list));
    text_free(&list);
}

void sample_caption(struct text *out, const char *open, const json_t *sample, uint32_t traits,
                    const char *close)
{
    struct text phrase = {0};
    sample_describe(sample, traits, &phrase);
    html_wrap(out, open, text_string(&phrase), close);
    text_free(&phrase);
}

json_t *samples_group(const json_t *samples, uint32_t traits)
{
    json_t *const by_key = json_object(), *const groups = json_array();
    EACH_JSON (sample, samples) {
        struct text key = {0};
        sample_describe(sample, traits, &key);
        json_t *const group = group_for(by_key, text_string(&key));
        if (json_array_size(group) == 0)
            json_push(groups, json_incref(group));
        json_push(group, json_incref(sample));
        text_free(&key);
    }
    json_decref(by_key);
    return groups;
}

uint32_t samples_differences(const json_t *samples)
{
    uint32_t traits = 0;
    const struct workload_id first = sample_id(json_array_get(samples, 0));
    for (size_t i = 1; i < json_array_size(samples); i++) {
        const struct workload_id id = sample_id(json_array_get(samples, i));
        traits |= workloads_differ(&first, &id, NULL);
    }
    return traits;
}

const json_t *sample_events(const json_t *sample)
{
    return json_object_get(sample, "events");
}
