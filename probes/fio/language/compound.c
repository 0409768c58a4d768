/* Readers of values with a syntax of their own. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/stats/interval.h"
#include "probes/fio/language/script.h"
#include "probes/load_options.h"

bool read_access(const struct assignment *to)
{
    enum { READS = 1, WRITES = 2, TRIMS = 4, RANDOM = 8 };
    static const struct choice patterns[] = {
        {"read", READS},
        {"write", WRITES},
        {"trim", TRIMS},
        {"rw", READS | WRITES},
        {"readwrite", READS | WRITES},
        {"trimwrite", TRIMS | WRITES},
        {"randread", RANDOM | READS},
        {"randwrite", RANDOM | WRITES},
        {"randtrim", RANDOM | TRIMS},
        {"randrw", RANDOM | READS | WRITES},
        {"randtrimwrite", RANDOM | TRIMS | WRITES},
        {0},
    };
    char *suffix = to->text;
    uint64_t bits = 0, number = 0;
    if (!take_choice(to, strsep(&suffix, ":"), patterns, &bits))
        return false;
    const struct choice *pattern = patterns;
    while (pattern->value != bits)
        pattern++;
    const bool random = bits & RANDOM, backwards = suffix && !random && *suffix == '-';
    if (suffix && !take_whole(to, suffix + backwards, &number))
        return false;
    to->spec->rw = (struct access){pattern->word,
                                   {bits & READS, bits & WRITES, bits & TRIMS},
                                   random,
                                   random ? max_u64(1, number) : 1,
                                   random      ? 0
                                   : backwards ? -(int64_t)number
                                               : (int64_t)number};
    return true;
}

bool read_write_mix(const struct assignment *to)
{
    uint64_t percent = 0;
    const bool ok = take_whole(to, to->text, &percent);
    to->spec->rwmixread = 100 - percent;
    return ok;
}

static struct split *new_split(const struct assignment *to, const char *text, size_t limit)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == ':';
    if (count > limit) {
        error_set(to->error, STATUS_INVALID, "limit", "it has more parts than the limit of %zu",
                  limit);
        return NULL;
    }
    struct split *split = must_allocate(1, sizeof *split + count * sizeof split->parts[0]);
    split->count = count;
    return pool_keep(to->pool, split);
}

static bool take_percent(const struct assignment *to, const char *text, uint32_t *percent)
{
    uint64_t value = 0;
    if (!read_number(text, (struct notation){0}, &value) || value > 100)
        return refuse_value(to, "whole percentages");
    *percent = (uint32_t)value;
    return true;
}

/* Blank shares divide what is left evenly, and the largest share takes any remainder. */
static bool complete_shares(const struct assignment *to, struct split *split)
{
    uint32_t sum = 0, blanks = 0;
    for (size_t i = 0; i < split->count; i++) {
        blanks += split->parts[i].percent == UINT32_MAX;
        sum += split->parts[i].percent == UINT32_MAX ? 0 : split->parts[i].percent;
    }
    if (sum > 100)
        return refuse_value(to, "percentages that add up to 100 at most");
    uint32_t left = 100;
    size_t largest = 0;
    for (size_t i = 0; i < split->count; i++) {
        if (blanks && split->parts[i].percent == UINT32_MAX)
            split->parts[i].percent = (100 - sum) / blanks;
        left -= split->parts[i].percent;
        if (split->parts[i].percent >= split->parts[largest].percent)
            largest = i;
    }
    split->parts[largest].percent += left;
    return true;
}

static bool take_sizes(const struct assignment *to, char *text, const struct split **sizes)
{
    struct split *split = new_split(to, text, SIZE_SPLIT_LIMIT);
    for (size_t i = 0; split && i < split->count; i++) {
        char *share = strsep(&text, ":");
        split->parts[i].percent = UINT32_MAX;
        if (!take_whole(to, text_trim(strsep(&share, "/")), &split->parts[i].amount.value) ||
            (share && *share && !take_percent(to, text_trim(share), &split->parts[i].percent)))
            return false;
    }
    *sizes = split;
    return split && complete_shares(to, split);
}

bool read_size_split(const struct assignment *to)
{
    char *parts[DIRECTIONS];
    bool ok = take_directions(to, to->text, parts);
    for (size_t i = 0; ok && i < DIRECTIONS; i++)
        ok = !parts[i] || take_sizes(to, parts[i], &to->spec->bssplit[i]);
    return ok;
}

static bool take_zones(const struct assignment *to, char *text, bool absolute,
                       const struct split **zones)
{
    struct split *split = new_split(to, text, ZONE_SPLIT_LIMIT);
    uint64_t requests = 0, range = 0;
    for (size_t i = 0; split && i < split->count; i++) {
        char *length = strsep(&text, ":");
        if (!take_percent(to, strsep(&length, "/"), &split->parts[i].percent) ||
            !take_whole(to, length ? length : "", &split->parts[i].amount.value))
            return refuse_value(to, "zones such as zoned:60/10:40/90");
        split->parts[i].amount.unit = absolute ? AMOUNT_BYTES : AMOUNT_PERCENT;
        requests += split->parts[i].percent;
        range = min_u64(range + split->parts[i].amount.value, UINT64_MAX / 4);
    }
    *zones = split;
    return split && ((requests == 100 && (absolute || range <= 100)) ||
                     refuse_value(to, "zones that have 100% of the requests and lie within 100% "
                                      "of the range"));
}

/* `text` is what follows the name: PARAMETER[:CENTRE], or NULL. */
static bool take_shape(const struct assignment *to, enum shape shape, char *text,
                       struct distribution *distribution)
{
    static const double usual[] = {[SHAPE_ZIPF] = 1.1, [SHAPE_PARETO] = 0.2, [SHAPE_NORMAL] = 0};
    *distribution = (struct distribution){shape, usual[shape], -1};
    if (text && (!read_real(strsep(&text, ":"), &distribution->parameter) ||
                 (text && (!read_real(text, &distribution->centre) || distribution->centre > 1))))
        return refuse_value(to, "a number and perhaps a centre from 0 to 1, as in zipf:1.2:0.5");
    const double value = distribution->parameter;
    if (shape == SHAPE_ZIPF && (value == 1 || value > 100))
        return refuse_value(to, "a zipf exponent other than 1, up to 100");
    if (shape == SHAPE_PARETO && (value <= 0 || value >= 1))
        return refuse_value(to, "a pareto power between 0 and 1");
    return shape != SHAPE_NORMAL || value < 100 || refuse_value(to, "a deviation below 100");
}

bool read_distribution(const struct assignment *to)
{
    enum { ZONED_ABSOLUTE = SHAPE_ZONED + 1 };
    static const struct choice shapes[] = {{"random", SHAPE_UNIFORM},
                                           {"zipf", SHAPE_ZIPF},
                                           {"pareto", SHAPE_PARETO},
                                           {"normal", SHAPE_NORMAL},
                                           {"zoned", SHAPE_ZONED},
                                           {"zoned_abs", ZONED_ABSOLUTE},
                                           {0}};
    struct distribution *distribution = to->field;
    char *rest = to->text, *parts[DIRECTIONS];
    uint64_t shape = 0;
    if (!take_choice(to, strsep(&rest, ":"), shapes, &shape))
        return false;
    if (shape < SHAPE_ZONED)
        return take_shape(to, (enum shape)shape, rest, distribution);
    *distribution = (struct distribution){SHAPE_ZONED};
    bool ok = take_directions(to, rest, parts);
    for (size_t i = 0; ok && i < DIRECTIONS; i++)
        ok = parts[i] ? take_zones(to, parts[i], shape == ZONED_ABSOLUTE, &distribution->zones[i])
                      : refuse_value(to, "zones such as zoned:60/10:40/90");
    return ok;
}

bool read_file_service(const struct assignment *to)
{
    enum { SKEWED = SERVE_RANDOM };
    static const struct choice orders[] = {
        {"roundrobin", SERVE_IN_TURN},     {"sequential", SERVE_SEQUENTIAL},
        {"random", SERVE_RANDOM},          {"zipf", SKEWED + SHAPE_ZIPF},
        {"pareto", SKEWED + SHAPE_PARETO}, {"normal", SKEWED + SHAPE_NORMAL},
        {"gauss", SKEWED + SHAPE_NORMAL},  {0},
    };
    struct file_service *service = to->field;
    char *rest = to->text;
    uint64_t order = 0;
    if (!take_choice(to, strsep(&rest, ":"), orders, &order))
        return false;
    *service =
        (struct file_service){.order = (unsigned)min_u64(order, SERVE_RANDOM), .requests = 1};
    if (order > SKEWED)
        return take_shape(to, (enum shape)(order - SKEWED), rest, &service->distribution);
    return !rest || take_whole(to, rest, &service->requests);
}

static bool add_bytes(struct byte_pattern *pattern, const void *bytes, size_t length)
{
    if (length > PATTERN_LIMIT_BYTES - pattern->length)
        return false;
    memcpy(pattern->bytes + pattern->length, bytes, length);
    pattern->length += length;
    return true;
}

/* Hexadecimal goes in as it is written. */
static const char *add_hexadecimal(struct byte_pattern *pattern, const char *text)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    digits -= digits > 0 && tolower((uint8_t)text[digits]) == 'x'; /* the 0 of another 0x */
    const char *end = digits ? text + digits : NULL;
    for (size_t width = 2 - digits % 2; end && text < end; text += width, width = 2) {
        char pair[3] = {0};
        memcpy(pair, text, width);
        if (!add_bytes(pattern, &(uint8_t){(uint8_t)strtoul(pair, NULL, 16)}, 1))
            return NULL;
    }
    return end;
}

/* A decimal goes in low byte first, in as many bytes as it needs. */
static const char *add_decimal(struct byte_pattern *pattern, const char *text)
{
    char *end;
    const long long value = strtoll(text, &end, 10);
    if (end == text || value < INT32_MIN || value > INT32_MAX)
        return NULL;
    uint32_t rest = (uint32_t)value;
    do {
        if (!add_bytes(pattern, &(uint8_t){(uint8_t)rest}, 1))
            return NULL;
    } while (rest >>= 8);
    return end;
}

/* Returns what follows the piece, or NULL. */
static const char *add_piece(struct byte_pattern *pattern, const char *text, bool with_offsets)
{
    if (*text == '"') {
        const char *end = strchr(text + 1, '"');
        return end && add_bytes(pattern, text + 1, (size_t)(end - text - 1)) ? end + 1 : NULL;
    }
    if (with_offsets && text_starts_with(text, "%o")) {
        if (pattern->offset_count == PATTERN_OFFSETS_LIMIT)
            return NULL;
        pattern->offsets_at[pattern->offset_count++] = pattern->length;
        return add_bytes(pattern, &(uint64_t){0}, sizeof(uint64_t)) ? text + 2 : NULL;
    }
    return strncasecmp(text, "0x", 2) == 0 ? add_hexadecimal(pattern, text + 2)
                                           : add_decimal(pattern, text);
}

bool read_pattern(const struct assignment *to)
{
    struct byte_pattern *pattern = pool_keep(to->pool, must_allocate(1, sizeof *pattern));
    const char *rest = to->text;
    while (rest && *rest)
        rest = add_piece(pattern, rest, to->field == &to->spec->verify_pattern);
    *(const struct byte_pattern **)to->field = pattern;
    return (rest && pattern->length > 0) ||
           refuse_value(to, "up to 4,096 bytes, as 0xdeadface, \"text\" or a number; a pattern "
                            "from a file is not supported");
}

bool read_steady_rule(const struct assignment *to)
{
    static const struct choice criteria[] = {
        {"iops", 0}, {"iops_slope", 1}, {"bw", 2}, {"bw_slope", 3},
        {"lat", 4},  {"lat_slope", 5},  {0},
    };
    char *limit = to->text;
    uint64_t index = 0, whole = 0;
    if (!take_choice(to, strsep(&limit, ":"), criteria, &index))
        return false;
    char *percent = limit ? strchr(limit, '%') : NULL;
    struct steady_rule *rule = to->field;
    *rule =
        (struct steady_rule){criteria[index].word, (unsigned)index / 2, index % 2, percent != NULL};
    if (percent && !percent[1])
        *percent = '\0';
    const struct notation notation = {to->spec->kb_base, rule->figure == STEADY_LATENCY};
    if (limit && !percent && read_number(limit, notation, &whole)) {
        rule->limit = (double)whole;
        return true;
    }
    return (limit && read_real(limit, &rule->limit)) ||
           refuse_value(to, "a criterion and its limit, such as iops_slope:0.3%");
}

bool read_percentiles(const struct assignment *to)
{
    struct percentiles *list = to->field;
    list->count = 0;
    for (char *rest = to->text; rest;) {
        double value = 0;
        if (list->count == PERCENTILE_LIMIT || !read_real(text_trim(strsep(&rest, ":")), &value) ||
            value <= 0 || value > 100)
            return refuse_value(to, "up to 20 percentiles, such as 50:99:99.9");
        list->values[list->count++] = value;
    }
    sample_sort(list->values, list->count);
    return true;
}

bool read_cpus(const struct assignment *to)
{
    struct cpu_list *list = pool_keep(to->pool, must_allocate(1, sizeof *list));
    to->spec->cpus_allowed = list;
    return parse_cpus(&(struct option_spec){.name = "cpus"}, to->text, list, to->error) ||
           refuse_value(to, "processors below 1024, such as 0,5,8-15");
}

uint32_t list_take(const char *list, uint32_t wanted, struct text *out)
{
    uint32_t count = 0;
    for (const char *at = list + strspn(list, ":"); *at; at += strspn(at, ":"), count++) {
        for (; *at && *at != ':'; at++) {
            at += at[0] == '\\' && at[1] == ':';
            if (count == wanted)
                text_add_bytes(out, at, 1);
        }
    }
    return count;
}

uint32_t list_count(const char *list)
{
    return list ? list_take(list, UINT32_MAX, NULL) : 0;
}

bool read_filename(const struct assignment *to)
{
    const struct file_names *before = to->spec->filename;
    const uint32_t first = before ? before->end : 0, end = first + list_count(to->text);
    struct file_names *names = pool_keep(to->pool, must_allocate(1, sizeof *names));
    *names = (struct file_names){before, to->text, to->spec->directory, first, end};
    to->spec->filename = names;
    if (end > FILES_LIMIT)
        return fail_limit(to->error, "there are more files than the limit of %s",
                          show_count(FILES_LIMIT).text);
    return end > first || refuse_value(to, "names of files, with colons between them");
}
