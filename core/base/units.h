/* Sizes, times and counts, as people type and read them. No locale is involved. */
#ifndef STRATA_CORE_BASE_UNITS_H
#define STRATA_CORE_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

bool parse_size(const char *text, uint64_t *bytes);        /* 4096, 4k, 4KB, 4 KiB, 1.5G */
bool parse_time(const char *text, uint64_t *ns);           /* 500ms, 2, 2s, 5m, 1h */
bool parse_count(const char *text, uint64_t *count);       /* decimal digits */
bool parse_percent(const char *text, uint64_t *parts);     /* 5, 2.5%; in parts per million */
bool parse_percentile(const char *text, double *fraction); /* p50, p99.9, p999, median, max */

/* The first four round down to a whole byte, nanosecond or millionth. Whether `text` loses nothing
 * so. */
bool parses_exactly(bool (*parse)(const char *text, uint64_t *value), const char *text);

enum unit {
    UNIT_TEXT,
    UNIT_COUNT,       /* 12,345: exact, also for offsets */
    UNIT_NUMBER,      /* 1.25: three significant digits */
    UNIT_BYTES,       /* 4 KiB */
    UNIT_NS,          /* 45.1 us */
    UNIT_BYTES_PER_S, /* 512 MiB/s */
    UNIT_PER_S,       /* 153, 12.3k, 1.25M */
    UNIT_FRACTION,    /* 0.83 reads 83% */
    UNIT_RATIO,       /* 1.25x */
    UNIT_UNKNOWN,     /* 1.25 [?]: of a saved result, from a later version */
};

const char *unit_name(enum unit unit);
enum unit unit_named(const char *name); /* UNIT_NUMBER for "" */

/* Returned by value, for use as an argument: printf("%s", show_bytes(size).text). */
struct shown {
    char text[40];
};

struct shown show(enum unit unit, double value); /* "-" if not finite; may be negative */
struct shown show_bytes(uint64_t bytes);
struct shown show_as_typed(uint64_t bytes); /* exact, for names: 512, 8K, 16M */
struct shown show_ns(uint64_t ns);
struct shown show_count(uint64_t count);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
