/* Sampling a piece of work, and adding the samples up by their owners. */
#include "probes/shared/processor/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/result/field.h"
#include "drivers/sampling/sampler.h"
#include "drivers/sampling/symbols.h"

#define SAMPLES_WANTED 2000 /* then a share is known to two points */
#define SAMPLES_NEEDED 150
#define LOST_SHARE 0.02
#define SAMPLED_SALT (UINT64_MAX - 1)

struct booking {
    const struct graph *graph;
    const struct symbols *symbols;
    struct frame *frames; /* one for each symbol */
    struct cpu_split *split;
};

/* Reading them costs more than the sampling, so it is done once. */
static const struct symbols *kernel_symbols(void)
{
    static struct symbols symbols;
    if (!symbols.names.bytes)
        symbols_load(&symbols);
    return &symbols;
}

void split_add(struct cpu_split *split, enum cpu_layer layer, const char *name, double share)
{
    struct cpu_part *part = split->parts, *const end = part + split->count;
    while (part < end &&
           (part->layer != layer || strncmp(part->name, name, sizeof part->name - 1) != 0))
        part++;
    if (part == split->parts + CPU_PARTS_LIMIT)
        return;
    if (part == end) {
        *part = (struct cpu_part){layer};
        text_format(part->name, sizeof part->name, "%s", name);
        split->count++;
    }
    part->share += share;
}

static int by_layer(const void *left, const void *right)
{
    const struct cpu_part *a = left, *b = right;
    if (a->layer != b->layer)
        return a->layer < b->layer ? -1 : 1;
    return a->share != b->share ? (a->share > b->share ? -1 : 1) : strcmp(a->name, b->name);
}

void split_sort(struct cpu_split *split)
{
    qsort(split->parts, split->count, sizeof *split->parts, by_layer);
}

static struct frame frame_at(const struct booking *booking, uint64_t address)
{
    const struct symbol *symbol = symbol_at(booking->symbols, address);
    if (!symbol)
        return (struct frame){FRAME_HELPER};
    const char *names = booking->symbols->names.bytes;
    struct frame *frame = &booking->frames[symbol - booking->symbols->at];
    if (frame->kind == FRAME_UNSEEN)
        *frame = frame_of(booking->graph, names + symbol->name, names + symbol->module);
    return *frame;
}

/* Until finish, a part's share counts samples. */
static void book(void *context, const struct chain *chain)
{
    const struct booking *booking = context;
    struct frame frames[CHAIN_LIMIT];
    for (size_t i = 0; i < chain->count; i++)
        frames[i] = frame_at(booking, chain->addresses[i]);
    const struct frame owner = chain_owner(frames, chain->count, chain->own);
    if (owner.name)
        split_add(booking->split, owner.layer, owner.name, 1);
}

static void give_up(struct cpu_split *split, const char *why)
{
    split->count = 0;
    split->samples = 0;
    text_format(split->remark, sizeof split->remark, "%s", why);
}

static bool has_driver(const struct cpu_split *split)
{
    for (size_t i = 0; i < split->count; i++)
        if (split->parts[i].layer == CPU_DRIVER && !is_middle_layer(split->parts[i].name))
            return true;
    return false;
}

static bool is_module(const char *driver)
{
    const struct symbols *symbols = kernel_symbols();
    for (size_t i = symbols->count; i-- > 0;)
        if (strcmp(symbols->names.bytes + symbols->at[i].module, driver) == 0)
            return true;
    return false;
}

static void finish(const struct sampled_work *work, struct sampling sampling, uint64_t ios,
                   struct cpu_split *split)
{
    const struct interrupt_lines *lines = &work->target->interrupt_lines;
    const struct cpu_cost cost = cpu_cost_of(&work->measured->cpu, work->measured->ios);
    if (lines->count > 0 && !sampling.handlers_timed)
        text_format(
            split->remark, sizeof split->remark,
            "the interrupt handler of %s is left out, as /sys/kernel/tracing is not mounted",
            lines->driver);
    else if (lines->count > 0 && !has_driver(split) && !is_module(lines->driver))
        text_format(split->remark, sizeof split->remark,
                    "%s is built in, and only its interrupts could be told from its callers",
                    lines->driver);
    if (sampling.handler_ns > 0)
        split_add(split, CPU_DRIVER, *lines->driver ? lines->driver : "interrupts",
                  sampling.handler_ns / SAMPLE_PERIOD_NS);
    for (size_t i = 0; i < split->count; i++)
        split->samples += split->parts[i].share;
    for (size_t i = 0; i < split->count; i++)
        split->parts[i].share /= split->samples;
    split_sort(split);
    if ((double)sampling.lost > LOST_SHARE * (double)sampling.records)
        give_up(split, "the kernel dropped too many samples");
    else if (ios == 0 || split->samples < SAMPLES_NEEDED / 2.0)
        give_up(split, "it gave too few samples");
    else if (cost.grade != CPU_COST_SURE)
        split->ns_per_io = fmax(cost.least_ns, split->samples * SAMPLE_PERIOD_NS / (double)ios);
}

static bool sample(const struct sampled_work *work, uint64_t duration_ns, struct cpu_split *split,
                   struct error *error)
{
    struct booking booking = {target_graph(work->target), kernel_symbols(), .split = split};
    if (booking.symbols->count == 0) {
        split->refused = true;
        give_up(split, "sampling the kernel needs Linux, root, and kernel.kptr_restrict under 2");
        return true;
    }
    struct error refusal;
    uint64_t ios = 0;
    booking.frames = must_allocate(booking.symbols->count, sizeof *booking.frames);
    struct sampler *sampler =
        sampler_start(&work->target->interrupt_lines, book, &booking, &refusal);
    split->refused = !sampler;
    const bool ok = !sampler || work->run(work->context, duration_ns, &ios, error);
    if (sampler)
        finish(work, sampler_stop(sampler), ios, split);
    else
        give_up(split, refusal.message);
    free(booking.frames);
    return ok;
}

bool split_work(const struct sampled_work *work, struct cpu_split *split, struct error *error)
{
    const struct measurement *measured = work->measured;
    *split = (struct cpu_split){.ns_per_io = measurement_cpu_ns_per_io(measured)};
    const double sample_ns =
        SAMPLE_PERIOD_NS / (split->ns_per_io * measurement_iops(measured) / 1e9);
    if (interrupt_signal() || measured->ios == 0)
        give_up(split, "the run ended too soon");
    else if (!(SAMPLES_NEEDED * sample_ns <= (double)work->most_ns))
        give_up(split, (split->refused = geteuid() != 0)
                           ? "sampling the kernel needs root"
                           : "there is too little to sample in this time");
    else
        return sample(work, (uint64_t)fmin(SAMPLES_WANTED * sample_ns, (double)work->most_ns),
                      split, error);
    return true;
}

struct sampled_job {
    struct run_context context;
    struct job job;
};

static bool run_sampled_job(void *context, uint64_t duration_ns, uint64_t *ios, struct error *error)
{
    struct sampled_job *sampled = context;
    struct measurement *measurement = must_allocate(1, sizeof *measurement);
    sampled->job.workload.stop = (struct stop_rule){.time_ns = duration_ns};
    const bool ok = measure(&sampled->context, &sampled->job, 1, measurement, error);
    *ios = measurement->ios;
    free(measurement);
    return ok;
}

bool split_job(const struct run_context *context, const struct job *job,
               const struct measurement *measured, uint64_t most_ns, struct cpu_split *split,
               struct error *error)
{
    struct sampled_job sampled = {*context, *job};
    sampled.context.log = NULL;
    sampled.context.observe = NULL;
    sampled.context.rest.known = false;
    sampled.job.workload.salt ^= SAMPLED_SALT;
    const struct sampled_work work = {job->route.target, measured, most_ns, run_sampled_job,
                                      &sampled};
    return split_work(&work, split, error);
}

void split_save(const struct cpu_split *split, json_t *object)
{
    json_t *parts = json_put(object, "processor", json_array());
    for (const struct cpu_part *part = split->parts; part < split->parts + split->count; part++)
        FIELDS_SAVE(json_push(parts, json_object()),
                    field_text("layer", NULL, cpu_layer_name(part->layer)),
                    field_text("name", NULL, part->name),
                    field_number("ns_per_io", NULL, UNIT_NS, part->share * split->ns_per_io),
                    field_number("share", NULL, UNIT_FRACTION, part->share));
    FIELDS_SAVE(object,
                field_count("processor_samples", NULL, UNIT_COUNT, (uint64_t)split->samples),
                field_text("processor_remark", NULL, split->remark));
}
