/* What a job writes, and whether what it reads back is that. */
#ifndef STRATA_PROBES_FIO_SOURCE_CONTENTS_H
#define STRATA_PROBES_FIO_SOURCE_CONTENTS_H

#include "core/base/random.h"
#include "core/engine/stamp.h"
#include "probes/fio/source/cursor.h"

#define VOUCHED_BYTES (STAMP_HEADER_BYTES + 8) /* the least of a stamp that can be read back */
#define LOST_WRITE "it holds older data: the write was lost"

/*
 * A stamp's generation, from the top: the job's number; whether its blocks are just one grain long;
 * the grain, in sectors, at whose multiples its writes begin and end (0 if unknown); and its pass.
 */
#define JOB_SHIFT 48
#define WHOLE_GRAINS (UINT64_C(1) << 47)
#define GRAIN_SHIFT 32
#define GRAIN_LIMIT_SECTORS (UINT64_C(1) << 14)
#define PASS_MASK ((UINT64_C(1) << GRAIN_SHIFT) - 1)

extern const char misplaced_data[]; /* see `stray_offset` */

struct contents {
    const struct job_spec *spec;
    struct random random;
    uint64_t key;
    struct stamp stamp;
    uint64_t unit_bytes; /* of a verify_pattern: it starts afresh so often */
    bool stamped;        /* false for a layout, which carries no stamp */

    /* Of the extent that is being checked. */
    struct sightings *sightings;
    bool contended; /* a read may meet a write halfway */
};

void contents_init(struct contents *contents, const struct job_spec *spec, uint64_t seed,
                   uint64_t run_key);

/* `*ready_bytes` of the buffer hold what an earlier call made; set it to 0 after a read. */
void contents_fill(struct contents *contents, uint8_t *buffer, struct span span,
                   uint32_t *ready_bytes);

/* Goes on to the stamp of the next pass. The count wraps to 255, from where trails take all as one.
 */
void contents_next_pass(struct contents *contents);

/* Of intact data: the size of the blocks in which it was written, or 0 if its stamp does not say.
 */
uint64_t contents_written_unit(const uint8_t *buffer, struct span span);

/* How much is known of what was written. */
enum expectation {
    EXPECT_LAST_WRITE, /* the stamp in `contents` */
    EXPECT_THIS_RUN,
    EXPECT_ANY_RUN,
};

/* NULL if it is right; else in what way it is wrong, with `*at` set to the offset in the file. */
const char *contents_check(const struct contents *contents, const uint8_t *buffer, struct span span,
                           enum expectation expectation, uint64_t *at);

#endif
