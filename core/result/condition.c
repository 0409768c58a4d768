/* The grammar of --fail-if, and judging a result by it. */
#include "core/result/condition.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/result/events.h"
#include "core/result/workload_id.h"

#define CONDITION_BYTES_MAX 128
#define FINDINGS_PREFIX "findings."
#define OPERATORS "<>=!"

enum figure_source { SUBJECT_MEASUREMENTS, SUBJECT_FINDINGS, SUBJECT_WARNINGS };
enum relation { BELOW = 1, EQUAL = 2, ABOVE = 4 };

struct condition {
    char name[CONDITION_BYTES_MAX]; /* as typed, in lower case */
    char path[CONDITION_BYTES_MAX]; /* keys divided by dots */
    const char *last_key;           /* after those, or NULL; it may hold a dot */
    enum figure_source subject;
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

/* Keys carry their unit. */
static enum unit unit_of_path(const char *path)
{
    if (text_ends_with(path, "_ns") || strstr(path, "_ns."))
        return UNIT_NS;
    if (text_ends_with(path, "bytes_per_s"))
        return UNIT_BYTES_PER_S;
    if (strstr(path, "bytes"))
        return UNIT_BYTES;
    return text_ends_with(path, "iops") || text_ends_with(path, "_per_s") ? UNIT_PER_S
                                                                          : UNIT_NUMBER;
}

static bool name_measured_figure(struct condition *condition)
{
    static const char *const ops[] = {"read", "write", "discard", "zero", "sync"};
    const char *name = condition->name, *dot = strchr(name, '.');
    const bool response = text_starts_with(name, "response.");
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (text_starts_with(name, ops[i]) && name + strlen(ops[i]) == dot)
            condition->op = ops[i];
    const char *figure = dot && (condition->op || response) ? dot + 1 : name;
    double fraction;
    if (parse_percentile(figure, &fraction))
        condition->last_key = latency_save_percentile(fraction);
    else if (has_word("min mean", figure))
        condition->last_key = figure;
    if (condition->last_key)
        return text_format(condition->path, sizeof condition->path, "%s_ns",
                           response ? "response" : "latency");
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
    return fail_usage(
        error,
        "--fail-if knows no figure '%s'. It takes iops, rate, mean, max and any "
        "percentile, such as p99.9, also after read., write., discard. or sync.; warning%s%s; and "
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
    if ((unit == UNIT_BYTES_PER_S || unit == UNIT_PER_S) && text_ends_with(text, "/s"))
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

#define TARGETS_TOLD 256

/* Of all the values that a figure has in a result. */
struct matches {
    size_t values, met;
    bool gap;                  /* one of the runs has none */
    double worst;              /* furthest into the condition, or nearest to it */
    const json_t *measurement; /* that gave it, if any */
    double run, run_in_hand;   /* under --runs, indexes of that one and of the one being judged */
    size_t target, target_in_hand; /* likewise, or NO_TARGET */
    bool met_on[TARGETS_TOLD];
};

static bool is_met(const struct condition *condition, double value)
{
    const double bound = condition->bound;
    return condition->relations & (value < bound ? BELOW : value > bound ? ABOVE : EQUAL);
}

static void judge_value(const struct condition *condition, double value, const json_t *measurement,
                        struct matches *matches)
{
    const bool met = is_met(condition, value);
    const bool further =
        condition->relations & BELOW ? value < matches->worst : value > matches->worst;
    if (matches->values++ == 0 || (met == (matches->met > 0) ? further : met)) {
        matches->worst = value;
        matches->measurement = measurement;
        matches->run = matches->run_in_hand;
        matches->target = matches->target_in_hand;
    }
    matches->met += met;
    if (met && matches->target_in_hand != NO_TARGET)
        matches->met_on[matches->target_in_hand] = true;
}

/* Follows `path` from `root`, through every element of each list on the way. */
static void judge_path(const struct condition *condition, json_t *root, const json_t *measurement,
                       struct matches *matches)
{
    char path[CONDITION_BYTES_MAX];
    text_format(path, sizeof path, "%s", condition->path);
    json_t *values = json_pack("[O?]", root);
    json_t *owners =
        json_pack("[o]", json_target(json_get_target(measurement))); /* of each value */
    for (char *rest = path; rest;) {
        const char *key = strsep(&rest, ".");
        json_t *next = json_array(), *next_owners = json_array();
        for (size_t i = 0; i < json_array_size(values); i++) {
            json_t *member = json_object_get(json_array_get(values, i), key);
            json_t *owner = json_object_get(json_array_get(values, i), "target");
            if (json_is_array(member))
                json_array_extend(next, member);
            else if (member)
                json_array_append(next, member);
            while (json_array_size(next_owners) < json_array_size(next))
                json_array_append(next_owners, owner ? owner : json_array_get(owners, i));
        }
        json_decref(values);
        json_decref(owners);
        values = next;
        owners = next_owners;
    }
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const double owner = json_as_number(json_array_get(owners, i));
        matches->target_in_hand = owner >= 0 && owner < TARGETS_TOLD ? (size_t)owner : NO_TARGET;
        value = condition->last_key ? json_object_get(value, condition->last_key) : value;
        if (json_is_number(value) || json_is_boolean(value))
            judge_value(condition, json_number_value(value) + json_is_true(value), measurement,
                        matches);
    }
    json_decref(values);
    json_decref(owners);
}

static struct matches judge(const struct condition *condition, const struct result *result)
{
    struct matches matches = {.worst = NAN, .run = NAN, .run_in_hand = NAN};
    if (condition->subject == SUBJECT_FINDINGS) {
        const json_t *runs = result_part(result, "runs");
        if (!runs)
            judge_path(condition, result_part(result, "findings"), NULL, &matches);
        for (size_t i = 0; i < json_array_size(runs); i++) {
            const size_t before = matches.values;
            matches.run_in_hand = (double)i;
            judge_path(condition, json_object_get(json_array_get(runs, i), "findings"), NULL,
                       &matches);
            matches.gap |= matches.values == before;
        }
        return matches;
    }
    EACH_JSON (whole, result_part(result, "measurements")) {
        json_t *part = whole;
        if (condition->op)
            part = json_object_get(json_object_get(whole, "by_op"), condition->op);
        if (!part && condition->op && json_text_is(whole, "op", condition->op))
            part = whole;
        matches.run_in_hand = json_get_number(whole, "run");
        judge_path(condition, part, whole, &matches);
    }
    return matches;
}

/* More digits where the usual three would make it read as the bound itself. */
static void add_figure(struct text *text, const struct condition *condition,
                       const struct matches *matches, const struct result *result)
{
    const struct shown shown = show(condition->unit, matches->worst);
    text_add(text, "%s is %s", condition->name, shown.text);
    if (matches->worst != condition->bound &&
        strcmp(shown.text, show(condition->unit, condition->bound).text) == 0)
        text_add(text, " (%.10g)", matches->worst);
    const json_t *measurement = matches->measurement, *targets = result_part(result, "targets");
    if (matches->values > 1 && !matches->met)
        text_add(text, " at worst");
    if (matches->run >= 0)
        text_add(text, " in run %.0f%s", matches->run + 1, measurement ? "," : "");
    if (!measurement || json_array_size(result_part(result, "measurements")) == 1)
        return;
    const struct workload_id id = workload_id_of_saved(measurement);
    text_add(text, " in");
    workload_describe(&id, TRAITS_KEY & ~(uint32_t)TRAIT_BACKEND, WORDING_BRIEF, text);
    const size_t target = (size_t)json_integer_value(json_object_get(measurement, "target"));
    if (json_array_size(targets) > 1)
        text_add(text, " on %s", json_get_text(json_array_get(targets, target), "path"));
}

static struct matches judge_warnings(const struct result *result, struct text *account)
{
    const json_t *warnings = result_part(result, "warnings");
    const bool events = events_total(result, EVERY_TARGET).count > 0;
    const size_t count = json_array_size(warnings) + events;
    text_add(account, count ? "the run warned of%s" : "there is no warning%s",
             events ? " events" : "");
    EACH_JSON (warning, warnings) {
        const char *code = json_get_text(warning, "code");
        if (!has_word(text_string(account), code))
            text_add(account, " %s", code);
    }
    return (struct matches){
        .values = 1, .met = count > 0, .worst = (double)count, .target = NO_TARGET};
}

/* `error` tells of the worst. Each further target that fails gets one of its own. */
static void add_errors(const char *text, const struct matches *matches, struct error *error,
                       struct result *result)
{
    const json_t *targets = result_part(result, "targets");
    const size_t worst = json_array_size(targets) == 1 ? 0 : matches->target;
    if (worst != NO_TARGET)
        error_blame(error, worst);
    result_add_error(result, error);
    for (size_t i = 0; i < TARGETS_TOLD; i++) {
        if (!matches->met_on[i] || i == worst)
            continue;
        error_set(error, STATUS_FAILED, "condition", "--fail-if '%s' is true on %s too", text,
                  json_get_text(json_array_get(targets, i), "path"));
        error_blame(error, i);
        result_add_error(result, error);
    }
}

/* Returns whether it has made the run fail. */
static bool apply(const char *text, const char *findings, bool complete, struct result *result)
{
    struct condition condition;
    struct error error;
    if (!parse(text, findings, &condition, &error))
        return false;
    struct text *account = arena_text(&result->arena);
    const bool warnings = condition.subject == SUBJECT_WARNINGS;
    const struct matches matches =
        warnings ? judge_warnings(result, account) : judge(&condition, result);
    if (!warnings)
        add_figure(account, &condition, &matches, result);
    if (matches.met > 1)
        text_add(account, ", the worst of %zu that fail", matches.met);

    const bool judged = matches.met || (matches.values > 0 && !matches.gap);
    json_push(result_part(result, "conditions"),
              json_pack("{so so so}", "condition", json_text(text), "met",
                        judged ? json_boolean(matches.met) : json_null(), "value",
                        json_quantity(matches.worst)));
    if (matches.met)
        error_set(&error, STATUS_FAILED, "condition", "--fail-if '%s' is true: %s", text,
                  text_string(account));
    else if (!judged)
        error_set(&error, STATUS_FAILED, "condition",
                  "--fail-if '%s' cannot be judged, so it does not pass: %s did not "
                  "measure %s",
                  text, matches.values ? "one of the runs" : "this run", condition.name);
    if (matches.met)
        add_errors(text, &matches, &error, result);
    else if (complete && !judged)
        result_add_error(result, &error);
    else if (complete)
        result_conclude(result, "Passed --fail-if '%s': %s.", text, text_string(account));
    return matches.met || (complete && !judged);
}

/* A run that failed or was cut short passes nothing, and already says why it lacks figures. */
void conditions_apply(const struct text_list *texts, const char *findings, struct result *result)
{
    const bool complete = result->status == STATUS_OK && !interrupt_signal();
    if (texts->count > 0)
        json_put(result->document, "conditions", json_array());
    struct text *failed = arena_text(&result->arena);
    for (size_t i = 0; i < texts->count; i++)
        if (apply(texts->values[i], findings, complete, result))
            text_add(failed, "%s'%s'", failed->length ? " and " : "", texts->values[i]);
    /* The errors go to stderr, and a report must not end with another condition's pass. */
    if (complete && failed->length > 0)
        result_conclude(result, "Failed --fail-if %s.", text_string(failed));
}
