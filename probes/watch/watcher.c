/* One watch: sampling step by step, the live view, and the summary. */
#include "probes/watch/watcher.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/program.h"
#include "core/engine/event_sink.h"
#include "core/result/field.h"
#include "drivers/graph/array_action.h"
#include "probes/watch/counters.h"
#include "probes/watch/keyboard.h"
#include "probes/watch/level_series.h"
#include "probes/watch/live.h"
#include "probes/watch/own_work.h"
#include "probes/watch/stalls.h"
#include "probes/watch/time_series.h"
#include "probes/watch/tracer.h"

#define STEP_NS (250 * NS_PER_MS)
#define PAUSE_NS (25 * NS_PER_MS)       /* between looks at the command and at the records */
#define OWN_SIGNAL_NS (200 * NS_PER_MS) /* a terminal's Ctrl-C has reached the command too */
#define ROWS_SHOWN 6
#define DISKS_SHOWN 24
#define UNMATCHED_TOLERATED 0.01
#define UNMATCHED_LEAST 10

struct watcher {
    struct run *run;
    const struct watch *watch;
    struct tracer *tracer; /* NULL: counters */
    struct log_page *log;
    struct bdev_counters counters[2];
    struct program command;
    struct keyboard keyboard;
    bool prints_lines;

    uint64_t start_ns, read_ns, steps, seconds;
    struct sample step, second, total;
    uint64_t begun_before; /* requests that were in flight at the start, at all levels */
    struct users users;
    struct members *members;
    struct stall_watch stalls;
    struct time_series *history;
    struct level_series *levels;
};

static bool start_tracer(struct watcher *watcher, struct error *error)
{
    const struct watch *watch = watcher->watch;
    const enum trace_choice choice = (enum trace_choice)number_or(watch->trace, TRACE_AUTO);
    struct result *result = &watcher->run->result;
    struct text *missing = arena_text(&result->arena);
    struct error why;
    if (choice == TRACE_NONE)
        return true;
    if (watch->record_path)
        watcher->log = log_page_open(watcher->run->context.log, 0);
    const struct trace_plan plan = {
        &watch->topology, choice != TRACE_BLOCK, (uint32_t)number_or(watch->pid, 0),
        watch->cgroup,    watcher->log,          watch->recorded_level};
    watcher->tracer = tracer_open(&plan, missing, &why);
    if (watcher->tracer && missing->length > 0)
        result_warn(result, "skipped", "%s", text_trim(missing->bytes));
    if (watcher->tracer)
        return true;
    if (choice != TRACE_AUTO || watch->record_path)
        return fail(error, why.status, why.code, "%s tracing, but %s",
                    watch->record_path ? "--record needs" : "--trace asks for", why.message);
    result_warn(
        result, "fallback", "only the devices' counters were read%s. As for tracing, %s",
        watch->pid.given || watch->unit ? ", which are of all processes, not of those chosen" : "",
        why.message);
    return true;
}

static void add_stall_event(void *listener, size_t level, uint64_t duration_ns, uint64_t ago_ns)
{
    const struct watcher *watcher = listener;
    const struct topology *topology = &watcher->watch->topology;
    struct event_sink *events = watcher->run->context.events;
    events->add(events, watcher->run->subjects[level_target(topology, level)].target,
                (struct event){EVENT_STALL, .device = topology->levels[level].node->name,
                               .at_ns = watcher->read_ns - ago_ns - duration_ns,
                               .duration_ns = duration_ns,
                               .message = watcher->stalls.levels[level].unseen
                                              ? "it was suspended, which holds up every request"
                                              : "a request waited, and was not answered"});
}

static void note_own_work(struct sample *step)
{
    for (size_t i = 0; i < step->topology->level_count; i++) {
        const struct node *node = step->topology->levels[i].node;
        if (!*node->array.sync_action)
            continue;
        const struct array_action action = array_read_action(node);
        if (*action.word)
            note_array_work(step, i, action.word);
    }
    note_snapshot_work(step);
}

static void take_step(struct watcher *watcher, uint64_t now_ns)
{
    struct sample *step = &watcher->step;
    struct bdev_counters *before = &watcher->counters[watcher->steps % 2],
                         *after = &watcher->counters[(watcher->steps + 1) % 2];
    sample_clear(step);
    step->elapsed_ns = now_ns - watcher->read_ns;
    watcher->read_ns = now_ns;
    watcher->steps++;
    if (watcher->tracer)
        tracer_read(watcher->tracer, step, &watcher->users);
    bdev_counters_read(step->topology, after);
    bdev_counters_sample(before, after, step);
    stalls_judge(&watcher->stalls, step);
    note_own_work(step);
    members_add(watcher->members, step);
    sample_add(&watcher->second, step);
    sample_add(&watcher->total, step);
    time_series_add(watcher->history, step);
}

static struct progress progress_so_far(const struct watcher *watcher)
{
    struct progress progress = {"watching", watcher->total.elapsed_ns, .fraction = NAN};
    struct iostat sum = {0};
    for (size_t i = 0; i < watcher->watch->topology.source_count; i++)
        for (enum io_class class = 0; class < WORKLOADS; class ++)
            add_entering(&watcher->total, i, class, &sum);
    progress.ios = sum.ios;
    progress.bytes = sum.bytes;
    return progress;
}

/* Whether it is a file or a pipe that takes nothing but the text. */
static bool is_stdout_a_log(const struct settings *settings)
{
    const char *const paths[] = {settings->output_path, settings->html_path, settings->csv_path,
                                 settings->stream_path, settings->log_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && file_standard_stream(paths[i]) == STDOUT_FILENO)
            return false;
    return !settings->json && !isatty(STDOUT_FILENO);
}

/* The last second, for the terminal or the log, and for --stream. A command has the terminal. */
static void show_second(struct watcher *watcher, bool last)
{
    const bool shown = !last && !watcher->watch->command;
    struct result live;
    result_init(&live, "watch", 0, NULL);
    struct analysis *analysis =
        analyse(&watcher->second, &watcher->users.recent_loads, watcher->members, &watcher->total);
    struct progress progress = progress_so_far(watcher);
    progress.details = arena_json(
        &live.arena, watcher->run->settings.stream_path ? live_findings(analysis) : json_object());
    progress.live = shown ? &live : NULL;
    if (shown && watcher->prints_lines) {
        struct text line = {0};
        live_line(analysis, watcher->seconds++ == 0, &line);
        json_put(live.document, "line", json_take_text(&line));
    } else if (shown) {
        live_screen(analysis, keyboard_is_ours() ? "q ends" : "Ctrl-C ends", &live);
    }
    report_progress(&watcher->run->context, &progress);
    level_series_add(watcher->levels, &watcher->second);
    free(analysis);
    result_free(&live);
    sample_clear(&watcher->second);
    watcher->users.recent_loads.count = 0;
}

static bool is_over(struct watcher *watcher)
{
    const struct number pid = watcher->watch->pid;
    return interrupt_signal() || (!watcher->watch->command && keyboard_quits(&watcher->keyboard)) ||
           (watcher->watch->command && program_has_ended(&watcher->command)) ||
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

static bool start_command(struct watcher *watcher, struct error *error)
{
    char *const *words = watcher->watch->command;
    const int number =
        program_start(&watcher->command, (const char *const *)words,
                      watcher->run->settings.json ? STDERR_FILENO : STDOUT_FILENO, false);
    return number == 0 || fail_errno(error, number, "cannot run %s", words[0]);
}

/* The command is the user's own, so --time ends the watch but not the command. */
static void await_command(struct watcher *watcher)
{
    const struct run_context *context = &watcher->run->context;
    while (!interrupt_signal() && !program_has_ended(&watcher->command))
        context->clock->sleep_until(context->clock, clock_now(context->clock) + PAUSE_NS);
    if (!program_ends_within(&watcher->command, OWN_SIGNAL_NS) &&
        kill(watcher->command.pid, interrupt_signal()) == 0)
        program_ends_within(&watcher->command, NS_PER_S);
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
    const uint64_t late = total->unmatched - min_u64(total->unmatched, watcher->begun_before);
    if (total->lost > 0)
        result_warn(result, "lost-events", "%s of the events were lost, and are in no figure",
                    show_count(total->lost).text);
    if (late > UNMATCHED_LEAST &&
        (double)late > UNMATCHED_TOLERATED * (double)progress_so_far(watcher).ios)
        result_warn(result, "lost-events",
                    "%s requests ended with no start seen, and are in no figure",
                    show_count(late).text);
    if (total->unrecorded > 0)
        result_warn(result, "lost-events",
                    "%s lacks %s requests, as it could not be written fast enough",
                    watcher->watch->record_path, show_count(total->unrecorded).text);
}

/* Only calls tell what lies under a path, and those on overlayfs do not. */
static void note_whole_filesystems(const struct sample *total, struct result *result)
{
    const struct topology *topology = total->topology;
    for (size_t i = 0; !topology->whole_machine && i < topology->source_count; i++) {
        const struct source_path *source = &topology->sources[i];
        if (source->filesystem_number && (*source->target->device->overlay ||
                                          (source->whole_root == NOWHERE && !total->calls_traced)))
            view_note(result, "The figures are of the whole filesystem that holds %s.",
                      source->target->path);
    }
}

static void warn_of_missing_counters(const struct watcher *watcher, struct result *result)
{
    const struct topology *topology = &watcher->watch->topology;
    for (size_t i = 0; !watcher->total.traced && i < topology->bdev_count; i++)
        if (!watcher->counters[watcher->steps % 2].at[i].known &&
            kernel_number(topology->bdevs[i].node) &&
            !topology->levels[topology->bdevs[i].level].aside)
            result_add_warning(result,
                               (struct notice){"skipped",
                                               level_target(topology, topology->bdevs[i].level),
                                               topology->bdevs[i].node->name},
                               "it keeps no counters (see its queue/iostats), or is gone");
}

static void summarise(struct watcher *watcher)
{
    struct result *result = &watcher->run->result;
    const struct program *command = &watcher->command;
    const struct topology *topology = &watcher->watch->topology;
    struct event_sink *events = watcher->run->context.events;
    events->settle(events);
    struct analysis *analysis =
        analyse(&watcher->total, &watcher->users.loads, watcher->members, &watcher->total);
    report_disks(analysis, DISKS_SHOWN, "Disks, with all their traffic", result);
    report_workloads(analysis, result);
    time_series_report(watcher->history, &watcher->total, result);
    level_series_report(watcher->levels, result);
    report_services(analysis, ROWS_SHOWN, "Who uses the disks", result);
    report_processes(&watcher->users.processes, watcher->total.unattributed, ROWS_SHOWN, result);
    report_watched_files(&watcher->users.files, topology, ROWS_SHOWN, result);
    report_devices(analysis, result);
    report_losses(watcher, result);
    note_whole_filesystems(&watcher->total, result);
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
    watcher->levels = level_series_open(topology);
    watcher->members = members_open(topology);
    watcher->stalls = (struct stall_watch){add_stall_event, watcher};
    watcher->prints_lines = !watcher->watch->command && is_stdout_a_log(&run->settings);
    bdev_counters_read(topology, &watcher->counters[0]);
    for (size_t i = 0; i < topology->bdev_count; i++)
        watcher->begun_before += watcher->counters[0].activity[i].in_flight;
    report_progress(&run->context, &(struct progress){0}); /* loading the tracer took a moment */
    watcher->start_ns = watcher->read_ns = clock_now(run->context.clock);
    if (watcher->watch->command && !start_command(watcher, error))
        return false;
    watch_until_over(watcher);
    keyboard_restore(&watcher->keyboard);
    stalls_finish(&watcher->stalls);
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
    free(watcher->levels);
    free(watcher->members);
    free(watcher);
    return ok;
}
