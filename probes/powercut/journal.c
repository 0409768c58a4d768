/* Writing and reading the journal's lines. */
#include "probes/powercut/journal.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/workload.h"

#define LINE_BYTES 512
#define CHECKED "checked"
#define WORDS_MAX 32
#define SUM_FORMAT "%08" PRIx32
#define NUMBER_LIMIT (UINT64_C(1) << 62)

static const char *const entry_names[] = {"acknowledged", "stopped", "failed"};

/* In lower case, so that neither case nor spacing matters. The last word is the checksum. */
struct words {
    char bytes[LINE_BYTES];
    size_t count;
    const char *at[WORDS_MAX];
};

static void split(const char *line, size_t length, struct words *words)
{
    words->count = 0;
    if (length >= LINE_BYTES)
        return;
    for (size_t i = 0; i < length; i++) {
        const uint8_t byte = (uint8_t)line[i];
        words->bytes[i] = (char)(isspace(byte) ? 0 : tolower(byte));
        if (words->bytes[i] && (i == 0 || !words->bytes[i - 1]) && words->count < WORDS_MAX)
            words->at[words->count++] = &words->bytes[i];
    }
    words->bytes[length] = '\0';
}

/* It begins from the run, so another run's line does not pass. */
static uint32_t checksum(const struct words *words, size_t count, uint64_t run)
{
    uint64_t sum = run;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0, length = strlen(words->at[i]); j <= length; j++)
            sum = mix64(sum + GOLDEN_GAMMA + (uint8_t)words->at[i][j]);
    return (uint32_t)sum;
}

static void end_line(struct text *text, size_t start, uint64_t run)
{
    struct words words;
    split(text->bytes + start, text->length - start, &words);
    text_add(text, " " SUM_FORMAT "\n", checksum(&words, words.count, run));
}

static bool is_intact(const struct words *words, uint64_t run)
{
    char sum[16];
    text_format(sum, sizeof sum, SUM_FORMAT, checksum(words, words->count - 1, run));
    return strcmp(sum, words->at[words->count - 1]) == 0;
}

void journal_set_serial(struct journal_header *header, const char *serial)
{
    text_format(header->serial, sizeof header->serial, "%s", *serial ? serial : "-");
    for (char *at = header->serial; *at; at++)
        *at = (char)(isalnum((uint8_t)*at) ? tolower((uint8_t)*at) : '-');
}

void journal_add_header(struct text *text, const struct journal_header *header)
{
    const struct cut_sequence *sequence = &header->sequence;
    const size_t start = text->length;
    text_add(text,
             JOURNAL_NAME " %d run %" PRIu64 " seed %" PRIu64 " offset %" PRIu64 " records %" PRIu64
                          " record %" PRIu64 " batch %" PRIu64 " fua %d size %" PRIu64 " serial %s",
             JOURNAL_VERSION, sequence->run, sequence->seed, sequence->offset, sequence->records,
             sequence->record_bytes, sequence->batch, sequence->fua, header->size_bytes,
             header->serial);
    end_line(text, start, sequence->run);
}

void journal_add_entry(struct text *text, uint64_t run, struct journal_entry entry)
{
    const size_t start = text->length;
    text_add(text, "%s %" PRIu64 " elapsed_ms %" PRIu64, entry_names[entry.kind], entry.writes,
             entry.elapsed_ms);
    end_line(text, start, run);
}

void journal_add_checked(struct text *text, uint64_t run)
{
    const size_t start = text->length;
    text_add(text, CHECKED);
    end_line(text, start, run);
}

/* The word after `key`, or "". */
static const char *value_of(const struct words *words, const char *key)
{
    for (size_t i = 0; i + 2 < words->count; i += 2)
        if (strcmp(words->at[i], key) == 0)
            return words->at[i + 1];
    return "";
}

static bool number_of(const struct words *words, const char *key, uint64_t *number)
{
    return parse_count(value_of(words, key), number);
}

static bool is_possible(const struct journal_header *header)
{
    const struct cut_sequence *sequence = &header->sequence;
    return header->size_bytes <= NUMBER_LIMIT && sequence->offset < header->size_bytes &&
           sequence->record_bytes > 0 && sequence->record_bytes <= RECORD_LIMIT_BYTES &&
           (sequence->offset | sequence->record_bytes) % DATA_SECTOR_BYTES == 0 &&
           sequence->records <= (header->size_bytes - sequence->offset) / sequence->record_bytes &&
           sequence->batch > 0 && sequence->batch <= sequence->records / SEQUENCE_LEAST_BATCHES;
}

static bool parse_header(const struct words *words, struct journal_header *header)
{
    struct cut_sequence *sequence = &header->sequence;
    journal_set_serial(header, value_of(words, "serial"));
    sequence->fua = strcmp(value_of(words, "fua"), "1") == 0;
    return number_of(words, "run", &sequence->run) && is_intact(words, sequence->run) &&
           number_of(words, "seed", &sequence->seed) &&
           number_of(words, "offset", &sequence->offset) &&
           number_of(words, "records", &sequence->records) &&
           number_of(words, "record", &sequence->record_bytes) &&
           number_of(words, "batch", &sequence->batch) &&
           number_of(words, "size", &header->size_bytes) && is_possible(header);
}

static bool take_entry(const struct words *words, struct journal *journal)
{
    struct journal_entry entry = {0};
    while (entry.kind < COUNT_OF(entry_names) && strcmp(words->at[0], entry_names[entry.kind]) != 0)
        entry.kind++;
    const size_t count = journal->count;
    const struct journal_entry last =
        count ? journal->entries[count - 1] : (struct journal_entry){0};
    if (entry.kind == COUNT_OF(entry_names) || !is_intact(words, journal->header.sequence.run) ||
        !number_of(words, words->at[0], &entry.writes) ||
        !number_of(words, "elapsed_ms", &entry.elapsed_ms) || entry.writes < last.writes ||
        entry.elapsed_ms < last.elapsed_ms || entry.writes > NUMBER_LIMIT)
        return false;
    if ((count & (count - 1)) == 0)
        journal->entries = must_resize(journal->entries, 2 * count + 1, sizeof *journal->entries);
    journal->entries[journal->count++] = entry;
    return true;
}

enum header_state { HEADER_NONE, HEADER_DAMAGED, HEADER_LATER, HEADER_READ };

static enum header_state take_header(const struct words *words, struct journal *journal)
{
    uint64_t version = 0;
    journal_free(journal);
    if (words->count > 1 && parse_count(words->at[1], &version) && version > JOURNAL_VERSION)
        return HEADER_LATER;
    return version == JOURNAL_VERSION && parse_header(words, &journal->header) ? HEADER_READ
                                                                               : HEADER_DAMAGED;
}

bool journal_parse(const char *text, size_t length, const char *path, struct journal *journal,
                   struct error *error)
{
    static const char *const complaints[] = {
        "is no journal of strata powercut: name the file that --journal wrote",
        "has a first line that is damaged or cut short, so nothing can be checked: repeat the test",
        "was written by a later version of strata: check it with that one"};
    enum header_state state = HEADER_NONE;
    *journal = (struct journal){0};
    for (size_t at = 0; at < length;) {
        const char *newline = memchr(text + at, '\n', length - at);
        const size_t end = newline ? (size_t)(newline - text) : length;
        struct words words;
        split(text + at, end - at, &words);
        if (words.count > 0 && strcmp(words.at[0], JOURNAL_NAME) == 0)
            state = take_header(&words, journal);
        else if (words.count == 2 && strcmp(words.at[0], CHECKED) == 0)
            journal->checked |= is_intact(&words, journal->header.sequence.run);
        else if (words.count > 0 && state == HEADER_READ && !take_entry(&words, journal))
            journal->skipped_lines += newline != NULL;
        at = end + 1;
    }
    return state == HEADER_READ ||
           fail(error, STATUS_INVALID, "journal", "%s %s", path, complaints[state]);
}

void journal_free(struct journal *journal)
{
    free(journal->entries);
    memset(journal, 0, sizeof *journal);
}

uint64_t journal_age_ms(const struct journal *journal, uint64_t write)
{
    for (size_t i = 0; i < journal->count; i++)
        if (journal->entries[i].writes >= write)
            return journal->entries[journal->count - 1].elapsed_ms - journal->entries[i].elapsed_ms;
    return 0;
}
