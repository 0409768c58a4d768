/*
 * The journal's text, a stored format: see docs/reference.md. Each line has a checksum and says all
 * that was acknowledged so far, so losing or skipping any but the first can only make it claim
 * less.
 */
#ifndef STRATA_PROBES_POWERCUT_JOURNAL_H
#define STRATA_PROBES_POWERCUT_JOURNAL_H

#include "core/base/text.h"
#include "drivers/graph/graph.h"
#include "probes/powercut/sequence.h"

#define JOURNAL_VERSION 1
#define JOURNAL_LIMIT_BYTES (256 * MIB)
#define JOURNAL_NAME "strata-powercut"

struct journal_header {
    struct cut_sequence sequence;
    uint64_t size_bytes;       /* of the target */
    char serial[SERIAL_BYTES]; /* as journal_set_serial leaves it */
};

enum entry_kind {
    ENTRY_ACKNOWLEDGED,
    ENTRY_STOPPED, /* the last: strata ended while the target still worked */
    ENTRY_FAILED,  /* the last: the target failed */
};

/* The fill, and all writes up to `writes`, had been acknowledged so long after the fill. */
struct journal_entry {
    enum entry_kind kind;
    uint64_t writes, elapsed_ms;
};

struct journal {
    struct journal_header header;
    size_t count;
    struct journal_entry *entries; /* ascending */
    uint64_t skipped_lines;        /* but for a last one that was cut short */
    bool checked;                  /* a check has been made by it */
};

void journal_set_serial(struct journal_header *header, const char *serial);
void journal_add_header(struct text *text, const struct journal_header *header);
void journal_add_entry(struct text *text, uint64_t run, struct journal_entry entry);
void journal_add_checked(struct text *text, uint64_t run);

/* Of several runs in one text, the last is read. `path` is for messages. Free it either way. */
bool journal_parse(const char *text, size_t length, const char *path, struct journal *journal,
                   struct error *error);
void journal_free(struct journal *journal);

/* How long before the journal's last line a write was acknowledged; 0 if after. */
uint64_t journal_age_ms(const struct journal *journal, uint64_t write);

#endif
