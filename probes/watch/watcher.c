#include "probes/watch/watcher.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/result/field.h"
#include "probes/watch/command.h"
#include "probes/watch/counters.h"
#include "probes/watch/report.h"
#include "probes/watch/time_series.h"
#include "probes/watch/tracer.h"

#define STEP_NS (250 * NS_PER_MS)
#define PAUSE_NS (25 * NS_PER_MS) /* between looks at the command and at the records */
#define PROCESSES_SHOWN 8
#define PROCESSES_SHOWN_LIVE 4
#define UNMATCHED_TOLERATED 0.01

struct watcher {
    struct run *run;
    const struct watch *watch;
    struct tracer *tracer; /* NULL: counters */
    struct log_page *log;
    struct port_counters counters[2];
    struct command command;

    uint64_t start_ns, read_ns, steps;
    struct sample step, second, total;
    struct processes processes;
    struct time_series *history;
};

static bool start_tracer(struct watcher *watcher, struct error *error)
{
    const struct watch *watch = watcher->watch;
    const enum trace_choice choice = (enum trace_choice)number_or(watch->trace, TRACE_AUTO);
    struct result *result = &watcher->run->result;
    struct text missing = {0};
    struct error why;
    if (choice == TRACE_NONE)
        return true;
    if (watch->record_path)
        watcher->log = log_page_open(watcher->run->context.log, 0);
    const struct trace_plan plan = {&watch->topology, choice != TRACE_BLOCK,
                                    (uint32_t)number_or(watch->pid, 0), watcher->log,
                                    watch->recorded_level};
    watcher->tracer = tracer_open(&plan, &missing, &why);
    if (watcher->tracer && missing.length > 0)
        result_warn(result, "skipped", "%s", text_trim(missing.bytes));
    text_free(&missing);
    if (watcher->tracer)
        return true;
    if (choice != TRACE_AUTO || watch->record_path)
        return fail(error, why.status, why.code, "%s tracing, but %s",
                    watch->record_path ? "--record needs" : "--trace asks for", why.message);
    result_warn(result, "fallback", "only the devices' counters were read%s. As for tracing, %s",
                watch->pid.given ? ", which are of all processes whatever --pid says" : "",
                why.message);
    return true;
}

static void take_step(struct watcher *watcher, uint64_t now_ns)
{
    struct sample *step = &watcher->step;
    sample_clear(step);
    step->elapsed_ns = now_ns - watcher->read_ns;
    watcher->read_ns = now_ns;
    if (watcher->tracer) {
        tracer_read(watcher->tracer, step, &watcher->processes);
    } else {
        struct port_counters *before = &watcher->counters[watcher->steps % 2],
                             *after = &watcher->counters[(watcher->steps + 1) % 2];
        port_counters_read(step->topology, after);
        port_counters_sample(before, after, step);
    }
    watcher->steps++;
    sample_add(&watcher->second, step);
    sample_add(&watcher->total, step);
    time_series_add(watcher->history, step);
}

static struct progress progress_so_far(const struct watcher *watcher)
{
    struct progress progress = {"watching", watcher->total.elapsed_ns, .fraction = NAN};
    struct tally sum = {0};
    for (size_t i = 0; i < watcher->watch->topology.source_count; i++)
        for (enum io_class class = 0; class < WORKLOADS; class ++)
            add_entering(&watcher->total, i, class, &sum);
    progress.ios = sum.ios;
    progress.bytes = sum.bytes;
    return progress;
}

/* The last second, for the terminal and for --stream. Processes are counted from the start. */
static void show_second(struct watcher *watcher, bool last)
{
    struct result live;
    result_init(&live, "watch", 0, NULL);
    struct analysis *analysis = analyse(&watcher->second, &watcher->processes);
    view_note(&live, "The last second of %s. Ctrl-C ends the watch, with a summary.",
              show_ns((watcher->total.elapsed_ns + NS_PER_S / 2) / NS_PER_S * NS_PER_S).text);
    report_workloads(analysis, &live);
    report_processes(analysis, PROCESSES_SHOWN_LIVE, &live);
    report_devices(analysis, &live);
    report_conclusions(analysis, &live);
    json_object_del(result_part(&live, "findings"), "processes");
    struct progress progress = progress_so_far(watcher);
    progress.details = result_part(&live, "findings");
    progress.live = last || watcher->watch->command ? NULL : &live; /* a command has the terminal */
    report_progress(&watcher->run->context, &progress);
    free(analysis);
    result_free(&live);
    sample_clear(&watcher->second);
}

static bool is_over(struct watcher *watcher)
{
    const struct number pid = watcher->watch->pid;
    return interrupt_signal() ||
           (watcher->watch->command && command_has_ended(&watcher->command)) ||
           (pid.given && !watcher->watch->command && kill((pid_t)pid.value, 0) != 0 &&
            errno == ESRCH);
}

static void watch_until_over(struct watcher *watcher)
{
    const struct clock *clock = watcher->run->context.clock;
    const struct number time = watcher->run->settings.time;
    const uint64_t end_ns = time.given ? watcher->start_ns + time.value : UINT64_MAX;
    uint64_t step_ns = watcher->start_ns + STEP_NS;
    for (bool over = false; !over;) {
        clock->sleep_until(clock, min_u64(min_u64(step_ns, end_ns), clock_now(clock) + PAUSE_NS));
        over = is_over(watcher) || clock_now(clock) >= end_ns;
        const uint64_t now_ns = clock_now(clock);
        if (watcher->tracer)
            tracer_drain(watcher->tracer);
        if (!over && now_ns < step_ns)
            continue;
        take_step(watcher, now_ns);
        step_ns += (1 + (now_ns - min_u64(step_ns, now_ns)) / STEP_NS) * STEP_NS;
        if (over || watcher->second.elapsed_ns > NS_PER_S - STEP_NS / 2)
            show_second(watcher, over);
    }
}

/* The command is the user's own, so --time ends the watch but not the command. */
static void await_command(struct watcher *watcher)
{
    const struct run_context *context = &watcher->run->context;
    while (!interrupt_signal() && !command_has_ended(&watcher->command))
        context->clock->sleep_until(context->clock, clock_now(context->clock) + PAUSE_NS);
    if (!watcher->command.ended)
        command_interrupt(&watcher->command, interrupt_signal());
}

static void report_losses(const struct watcher *watcher, struct result *result)
{
    const struct sample *total = &watcher->total;
    if (!total->traced)
        view_note(result, "Counters give means, and count a disk's queue as the disk. Tracing "
                          "would add the filesystem and the page cache, the queue, throttles, "
                          "tail latencies, and which process does what.");
    FIELDS_SAVE(
        result_part(result, "findings"),
        field_number("lost_events", NULL, UNIT_COUNT, total->traced ? (double)total->lost : NAN),
        field_number("unmatched_events", NULL, UNIT_COUNT,
                     total->traced ? (double)total->unmatched : NAN),
        field_count("elapsed_ns", NULL, UNIT_NS, total->elapsed_ns));
    if (total->lost > 0 ||
        (double)total->unmatched > UNMATCHED_TOLERATED * (double)progress_so_far(watcher).ios)
        result_warn(result, "lost-events",
                    "%s events were lost, and %s ended with no start seen, as those in flight at "
                    "the beginning do. The figures leave them out",
                    show_count(total->lost).text, show_count(total->unmatched).text);
    else if (total->unmatched > 0)
        view_note(result, "Left out for lack of a start, as when in flight at the beginning: %s.",
                  show_count(total->unmatched).text);
    if (total->unrecorded > 0)
        result_warn(result, "lost-events",
                    "%s lacks %s requests, as it could not be written fast enough",
                    watcher->watch->record_path, show_count(total->unrecorded).text);
}

static void warn_of_missing_counters(const struct watcher *watcher, struct result *result)
{
    const struct topology *topology = &watcher->watch->topology;
    for (size_t i = 0; !watcher->total.traced && i < topology->port_count; i++)
        if (!watcher->counters[watcher->steps % 2].at[i].known && topology->ports[i].number)
            result_warn(result, "skipped",
                        "%s keeps no counters (see its queue/iostats), or is gone",
                        topology->levels[topology->ports[i].level].name);
}

static void summarise(struct watcher *watcher)
{
    struct result *result = &watcher->run->result;
    const struct command *command = &watcher->command;
    struct analysis *analysis = analyse(&watcher->total, &watcher->processes);
    report_workloads(analysis, result);
    time_series_report(watcher->history, &watcher->total, result);
    report_processes(analysis, PROCESSES_SHOWN, result);
    report_devices(analysis, result);
    report_losses(watcher, result);
    warn_of_missing_counters(watcher, result);
    result_find(result, "command_status",
                command->ended ? json_integer(command->status) : json_null());
    if (watcher->watch->command && command->ended)
        view_note(result, "%s ended with status %d.", watcher->watch->command[0], command->status);
    else if (watcher->watch->command)
        view_note(result, "%s is still running, as process %ld.", watcher->watch->command[0],
                  (long)command->pid);
    report_conclusions(analysis, result);
    free(analysis);
}

static bool watch_and_summarise(struct watcher *watcher, struct error *error)
{
    struct run *run = watcher->run;
    const struct topology *topology = &watcher->watch->topology;
    const bool traced = watcher->tracer != NULL;
    sample_open(&watcher->step, topology, traced);
    sample_open(&watcher->second, topology, traced);
    sample_open(&watcher->total, topology, traced);
    watcher->history = time_series_open(topology, STEP_NS);
    if (!traced)
        port_counters_read(topology, &watcher->counters[0]);
    report_progress(&run->context, &(struct progress){0}); /* loading the tracer took a moment */
    watcher->start_ns = watcher->read_ns = clock_now(run->context.clock);
    if (watcher->watch->command &&
        !command_start(&watcher->command, watcher->watch->command, run->settings.json, error))
        return false;
    watch_until_over(watcher);
    tracer_close(watcher->tracer);
    watcher->tracer = NULL;
    if (watcher->watch->command)
        await_command(watcher);
    summarise(watcher);
    return true;
}

bool watch_run(struct run *run, struct error *error)
{
    struct watcher *watcher = must_allocate(1, sizeof *watcher);
    watcher->run = run;
    watcher->watch = run->state;
    const bool ok = start_tracer(watcher, error) && watch_and_summarise(watcher, error);
    tracer_close(watcher->tracer);
    log_page_close(watcher->log);
    sample_free(&watcher->step);
    sample_free(&watcher->second);
    sample_free(&watcher->total);
    free(watcher->history);
    free(watcher);
    return ok;
}
