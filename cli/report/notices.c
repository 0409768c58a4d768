/* Groups warnings and caveats by code and text, and names their subjects. */
#include "cli/report/notices.h"

#include <string.h>

#include "core/engine/quality_flags.h"
#include "core/result/checks.h"
#include "core/result/names.h"

#define NAMES_MOST 6

static const char *subject_of(const struct result *result, const json_t *entry)
{
    const char *device = json_get_text(entry, "device");
    const json_t *target = json_array_get(result_part(result, "targets"), json_get_target(entry));
    return *device ? device : target_name(target);
}

static json_t *member(json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return value ? value : json_put(object, key, json_object());
}

/* `groups` has, under each code and then each text, the subjects; all in order of arrival. */
static void group(json_t *groups, const char *code, const char *text, const char *subject)
{
    json_t *subjects = member(member(groups, code), text);
    if (*subject)
        json_put(subjects, subject, json_true());
}

static void add_subjects(struct text *out, json_t *subjects)
{
    const char *name;
    json_t *unused;
    size_t count = 0;
    json_object_foreach(subjects, name, unused)
    {
        if (count++ < NAMES_MOST)
            text_add(out, "%s%s", count > 1 ? ", " : "", name);
    }
    if (count > NAMES_MOST)
        text_add(out, " and %zu more", count - NAMES_MOST);
}

static void push_line(json_t *lines, const char *code, json_t *subjects, const char *words)
{
    struct text line = {0};
    add_subjects(&line, subjects);
    text_add(&line, "%s%s", line.length ? ": " : "", words);
    json_push(lines, json_pack("{ss ss}", "code", code, "message", text_string(&line)));
    text_free(&line);
}

/* A flag's warning for each target differs from the next in figures that the tables have. */
static bool push_likewise(json_t *lines, const char *code, json_t *texts)
{
    void *first = json_object_iter(texts);
    json_t *subjects, *own = json_object_iter_value(first), *others = json_object();
    const char *text;
    size_t named = 0;
    bool apart = quality_flag_meaning(code) &&
                 strcmp(code, "cpu-bound") != 0 && /* names its own cause */
                 json_object_size(texts) > 1;
    json_object_foreach(texts, text, subjects)
    {
        apart &= json_object_size(subjects) > 0;
        named += json_object_size(subjects);
        json_object_update(others, subjects);
    }
    apart &= json_object_size(others) == named;
    json_object_foreach(own, text, subjects) json_object_del(others, text);
    struct text words = {0};
    text_add(&words, "%s. Likewise ", json_object_iter_key(first));
    add_subjects(&words, others);
    if (apart)
        push_line(lines, code, own, text_string(&words));
    text_free(&words);
    json_decref(others);
    return apart;
}

static void push_group(json_t *lines, const char *code, json_t *texts, size_t most)
{
    const size_t count = json_object_size(texts);
    const size_t shown = count > most ? most - 1 : count;
    const char *text;
    json_t *subjects, *others = json_object();
    size_t place = 0;
    json_object_foreach(texts, text, subjects)
    {
        if (place++ < shown)
            push_line(lines, code, subjects, text);
        else
            json_object_update(others, subjects);
    }
    char rest[80];
    text_format(rest, sizeof rest, "%zu more of this kind, which --json lists", count - shown);
    if (shown < count)
        push_line(lines, code, others, rest);
    json_decref(others);
}

/* Takes over `groups`. */
static json_t *lines_of(json_t *groups, size_t most)
{
    const char *code;
    json_t *texts, *lines = json_array();
    json_object_foreach(groups, code, texts)
    {
        if (most == SIZE_MAX || !push_likewise(lines, code, texts))
            push_group(lines, code, texts, most);
    }
    json_decref(groups);
    return lines;
}

json_t *merged_warnings(const struct result *result, size_t most)
{
    json_t *groups = json_object();
    EACH_JSON (warning, result_part(result, "warnings")) {
        const char *code = json_get_text(warning, "code"), *text = json_get_text(warning, "text");
        const char *advice = json_get_text(warning, "advice");
        json_t *words = json_textf("%s%s%s", text, *advice ? ". " : "", advice);
        if (*text)
            group(groups, code, json_as_text(words), subject_of(result, warning));
        else
            group(groups, code, json_get_text(warning, "message"), "");
        json_decref(words);
    }
    return lines_of(groups, most);
}

json_t *merged_caveats(const struct result *result)
{
    const bool several = json_array_size(result_part(result, "targets")) > 1;
    json_t *groups = json_object();
    EACH_JSON (check, result_part(result, "checks"))
        if (check_outcome_of(check) == CHECK_NOT_RUN && !check_is_required(check))
            group(groups, json_get_text(check, "name"), json_get_text(check, "reason"),
                  several ? subject_of(result, check) : "");
    return lines_of(groups, NAMES_MOST);
}

bool error_repeats_verdict(const struct result *result, const json_t *error)
{
    const char *code = json_get_text(error, "code");
    const char *verdict = json_get_text(result->document, "verdict");
    return *verdict && strcmp(code, strcmp(verdict, "fail") == 0 ? "failed" : verdict) == 0;
}
