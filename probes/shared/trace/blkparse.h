/* blkparse's listing, in its default layout. */
#ifndef STRATA_PROBES_SHARED_TRACE_BLKPARSE_H
#define STRATA_PROBES_SHARED_TRACE_BLKPARSE_H

#include "core/engine/backend.h"

#define ZEROES_OVER_BYTES (UINT64_C(16) << 20) /* more than a write carries */
#define LISTING_DEVICES 256
#define LISTING_KEPT 32
#define LISTING_IN_FLIGHT 2048

/* Its place is 0 for a flush, and else one more than its sector. */
struct listed_request {
    uint64_t device, place, ns;
    uint8_t op; /* enum operation */
    bool open;
};

/* What a listing carries from line to line. Start from {0}. */
struct listing {
    bool queue_events; /* take Q events, as a volume has no D events */
    bool in_summary, named, completions;
    uint64_t last_ns;
    uint64_t in_flight, in_flight_sum; /* now, and summed at each issue */
    uint64_t zeroes;                   /* writes that were taken for write-zeroes */

    size_t device_count, requeue_count, flush_count;
    struct listed_device {
        uint64_t number, queued, issued;
        uint64_t served_flushes; /* empty ones that a D event stood for, and that have not ended */
    } devices[LISTING_DEVICES];
    struct listed_request requeued[LISTING_KEPT];
    struct listed_request flushes[LISTING_KEPT];     /* queued, with no D event so far */
    struct listed_request issued[LISTING_IN_FLIGHT]; /* by hash */
};

struct parsed_line;

bool listing_is_event(char *line); /* cuts the line up */
const char *listing_parse(struct listing *listing, char *line, struct parsed_line *parsed);

/* After the last line: what was queued, and is known never to have been taken. */
uint64_t listing_left_over(const struct listing *listing);

#endif
