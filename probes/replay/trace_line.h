/* One line of a trace: strata's log, a blkparse listing, or an fio iolog of version 2 or 3. */
#ifndef STRATA_PROBES_REPLAY_TRACE_LINE_H
#define STRATA_PROBES_REPLAY_TRACE_LINE_H

#include "core/engine/backend.h"

enum trace_format { TRACE_LOG, TRACE_BLKPARSE, TRACE_FIO_2, TRACE_FIO_3 };
const char *trace_format_name(enum trace_format format);

struct trace_entry {
    uint64_t start_ns, offset;
    uint32_t length;
    uint32_t latency_us; /* as recorded, rounded up; 0 if it was not */
    uint32_t sequence;   /* keeps those of one start in order */
    uint8_t op;          /* enum operation */
    bool fua;
};

enum { COLUMN_START, COLUMN_OP, COLUMN_OFFSET, COLUMN_LENGTH, COLUMN_LATENCY, LOG_COLUMNS };
#define REQUEUES_KEPT 32

/* What a format carries from line to line. Start from {0}. */
struct line_parser {
    enum trace_format format;
    char separator;
    int columns[LOG_COLUMNS]; /* -1 if absent */
    bool queue_events;        /* blkparse: take Q events, as a volume has no D events */
    uint64_t requeued[REQUEUES_KEPT];
    size_t requeue_count;
    uint64_t in_flight, in_flight_sum; /* blkparse: now, and summed at each issue */
    bool completions;
    uint64_t waited_ns; /* fio version 2 */
};

struct parsed_line {
    size_t count;
    struct trace_entry entries[2];
    const char *file; /* or device; within the line. NULL if the format names none */
};

/* Whether the line begins a trace. If so the parser is set up, and takes that line first. */
bool line_detect(struct line_parser *parser, const char *line);

/* Cuts the line up. Returns NULL, or what is wrong with it. */
const char *line_parse(struct line_parser *parser, char *line, struct parsed_line *parsed);

#endif
