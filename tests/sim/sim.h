/*
 * Simulated devices in virtual time. A model says when a request completes; this supplies the
 * clock, the target, the backend and a run around it. Virtual time has one thread: use one
 * thread with a deep queue.
 */
#ifndef STRATA_TESTS_SIM_SIM_H
#define STRATA_TESTS_SIM_SIM_H

#include "core/engine/run_context.h"
#include "core/engine/workload.h"

/*
 * Called at submission, in order. Returns the time of completion. request->outcome is preset to
 * success; a model may change it, and may fill or read the buffer.
 */
typedef uint64_t sim_serve(void *model, struct request *request, uint64_t now_ns);

struct sim {
    struct target target; /* first, so that the backend finds its sim */
    struct clock clock;
    _Atomic uint64_t now_ns;
    struct device_counters counters;
    sim_serve *serve;
    void *model;

    struct run_context context;
    struct job job; /* the whole device; it takes writes without consent */
};

/* A device of 512-byte sectors. A sim must not move afterwards. */
void sim_init(struct sim *sim, uint64_t size_bytes, sim_serve *serve, void *model);

/* The simplest model: `units` requests at a time, each taking per_request_ns + size / rate. */
#define SIM_UNITS_MAX 64
struct sim_ssd {
    uint64_t per_request_ns;
    double bytes_per_s;
    uint32_t units;
    uint64_t free_ns[SIM_UNITS_MAX];
};
uint64_t sim_ssd_serve(void *model, struct request *request, uint64_t now_ns);

#endif
