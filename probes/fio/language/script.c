/* Sections: what each inherits, and what is wrong with it. */
#include "probes/fio/language/script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/os.h"

#define COMMAND_LINE "command line"

void job_script_init(struct job_script *script)
{
    *script = (struct job_script){
        .typed_globals = json_object(), .line_globals = default_spec, .globals = default_spec};
}

void job_script_free(struct job_script *script)
{
    for (size_t i = 0; i < script->section_count; i++)
        json_decref(script->sections[i].typed);
    json_decref(script->typed_globals);
    free(script->sections);
    free(script->inputs);
    free(script->problems);
    free(script->settings);
    pool_free(&script->pool);
}

void job_script_complain(struct job_script *script, const char *place, const struct error *error)
{
    if (script->halted)
        return;
    script->problems = must_resize(script->problems, script->problem_count + 1, sizeof *error);
    struct error *problem = &script->problems[script->problem_count++];
    error_set(problem, STATUS_INVALID, error->code, "%s%s%s", place ? place : "", place ? ": " : "",
              error->message);
    script->halted = script->problem_count == PROBLEMS_LIMIT;
    if (script->halted)
        error_append(problem, ". Reading stopped at %d problems", PROBLEMS_LIMIT);
}

static void name_option(struct error *error, const char *name, const char *value)
{
    error_set(error, error->status, error->code, "%.80s%s%.80s: %s", name, value ? "=" : "",
              value ? value : "", error->message);
}

static uint64_t keyword_value(size_t keyword)
{
    static uint64_t memory_bytes;
    if (keyword < 2)
        return (uint64_t)sysconf(keyword == 0 ? _SC_PAGESIZE : _SC_NPROCESSORS_ONLN);
    if (!memory_bytes) {
        json_t *host = os_describe_host();
        memory_bytes = (uint64_t)json_integer_value(json_object_get(host, "memory_bytes"));
        json_decref(host);
    }
    return memory_bytes / MIB;
}

/* Adds what begins at a $, and returns how much of the text that was. */
static size_t expand_dollar(const char *text, struct text *out, bool *keyword_seen)
{
    static const char *const keywords[] = {"$pagesize", "$ncpus", "$mb_memory"};
    const char *end = text[1] == '{' ? strchr(text, '}') : NULL;
    if (end) {
        char name[256];
        text_format(name, sizeof name, "%.*s", (int)(end - text - 2), text + 2);
        const char *value = getenv(name);
        text_add(out, "%s", value ? value : "");
        return (size_t)(end - text) + 1;
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (text_starts_with(text, keywords[i])) {
            text_add(out, "%" PRIu64, keyword_value(i));
            *keyword_seen = true;
            return strlen(keywords[i]);
        }
    }
    text_add(out, "$");
    return 1;
}

/* Arithmetic on a keyword needs no parentheses. NULL if the value grows past the limit. */
static char *expand(const struct job_option *option, const char *value)
{
    struct text out = {0}, whole = {0};
    bool keyword_seen = false;
    while (*value && out.length <= LINE_LIMIT_BYTES) {
        const size_t plain = strcspn(value, "$");
        text_add_bytes(&out, value, plain);
        value += plain;
        if (*value)
            value += expand_dollar(value, &out, &keyword_seen);
    }
    const char *text = text_string(&out);
    const bool sum = keyword_seen && option->read != read_text && option->read != read_filename &&
                     *text != '(' && !strpbrk(text, ",:") &&
                     strpbrk(text, option->read == read_whole ? "+-*/^" : "+*/^");
    text_add(&whole, "%s%s%s", sum ? "(" : "", text, sum ? ")" : "");
    char *result = out.length <= LINE_LIMIT_BYTES ? must_copy(text_string(&whole)) : NULL;
    text_free(&out);
    text_free(&whole);
    return result;
}

void job_script_set(struct job_script *script, const char *name, const char *value,
                    const char *place)
{
    if (script->skipping)
        return;
    struct error error;
    const struct job_option *option = job_option_named(name, &error);
    char *expanded = option && value ? expand(option, value) : NULL;
    if (option && value && !expanded)
        error_set(&error, STATUS_INVALID, "limit", "it is longer than the limit of %d bytes",
                  LINE_LIMIT_BYTES);
    struct setting setting = {option, expanded ? pool_keep(&script->pool, expanded) : NULL, place};
    if (!option || (value && !expanded)) {
        name_option(&error, name, value);
        setting.problem =
            memcpy(pool_keep(&script->pool, must_allocate(1, sizeof error)), &error, sizeof error);
    }
    const size_t count = script->setting_count++;
    if ((count & (count - 1)) == 0)
        script->settings =
            must_resize(script->settings, max_u64(1, 2 * count), sizeof *script->settings);
    script->settings[count] = setting;
    if (setting.problem && ++script->unknown_count == PROBLEMS_LIMIT)
        job_script_close_section(script);
}

static void apply(struct job_script *script, const struct setting *setting, struct job_spec *spec,
                  json_t *typed)
{
    if (setting->problem)
        job_script_complain(script, setting->place, setting->problem);
    if (setting->problem || !setting->option)
        return;
    struct error error;
    char name[32];
    text_format(name, sizeof name, "%.*s", (int)strcspn(setting->option->names, " "),
                setting->option->names);
    if (!job_option_set(setting->option, spec, setting->value, &script->pool, &error)) {
        name_option(&error, name, setting->value);
        job_script_complain(script, setting->place, &error);
    } else {
        json_put(typed, name, json_text(setting->value ? setting->value : ""));
    }
}

/* In a file these hold for their whole section; on the command line, from where they stand. */
static bool comes_early(const struct job_option *option)
{
    return option && (job_option_is(option, "kb_base") || job_option_is(option, "directory"));
}

static void apply_all(struct job_script *script, struct job_spec *spec, json_t *typed)
{
    for (int early = script->in_file; early >= 0; early--) {
        for (size_t i = 0; i < script->setting_count && !script->halted; i++) {
            const struct setting *setting = &script->settings[i];
            if (!script->in_file || comes_early(setting->option) == early)
                apply(script, setting, spec, typed);
        }
    }
}

static bool is_chosen(struct job_script *script, const char *title)
{
    const struct text_list *chosen = script->chosen;
    bool found = !chosen || chosen->count == 0;
    for (size_t i = 0; chosen && i < chosen->count; i++)
        if (strcmp(chosen->values[i], title) == 0)
            found = script->chosen_seen[i] = true;
    return found;
}

static void add_job(struct job_script *script)
{
    struct section section = script->open;
    struct error error;
    const size_t problems = script->problem_count;
    section.spec = script->globals;
    section.spec.name = section.title;
    section.typed = json_object();
    apply_all(script, &section.spec, section.typed);
    section.spec.stonewall = section.spec.stonewall || script->barrier_due;
    script->barrier_due = false;
    if (!spec_settle(&section.spec, &error) && script->problem_count == problems) {
        error_set(&error, error.status, error.code, "job %.80s: %s", section.title, error.message);
        job_script_complain(script, section.place, &error);
    }
    if ((script->job_count += section.spec.numjobs) > JOBS_LIMIT) {
        error_set(&error, STATUS_INVALID, "limit", "there are more jobs than the limit of %s",
                  show_count(JOBS_LIMIT).text);
        job_script_complain(script, section.place, &error);
        script->halted = true;
    }
    const size_t count = script->section_count++;
    if ((count & (count - 1)) == 0)
        script->sections = must_resize(script->sections, max_u64(1, 2 * count), sizeof section);
    script->sections[count] = section;
}

/* fio looks no further than that, so [global2] is one too. */
static bool is_global(const char *title)
{
    return !title || strcasecmp(title, "global") == 0 || text_starts_with(title, "global");
}

void job_script_close_section(struct job_script *script)
{
    if (is_global(script->open.title))
        apply_all(script, &script->globals, script->typed_globals);
    else if (!script->halted && !script->skipping)
        add_job(script);
    if (!script->in_file)
        script->line_globals = script->globals;
    script->open.title = NULL;
    script->skipping = false;
    script->setting_count = 0;
}

void job_script_open_section(struct job_script *script, const char *title, const char *place)
{
    job_script_close_section(script);
    script->open = (struct section){pool_keep(&script->pool, must_copy(title)), place};
    script->skipping = !is_global(title) && !is_chosen(script, title);
}

void job_script_add_argument(struct job_script *script, const char *name, const char *value)
{
    struct error ignored;
    const struct job_option *option = job_option_named(name, &ignored);
    if (option && job_option_is(option, "name") && value && *value)
        job_script_open_section(script, value, COMMAND_LINE);
    job_script_set(script, name, value, COMMAND_LINE);
}

bool job_script_finish(struct job_script *script)
{
    struct error error;
    job_script_close_section(script);
    for (size_t i = 0; script->chosen && i < script->chosen->count; i++) {
        error_set(&error, STATUS_INVALID, "usage", "--section %.80s: there is no such job",
                  script->chosen->values[i]);
        if (!script->chosen_seen[i])
            job_script_complain(script, NULL, &error);
    }
    error_set(&error, STATUS_INVALID, "usage",
              "there is no job: name a job file that has a [section], or give --name=NAME and "
              "its options. See strata fio --help");
    if (script->section_count + script->problem_count == 0)
        job_script_complain(script, NULL, &error);
    return script->problem_count == 0;
}
