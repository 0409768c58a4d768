/* Carrying out one PostMark run on real files. */
#ifndef STRATA_PROBES_FS_POSTMARK_PERFORM_H
#define STRATA_PROBES_FS_POSTMARK_PERFORM_H

#include "probes/fs/postmark/sequence.h"
#include "probes/fs/suite.h"

/* The suite has one place for each of the settings' locations, and a phase for each stage. */
struct performance {
    struct suite suite;
    const struct postmark_settings *settings;
    struct postmark_counts counts; /* of one trial; all whole ones are alike */

    struct sequence sequence;
    uint8_t *read_buffer;
    char *stdio_buffer;
    size_t stdio_bytes[PLACES_LIMIT]; /* of that, what libc would have chosen in each place */
};

bool postmark_perform(struct performance *performance, struct error *error);

#endif
