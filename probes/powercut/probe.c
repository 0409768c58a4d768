/* strata powercut: does the target keep what it acknowledged when the power goes? */
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/engine/measure.h"
#include "core/result/field.h"
#include "probes/powercut/journal_file.h"
#include "probes/powercut/journal_writer.h"
#include "probes/powercut/report.h"
#include "probes/powercut/writes.h"
#include "probes/run/workload_options.h"
#include "probes/shared/command.h"
#include "probes/shared/exercise/plan.h"

#define DEFAULT_LENGTH_BYTES GIB
#define DEFAULT_BATCH 32
#define DEFAULT_DEPTH 8
#define CHECK_DEPTH 4

struct powercut {
    const char *path; /* of the journal */
    bool check;
    struct sync_rule sync; /* SYNC_END: not given */
    struct number count;

    struct cut_writes writes;
    struct journal journal;
};

static bool parse_cut_sync(const struct option_spec *option, const char *text, void *field,
                           struct error *error)
{
    struct sync_rule *sync = field;
    struct option_spec shared = *option;
    shared.choice = sync_choice;
    return (parse_sync(&shared, text, field, error) && sync->mode >= SYNC_EACH) ||
           fail_usage(error, "--sync takes a number of writes, each or fua here; not '%.80s'",
                      text);
}

/* clang-format off */
static const struct option_spec options[] = {
    {"journal", OPTION_INPUT, offsetof(struct powercut, path), "FILE",
     "Where acknowledged writes are noted: a file on another disk, or - for stdout (stdin with "
     "--check)"},
    {"check", OPTION_FLAG, offsetof(struct powercut, check), NULL,
     "After the cut: only read the target, and hold it against the journal"},
    {"sync", OPTION_PARSED, offsetof(struct powercut, sync), "WHEN",
     "Flush after every so many writes (default 32), or after each; or fua, to force each to the "
     "medium and never flush", .parse = parse_cut_sync},
    {"count", OPTION_COUNT, offsetof(struct powercut, count), "N",
     "Stop after N writes (default: go on until the cut)", .least = 1, .most = UINT64_C(1) << 62},
    {0},
};
/* clang-format on */

static struct journal_header header_of(const struct target *target, struct cut_sequence sequence)
{
    struct journal_header header = {sequence, target->size_bytes};
    const struct node *disk = disk_of_target(target);
    journal_set_serial(&header, disk ? disk->serial : "");
    return header;
}

static bool open_target(struct run *run, struct error *error)
{
    struct stat identity;
    if (stat(run->operands[0], &identity) == 0 && S_ISDIR(identity.st_mode))
        return fail_usage(error,
                          "a scratch file in %s would not outlast the cut: name a disk or a file",
                          run->operands[0]);
    return run_open_operands(run, error);
}

static bool plan_sequence(struct run *run, struct error *error)
{
    struct powercut *powercut = run->state;
    struct subject *subject = &run->subjects[0];
    const struct sync_rule sync = powercut->sync;
    uint64_t record, depth;
    if (!settings_single(&run->settings.records, "record",
                         max_u64(4 * KIB, subject->target->logical_block_bytes), &record, error) ||
        !settings_single(&run->settings.depths, "depth", DEFAULT_DEPTH, &depth, error))
        return false;
    if (run->settings.threads.count > 0)
        return fail_usage(error, "the writes are one sequence: use --depth in place of --threads");
    if ((record | subject->offset | subject->target->logical_block_bytes) % DATA_SECTOR_BYTES != 0)
        return fail_usage(error, "--record, --offset and the target's sectors must be multiples of "
                                 "the 512 bytes that each stamp takes");
    const uint64_t length =
        number_or(run->settings.length, min_u64(subject->length, DEFAULT_LENGTH_BYTES));
    const uint64_t records = length / record, most = records / SEQUENCE_LEAST_BATCHES;
    const uint64_t batch = sync.mode == SYNC_EVERY  ? sync.writes
                           : sync.mode == SYNC_EACH ? 1
                                                    : min_u64(max_u64(DEFAULT_BATCH, depth), most);
    if (batch == 0 || batch > most)
        return fail_usage(
            error,
            "the range of %s must hold %d times the writes between two flushes: raise "
            "--length, or lower --record or --sync",
            show_bytes(length).text, SEQUENCE_LEAST_BATCHES);
    powercut->writes =
        (struct cut_writes){.sequence = {sequence_fresh_run(), run->seed, subject->offset, records,
                                         record, batch, sync.mode == SYNC_FUA},
                            .depth = (uint32_t)depth,
                            .count = powercut->count.value,
                            .time_ns = run->settings.time.value};
    subject->length = records * record;
    return true;
}

static bool route_writes(struct run *run, struct job *job, struct error *error)
{
    const struct powercut *powercut = run->state;
    const struct workload workload = cut_workload(&powercut->writes);
    struct exercise_setup setup = {0};
    return plan_route(run, 0, &setup, error) &&
           run_workload_job(run, 0, run->settings.backends.values[0], &workload, job, error) &&
           jobs_check(&run->context, job, 1, error);
}

static bool check_flush_arrives(const struct target *target, struct error *error)
{
    return !target->flush_stops_short ||
           fail_advising(error, ". Name a disk or a partition", STATUS_UNAVAILABLE, "flush",
                         "the filesystem of %s passes no flush on to the drive, so a sound drive "
                         "would be blamed for what a cut loses",
                         target->path);
}

static bool plan_writes(struct run *run, struct error *error)
{
    const struct powercut *powercut = run->state;
    const struct cut_writes *writes = &powercut->writes;
    struct job job;
    if (run->settings.runs.value > 1)
        return fail_usage(error, "each cut needs its check before the next: leave out --runs");
    if (!open_target(run, error) || !check_flush_arrives(run->subjects[0].target, error) ||
        !plan_sequence(run, error) || !route_writes(run, &job, error) ||
        !journal_file_check(run, powercut->path, error))
        return false;
    run->subjects[0].reads = false;
    run->subjects[0].writes = true;
    run->planned_ns = writes->time_ns;
    const struct shown fill = show_bytes(job.length),
                       record = show_bytes(job.workload.record_bytes);
    if (writes->count)
        run_declare(
            run, "It would fill those %s, then write at most %s more in records of %s.", fill.text,
            show(UNIT_BYTES, (double)writes->count * job.workload.record_bytes).text, record.text);
    else
        run_declare(run,
                    "It would fill those %s, then write records of %s as fast as they are taken "
                    "(%s a minute for each 1,000 IOPS) until %s.",
                    fill.text, record.text,
                    show(UNIT_BYTES, 60000.0 * job.workload.record_bytes).text,
                    writes->time_ns ? "--time is up" : "the power is cut");
    run_declare(run, "The journal would go to %s.",
                journal_is_stdout(powercut->path) ? "stdout" : powercut->path);
    return true;
}

static bool note_in_journal(void *writer, struct journal_entry entry)
{
    return journal_writer_note(writer, entry);
}

static void offer_check(struct run *run)
{
    const struct powercut *powercut = run->state;
    struct text *command = arena_text(&run->result.arena);
    text_add(command, "strata powercut");
    command_add_target(command, run->subjects[0].target->path);
    text_add(command, " --check --journal");
    command_add_word(command, journal_is_stdout(powercut->path) ? "FILE" : powercut->path);
    view_add_verbatim(view_verbatim(&run->result, "Once the power is back"), "%s", command->bytes);
    result_find(&run->result, "check_command", json_text(command->bytes));
}

static void report_writes(struct run *run, const struct route *route,
                          const struct measurement *measurements, bool ok)
{
    const struct cut_writes *writes = &((const struct powercut *)run->state)->writes;
    struct result *result = &run->result;
    for (size_t i = 0; i < 2 && measurements[i].ios > 0; i++)
        record_measurement(result, &measurements[i], route,
                           QUALITY_CACHED & quality_flags_of(&measurements[i], route));
    FIELDS_SHOW(
        result, result_part(result, "findings"), NULL,
        field_count("filled_bytes", "filled", UNIT_BYTES, measurements[0].bytes),
        field_count("acknowledged", "writes acknowledged", UNIT_COUNT, writes->acknowledged.writes),
        field_nonzero(NULL, "in", UNIT_NS, writes->acknowledged.elapsed_ms * NS_PER_MS));
    if (!writes->filled) {
        result_conclude(result, "It ended during the fill, so there is nothing to check.");
        return;
    }
    offer_check(run);
    result_conclude(result, ok ? "It stopped before any cut. A cache empties within moments, so "
                                 "only a cut while it writes is a test."
                               : "The target failed. If that was the cut, restore the power and "
                                 "run the check, before anything writes to it.");
}

static bool run_writes(struct run *run, struct error *error)
{
    struct powercut *powercut = run->state;
    struct cut_writes *writes = &powercut->writes;
    struct job job;
    if (!route_writes(run, &job, error))
        return false;
    const struct journal_header header = header_of(job.route.target, writes->sequence);
    const char *name = journal_is_stdout(powercut->path) ? "on stdout" : powercut->path;
    const int descriptor = journal_file_create(powercut->path, error);
    struct journal_writer *writer =
        descriptor < 0 ? NULL : journal_writer_open(descriptor, name, &header, error);
    if (!writer)
        return false;
    writes->note = note_in_journal;
    writes->context = writer;
    struct measurement *measurements = arena_allocate(&run->arena, 2, sizeof *measurements);
    /* The mark, since the journal's last line may never arrive. */
    const bool ok = cut_write(writes, &run->context, &job.route, measurements, error) &&
                    (!writes->filled || cut_mark_stop(writes, &run->context, &job.route, error));
    if (!ok)
        result_add_error(&run->result, error);
    writes->acknowledged.kind = ok ? ENTRY_STOPPED : ENTRY_FAILED;
    if (writes->filled)
        journal_writer_note(writer, writes->acknowledged);
    const bool closed = journal_writer_close(writer, run->context.timeout_ns, error);
    report_writes(run, &job.route, measurements, ok);
    return closed;
}

static bool read_journal(struct powercut *powercut, struct error *error)
{
    struct text text = {0};
    const bool ok =
        file_read(powercut->path, JOURNAL_LIMIT_BYTES, &text, error) &&
        journal_parse(text_string(&text), text.length, powercut->path, &powercut->journal, error);
    text_free(&text);
    return ok && (powercut->journal.count > 0 ||
                  fail(error, STATUS_INVALID, "journal",
                       "%s ends during the fill, before anything was acknowledged, so there is "
                       "nothing to check: repeat the test, and cut later",
                       powercut->path));
}

/* The options of the writes may be repeated, so that adding --check to that command is enough. */
static bool setup_check(struct run *run, struct exercise_setup *setup, struct error *error)
{
    *setup = (struct exercise_setup){.record_bytes = MIB, .depth = CHECK_DEPTH, .threads = 1};
    if (!plan_route(run, 0, setup, error))
        return false;
    const struct job job = exercise_job(setup, NULL, LOAD_READ);
    return jobs_check(&run->context, &job, 1, error);
}

static bool plan_check(struct run *run, struct error *error)
{
    struct powercut *powercut = run->state;
    if (!read_journal(powercut, error) || !open_target(run, error))
        return false;
    const struct journal_header *header = &powercut->journal.header;
    const struct cut_sequence *sequence = &header->sequence;
    struct subject *subject = &run->subjects[0];
    if (number_or(run->settings.offset, sequence->offset) != sequence->offset ||
        (run->settings.length.given &&
         subject->length / sequence->record_bytes != sequence->records))
        return fail_usage(error, "the journal gives the range: leave out --offset and --length");
    subject->offset = sequence->offset;
    subject->length = sequence_bytes(sequence);
    if (subject->offset + subject->length > subject->target->size_bytes)
        return fail(
            error, STATUS_INVALID, "journal",
            "%s has %s, and the journal's run was on a target of %s. Disks can change names "
            "at a reboot: see strata list",
            subject->target->path, show_bytes(subject->target->size_bytes).text,
            show_bytes(header->size_bytes).text);
    run->result.judging = JUDGING_STRICT;
    struct exercise_setup setup;
    return run_check_memory(sequence->records, error) && setup_check(run, &setup, error);
}

static bool run_check(struct run *run, struct error *error)
{
    const struct powercut *powercut = run->state;
    const struct journal *journal = &powercut->journal;
    struct exercise_setup setup;
    if (!setup_check(run, &setup, error))
        return false;
    struct cut_check check = {.sequence = journal->header.sequence,
                              .acknowledged = journal->entries[journal->count - 1].writes};
    const struct journal_header found = header_of(setup.job.route.target, check.sequence);
    struct measurement *measurement = arena_allocate(&run->arena, 1, sizeof *measurement);
    bool ok = cut_check_run(&check, &setup, measurement, error);
    ok = report_cut(&run->result, &check, journal, &found, measurement, error) && ok;
    if (ok && check.complete)
        journal_file_mark_checked(powercut->path, journal);
    identify_if_accused(run);
    exercise_free(check.exercise);
    return ok;
}

static bool powercut_plan(struct run *run, struct error *error)
{
    const struct powercut *powercut = run->state;
    if (!powercut->path)
        return fail_usage(error, "powercut needs --journal FILE, on another disk than the target; "
                                 "or --journal - and a pipe to another host");
    return powercut->check ? plan_check(run, error) : plan_writes(run, error);
}

static bool powercut_run(struct run *run, struct error *error)
{
    const struct powercut *powercut = run->state;
    return powercut->check ? run_check(run, error) : run_writes(run, error);
}

static void powercut_release(struct run *run)
{
    journal_free(&((struct powercut *)run->state)->journal);
}

const struct probe powercut_probe = {
    .name = "powercut",
    .operands = "TARGET",
    .summary = "Does it keep what it acknowledged when the power goes?",
    .description =
        "Fills the range (by default the first 1 GiB) with stamps, then writes records of 4 KiB at "
        "random, flushes, and notes in a journal what the target acknowledged. Cut the power once "
        "it says so, or once the journal has a second line.\n"
        "Afterwards --check only reads it. That reports acknowledged writes that are lost, torn "
        "records, "
        "and damage to sectors that were not being written, and exits with 1 if anything "
        "acknowledged is gone. A write in flight at the cut may be old or new.",
    .examples =
        {
            {"strata powercut /dev/sdb --journal /root/cut --destroy",
             "Write until the cut. Overwrites data"},
            {"strata powercut /dev/sdb --journal /root/cut --check", "Once the power is back"},
            {"ssh host strata powercut /dev/sdb --journal - --destroy >cut",
             "Keep the journal on a machine that stays up"},
            {"ssh host strata powercut /dev/sdb --journal - --check <cut", "And check with it"},
        },
    .least_operands = 1,
    .most_operands = 1,
    .figures = "acknowledged lost torn damaged_in_flight damaged_at_rest",
    .shared = EXERCISE_OPTION_GROUPS | TAKES_SEED | TAKES_DESTROY,
    .options = options,
    .state_bytes = sizeof(struct powercut),
    .plan = powercut_plan,
    .run = powercut_run,
    .release = powercut_release,
};
