/* One straight trip: arguments -> plan -> guard -> engine -> result -> report. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/front_end.h"
#include "cli/help.h"
#include "cli/monitor.h"
#include "cli/outputs.h"
#include "cli/process.h"
#include "cli/report/page.h"
#include "cli/report_saved.h"
#include "cli/supervisor/supervisor.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/request_log.h"
#include "core/engine/thread_group.h"
#include "core/result/condition.h"
#include "drivers/os/os.h"
#include "probes/run/keeper.h"
#include "probes/run/repeat.h"
#include "probes/shared/checkpoint/checkpoint.h"

static int show_help(const struct intent *intent)
{
    struct text text = {0};
    const struct front_end *own = intent->command ? front_end_named(intent->command->name) : NULL;
    if (intent->version && own)
        text_add(&text, "%s\n", own->version);
    else if (intent->version)
        help_version(&text);
    else if (intent->command)
        help_command(intent->command, &text);
    else
        help_overview(&text);
    const bool asked = intent->help || intent->version;
    print_text(asked ? STDOUT_FILENO : STDERR_FILENO, &text);
    return asked ? STATUS_OK : STATUS_INVALID;
}

static bool open_log(struct run *run, struct error *error)
{
    const char *path = run->settings.log_path;
    if (!path || run->settings.dry_run)
        return true;
    run->context.log = request_log_open(path, clock_now(run->context.clock), error);
    return run->context.log != NULL;
}

static void close_log(struct run *run)
{
    struct error error;
    if (!run->context.log)
        return;
    const uint64_t waited_ns = request_log_waited_ns(run->context.log);
    if (waited_ns > 10 * NS_PER_MS)
        result_warn(&run->result, "log", "the log could not keep up, and held requests back for %s",
                    show_ns(waited_ns).text);
    if (!request_log_close(run->context.log, &error))
        add_output_error(&run->result, &error);
}

static struct monitor monitor;

static void observe(void *run, const struct progress *progress)
{
    supervisor_update(run);
    monitor_observe(&monitor, progress);
}

static void announce(const struct run *run)
{
    struct text text = {0};
    if (run->announcement && !run->settings.dry_run)
        add_wrapped(&text, "", 0, run->announcement);
    print_text(STDERR_FILENO, &text);
}

/* Returns whether the probe was started. */
static bool execute_watched(const struct probe *probe, struct run *run, struct error *error)
{
    const char *stream_path = run->settings.dry_run ? NULL : run->settings.stream_path;
    if (!monitor_open(&monitor, stream_path, run->planned_ns, error) || !open_log(run, error)) {
        add_output_error(&run->result, error);
        return false;
    }
    run->context.observe = observe;
    run->context.observer = run;
    run->mirror_events = supervisor_share_events;
    struct text restoring = {0};
    if (!run->settings.dry_run)
        keeper_announce(&restoring);
    print_text(STDERR_FILENO, &restoring);
    supervisor_enter(CHILD_RUNNING);
    announce(run);
    supervisor_update(run);
    if (!runs_execute(probe, run, error))
        result_add_error(&run->result, error);
    if (!monitor_close(&monitor, error))
        add_output_error(&run->result, error);
    close_log(run);
    if (!run->settings.dry_run)
        conditions_apply(&run->settings.fail_if, probe->figures, &run->result);
    return !run->settings.dry_run;
}

static int run_probe(const struct probe *probe, struct run *run)
{
    supervisor_enter(CHILD_PREPARING);
    keeper_start();
    run->seed = run->settings.seed.given ? run->settings.seed.value : random_fresh_seed();
    run->context = (struct run_context){
        .clock = clock_real(),
        .timeout_ns = number_or(run->settings.timeout, LEAST_DEFAULT_TIMEOUT_NS),
        .fallback = &run->fallback,
        .check_memory = run_check_memory,
        .machine = &os_machine,
        .prepare_thread = os_prepare_worker,
        .thread_is_runnable = os_worker_is_runnable,
        .isolate_thread = os_isolate_worker};
    json_put(run->result.document, "host", os_describe_host());
    struct error error = {0};
    const bool prepared = probe_prepare(probe, run, &error);
    if (check_redirections(run, &error) && prepared) /* the plan may have read further inputs */
        return deliver(run, true, execute_watched(probe, run, &error));
    result_add_error(&run->result, &error);
    return deliver(run, true, false);
}

static int run_command(int argc, char **argv, const struct intent *intent,
                       const struct probe *command, struct run *run)
{
    struct error error = {0};
    const struct front_end *own = front_end_named(command->name);
    const bool parsed = own ? own->parse(argc, argv, intent->words[2], run, &error)
                            : parse_arguments(argc, argv, intent, command, run, &error);
    run->settings.json = intent->json;
    if (parsed && command->changes_settings)
        keeper_prepare();
    if (parsed && command != &report_command)
        supervisor_start(run, number_or(run->settings.timeout, LEAST_DEFAULT_TIMEOUT_NS));
    if (check_redirections(run, &error) && parsed && resume_read(command, run, &error) &&
        conditions_check(&run->settings.fail_if, command->figures, &error) &&
        check_outputs(command, run, &error)) {
        if (command != &report_command)
            return run_probe(command, run);
        if (report_saved(run, &error))
            return STATUS_OK;
    }
    result_add_error(&run->result, &error);
    return deliver(run, false, false);
}

int main(int argc, char **argv)
{
    process_prepare();
    front_end_adopt_name(&argc, &argv);
    const struct intent intent = read_intent(argc, argv);
    if (intent.help || intent.version || (intent.empty && !intent.json))
        return show_help(&intent);
    const struct probe *command = intent.command ? intent.command : command_named("survey");
    static struct run run;
    run.state = must_allocate(1, command->state_bytes);
    result_init(&run.result, command->name, argc, argv);
    run.result.judging = command->judging;
    const int exit_code = run_command(argc, argv, &intent, command, &run);
    supervisor_finish(exit_code);
    if (any_thread_abandoned())
        supervisor_abandon(exit_code);
    if (command->release)
        command->release(&run);
    run_close(&run);
    if (front_end_named(command->name))
        front_end_named(command->name)->release();
    free(run.operands);
    free(run.state);
    return exit_code;
}
