/* What a job writes, and whether what it reads back is that. */
#ifndef STRATA_PROBES_FIO_SOURCE_CONTENTS_H
#define STRATA_PROBES_FIO_SOURCE_CONTENTS_H

#include "core/base/random.h"
#include "core/engine/stamp.h"
#include "probes/fio/source/cursor.h"

struct contents {
    const struct job_spec *spec;
    struct random random;
    uint64_t key;
    struct stamp stamp;
    uint64_t unit_bytes; /* of a verify_pattern: it starts afresh so often */
    bool stamped;        /* false for a layout, which carries no stamp */
};

void contents_init(struct contents *contents, const struct job_spec *spec, uint64_t seed,
                   uint64_t run_key);

/* `*ready_bytes` of the buffer hold what an earlier call made; set it to 0 after a read. */
void contents_fill(struct contents *contents, uint8_t *buffer, struct span span,
                   uint32_t *ready_bytes);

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
