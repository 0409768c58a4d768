#include "probes/replay/trace_line.h"

#include <string.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"

#define WORDS_LIMIT 16
#define SECTOR_BYTES 512
#define OFFSET_LIMIT_BYTES (UINT64_C(1) << 62)
#define TIME_LIMIT_NS (UINT64_C(1) << 62)
#define LEAST_WAIT_US 100 /* fio ignores a shorter one */

const char *trace_format_name(enum trace_format format)
{
    static const char *const names[] = {"log", "blkparse", "fio", "fio"};
    return names[format];
}

/* Up to 19 digits, which cannot overflow. Returns what follows them, or NULL if there are none. */
static const char *read_digits(const char *text, uint64_t *number)
{
    const char *at = text;
    for (*number = 0; *at >= '0' && *at <= '9' && at - text < 19; at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at > text ? at : NULL;
}

static bool is_number(const char *word, uint64_t *number)
{
    const char *rest = read_digits(word, number);
    return rest && !*rest;
}

static size_t split_words(char *line, char **words)
{
    size_t count = 0;
    for (char *rest = NULL, *word = strtok_r(line, " \t", &rest); word && count < WORDS_LIMIT;
         word = strtok_r(NULL, " \t", &rest))
        words[count++] = word;
    return count;
}

/* As a spreadsheet may have saved them: quoted, or padded. */
static size_t split_cells(char *line, char separator, char **cells)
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

static const char *add_entry(struct parsed_line *parsed, enum operation op, uint64_t start_ns,
                             uint64_t offset, uint64_t length)
{
    if (op == OP_FLUSH)
        offset = length = 0;
    else if (length == 0)
        return NULL;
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
    const size_t count = split_cells(line, parser->separator, cells);
    for (size_t i = 0; i < count; i++)
        for (char *gap = cells[i]; (gap = strpbrk(gap, " -"));)
            *gap = '_';
    for (size_t column = 0; column < LOG_COLUMNS; column++) {
        parser->columns[column] = -1;
        for (size_t i = 0; i < count; i++)
            if (strcasecmp(cells[i], column_names[column]) == 0)
                parser->columns[column] = (int)i;
    }
    return parser->columns[COLUMN_OP] >= 0 && parser->columns[COLUMN_OFFSET] >= 0 &&
           parser->columns[COLUMN_LENGTH] >= 0;
}

static const char *parse_log(const struct line_parser *parser, char *line,
                             struct parsed_line *parsed)
{
    char *cells[WORDS_LIMIT];
    const int count = (int)split_cells(line, parser->separator, cells);
    const char *word =
        parser->columns[COLUMN_OP] < count ? cells[parser->columns[COLUMN_OP]] : NULL;
    uint64_t numbers[LOG_COLUMNS] = {0};
    enum operation op = OP_READ;
    if (!word)
        return "it has too few columns";
    const bool known = operation_named(word, &op),
               rewrite = !known && strcasecmp(word, "rewrite") == 0;
    if (strcasecmp(word, "op") == 0 || (!*word && !line[0])) /* a heading, or an empty row */
        return NULL;
    if (!known && !rewrite)
        return "its op is none of read, write, rewrite, flush, discard and zero";
    for (size_t i = 0; i < LOG_COLUMNS; i++) {
        const int column = parser->columns[i];
        if (i == COLUMN_OP || column < 0 ||
            (i == COLUMN_LATENCY && (column >= count || !*cells[column])))
            continue;
        if (column >= count)
            return "it has too few columns";
        if (!is_number(cells[column], &numbers[i]))
            return "times, offsets and lengths must be whole numbers";
    }
    const uint64_t start_ns = numbers[COLUMN_START], offset = numbers[COLUMN_OFFSET];
    const char *fault =
        op == OP_PING ? NULL : add_entry(parsed, op, start_ns, offset, numbers[COLUMN_LENGTH]);
    if (rewrite && !fault)
        return add_entry(parsed, OP_WRITE, start_ns + numbers[COLUMN_LATENCY] / 2, offset,
                         numbers[COLUMN_LENGTH]);
    parsed->entries[0].latency_us =
        (uint32_t)min_u64(divide_up(numbers[COLUMN_LATENCY], NS_PER_US), UINT32_MAX);
    return fault;
}

/* blkparse: "8,16  0  7  0.001830  4711  D  WS 2048 + 8 [dd]". */

enum { DEVICE, CPU, SEQUENCE, SECONDS, PID, EVENT, FLAGS, SECTOR, PLUS, SECTORS };

static bool read_seconds(const char *word, uint64_t *ns)
{
    uint64_t whole, part;
    const char *point = read_digits(word, &whole);
    const char *end = point && *point == '.' ? read_digits(point + 1, &part) : NULL;
    if (!end || *end || end - point > 10 || whole > TIME_LIMIT_NS / NS_PER_S)
        return false;
    for (ptrdiff_t digits = end - point - 1; digits < 9; digits++)
        part *= 10;
    *ns = whole * NS_PER_S + part;
    return true;
}

static bool is_event(char *const *words, size_t count, uint64_t *ns)
{
    uint64_t ignored;
    const char *comma = count > FLAGS ? read_digits(words[DEVICE], &ignored) : NULL;
    return comma && *comma == ',' && is_number(comma + 1, &ignored) &&
           read_seconds(words[SECONDS], ns);
}

/* The driver handed it back, so its next issue is no new request. */
static bool was_requeued(struct line_parser *parser, uint64_t key)
{
    for (size_t i = 0; i < parser->requeue_count; i++)
        if (parser->requeued[i] == key) {
            parser->requeued[i] = parser->requeued[--parser->requeue_count];
            return true;
        }
    return false;
}

/* The flags are F for a flush before, then R, W, D or N, then F for FUA. FF and FN are flushes. */
static const char *add_event(const char *flags, uint64_t ns, uint64_t sector, uint64_t sectors,
                             struct parsed_line *parsed)
{
    if (*flags == 'F') {
        add_entry(parsed, OP_FLUSH, ns, 0, 0);
        flags++;
    }
    const char *letter = *flags ? strchr("RWD", *flags) : NULL;
    if (!letter || sectors == 0)
        return NULL;
    const char *fault = add_entry(parsed,
                                  *letter == 'R'   ? OP_READ
                                  : *letter == 'W' ? OP_WRITE
                                                   : OP_DISCARD,
                                  ns, min_u64(sector, UINT64_MAX / SECTOR_BYTES) * SECTOR_BYTES,
                                  min_u64(sectors, UINT64_MAX / SECTOR_BYTES) * SECTOR_BYTES);
    if (!fault)
        parsed->entries[parsed->count - 1].fua = *letter == 'W' && flags[1] == 'F';
    return fault;
}

/* Other events, messages, passthrough commands and the closing summary are no requests. */
static const char *parse_blkparse(struct line_parser *parser, char *line,
                                  struct parsed_line *parsed)
{
    char *words[WORDS_LIMIT];
    const size_t count = split_words(line, words);
    uint64_t ns, sector = 0, sectors = 0;
    if (!is_event(words, count, &ns) || words[EVENT][1])
        return NULL;
    const char event = words[EVENT][0], taken = parser->queue_events ? 'Q' : 'D';
    if (event != taken && event != 'C' && event != 'R')
        return NULL;
    if (count > PLUS && strcmp(words[PLUS], "+") == 0 &&
        (count == SECTORS || !is_number(words[SECTOR], &sector) ||
         !is_number(words[SECTORS], &sectors)))
        return "a request must read SECTOR + COUNT";
    const uint64_t key = sectors ? sector + 1 : 0;
    if (event == 'C') {
        parser->completions = true;
        parser->in_flight -= parser->in_flight > 0 && sectors > 0;
    } else if (event == 'R') {
        if (parser->requeue_count < REQUEUES_KEPT && !parser->queue_events)
            parser->requeued[parser->requeue_count++] = key;
    } else if (!was_requeued(parser, key)) {
        parser->in_flight += sectors > 0;
        parser->in_flight_sum += parser->in_flight;
        parsed->file = words[DEVICE];
        return add_event(words[FLAGS], ns, sector, sectors, parsed);
    }
    return NULL;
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
    if (fio_version(line))
        return NULL;
    const size_t timed = parser->format == TRACE_FIO_3, count = split_words(line, all);
    char *const *words = all + timed;
    uint64_t us = 0, offset = 0, length = 0;
    enum operation op = OP_READ;
    if (count < timed + 2 || (timed && !is_number(all[0], &us)) || us > TIME_LIMIT_NS / NS_PER_US)
        return timed ? "a line must read TIME FILE ACTION" : "a line must read FILE ACTION";
    if (!strcasecmp(words[1], "add") || !strcasecmp(words[1], "open") ||
        !strcasecmp(words[1], "close"))
        return NULL;
    const bool waits = strcasecmp(words[1], "wait") == 0;
    if (!waits && (!operation_named(words[1], &op) || op == OP_PING))
        return "its action is none of read, write, trim, sync, datasync and wait";
    if ((waits || op != OP_FLUSH) && (count < timed + 4 - waits || !is_number(words[2], &offset) ||
                                      (!waits && !is_number(words[3], &length))))
        return "an offset and a length in bytes must follow the action";
    if (waits && offset > (TIME_LIMIT_NS - parser->waited_ns) / NS_PER_US)
        return "its wait is past the limit of a century";
    if (waits) {
        parser->waited_ns += offset < LEAST_WAIT_US ? 0 : offset * NS_PER_US;
        return NULL;
    }
    parsed->file = words[0];
    return add_entry(parsed, op, timed ? us * NS_PER_US : parser->waited_ns, offset, length);
}

bool line_detect(struct line_parser *parser, const char *line)
{
    char copy[512], *words[WORDS_LIMIT];
    uint64_t ns;
    text_format(copy, sizeof copy, "%s", line);
    if (fio_version(line)) {
        parser->format = fio_version(line) == 2 ? TRACE_FIO_2 : TRACE_FIO_3;
        return true;
    }
    parser->format = TRACE_BLKPARSE;
    if (is_event(words, split_words(copy, words), &ns))
        return true;
    text_format(copy, sizeof copy, "%s", line);
    parser->format = TRACE_LOG;
    return detect_log(parser, copy);
}

const char *line_parse(struct line_parser *parser, char *line, struct parsed_line *parsed)
{
    parsed->count = 0;
    parsed->file = NULL;
    if (parser->format == TRACE_LOG)
        return parse_log(parser, line, parsed);
    return parser->format == TRACE_BLKPARSE ? parse_blkparse(parser, line, parsed)
                                            : parse_fio(parser, line, parsed);
}
