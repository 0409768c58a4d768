#include "probes/shared/checkpoint/fields.h"

#include <math.h>

#include "core/base/units.h"

#define EXACT_BITS 53

json_t *json_exact(uint64_t number)
{
    return number >> EXACT_BITS ? json_seed(number) : json_count(number);
}

static bool read_exact(const json_t *value, uint64_t *number)
{
    const double plain = json_as_number(value);
    *number = 0;
    if (!value || json_is_string(value))
        return !value || parse_count(json_as_text(value), number);
    if (!(plain >= 0 && plain <= 0x1p53 && plain == floor(plain)))
        return false;
    *number = (uint64_t)plain;
    return true;
}

uint64_t saved_number(const json_t *object, const char *key)
{
    uint64_t number;
    return read_exact(json_object_get(object, key), &number) ? number : 0;
}

json_t *fields_keep(json_t *object, const void *structure, const struct saved_field *fields)
{
    for (const struct saved_field *field = fields; field->key; field++) {
        const void *at = (const char *)structure + field->offset;
        const uint64_t number = field->bytes == 1   ? *(const uint8_t *)at
                                : field->bytes == 4 ? *(const uint32_t *)at
                                                    : *(const uint64_t *)at;
        if (number != 0)
            json_put(object, field->key, json_exact(number));
    }
    return object;
}

bool fields_restore(const json_t *object, void *structure, const struct saved_field *fields)
{
    for (const struct saved_field *field = fields; field->key; field++) {
        void *at = (char *)structure + field->offset;
        const uint64_t most = field->most ? field->most : UINT64_MAX >> (64 - 8 * field->bytes);
        uint64_t number;
        if (!read_exact(json_object_get(object, field->key), &number) || number > most)
            return false;
        if (field->bytes == 1)
            *(uint8_t *)at = (uint8_t)number;
        else if (field->bytes == 4)
            *(uint32_t *)at = (uint32_t)number;
        else
            *(uint64_t *)at = number;
    }
    return json_is_object(object);
}
