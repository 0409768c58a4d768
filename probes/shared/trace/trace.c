/* Reading a trace: the survey of all its lines, and then its requests in order of time. */
#include "probes/shared/trace/trace.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/engine/workload.h"
#include "probes/shared/trace/words.h"

#define LINE_LIMIT_BYTES 8192
#define PREAMBLE_LIMIT_LINES 4096 /* blkparse first names a file for each processor */
#define WINDOW_LIMIT 131072       /* 4 MiB; a log is in order of completion, and by thread */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct trace_reader {
    const struct trace *trace;
    FILE *stream;
    uint64_t line_number;
    char line[LINE_LIMIT_BYTES];
    struct line_parser parser;
    struct parsed_line parsed;
    size_t last_file;

    /* The times of an appended trace are shifted, so that it follows what came before. */
    uint64_t shift_ns, latest_ns, appended;
    bool restarted;

    /* A heap of what was read ahead, the earliest first. */
    struct trace_entry *window;
    size_t waiting, capacity;
    uint32_t sequence;
    uint64_t newest_ns, given_ns, out_of_order;
    bool ended;
};

#define NOT_TEXT                                                                                   \
    "it is not plain text. Name the trace before the target, give blktrace's files to blkparse "   \
    "first, unpack a packed trace, and save UTF-16 as UTF-8"

static bool is_binary(const char *line)
{
    for (; *line; line++)
        if (iscntrl((uint8_t)*line) && !isspace((uint8_t)*line))
            return true;
    return false;
}

static bool fail_line(const struct trace_reader *reader, const char *fault, struct error *error)
{
    return fail(error, STATUS_INVALID, "trace", "%s, line %" PRIu64 ": %s", reader->trace->path,
                reader->line_number, fault);
}

/* The next line that is neither blank nor a comment. NULL at the end, or with error->status set. */
static char *read_line(struct trace_reader *reader, struct error *error)
{
    for (char *line = reader->line; fgets(line, LINE_LIMIT_BYTES, reader->stream);) {
        const size_t length = strlen(line);
        const bool marked = text_starts_with(line, BYTE_ORDER_MARK);
        reader->line_number++;
        if ((length == 0 || line[length - 1] != '\n') && !feof(reader->stream)) {
            fail_line(reader,
                      length + 1 == LINE_LIMIT_BYTES ? "it is longer than the limit of 8 KiB"
                                                     : NOT_TEXT,
                      error);
            return NULL;
        }
        char *text = text_trim(line + (marked ? strlen(BYTE_ORDER_MARK) : 0));
        if (strchr(text, '\r')) {
            fail_line(reader,
                      is_binary(text)
                          ? NOT_TEXT
                          : "it has a carriage return within. Save it with LF or CRLF line ends",
                      error);
            return NULL;
        }
        if (*text && !line_is_comment(text))
            return text;
    }
    if (ferror(reader->stream))
        error_set_errno(error, errno, "cannot read %s", reader->trace->path);
    return NULL;
}

static void shift_times(struct trace_reader *reader)
{
    struct parsed_line *parsed = &reader->parsed;
    reader->restarted |= parsed->restarts && reader->latest_ns > 0;
    if (reader->restarted && parsed->count > 0) {
        reader->restarted = false;
        reader->appended++;
        reader->shift_ns =
            reader->latest_ns - min_u64(reader->latest_ns, parsed->entries[0].start_ns);
    }
    parsed->ended.at_ns += parsed->ended.at_ns ? reader->shift_ns : 0;
    for (size_t i = 0; i < parsed->count; i++) {
        parsed->entries[i].start_ns += reader->shift_ns;
        reader->latest_ns = max_u64(reader->latest_ns, parsed->entries[i].start_ns);
    }
}

static bool read_parsed(struct trace_reader *reader, struct error *error)
{
    char *line = read_line(reader, error);
    if (!line)
        return false;
    const char *fault = line_parse(&reader->parser, line, &reader->parsed);
    shift_times(reader);
    if (!fault && reader->latest_ns > INT64_MAX)
        fault = "its time is past the limit of 2^63";
    if (!fault)
        return true;
    char advised[256];
    text_format(advised, sizeof advised, "%s. Mend the line, or begin it with #", fault);
    return fail_line(reader, is_binary(line) ? NOT_TEXT : advised, error);
}

/* trace->file_count if it is new. */
static size_t file_named(struct trace_reader *reader, const char *name)
{
    const struct trace *trace = reader->trace;
    if (reader->last_file < trace->file_count &&
        !strcmp(trace->files[reader->last_file].name, name))
        return reader->last_file;
    size_t index = 0;
    while (index < trace->file_count && strcmp(trace->files[index].name, name) != 0)
        index++;
    return reader->last_file = index;
}

/* Without blocking, should it be a pipe; and a device is never opened. */
struct trace_reader *trace_open(const struct trace *trace, struct error *error)
{
    struct stat file;
    if (stat(trace->path, &file) == 0 && !S_ISREG(file.st_mode)) {
        error_set(error, STATUS_INVALID, "path",
                  "the trace %s is no ordinary file. It is read twice, so save it first; and the "
                  "trace comes before the target",
                  trace->path);
        return NULL;
    }
    const int descriptor = open(trace->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!stream) {
        error_set_errno(error, errno, "cannot read the trace %s", trace->path);
        return NULL;
    }
    struct trace_reader *reader = must_allocate(1, sizeof *reader);
    reader->trace = trace;
    reader->stream = stream;
    trace_rewind(reader);
    return reader;
}

void trace_rewind(struct trace_reader *reader)
{
    fseek(reader->stream, 0, SEEK_SET);
    reader->parser = reader->trace->parser;
    reader->line_number = reader->newest_ns = reader->given_ns = reader->waiting = 0;
    reader->shift_ns = reader->latest_ns = reader->appended = 0;
    reader->ended = reader->restarted = false;
}

void trace_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    fclose(reader->stream);
    free(reader->window);
    free(reader);
}

/* The survey. */

static bool detect_format(struct trace *trace, struct trace_reader *reader, struct error *error)
{
    const char *line;
    while ((line = read_line(reader, error)) && text_starts_with(line, "Input file ") &&
           reader->line_number < PREAMBLE_LIMIT_LINES)
        continue;
    if (line && line_detect(&trace->parser, line))
        return true;
    return error->status == STATUS_OK &&
           fail(error, STATUS_INVALID, "trace",
                "%s is %s. A trace is what watch --record or --log wrote, what blkparse printed, "
                "or an fio iolog",
                trace->path, line ? "no trace" : "empty");
}

static bool note_file(struct trace *trace, struct trace_reader *reader,
                      const struct trace_entry *entry, struct error *error)
{
    const char *name = reader->parsed.file ? reader->parsed.file : "";
    const size_t index = file_named(reader, name);
    if (index == TRACE_FILES_LIMIT)
        return fail_limit(error, "%s names more files or devices than the limit of %d", trace->path,
                          TRACE_FILES_LIMIT);
    if (index == trace->file_count) {
        trace->files = must_resize(trace->files, ++trace->file_count, sizeof *trace->files);
        trace->files[index] = (struct trace_file){must_copy(name)};
    }
    trace->files[index].size_bytes =
        max_u64(trace->files[index].size_bytes, entry->offset + entry->length);
    return true;
}

static void note_entry(struct trace *trace, const struct trace_entry *entry)
{
    struct trace_totals *totals = &trace->ops[entry->op];
    totals->count++;
    totals->bytes += entry->length;
    totals->timed += entry->latency_us > 0;
    totals->latency_us += entry->latency_us;
    totals->end_bytes = max_u64(totals->end_bytes, entry->offset + entry->length);
    totals->longest_bytes = (uint32_t)max_u64(totals->longest_bytes, entry->length);
    totals->alignment_bits |= entry->offset | entry->length;
    const uint64_t what = (uint64_t)entry->length << 16 | (uint64_t)entry->op << 1 | entry->fua;
    trace->digest = derive_key(trace->digest ^ entry->start_ns, derive_key(entry->offset, what));
    trace->first_ns = min_u64(trace->first_ns, entry->start_ns);
    trace->last_ns = max_u64(trace->last_ns, entry->start_ns);
    trace->ended_ns = max_u64(trace->ended_ns, entry->start_ns + entry->latency_us * NS_PER_US);
    trace->disorder_ns = max_u64(trace->disorder_ns, trace->last_ns - entry->start_ns);
}

static void note_line(struct trace *trace, const struct parsed_line *parsed)
{
    trace->left_out += parsed->left_out;
    if (parsed->ended.at_ns == 0)
        return;
    trace->ops[parsed->ended.op].timed++;
    trace->ops[parsed->ended.op].latency_us +=
        (parsed->ended.latency_ns + NS_PER_US / 2) / NS_PER_US;
    trace->ended_ns = max_u64(trace->ended_ns, parsed->ended.at_ns);
}

/*
 * In order of completion, as a log is, the time with any in flight can be summed as it comes. A
 * request from before the latest unbroken stretch is taken to have filled a gap.
 */
struct occupancy {
    double sum_ns, busy_ns;
    uint64_t from_ns, until_ns;
};

static void note_occupancy(struct occupancy *occupancy, const struct trace_entry *entry)
{
    const uint64_t latency_ns = entry->latency_us * NS_PER_US,
                   end_ns = entry->start_ns + latency_ns;
    if (entry->start_ns > occupancy->until_ns)
        occupancy->from_ns = occupancy->until_ns = entry->start_ns;
    if (entry->start_ns < occupancy->from_ns)
        occupancy->busy_ns += (double)(min_u64(end_ns, occupancy->from_ns) - entry->start_ns);
    if (end_ns >= occupancy->from_ns)
        occupancy->from_ns = min_u64(occupancy->from_ns, entry->start_ns);
    occupancy->sum_ns += (double)latency_ns;
    occupancy->busy_ns += (double)(end_ns - min_u64(end_ns, occupancy->until_ns));
    occupancy->until_ns = max_u64(occupancy->until_ns, end_ns);
}

static bool count_all(struct trace *trace, struct trace_reader *reader, struct error *error)
{
    struct occupancy occupancy = {0};
    uint64_t count = 0;
    trace_rewind(reader);
    trace->first_ns = UINT64_MAX;
    while (!interrupt_signal() && read_parsed(reader, error)) {
        note_line(trace, &reader->parsed);
        for (size_t i = 0; i < reader->parsed.count; i++, count++) {
            const struct trace_entry *entry = &reader->parsed.entries[i];
            if (entry->op <= OP_WRITE && entry->length > RECORD_LIMIT_BYTES)
                return fail_line(reader, "a read or a write is limited to 1 GiB", error);
            if (entry->op != OP_FLUSH && !note_file(trace, reader, entry, error))
                return false;
            note_entry(trace, entry);
            note_occupancy(&occupancy, entry);
        }
    }
    const struct listing *listing = &reader->parser.listing;
    trace->left_out += listing_left_over(listing);
    trace->zeroes = listing->zeroes;
    trace->appended = reader->appended;
    if (occupancy.busy_ns > 0)
        trace->depth = occupancy.sum_ns /
                       fmin(occupancy.busy_ns, (double)(occupancy.until_ns - trace->first_ns));
    else if (listing->completions && count > 0)
        trace->depth = (double)listing->in_flight_sum / (double)count;
    return error->status == STATUS_OK;
}

static bool lay_out_files(struct trace *trace, struct error *error)
{
    uint64_t end_bytes = 0;
    if (trace->file_count == 0 && !interrupt_signal())
        return fail(error, STATUS_INVALID, "trace", "%s holds no reads or writes", trace->path);
    for (size_t i = 0; i < trace->file_count; i++) {
        trace->files[i].start_bytes = divide_up(end_bytes, MIB) * MIB;
        end_bytes = trace->files[i].start_bytes + trace->files[i].size_bytes;
        if (end_bytes > INT64_MAX)
            return fail_limit(error, "the files of %s are larger than any disk", trace->path);
    }
    for (size_t op = 0; trace->file_count > 1 && op < OPERATION_COUNT; op++)
        trace->ops[op].end_bytes = end_bytes;
    return true;
}

bool trace_survey(struct trace *trace, const char *path, struct error *error)
{
    trace->path = path;
    error->status = STATUS_OK;
    struct trace_reader *reader = trace_open(trace, error);
    bool ok = reader && detect_format(trace, reader, error) && count_all(trace, reader, error);
    if (ok && trace->file_count == 0 && trace->parser.format == TRACE_BLKPARSE) {
        *trace = (struct trace){path, {TRACE_BLKPARSE, .listing.queue_events = true}};
        ok = count_all(trace, reader, error);
    }
    trace_close(reader);
    return ok && lay_out_files(trace, error);
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->file_count; i++)
        free(trace->files[i].name);
    free(trace->files);
    *trace = (struct trace){0};
}

/* Playing, in order. */

static bool is_earlier(const struct trace_entry *a, const struct trace_entry *b)
{
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns
                                      : (int32_t)(a->sequence - b->sequence) < 0;
}

static void window_add(struct trace_reader *reader, struct trace_entry entry)
{
    if (reader->waiting == reader->capacity) {
        reader->capacity = (size_t)min_u64(4 * reader->capacity + 64, WINDOW_LIMIT);
        reader->window = must_resize(reader->window, reader->capacity, sizeof entry);
    }
    size_t at = reader->waiting++;
    entry.sequence = reader->sequence++;
    for (; at > 0 && is_earlier(&entry, &reader->window[(at - 1) / 2]); at = (at - 1) / 2)
        reader->window[at] = reader->window[(at - 1) / 2];
    reader->window[at] = entry;
    reader->newest_ns = max_u64(reader->newest_ns, entry.start_ns);
}

static struct trace_entry window_take(struct trace_reader *reader)
{
    struct trace_entry *window = reader->window;
    const struct trace_entry first = window[0], last = window[--reader->waiting];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < reader->waiting; at = child) {
        child += child + 1 < reader->waiting && is_earlier(&window[child + 1], &window[child]);
        if (!is_earlier(&window[child], &last))
            break;
        window[at] = window[child];
    }
    window[at] = last;
    return first;
}

static bool must_read_ahead(const struct trace_reader *reader)
{
    return !reader->ended && reader->waiting + COUNT_OF(reader->parsed.entries) <= WINDOW_LIMIT &&
           (reader->waiting == 0 ||
            reader->window[0].start_ns + reader->trace->disorder_ns > reader->newest_ns);
}

bool trace_next(struct trace_reader *reader, struct trace_entry *entry, struct error *error)
{
    const struct trace *trace = reader->trace;
    while (must_read_ahead(reader)) {
        reader->ended = !read_parsed(reader, error);
        for (size_t i = 0; !reader->ended && i < reader->parsed.count; i++) {
            struct trace_entry read = reader->parsed.entries[i];
            const size_t file = trace->file_count > 1 ? file_named(reader, reader->parsed.file) : 0;
            if (read.op != OP_FLUSH && file < trace->file_count)
                read.offset += trace->files[file].start_bytes;
            window_add(reader, read);
        }
    }
    if (reader->waiting == 0 || error->status != STATUS_OK)
        return false;
    *entry = window_take(reader);
    reader->out_of_order += entry->start_ns < reader->given_ns;
    reader->given_ns = max_u64(reader->given_ns, entry->start_ns);
    return true;
}

uint64_t trace_out_of_order(const struct trace_reader *reader)
{
    return reader->out_of_order;
}
