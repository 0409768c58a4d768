#include "core/result/condition.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/units.h"

#define CONDITION_BYTES_MAX 128
#define FINDINGS_PREFIX "findings."
#define OPERATORS "<>=!"

enum subject { SUBJECT_MEASUREMENTS, SUBJECT_FINDINGS, SUBJECT_WARNINGS };
enum relation { BELOW = 1, EQUAL = 2, ABOVE = 4 };

struct condition {
    char name[CONDITION_BYTES_MAX]; /* as typed, in lower case */
    char path[CONDITION_BYTES_MAX]; /* keys divided by dots */
    enum subject subject;
    const char *op; /* of a measurement; NULL for all its requests */
    enum unit unit;
    uint32_t relations; /* those of figure to bound for which it is true */
    double bound;
};

static bool has_word(const char *words, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = words; at && length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Keys carry their unit. */
static enum unit unit_of_path(const char *path)
{
    if (ends_with(path, "_ns") || strstr(path, "_ns."))
        return UNIT_NS;
    if (ends_with(path, "bytes_per_s"))
        return UNIT_BYTES_PER_S;
    if (strstr(path, "bytes"))
        return UNIT_BYTES;
    return ends_with(path, "iops") || ends_with(path, "_per_s") ? UNIT_PER_S : UNIT_NUMBER;
}

static bool name_measured_figure(struct condition *condition)
{
    static const char *const ops[] = {"read", "write", "discard", "zero", "sync"};
    const char *name = condition->name, *dot = strchr(name, '.'), *figure = dot ? dot + 1 : name;
    const bool response = text_starts_with(name, "response.");
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (text_starts_with(name, ops[i]) && name + strlen(ops[i]) == dot)
            condition->op = ops[i];
    if (dot && !condition->op && !response)
        return false;
    if (has_word("min mean p50 p90 p99 p999 max", figure))
        return text_format(condition->path, sizeof condition->path, "%s_ns.%s",
                           response ? "response" : "latency", figure);
    return !response && has_word("iops rate", figure) &&
           text_format(condition->path, sizeof condition->path, "%s",
                       *figure == 'r' ? "bytes_per_s" : "iops");
}

static bool name_figure(struct condition *condition, const char *findings, struct error *error)
{
    const char *name = condition->name;
    if (name_measured_figure(condition))
        return true;
    const bool prefixed = text_starts_with(name, FINDINGS_PREFIX);
    condition->subject = SUBJECT_FINDINGS;
    text_format(condition->path, sizeof condition->path, "%s",
                name + (prefixed ? strlen(FINDINGS_PREFIX) : 0));
    if (prefixed ? *condition->path : has_word(findings, name))
        return true;
    return fail_usage(error,
                      "--fail-if knows no figure '%s'. It takes iops, rate, mean, p50, p90, p99, "
                      "p999 and max, also after read., write., discard. or sync.; warning%s%s; and "
                      "findings.KEY for any number under \"findings\" in --json",
                      name, findings ? "; this command's " : "", findings ? findings : "");
}

/* As tables print it: 5000, 12.3k, 1.25M, 5%, 1.5x; and true or false. */
static bool parse_number(const char *text, double *value)
{
    static const struct {
        const char *suffix;
        double factor;
    } suffixes[] = {{"", 1}, {"x", 1}, {"k", 1e3}, {"m", 1e6}, {"%", 0.01}};
    *value = strcmp(text, "true") == 0;
    if (has_word("true false", text))
        return true;
    char *end;
    const double number = strtod(text, &end);
    for (size_t i = 0; i < COUNT_OF(suffixes) && end > text && isfinite(number); i++) {
        *value = number * suffixes[i].factor;
        if (strcmp(text_trim(end), suffixes[i].suffix) == 0)
            return true;
    }
    return false;
}

static bool parse_bound(struct condition *condition, char *text, struct error *error)
{
    const enum unit unit = condition->unit;
    const bool sized = unit == UNIT_BYTES || unit == UNIT_BYTES_PER_S;
    uint64_t whole = 0;
    bool ok;
    if ((unit == UNIT_BYTES_PER_S || unit == UNIT_PER_S) && ends_with(text, "/s"))
        text[strlen(text) - 2] = '\0';
    if (unit == UNIT_NS) /* a bare 10 would be seconds, and pass every disk */
        ok = parse_time(text, &whole) && (whole == 0 || isalpha((uint8_t)text[strlen(text) - 1]));
    else
        ok = sized ? parse_size(text, &whole) : parse_number(text, &condition->bound);
    if (unit == UNIT_NS || sized)
        condition->bound = (double)whole;
    return ok || fail_usage(error, "--fail-if compares %s with %s, not '%s'", condition->name,
                            unit == UNIT_NS ? "a time with its unit, such as 500us or 10ms"
                            : sized         ? "a size, such as 200M"
                                            : "a number, such as 5000, 12.5k or 5%",
                            text);
}

static uint32_t relations_of(const char *sign)
{
    if (!has_word("< <= > >= = == !=", sign))
        return 0;
    if (*sign == '!')
        return BELOW | ABOVE;
    return (*sign == '<' ? BELOW : 0U) | (*sign == '>' ? ABOVE : 0U) |
           (strchr(sign, '=') ? EQUAL : 0U);
}

static bool parse(const char *text, const char *findings, struct condition *condition,
                  struct error *error)
{
    char typed[CONDITION_BYTES_MAX], sign[4];
    *condition = (struct condition){0};
    if (!text_format(typed, sizeof typed, "%s", text))
        return fail_limit(error, "a --fail-if is past the limit of %zu bytes", sizeof typed - 1);
    for (char *at = typed; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    char *middle = typed + strcspn(typed, OPERATORS), *bound = middle + strspn(middle, OPERATORS);
    text_format(sign, sizeof sign, "%.*s", (int)(bound - middle), middle);
    *middle = '\0';
    text_format(condition->name, sizeof condition->name, "%s", text_trim(typed));
    condition->relations = relations_of(sign);
    if (strcmp(condition->name, "warning") == 0) {
        condition->subject = SUBJECT_WARNINGS;
        return !*sign || fail_usage(error, "--fail-if warning stands alone, with no comparison");
    }
    if (!condition->relations)
        return fail_usage(error,
                          "--fail-if '%s' is no comparison. Write a figure, one of < <= > >= = !=, "
                          "and a value, in quotes: --fail-if 'iops<5000'",
                          text);
    if (!name_figure(condition, findings, error))
        return false;
    condition->unit = unit_of_path(condition->path);
    return parse_bound(condition, text_trim(bound), error);
}

bool conditions_check(const struct text_list *texts, const char *findings, struct error *error)
{
    struct condition condition;
    for (size_t i = 0; i < texts->count; i++)
        if (!parse(texts->values[i], findings, &condition, error))
            return false;
    return true;
}

/* Of all the values that a figure has in a result. */
struct outcome {
    size_t values, met;
    double worst;              /* furthest into the condition, or nearest to it */
    const json_t *measurement; /* that gave it, if any */
};

static bool is_met(const struct condition *condition, double value)
{
    const double bound = condition->bound;
    return condition->relations & (value < bound ? BELOW : value > bound ? ABOVE : EQUAL);
}

static void judge_value(const struct condition *condition, double value, const json_t *measurement,
                        struct outcome *outcome)
{
    const bool met = is_met(condition, value);
    const bool further =
        condition->relations & BELOW ? value < outcome->worst : value > outcome->worst;
    if (outcome->values++ == 0 || (met == (outcome->met > 0) ? further : met)) {
        outcome->worst = value;
        outcome->measurement = measurement;
    }
    outcome->met += met;
}

/* Follows `path` from `root`, through every element of each list on the way. */
static void judge_path(const struct condition *condition, json_t *root, const json_t *measurement,
                       struct outcome *outcome)
{
    char path[CONDITION_BYTES_MAX];
    text_format(path, sizeof path, "%s", condition->path);
    json_t *values = json_pack("[O?]", root);
    for (char *rest = path; rest;) {
        const char *key = strsep(&rest, ".");
        json_t *next = json_array();
        for (size_t i = 0; i < json_array_size(values); i++) {
            json_t *member = json_object_get(json_array_get(values, i), key);
            if (json_is_array(member))
                json_array_extend(next, member);
            else if (member)
                json_array_append(next, member);
        }
        json_decref(values);
        values = next;
    }
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (json_is_number(value) || json_is_boolean(value))
            judge_value(condition, json_number_value(value) + json_is_true(value), measurement,
                        outcome);
    }
    json_decref(values);
}

static struct outcome judge(const struct condition *condition, const struct result *result)
{
    struct outcome outcome = {.worst = NAN};
    if (condition->subject == SUBJECT_FINDINGS) {
        judge_path(condition, result_part(result, "findings"), NULL, &outcome);
        return outcome;
    }
    const json_t *measurements = result_part(result, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        json_t *whole = json_array_get(measurements, i), *part = whole;
        if (condition->op)
            part = json_object_get(json_object_get(whole, "by_op"), condition->op);
        if (!part && condition->op && strcmp(json_get_text(whole, "op"), condition->op) == 0)
            part = whole;
        judge_path(condition, part, whole, &outcome);
    }
    return outcome;
}

/* More digits where the usual three would make it read as the bound itself. */
static void add_figure(struct text *text, const struct condition *condition,
                       const struct outcome *outcome, const struct result *result)
{
    const struct shown shown = show(condition->unit, outcome->worst);
    text_add(text, "%s is %s", condition->name, shown.text);
    if (outcome->worst != condition->bound &&
        strcmp(shown.text, show(condition->unit, condition->bound).text) == 0)
        text_add(text, " (%.10g)", outcome->worst);
    const json_t *measurement = outcome->measurement, *targets = result_part(result, "targets");
    if (outcome->values > 1 && !outcome->met)
        text_add(text, " at worst");
    if (!measurement || json_array_size(result_part(result, "measurements")) == 1)
        return;
    const double record = json_get_number(measurement, "record_bytes");
    const double depth = json_get_number(measurement, "depth");
    text_add(text, " in %s", json_get_text(measurement, "name"));
    if (isfinite(record) && isfinite(depth))
        text_add(text, " (%s of %s at depth %.0f)", json_get_text(measurement, "op"),
                 show(UNIT_BYTES, record).text, depth);
    const size_t target = (size_t)json_integer_value(json_object_get(measurement, "target"));
    if (json_array_size(targets) > 1)
        text_add(text, " on %s", json_get_text(json_array_get(targets, target), "path"));
}

static struct outcome judge_warnings(const struct result *result, struct text *account)
{
    const json_t *warnings = result_part(result, "warnings");
    const size_t count = json_array_size(warnings);
    text_add(account, count ? "the run warned of" : "there is no warning");
    for (size_t i = 0; i < count; i++) {
        const char *code = json_get_text(json_array_get(warnings, i), "code");
        if (!has_word(text_string(account), code))
            text_add(account, " %s", code);
    }
    return (struct outcome){.values = 1, .met = count > 0, .worst = (double)count};
}

static void apply(const char *text, const char *findings, bool complete, struct result *result)
{
    struct condition condition;
    struct error error;
    if (!parse(text, findings, &condition, &error))
        return;
    struct text account = {0};
    const bool warnings = condition.subject == SUBJECT_WARNINGS;
    const struct outcome outcome =
        warnings ? judge_warnings(result, &account) : judge(&condition, result);
    if (!warnings)
        add_figure(&account, &condition, &outcome, result);
    if (outcome.met > 1)
        text_add(&account, ", the worst of %zu that fail", outcome.met);

    json_push(result_part(result, "conditions"),
              json_pack("{so so so}", "condition", json_text(text), "met",
                        outcome.values ? json_boolean(outcome.met) : json_null(), "value",
                        json_quantity(outcome.worst)));
    if (outcome.met)
        error_set(&error, STATUS_FAILED, "condition", "--fail-if '%s' is true: %s", text,
                  text_string(&account));
    else if (!outcome.values)
        error_set(&error, STATUS_FAILED, "condition",
                  "--fail-if '%s' cannot be judged, so it does not pass: this run did not "
                  "measure %s",
                  text, condition.name);
    if (outcome.met || (complete && !outcome.values))
        result_add_error(result, &error);
    else if (complete)
        result_conclude(result, "Passed --fail-if '%s': %s.", text, text_string(&account));
    text_free(&account);
}

/* A run that failed or was cut short passes nothing, and already says why it lacks figures. */
void conditions_apply(const struct text_list *texts, const char *findings, struct result *result)
{
    const bool complete = result->status == STATUS_OK && !interrupt_signal();
    if (texts->count > 0)
        json_put(result->document, "conditions", json_array());
    for (size_t i = 0; i < texts->count; i++)
        apply(texts->values[i], findings, complete, result);
}
