/* The reader of buffer_pattern and verify_pattern. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/base/file_use.h"
#include "core/base/text.h"
#include "probes/fio/language/option.h"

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
    long long value = strtoll(text, &end, 10);
    if (end > text + 1 && end[-1] == '0' && tolower((uint8_t)*end) == 'x') { /* 12, then 0x... */
        value /= 10;
        end--;
    }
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

/* 'NAME' stands for the bytes of that file, as they are. */
static const char *add_file(const struct assignment *to, struct byte_pattern *pattern, char *name)
{
    char *end = strchr(name, '\'');
    if (!end) {
        refuse_value(to, "the name of a file between two '");
        return NULL;
    }
    *end = '\0';
    if (!file_use_as_input(name, NULL, to->error))
        return NULL;
    struct stat status;
    FILE *file = stat(name, &status) == 0 && S_ISREG(status.st_mode) ? fopen(name, "rb") : NULL;
    if (!file) {
        error_set(to->error, STATUS_INVALID, "path", "%s is no file that can be read", name);
        return NULL;
    }
    pattern->length +=
        fread(pattern->bytes + pattern->length, 1, PATTERN_LIMIT_BYTES - pattern->length, file);
    const bool whole = fgetc(file) == EOF && !ferror(file);
    fclose(file);
    return whole || fail_limit(to->error, "%s is past the limit of 16 KiB for a pattern", name)
               ? end + 1
               : NULL;
}

bool read_pattern(const struct assignment *to)
{
    struct byte_pattern *pattern = arena_allocate(to->arena, 1, sizeof *pattern);
    const char *rest = to->text;
    while (rest && *rest) {
        if (*rest != '\'')
            rest = add_piece(pattern, rest, to->field == &to->spec->verify_pattern);
        else if (!(rest = add_file(to, pattern, to->text + (rest - to->text) + 1)))
            return false;
    }
    *(const struct byte_pattern **)to->field = pattern;
    return (rest && pattern->length > 0) ||
           refuse_value(to, "up to 16 KiB, as 0xdeadface, \"text\", 'file' or a number");
}
