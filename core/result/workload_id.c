/* Telling workloads apart, and wording them, from one table of traits. */
#include "core/result/workload_id.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/result/view.h"

#define AT(member) offsetof(struct workload_id, member)

/* A number stands between two words, for each wording. A text has none. */
static const struct {
    const char *key;
    size_t field;
    const char *words[WORDINGS][2];
} table[] = {
    {"", AT(result)},
    {"", AT(target)},
    {"name", AT(name)},
    {"backend", AT(backend)},
    {"op", AT(op)},
    {"record_bytes", AT(record_bytes), {{"", ""}, {"", ""}, {"", ""}, {"", ""}, {"of ", ""}}},
    {"depth",
     AT(depth),
     {{"depth ", ""}, {"depth ", ""}, {"q", ""}, {"depth ", ""}, {"at depth ", ""}}},
    {"threads",
     AT(threads),
     {{"", " threads"}, {"threads ", ""}, {"t", ""}, {"", " thread"}, {"in each of ", " threads"}}},
    {"variant", AT(variant)},
};

static const char *text_at(const struct workload_id *id, size_t index)
{
    const char *text = *(const char *const *)((const char *)id + table[index].field);
    return text ? text : "";
}

static double number_at(const struct workload_id *id, size_t index)
{
    return fmax(0, *(const double *)((const char *)id + table[index].field));
}

struct workload_id workload_id_of(const struct measurement *m)
{
    return (struct workload_id){.name = m->name,
                                .backend = m->backend,
                                .op = m->op,
                                .variant = m->variant,
                                .record_bytes = (double)m->record_bytes,
                                .depth = m->depth,
                                .threads = m->threads};
}

struct workload_id workload_id_of_saved(const json_t *measurement)
{
    struct workload_id id = {.options = json_object_get(measurement, "workload")};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        void *field = (char *)&id + table[i].field;
        if (table[i].words[0][0])
            *(double *)field = json_get_number(measurement, table[i].key);
        else if (*table[i].key)
            *(const char **)field = json_get_text(measurement, table[i].key);
    }
    return id;
}

json_t *rate_cell(double iops, double shown_bytes)
{
    return shown_bytes > 0 ? view_cell(UNIT_BYTES_PER_S, iops * shown_bytes)
                           : json_textf("%s/s", show(UNIT_PER_S, iops).text);
}

static bool is_option(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcmp(key, table[i].key) == 0)
            return false;
    return strcmp(key, "stop") != 0 && strcmp(key, "partial") != 0 &&
           strcmp(key, "backend_named") != 0;
}

/* A tool that rewrites a result may turn 4096 into 4096.0. */
static bool same_value(const json_t *a, const json_t *b)
{
    return json_is_number(a) && json_is_number(b) ? json_number_value(a) == json_number_value(b)
                                                  : json_equal(a, b);
}

static bool options_differ(json_t *const options[2], const bool partial[2], json_t *listed)
{
    bool any = false;
    for (size_t side = 0; side < 2; side++) {
        const char *key;
        json_t *value;
        json_object_foreach(options[side], key, value)
        {
            const json_t *opposite = json_object_get(options[!side], key);
            if (!is_option(key) || (opposite ? same_value(value, opposite) : partial[!side]))
                continue;
            any = true;
            if (listed)
                json_put(listed, key,
                         json_pack("[O?O?]", json_object_get(options[0], key),
                                   json_object_get(options[1], key)));
        }
    }
    return any;
}

static bool is_partial(const json_t *options)
{
    return !json_is_object(options) || json_object_get(options, "partial");
}

uint32_t workloads_differ(const struct workload_id *a, const struct workload_id *b, json_t *listed)
{
    uint32_t traits = 0;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].words[0][0] ? number_at(a, i) != number_at(b, i)
                                 : strcmp(text_at(a, i), text_at(b, i)) != 0)
            traits |= 1U << i;
    if (a->options == b->options)
        return traits;
    const bool partial[2] = {is_partial(a->options), is_partial(b->options)};
    if (listed)
        options_differ(
            (json_t *[]){json_object_get(a->options, "stop"), json_object_get(b->options, "stop")},
            partial, listed);
    return traits |
           (options_differ((json_t *[]){a->options, b->options}, partial, listed) ? TRAIT_OPTIONS
                                                                                  : 0U);
}

static const char *unit_in(const char *key, enum unit *unit)
{
    static const struct {
        const char *suffix;
        enum unit unit;
    } suffixes[] = {{"_bytes_per_s", UNIT_BYTES_PER_S}, {"_bytes", UNIT_BYTES}, {"_ns", UNIT_NS}};
    const char *end = key + strlen(key);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const size_t length = strlen(suffixes[i].suffix);
        *unit = suffixes[i].unit;
        if (strlen(key) > length && strcmp(end - length, suffixes[i].suffix) == 0)
            return end - length;
    }
    *unit = UNIT_NUMBER;
    return end;
}

void setting_add_name(struct text *out, const char *key)
{
    enum unit unit;
    text_add_bytes(out, key, (size_t)(unit_in(key, &unit) - key));
}

void setting_add_value(struct text *out, const char *key, const json_t *value)
{
    enum unit unit;
    unit_in(key, &unit);
    if (json_is_number(value) && unit == UNIT_NUMBER)
        text_add(out, "%.12g", json_number_value(value));
    else if (json_is_number(value))
        text_add(out, "%s", show(unit, json_number_value(value)).text);
    else if (json_is_boolean(value))
        text_add(out, "%s", json_is_true(value) ? "yes" : "no");
    else
        text_add(out, "%s", json_as_text(value));
}

static uint32_t going_without_saying(const struct workload_id *id, enum wording wording)
{
    const bool brief = wording == WORDING_BRIEF;
    const char *op = id->op ? id->op : "";
    if (wording == WORDING_EXACT || wording == WORDING_ROW)
        return 0;
    const bool plain_read = strcmp(op, "read") == 0 && !(id->variant && *id->variant);
    return ((id->name && strstr(id->name, op)) || (brief && plain_read) ? TRAIT_OP : 0) |
           (brief && id->depth == 1 ? TRAIT_DEPTH : 0) | (id->threads == 1 ? TRAIT_THREADS : 0U);
}

static const char *separator(const struct text *out, enum wording wording)
{
    return out->length == 0 ? "" : wording == WORDING_CAPTION ? ", " : " ";
}

static void add_number(struct text *out, size_t index, double number, uint32_t which,
                       enum wording wording)
{
    const char *const *words = table[index].words[wording];
    const uint32_t trait = 1U << index;
    const bool row = wording == WORDING_ROW;
    text_add(out, "%s", row && trait == TRAIT_DEPTH && which & TRAIT_RECORD ? "x" : words[0]);
    if (trait != TRAIT_RECORD)
        text_add(out, "%.0f%s%s", number, words[1],
                 row && trait == TRAIT_THREADS && number > 1 ? "s" : "");
    else if (wording == WORDING_EXACT || wording == WORDING_BRIEF)
        text_add(out, "%s", show_as_typed((uint64_t)fmin(number, 0x1p63)).text);
    else
        text_add(out, "%s", show(UNIT_BYTES, number).text);
}

void workload_describe(const struct workload_id *id, uint32_t which, enum wording wording,
                       struct text *out)
{
    which &= ~going_without_saying(id, wording);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const bool number = table[i].words[0][0];
        if (!(which >> i & 1) || (number ? number_at(id, i) == 0 : !*text_at(id, i)))
            continue;
        text_add(out, "%s%s", separator(out, wording), number ? "" : text_at(id, i));
        if (number)
            add_number(out, i, number_at(id, i), which, wording);
    }
    const char *key;
    json_t *value, *options = which & TRAIT_OPTIONS ? id->options : NULL;
    json_object_foreach(options, key, value)
    {
        if (!is_option(key))
            continue;
        text_add(out, "%s", separator(out, wording));
        setting_add_name(out, key);
        text_add(out, " ");
        setting_add_value(out, key, value);
    }
}
