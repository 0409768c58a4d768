/* Reading the system's counts before and after work, and taking off what it does at rest. */
#include "core/engine/meter.h"

#include <math.h>
#include <sys/resource.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"

#define TICK_NS 10e6
#define REST_SWAY 0.5    /* other work is taken to vary by so much of its rate at rest */
#define TICKED_SWAY 0.25 /* two counts by ticks of strata's own time may differ by this */

/* Of the whole process, since io_uring's kernel workers are threads of it. */
static void read_process(struct meter_reading *reading)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    reading->user_ns = timeval_ns(usage.ru_utime);
    reading->system_ns = timeval_ns(usage.ru_stime);
}

static void read_machine(const struct meter *meter, struct meter_reading *reading,
                         struct machine_detail *detail)
{
    const struct machine_readers *readers = meter->context->machine;
    reading->machine_known =
        readers && readers->read(meter->target ? &meter->target->interrupt_lines : NULL,
                                 &reading->machine, detail);
}

/* Jobs that run side by side would each pay for the same walk over the kernel's threads. */
static void read_costly(const struct meter *meter, struct meter_reading *reading,
                        struct machine_detail *detail)
{
    const struct machine_readers *readers = meter->context->machine;
    if (meter->target && meter->target->read_counters)
        meter->target->read_counters(meter->target, &reading->device);
    if (meter->context->rest.known && readers->read_kernel_threads && (detail || !meter->shared))
        reading->kernel_ns = readers->read_kernel_threads(detail);
}

/* The costly readings stay outside the span of the cheap ones. */
void meter_start_job(struct meter *meter, const struct run_context *context,
                     const struct target *target, struct machine_detail *details, bool shared)
{
    *meter = (struct meter){context, target, details, shared};
    read_costly(meter, &meter->start, details);
    read_machine(meter, &meter->start, details);
    read_process(&meter->start);
    meter->start_ns = clock_now(context->clock);
}

void meter_start(struct meter *meter, const struct run_context *context,
                 const struct target *target)
{
    meter_start_job(meter, context, target, NULL, false);
}

static uint64_t growth(uint64_t before, uint64_t after)
{
    return max_u64(before, after) - before;
}

/* Both lists are in order of birth, so a thread's earlier entry lies ahead of the last one found.
 */
static void find_busiest_thread(const struct meter *meter, struct cpu_use *cpu)
{
    const struct machine_detail *before = meter->details, *after = before + 1;
    const struct kernel_thread *busiest = NULL;
    uint64_t most_ns = 0;
    for (size_t i = 0, from = 0; i < after->thread_count; i++) {
        size_t at = from;
        while (at < before->thread_count && before->threads[at].id != after->threads[i].id)
            at++;
        const bool found = at < before->thread_count;
        const uint64_t ns = growth(found ? before->threads[at].ns : 0, after->threads[i].ns);
        from = found ? at + 1 : from;
        busiest = ns > most_ns ? &after->threads[i] : busiest;
        most_ns = max_u64(most_ns, ns);
    }
    if (!busiest)
        return;
    cpu->kernel_thread.ns = fmin((double)most_ns, cpu->kernel_ns);
    meter->context->machine->name_thread(busiest->id, cpu->kernel_thread.name);
}

static void find_most_interrupted(const struct meter *meter, struct cpu_use *cpu)
{
    for (uint32_t i = 0; i < PROCESSORS_LIMIT; i++) {
        const double ns = meter->details[1].interrupt_ns[i] - meter->details[0].interrupt_ns[i];
        if (ns > cpu->interrupted.ns) {
            cpu->interrupted.ns = ns;
            cpu->interrupted.processor = i;
        }
    }
}

/* Other programs that start or stop meanwhile show in the machine's user time. */
static void take_off_rest(const struct meter *meter, const struct meter_reading *stop,
                          struct cpu_use *cpu)
{
    const struct machine_rest *rest = &meter->context->rest;
    const struct machine_reading *before = &meter->start.machine, *after = &stop->machine;
    const double span_ns = after->at_ns - before->at_ns;
    const double others_ns = after->user_ns - before->user_ns - (double)cpu->user_ns;
    const double change_ns = rest->user > 0 ? fabs(others_ns - rest->user * span_ns) : others_ns;
    cpu->spans = 1;
    cpu->processors = after->processors;
    cpu->span_ns = span_ns;
    cpu->net_ns = after->busy_ns - before->busy_ns - rest->busy * span_ns;
    cpu->stolen_ns = after->stolen_ns - before->stolen_ns;
    cpu->doubt_ns = REST_SWAY * rest->busy * span_ns + cpu->stolen_ns +
                    fmax(0, change_ns - 2 * TICK_NS - TICKED_SWAY * (double)cpu->user_ns);
    cpu->kernel_ns = fmax(0, stop->kernel_ns - meter->start.kernel_ns - rest->kernel * span_ns);
    cpu->unticked_ns = (double)(cpu->user_ns + cpu->system_ns) + cpu->kernel_ns -
                       (after->ticked_ns - before->ticked_ns);
    cpu->interrupt_ns = after->interrupt_ns - before->interrupt_ns;
    if (meter->details) {
        find_busiest_thread(meter, cpu);
        find_most_interrupted(meter, cpu);
    }
}

static struct meter_reading read_at_stop(const struct meter *meter)
{
    struct meter_reading stop = {0};
    struct machine_detail *detail = meter->details ? meter->details + 1 : NULL;
    read_process(&stop);
    read_machine(meter, &stop, detail);
    read_costly(meter, &stop, detail);
    stop.machine_known &= meter->start.machine_known;
    return stop;
}

void meter_stop(const struct meter *meter, struct measurement *measurement)
{
    const struct meter_reading *start = &meter->start;
    measurement->elapsed_ns = growth(meter->start_ns, clock_now(meter->context->clock));
    const struct meter_reading stop = read_at_stop(meter);
    measurement->stopped = interrupt_resumed_ns() > meter->start_ns;
    measurement->device = counters_since(&start->device, &stop.device);
    measurement->interrupts = (struct interrupt_count){
        stop.machine_known && meter->target && meter->target->interrupt_lines.count > 0,
        meter->target && meter->target->interrupt_lines.shared,
        growth(start->machine.interrupts, stop.machine.interrupts)};
    measurement->cpu = (struct cpu_use){
        .user_ns = growth(start->user_ns, stop.user_ns),
        .system_ns = growth(start->system_ns, stop.system_ns),
        .machine_known = stop.machine_known,
        .machine_ns = (uint64_t)fmax(0, stop.machine.busy_ns - start->machine.busy_ns),
        .shared = meter->shared,
    };
    if (stop.machine_known && meter->context->rest.known)
        take_off_rest(meter, &stop, &measurement->cpu);
}

/* Rounding alone can give one tick, which in so short a time would pass for much work. */
static double share_by_ticks(double ns, double span_ns)
{
    return ns > 1.5 * TICK_NS ? ns / span_ns : 0;
}

struct machine_rest meter_rest(const struct run_context *context, uint64_t duration_ns)
{
    struct run_context resting = *context;
    struct meter meter;
    if (!context->machine)
        return (struct machine_rest){0};
    resting.rest.known = true;
    meter_start(&meter, &resting, NULL);
    context->clock->sleep_until(context->clock, meter.start_ns + duration_ns);
    const struct meter_reading stop = read_at_stop(&meter);
    const struct machine_reading *before = &meter.start.machine, *after = &stop.machine;
    const double span_ns = after->at_ns - before->at_ns;
    if (!stop.machine_known || span_ns <= 0)
        return (struct machine_rest){0};
    const double kernel = fmax(0, stop.kernel_ns - meter.start.kernel_ns) / span_ns;
    const double busy_ns =
        fmin(after->busy_ns - before->busy_ns, after->ticked_ns - before->ticked_ns);
    return (struct machine_rest){true, fmax(kernel, share_by_ticks(busy_ns, span_ns)),
                                 share_by_ticks(after->user_ns - before->user_ns, span_ns), kernel};
}
