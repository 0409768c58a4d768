/* The result that the supervisor gives for a child that has died or hangs. */
#include "cli/supervisor/shared.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/outputs.h"
#include "core/base/interrupt.h"
#include "core/base/units.h"
#include "core/result/field.h"
#include "drivers/os/os.h"
#include "probes/run/keeper.h"
#include "probes/shared/checkpoint/checkpoint.h"

/* The last line may be cut short, and is then no JSON. */
static void merge_updates(const char *lines, struct result *result)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        json_t *update = json_loadb(lines, (size_t)(end - lines), 0, NULL), *value;
        const char *key;
        json_object_foreach(update, key, value) json_array_append(result_part(result, key), value);
        json_decref(update);
    }
}

static void adopt(const struct evidence *evidence, json_t *list)
{
    json_t *entries = json_loads(evidence->copies[evidence->complete], 0, NULL);
    json_array_extend(list, entries);
    json_decref(entries);
}

/* The probe did not get as far as drawing them. */
static void show_measurements(struct result *result)
{
    struct table table = table_open(result, NULL, "Measured until then");
    EACH_JSON (one, result_part(result, "measurements")) {
        TABLE_ROW(&table, field_text(NULL, "", json_get_text(one, "name")),
                  field_text(NULL, "op", json_get_text(one, "op")),
                  field_number(NULL, "record", UNIT_BYTES, json_get_number(one, "record_bytes")),
                  field_number(NULL, "depth", UNIT_COUNT, json_get_number(one, "depth")),
                  field_number(NULL, "rate", UNIT_BYTES_PER_S, json_get_number(one, "bytes_per_s")),
                  field_number(NULL, "IOPS", UNIT_PER_S, json_get_number(one, "iops")));
    }
}

static void explain_hang(const struct supervisor_page *page, const struct ending *ending,
                         struct error *error)
{
    const char *access = page->note.serial % 2            ? page->note.access
                         : ending->state == CHILD_SAVING  ? "saving the result"
                         : ending->state == CHILD_VETTING ? "looking up an output or a target"
                                                          : "a call to the system";
    error_set(error, STATUS_FAILED, "hang", "%s has had no answer for %s%s", access,
              show_ns(ending->stuck_ns).text,
              ending->state < CHILD_RUNNING ? ". Nothing was written, nor will be" : "");
    error_advise(error, ". The device or its driver hangs; if it is only slow, raise {timeout}");
    error->faultless = ending->state == CHILD_SAVING;
}

static void explain_lack_of_memory(struct error *error)
{
    const struct memory_room room = os_memory_room();
    error_set(error, STATUS_UNAVAILABLE, "limit",
              "the measuring process ran out of memory: %s left it about %s", room.limit,
              show_bytes(room.bytes).text);
    error_advise(error, ". Allow it more, or lower {record}, {depth} or {threads}");
}

/* A signal gives the exit code that it would have given without a supervisor. */
static void explain_death(int status, struct error *error)
{
    error_set(error, STATUS_FAILED, "died", "the measuring process ended without a result");
    error->faultless = true;
    if (status < 0) {
        error_append(error, ", while a request of its hangs");
    } else if (WIFEXITED(status)) {
        error_append(error, ", with the exit code %d", WEXITSTATUS(status));
    } else {
        const int number = WTERMSIG(status);
        const bool crash = number == SIGSEGV || number == SIGABRT || number == SIGBUS ||
                           number == SIGILL || number == SIGFPE;
        interrupt_raise(number);
        error_append(error, ": it was killed by signal %d (%s)%s", number, strsignal(number),
                     number == SIGKILL  ? ". If nobody sent that, memory ran out: see dmesg"
                     : number == SIGSYS ? ". A system call filter (seccomp, or systemd's "
                                          "SystemCallFilter) forbids a call that it needs"
                     : crash            ? ". If nobody sent that, it is a fault in strata"
                                        : "");
    }
}

/* It holds far more than can be told from here. */
static void spare_checkpoint(struct run *run)
{
    struct settings *settings = &run->settings;
    checkpoint_offer(run, settings->output_path ? settings->output_path : settings->resume_path);
    settings->output_path = NULL;
}

/* Even looking at an output may hang, if it is on the disk that does. */
static int print_only(struct run *run)
{
    struct settings *settings = &run->settings;
    settings->output_path = settings->html_path = settings->csv_path = NULL;
    settings->log_path = settings->stream_path = NULL;
    return deliver(run, false, false);
}

/* So the files are saved by a second child, from which this process may take over too. */
static int save_and_print(struct run *run, uint64_t timeout_ns, bool started)
{
    supervisor_start(run, timeout_ns);
    const int exit_code = deliver(run, true, started);
    supervisor_finish(exit_code);
    return exit_code;
}

int supervisor_take_over(const struct supervisor *supervisor, const struct ending *ending,
                         const char *updates, struct run *run)
{
    static bool taken_over;
    const bool again = taken_over;
    struct error error;
    taken_over = true;
    if (ending->state == CHILD_VETTING) { /* the operands may be what hangs */
        run->operand_count = 0;
        check_redirections(run, &error);
    }
    if (supervisor->page->out_of_memory)
        explain_lack_of_memory(&error);
    else if (ending->stuck_ns > 0)
        explain_hang(supervisor->page, ending, &error);
    else
        explain_death(ending->status, &error);
    if (!again) {
        json_put(run->result.document, "host", os_describe_host());
        merge_updates(updates, &run->result);
        adopt(&supervisor->page->checks, result_part(&run->result, "checks"));
        adopt(&supervisor->page->events, result_part(&run->result, "events"));
        run->result.judging = (enum judging)supervisor->page->judging;
        show_measurements(&run->result);
        if (supervisor->page->checkpointed)
            spare_checkpoint(run);
    }
    if (!error.faultless && json_array_size(result_part(&run->result, "targets")) == 1)
        error_blame(&error, 0);
    result_add_error(&run->result, &error);
    if (!again && ending->state == CHILD_RUNNING)
        keeper_finish(&run->result);
    if (again || ending->state == CHILD_VETTING ||
        (ending->state == CHILD_SAVING && ending->stuck_ns > 0))
        return print_only(run);
    return save_and_print(run, supervisor->timeout_ns, ending->state == CHILD_RUNNING);
}
