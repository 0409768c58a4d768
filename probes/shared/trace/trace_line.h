/* One line of a trace: strata's log, a blkparse listing, or an fio iolog of version 2 or 3. */
#ifndef STRATA_PROBES_SHARED_TRACE_TRACE_LINE_H
#define STRATA_PROBES_SHARED_TRACE_TRACE_LINE_H

#include "probes/shared/trace/blkparse.h"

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

/* What a format carries from line to line. Start from {0}. */
struct line_parser {
    enum trace_format format;
    char separator;
    int columns[LOG_COLUMNS]; /* -1 if absent */
    int column_count;
    struct listing listing;
    uint64_t waited_ns; /* fio version 2 */
};

/* A request whose latency is told by a later line than its own. */
struct trace_ending {
    uint64_t at_ns, latency_ns; /* 0: there is none */
    uint8_t op;
};

struct parsed_line {
    size_t count;
    struct trace_entry entries[2];
    const char *file; /* or device; within the line. NULL if the format names none */
    struct trace_ending ended;
    uint32_t left_out; /* requests that no target can be sent, such as passthrough commands */
    bool restarts;     /* another trace was appended here, whose times begin anew */
};

/* Whether the line begins a trace. If so the parser is set up, and takes that line first. */
bool line_detect(struct line_parser *parser, const char *line);

/* Cuts the line up. Returns NULL, or what is wrong with it. */
const char *line_parse(struct line_parser *parser, char *line, struct parsed_line *parsed);

#endif
