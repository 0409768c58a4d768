/* Carrying out one PostMark run on real files. */
#ifndef STRATA_PROBES_FS_POSTMARK_PERFORM_H
#define STRATA_PROBES_FS_POSTMARK_PERFORM_H

#include "probes/fs/postmark/sequence.h"
#include "probes/fs/suite.h"

/* The suite has one directory for each of the settings' locations, and a phase for each stage. */
struct postmark_run {
    struct suite suite;
    struct number sync_each; /* --sync: 0 end, 1 each */
    const struct postmark_settings *settings;
    struct postmark_counts counts; /* of one trial; all whole ones are alike */

    struct sequence sequence;
    uint8_t *read_buffer;
    char *stdio_buffer;
    size_t stdio_bytes[WORK_DIRS_LIMIT]; /* of that, what libc would have chosen in each */
};

bool postmark_perform(struct postmark_run *current, struct error *error);

#endif
