/* Parses sizes, times and shares, and shows figures in their units. */
#include "core/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"

#define DECIMALS_MAX 9

struct suffix {
    const char *name;
    uint64_t factor;
};

struct decimal {
    uint64_t whole;
    const char *fraction; /* its digits, after the point */
    size_t fraction_digits;
};

/* Reads digits[.digits], and returns what follows any blanks after it; NULL if there is none. */
static const char *read_decimal(const char *text, struct decimal *decimal)
{
    *decimal = (struct decimal){0};
    text += strspn(text, " \t");
    if (!isdigit((uint8_t)text[text[0] == '.']))
        return NULL;
    for (; isdigit((uint8_t)*text); text++) {
        if (__builtin_mul_overflow(decimal->whole, 10, &decimal->whole) ||
            __builtin_add_overflow(decimal->whole, *text - '0', &decimal->whole))
            return NULL;
    }
    if (*text == '.') {
        decimal->fraction = ++text;
        decimal->fraction_digits = strspn(text, "0123456789");
        text += decimal->fraction_digits;
    }
    return text + strspn(text, " \t");
}

/* The fraction times `factor`, rounded down: from the last digit, so that every one counts. */
static uint64_t scale_fraction(struct decimal decimal, uint64_t factor, bool *exact)
{
    uint64_t part = 0;
    *exact = true;
    for (size_t i = decimal.fraction_digits; i-- > 0; part /= 10) {
        part += (uint64_t)(decimal.fraction[i] - '0') * factor;
        *exact = *exact && part % 10 == 0;
    }
    return part;
}

static bool scale(struct decimal decimal, uint64_t factor, uint64_t *value)
{
    bool exact;
    const uint64_t part = scale_fraction(decimal, factor, &exact);
    if (factor == 1 && !exact)
        return false;
    return !__builtin_mul_overflow(decimal.whole, factor, value) &&
           !__builtin_add_overflow(*value, part, value);
}

static bool parse_suffixed(const char *text, const struct suffix *suffixes, uint64_t *value)
{
    struct decimal decimal;
    const char *rest = read_decimal(text, &decimal);
    for (; rest && suffixes->name; suffixes++) {
        const size_t length = strlen(suffixes->name);
        if (strncasecmp(rest, suffixes->name, length) == 0 &&
            rest[length + strspn(rest + length, " \t")] == '\0')
            return scale(decimal, suffixes->factor, value);
    }
    return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
#define SPELLINGS(letter, factor)                                                                  \
    {letter, factor}, {letter "b", factor},                                                        \
    {                                                                                              \
        letter "ib", factor                                                                        \
    }
    static const struct suffix suffixes[] = {{"", 1},
                                             {"b", 1},
                                             SPELLINGS("k", KIB),
                                             SPELLINGS("m", MIB),
                                             SPELLINGS("g", GIB),
                                             SPELLINGS("t", TIB),
                                             SPELLINGS("p", TIB << 10),
                                             {0}};
    return parse_suffixed(text, suffixes, bytes);
}

bool parse_time(const char *text, uint64_t *ns)
{
    static const struct suffix suffixes[] = {
        {"", NS_PER_S},
        {"ns", 1},
        {"us", NS_PER_US},
        {"ms", NS_PER_MS},
        {"s", NS_PER_S},
        {"sec", NS_PER_S},
        {"m", 60 * NS_PER_S},
        {"min", 60 * NS_PER_S},
        {"h", 3600 * NS_PER_S},
        {"d", 86400 * NS_PER_S},
        {0},
    };
    return parse_suffixed(text, suffixes, ns);
}

bool parse_count(const char *text, uint64_t *count)
{
    static const struct suffix suffixes[] = {{"", 1}, {0}};
    return !strchr(text, '.') && parse_suffixed(text, suffixes, count);
}

bool parse_percent(const char *text, uint64_t *parts)
{
    static const struct suffix suffixes[] = {{"", 10000}, {"%", 10000}, {0}};
    return parse_suffixed(text, suffixes, parts);
}

bool parse_percentile(const char *text, double *fraction)
{
    const uint64_t whole = 1000000;
    uint64_t parts = strcmp(text, "max") == 0 ? whole : strcmp(text, "median") == 0 ? whole / 2 : 0;
    if (parts == 0 && (*text != 'p' || !parse_percent(text + 1, &parts)))
        return false;
    while (parts > whole && strspn(text + 1, "9") == strlen(text + 1)) /* p999 is p99.9 */
        parts /= 10;
    *fraction = (double)parts / (double)whole;
    return parts > 0 && parts <= whole;
}

bool parses_exactly(bool (*parse)(const char *text, uint64_t *value), const char *text)
{
    struct decimal decimal;
    const char *suffix = read_decimal(text, &decimal);
    char one[32];
    uint64_t factor;
    bool exact = true;
    if (suffix && text_format(one, sizeof one, "1%s", suffix) && parse(one, &factor))
        scale_fraction(decimal, factor, &exact);
    return exact;
}

static const char *const unit_names[] = {"text",        "count", "number",   "bytes", "ns",
                                         "bytes_per_s", "per_s", "fraction", "ratio", "unknown"};

const char *unit_name(enum unit unit)
{
    return unit_names[unit];
}

enum unit unit_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unit_names); i++)
        if (strcmp(name, unit_names[i]) == 0)
            return (enum unit)i;
    return *name ? UNIT_UNKNOWN : UNIT_NUMBER;
}

/* Three significant digits; with `terse`, a whole number has no decimals. */
static struct shown digits(double value, bool terse, const char *suffix)
{
    const double size = fabs(value);
    int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    if (size == 0 || (terse && value == floor(value)))
        decimals = 0;
    else if (size < 0.00995) /* two digits, and never an exponent */
        decimals = (int)fmin(DECIMALS_MAX, 1 - floor(log10(size)));
    struct shown shown;
    if (size >= 1e20)
        text_format(shown.text, sizeof shown.text, "%.2g%s", value, suffix);
    else
        text_format(shown.text, sizeof shown.text, "%.*f%s", decimals, value, suffix);
    return shown;
}

static struct shown scaled(double value, double step, const char *const *suffixes, bool terse)
{
    for (; fabs(value) >= step - 0.5 && suffixes[1]; suffixes++)
        value /= step;
    return digits(value, terse, suffixes[0]);
}

static struct shown show_time(double ns)
{
    static const char *const suffixes[] = {" ns", " us", " ms", " s", NULL};
    const double seconds = ns / 1e9;
    if (fabs(seconds) >= 7200)
        return digits(seconds / 3600, true, " h");
    if (fabs(seconds) >= 180)
        return digits(seconds / 60, true, " min");
    return scaled(ns, 1000, suffixes, fabs(ns) < 1000 || seconds == floor(seconds));
}

static struct shown show_fraction(double fraction)
{
    const double percent = 100 * fraction;
    struct shown shown;
    const bool small = fabs(percent) < 9.95 && percent != 0;
    text_format(shown.text, sizeof shown.text, small ? "%.1f%%" : "%.0f%%", percent);
    return shown;
}

struct shown show(enum unit unit, double value)
{
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL};
    static const char *const rates[] = {" B/s", " KiB/s", " MiB/s", " GiB/s", " TiB/s", NULL};
    static const char *const counts[] = {"", "k", "M", "G", NULL};
    if (!isfinite(value))
        return (struct shown){"-"};
    switch (unit) {
    case UNIT_COUNT:
        return value >= 0 && value < 1e19 ? show_count((uint64_t)round(value))
                                          : digits(value, true, "");
    case UNIT_BYTES:
        return scaled(value, 1024, sizes, true);
    case UNIT_NS:
        return show_time(value);
    case UNIT_BYTES_PER_S:
        return scaled(value, 1024, rates, false);
    case UNIT_PER_S:
        return scaled(value, 1000, counts, false);
    case UNIT_FRACTION:
        return show_fraction(value);
    case UNIT_RATIO:
        return digits(value, false, "x");
    case UNIT_UNKNOWN:
        return digits(value, true, " [?]");
    default:
        return digits(value, true, "");
    }
}

struct shown show_bytes(uint64_t bytes)
{
    return show(UNIT_BYTES, (double)bytes);
}

struct shown show_as_typed(uint64_t bytes)
{
    struct shown shown;
    const uint64_t unit = bytes % MIB == 0 ? MIB : bytes % KIB == 0 ? KIB : 1;
    const char *suffix = unit == MIB ? "M" : unit == KIB ? "K" : "";
    text_format(shown.text, sizeof shown.text, "%" PRIu64 "%s", bytes / unit, suffix);
    return shown;
}

struct shown show_ns(uint64_t ns)
{
    return show(UNIT_NS, (double)ns);
}

struct shown show_count(uint64_t count)
{
    char plain[24];
    text_format(plain, sizeof plain, "%" PRIu64, count);
    struct shown shown = {""};
    size_t used = 0;
    for (size_t left = strlen(plain), i = 0; left > 0; left--) {
        shown.text[used++] = plain[i++];
        if (left > 1 && left % 3 == 1)
            shown.text[used++] = ',';
    }
    return shown;
}
