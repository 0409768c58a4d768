#include "probes/watch/processes.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

void process_add_figures(struct process *sum, const struct process *more)
{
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
        process_add_figures(&processes->others, &processes->at[--processes->count]);
}

void processes_add(struct processes *processes, const struct process *more)
{
    for (struct process *known = processes->at; known < processes->at + processes->count; known++) {
        if (known->pid != more->pid)
            continue;
        /* A shell's child reads its program before exec, and both may be seen in either order. */
        if (more->ios >= known->ios / 2)
            memcpy(known->name, more->name, sizeof known->name);
        known->level = more->level;
        process_add_figures(known, more);
        return;
    }
    if (processes->count == PROCESSES_LIMIT)
        make_room(processes);
    processes->at[processes->count++] = *more;
}
