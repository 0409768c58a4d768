/*
 * The result's "events": what happened to the storage during a run. Only trouble is an event.
 * They arrive while threads run, so a probe may ask as soon as its I/O is over.
 */
#ifndef STRATA_CORE_RESULT_EVENTS_H
#define STRATA_CORE_RESULT_EVENTS_H

#include "core/result/result.h"

#define EVENTS_OF_A_KIND 32 /* entries for one target; later events are counted into them */
#define EVENTS_IN_ALL 1024  /* past that, only a new target, device or kind gets an entry */
#define EVERY_TARGET NO_TARGET

enum event_kind {
    EVENT_STALL, /* requests waited, and the target answered none */
    EVENT_TIMEOUT,
    EVENT_RESET,
    EVENT_RETRY, /* a command failed, and may have been sent again */
    EVENT_SENSE,
    EVENT_KERNEL_LOG, /* any other complaint */
};
#define EVENT_KIND_COUNT (EVENT_KERNEL_LOG + 1)

struct event {
    enum event_kind kind;
    size_t target;        /* an index */
    const char *device;   /* the kernel's name for it; NULL for the target as a whole */
    uint64_t at_ns;       /* since the run began */
    uint64_t duration_ns; /* of a stall */
    uint64_t count;       /* 0 means 1 */
    const char *message;
    bool harmless;         /* on record, but no trouble by itself */
    bool predicts_failure; /* the drive says that it expects to fail */
};

const char *event_kind_name(enum event_kind kind);

/* Merges repeats, and past the limits all of a kind. Counts and durations stay exact. */
void result_add_event(struct result *result, const struct event *event);

struct event_totals {
    uint64_t count; /* of all kinds */
    uint64_t counts[EVENT_KIND_COUNT];
    uint64_t stalled_ns, longest_stall_ns;
    bool predicts_failure;
};

/* Of one target, or EVERY_TARGET. Harmless ones do not count. */
struct event_totals events_total(const struct result *result, size_t target);

/* Whether any of them, harmless ones aside, is of the device that the kernel calls so. */
bool events_involve(const struct result *result, size_t target, const char *device);

/* Adds such as "2 stalls (4.1 s in all, 3 s at most), 7 timeouts and 1 reset"; nothing if none. */
void events_describe(const struct event_totals *totals, struct text *out);

/* For result_finish: adds a table of the first few, if there are any. */
void events_show(struct result *result);

#endif
