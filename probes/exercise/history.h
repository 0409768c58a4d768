/* The latest requests of `stress`, to tell what led up to a failure. The caller locks. */
#ifndef STRATA_PROBES_EXERCISE_HISTORY_H
#define STRATA_PROBES_EXERCISE_HISTORY_H

#include "core/engine/backend.h"
#include "core/result/result.h"

#define HISTORY_EVENTS 65536
#define INCIDENTS_MAX 10
#define INCIDENT_EVENTS 8

struct event {
    uint64_t start_ns, end_ns; /* since the run began */
    uint64_t offset;
    uint32_t length;
    uint32_t write; /* its number, if it is one */
    uint32_t thread;
    enum operation op;
    bool ended, failed;
};

struct incident {
    uint64_t offset, length;
    uint32_t expected_write; /* 0 unless the data was wrong */
    size_t count;
    struct event events[INCIDENT_EVENTS]; /* newest first */
};

/* Start from {0} and a capacity. Memory past that is never touched. */
struct history {
    uint64_t capacity; /* at most HISTORY_EVENTS */
    uint64_t count;
    struct event ring[HISTORY_EVENTS];
    size_t incident_count;
    struct incident incidents[INCIDENTS_MAX];
};

uint64_t history_begin(struct history *history, const struct event *event); /* gives a ticket */
void history_end(struct history *history, uint64_t ticket, uint64_t end_ns, bool failed);

/* Keeps the latest reads and writes of these bytes, and the latest flush, as an incident. */
void history_keep(struct history *history, uint64_t offset, uint64_t length,
                  uint32_t expected_write);

void history_report(const struct history *history, struct result *result);

#endif
