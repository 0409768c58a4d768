/* The lines of strata's log and of fio's iolog, and telling the formats apart. */
#include "probes/shared/trace/trace_line.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "probes/shared/trace/words.h"

#define OFFSET_LIMIT_BYTES (UINT64_C(1) << 62)
#define LEAST_WAIT_US 100 /* fio ignores a shorter one */

const char *trace_format_name(enum trace_format format)
{
    static const char *const names[] = {"log", "blkparse", "fio", "fio"};
    return names[format];
}

const char *read_digits(const char *text, uint64_t *number)
{
    const char *at = text;
    for (*number = 0; *at >= '0' && *at <= '9' && at - text < 19; at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at > text ? at : NULL;
}

bool word_is_number(const char *word, uint64_t *number)
{
    const char *rest = read_digits(word, number);
    return rest && !*rest;
}

size_t line_split_words(char *line, char *words[WORDS_LIMIT])
{
    size_t count = 0;
    for (char *rest = NULL, *word = strtok_r(line, " \t", &rest); word && count < WORDS_LIMIT;
         word = strtok_r(NULL, " \t", &rest))
        words[count++] = word;
    return count;
}

/* #N/A and #VALUE! are a spreadsheet's broken cells, whose rows must not vanish. */
bool line_is_comment(const char *line)
{
    return line[0] == '#' && !(isupper((unsigned char)line[1]) && !islower((unsigned char)line[2]));
}

size_t line_split_cells(char *line, char separator, char *cells[WORDS_LIMIT])
{
    size_t count = 0;
    for (char *at = line; at && count < WORDS_LIMIT;) {
        while (*at == ' ' || *at == '"')
            at++;
        char *end = cells[count++] = at;
        while (*end && *end != separator)
            end++;
        char *const next = *end ? end + 1 : NULL;
        while (end > at && (end[-1] == ' ' || end[-1] == '"'))
            end--;
        *end = '\0';
        at = next;
    }
    return count;
}

size_t line_split_heading(char *line, char separator, char *cells[WORDS_LIMIT])
{
    const size_t count = line_split_cells(line, separator, cells);
    for (size_t i = 0; i < count; i++)
        for (char *gap = cells[i]; (gap = strpbrk(gap, " -"));)
            *gap = '_';
    return count;
}

const char *line_add_entry(struct parsed_line *parsed, enum operation op, uint64_t start_ns,
                           uint64_t offset, uint64_t length)
{
    if (op == OP_FLUSH) {
        offset = length = 0;
    } else if (length == 0 || op == OP_PING) {
        parsed->left_out++;
        return NULL;
    }
    if (offset > OFFSET_LIMIT_BYTES || start_ns > TIME_LIMIT_NS)
        return "its offset or its time is past the limit of 2^62";
    if (length > UINT32_MAX)
        return "its length is past the limit of 4 GiB";
    parsed->entries[parsed->count++] = (struct trace_entry){
        .start_ns = start_ns, .offset = offset, .length = (uint32_t)length, .op = (uint8_t)op};
    return NULL;
}

/* The words of strata and of fio. */
static bool operation_named(const char *word, enum operation *op)
{
    static const struct {
        const char *word;
        enum operation op;
    } names[] = {{"read", OP_READ},  {"write", OP_WRITE},     {"flush", OP_FLUSH},
                 {"sync", OP_FLUSH}, {"datasync", OP_FLUSH},  {"sync_file_range", OP_FLUSH},
                 {"zero", OP_ZERO},  {"discard", OP_DISCARD}, {"trim", OP_DISCARD},
                 {"ping", OP_PING}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(word, names[i].word) == 0) {
            *op = names[i].op;
            return true;
        }
    return false;
}

/* strata's log. */

static const char *const column_names[LOG_COLUMNS] = {"start_ns", "op", "offset", "length",
                                                      "latency_ns"};

static bool detect_log(struct line_parser *parser, char *line)
{
    char *cells[WORDS_LIMIT];
    parser->separator = line[strcspn(line, ",;\t")];
    const size_t count = line_split_heading(line, parser->separator, cells);
    parser->column_count = (int)count;
    for (size_t column = 0; column < LOG_COLUMNS; column++) {
        parser->columns[column] = -1;
        for (size_t i = 0; i < count; i++)
            if (strcasecmp(cells[i], column_names[column]) == 0)
                parser->columns[column] = (int)i;
    }
    return parser->columns[COLUMN_OP] >= 0 && parser->columns[COLUMN_OFFSET] >= 0 &&
           parser->columns[COLUMN_LENGTH] >= 0;
}

/* A heading within a log begins another, which may have other columns. */
static bool take_heading(struct line_parser *parser, const char *line)
{
    char copy[512];
    struct line_parser found = {0};
    if (!strcasestr(line, "offset"))
        return false;
    text_format(copy, sizeof copy, "%s", line);
    if (!detect_log(&found, copy))
        return false;
    *parser = found;
    return true;
}

static const char *parse_log(struct line_parser *parser, char *line, struct parsed_line *parsed)
{
    char *cells[WORDS_LIMIT];
    if (!line[strspn(line, ",;\t \"")]) /* an empty row */
        return NULL;
    if (!isdigit((unsigned char)*line) && (parsed->restarts = take_heading(parser, line)))
        return NULL;
    const int count = (int)line_split_cells(line, parser->separator, cells);
    const char *word =
        parser->columns[COLUMN_OP] < count ? cells[parser->columns[COLUMN_OP]] : NULL;
    uint64_t numbers[LOG_COLUMNS] = {0};
    enum operation op = OP_READ;
    if (!word || (count < parser->column_count && count <= parser->columns[COLUMN_LENGTH] + 1))
        return "it has too few columns";
    if (count > parser->column_count && *cells[parser->column_count])
        return "it has more columns than the heading";
    const bool known = operation_named(word, &op),
               rewrite = !known && strcasecmp(word, "rewrite") == 0;
    if (!known && !rewrite)
        return "its op is none of read, write, rewrite, flush, discard and zero";
    for (size_t i = 0; i < LOG_COLUMNS; i++) {
        const int column = parser->columns[i];
        if (i == COLUMN_OP || column < 0 ||
            (i == COLUMN_LATENCY && (column >= count || !*cells[column])))
            continue;
        if (column >= count)
            return "it has too few columns";
        if (!word_is_number(cells[column], &numbers[i]))
            return "times, offsets and lengths must be whole numbers";
    }
    const uint64_t start_ns = numbers[COLUMN_START], offset = numbers[COLUMN_OFFSET];
    const char *fault = line_add_entry(parsed, op, start_ns, offset, numbers[COLUMN_LENGTH]);
    if (rewrite && !fault)
        return line_add_entry(parsed, OP_WRITE, start_ns + numbers[COLUMN_LATENCY] / 2, offset,
                              numbers[COLUMN_LENGTH]);
    parsed->entries[0].latency_us =
        (uint32_t)min_u64(divide_up(numbers[COLUMN_LATENCY], NS_PER_US), UINT32_MAX);
    return fault;
}

/* fio: "FILE ACTION [OFFSET LENGTH]", after the time in microseconds in version 3. */

static int fio_version(const char *line)
{
    return strcasecmp(line, "fio version 2 iolog") == 0   ? 2
           : strcasecmp(line, "fio version 3 iolog") == 0 ? 3
                                                          : 0;
}

static const char *parse_fio(struct line_parser *parser, char *line, struct parsed_line *parsed)
{
    char *all[WORDS_LIMIT];
    if ((parsed->restarts = fio_version(line) != 0)) {
        parser->format = fio_version(line) == 2 ? TRACE_FIO_2 : TRACE_FIO_3;
        return NULL;
    }
    const size_t timed = parser->format == TRACE_FIO_3, count = line_split_words(line, all);
    char *const *words = all + timed;
    uint64_t us = 0, offset = 0, length = 0;
    enum operation op = OP_READ;
    if (count < timed + 2 || (timed && !word_is_number(all[0], &us)) ||
        us > TIME_LIMIT_NS / NS_PER_US)
        return timed ? "a line must read TIME FILE ACTION" : "a line must read FILE ACTION";
    if (count > timed + 4)
        return "it runs into another line, or a file's name has a space";
    if (!strcasecmp(words[1], "add") || !strcasecmp(words[1], "open") ||
        !strcasecmp(words[1], "close"))
        return NULL;
    const bool waits = strcasecmp(words[1], "wait") == 0;
    if (!waits && (!operation_named(words[1], &op) || op == OP_PING))
        return "its action is none of read, write, trim, sync, datasync and wait";
    if ((waits || op != OP_FLUSH) &&
        (count < timed + 4 - waits || !word_is_number(words[2], &offset) ||
         (!waits && !word_is_number(words[3], &length))))
        return "an offset and a length in bytes must follow the action";
    if (waits && offset > (TIME_LIMIT_NS - parser->waited_ns) / NS_PER_US)
        return "its wait is past the limit of a century";
    if (waits) {
        parser->waited_ns += offset < LEAST_WAIT_US ? 0 : offset * NS_PER_US;
        return NULL;
    }
    parsed->file = words[0];
    return line_add_entry(parsed, op, timed ? us * NS_PER_US : parser->waited_ns, offset, length);
}

bool line_detect(struct line_parser *parser, const char *line)
{
    char copy[512];
    text_format(copy, sizeof copy, "%s", line);
    if (fio_version(line)) {
        parser->format = fio_version(line) == 2 ? TRACE_FIO_2 : TRACE_FIO_3;
        return true;
    }
    parser->format = TRACE_BLKPARSE;
    if (listing_is_event(copy))
        return true;
    text_format(copy, sizeof copy, "%s", line);
    parser->format = TRACE_LOG;
    return detect_log(parser, copy);
}

const char *line_parse(struct line_parser *parser, char *line, struct parsed_line *parsed)
{
    *parsed = (struct parsed_line){0};
    if (parser->format == TRACE_LOG)
        return parse_log(parser, line, parsed);
    return parser->format == TRACE_BLKPARSE ? listing_parse(&parser->listing, line, parsed)
                                            : parse_fio(parser, line, parsed);
}
