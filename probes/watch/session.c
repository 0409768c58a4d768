#include "probes/watch/session.h"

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

struct session {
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

static bool start_tracer(struct session *session, struct error *error)
{
    const struct watch *watch = session->watch;
    const enum trace_choice choice = (enum trace_choice)number_or(watch->trace, TRACE_AUTO);
    struct result *result = &session->run->result;
    struct text missing = {0};
    struct error why;
    if (choice == TRACE_NONE)
        return true;
    if (watch->record_path)
        session->log = log_page_open(session->run->context.log, 0);
    const struct trace_plan plan = {&watch->topology, choice != TRACE_BLOCK,
                                    (uint32_t)number_or(watch->pid, 0), session->log,
                                    watch->recorded_level};
    session->tracer = tracer_open(&plan, &missing, &why);
    if (session->tracer && missing.length > 0)
        result_warn(result, "skipped", "%s", text_trim(missing.bytes));
    text_free(&missing);
    if (session->tracer)
        return true;
    if (choice != TRACE_AUTO || watch->record_path)
        return fail(error, why.status, why.code, "%s tracing, but %s",
                    watch->record_path ? "--record needs" : "--trace asks for", why.message);
    result_warn(result, "fallback", "only the devices' counters were read%s. As for tracing, %s",
                watch->pid.given ? ", which are of all processes whatever --pid says" : "",
                why.message);
    return true;
}

static void take_step(struct session *session, uint64_t now_ns)
{
    struct sample *step = &session->step;
    sample_clear(step);
    step->elapsed_ns = now_ns - session->read_ns;
    session->read_ns = now_ns;
    if (session->tracer) {
        tracer_read(session->tracer, step, &session->processes);
    } else {
        struct port_counters *before = &session->counters[session->steps % 2],
                             *after = &session->counters[(session->steps + 1) % 2];
        port_counters_read(step->topology, after);
        port_counters_sample(before, after, step);
    }
    session->steps++;
    sample_add(&session->second, step);
    sample_add(&session->total, step);
    time_series_add(session->history, step);
}

static struct progress progress_so_far(const struct session *session)
{
    struct progress progress = {"watching", session->total.elapsed_ns, .fraction = NAN};
    struct tally sum = {0};
    for (size_t i = 0; i < session->watch->topology.source_count; i++)
        for (enum io_class class = 0; class < WORKLOADS; class ++)
            add_entering(&session->total, i, class, &sum);
    progress.ios = sum.ios;
    progress.bytes = sum.bytes;
    return progress;
}

/* The last second, for the terminal and for --stream. Processes are counted from the start. */
static void show_second(struct session *session, bool last)
{
    struct result live;
    result_init(&live, "watch", 0, NULL);
    struct analysis *analysis = analyse(&session->second, &session->processes);
    view_note(&live, "The last second of %s. Ctrl-C ends the watch, with a summary.",
              show_ns((session->total.elapsed_ns + NS_PER_S / 2) / NS_PER_S * NS_PER_S).text);
    report_workloads(analysis, &live);
    report_processes(analysis, PROCESSES_SHOWN_LIVE, &live);
    report_devices(analysis, &live);
    report_conclusions(analysis, &live);
    json_object_del(result_part(&live, "findings"), "processes");
    struct progress progress = progress_so_far(session);
    progress.details = result_part(&live, "findings");
    progress.live = last || session->watch->command ? NULL : &live; /* a command has the terminal */
    report_progress(&session->run->context, &progress);
    free(analysis);
    result_free(&live);
    sample_clear(&session->second);
}

static bool is_over(struct session *session)
{
    const struct number pid = session->watch->pid;
    return interrupt_signal() ||
           (session->watch->command && command_has_ended(&session->command)) ||
           (pid.given && !session->watch->command && kill((pid_t)pid.value, 0) != 0 &&
            errno == ESRCH);
}

static void watch_until_over(struct session *session)
{
    const struct clock *clock = session->run->context.clock;
    const struct number time = session->run->settings.time;
    const uint64_t end_ns = time.given ? session->start_ns + time.value : UINT64_MAX;
    uint64_t step_ns = session->start_ns + STEP_NS;
    for (bool over = false; !over;) {
        clock->sleep_until(clock, min_u64(min_u64(step_ns, end_ns), clock_now(clock) + PAUSE_NS));
        over = is_over(session) || clock_now(clock) >= end_ns;
        const uint64_t now_ns = clock_now(clock);
        if (session->tracer)
            tracer_drain(session->tracer);
        if (!over && now_ns < step_ns)
            continue;
        take_step(session, now_ns);
        step_ns += (1 + (now_ns - min_u64(step_ns, now_ns)) / STEP_NS) * STEP_NS;
        if (over || session->second.elapsed_ns > NS_PER_S - STEP_NS / 2)
            show_second(session, over);
    }
}

/* The command is the user's own, so --time ends the watch but not the command. */
static void await_command(struct session *session)
{
    const struct run_context *context = &session->run->context;
    while (!interrupt_signal() && !command_has_ended(&session->command))
        context->clock->sleep_until(context->clock, clock_now(context->clock) + PAUSE_NS);
    if (!session->command.ended)
        command_interrupt(&session->command, interrupt_signal());
}

static void report_losses(const struct session *session, struct result *result)
{
    const struct sample *total = &session->total;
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
        (double)total->unmatched > UNMATCHED_TOLERATED * (double)progress_so_far(session).ios)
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
                    session->watch->record_path, show_count(total->unrecorded).text);
}

static void warn_of_missing_counters(const struct session *session, struct result *result)
{
    const struct topology *topology = &session->watch->topology;
    for (size_t i = 0; !session->total.traced && i < topology->port_count; i++)
        if (!session->counters[session->steps % 2].at[i].known && topology->ports[i].number)
            result_warn(result, "skipped",
                        "%s keeps no counters (see its queue/iostats), or is gone",
                        topology->levels[topology->ports[i].level].name);
}

static void summarise(struct session *session)
{
    struct result *result = &session->run->result;
    const struct command *command = &session->command;
    struct analysis *analysis = analyse(&session->total, &session->processes);
    report_workloads(analysis, result);
    time_series_report(session->history, &session->total, result);
    report_processes(analysis, PROCESSES_SHOWN, result);
    report_devices(analysis, result);
    report_losses(session, result);
    warn_of_missing_counters(session, result);
    result_find(result, "command_status",
                command->ended ? json_integer(command->status) : json_null());
    if (command->ended)
        view_note(result, "%s ended with status %d.", session->watch->command[0], command->status);
    else if (command->pid > 0)
        view_note(result, "%s is still running, as process %ld.", session->watch->command[0],
                  (long)command->pid);
    report_conclusions(analysis, result);
    free(analysis);
}

static bool watch_and_summarise(struct session *session, struct error *error)
{
    struct run *run = session->run;
    const struct topology *topology = &session->watch->topology;
    const bool traced = session->tracer != NULL;
    sample_open(&session->step, topology, traced);
    sample_open(&session->second, topology, traced);
    sample_open(&session->total, topology, traced);
    session->history = time_series_open(topology, STEP_NS);
    if (!traced)
        port_counters_read(topology, &session->counters[0]);
    report_progress(&run->context, &(struct progress){0}); /* loading the tracer took a moment */
    session->start_ns = session->read_ns = clock_now(run->context.clock);
    if (session->watch->command &&
        !command_start(&session->command, session->watch->command, run->settings.json, error))
        return false;
    watch_until_over(session);
    tracer_close(session->tracer);
    session->tracer = NULL;
    if (session->watch->command)
        await_command(session);
    summarise(session);
    return true;
}

bool watch_run(struct run *run, struct error *error)
{
    struct session *session = must_allocate(1, sizeof *session);
    session->run = run;
    session->watch = run->state;
    const bool ok = start_tracer(session, error) && watch_and_summarise(session, error);
    tracer_close(session->tracer);
    log_page_close(session->log);
    sample_free(&session->step);
    sample_free(&session->second);
    sample_free(&session->total);
    free(session->history);
    free(session);
    return ok;
}
