/* Any text as a trace: it is refused, or every request that the survey counted comes out in order.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/file.h"
#include "probes/shared/trace/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void play(const struct trace *trace)
{
    struct error error = {0};
    struct trace_reader *reader = trace_open(trace, &error);
    struct trace_entry entry;
    uint64_t seen[OPERATION_COUNT] = {0}, last_ns = 0;
    while (trace_next(reader, &entry, &error)) {
        if (entry.start_ns < last_ns ||
            entry.offset + entry.length > trace->ops[entry.op].end_bytes)
            abort();
        last_ns = entry.start_ns;
        seen[entry.op]++;
    }
    for (size_t op = 0; op < OPERATION_COUNT; op++)
        if (seen[op] != trace->ops[op].count)
            abort();
    trace_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int descriptor = memfd_create("trace", 0);
    char path[32];
    struct trace trace = {0};
    struct error error;
    snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    if (file_write_all(descriptor, data, size) && trace_survey(&trace, path, &error))
        play(&trace);
    trace_free(&trace);
    close(descriptor);
    return 0;
}
