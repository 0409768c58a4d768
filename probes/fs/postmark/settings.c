/* PostMark's `set` command. */
#include "probes/fs/postmark/settings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/units.h"

#define SIZE_LIMIT_BYTES GIB
#define NUMBER_LIMIT 100000000
#define TRANSACTIONS_LIMIT 2000000000
#define SUBDIRECTORIES_LIMIT 1000000
#define WEIGHT_LIMIT 1000000
#define BLANKS " \t"
#define DIGITS "0123456789"

const struct postmark_settings postmark_defaults = {
    .low_bytes = 500,
    .high_bytes = 10000,
    .number = 500,
    .transactions = 500,
    .seed = 42,
    .read_bytes = 512,
    .write_bytes = 512,
    .read_bias = 5,
    .create_bias = 5,
    .buffering = true,
};

char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS);
    char *end = word + strcspn(word, BLANKS);
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

char *unquote(char *name)
{
    name = text_trim(name);
    const size_t length = strlen(name);
    if (length < 2 || !strchr("\"'", name[0]) || name[length - 1] != name[0])
        return name;
    name[length - 1] = '\0';
    return name + 1;
}

bool fail_unknown(struct error *error, const char *what, const struct suggestion *suggestion,
                  const char *advice)
{
    if (suggestion->best)
        return fail_usage(error, "there is no %s '%.60s'; did you mean '%s'?", what,
                          suggestion->typed, suggestion->best);
    return fail_usage(error, "there is no %s '%.60s'; %s", what, suggestion->typed, advice);
}

static bool check_range(const char *name, const char *text, uint64_t value, uint64_t least,
                        uint64_t most, uint32_t *field, struct error *error)
{
    if (value < least || value > most)
        return fail_limit(error, "%s must be from %s to %s, not %.60s", name,
                          show_count(least).text, show_count(most).text, text);
    *field = (uint32_t)value;
    return true;
}

static bool set_bytes(const char *name, const char *text, uint32_t *field, struct error *error)
{
    uint64_t bytes;
    if (!parse_size(text, &bytes))
        return fail_usage(error, "%s takes bytes, such as 512 or 10k, not '%.60s'", name, text);
    return check_range(name, text, bytes, 1, SIZE_LIMIT_BYTES, field, error);
}

/* 10k files are 10,000, as people mean it; 10k bytes are 10,240. */
static bool set_count(const char *name, const char *text, uint64_t least, uint64_t most,
                      uint32_t *field, struct error *error)
{
    const size_t length = strspn(text, DIGITS);
    const char *suffix = text + length + strspn(text + length, BLANKS);
    const uint64_t scale = !*suffix                       ? 1
                           : strcasecmp(suffix, "k") == 0 ? 1000
                           : strcasecmp(suffix, "m") == 0 ? 1000000
                                                          : 0;
    if (length == 0 || scale == 0)
        return fail_usage(error, "%s takes a whole number, such as 5000 or 5k, not '%.60s'", name,
                          text);
    char digits[24];
    uint64_t count;
    if (!text_format(digits, sizeof digits, "%.*s", (int)length, text) ||
        !parse_count(digits, &count) || count > most)
        count = most + 1;
    return check_range(name, text, count * scale, least, most, field, error);
}

/* The second size starts at the first digit after a blank, so "4 KiB 8 KiB" reads too. */
static char *split_sizes(char *value)
{
    char *dots = strstr(value, "..");
    if (dots) {
        *dots = '\0';
        return text_trim(dots + 2);
    }
    for (char *at = value; *at; at++) {
        if (strchr(BLANKS, at[0]) && isdigit((unsigned char)at[1])) {
            *at = '\0';
            return at + 1;
        }
    }
    return value;
}

static bool set_size(struct postmark_settings *settings, char *value, struct error *error)
{
    const char *high = split_sizes(value), *low = text_trim(value);
    if (!set_bytes("size", low, &settings->low_bytes, error) ||
        !set_bytes("size", high, &settings->high_bytes, error)) {
        error_append(error, "; a range is written 500 10000 or 500..10000");
        return false;
    }
    return settings->low_bytes <= settings->high_bytes ||
           fail_usage(error, "the low size, %s, is above the high one, %s; swap them", low, high);
}

static bool set_number(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_count("number", value, 1, NUMBER_LIMIT, &settings->number, error);
}

static bool set_transactions(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_count("transactions", value, 1, TRANSACTIONS_LIMIT, &settings->transactions, error);
}

static bool set_seed(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_count("seed", value, 1, UINT32_MAX, &settings->seed, error);
}

static bool set_subdirectories(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_count("subdirectories", value, 0, SUBDIRECTORIES_LIMIT, &settings->subdirectories,
                     error);
}

static bool set_read(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_bytes("read", value, &settings->read_bytes, error);
}

static bool set_write(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_bytes("write", value, &settings->write_bytes, error);
}

static bool set_either(const char *name, const char *value, const char *yes, const char *no,
                       bool *field, struct error *error)
{
    *field = strcasecmp(value, yes) == 0;
    return *field || strcasecmp(value, no) == 0 ||
           fail_usage(error, "%s is %s or %s, not '%.60s'", name, yes, no, value);
}

static bool set_buffering(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_either("buffering", value, "true", "false", &settings->buffering, error);
}

static bool set_report(struct postmark_settings *settings, char *value, struct error *error)
{
    return set_either("report", value, "terse", "verbose", &settings->terse, error);
}

static bool set_bias(struct postmark_settings *settings, char *value, struct error *error)
{
    bool reading;
    uint64_t tenths = 0;
    if (!set_either("the word after bias", take_word(&value), "read", "create", &reading, error))
        return false;
    value = text_trim(value);
    const bool off = strcmp(value, "-1") == 0;
    if (!off && (!parse_count(value, &tenths) || tenths > 10))
        return fail_usage(error, "a bias is 0 to 10, or -1 to turn that half off, not '%.60s'",
                          value);
    *(reading ? &settings->read_bias : &settings->create_bias) = off ? BIAS_OFF : (int32_t)tenths;
    return true;
}

static bool remove_location(struct postmark_settings *settings, const char *path,
                            struct error *error)
{
    struct location *locations = settings->locations;
    for (size_t i = 0; i < settings->location_count; i++) {
        if (strcmp(locations[i].path, path) == 0) {
            settings->location_count--;
            memmove(&locations[i], &locations[i + 1],
                    (settings->location_count - i) * sizeof *locations);
            return true;
        }
    }
    return fail_usage(error, "'%.200s' is not one of the locations, so it cannot be removed", path);
}

/* A path may hold blanks, so only a last word of digits is a weight. */
static bool take_weight(char *value, uint32_t *weight, struct error *error)
{
    size_t start = strlen(value);
    while (start > 0 && isdigit((unsigned char)value[start - 1]))
        start--;
    *weight = 1;
    if (start == 0 || !value[start] || !strchr(BLANKS, value[start - 1]))
        return true;
    value[start - 1] = '\0';
    return set_count("a weight", value + start, 1, WEIGHT_LIMIT, weight, error);
}

static bool set_location(struct postmark_settings *settings, char *value, struct error *error)
{
    const bool adding = value[0] == '+', removing = value[0] == '-';
    struct location location;
    value = text_trim(value + (adding || removing));
    if (!take_weight(value, &location.weight, error))
        return false;
    location.path = unquote(value);
    if (!location.path[0])
        return fail_usage(error, "location needs a directory");
    if (removing)
        return remove_location(settings, location.path, error);
    if (!adding)
        settings->location_count = 0;
    if (settings->location_count == LOCATIONS_LIMIT)
        return fail_limit(error, "there can be %d locations at most", LOCATIONS_LIMIT);
    settings->locations[settings->location_count++] = location;
    return true;
}

bool postmark_set(struct postmark_settings *settings, char *words, struct error *error)
{
    static const struct {
        const char *name;
        bool (*set)(struct postmark_settings *settings, char *value, struct error *error);
    } setters[] = {
        {"size", set_size},           {"number", set_number},
        {"seed", set_seed},           {"transactions", set_transactions},
        {"location", set_location},   {"subdirectories", set_subdirectories},
        {"read", set_read},           {"write", set_write},
        {"buffering", set_buffering}, {"bias", set_bias},
        {"report", set_report},
    };
    struct suggestion suggestion = {.typed = take_word(&words)};
    for (size_t i = 0; i < COUNT_OF(setters); i++) {
        if (strcasecmp(suggestion.typed, setters[i].name) == 0)
            return setters[i].set(settings, text_trim(words), error);
        suggestion_offer(&suggestion, setters[i].name);
    }
    return fail_unknown(error, "setting", &suggestion,
                        "there are size, number, transactions, seed, location, subdirectories, "
                        "read, write, buffering, bias and report");
}
