/* Numbers as fio writes them: with units, in hexadecimal, or as arithmetic. */
#include "probes/fio/language/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

#define NESTING_LIMIT 32
#define VALUE_LIMIT (UINT64_C(1) << 62)

static size_t count_letters(const char *text)
{
    size_t count = 0;
    while (isalpha((uint8_t)text[count]))
        count++;
    return count;
}

/* 0 if the letters are no unit. */
static uint64_t time_factor(const char *unit, size_t letters)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {
        {"us", NS_PER_US},       {"usec", NS_PER_US},    {"ms", NS_PER_MS},
        {"msec", NS_PER_MS},     {"s", NS_PER_S},        {"sec", NS_PER_S},
        {"m", 60 * NS_PER_S},    {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
        {"d", 86400 * NS_PER_S},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == letters && strncasecmp(unit, units[i].name, letters) == 0)
            return units[i].ns;
    return 0;
}

/* k is kb_base, and KiB the other of 1000 and 1024. Despite its manual, fio reads ki as k. */
static uint64_t size_factor(const char *unit, size_t letters, uint64_t kb_base)
{
    static const char prefixes[] = "kmgtp";
    const bool reversed = letters == 3;
    if (tolower((uint8_t)unit[letters - 1]) == 'b' && --letters == 0)
        return 1;
    const char *prefix = strchr(prefixes, tolower((uint8_t)unit[0]));
    if (!prefix || letters > 2 || (letters == 2 && tolower((uint8_t)unit[1]) != 'i'))
        return 0;
    const uint64_t step = reversed == (kb_base == 1024) ? 1000 : 1024;
    uint64_t factor = step;
    for (; prefix > prefixes; prefix--)
        factor *= step;
    return factor;
}

/* Digits and a unit. Returns what follows them, or NULL. */
static const char *read_term(const char *text, struct notation notation, uint64_t *value)
{
    if (!isdigit((uint8_t)*text))
        return NULL;
    char *unit;
    errno = 0;
    *value = strtoull(text, &unit, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    const size_t letters = count_letters(unit);
    if (letters > 0 && strncasecmp(text, "0x", 2) == 0) /* fio would pass over the unit */
        return NULL;
    const uint64_t factor = letters == 0       ? max_u64(1, notation.unit_ns)
                            : notation.unit_ns ? time_factor(unit, letters)
                                               : size_factor(unit, letters, notation.kb_base);
    return errno || !factor || __builtin_mul_overflow(*value, factor, value) ? NULL
                                                                             : unit + letters;
}

struct expression {
    const char *at; /* NULL once it is wrong */
    struct notation notation;
    int depth;
};

static double read_operation(struct expression *expression, size_t level);

static char peek(struct expression *expression)
{
    if (!expression->at)
        return '\0';
    expression->at += strspn(expression->at, " \t");
    return *expression->at;
}

/* Times are reckoned in microseconds, the unit of a bare number in an expression. */
static double read_operand(struct expression *expression)
{
    if (peek(expression) == '(') {
        expression->at++;
        const double value = read_operation(expression, 0);
        expression->at = peek(expression) == ')' ? expression->at + 1 : NULL;
        return value;
    }
    uint64_t whole = 0;
    if (expression->at && expression->at[strspn(expression->at, "0123456789")] == '.') {
        char *end;
        const double value = strtod(expression->at, &end);
        expression->at = end > expression->at ? end : NULL;
        return value;
    }
    if (expression->at)
        expression->at = read_term(expression->at, expression->notation, &whole);
    return (double)whole / (double)max_u64(1, expression->notation.unit_ns);
}

static double apply(char sign, double left, double right)
{
    switch (sign) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/': /* as in fio, whole numbers give a whole number */
        if (right == 0)
            return NAN;
        return left == trunc(left) && right == trunc(right) ? trunc(left / right) : left / right;
    case '%':
        return fmod(left, right);
    default:
        return pow(left, right);
    }
}

static double read_operation(struct expression *expression, size_t level)
{
    static const char *const loosest_first[] = {"+-", "*/%", "^"};
    if (level == COUNT_OF(loosest_first))
        return read_operand(expression);
    if (++expression->depth > NESTING_LIMIT * (int)COUNT_OF(loosest_first))
        expression->at = NULL;
    double value = read_operation(expression, level + 1);
    for (char sign; (sign = peek(expression)) && strchr(loosest_first[level], sign);) {
        expression->at++;
        value = apply(sign, value, read_operation(expression, sign == '^' ? level : level + 1));
    }
    expression->depth--;
    return value;
}

bool read_number(const char *text, struct notation notation, uint64_t *value)
{
    if (*text != '(') {
        const char *rest = read_term(text, notation, value);
        return rest && !*rest;
    }
    struct expression expression = {text, {notation.kb_base, notation.unit_ns ? NS_PER_US : 0}};
    const double result =
        read_operation(&expression, 0) * (double)max_u64(1, expression.notation.unit_ns);
    if (peek(&expression) || !expression.at || !(result >= 0 && result <= (double)VALUE_LIMIT))
        return false;
    *value = (uint64_t)result;
    return true;
}

bool read_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end > text && !*end && isfinite(*value) && *value >= 0;
}
