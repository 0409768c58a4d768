#include "drivers/events/excerpt.h"

#include <string.h>

#include "drivers/events/log_filter.h"

#define LINES_READ_MOST 200000 /* a flood has no end */
#define TRACE_LINES_MOST 60

static bool begins_trace(const char *text)
{
    return strstr(text, "[ cut here ]") || text_starts_with(text, "BUG: ") ||
           text_starts_with(text, "INFO: task ") || text_starts_with(text, "general protection");
}

json_t *kernel_excerpt(int log, const struct graph *graph, size_t most)
{
    json_t *lines = json_array();
    struct log_names names = log_names_of(graph);
    struct log_line line;
    uint32_t trace_left = 0;
    enum log_read outcome;
    for (uint32_t i = 0;
         i < LINES_READ_MOST && (outcome = os_read_kernel_log(log, &line)) != LOG_DRAINED; i++) {
        if (outcome != LOG_LINE)
            continue;
        trace_left = begins_trace(line.text) ? TRACE_LINES_MOST : trace_left - (trace_left > 0);
        if (trace_left ||
            log_names_find(&names, &(struct event){EVENT_RESET, .message = line.text}))
            json_push(lines, json_text(line.text));
        if (strstr(line.text, "[ end trace") || strstr(line.text, "</TASK>"))
            trace_left = 0;
        if (json_array_size(lines) > most)
            json_array_remove(lines, 0);
    }
    log_names_free(&names);
    return lines;
}
