/* Events such as "8,16  0  7  0.001830  4711  D  WS 2048 + 8 [dd]", and what they add up to. */
#include "probes/shared/trace/blkparse.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/shared/trace/words.h"

#define SECTOR_BYTES 512
#define PROBES 8            /* places that a request in flight may have */
#define NAME_LIMIT_BYTES 32 /* from the bracket of a process's name to the end of the line */

enum { DEVICE, CPU, SEQUENCE, SECONDS, PID, ACTION, FLAGS, SECTOR, PLUS, SECTORS };

struct listed_event {
    struct listed_device *device;
    uint64_t ns, sector, sectors;
    bool flush;        /* it is one, or asks for one first */
    const char *flags; /* the rest: R, W, D or N, then F for FUA */
};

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

static bool read_device(const char *word, uint64_t *number)
{
    uint64_t major_part, minor_part;
    const char *comma = read_digits(word, &major_part);
    if (!comma || *comma != ',' || !word_is_number(comma + 1, &minor_part))
        return false;
    *number = major_part << 32 | minor_part;
    return true;
}

static bool is_event(char *const *words, size_t count, uint64_t *device, uint64_t *ns)
{
    return count > FLAGS && read_device(words[DEVICE], device) &&
           read_seconds(words[SECONDS], ns) &&
           (strcmp(words[ACTION], "UT") == 0 ||
            (!words[ACTION][1] && strchr("ABCDFGIMPQRSTUXm", words[ACTION][0])));
}

bool listing_is_event(char *line)
{
    char *words[WORDS_LIMIT];
    uint64_t device, ns;
    return is_event(words, line_split_words(line, words), &device, &ns);
}

/* blkparse's summaries, and blktrace's own if it shared the file. */
static bool opens_summary(const char *line)
{
    static const char *const openings[] = {"CPU[0-9]* (*):", "Total (*):",   "Throughput (*",
                                           "Events (*",      "Input file *", "Trace started *",
                                           "=== * ===",      "* ([0-9]*)"};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (fnmatch(openings[i], line, 0) == 0)
            return true;
    return false;
}

static struct listed_device *device_numbered(struct listing *listing, uint64_t number)
{
    for (size_t i = 0; i < listing->device_count; i++)
        if (listing->devices[i].number == number)
            return &listing->devices[i];
    if (listing->device_count == LISTING_DEVICES)
        return NULL;
    listing->devices[listing->device_count].number = number;
    return &listing->devices[listing->device_count++];
}

static struct listed_request request_of(const struct listed_event *event)
{
    return (struct listed_request){event->device->number, event->sectors ? event->sector + 1 : 0,
                                   event->ns, .open = true};
}

static bool is_alike(const struct listed_request *a, const struct listed_request *b)
{
    return a->open && a->device == b->device && a->place == b->place;
}

/* Takes the first like it out of a list. The result is not open if there was none. */
static struct listed_request take(struct listed_request *list, size_t *count,
                                  struct listed_request like)
{
    for (size_t i = 0; i < *count; i++)
        if (is_alike(&list[i], &like)) {
            const struct listed_request found = list[i];
            memmove(&list[i], &list[i + 1], (--*count - i) * sizeof *list);
            return found;
        }
    return (struct listed_request){0};
}

static struct listed_request *first_place(struct listing *listing, struct listed_request request)
{
    return &listing
                ->issued[derive_key(request.device, request.place) % (LISTING_IN_FLIGHT - PROBES)];
}

/* With no room it takes the place of the oldest, whose end may have been lost. */
static void note_issue(struct listing *listing, struct listed_request request)
{
    struct listed_request *first = first_place(listing, request), *chosen = first;
    for (struct listed_request *at = first; at < first + PROBES && chosen->open; at++)
        chosen = !at->open || at->ns < chosen->ns ? at : chosen;
    *chosen = request;
}

static void note_end(struct listing *listing, struct listed_request ended,
                     struct parsed_line *parsed)
{
    struct listed_request *first = first_place(listing, ended), *oldest = NULL;
    for (struct listed_request *at = first; at < first + PROBES; at++)
        if (is_alike(at, &ended) && at->ns <= ended.ns && (!oldest || at->ns < oldest->ns))
            oldest = at;
    if (!oldest)
        return;
    oldest->open = false;
    parsed->ended = (struct trace_ending){ended.ns, ended.ns - oldest->ns, oldest->op};
}

/* One flush that is issued serves all that were queued by then. */
static void serve_flushes(struct listing *listing, struct listed_device *device)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->flush_count; i++)
        if (listing->flushes[i].device != device->number)
            listing->flushes[kept++] = listing->flushes[i];
        else
            device->served_flushes += listing->flushes[i].place == 0;
    listing->flush_count = kept;
}

static void note_queued(struct listing *listing, const struct listed_event *event,
                        struct parsed_line *parsed)
{
    event->device->queued++;
    if (!event->flush)
        return;
    if (listing->flush_count == LISTING_KEPT) {
        take(listing->flushes, &listing->flush_count, listing->flushes[0]);
        parsed->left_out++;
    }
    listing->flushes[listing->flush_count++] = request_of(event);
}

static const char *add_request(struct listing *listing, const struct listed_event *event,
                               struct parsed_line *parsed)
{
    struct listed_request request = request_of(event);
    const char letter = event->flags[0];
    const uint64_t length = min_u64(event->sectors, UINT64_MAX / SECTOR_BYTES) * SECTOR_BYTES;
    request.op = event->flush && length == 0  ? OP_FLUSH
                 : letter == 'R'              ? OP_READ
                 : letter == 'D'              ? OP_DISCARD
                 : letter != 'W'              ? OP_PING
                 : length > ZEROES_OVER_BYTES ? OP_ZERO
                                              : OP_WRITE;
    event->device->issued++;
    if (event->flush)
        serve_flushes(listing, event->device);
    if (length > 0 && (event->flush || take(listing->flushes, &listing->flush_count, request).open))
        line_add_entry(parsed, OP_FLUSH, event->ns, 0, 0);
    const size_t before = parsed->count;
    const char *fault =
        line_add_entry(parsed, (enum operation)request.op, event->ns,
                       min_u64(event->sector, UINT64_MAX / SECTOR_BYTES) * SECTOR_BYTES, length);
    if (parsed->count == before)
        return fault;
    parsed->entries[before].fua = request.op == OP_WRITE && event->flags[1] == 'F';
    listing->zeroes += request.op == OP_ZERO;
    listing->in_flight += length > 0;
    listing->in_flight_sum += listing->in_flight;
    note_issue(listing, request);
    return NULL;
}

/* An empty write that ends was a flush. If no D event stood for it, it is played as it was queued.
 */
static void add_completion(struct listing *listing, const struct listed_event *event,
                           struct parsed_line *parsed)
{
    const struct listed_request ended = request_of(event);
    const bool empty_write = event->sectors == 0 && event->sector == 0 && event->flags[0] == 'W';
    listing->completions = true;
    listing->in_flight -= listing->in_flight > 0 && event->sectors > 0;
    if (empty_write && event->device->served_flushes > 0) {
        event->device->served_flushes--;
    } else if (empty_write) {
        const struct listed_request queued = take(listing->flushes, &listing->flush_count, ended);
        if (queued.open && queued.ns <= ended.ns) {
            line_add_entry(parsed, OP_FLUSH, queued.ns, 0, 0);
            event->device->issued++;
            parsed->ended = (struct trace_ending){ended.ns, ended.ns - queued.ns, OP_FLUSH};
            return;
        }
        parsed->left_out += queued.open;
    }
    if (event->sectors > 0 || event->flush || (empty_write && listing->queue_events))
        note_end(listing, ended, parsed);
}

static const char *read_request(char *const *words, size_t count, struct listed_event *event)
{
    const char *flags = words[FLAGS];
    if (flags[strspn(flags, "FRWDNEASMUB")])
        return "its flags are not blkparse's";
    event->flush = *flags == 'F';
    event->flags = flags + event->flush;
    const bool placed = count > SECTOR && word_is_number(words[SECTOR], &event->sector);
    const bool sized = count > PLUS && strcmp(words[PLUS], "+") == 0;
    const size_t next = placed ? PLUS : SECTOR;
    if (sized ? placed && count > SECTORS && word_is_number(words[SECTORS], &event->sectors)
        : count > next ? strchr("[(", words[next][0]) != NULL
                       : event->flush || event->sector == 0)
        return NULL;
    return "a request must read SECTOR + COUNT";
}

static const char *add_event(struct listing *listing, char action, const struct listed_event *event,
                             struct parsed_line *parsed)
{
    if (action == 'C') {
        add_completion(listing, event, parsed);
    } else if (listing->queue_events) {
        return action == 'Q' ? add_request(listing, event, parsed) : NULL;
    } else if (action == 'Q') {
        note_queued(listing, event, parsed);
    } else if (action == 'R') { /* the driver handed it back, so its next issue is no new request */
        if (listing->requeue_count < LISTING_KEPT)
            listing->requeued[listing->requeue_count++] = request_of(event);
    } else if (!take(listing->requeued, &listing->requeue_count, request_of(event)).open) {
        return add_request(listing, event, parsed);
    }
    return NULL;
}

const char *listing_parse(struct listing *listing, char *line, struct parsed_line *parsed)
{
    char *words[WORDS_LIMIT];
    uint64_t number;
    const char *const digits_end = read_digits(line, &number), *const name = strchr(line, '[');
    const bool numbered = digits_end && *digits_end == ',';
    if (!numbered && (listing->in_summary || opens_summary(line))) {
        listing->in_summary = true;
        return NULL;
    }
    const bool named = name && strchr(name, ']'), joined = name && strlen(name) > NAME_LIMIT_BYTES;
    const size_t count = line_split_words(line, words);
    struct listed_event event = {0};
    if (!is_event(words, count, &number, &event.ns))
        return "it is no event in blkparse's default layout";
    const char action = words[ACTION][0];
    if (action == 'm') /* a message, whose time may be out of order */
        return NULL;
    if (joined)
        return "it runs into another line";
    parsed->restarts = event.ns < listing->last_ns && (listing->in_summary || event.ns == 0);
    listing->in_summary = false;
    listing->last_ns = event.ns;
    if (!strchr("QDRC", action))
        return NULL;
    if (listing->named && !named)
        return "it is cut short";
    listing->named = named;
    if (!(event.device = device_numbered(listing, number)))
        return "the listing has more devices than the limit of 256";
    parsed->file = words[DEVICE];
    const char *fault = read_request(words, count, &event);
    return fault ? fault : add_event(listing, action, &event, parsed);
}

/* Beside disks, a volume's requests are left out: the disks' D events may be the same ones. */
uint64_t listing_left_over(const struct listing *listing)
{
    uint64_t count = 0;
    for (const struct listed_device *device = listing->devices;
         device < listing->devices + listing->device_count; device++) {
        count += device->issued ? 0 : device->queued;
        for (size_t i = 0; device->issued && i < listing->flush_count; i++)
            count += listing->flushes[i].device == device->number;
    }
    return count;
}
