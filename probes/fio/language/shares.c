/* Readers of how requests are shared out: among sizes, places and files. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "probes/fio/language/option.h"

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
    return arena_keep(to->arena, split);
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
    uint64_t requests = 0, range = 0, blanks = 0;
    for (size_t i = 0; split && i < split->count; i++) {
        char *length = strsep(&text, ":");
        if (!take_percent(to, strsep(&length, "/"), &split->parts[i].percent) ||
            ((absolute || !length || *length) &&
             !take_whole(to, length ? length : "", &split->parts[i].amount.value)))
            return refuse_value(to, "zones such as zoned:60/10:40/90");
        split->parts[i].amount.unit = absolute ? AMOUNT_BYTES : AMOUNT_PERCENT;
        requests += split->parts[i].percent;
        range = min_u64(range + split->parts[i].amount.value, UINT64_MAX / 4);
        if (length && !*length) {
            split->parts[i].amount.value = UINT64_MAX;
            blanks++;
        }
    }
    /* Zones of no stated length divide what is left of the range. */
    for (size_t i = 0; split && i < split->count; i++)
        if (split->parts[i].amount.value == UINT64_MAX)
            split->parts[i].amount.value = (100 - min_u64(range, 100)) / max_u64(1, blanks);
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
