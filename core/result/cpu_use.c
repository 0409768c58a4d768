/* What a request costs the machine, and how well that is known. */
#include "core/result/cpu_use.h"

#include <math.h>
#include <string.h>

#include "core/base/units.h"

#define ROUNDING_NS 12e6        /* 95% of the error in a span: counts come in steps of 10 ms */
#define UNSEEN_WORK_SHARE 0.005 /* of one processor: so much passes for none at rest */
#define TICK_NS 10e6            /* at its longest */
#define TICKS_SURELY_SEE 0.25   /* of one processor; less work might always fall between them */
#define STARVED_SHARE 0.1
#define SURE_MARGIN 0.2
#define ROUGH_MARGIN 0.5

void cpu_use_add(struct cpu_use *sum, const struct cpu_use *part)
{
    sum->user_ns += part->user_ns;
    sum->system_ns += part->system_ns;
    sum->machine_ns += part->machine_ns;
    sum->spans += part->spans;
    sum->shared |= part->shared;
    sum->span_ns += part->span_ns;
    sum->net_ns += part->net_ns;
    sum->doubt_ns += part->doubt_ns;
    sum->kernel_ns += part->kernel_ns;
    sum->interrupt_ns += part->interrupt_ns;
    sum->stolen_ns += part->stolen_ns;
    sum->unticked_ns += part->unticked_ns;
    sum->kernel_thread.ns += part->kernel_thread.ns;
    sum->interrupted.ns += part->interrupted.ns;
    if (*part->kernel_thread.name)
        memcpy(sum->kernel_thread.name, part->kernel_thread.name, THREAD_NAME_BYTES);
}

static double exact_ns_of(const struct cpu_use *cpu)
{
    return (double)(cpu->user_ns + cpu->system_ns) + fmax(0, cpu->kernel_ns);
}

/*
 * While a hypervisor holds a processor back, the clock of the thread on it may run on, but no tick
 * comes. Ticks are samples, so three deviations of their count are allowed for.
 */
static double lost_ns_of(const struct cpu_use *cpu)
{
    const double exact_ns = exact_ns_of(cpu);
    if (cpu->spans == 0 || exact_ns < TICKS_SURELY_SEE * cpu->span_ns)
        return 0;
    const double idle = fmax(0, 1 - exact_ns / (fmax(1, cpu->processors) * cpu->span_ns));
    const double chance_ns = 3 * sqrt(TICK_NS * exact_ns * idle) + 3 * TICK_NS * sqrt(cpu->spans);
    return cpu->unticked_ns > chance_ns ? cpu->unticked_ns : 0;
}

/* Steal is counted over all processors, and other work bore its part of it. */
static double stolen_ns_of(const struct cpu_use *cpu)
{
    const double own_ns = fmax(cpu->net_ns, exact_ns_of(cpu));
    return cpu->stolen_ns * fmin(1, own_ns / fmax(1, (double)cpu->machine_ns));
}

struct cpu_cost cpu_cost_of(const struct cpu_use *cpu, uint64_t ios)
{
    const double each = ios ? 1 / (double)ios : NAN;
    const double own_ns = (double)(cpu->user_ns + cpu->system_ns);
    if (cpu->spans == 0 || cpu->shared)
        return (struct cpu_cost){own_ns * each, own_ns * each, NAN, CPU_COST_LEAST,
                                 cpu->shared ? DOUBT_SHARED : DOUBT_UNCOUNTED};
    const double exact_ns = exact_ns_of(cpu), ns = fmax(cpu->net_ns, exact_ns);
    const double rounding_ns =
        fmin(ROUNDING_NS * sqrt(cpu->spans) + UNSEEN_WORK_SHARE * cpu->span_ns,
             fmax(0, cpu->processors * cpu->span_ns - exact_ns));
    const double margin = (rounding_ns + cpu->doubt_ns) / ns;
    const double least_ns = cpu->doubt_ns > ROUGH_MARGIN * ns ? own_ns : exact_ns;
    const double lost = lost_ns_of(cpu) / exact_ns;
    if (lost > STARVED_SHARE) /* then not even the clocks give a lower bound */
        return (struct cpu_cost){(margin <= ROUGH_MARGIN ? ns : least_ns) * each,
                                 least_ns * fmax(0, 1 - lost) * each, fmax(lost, fmin(margin, 1)),
                                 CPU_COST_ROUGH, DOUBT_STARVED};
    if (margin <= SURE_MARGIN)
        return (struct cpu_cost){ns * each, least_ns * each, margin, CPU_COST_SURE, DOUBT_NONE};
    const bool rough = margin <= ROUGH_MARGIN;
    return (struct cpu_cost){(rough ? ns : least_ns) * each, least_ns * each, rough ? margin : NAN,
                             rough ? CPU_COST_ROUGH : CPU_COST_LEAST,
                             cpu->doubt_ns > rounding_ns ? DOUBT_OTHER_WORK : DOUBT_ROUNDING};
}

json_t *cpu_cost_cell(struct cpu_cost cost)
{
    if (cost.grade == CPU_COST_SURE || !isfinite(cost.ns))
        return json_quantity(round(cost.ns));
    return json_textf("%c%s", cost.grade == CPU_COST_ROUGH ? '~' : '>',
                      show(UNIT_NS, round(cost.ns)).text);
}

const char *cpu_cost_legend(struct cpu_cost cost)
{
    static const char *const legends[] = {
        [DOUBT_ROUNDING] = "CPU: ~ is rough and > a lower bound, as there was too little to count.",
        [DOUBT_OTHER_WORK] = "CPU: ~ is rough and > a lower bound, as other work used the "
                             "processors.",
        [DOUBT_SHARED] = "CPU: > is strata's own, as the machine's cannot be split by target.",
        [DOUBT_UNCOUNTED] = "CPU: > is strata's own, as the machine's was not counted.",
        [DOUBT_STARVED] = "CPU: ~ may be too high: ticks were lost, as when a hypervisor is busy."};
    return legends[cost.doubt];
}

json_t *cpu_use_to_json(const struct cpu_use *cpu, uint64_t ios)
{
    static const char *const doubts[] = {NULL,     "rounding",  "other-work",
                                         "shared", "uncounted", "starved"};
    if (cpu->unknown)
        return json_null();
    const struct cpu_cost cost = cpu_cost_of(cpu, ios);
    return json_pack(
        "{so so so so so so so so so}", "user_ns", json_count(cpu->user_ns), "system_ns",
        json_count(cpu->system_ns), "machine_ns",
        cpu->machine_known ? json_count(cpu->machine_ns) : json_null(), "per_request_ns",
        json_decimal((double)(cpu->user_ns + cpu->system_ns) / (double)ios),
        "machine_per_request_ns", json_decimal(cost.grade == CPU_COST_LEAST ? NAN : cost.ns),
        "machine_margin", json_decimal(cost.margin), "least_per_request_ns",
        json_decimal(cost.least_ns), "unsure", json_text(doubts[cost.doubt]), "starved_ns",
        json_count((uint64_t)fmax(lost_ns_of(cpu), stolen_ns_of(cpu))));
}
