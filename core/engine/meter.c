#include "core/engine/meter.h"

#include <sys/resource.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"

/* Of the whole process, since io_uring's kernel workers are threads of it. */
static void read_process_cpu(struct cpu_use *cpu)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    cpu->user_ns = timeval_ns(usage.ru_utime);
    cpu->system_ns = timeval_ns(usage.ru_stime);
}

static void read_system(const struct meter *meter, struct cpu_use *cpu,
                        struct device_counters *device)
{
    if (meter->target && meter->target->read_counters)
        meter->target->read_counters(meter->target, device);
    cpu->machine_known =
        meter->context->machine_cpu_ns && meter->context->machine_cpu_ns(&cpu->machine_ns);
}

/* The costly readings stay outside the span of the cheap ones. */
void meter_start(struct meter *meter, const struct run_context *context,
                 const struct target *target)
{
    *meter = (struct meter){.context = context, .target = target};
    read_system(meter, &meter->cpu, &meter->device);
    read_process_cpu(&meter->cpu);
    meter->start_ns = clock_now(context->clock);
}

static uint64_t growth(uint64_t before, uint64_t after)
{
    return max_u64(before, after) - before;
}

void meter_stop(const struct meter *meter, struct measurement *measurement)
{
    struct cpu_use cpu = {0};
    struct device_counters device = {0};
    measurement->elapsed_ns = growth(meter->start_ns, clock_now(meter->context->clock));
    read_process_cpu(&cpu);
    read_system(meter, &cpu, &device);
    measurement->stopped = interrupt_resumed_ns() > meter->start_ns;
    measurement->device = counters_since(&meter->device, &device);
    measurement->cpu = (struct cpu_use){
        .user_ns = growth(meter->cpu.user_ns, cpu.user_ns),
        .system_ns = growth(meter->cpu.system_ns, cpu.system_ns),
        .machine_known = meter->cpu.machine_known && cpu.machine_known,
        .machine_ns = growth(meter->cpu.machine_ns, cpu.machine_ns),
    };
}
