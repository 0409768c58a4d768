/* Parses a saved result, and checks its version and shape before anything trusts it. */
#include "core/result/load.h"

#include <string.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/result/migrate.h"

#define WARNINGS_MAX 1000 /* each new one is compared with all before it */
#define BLANKS " \t\r\n"
#define fail_result(error, ...) fail(error, STATUS_INVALID, "result", __VA_ARGS__)

/* Both scanners return the place just past their subject, or that of the closing NUL. */
static const char *past_string(const char *quote)
{
    const char *at = quote + 1;
    for (; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at != '\0');
}

static const char *past_brackets(const char *at)
{
    size_t depth = 0;
    do {
        const char c = *at;
        depth += c == '[' || c == '{';
        depth -= c == ']' || c == '}';
        at = c == '"' ? past_string(at) : at + 1;
    } while (depth > 0 && *at);
    return at;
}

static bool is_among(const char *key, size_t length, const char *const *keys)
{
    for (; *keys; keys++)
        if (strncmp(*keys, key, length) == 0 && (*keys)[length] == '\0')
            return true;
    return false;
}

static void copy_wanted(const struct text *content, const char *const *unwanted, struct text *out)
{
    const char *copied = text_string(content), *end = copied + content->length;
    for (const char *quote = strchr(copied, '"'), *at; quote; quote = strchr(at, '"')) {
        const char *past_key = past_string(quote);
        at = past_key + strspn(past_key, BLANKS);
        if (*at != ':')
            continue;
        at += 1 + strspn(at + 1, BLANKS);
        if ((*at == '[' || *at == '{') &&
            is_among(quote + 1, (size_t)(past_key - quote) - 2, unwanted)) {
            text_add_bytes(out, copied, (size_t)(at - copied));
            text_add_bytes(out, "null", 4);
            copied = at = past_brackets(at);
        }
    }
    text_add_bytes(out, copied, (size_t)(end - copied));
}

static json_t *parse_json(const struct text *content, json_error_t *problem)
{
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;
    json_t *document = json_loadb(text_string(content), content->length, flags, problem);
    /* Tools that hold numbers as doubles write large ones back as integers past 64 bits. */
    if (!document && json_error_code(problem) == json_error_numeric_overflow)
        document = json_loadb(text_string(content), content->length,
                              flags | JSON_DECODE_INT_AS_REAL, problem);
    return document;
}

static json_t *parse_wanted(const struct text *content, const char *const *unwanted)
{
    struct text wanted = {0};
    json_error_t problem;
    copy_wanted(content, unwanted, &wanted);
    json_t *document = parse_json(&wanted, &problem);
    text_free(&wanted);
    return document;
}

/* A cut in the middle of a word or of a character is reported as a bad one, at the very end. */
static bool breaks_off(const struct text *content, const json_error_t *problem)
{
    const size_t slack = json_error_code(problem) == json_error_invalid_utf8 ? 3 : 0;
    return json_error_code(problem) == json_error_premature_end_of_input ||
           (size_t)problem->position + slack >= content->length;
}

static bool explain_syntax(const struct text *content, const char *name,
                           const json_error_t *problem, struct error *error)
{
    const char *bytes = text_string(content);
    const size_t start = strspn(bytes, BLANKS);
    if (start == content->length)
        return fail_result(error, "%s is empty, not a strata result", name);
    if (bytes[start] != '{')
        return fail_result(error, "%s is not a strata result: it is not JSON. -o FILE saves one",
                           name);
    if (json_error_code(problem) == json_error_end_of_input_expected)
        return fail_result(error,
                           "%s goes on after its first JSON document, at line %d. A result "
                           "is one document to a file, as -o FILE saves it",
                           name, problem->line);
    if (breaks_off(content, problem))
        return fail_result(error,
                           "%s is truncated: its JSON breaks off at line %d. Copy or save "
                           "it again",
                           name, problem->line);
    return fail_result(error, "%s is damaged: its JSON is invalid at line %d, column %d: %s", name,
                       problem->line, problem->column, problem->text);
}

static bool check_format(const json_t *document, const char *name, struct error *error)
{
    const double format = json_get_number(document, "format");
    const bool ours = *json_get_text(document, "probe") || *json_get_text(document, "strata");
    if (ours && format > RESULT_FORMAT)
        return fail_result(error,
                           "%s is a result of format %g, and this strata reads format %d: "
                           "use a newer strata",
                           name, format, RESULT_FORMAT);
    if (format != RESULT_FORMAT || !*json_get_text(document, "probe"))
        return fail_result(error, "%s is JSON, but not a strata result: it lacks %s", name,
                           format != RESULT_FORMAT ? "\"format\": 1" : "a \"probe\"");
    return true;
}

static const struct member_rule {
    const char *key;
    json_type type, element; /* the second, of arrays */
    bool required;
} member_rules[] = {
    {"status", JSON_STRING, JSON_NULL, true},        {"targets", JSON_ARRAY, JSON_OBJECT, true},
    {"measurements", JSON_ARRAY, JSON_OBJECT, true}, {"argv", JSON_ARRAY, JSON_STRING, false},
    {"host", JSON_OBJECT, JSON_NULL, false},         {"summary", JSON_ARRAY, JSON_STRING, false},
    {"findings", JSON_OBJECT, JSON_NULL, false},     {"warnings", JSON_ARRAY, JSON_OBJECT, false},
    {"errors", JSON_ARRAY, JSON_OBJECT, false},      {"views", JSON_ARRAY, JSON_OBJECT, false},
    {"checks", JSON_ARRAY, JSON_OBJECT, false},      {"events", JSON_ARRAY, JSON_OBJECT, false},
};

static const char *type_name(json_type type)
{
    return type == JSON_ARRAY ? "an array" : type == JSON_OBJECT ? "an object" : "a string";
}

static bool settle_member(json_t *document, const struct member_rule *rule, const char *name,
                          struct error *error)
{
    const json_t *value = json_object_get(document, rule->key);
    if ((!value || json_is_null(value)) && !rule->required) {
        json_put(document, rule->key, rule->type == JSON_ARRAY ? json_array() : json_object());
        return true;
    }
    if (!value || json_typeof(value) != rule->type)
        return fail_result(error, "%s is damaged: \"%s\" must be %s", name, rule->key,
                           type_name(rule->type));
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_typeof(json_array_get(value, i)) != rule->element)
            return fail_result(error, "%s is damaged: element %zu of \"%s\" must be %s", name, i,
                               rule->key, type_name(rule->element));
    return true;
}

static bool settle_members(json_t *document, const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(member_rules); i++)
        if (!settle_member(document, &member_rules[i], name, error))
            return false;
    return true;
}

static enum status status_named(const char *name)
{
    static const enum status all[] = {STATUS_OK, STATUS_INVALID, STATUS_REFUSED, STATUS_UNAVAILABLE,
                                      STATUS_INTERRUPTED};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcmp(name, status_name(all[i])) == 0)
            return all[i];
    return STATUS_FAILED;
}

static void check_unit(const json_t *owner, const char *name, struct result *result)
{
    const char *unit = json_get_text(owner, "unit");
    if (unit_named(unit) == UNIT_UNKNOWN &&
        json_array_size(result_part(result, "warnings")) < WARNINGS_MAX)
        result_warn(result, "unit",
                    "%s has figures in the unit \"%.40s\", which this strata does not know. They "
                    "are marked [?]; a newer strata can show them",
                    name, unit);
}

static void check_units_in(const json_t *list, const char *name, struct result *result)
{
    EACH_JSON (entry, list)
        check_unit(entry, name, result);
}

static void check_units(const char *name, struct result *result)
{
    const json_t *views = result_part(result, "views");
    check_units_in(views, name, result);
    EACH_JSON (view, views) {
        check_unit(json_object_get(view, "x"), name, result);
        check_unit(json_object_get(view, "y"), name, result);
        check_units_in(json_object_get(view, "columns"), name, result);
        EACH_JSON (row, json_object_get(view, "rows"))
            check_units_in(row, name, result);
    }
}

bool result_parse(const struct text *content, const char *name, const char *const *unwanted,
                  struct result *result, struct error *error)
{
    *result = (struct result){0};
    json_error_t problem;
    json_t *document = unwanted ? parse_wanted(content, unwanted) : NULL;
    if (!document) /* only the whole text gives an error its true line */
        document = parse_json(content, &problem);
    if (!document)
        return explain_syntax(content, name, &problem, error);
    if (!check_format(document, name, error) || !settle_members(document, name, error)) {
        json_decref(document);
        return false;
    }
    *result = (struct result){document, status_named(json_get_text(document, "status"))};
    result_migrate(result);
    check_units(name, result);
    return true;
}

bool result_skim(const char *path, const char *const *unwanted, struct result *result,
                 struct error *error)
{
    *result = (struct result){0};
    struct text content = {0};
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    const bool ok = file_read(path, RESULT_LIMIT_BYTES, &content, error) &&
                    result_parse(&content, name, unwanted, result, error);
    text_free(&content);
    return ok;
}

bool result_load(const char *path, struct result *result, struct error *error)
{
    return result_skim(path, NULL, result, error);
}
