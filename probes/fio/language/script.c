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
        .typed_globals = json_object(), .arguments = json_array(), .globals = default_spec};
}

void job_script_free(struct job_script *script)
{
    for (size_t i = 0; i < script->section_count; i++)
        json_decref(script->sections[i].typed);
    json_decref(script->typed_globals);
    json_decref(script->arguments);
    free(script->sections);
    free(script->inputs);
    free(script->problems);
    free(script->settings);
    arena_free(&script->arena);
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

/* Arithmetic on a keyword needs no parentheses. As in fio, names on the command line are as typed.
 */
static bool expand(struct job_script *script, struct setting *setting, struct error *error)
{
    const struct job_option *option = setting->option;
    const char *marks = script->file_count == 0 && job_option_is_a_name(option) ? "" : "$";
    struct text out = {0}, whole = {0};
    bool keyword_seen = false;
    for (const char *value = setting->value; *value && out.length <= LINE_LIMIT_BYTES;) {
        const size_t plain = strcspn(value, marks);
        text_add_bytes(&out, value, plain);
        value += plain;
        if (*value)
            value += expand_dollar(value, &out, &keyword_seen);
    }
    const char *text = text_string(&out), *typed = setting->value;
    const bool signs = option->read == read_whole || job_option_is_a_name(option);
    const bool sum =
        keyword_seen && *text != '(' && (job_option_is_a_name(option) || !strpbrk(text, ",:")) &&
        strpbrk(text, signs ? "+-*/^" : "+*/^") && !job_option_is(option, "description");
    const bool fits = out.length <= LINE_LIMIT_BYTES;
    text_add(&whole, "%s%s%s", sum ? "(" : "", text, sum ? ")" : "");
    setting->value = arena_copy(&script->arena, text_string(&whole));
    text_free(&out);
    text_free(&whole);
    if (*typed && !*setting->value && !option->alone && !job_option_is(option, "description"))
        return fail_usage(error, "that variable is empty, or not set: export it");
    if (sum && job_option_is_a_name(option))
        return fail_usage(error,
                          "fio takes a keyword with +, -, * or / for a sum: use a ${VARIABLE}");
    return fits || fail_limit(error, "it is longer than the limit of %d bytes", LINE_LIMIT_BYTES);
}

void job_script_set(struct job_script *script, const char *name, const char *value,
                    const char *place)
{
    if (script->skipping || (script->closed && value && strchr(value, '\'')))
        return;
    struct error error;
    const size_t blanks = value && script->file_count > 0 ? strspn(value, " \t") : 0;
    struct setting setting = {job_option_named(name, &error), value ? value + blanks : NULL, place,
                              blanks > 0};
    if (!setting.option || (value && !expand(script, &setting, &error))) {
        name_option(&error, name, value ? value + blanks : NULL);
        setting.problem =
            memcpy(arena_allocate(&script->arena, 1, sizeof error), &error, sizeof error);
    }
    const size_t count = script->setting_count++;
    if ((count & (count - 1)) == 0)
        script->settings =
            must_resize(script->settings, max_u64(1, 2 * count), sizeof *script->settings);
    script->settings[count] = setting;
    if (setting.problem && ++script->unknown_count == PROBLEMS_LIMIT)
        job_script_close_section(script);
}

static void note_argument(struct job_script *script, const char *name, const char *value)
{
    json_push(script->arguments,
              json_textf("--%s%s%s", name, value ? "=" : "", value ? value : ""));
}

/* After a blank, fio reads a size as if it had no unit. */
static bool loses_unit(const struct setting *setting)
{
    const struct job_option *option = setting->option;
    value_reader *const read = option->read;
    const bool sized = read == read_quantity || read == read_bounds || read == read_whole ||
                       read == read_each_whole || read == read_each_bounds;
    return setting->spaced && sized && !option->unit_ns && strpbrk(setting->value, "kmgtpKMGTP");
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
    if (!job_option_set(setting->option, spec, setting->value, &script->arena, &error)) {
        name_option(&error, name, setting->value);
        job_script_complain(script, setting->place, &error);
    } else {
        if (loses_unit(setting))
            spec->spaced_unit = setting->place;
        json_put(typed, name, json_text(setting->value ? setting->value : ""));
        if (script->file_count == 0 || strcmp(name, "name") != 0) /* it would begin another job */
            note_argument(script, name, setting->value);
    }
}

/* The order in which fio takes a section of a file. It takes the command line as it stands. */
enum turn { TURN_EARLY, TURN_USUAL, TURN_LATE, TURNS };

static enum turn turn_of(const struct job_script *script, const struct job_option *option)
{
    if (!option || script->file_count == 0)
        return TURN_USUAL;
    return option->read == read_filename      ? TURN_LATE
           : job_option_is(option, "kb_base") ? TURN_EARLY
                                              : TURN_USUAL;
}

static void apply_all(struct job_script *script, struct job_spec *spec, json_t *typed)
{
    if (script->file_count > 0 && script->open.title)
        note_argument(script, "name", script->open.title);
    for (enum turn turn = 0; turn < TURNS; turn++)
        for (size_t i = 0; i < script->setting_count && !script->halted; i++)
            if (turn_of(script, script->settings[i].option) == turn)
                apply(script, &script->settings[i], spec, typed);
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

/* A job inherits only those of the global files that the global nrfiles takes in. */
static void list_files(struct job_script *script, struct section *section)
{
    const struct job_spec *globals = &script->globals;
    struct job_spec *spec = &section->spec;
    const bool cut = globals->filename && globals->nrfiles < globals->filename->end;
    spec->nrfiles = min_u64(spec->nrfiles, cut ? globals->nrfiles : spec->filename->end);
    section->files = arena_allocate(&script->arena, spec->nrfiles, sizeof *section->files);
    for (const struct file_names *names = spec->filename; names; names = names->before)
        for (uint32_t i = names->first; i < min_u64(names->end, spec->nrfiles); i++)
            section->files[i] = names->files[i - names->first];
}

/* Letter case and blanks are forgiven, but not where that would cost the data of a named file. */
static bool check_spelling(const struct job_script *script, const struct job_spec *spec,
                           struct error *error)
{
    const bool named =
        spec->filename || spec->trace || spec->filename_format != default_spec.filename_format;
    if (!named || (!spec_modifies(spec) && !spec->unlink))
        return true;
    if (spec->spaced_unit)
        return fail_usage(
            error, "fio would drop the unit at %s, and write elsewhere: remove the blank after =",
            spec->spaced_unit);
    return !script->misspelt_global ||
           fail_usage(error,
                      "fio would take the section at %s for a job, and write elsewhere: "
                      "spell it [global]",
                      script->misspelt_global);
}

static void count_job(struct job_script *script, const struct section *section)
{
    struct error error;
    script->job_count += section->spec.numjobs;
    script->extent_count += section->spec.numjobs * section->spec.nrfiles;
    if (script->job_count > JOBS_LIMIT)
        error_set(&error, STATUS_INVALID, "limit", "there are more jobs than the limit of %s",
                  show_count(JOBS_LIMIT).text);
    else if (script->extent_count > EXTENTS_LIMIT)
        error_set(&error, STATUS_INVALID, "limit",
                  "jobs times files is past the limit of %s: lower numjobs or nrfiles",
                  show_count(EXTENTS_LIMIT).text);
    else
        return;
    job_script_complain(script, section->place, &error);
    script->halted = true;
}

static bool writes_dev_null(const struct section *section)
{
    const struct job_spec *spec = &section->spec;
    const struct named_file *file = spec->nrfiles == 1 ? section->files : NULL;
    return file && file->name && !file->directory && strcmp(file->name, "/dev/null") == 0 &&
           spec_is_buffered(spec) && spec->ioengine != ENGINE_MMAP &&
           spec->ioengine != ENGINE_FALLOC && !spec->unlink_each_loop &&
           spec->rw.does[DIRECTION_WRITE] && !spec->rw.does[DIRECTION_READ] &&
           !spec->rw.does[DIRECTION_TRIM] && !spec->verify && !spec->zonemode;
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
    if (section.spec.filename)
        list_files(script, &section);
    const bool replays = section.spec.read_iolog && !script->closed;
    if (!((!replays || section_read_iolog(&section, &script->arena, &error)) &&
          spec_settle(&section.spec, &error) && check_spelling(script, &section.spec, &error)) &&
        script->problem_count == problems) {
        error_set(&error, error.status, error.code, "job %.80s: %s", section.title, error.message);
        job_script_complain(script, section.place, &error);
    }
    if (section.spec.verify_only && spec_modifies(&section.spec))
        spec_turn_to_checking(&section.spec,
                              arena_allocate(&script->arena, 1, sizeof section.spec));
    section.spec.to_dev_null = writes_dev_null(&section);
    count_job(script, &section);
    const size_t count = script->section_count++;
    if ((count & (count - 1)) == 0)
        script->sections = must_resize(script->sections, max_u64(1, 2 * count), sizeof section);
    script->sections[count] = section;
}

/* fio looks no further than that, so [global2] is one too. */
static bool is_global(const char *title)
{
    if (!title || text_starts_with(title, "global"))
        return true;
    title += strspn(title, " \t");
    return strncasecmp(title, "global", 6) == 0 && !title[6 + strspn(title + 6, " \t")];
}

void job_script_close_section(struct job_script *script)
{
    if (is_global(script->open.title))
        apply_all(script, &script->globals, script->typed_globals);
    else if (!script->halted && !script->skipping)
        add_job(script);
    script->open.title = NULL;
    script->skipping = false;
    script->setting_count = 0;
}

void job_script_open_section(struct job_script *script, const char *title, const char *place)
{
    job_script_close_section(script);
    script->open = (struct section){arena_copy(&script->arena, title), place};
    script->skipping = !is_global(title) && !is_chosen(script, title);
    if (is_global(title) && !text_starts_with(title, "global"))
        script->misspelt_global = place;
    if (script->skipping && script->file_count != 1) {
        struct error error;
        error_set(&error, STATUS_INVALID, "usage",
                  "job %.80s: as in fio, --section leaves out only jobs of the first job file",
                  title);
        job_script_complain(script, place, &error);
    }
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
    if (script->section_count + script->problem_count == 0 && !script->may_be_empty)
        job_script_complain(script, NULL, &error);
    return script->problem_count == 0;
}
