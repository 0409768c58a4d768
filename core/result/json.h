/* JSON values that are always valid, and readers that tolerate what is missing. */
#ifndef STRATA_CORE_RESULT_JSON_H
#define STRATA_CORE_RESULT_JSON_H

#include <jansson.h>

#include "core/base/arena.h"

#define JSON_DIGITS 10 /* significant digits of a saved decimal */

json_t *json_text(const char *foreign); /* null for NULL; bad UTF-8 is written as \xNN */
json_t *json_textf(const char *format, ...) PRINTF_LIKE(1, 2);
json_t *json_text_list(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
json_t *json_take_text(struct text *text); /* and frees that */
json_t *json_count(uint64_t count);
json_t *json_decimal(double value);  /* rounded as it is saved; null if not finite */
json_t *json_quantity(double value); /* as json_decimal, but whole numbers stay exact */
json_t *json_seed(uint64_t seed);    /* a string: 64 bits do not survive JavaScript */

/* Both take over the reference to `value`, and return it. */
json_t *json_put(json_t *object, const char *key, json_t *value);
json_t *json_push(json_t *array, json_t *value);

/* As json_push, unless an equal value is there already. */
void json_push_once(json_t *array, json_t *value);
bool json_contains(const json_t *array, const json_t *value);

/* Hands the reference over to an arena, and returns the value. */
json_t *arena_json(struct arena *arena, json_t *value);

double json_as_number(const json_t *value);                       /* NAN if it is none */
double json_get_number(const json_t *object, const char *key);    /* NAN if there is none */
const char *json_as_text(const json_t *value);                    /* "" if it is none */
const char *json_get_text(const json_t *object, const char *key); /* "" if there is none */
bool json_text_is(const json_t *object, const char *key, const char *text);

/* Over an array, if it is one. The outer loop only declares the index, so `break` works. */
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is being declared
#define EACH_JSON(item, array)                                                                     \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
