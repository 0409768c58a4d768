/* Growing strings, escaping of foreign bytes, terminal widths, and spelling suggestions. */
#include "core/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static char *make_room(struct text *text, size_t extra)
{
    if (text->length + extra >= text->capacity) {
        text->capacity = 2 * (text->length + extra) + 64;
        text->bytes = must_resize(text->bytes, text->capacity, 1);
    }
    return text->bytes + text->length;
}

void text_add_list(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(NULL, 0, format, arguments);
    if (length >= 0) {
        vsnprintf(make_room(text, (size_t)length), (size_t)length + 1, format, again);
        text->length += (size_t)length;
    }
    va_end(again);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    char *end = make_room(text, length);
    if (length > 0)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_add_item(struct text *text, const char *format, ...)
{
    text_add(text, "%s", text->length ? ", " : "");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

/* The length of the character at `bytes`, or 0 if it is not well-formed. */
static size_t decode_utf8(const char *bytes, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t first = (uint8_t)bytes[0];
    *point = first;
    if (first < 0x80)
        return 1;
    if (first < 0xc2 || first > 0xf4)
        return 0;
    const size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    *point = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((uint8_t)bytes[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | ((uint8_t)bytes[i] & 0x3fU);
    }
    const bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < smallest[length] || *point > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

static void add_escaped(struct text *text, const char *foreign, bool escape_controls)
{
    while (*foreign) {
        uint32_t point;
        const size_t length = decode_utf8(foreign, &point);
        if (length == 0 || (escape_controls && is_control(point))) {
            text_add(text, "\\x%02x", (uint8_t)*foreign++);
        } else {
            text_add_bytes(text, foreign, length);
            foreign += length;
        }
    }
}

void text_add_utf8(struct text *text, const char *foreign)
{
    add_escaped(text, foreign, false);
}

void text_add_printable(struct text *text, const char *foreign)
{
    add_escaped(text, foreign, true);
}

/* wcwidth would need a locale. This covers accents and the wide East Asian and emoji blocks. */
static size_t character_width(uint32_t point)
{
    if (point >= 0x300 && point < 0x370)
        return 0;
    const bool wide = (point >= 0x2e80 && point <= 0xd7a3) ||
                      (point >= 0xff01 && point <= 0xff60) || point >= 0x1f300;
    return wide ? 2 : 1;
}

size_t text_width(const char *utf8)
{
    size_t width = 0;
    while (*utf8) {
        uint32_t point;
        const size_t length = decode_utf8(utf8, &point);
        width += length ? character_width(point) : 1;
        utf8 += length ? length : 1;
    }
    return width;
}

bool text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_is_among(const char *text, const char *const *words)
{
    while (*words && strcmp(*words, text) != 0)
        words++;
    return *words;
}

char *text_trim(char *text)
{
    while (isspace((uint8_t)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((uint8_t)text[length - 1]))
        text[--length] = '\0';
    return text;
}

#define WORD_MAX 32

/* Edits from one word to the other, ignoring case; swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint64_t cost[WORD_MAX + 1][WORD_MAX + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
            cost[i][j] =
                min_u64(cost[i - 1][j - 1] + differ, min_u64(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = min_u64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return (size_t)cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    if (typed_length > WORD_MAX || length > WORD_MAX)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    const bool part = strstr(candidate, suggestion->typed) || strstr(suggestion->typed, candidate);
    if (distance > 2 && part && typed_length >= 3 && length >= 3)
        distance = 2;
    const bool close = distance <= (typed_length > 3 ? 2 : 1);
    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
