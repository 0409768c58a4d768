/* The latest actions of a checked load, and its failures. The caller locks. */
#ifndef STRATA_PROBES_SHARED_CHECKED_HISTORY_H
#define STRATA_PROBES_SHARED_CHECKED_HISTORY_H

#include "drivers/commands/exchange.h"
#include "probes/shared/checked/action.h"

#define HISTORY_EVENTS 65536
#define FAILURES_MAX 1000
#define INCIDENT_EVENTS 8

struct past_request {
    struct load_action action;
    uint64_t start_ns, end_ns; /* since the load began */
    uint32_t write;            /* its number, if it is one */
    uint32_t thread;
    bool ended, failed;
};

enum incident_kind { INCIDENT_ERROR, INCIDENT_DAMAGE, INCIDENT_HANG };

/* A failure, and what led up to it. */
struct incident {
    enum incident_kind kind;
    struct past_request request;
    uint64_t offset, length; /* what of it failed, or the first sector that was wrong */
    char words[DETAIL_BYTES];

    int error_number;
    struct exchange exchange; /* empty but through raw */
    uint32_t expected_write;  /* for damage, as in the sector map */
    uint32_t found_write;     /* whose data was there instead, if that is of this load; or 0 */
    uint64_t found_offset;    /* and where that was sent */

    size_t count;
    struct past_request events[INCIDENT_EVENTS]; /* newest first */
};

struct history {
    uint64_t capacity, count; /* an action's turn is its place in this count */
    struct past_request *ring;
    size_t incident_count;
    struct incident *incidents; /* the first FAILURES_MAX, as they were noticed */
};

void history_init(struct history *history, uint64_t capacity);
void history_free(struct history *history);

/* Gives the request its turn, and enters it; and later, enters how it ended. */
void history_begin(struct history *history, struct past_request *request);
void history_end(struct history *history, struct past_request *request);

const struct past_request *history_at(const struct history *history, uint64_t turn);
uint64_t history_oldest_turn(const struct history *history);

/* Keeps it, with the latest requests for its bytes, the latest flush and the latest reset. */
void history_keep(struct history *history, const struct incident *incident);

#endif
