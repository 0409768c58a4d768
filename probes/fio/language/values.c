/* Readers of plain values. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "probes/fio/language/option.h"

#define OFFSET_LIMIT_BYTES (UINT64_C(1) << 60)

bool refuse_value(const struct assignment *to, const char *expected)
{
    return fail_usage(to->error, "it takes %s", expected);
}

bool take_whole(const struct assignment *to, const char *text, uint64_t *value)
{
    const struct job_option *option = to->option;
    const uint64_t most = option->most ? option->most : OFFSET_LIMIT_BYTES;
    if (!read_number(text, (struct notation){to->spec->kb_base, option->unit_ns}, value))
        return refuse_value(to, option->unit_ns ? "a time in whole units, such as 30s or 500ms"
                                : most < KIB    ? "a whole number"
                                                : "a whole number, such as 64, 4k or 1536m");
    const enum unit unit = option->unit_ns ? UNIT_NS : UNIT_COUNT;
    if (*value < option->least)
        return fail_usage(to->error, "it must be at least %s",
                          show(unit, (double)option->least).text);
    return *value <= most ||
           fail_limit(to->error, "that is past the limit of %s", show(unit, (double)most).text);
}

bool take_choice(const struct assignment *to, const char *word, const struct choice *choices,
                 uint64_t *value)
{
    for (const struct choice *choice = choices; choice->word; choice++) {
        *value = choice->value;
        if (strcasecmp(word, choice->word) == 0)
            return true;
    }
    error_set(to->error, STATUS_INVALID, "usage", "that is not supported");
    for (const struct choice *choice = choices; choice->word; choice++)
        error_append(to->error, "%s%s", choice > choices ? ", " : ". It takes: ", choice->word);
    return false;
}

bool take_directions(const struct assignment *to, char *text, char *parts[DIRECTIONS])
{
    char *part = NULL;
    for (size_t i = 0; i < DIRECTIONS; i++) {
        if (text)
            part = text_trim(strsep(&text, ","));
        parts[i] = part && *part ? arena_copy(to->arena, part) : NULL;
    }
    return !text || !*text || refuse_value(to, "three values at most: read, write and trim");
}

bool read_flag(const struct assignment *to)
{
    uint64_t value = 1;
    const bool ok = !to->text || (read_number(to->text, (struct notation){0}, &value) &&
                                  value <= max_u64(1, to->option->most));
    *(bool *)to->field = value > 0;
    return ok || refuse_value(to, "0 or 1");
}

bool read_opposite_flag(const struct assignment *to)
{
    const bool ok = read_flag(to);
    *(bool *)to->field = !*(bool *)to->field;
    return ok;
}

bool read_whole(const struct assignment *to)
{
    return take_whole(to, to->text, to->field);
}

bool read_optional(const struct assignment *to)
{
    struct number *number = to->field;
    number->given = true;
    if (to->option->most == UINT64_MAX && *to->text == '-') /* scripts pass signed seeds */
        return take_whole(to, to->text + 1, &number->value) && (number->value = -number->value, 1);
    return take_whole(to, to->text, &number->value);
}

bool read_niceness(const struct assignment *to)
{
    uint64_t size = 0;
    const bool negative = *to->text == '-', ok = take_whole(to, to->text + negative, &size);
    *(int64_t *)to->field = negative ? -(int64_t)size : (int64_t)size;
    return ok;
}

bool read_text(const struct assignment *to)
{
    const char **text = to->field;
    if (to->text || !*text) /* write_bw_log alone keeps a global's name */
        *text = to->text ? to->text : "";
    return true;
}

bool read_choice(const struct assignment *to)
{
    return take_choice(to, to->text ? to->text : "1", to->option->choices, to->field);
}

bool read_quantity(const struct assignment *to)
{
    struct quantity *quantity = to->field;
    char *last = to->text + strlen(to->text) - 1;
    const bool percent = *last == '%';
    if (!percent && tolower((uint8_t)*last) != 'z')
        return take_whole(to, to->text, &quantity->bytes);
    *last = '\0';
    *quantity = (struct quantity){0};
    uint64_t *value = percent ? &quantity->percent : &quantity->zones;
    const uint64_t most = percent ? 100 : 1 << 24;
    return take_whole(to, to->text, value) &&
           (*value <= most || fail_limit(to->error, "that is past the limit of %" PRIu64, most));
}

static bool take_bounds(const struct assignment *to, char *text, struct bounds *bounds)
{
    char *second = *text == '(' ? NULL : strpbrk(text, "-:");
    if (second)
        *second++ = '\0';
    uint64_t a = 0, b = 0;
    if (!take_whole(to, text_trim(text), &a) ||
        !take_whole(to, text_trim(second ? second : text), &b))
        return false;
    *bounds = (struct bounds){min_u64(a, b), max_u64(a, b)};
    return true;
}

bool read_bounds(const struct assignment *to)
{
    return take_bounds(to, to->text, to->field);
}

bool read_percentage(const struct assignment *to)
{
    double *value = to->field;
    return (read_real(to->text, value) && *value <= 100) ||
           refuse_value(to, "a number from 0 to 100");
}

bool read_each_whole(const struct assignment *to)
{
    char *parts[DIRECTIONS];
    bool ok = take_directions(to, to->text, parts);
    for (size_t i = 0; ok && i < DIRECTIONS; i++)
        ok = !parts[i] || take_whole(to, parts[i], (uint64_t *)to->field + i);
    return ok;
}

bool read_each_bounds(const struct assignment *to)
{
    for (char *slash = to->text; *to->text != '(' && (slash = strchr(slash, '/'));)
        *slash = ',';
    char *parts[DIRECTIONS];
    bool ok = take_directions(to, to->text, parts);
    for (size_t i = 0; ok && i < DIRECTIONS; i++)
        ok = !parts[i] || take_bounds(to, parts[i], (struct bounds *)to->field + i);
    return ok;
}
