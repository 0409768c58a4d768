/*
 * A trace file. It is read once to check every line and learn its size, and again as it is played,
 * so that memory does not grow with it.
 */
#ifndef STRATA_PROBES_SHARED_TRACE_TRACE_H
#define STRATA_PROBES_SHARED_TRACE_TRACE_H

#include "probes/shared/trace/trace_line.h"

#define TRACE_FILES_LIMIT 1024

struct trace_totals {
    uint64_t count, bytes;
    uint64_t timed, latency_us; /* those that have a recorded latency, and its sum */
    uint64_t end_bytes;         /* of the request that reaches furthest into its file */
    uint32_t longest_bytes;
    uint64_t alignment_bits; /* every offset and length, or-ed */
};

struct trace {
    const char *path;
    struct line_parser parser; /* as it is before the first line */
    struct trace_totals ops[OPERATION_COUNT];
    uint64_t digest; /* of its requests, whatever the file is called */
    uint64_t first_ns, last_ns;
    uint64_t ended_ns;    /* when the last request ended, if it is told */
    uint64_t left_out;    /* see struct parsed_line */
    uint64_t zeroes;      /* see struct listing */
    uint64_t appended;    /* further traces in the file, each of which is played after the last */
    uint64_t disorder_ns; /* the most by which a request starts before one above it in the file */
    double depth;         /* the mean number in flight while there were any; 0 if it is not told */

    /* Several files or devices are laid end to end. */
    size_t file_count;
    struct trace_file {
        char *name;
        uint64_t start_bytes, size_bytes;
    } * files;
};

/* Start from {0}. An interrupt ends it early, as if the trace did. */
bool trace_survey(struct trace *trace, const char *path, struct error *error);
void trace_free(struct trace *trace);

struct trace_reader;

struct trace_reader *trace_open(const struct trace *trace, struct error *error);

/* The next request by its start. False at the end, or with error->status set. */
bool trace_next(struct trace_reader *reader, struct trace_entry *entry, struct error *error);

void trace_rewind(struct trace_reader *reader);

/* Requests that lay too far from their place in the file to be put in order. */
uint64_t trace_out_of_order(const struct trace_reader *reader);

void trace_close(struct trace_reader *reader); /* takes NULL */

#endif
