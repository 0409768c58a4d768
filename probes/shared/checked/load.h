/*
 * A checked load: it carries out the actions that a picker chooses, and knows what each read must
 * return. All threads work on the same sectors, but requests that overlap are never in flight
 * together, so each read has exactly one right answer.
 */
#ifndef STRATA_PROBES_SHARED_CHECKED_LOAD_H
#define STRATA_PROBES_SHARED_CHECKED_LOAD_H

#include "core/engine/scatter.h"
#include "probes/shared/checked/history.h"
#include "probes/shared/checked/sector_map.h"
#include "probes/shared/exercise/stage.h"

/* How the target is reset: see drivers/os/reset.h. */
struct resetter {
    enum reset_kind kind;
    void *context;
    bool (*arm)(void *context, struct error *error);
    int (*fire)(void *context);
};

/* What one slot is doing. */
struct load_slot {
    /* The picker's to fill: the cells that it has claimed, and the action but for its place. */
    uint32_t first, cells;
    struct past_request request;
    bool quiet;   /* a read that enters the history only if it fails, lest it crowd the rest out */
    size_t place; /* the picker's own */

    bool busy;
    uint8_t *buffer; /* the slot's own; its request may start some sectors into it */
    struct scatter scatter;
};

struct load_counts {
    uint64_t reads, writes, flushes, extras[EXTRA_COUNT];
    uint64_t over_limit; /* reads and writes that were longer than limit_bytes */
    uint64_t resent;     /* commands that a reset handed back */
};

/* Start from the first six. The exercise's lock guards it, but for claimed slots and cells. */
struct checked_load {
    struct exercise *exercise;
    uint64_t run;                    /* of the stamps */
    uint32_t limit_bytes;            /* of one command */
    const struct resetter *resetter; /* may be NULL */
    bool doubts_zeros;      /* they count only in place of this load's data: others may be old */
    uint32_t most_segments; /* that the driver survives; 0 for any number */

    struct arena arena;             /* for what a call that hangs may yet use */
    const struct passthrough *path; /* NULL but through raw */
    struct sector_map map;
    struct history history;
    struct load_slot *slots;
    struct load_counts counts;
    bool refused[EXTRA_COUNT]; /* the target answered that it takes none */
    uint64_t start_ns;
    uint32_t last_write;
    uint32_t in_flight, quiet_in_flight;
    uint64_t quiet_reads;

    struct past_request reset; /* the latest */
    uint64_t reset_end_ns;     /* by the run's clock; UINT64_MAX while one goes on */
    bool reset_unanswered;     /* no read or write that was sent since has succeeded */
    struct error halt;         /* once it has a code, the load ends with it */

    struct measurement main, sweep;
    bool complete;
};

struct picker {
    const char *activity;
    enum load load;
    void *context;

    /* Under the lock. If it answers SUPPLY_READY, it has filled the slot. */
    enum supply (*pick)(void *context, struct worker *worker, struct load_slot *slot,
                        uint64_t elapsed_ns);

    /* Optional. Outside the lock, when all that this worker has picked is on its way. */
    void (*between)(void *context, struct worker *worker);

    /* Optional. Under the lock: a request has succeeded. */
    void (*ended)(void *context, const struct load_slot *slot);

    /* Optional. On the main thread. */
    double (*fraction)(void *context, const struct progress *progress);
};

/* Takes over the windows, as sector_map_init does. */
void checked_open(struct checked_load *load, struct map_window *windows, size_t window_count,
                  uint64_t history_events);
void checked_close(struct checked_load *load); /* takes one that was never opened */

/* The picker's load; then a flush, and with `sweep` the reading back of all that is known. */
bool checked_run(struct checked_load *load, const struct picker *picker, bool sweep,
                 struct error *error);

/* The most cells that a request can have. */
uint32_t checked_most_cells(const struct checked_load *load);

uint64_t checked_elapsed_ns(const struct checked_load *load);

/* For a picker: the next read from `cursor` on, of what was written after the write `since`. */
enum supply checked_pick_sweep(struct checked_load *load, struct load_slot *slot, uint32_t *cursor,
                               uint32_t since);

/* If the error is a hang, keeps that as an incident. */
void checked_note_hang(struct checked_load *load, const struct error *error);

#endif
