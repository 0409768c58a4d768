#include "core/result/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"

json_t *json_text(const char *foreign)
{
    if (!foreign)
        return json_null();
    struct text text = {0};
    text_add_utf8(&text, foreign);
    json_t *value = json_string_nocheck(text_string(&text));
    text_free(&text);
    return value;
}

json_t *json_take_text(struct text *text)
{
    json_t *value = json_text(text_string(text));
    text_free(text);
    return value;
}

json_t *json_text_list(const char *format, va_list arguments)
{
    struct text text = {0};
    text_add_list(&text, format, arguments);
    return json_take_text(&text);
}

json_t *json_textf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *value = json_text_list(format, arguments);
    va_end(arguments);
    return value;
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)min_u64(count, INT64_MAX));
}

json_t *json_decimal(double value)
{
    if (!isfinite(value))
        return json_null();
    char digits[32];
    text_format(digits, sizeof digits, "%.*g", JSON_DIGITS, value);
    return json_real(strtod(digits, NULL));
}

json_t *json_quantity(double value)
{
    if (fabs(value) < 0x1p62 && value == floor(value))
        return json_integer((json_int_t)value);
    return json_decimal(value);
}

json_t *json_seed(uint64_t seed)
{
    return json_textf("%" PRIu64, seed);
}

json_t *json_put(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) == 0 ? value : NULL;
}

json_t *json_push(json_t *array, json_t *value)
{
    return json_array_append_new(array, value) == 0 ? value : NULL;
}

bool json_contains(const json_t *array, const json_t *value)
{
    EACH_JSON (element, array)
        if (json_equal(element, value))
            return true;
    return false;
}

void json_push_once(json_t *array, json_t *value)
{
    if (!json_contains(array, value))
        json_array_append(array, value);
    json_decref(value);
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *arena_json(struct arena *arena, json_t *value)
{
    arena_defer(arena, release_json, value);
    return value;
}

double json_as_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double json_get_number(const json_t *object, const char *key)
{
    return json_as_number(json_object_get(object, key));
}

const char *json_as_text(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_as_text(json_object_get(object, key));
}

bool json_text_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(json_as_text(json_object_get(object, key)), text) == 0;
}
