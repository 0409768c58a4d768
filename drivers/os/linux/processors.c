/* Processor time and interrupts, from /proc/stat and the clocks of the kernel's threads. */
#include "drivers/os/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "drivers/os/sysfs.h"

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, FIELDS };

static FILE *open_proc(const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/proc/%s", system_root(), name);
    return fopen(path, "re");
}

static double clock_ns(clockid_t id)
{
    struct timespec time = {0};
    clock_gettime(id, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void parse_times(char *rest, double ns[FIELDS])
{
    const double tick_ns = 1e9 / (double)sysconf(_SC_CLK_TCK);
    for (int field = 0; field < FIELDS; field++)
        ns[field] = tick_ns * (double)strtoumax(rest, &rest, 10);
}

/* After their total, the line has a count for each number from 0. */
static uint64_t sum_lines(char *rest, const struct interrupt_lines *lines)
{
    uint64_t sum = 0;
    strtoumax(rest, &rest, 10);
    for (uint32_t number = 0, next = 0; next < lines->count; number++) {
        const uint64_t count = strtoumax(rest, &rest, 10);
        if (number == lines->numbers[next]) {
            sum += count;
            next++;
        }
    }
    return sum;
}

/* What is neither idle nor a task's is an interrupt's, whether or not a tick fell in it. */
static void add_processor(char *rest, struct machine_reading *reading,
                          struct machine_detail *detail)
{
    const uintmax_t index = strtoumax(rest, &rest, 10);
    double ns[FIELDS];
    reading->processors++;
    if (!detail || index >= PROCESSORS_LIMIT)
        return;
    parse_times(rest, ns);
    detail->interrupt_ns[index] =
        reading->at_ns - ns[USER] - ns[NICE] - ns[SYSTEM] - ns[IDLE] - ns[IOWAIT] - ns[STEAL];
}

/* Idle time alone is kept by a clock. Some sandboxes give only zeros. */
static bool read_machine(const struct interrupt_lines *lines, struct machine_reading *reading,
                         struct machine_detail *detail)
{
    FILE *table = open_proc("stat");
    if (!table)
        return false;
    char *line = NULL;
    size_t room = 0;
    double ns[FIELDS] = {0};
    *reading = (struct machine_reading){.at_ns = clock_ns(CLOCK_MONOTONIC)};
    while (getline(&line, &room, table) > 0) {
        if (text_starts_with(line, "cpu "))
            parse_times(line + strlen("cpu"), ns);
        else if (text_starts_with(line, "cpu"))
            add_processor(line + strlen("cpu"), reading, detail);
        else if (lines && text_starts_with(line, "intr "))
            reading->interrupts = sum_lines(line + strlen("intr"), lines);
    }
    free(line);
    fclose(table);
    reading->busy_ns = reading->processors * reading->at_ns - ns[IDLE] - ns[IOWAIT] - ns[STEAL];
    reading->user_ns = ns[USER] + ns[NICE];
    reading->interrupt_ns = ns[IRQ] + ns[SOFTIRQ];
    reading->ticked_ns = reading->user_ns + ns[SYSTEM] + reading->interrupt_ns;
    reading->stolen_ns = ns[STEAL];
    return reading->processors > 0 && reading->ticked_ns + ns[IDLE] > 0;
}

static void name_thread(int32_t id, char name[THREAD_NAME_BYTES])
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s/proc/%" PRId32, system_root(), id);
    sysfs_text(directory, "comm", name, THREAD_NAME_BYTES);
}

/* They are the children of process 2, except in a container. Anyone may read their clocks. */
static double read_kernel_threads(struct machine_detail *detail)
{
    char parent[THREAD_NAME_BYTES], *word = NULL;
    size_t room = 0, count = 0;
    double sum_ns = 0;
    name_thread(2, parent);
    FILE *children = strcmp(parent, "kthreadd") == 0 ? open_proc("2/task/2/children") : NULL;
    while (children && count < KERNEL_THREADS_LIMIT && getdelim(&word, &room, ' ', children) > 0) {
        const int32_t id = (int32_t)strtol(word, NULL, 10);
        clockid_t clock;
        if (id <= 0 || clock_getcpuclockid(id, &clock) != 0)
            continue;
        const double ns = clock_ns(clock);
        if (detail)
            detail->threads[count] = (struct kernel_thread){id, (uint64_t)ns};
        sum_ns += ns;
        count++;
    }
    if (detail)
        detail->thread_count = count;
    free(word);
    if (children)
        fclose(children);
    return sum_ns;
}

const struct machine_readers os_machine = {read_machine, read_kernel_threads, name_thread};
