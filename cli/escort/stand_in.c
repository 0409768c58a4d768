/* The result that the escort gives for a child that has died or hangs. */
#include "cli/escort/shared.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/outputs.h"
#include "core/base/interrupt.h"
#include "core/base/units.h"
#include "core/result/field.h"
#include "drivers/os/os.h"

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

/* The probe did not get as far as drawing them. */
static void show_measurements(struct result *result)
{
    const json_t *all = result_part(result, "measurements");
    struct table table = table_open(result, NULL, "Measured until then");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *one = json_array_get(all, i);
        TABLE_ROW(&table, field_text(NULL, "", json_get_text(one, "name")),
                  field_text(NULL, "op", json_get_text(one, "op")),
                  field_number(NULL, "record", UNIT_BYTES, json_get_number(one, "record_bytes")),
                  field_number(NULL, "depth", UNIT_COUNT, json_get_number(one, "depth")),
                  field_number(NULL, "rate", UNIT_BYTES_PER_S, json_get_number(one, "bytes_per_s")),
                  field_number(NULL, "IOPS", UNIT_PER_S, json_get_number(one, "iops")));
    }
}

static void explain_hang(const struct escort_page *page, const struct ending *ending,
                         struct error *error)
{
    const char *access = page->note.serial % 2            ? page->note.access
                         : ending->stage == STAGE_SAVING  ? "saving the result"
                         : ending->stage == STAGE_VETTING ? "looking up an output or a target"
                                                          : "a call to the system";
    error_set(error, STATUS_FAILED, "hang",
              "%s has had no answer for %s. %sThe device or its driver hangs; if it is only slow, "
              "raise --timeout",
              access, show_ns(ending->stuck_ns).text,
              ending->stage < STAGE_RUNNING ? "Nothing was written, nor will be. " : "");
}

static void explain_lack_of_memory(struct error *error)
{
    const struct memory_room room = os_memory_room();
    error_set(error, STATUS_UNAVAILABLE, "limit",
              "the measuring process ran out of memory: %s left it about %s. Allow it more, or "
              "lower --record, --depth or --threads",
              room.limit, show_bytes(room.bytes).text);
}

/* A signal gives the exit code that it would have given without an escort. */
static void explain_death(int status, struct error *error)
{
    error_set(error, STATUS_FAILED, "died", "the measuring process ended without a result");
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
                     number == SIGKILL ? ". If nobody sent that, memory ran out: see dmesg"
                     : crash           ? ". If nobody sent that, it is a fault in strata"
                                       : "");
    }
}

/* Even looking at an output may hang, if it is on the disk that does. */
static int print_only(struct run *run)
{
    struct settings *settings = &run->settings;
    settings->output_path = settings->html_path = settings->csv_path = NULL;
    settings->log_path = settings->stream_path = NULL;
    return deliver(run, false, false);
}

/* So the files are saved by a second child, for which this process may stand in too. */
static int save_and_print(struct run *run, uint64_t timeout_ns, bool started)
{
    escort_start(run, timeout_ns);
    const int exit_code = deliver(run, true, started);
    escort_finish(exit_code);
    return exit_code;
}

int escort_stand_in(const struct escort *escort, const struct ending *ending, const char *updates,
                    struct run *run)
{
    static bool stood_in;
    const bool again = stood_in;
    struct error error;
    stood_in = true;
    if (ending->stage == STAGE_VETTING) { /* the operands may be what hangs */
        run->operand_count = 0;
        check_redirections(run, &error);
    }
    if (escort->page->out_of_memory)
        explain_lack_of_memory(&error);
    else if (ending->stuck_ns > 0)
        explain_hang(escort->page, ending, &error);
    else
        explain_death(ending->status, &error);
    if (!again) {
        json_put(run->result.document, "host", os_describe_host());
        merge_updates(updates, &run->result);
        show_measurements(&run->result);
    }
    result_add_error(&run->result, &error);
    if (again || ending->stage == STAGE_VETTING ||
        (ending->stage == STAGE_SAVING && ending->stuck_ns > 0))
        return print_only(run);
    return save_and_print(run, escort->timeout_ns, ending->stage == STAGE_RUNNING);
}
