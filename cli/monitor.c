/* Draws the progress line or the live view, or prints that view's "line"; and writes --stream. */
#include "cli/monitor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/report/text.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/units.h"

#define DRAW_EVERY_NS (250 * NS_PER_MS)
#define BAR_COLUMNS 16
#define USUAL_ROWS 24
#define CLEAR_LINE "\r\033[K"

bool monitor_open(struct monitor *monitor, const char *stream_path, uint64_t planned_ns,
                  struct error *error)
{
    const char *terminal = getenv("TERM");
    const uint64_t now_ns = clock_now(clock_real());
    *monitor = (struct monitor){
        .terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
        .style = style_for(STDERR_FILENO),
        .planned_ns = planned_ns,
        .opened_ns = now_ns,
        .total.at_ns = now_ns,
        .last_drawn.at_ns = now_ns,
        .last_streamed.at_ns = now_ns,
    };
    return !stream_path || output_open(&monitor->stream, stream_path, error);
}

static double rate_since(const struct monitor *monitor, struct running_total then, bool bytes)
{
    const struct running_total now = monitor->total;
    return (double)(bytes ? now.bytes - then.bytes : now.ios - then.ios) * 1e9 /
           (double)(now.at_ns - then.at_ns);
}

static void stream_line(struct monitor *monitor, const json_t *details)
{
    const struct running_total now = monitor->total, then = monitor->last_streamed;
    json_t *line = json_pack(
        "{so so so so so so so}", "elapsed_ns", json_count(now.at_ns - monitor->opened_ns),
        "interval_ns", json_count(now.at_ns - then.at_ns), "activity", json_text(monitor->activity),
        "ios", json_count(now.ios - then.ios), "bytes", json_count(now.bytes - then.bytes), "iops",
        json_decimal(rate_since(monitor, then, false)), "bytes_per_s",
        json_decimal(rate_since(monitor, then, true)));
    json_object_update_missing(line, (json_t *)details);
    char *dump = json_dumps(line, JSON_REAL_PRECISION(JSON_DIGITS));
    struct text text = {0};
    text_add(&text, "%s\n", dump ? dump : "{}");
    output_write(&monitor->stream, text.bytes, text.length);
    text_free(&text);
    free(dump);
    json_decref(line);
    monitor->last_streamed = now;
}

static void add_time_left(const struct monitor *monitor, const struct page *page, double fraction)
{
    const double spent_ns = (double)(monitor->total.at_ns - monitor->begun_ns);
    if (!isfinite(fraction) && monitor->planned_ns)
        fraction = spent_ns / (double)monitor->planned_ns;
    if (!monitor->begun_ns || !(fraction > 0))
        return;
    fraction = fmin(fraction, 0.99);
    text_add(page->out, "  [");
    page_bar(page, fraction, BAR_COLUMNS);
    text_add(page->out, "] %2.0f%%  %s left", 100 * fraction,
             show(UNIT_NS, 1e9 * ceil(spent_ns * (1 - fraction) / fraction / 1e9)).text);
}

/* Wrapping is off meanwhile, so that a narrow terminal cuts the line and does not scroll. */
static void draw_line(struct monitor *monitor, double fraction)
{
    struct text line = {0}, activity = {0};
    const struct page page = {&line, monitor->style};
    text_add_printable(&activity, monitor->activity);
    text_add(&line, CLEAR_LINE "\033[?7l%-26.26s", text_string(&activity));
    if (monitor->total.bytes > monitor->last_drawn.bytes)
        text_add(&line, " %11s",
                 show(UNIT_BYTES_PER_S, rate_since(monitor, monitor->last_drawn, true)).text);
    else
        text_add(&line, " %11s", "");
    add_time_left(monitor, &page, fraction);
    text_add(&line, "\033[?7h");
    monitor->drawn = file_write_all(STDERR_FILENO, line.bytes, line.length);
    monitor->last_drawn = monitor->total;
    text_free(&activity);
    text_free(&line);
}

static void add_erasure(struct monitor *monitor, struct text *out)
{
    if (monitor->live_rows > 0)
        text_add(out, "\r\033[%zuA\033[J", monitor->live_rows);
    monitor->live_rows = 0;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/*
 * Over the last one, with no mode of the terminal left changed in between: even SIGKILL leaves it
 * usable. What does not fit the window loses its middle, since the verdict is at the end.
 */
static void draw_live(struct monitor *monitor, const struct result *live)
{
    struct winsize window;
    const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0;
    const size_t room = (size_t)max_u64(sized ? window.ws_row : USUAL_ROWS, 2) - 1;
    struct text report = {0}, screen = {0};
    const struct page page = {&report, monitor->style};
    report_text(live, &page, &page);
    const size_t count = count_lines(text_string(&report)), tail = room / 3;
    add_erasure(monitor, &screen);
    text_add(&screen, "\033[?7l");
    char *rest = report.bytes;
    for (size_t i = 0; i < count; i++) {
        const char *line = strsep(&rest, "\n");
        const bool cut = count > room && i + 1 >= room - tail && i < count - tail;
        if (cut && i + 1 > room - tail)
            continue;
        text_add(&screen, "%s\n", cut ? "..." : line);
        monitor->live_rows++;
    }
    text_add(&screen, "%s\033[?7h", monitor->style.colour ? "\033[0m" : "");
    file_write_all(STDERR_FILENO, screen.bytes, screen.length);
    text_free(&screen);
    text_free(&report);
}

void monitor_observe(void *observer, const struct progress *progress)
{
    struct monitor *monitor = observer;
    const uint64_t now_ns = monitor->total.at_ns = clock_now(clock_real());
    if (!progress->activity) {
        monitor->begun_ns = now_ns;
        if (monitor->total.ios == monitor->last_streamed.ios)
            monitor->last_streamed.at_ns = now_ns;
        return;
    }
    /* Each activity counts from zero. */
    if (progress->ios < monitor->activity_ios || progress->bytes < monitor->activity_bytes)
        monitor->activity_ios = monitor->activity_bytes = 0;
    monitor->total.ios += progress->ios - monitor->activity_ios;
    monitor->total.bytes += progress->bytes - monitor->activity_bytes;
    monitor->activity_ios = progress->ios;
    monitor->activity_bytes = progress->bytes;
    text_format(monitor->activity, sizeof monitor->activity, "%s", progress->activity);
    const uint64_t second = (now_ns - monitor->opened_ns) / NS_PER_S;
    if (monitor->stream.path &&
        (progress->details ||
         second > (monitor->last_streamed.at_ns - monitor->opened_ns) / NS_PER_S))
        stream_line(monitor, progress->details);
    const char *line = progress->live ? json_get_text(progress->live->document, "line") : "";
    if (*line)
        file_write_all(STDOUT_FILENO, line, strlen(line));
    else if (monitor->terminal && progress->live)
        draw_live(monitor, progress->live);
    else if (monitor->terminal && !progress->details &&
             now_ns - monitor->last_drawn.at_ns >= DRAW_EVERY_NS)
        draw_line(monitor, progress->fraction);
}

bool monitor_close(struct monitor *monitor, struct error *error)
{
    struct text erasure = {0};
    add_erasure(monitor, &erasure);
    text_add(&erasure, "%s", monitor->drawn ? CLEAR_LINE : "");
    file_write_all(STDERR_FILENO, erasure.bytes, erasure.length);
    text_free(&erasure);
    if (monitor->stream.path && monitor->total.ios > monitor->last_streamed.ios)
        stream_line(monitor, NULL);
    return output_close(&monitor->stream, error);
}
