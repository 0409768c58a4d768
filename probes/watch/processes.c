#include "probes/watch/processes.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

/* A shell's child reads its program before exec, and a kernel thread may work for a service. */
static void take_name(struct process *sum, const struct process *more)
{
    const uint64_t lead_ns = more->lead_ns ? more->lead_ns : more->ns;
    if (sum->ios > 0 &&
        (more->kernel_thread != sum->kernel_thread ? more->kernel_thread : lead_ns < sum->lead_ns))
        return;
    sum->pid = more->pid;
    memcpy(sum->name, more->name, sizeof sum->name);
    memcpy(sum->title, more->title, sizeof sum->title);
    memcpy(sum->service.name, more->service.name, sizeof sum->service.name);
    sum->kernel_thread = more->kernel_thread;
    sum->lead_ns = lead_ns;
}

void process_add(struct process *sum, const struct process *more)
{
    take_name(sum, more);
    if (*more->service.limit.value) {
        sum->service.limit = more->service.limit;
        sum->service.limited_level = more->service.limited_level;
    }
    sum->chosen |= more->chosen;
    sum->first_ns = sum->ios ? min_u64(sum->first_ns, more->first_ns) : more->first_ns;
    sum->last_ns = max_u64(sum->last_ns, more->last_ns);
    sum->ios += more->ios;
    sum->read_bytes += more->read_bytes;
    sum->write_bytes += more->write_bytes;
    sum->ns += more->ns;
    sum->behind_ns += more->behind_ns;
    sum->throttled_ns += more->throttled_ns;
}

static int by_time(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

void processes_sort(struct processes *processes)
{
    qsort(processes->at, processes->count, sizeof *processes->at, by_time);
}

static void make_room(struct processes *processes)
{
    processes_sort(processes);
    while (processes->count > PROCESSES_LIMIT / 2)
        process_add(&processes->others, &processes->at[--processes->count]);
}

static bool go_together(const struct process *a, const struct process *b, enum summing summing)
{
    if (summing == BY_PID)
        return a->pid == b->pid;
    return (summing == BY_SERVICE ||
            (a->level == b->level && a->foreign == b->foreign && a->chosen == b->chosen)) &&
           strcmp(a->service.name, b->service.name) == 0;
}

void processes_add(struct processes *processes, enum summing summing, const struct process *more)
{
    struct process *sum = processes->at;
    while (sum < processes->at + processes->count && !go_together(sum, more, summing))
        sum++;
    if (sum == processes->at + processes->count) {
        if (processes->count == PROCESSES_LIMIT)
            make_room(processes);
        sum = &processes->at[processes->count++];
        *sum = (struct process){.level = more->level, .foreign = more->foreign};
    }
    process_add(sum, more);
}
