/* Fills a job's buffers, and checks what it reads against its stamp or pattern. */
#include "probes/fio/source/contents.h"

#include <string.h>

#include "core/base/memory.h"

#define SECTOR DATA_SECTOR_BYTES

const char misplaced_data[] = "it holds the data of another place";

void contents_init(struct contents *contents, const struct job_spec *spec, uint64_t seed,
                   uint64_t run_key)
{
    *contents = (struct contents){
        .spec = spec,
        .random = {derive_key(seed, 2)},
        .key = derive_key(seed, 3),
        .stamp = {run_key, 1},
        .unit_bytes =
            spec->verify_interval ? spec->verify_interval : spec_all_sizes(spec_pattern(spec)).low,
        .stamped = spec->verify == VERIFY_STAMP || spec->verify == VERIFY_PATTERN,
    };
}

void contents_next_pass(struct contents *contents)
{
    uint64_t *generation = &contents->stamp.generation;
    *generation = (*generation & PASS_MASK) < PASS_MASK ? *generation + 1
                                                        : (*generation & ~PASS_MASK) + UINT8_MAX;
}

static uint64_t grain_bytes(struct stamp stamp)
{
    const uint64_t sectors = stamp.generation >> GRAIN_SHIFT & (2 * GRAIN_LIMIT_SECTORS - 1);
    return stamp.generation >> JOB_SHIFT ? sectors * SECTOR : 0;
}

uint64_t contents_written_unit(const uint8_t *buffer, struct span span)
{
    struct stamp found;
    uint64_t belongs;
    const bool stamped = span.offset % SECTOR == 0 && span.length >= VOUCHED_BYTES &&
                         stamp_read(buffer, VOUCHED_BYTES, &found, &belongs);
    return stamped && found.generation & WHOLE_GRAINS ? grain_bytes(found) : 0;
}

/* The pattern once, with %o filled in, low byte first. */
static void expand_pattern(const struct byte_pattern *pattern, uint64_t offset, uint8_t *bytes)
{
    memcpy(bytes, pattern->bytes, pattern->length);
    for (size_t i = 0; i < pattern->offset_count; i++)
        for (size_t byte = 0; byte < sizeof offset; byte++)
            bytes[pattern->offsets_at[i] + byte] = (uint8_t)(offset >> 8 * byte);
}

/* Zeros where there is no pattern. */
static void repeat_pattern(const struct byte_pattern *pattern, uint64_t offset, uint8_t *buffer,
                           size_t length)
{
    if (!pattern) {
        memset(buffer, 0, length);
        return;
    }
    uint8_t once[PATTERN_LIMIT_BYTES];
    expand_pattern(pattern, offset, once);
    size_t done = (size_t)min_u64(length, pattern->length);
    memcpy(buffer, once, done);
    for (; done < length; done *= 2)
        memcpy(buffer + done, buffer, (size_t)min_u64(done, length - done));
}

/* A pattern with a checksum type has a stamp's header at the start of each unit. */
static size_t header_bytes(const struct contents *contents, uint64_t offset, size_t length)
{
    const bool headed = contents->spec->verify == VERIFY_STAMP && offset % SECTOR == 0;
    return headed && length >= VOUCHED_BYTES ? VOUCHED_BYTES : 0;
}

static size_t unit_at(const struct contents *contents, struct span span, size_t done)
{
    const size_t rest = span.length - done;
    return contents->spec->verify == VERIFY_PATTERN && !contents->spec->verify_interval
               ? rest
               : (size_t)min_u64(contents->unit_bytes, rest);
}

/* Within a unit, the pattern also starts afresh at each verify_pattern_interval. */
static size_t stretch_at(const struct contents *contents, size_t unit, size_t done)
{
    const uint64_t interval = contents->spec->verify_pattern_interval;
    return (size_t)min_u64(unit - done, interval ? interval : unit);
}

static void fill_verifiable(const struct contents *contents, uint8_t *buffer, struct span span)
{
    const struct byte_pattern *pattern = contents->spec->verify_pattern;
    if (!pattern)
        stamp_fill(buffer, contents->stamp, span.offset, span.length);
    for (size_t done = 0, unit; pattern && done < span.length; done += unit) {
        const uint64_t offset = span.offset + done;
        unit = unit_at(contents, span, done);
        for (size_t at = 0; at < unit; at += stretch_at(contents, unit, at))
            repeat_pattern(pattern, offset + at, buffer + done + at,
                           stretch_at(contents, unit, at));
        stamp_fill(buffer + done, contents->stamp, offset, header_bytes(contents, offset, unit));
    }
}

static void fill_fresh(struct contents *contents, uint8_t *buffer, size_t length)
{
    const struct job_spec *spec = contents->spec;
    if (!spec->dedupe_percentage || random_below(&contents->random, 100) >= spec->dedupe_percentage)
        contents->key = random_next(&contents->random);
    data_fill(buffer, contents->key, 0, length);
    const size_t chunk = spec->compress_chunk ? (size_t)spec->compress_chunk : length;
    for (size_t at = 0; spec->compress_percentage && at < length; at += chunk) {
        const size_t own = (size_t)min_u64(chunk, length - at);
        const size_t kept = (size_t)((uint64_t)own * (100 - spec->compress_percentage) / 100);
        repeat_pattern(spec->buffer_pattern, 0, buffer + at + kept, own - kept);
    }
}

/* Enough to make each sector unlike all others, at a fraction of the cost of filling it. */
static void scramble(struct contents *contents, uint8_t *buffer, size_t length)
{
    uint64_t mark = random_next(&contents->random);
    for (size_t at = 0; at + sizeof mark <= length; at += SECTOR, mark += GOLDEN_GAMMA)
        memcpy(buffer + at, &mark, sizeof mark);
}

void contents_fill(struct contents *contents, uint8_t *buffer, struct span span,
                   uint32_t *ready_bytes)
{
    const struct job_spec *spec = contents->spec;
    const bool fixed = spec->buffer_pattern || spec->zero_buffers;
    const bool ready = *ready_bytes >= span.length;
    if (contents->stamped)
        fill_verifiable(contents, buffer, span);
    else if (spec->compress_percentage ||
             (!fixed && (!ready || spec->refill_buffers || spec->dedupe_percentage)))
        fill_fresh(contents, buffer, span.length);
    else if (fixed && !ready)
        repeat_pattern(spec->buffer_pattern, 0, buffer, span.length);
    else if (!fixed && spec->scramble_buffers)
        scramble(contents, buffer, span.length);
    *ready_bytes = (uint32_t)max_u64(*ready_bytes, span.length);
}

static const char *if_not_fios(const uint8_t *bytes, size_t length, const char *otherwise)
{
    return length >= 2 && bytes[0] == 0xca && bytes[1] == 0xac /* how fio's own header begins */
               ? "it holds fio's checksums. strata checks only what it wrote itself"
               : otherwise;
}

static const char *why_unstamped(const uint8_t *sector, size_t length, enum expectation expectation)
{
    if (sector[0] == 0 && memcmp(sector, sector + 1, length - 1) == 0)
        return "it is all zeros: the data is lost, or was never written";
    if (stamp_version(sector))
        return "it is corrupt";
    if (expectation != EXPECT_ANY_RUN)
        return "it is not what was written";
    return if_not_fios(sector, length,
                       "it holds other data: it was overwritten, or not written with verify");
}

static void note_sighting(const struct contents *contents, struct stamp found)
{
    struct sightings *seen = contents->sightings;
    seen->several_runs = seen->several_runs || (seen->any && seen->run != found.run);
    seen->any = true;
    seen->run = found.run;
}

/* Of the start of a sector, or all of it. `*found` is the likely stamp, and then the true one. */
static const char *check_stamp(const struct contents *contents, const uint8_t *sector,
                               uint64_t offset, size_t length, enum expectation expectation,
                               struct stamp *found)
{
    uint64_t belongs;
    if (stamp_matching_bytes(sector, *found, offset, length) == length)
        return NULL;
    if (offset % SECTOR || length < VOUCHED_BYTES)
        return expectation == EXPECT_LAST_WRITE ? "it is not what was written" : NULL;
    if (!stamp_read(sector, length, found, &belongs))
        return why_unstamped(sector, length, expectation);
    if (belongs != offset) {
        contents->sightings->stray_offset = belongs;
        return misplaced_data;
    }
    if (expectation == EXPECT_LAST_WRITE ||
        (expectation == EXPECT_THIS_RUN && found->run != contents->stamp.run))
        return LOST_WRITE;
    note_sighting(contents, *found);
    return NULL;
}

/* Where two writes meet, the later of them begins or ends. */
static bool is_torn(struct stamp before, struct stamp after, uint64_t offset)
{
    const uint64_t a = grain_bytes(before), b = grain_bytes(after);
    return !stamp_equal(before, after) && a && b && offset % a && offset % b;
}

static const char *check_stamps(const struct contents *contents, const uint8_t *buffer,
                                struct span span, enum expectation expectation, uint64_t *at)
{
    struct stamp stamp = contents->stamp;
    for (size_t done = 0; done < span.length;) {
        const struct stamp before = stamp;
        *at = span.offset + done;
        const size_t piece = stamp_piece_bytes(*at, span.length - done);
        const char *wrong = check_stamp(contents, buffer + done, *at, piece, expectation, &stamp);
        if (wrong)
            return wrong;
        if (done >= SECTOR && !contents->contended && is_torn(before, stamp, *at))
            return "a write was torn there: one block holds parts of two";
        done += piece;
        done += stamp_matching_bytes(buffer + done, stamp, span.offset + done, span.length - done);
    }
    return NULL;
}

/* How many bytes, from `first` on, follow the pattern. */
static size_t matching_pattern(const struct byte_pattern *pattern, const uint8_t *buffer,
                               uint64_t offset, size_t first, size_t length)
{
    uint8_t once[PATTERN_LIMIT_BYTES];
    const size_t period = pattern->length;
    expand_pattern(pattern, offset, once);
    for (size_t at = first; at < length; at++) {
        if (buffer[at] != once[at % period])
            return at;
        if (at == first + period && memcmp(buffer + at, buffer + first, length - at) == 0)
            break;
    }
    return length;
}

const char *contents_check(const struct contents *contents, const uint8_t *buffer, struct span span,
                           enum expectation expectation, uint64_t *at)
{
    const struct byte_pattern *pattern = contents->spec->verify_pattern;
    if (!contents->stamped)
        return NULL;
    if (!pattern)
        return check_stamps(contents, buffer, span, expectation, at);
    for (size_t done = 0, unit; done < span.length; done += unit) {
        *at = span.offset + done;
        unit = unit_at(contents, span, done);
        const size_t header = header_bytes(contents, *at, unit);
        const char *wrong =
            check_stamp(contents, buffer + done, *at, header, expectation,
                        &(struct stamp){contents->stamp.run, contents->stamp.generation});
        if (wrong)
            return wrong;
        for (size_t start = 0, stretch; start < unit; start += stretch) {
            stretch = stretch_at(contents, unit, start);
            const size_t matching =
                matching_pattern(pattern, buffer + done + start, *at,
                                 header - (size_t)min_u64(header, start), stretch);
            *at += matching;
            if (matching < stretch)
                return if_not_fios(buffer + done,
                                   matching < 2 && expectation == EXPECT_ANY_RUN ? unit : 0,
                                   "it is not the verify_pattern");
        }
    }
    return NULL;
}
