/* Parses a value by its option's type, checks its limits, and stores it. */
#include "core/base/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"

struct kind {
    bool (*parse)(const char *text, uint64_t *value);
    const char *expected;
    enum unit unit;
    double per_unit;
};

static struct kind kind_of(enum option_type type)
{
    switch (type) {
    case OPTION_SIZE:
    case OPTION_SIZE_LIST:
        return (struct kind){parse_size, "a size, such as 4096, 64K or 1.5G", UNIT_BYTES, 1};
    case OPTION_TIME:
        return (struct kind){parse_time, "a time, such as 500ms, 10s or 5m", UNIT_NS, 1};
    case OPTION_PERCENT:
        return (struct kind){parse_percent, "a percentage, such as 5%", UNIT_FRACTION, 1e6};
    default:
        return (struct kind){parse_count, "a whole number", UNIT_COUNT, 1};
    }
}

bool option_parse_choice(const struct option_spec *option, const char *word, uint64_t *index,
                         struct error *error)
{
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; option->choice(i); i++) {
        *index = i;
        if (strcasecmp(word, option->choice(i)) == 0)
            return true;
        suggestion_offer(&suggestion, option->choice(i));
    }
    error_set(error, STATUS_INVALID, "usage", "--%s cannot be '%.80s'. ", option->name, word);
    if (suggestion.best)
        error_append(error, "Did you mean %s? ", suggestion.best);
    for (size_t i = 0; option->choice(i); i++)
        error_append(error, "%s%s", i ? ", " : "It takes: ", option->choice(i));
    return false;
}

static bool parse_one(const struct option_spec *option, const char *text, uint64_t *value,
                      struct error *error)
{
    if (option->type == OPTION_CHOICE || option->type == OPTION_CHOICE_LIST)
        return option_parse_choice(option, text, value, error);
    const struct kind kind = kind_of(option->type);
    if (!kind.parse(text, value))
        return fail_usage(error, "--%s takes %s, not '%.80s'", option->name, kind.expected, text);
    if (*value < option->least)
        return fail_usage(error, "--%s must be at least %s, not %.80s", option->name,
                          show(kind.unit, (double)option->least / kind.per_unit).text, text);
    if (option->most && *value > option->most)
        return fail_limit(error, "--%s %.80s is past the limit of %s", option->name, text,
                          show(kind.unit, (double)option->most / kind.per_unit).text);
    return true;
}

static bool add_value(const struct option_spec *option, struct number_list *list, uint64_t value,
                      struct error *error)
{
    if (list->count == LIST_MAX)
        return fail_limit(error, "--%s lists more values than the limit of %d", option->name,
                          LIST_MAX);
    list->values[list->count++] = value;
    return true;
}

/* One value, or LOW..HIGH: LOW doubled for as long as it is no more than HIGH. */
static bool add_item(const struct option_spec *option, struct number_list *list, char *item,
                     struct error *error)
{
    char *dots = option->type == OPTION_CHOICE_LIST ? NULL : strstr(item, "..");
    if (dots)
        *dots = '\0';
    uint64_t low = 0, high = 0;
    if (!parse_one(option, text_trim(item), &low, error))
        return false;
    if (!dots)
        return add_value(option, list, low, error);
    if (!parse_one(option, dots + 2, &high, error))
        return false;
    if (low == 0 || low > high)
        return fail_usage(error, "--%s %s..%s is empty: a range doubles from low to high",
                          option->name, item, dots + 2);
    for (; low <= high / 2; low *= 2)
        if (!add_value(option, list, low, error))
            return false;
    return add_value(option, list, low, error);
}

static bool parse_list(const struct option_spec *option, struct number_list *list, const char *text,
                       struct error *error)
{
    char *copy = must_copy(text);
    bool ok = true;
    list->count = 0;
    for (char *rest = copy; ok && rest;)
        ok = add_item(option, list, strsep(&rest, ","), error);
    free(copy);
    return ok;
}

bool option_mark_operand(const struct option_spec *option, void *settings, size_t index,
                         struct error *error)
{
    return add_value(option, (void *)((char *)settings + option->field), index, error);
}

static bool add_text(const struct option_spec *option, struct text_list *list, const char *text,
                     struct error *error)
{
    if (list->count == TEXT_LIST_MAX)
        return fail_limit(error, "--%s is given more often than the limit of %d", option->name,
                          TEXT_LIST_MAX);
    list->values[list->count++] = text;
    return true;
}

/* Returns the value that the text is taken for. */
static uint64_t note_rounding(struct kind kind, char *text, struct text *notes)
{
    uint64_t value = 0;
    if (kind.parse(text, &value) && !parses_exactly(kind.parse, text))
        text_add(notes, "%s%.80s is taken as %s %s", notes->length ? "; " : "", text_trim(text),
                 show_count(value).text,
                 kind.unit == UNIT_BYTES ? "bytes"
                 : kind.unit == UNIT_NS  ? "ns"
                                         : "in a million");
    return value;
}

static void note_range(struct kind kind, char *item, struct text *notes)
{
    char *dots = strstr(item, "..");
    if (dots)
        *dots = '\0';
    uint64_t last = note_rounding(kind, item, notes);
    const uint64_t high = dots ? note_rounding(kind, dots + 2, notes) : last;
    while (last > 0 && last <= high / 2)
        last *= 2;
    if (last != high)
        text_add(notes, "%s%.80s..%.80s doubles, and so ends at %s", notes->length ? "; " : "",
                 item, dots + 2, show(kind.unit, (double)last).text);
}

void option_note_roundings(const struct option_spec *option, const char *value, struct text *notes)
{
    const enum option_type type = option->type;
    if (type != OPTION_SIZE && type != OPTION_TIME && type != OPTION_PERCENT &&
        type != OPTION_SIZE_LIST && type != OPTION_COUNT_LIST)
        return;
    char *copy = must_copy(value);
    for (char *rest = copy; rest;)
        note_range(kind_of(type), strsep(&rest, ","), notes);
    free(copy);
}

bool option_set(const struct option_spec *option, void *settings, const char *value,
                struct error *error)
{
    void *field = (char *)settings + option->field;
    switch (option->type) {
    case OPTION_FLAG:
        *(bool *)field = true;
        return true;
    case OPTION_INPUT:
    case OPTION_OUTPUT:
    case OPTION_TEXT:
        if (option->type != OPTION_TEXT && !*value)
            return fail_usage(error, "--%s needs a file name, not an empty word", option->name);
        *(const char **)field = value;
        return true;
    case OPTION_PARSED:
        return option->parse(option, value, field, error);
    case OPTION_TEXT_LIST:
        return add_text(option, field, value, error);
    case OPTION_SIZE_LIST:
    case OPTION_COUNT_LIST:
    case OPTION_CHOICE_LIST:
        return parse_list(option, field, value, error);
    default:
        ((struct number *)field)->given = true;
        return parse_one(option, value, &((struct number *)field)->value, error);
    }
}
