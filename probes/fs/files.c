/* strata fs files: is metadata written synchronously, and does it stay cached? */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "drivers/target/device.h"
#include "probes/fs/present.h"
#include "probes/fs/stream.h"
#include "probes/fs/walk.h"
#include "probes/probe.h"

#define DEFAULT_COUNT 10000
#define DEFAULT_BYTES KIB
#define COUNT_LIMIT 100000000
#define SIZE_LIMIT_BYTES (16 * MIB)
#define FILES_PER_DIRECTORY 100

enum { CREATE, SYNC_CREATE, RECREATE, SYNC_RECREATE, WALK, STAT, REMOVE, SYNC_REMOVE, PHASES };

struct files {
    struct suite suite;
    struct number count, size;
    struct stream data;     /* for its buffer */
    uint64_t written_bytes; /* in all passes, so that no two files are alike */
};

static uint32_t subdirectory_of(uint32_t file)
{
    return file / FILES_PER_DIRECTORY;
}

static bool write_file(int directory, uint32_t file, const uint8_t *data, size_t length)
{
    const int descriptor = openat(directory, name_of_file(subdirectory_of(file), file).text,
                                  O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return descriptor >= 0 && close_after(descriptor, file_write_all(descriptor, data, length));
}

/* Directories are part of the step's time, but are not counted as its operations. */
static bool write_files(struct fs_worker *worker, struct files *files, bool fresh,
                        struct error *error)
{
    const struct work_dir *dir = files->suite.dirs;
    const size_t length = (size_t)files->size.value;
    for (uint32_t file = 0; file < files->count.value && !worker_stopping(worker); file++) {
        if (fresh && file % FILES_PER_DIRECTORY == 0) {
            worker_begin(worker, "mkdir");
            if (mkdirat(dir->directory, name_of_subdirectory(subdirectory_of(file)).text, 0700))
                return work_dir_fail(dir, "make a directory", error);
        }
        const uint8_t *data = stream_data(&files->data, files->written_bytes);
        files->written_bytes += length;
        worker_begin(worker, "create");
        if (!write_file(dir->directory, file, data, length))
            return work_dir_fail(dir, "write a file", error);
        worker_end_transfer(worker, true, length);
    }
    return true;
}

static bool create_files(struct fs_worker *worker, void *state, struct error *error)
{
    return write_files(worker, state, true, error);
}

static bool recreate_files(struct fs_worker *worker, void *state, struct error *error)
{
    return write_files(worker, state, false, error);
}

static bool sync_files(struct fs_worker *worker, void *state, struct error *error)
{
    if (!suite_sync(state, worker, error))
        return false;
    if (!worker_stopping(worker))
        worker_end(worker, 0, 0);
    return true;
}

static void note_failure(struct tree_walk *walk, const char *name, int number)
{
    (void)name;
    *(int *)walk->context = number;
}

static bool count_entry(struct tree_walk *walk, const struct entry *entry)
{
    if (!entry->is_directory)
        worker_end(walk->worker, 0, 0);
    return true;
}

static bool stat_entry(struct tree_walk *walk, const struct entry *entry)
{
    struct stat status;
    if (fstatat(entry->directory, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return count_entry(walk, entry);
    note_failure(walk, entry->name, errno);
    return false;
}

static bool walk_all(struct fs_worker *worker, const struct files *files, bool with_stat,
                     struct error *error)
{
    int failure = 0;
    struct tree_walk walk = {
        .worker = worker,
        .context = &failure,
        .visit = with_stat ? stat_entry : count_entry,
        .skip = note_failure,
    };
    walk_tree(&walk, files->suite.dirs->directory);
    errno = failure;
    return !failure || work_dir_fail(files->suite.dirs, "walk the files", error);
}

static bool walk_files(struct fs_worker *worker, void *state, struct error *error)
{
    return walk_all(worker, state, false, error);
}

static bool stat_files(struct fs_worker *worker, void *state, struct error *error)
{
    return walk_all(worker, state, true, error);
}

static bool remove_files(struct fs_worker *worker, void *state, struct error *error)
{
    const struct files *files = state;
    const struct work_dir *dir = files->suite.dirs;
    for (uint32_t file = 0; file < files->count.value && !worker_stopping(worker); file++) {
        const uint32_t subdirectory = subdirectory_of(file);
        worker_begin(worker, "unlink");
        if (unlinkat(dir->directory, name_of_file(subdirectory, file).text, 0) != 0)
            return work_dir_fail(dir, "remove a file", error);
        worker_end(worker, 0, 0);
        if (file + 1 < files->count.value && subdirectory_of(file + 1) == subdirectory)
            continue;
        worker_begin(worker, "rmdir");
        if (unlinkat(dir->directory, name_of_subdirectory(subdirectory).text, AT_REMOVEDIR) != 0)
            return work_dir_fail(dir, "remove a directory", error);
    }
    return true;
}

static const struct {
    const char *name;
    enum phase_kind kind;
    work_function *work;
} steps[PHASES] = {
    {"create", PHASE_WRITE, create_files},     {"create sync", PHASE_SYNC, sync_files},
    {"recreate", PHASE_WRITE, recreate_files}, {"recreate sync", PHASE_SYNC, sync_files},
    {"walk", PHASE_READ, walk_files},          {"stat", PHASE_READ, stat_files},
    {"remove", PHASE_WRITE, remove_files},     {"remove sync", PHASE_SYNC, sync_files},
};

static bool run_trial(void *state, struct error *error)
{
    struct suite *suite = state;
    for (size_t i = 0; i < PHASES; i++) {
        if ((i == RECREATE || i == WALK) && !suite_evict(suite, error))
            return false;
        if (!suite_time(suite, &suite->phases[i], steps[i].work, error))
            return false;
    }
    return true;
}

static bool mounted_sync(const struct work_dir *dir)
{
    const struct device *device = dir->target->device;
    return mounted_with(device, "sync") || mounted_with(device, "dirsync");
}

static void answer_about_writes(const struct suite *suite, struct result *result)
{
    const struct phase *create = &suite->phases[CREATE];
    const struct device_counters *device = &create->sum.device;
    const double count = phase_units(create);
    const double writes = (double)device->write_ios / count;
    const double later_writes = (double)suite->phases[SYNC_CREATE].sum.device.write_ios / count;
    const bool synchronous = phase_judge(create).synchronous;
    result_find(result, "synchronous", json_boolean(synchronous));
    result_find(result, "writes_per_file", json_decimal(writes));
    result_find(result, "flushes_per_file", json_decimal((double)device->flushes / count));
    if (synchronous)
        result_conclude(
            result,
            "Metadata is written synchronously: creating a file waits for %s device writes%s.",
            show(UNIT_NUMBER, writes).text,
            mounted_sync(suite->dirs) ? ", because of the sync mount option" : "");
    else
        result_conclude(result,
                        "Metadata is written later, in batches: %s device writes for each file as "
                        "it is created, and %s at the sync.",
                        show(UNIT_NUMBER, writes).text, show(UNIT_NUMBER, later_writes).text);
}

static void answer_about_reads(const struct suite *suite, struct result *result)
{
    const struct phase *walk = &suite->phases[WALK], *stat = &suite->phases[STAT];
    const bool cached = phase_was_cached(walk) && phase_was_cached(stat);
    const uint64_t reads = walk->sum.device.read_ios + stat->sum.device.read_ios;
    result_find(result, "metadata_cached", json_boolean(cached));
    result_conclude(result, "It %s cached: the walk and the stat took %s device reads.",
                    cached ? "stays" : "does not stay",
                    show(UNIT_COUNT, round(phase_mean(walk, reads))).text);
}

static void answer(const struct suite *suite, struct result *result)
{
    static const char *const keys[] = {"synchronous", "writes_per_file", "flushes_per_file",
                                       "metadata_cached"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        result_find(result, keys[i], json_null());
    if (phases_complete(suite) && suite->phases[CREATE].sum.device.known) {
        answer_about_writes(suite, result);
        answer_about_reads(suite, result);
    }
}

static void add_classic(const struct suite *suite, struct result *result)
{
    for (size_t i = 0; i < PHASES; i++)
        present_classic_times(result, &suite->phases[i]);
}

static bool run_files(struct run *run, struct error *error)
{
    struct files *files = run->state;
    struct suite *suite = &files->suite;
    suite->options = json_pack("{so so}", "files", json_count(files->count.value), "file_bytes",
                               json_count(files->size.value));
    suite_reset_phases(suite, PHASES);
    for (size_t i = 0; i < PHASES; i++)
        suite_name_phase(suite, i, steps[i].name, steps[i].kind, "file")->files =
            files->count.value;
    const size_t buffer_bytes = (size_t)max_u64(1, files->size.value);
    const bool done = stream_prepare(&files->data, suite, buffer_bytes, error) &&
                      suite_repeat(suite, run_trial, error);

    result_find(&run->result, "files", json_count(files->count.value));
    result_find(&run->result, "file_bytes", json_count(files->size.value));
    view_note(&run->result, "%s files of %s, %d to a directory.",
              show_count(files->count.value).text, show_bytes(files->size.value).text,
              FILES_PER_DIRECTORY);
    if (suite->compared_count)
        return present_comparison(suite, done, error);
    present_phases(suite);
    answer(suite, &run->result);
    if (!suite->classic && !work_dir_in_memory(suite->dirs))
        view_note(&run->result, "Each sync flushes the files, and their data is then evicted from "
                                "the cache. Names and inodes cannot be, and may have stayed.");
    if (suite->classic && phases_complete(suite))
        add_classic(suite, &run->result);
    return done;
}

static bool plan_files(struct run *run, struct error *error)
{
    struct files *files = run->state;
    files->count.value = number_or(files->count, DEFAULT_COUNT);
    files->size.value = number_or(files->size, DEFAULT_BYTES);
    if (!suite_plan(&files->suite, run, run_operands(run), run->operand_count,
                    files->count.value * files->size.value, error))
        return false;
    run_declare(run,
                "Writes %s files of %s twice in a private directory under %s, then removes them.",
                show_count(files->count.value).text, show_bytes(files->size.value).text,
                suite_where(&files->suite));
    return true;
}

static const struct option_spec options[] = {
    {.name = "count",
     .type = OPTION_COUNT,
     .field = offsetof(struct files, count),
     .value_name = "N",
     .help = "How many files (default 10000)",
     .least = 1,
     .most = COUNT_LIMIT},
    {.name = "size",
     .type = OPTION_SIZE,
     .field = offsetof(struct files, size),
     .value_name = "N",
     .help = "The size of each (default 1K)",
     .most = SIZE_LIMIT_BYTES},
    SUITE_OPTIONS("Evict nothing, and print each step's times as time(1) does"),
    {0},
};

const struct probe files_probe = {
    .name = "fs files",
    .operands = "DIR...",
    .summary = "Create, re-create, walk, stat and remove small files",
    .description =
        "Creates 10,000 small files, writes them again over the same names, walks the "
        "tree as find does, stats everything as du does and removes it all, with a sync "
        "after each change. The device's reads, writes and flushes for each file show "
        "whether metadata is written synchronously, and whether it stays cached." SUITE_COMPARES,
    .examples = {{"strata fs files /mnt/data", "Is metadata synchronous here?"},
                 {"strata fs files /mnt/data --count 1000000 --size 0", "A million empty files"}},
    .least_operands = 1,
    .most_operands = WORK_DIRS_LIMIT,
    .shared = SUITE_SHARED | TAKES_SEED,
    .options = options,
    .state_bytes = sizeof(struct files),
    .plan = plan_files,
    .run = run_files,
    .release = suite_release,
};
