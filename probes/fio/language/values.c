/* Readers of plain values. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "probes/fio/language/option.h"

#define OFFSET_LIMIT_BYTES (UINT64_C(1) << 60)

void *pool_keep(struct pool *pool, void *block)
{
    if ((pool->count & (pool->count - 1)) == 0)
        pool->blocks = must_resize(pool->blocks, max_u64(1, 2 * pool->count), sizeof(void *));
    return pool->blocks[pool->count++] = block;
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        free(pool->blocks[i]);
    free(pool->blocks);
    *pool = (struct pool){0};
}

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

bool take_amount(const struct assignment *to, char *text, struct amount *amount)
{
    char *last = text + strlen(text) - (*text != '\0');
    amount->unit = *last == '%'                     ? AMOUNT_PERCENT
                   : tolower((uint8_t)*last) == 'z' ? AMOUNT_ZONES
                                                    : AMOUNT_BYTES;
    if (amount->unit != AMOUNT_BYTES)
        *last = '\0';
    if (!take_whole(to, text, &amount->value))
        return false;
    const uint64_t most = amount->unit == AMOUNT_PERCENT ? 100 : 1 << 24;
    return amount->unit == AMOUNT_BYTES || amount->value <= most ||
           fail_limit(to->error, "that is past the limit of %" PRIu64, most);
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
        parts[i] = part && *part ? pool_keep(to->pool, must_copy(part)) : NULL;
    }
    return !text || !*text || refuse_value(to, "three values at most: read, write and trim");
}

bool read_flag(const struct assignment *to)
{
    const bool on = !to->text || strcmp(to->text, "1") == 0;
    *(bool *)to->field = on;
    return on || strcmp(to->text, "0") == 0 || refuse_value(to, "0 or 1");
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

bool read_text(const struct assignment *to)
{
    *(const char **)to->field = to->text ? to->text : "";
    return true;
}

bool read_choice(const struct assignment *to)
{
    return take_choice(to, to->text ? to->text : "1", to->option->choices, to->field);
}

bool read_amount(const struct assignment *to)
{
    return take_amount(to, to->text, to->field);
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
