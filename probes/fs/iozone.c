/* strata fs iozone: sequential writing and reading, by file size and record size. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/stats/fit.h"
#include "probes/fs/present.h"
#include "probes/fs/stream.h"
#include "probes/probe.h"

#define AUTO_STEPS 5 /* 1 to 16 MB, and 512 to 8192 bytes */
#define AGREEING_SIZES 4
#define FIRST_RECORD_BYTES 512

enum transfer_way { WRITING, READING, DIRECTIONS };
static const char *const direction_names[] = {"write", "read"};

/* File sizes and record sizes double from the first, `steps` of each. */
struct iozone {
    struct suite suite;
    struct stream stream;
    uint64_t first_file_bytes, first_record_bytes;
    size_t steps;
};

static struct phase *phase_at(const struct iozone *iozone, size_t file, size_t record,
                              enum transfer_way direction)
{
    return &iozone->suite.phases[(file * iozone->steps + record) * DIRECTIONS + direction];
}

static uint64_t file_bytes_at(const struct iozone *iozone, size_t file)
{
    return iozone->first_file_bytes << file;
}

static bool write_file(struct fs_worker *worker, void *state, struct error *error)
{
    return stream_write(&((struct iozone *)state)->stream, worker, error);
}

static bool read_file(struct fs_worker *worker, void *state, struct error *error)
{
    return stream_read(&((struct iozone *)state)->stream, worker, error);
}

/* The sync keeps the freeing of this file out of the next one's figures. */
static bool remove_file(struct fs_worker *worker, void *state, struct error *error)
{
    struct iozone *iozone = state;
    return stream_remove(&iozone->stream, worker, error) &&
           (iozone->suite.classic || suite_sync(&iozone->suite, worker, error));
}

static bool run_trial(void *state, struct error *error)
{
    struct iozone *iozone = state;
    struct suite *suite = &iozone->suite;
    for (size_t row = 0; row < iozone->steps * iozone->steps; row++) {
        struct phase *phases = &suite->phases[row * DIRECTIONS];
        iozone->stream.file_bytes = file_bytes_at(iozone, row / iozone->steps);
        iozone->stream.record_bytes = (size_t)phases->record_bytes;
        if (!suite_time(suite, &phases[WRITING], write_file, error) || !suite_evict(suite, error) ||
            !suite_time(suite, &phases[READING], read_file, error) ||
            !suite_untimed(suite, "removing", remove_file, error))
            return false;
    }
    return true;
}

static void name_phases(struct iozone *iozone)
{
    const size_t steps = iozone->steps;
    suite_reset_phases(&iozone->suite, steps * steps * DIRECTIONS);
    for (size_t i = 0; i < iozone->suite.phase_count; i++) {
        const size_t file = i / DIRECTIONS / steps, record = i / DIRECTIONS % steps;
        const uint64_t record_bytes = iozone->first_record_bytes << record;
        char name[sizeof iozone->suite.phases->name];
        text_format(name, sizeof name, "%s %s/%s", direction_names[i % DIRECTIONS],
                    show_as_typed(file_bytes_at(iozone, file)).text,
                    show_as_typed(record_bytes).text);
        struct phase *phase =
            suite_name_phase(&iozone->suite, i, name,
                             i % DIRECTIONS == WRITING ? PHASE_WRITE : PHASE_READ, "record");
        phase->record_bytes = record_bytes;
        phase->unlisted = file + 1 < steps || (record > 0 && record + 1 < steps);
    }
}

static double rate_of(const struct phase *phase)
{
    return phase->unfinished ? NAN : measurement_bytes_per_s(&phase->sum);
}

static void add_grid(const struct iozone *iozone, enum transfer_way direction,
                     struct result *result)
{
    struct shown titles[AUTO_STEPS];
    struct column columns[1 + AUTO_STEPS] = {{"file", UNIT_BYTES, false}};
    for (size_t record = 0; record < AUTO_STEPS; record++) {
        titles[record] = show_bytes(iozone->first_record_bytes << record);
        columns[1 + record] = (struct column){titles[record].text, UNIT_BYTES_PER_S, false};
    }
    const char *title = direction == WRITING ? "Written, by record size" : "Read, by record size";
    json_t *table = view_table(result, title, columns, COUNT_OF(columns));
    json_t *series = view_series(result, title, (struct axis){"record", UNIT_BYTES, true},
                                 (struct axis){"rate", UNIT_BYTES_PER_S, false});
    view_mark_tabulated(series);
    for (size_t file = 0; file < AUTO_STEPS; file++) {
        json_t *cells[1 + AUTO_STEPS] = {json_count(file_bytes_at(iozone, file))};
        json_t *line = view_add_line(series, show_bytes(file_bytes_at(iozone, file)).text);
        for (size_t record = 0; record < AUTO_STEPS; record++) {
            const struct phase *phase = phase_at(iozone, file, record, direction);
            const double rate = rate_of(phase), spread = rate * measurement_margin(&phase->sum);
            cells[1 + record] = json_decimal(rate);
            if (isfinite(rate))
                view_add_point(line, (double)phase->record_bytes,
                               (struct interval){rate, rate - spread, rate + spread});
        }
        view_add_row(table, cells, COUNT_OF(cells));
    }
}

/* The gain at a record size, if one file size's curve steps there; else NAN. */
static double step_at(const struct iozone *iozone, enum transfer_way direction, size_t file,
                      size_t index)
{
    struct rate_point curve[AUTO_STEPS];
    for (size_t record = 0; record < AUTO_STEPS; record++) {
        const struct phase *phase = phase_at(iozone, file, record, direction);
        curve[record] = (struct rate_point){(double)phase->record_bytes, rate_of(phase),
                                            measurement_margin(&phase->sum)};
    }
    return curve_steps_at(curve, AUTO_STEPS, index)
               ? curve[index].bytes_per_s / curve[index - 1].bytes_per_s
               : NAN;
}

/* Rows last milliseconds, so one may step by chance. A step is what most file sizes agree on. */
static double agreed_step(const struct iozone *iozone, enum transfer_way direction, size_t record)
{
    double rises[AUTO_STEPS], drops[AUTO_STEPS];
    size_t rise_count = 0, drop_count = 0;
    for (size_t file = 0; file < AUTO_STEPS; file++) {
        const double gain = step_at(iozone, direction, file, record);
        if (gain > 1)
            rises[rise_count++] = gain;
        else if (gain < 1)
            drops[drop_count++] = gain;
    }
    if (rise_count >= AGREEING_SIZES)
        return sample_median(rises, rise_count);
    return drop_count >= AGREEING_SIZES ? sample_median(drops, drop_count) : NAN;
}

static void add_steps(const struct iozone *iozone, struct result *result)
{
    json_t *steps = result_find(result, "steps", json_array());
    for (enum transfer_way direction = WRITING; direction < DIRECTIONS; direction++) {
        for (size_t record = 1; record < AUTO_STEPS; record++) {
            const double gain = agreed_step(iozone, direction, record);
            const uint64_t record_bytes = iozone->first_record_bytes << record;
            if (isnan(gain))
                continue;
            FIELDS_SAVE(json_push(steps, json_object()),
                        field_text("op", NULL, direction_names[direction]),
                        field_count("record_bytes", NULL, UNIT_BYTES, record_bytes),
                        field_number("ratio", NULL, UNIT_RATIO, gain));
            result_conclude(result, "The %s rate steps %s at records of %s, to %s the one before.",
                            direction_names[direction], gain > 1 ? "up" : "down",
                            show_bytes(record_bytes).text, show(UNIT_RATIO, gain).text);
        }
    }
    if (json_array_size(steps) == 0)
        result_conclude(result,
                        "There is no record size at which the rate steps for most file sizes.");
}

static void add_rows(const struct iozone *iozone, struct result *result)
{
    const bool classic = iozone->suite.classic;
    json_t *rows = result_find(result, "rows", json_array());
    if (classic)
        view_add_classic(result, "%-7s %-7s %-19s %s", "MB", "reclen", "bytes/sec written",
                         "bytes/sec read");
    for (size_t i = 0; i < iozone->steps * iozone->steps; i++) {
        const struct phase *phases = &iozone->suite.phases[i * DIRECTIONS];
        const uint64_t file_bytes = file_bytes_at(iozone, i / iozone->steps);
        const double written = rate_of(&phases[WRITING]), read = rate_of(&phases[READING]);
        if (!isfinite(read))
            break;
        FIELDS_SAVE(json_push(rows, json_object()),
                    field_count("file_bytes", NULL, UNIT_BYTES, file_bytes),
                    field_count("record_bytes", NULL, UNIT_BYTES, phases->record_bytes),
                    field_number("write_bytes_per_s", NULL, UNIT_BYTES_PER_S, written),
                    field_number("read_bytes_per_s", NULL, UNIT_BYTES_PER_S, read));
        if (classic)
            view_add_classic(result, "%-7" PRIu64 " %-7" PRIu64 " %-19.0f %.0f", file_bytes / MIB,
                             phases->record_bytes, written, read);
    }
}

static bool run_iozone(struct run *run, struct error *error)
{
    struct iozone *iozone = run->state;
    struct suite *suite = &iozone->suite;
    const uint64_t largest_record_bytes = iozone->first_record_bytes << (iozone->steps - 1);
    name_phases(iozone);
    const bool done = stream_prepare(&iozone->stream, suite, (size_t)largest_record_bytes, error) &&
                      suite_repeat(suite, run_trial, error);
    if (suite->compared_count) {
        present_method(suite);
        return present_comparison(suite, done, error);
    }
    add_rows(iozone, &run->result);
    if (iozone->steps == AUTO_STEPS && phase_was_timed(suite->phases)) {
        add_grid(iozone, WRITING, &run->result);
        add_grid(iozone, READING, &run->result);
        if (phases_complete(suite)) {
            view_note(&run->result, "The largest file in detail, at the smallest and the largest "
                                    "record; --json has all 50 phases.");
        }
    }
    present_phases(suite);
    if (iozone->steps == AUTO_STEPS && phases_complete(suite) && !suite->contradicted)
        add_steps(iozone, &run->result);
    present_method(suite);
    return done;
}

/* After the first, a word that could be a size is one: a directory named 16 is written ./16. */
static size_t count_directories(const struct run *run)
{
    size_t count = 1;
    for (; count < run->operand_count; count++) {
        const char *word = run->operands[count];
        struct stat status;
        uint64_t bytes;
        if (strcasecmp(word, "auto") == 0 || parse_size(word, &bytes) ||
            (!strchr(word, '/') && stat(word, &status) != 0))
            break;
    }
    return count;
}

static bool parse_sizes(struct iozone *iozone, char *const *words, size_t count,
                        struct error *error)
{
    const bool automatic = count == 0 || strcasecmp(words[0], "auto") == 0;
    iozone->steps = automatic ? AUTO_STEPS : 1;
    iozone->first_file_bytes = MIB;
    iozone->first_record_bytes = FIRST_RECORD_BYTES;
    if (count > 2)
        return fail_usage(error, "'%.200s' is one argument too many: the directories come first",
                          words[2]);
    if (!automatic && !parse_megabytes(words[0], &iozone->first_file_bytes, error))
        return false;
    if (count < 2)
        return true;
    const char *record = words[1];
    const uint64_t most_bytes = min_u64(iozone->first_file_bytes, RECORD_LIMIT_BYTES);
    if (automatic)
        return fail_usage(error, "auto tries its own record sizes; leave out '%s'", record);
    if (!parse_size(record, &iozone->first_record_bytes) || iozone->first_record_bytes == 0)
        return fail_usage(error, "'%s' is no record size; give bytes, such as 8192 or 8K", record);
    if (iozone->first_record_bytes > most_bytes)
        return fail_limit(error, "a record of this file can be %s at most, not %s",
                          show_bytes(most_bytes).text, record);
    return true;
}

static bool plan_iozone(struct run *run, struct error *error)
{
    struct iozone *iozone = run->state;
    const size_t count = count_directories(run);
    if (!parse_sizes(iozone, run->operands + count, run->operand_count - count, error))
        return false;
    const uint64_t largest_bytes = file_bytes_at(iozone, iozone->steps - 1);
    if (!suite_plan(&iozone->suite, run, run_operands(run), count, largest_bytes, error))
        return false;
    run_declare(run, "Writes, reads and removes %s %s in a private directory under %s.",
                iozone->steps > 1 ? "25 files, one at a time, of up to" : "one file of",
                show_bytes(largest_bytes).text, suite_where(&iozone->suite));
    return true;
}

static const struct option_spec options[] = {
    SUITE_OPTIONS("Flush and evict nothing, and print IOzone's table"),
    {0},
};

const struct probe iozone_probe = {
    .name = "fs iozone",
    .operands = "DIR... [auto | MB [RECLEN]]",
    .summary = "IOzone: write and read by file and record size",
    .description = "Writes a file from end to end, then reads it. With auto, the default, it does "
                   "so for files of 1 to 16 MB and records of 512 to 8192 bytes, and names the "
                   "record sizes at which the rate steps. MB and RECLEN (bytes, default 512) ask "
                   "for one row instead.\n"
                   "Each write ends with a flush, and the file is evicted from the cache before it "
                   "is read." SUITE_COMPARES,
    .examples = {{"strata fs iozone /mnt/data", "The table of 25 rows"},
                 {"strata fs iozone /mnt/data 1024 64K", "One file of 1 GiB in records of 64 KiB"}},
    .least_operands = 1,
    .most_operands = WORK_DIRS_LIMIT + 2,
    .shared = SUITE_SHARED | TAKES_SEED,
    .options = options,
    .state_bytes = sizeof(struct iozone),
    .plan = plan_iozone,
    .run = run_iozone,
    .release = suite_release,
};
