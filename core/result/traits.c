#include "core/result/traits.h"

#include <math.h>
#include <string.h>

#include "core/base/units.h"

#define AT(member) offsetof(struct traits, member)

/* A number stands between two words, for each wording. A text has none. */
static const struct {
    size_t field;
    const char *words[3][2];
} table[TRAIT_COUNT] = {
    {AT(result)},
    {AT(target)},
    {AT(name)},
    {AT(backend)},
    {AT(op)},
    {AT(record_bytes), {{"", ""}, {"", ""}, {"", ""}}},
    {AT(depth), {{"depth ", ""}, {"depth ", ""}, {"q", ""}}},
    {AT(threads), {{"", " threads"}, {"threads ", ""}, {"t", ""}}},
    {AT(variant)},
};

static const char *text_at(const struct traits *traits, size_t index)
{
    const char *text = *(const char *const *)((const char *)traits + table[index].field);
    return text ? text : "";
}

static double number_at(const struct traits *traits, size_t index)
{
    return fmax(0, *(const double *)((const char *)traits + table[index].field));
}

struct traits traits_of_saved(const json_t *measurement)
{
    return (struct traits){
        .name = json_get_text(measurement, "name"),
        .backend = json_get_text(measurement, "backend"),
        .op = json_get_text(measurement, "op"),
        .variant = json_get_text(measurement, "variant"),
        .record_bytes = json_get_number(measurement, "record_bytes"),
        .depth = json_get_number(measurement, "depth"),
        .threads = json_get_number(measurement, "threads"),
    };
}

static uint32_t going_without_saying(const struct traits *traits, enum wording wording)
{
    const bool brief = wording == WORDING_BRIEF;
    const char *op = traits->op ? traits->op : "";
    if (wording == WORDING_EXACT)
        return 0;
    return (strstr(traits->name, op) || (brief && strcmp(op, "read") == 0) ? TRAIT_OP : 0) |
           (brief && traits->depth == 1 ? TRAIT_DEPTH : 0) |
           (traits->threads == 1 ? TRAIT_THREADS : 0U);
}

void traits_describe(const struct traits *traits, uint32_t which, enum wording wording,
                     struct text *out)
{
    which &= ~going_without_saying(traits, wording);
    for (size_t i = 0; i < TRAIT_COUNT; i++) {
        const char *const *words = table[i].words[wording];
        if (!(which >> i & 1) || (words[0] ? number_at(traits, i) == 0 : !*text_at(traits, i)))
            continue;
        text_add(out, "%s", out->length == 0 ? "" : wording == WORDING_CAPTION ? ", " : " ");
        if (!words[0])
            text_add(out, "%s", text_at(traits, i));
        else if (1U << i != TRAIT_RECORD)
            text_add(out, "%s%.0f%s", words[0], number_at(traits, i), words[1]);
        else if (wording == WORDING_CAPTION)
            text_add(out, "%s", show(UNIT_BYTES, traits->record_bytes).text);
        else
            text_add(out, "%s", show_as_typed((uint64_t)fmin(traits->record_bytes, 0x1p63)).text);
    }
}
