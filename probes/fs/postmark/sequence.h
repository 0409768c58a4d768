/* The operations of a PostMark run. The settings determine them all; nothing here touches a file.
 */
#ifndef STRATA_PROBES_FS_POSTMARK_SEQUENCE_H
#define STRATA_PROBES_FS_POSTMARK_SEQUENCE_H

#include "probes/fs/postmark/settings.h"
#include "probes/fs/postmark/twister.h"

enum step_kind { STEP_NONE, STEP_CREATE, STEP_READ, STEP_APPEND, STEP_DELETE, STEP_KINDS };

struct pool_file {
    uint32_t size_bytes;
    uint32_t name;
    uint32_t location;
    uint32_t subdirectory; /* if there is more than one */
};

struct postmark_step {
    enum step_kind kind;
    uint32_t bytes;
    struct pool_file file;
};

struct sequence {
    const struct postmark_settings *settings;
    struct twister twister;
    uint8_t *filler; /* every write starts at its beginning */
    uint32_t total_weight;
    uint32_t files, names;

    struct pool_file *slots;
    uint32_t slot_count, after_last_filled, next_leftover;
    uint64_t *used; /* a bit for each slot */
    uint64_t *full; /* a bit for each word of `used`, so that the lowest free slot is found fast */
};

bool sequence_start(struct sequence *sequence, const struct postmark_settings *settings,
                    struct error *error);
void sequence_free(struct sequence *sequence);

struct postmark_step sequence_create(struct sequence *sequence);

/* Both halves of the next transaction. False if no file is left. */
bool sequence_transaction(struct sequence *sequence, struct postmark_step halves[2]);

/* Deletes the remaining files in slot order, then gives STEP_NONE. */
struct postmark_step sequence_leftover(struct sequence *sequence);

enum postmark_stage { STAGE_CREATE, STAGE_TRANSACTIONS, STAGE_DELETE, STAGES };

struct postmark_counts {
    uint64_t steps[STAGES][STEP_KINDS];
    uint64_t transactions, bytes_read, bytes_written;
};

void counts_add(struct postmark_counts *counts, enum postmark_stage stage,
                const struct postmark_step *step);
uint64_t counts_total(const struct postmark_counts *counts, enum step_kind kind);

#endif
