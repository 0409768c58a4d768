#include "cli/report/html/samples.h"

#include "cli/report/lookup.h"
#include "core/result/names.h"

/* The words for each trait, in the order of their bits. */
static json_t *traits_of(const char *label, const char *target, const json_t *measurement)
{
    const double run = json_get_number(measurement, "run");
    json_t *const result = run >= 0 ? json_textf("%s%srun %.0f", label, *label ? ", " : "", run + 1)
                                    : json_text(label);
    struct traits traits = traits_of_saved(measurement);
    traits.result = json_as_text(result);
    traits.target = target;
    json_t *const each = json_array();
    for (size_t i = 0; i < TRAIT_COUNT; i++) {
        struct text words = {0};
        traits_describe(&traits, 1U << i, WORDING_CAPTION, &words);
        json_push(each, json_text(text_string(&words)));
        text_free(&words);
    }
    json_decref(result);
    return each;
}

static void number_subjects(const json_t *samples)
{
    json_t *const subjects = samples_group(samples, TRAITS_SUBJECT);
    for (size_t style = 0; style < json_array_size(subjects); style++) {
        const json_t *const subject = json_array_get(subjects, style);
        for (size_t i = 0; i < json_array_size(subject); i++)
            json_put(json_array_get(subject, i), "style", json_count(style));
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
        for (size_t i = 0; i < json_array_size(measurements); i++) {
            json_t *const measurement = json_array_get(measurements, i);
            if (!wanted(measurement))
                continue;
            const char *const target =
                named_by_file
                    ? ""
                    : json_as_text(element_at(names, json_object_get(measurement, "target")));
            json_t *const sample = json_push(samples, json_object());
            json_put(sample, "measurement", json_incref(measurement));
            json_put(sample, "traits", traits_of(page->labels[result], target, measurement));
        }
        json_decref(names);
    }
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

static const json_t *trait_at(const json_t *sample, size_t index)
{
    return json_array_get(json_object_get(sample, "traits"), index);
}

void sample_describe(const json_t *sample, uint32_t traits, struct text *phrase)
{
    for (size_t i = 0; i < TRAIT_COUNT; i++)
        if (traits >> i & 1)
            phrase_add(phrase, ", ", json_string_value(trait_at(sample, i)));
}

void sample_add_flags(const json_t *sample, struct text *phrase)
{
    const json_t *const flags = json_object_get(sample_measurement(sample), "flags");
    struct text list = {0};
    for (size_t i = 0; i < json_array_size(flags); i++)
        phrase_add(&list, ", ", json_string_value(json_array_get(flags, i)));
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
    for (size_t i = 0; i < json_array_size(samples); i++) {
        json_t *const sample = json_array_get(samples, i);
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
    for (size_t i = 1; i < json_array_size(samples); i++)
        for (size_t t = 0; t < TRAIT_COUNT; t++)
            if (!json_equal(trait_at(json_array_get(samples, 0), t),
                            trait_at(json_array_get(samples, i), t)))
                traits |= 1U << t;
    return traits;
}
