/* Processor time across a span of work, and what one request costs the machine. */
#ifndef STRATA_CORE_RESULT_CPU_USE_H
#define STRATA_CORE_RESULT_CPU_USE_H

#include "core/result/json.h"

#define THREAD_NAME_BYTES 64

struct cpu_use {
    bool unknown;                /* it cannot be told apart from that of other measurements */
    uint64_t user_ns, system_ns; /* this process */
    bool machine_known;
    uint64_t machine_ns; /* all processors, with interrupts and kernel threads */

    /* The rest is known only where the machine was first seen at rest. */
    uint32_t spans; /* that are added up here */
    uint32_t processors;
    bool shared; /* other jobs ran beside this one, and all that follows is theirs too */
    double span_ns;
    double net_ns;       /* machine_ns less the share at rest; rounding can make it negative */
    double doubt_ns;     /* how far other work may have moved that */
    double kernel_ns;    /* of the kernel's threads, less theirs at rest; exact */
    double interrupt_ns; /* of all processors, as far as ticks fell in interrupts */
    double stolen_ns;    /* that a hypervisor owns up to */
    double unticked_ns; /* the threads' own clocks, less all that ticks counted; usually negative */

    struct {
        double ns;
        char name[THREAD_NAME_BYTES];
    } kernel_thread; /* the busiest */
    struct {
        double ns;
        uint32_t processor;
    } interrupted; /* the processor that spent longest in interrupts */
};

void cpu_use_add(struct cpu_use *sum, const struct cpu_use *part);

enum cost_grade {
    CPU_COST_SURE,
    CPU_COST_ROUGH,
    CPU_COST_LEAST, /* only what has an exact clock: strata, and kernel threads on a calm machine */
};

struct cpu_cost {
    double ns; /* NAN without requests */
    double least_ns;
    double margin; /* as a fraction; NAN for CPU_COST_LEAST */
    enum cost_grade grade;
    enum {
        DOUBT_NONE,
        DOUBT_ROUNDING,
        DOUBT_OTHER_WORK,
        DOUBT_SHARED,
        DOUBT_UNCOUNTED,
        DOUBT_STARVED
    } doubt;
};

/* The machine's time for each of so many requests, less what it does at rest. */
struct cpu_cost cpu_cost_of(const struct cpu_use *cpu, uint64_t ios);

/* As a table cell: "74 us", "~74 us" or ">20 us". */
json_t *cpu_cost_cell(struct cpu_cost cost);

/* What those marks mean, and why this cost has one; NULL if it has none. */
const char *cpu_cost_legend(struct cpu_cost cost);

json_t *cpu_use_to_json(const struct cpu_use *cpu, uint64_t ios);

#endif
