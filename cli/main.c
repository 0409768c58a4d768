/* One straight trip: arguments -> plan -> guard -> engine -> result -> report. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/escort/escort.h"
#include "cli/fio.h"
#include "cli/help.h"
#include "cli/monitor.h"
#include "cli/outputs.h"
#include "cli/process.h"
#include "cli/report/fio/forms.h"
#include "cli/report_saved.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/request_log.h"
#include "core/engine/thread_group.h"
#include "core/result/condition.h"
#include "drivers/os/os.h"
#include "probes/runs.h"

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_S)

static int show_help(const struct intent *intent)
{
    struct text text = {0};
    if (intent->version && intent->command == &fio_probe)
        text_add(&text, FIO_VERSION "\n");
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
    const int descriptor = open_output(path, error);
    if (descriptor >= 0)
        run->context.log = request_log_open(descriptor, path, clock_now(run->context.clock), error);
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
        result_add_error(&run->result, &error);
}

static struct monitor monitor;

static void observe(void *run, const struct progress *progress)
{
    escort_update(run);
    monitor_observe(&monitor, progress);
}

/* Returns whether the probe was started. */
static bool execute_watched(const struct probe *probe, struct run *run, struct error *error)
{
    const char *stream_path = run->settings.dry_run ? NULL : run->settings.stream_path;
    const int stream = stream_path ? open_output(stream_path, error) : -1;
    if ((stream_path && stream < 0) || !open_log(run, error)) {
        result_add_error(&run->result, error);
        return false;
    }
    monitor_open(&monitor, stream, run->planned_ns);
    run->context.observe = observe;
    run->context.observer = run;
    escort_enter(STAGE_RUNNING);
    escort_update(run);
    if (!runs_execute(probe, run, error))
        result_add_error(&run->result, error);
    if (!monitor_close(&monitor)) {
        error_set_errno(error, errno, "the stream %s is incomplete", stream_path);
        result_add_error(&run->result, error);
    }
    close_log(run);
    if (!run->settings.dry_run)
        conditions_apply(&run->settings.fail_if, probe->figures, &run->result);
    return !run->settings.dry_run;
}

static int run_probe(const struct probe *probe, struct run *run)
{
    escort_enter(STAGE_PREPARING);
    run->seed = run->settings.seed.given ? run->settings.seed.value : random_fresh_seed();
    run->context =
        (struct run_context){.clock = clock_real(),
                             .timeout_ns = number_or(run->settings.timeout, DEFAULT_TIMEOUT_NS),
                             .fallback = &run->fallback,
                             .check_memory = run_check_memory,
                             .machine_cpu_ns = os_machine_cpu_ns,
                             .prepare_thread = os_prepare_worker,
                             .isolate_thread = os_isolate_worker};
    json_put(run->result.document, "host", os_describe_host());
    struct error error = {0};
    if (probe_prepare(probe, run, &error))
        return deliver(run, true, execute_watched(probe, run, &error));
    result_add_error(&run->result, &error);
    return deliver(run, true, false);
}

static int run_command(int argc, char **argv, const struct intent *intent,
                       const struct probe *command, struct run *run)
{
    struct error error = {0};
    const bool parsed = command == &fio_probe
                            ? fio_parse_arguments(argc, argv, intent->words[2], run, &error)
                            : parse_arguments(argc, argv, intent, command, run, &error);
    run->settings.json = intent->json;
    if (parsed && command != &report_command)
        escort_start(run, number_or(run->settings.timeout, DEFAULT_TIMEOUT_NS));
    if (check_redirections(run, &error) && parsed &&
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
    fio_adopt_name(&argc, &argv);
    const struct intent intent = read_intent(argc, argv);
    if (intent.help || intent.version || (intent.empty && !intent.json))
        return show_help(&intent);
    const struct probe *command = intent.command ? intent.command : command_named("survey");
    static struct run run;
    run.state = must_allocate(1, command->state_bytes);
    result_init(&run.result, command->name, argc, argv);
    const int exit_code = run_command(argc, argv, &intent, command, &run);
    escort_finish(exit_code);
    if (any_thread_abandoned())
        escort_abandon(exit_code);
    if (command->release)
        command->release(&run);
    run_close(&run);
    fio_release();
    free(run.operands);
    free(run.state);
    return exit_code;
}
