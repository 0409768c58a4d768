/* strata fs tree: reads an existing tree cold, then warm. It changes nothing. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/target/device.h"
#include "probes/fs/present.h"
#include "probes/fs/stream.h"
#include "probes/fs/walk.h"
#include "probes/fs/words.h"
#include "probes/probe.h"

#define BUFFER_BYTES (128 * KIB)
#define SKIPS_KEPT 100
#define SKIPS_SHOWN 10

enum { COLD, WARM, PHASES };

struct tree_totals {
    uint64_t files, lines, words, bytes;
    uint64_t others;  /* symlinks, devices, pipes and sockets */
    uint64_t skipped; /* files and directories that could not be read */
};

struct tree {
    struct suite suite;
    struct stream reader;     /* for its buffer */
    struct tree_totals first; /* of the first pass, which also names what it skips */
    struct tree_totals later;
    struct tree_totals *totals; /* of the pass in hand */
    bool changed;
    struct {
        char *path;
        int number; /* errno */
    } skips[SKIPS_KEPT];
    size_t skip_count;
    struct error damage; /* the first I/O error */
    struct residence cold, warm;
};

static const char *reason_for(int number)
{
    return number == EXDEV   ? "another filesystem is mounted here"
           : number == ELOOP ? "nested too deeply"
                             : strerror(number);
}

/* What is left when rights, limits and files that went away are taken out. */
static bool is_damage(int number)
{
    static const int harmless[] = {EACCES, EPERM,  ENOENT, ENOTDIR, EXDEV,  ELOOP,
                                   EMFILE, ENFILE, EAGAIN, EINVAL,  EISDIR, ESTALE};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (number == harmless[i])
            return false;
    return true;
}

static void note_skip(struct tree_walk *walk, const char *name, int number)
{
    struct tree *tree = walk->context;
    const char *directory = text_string(&walk->path);
    tree->totals->skipped++;
    if (is_damage(number) && !tree->damage.status) {
        struct text action = {0};
        text_add(&action, "read %s%s", directory, name);
        errno = number;
        work_dir_fail(tree->suite.dirs, text_string(&action), &tree->damage);
        text_free(&action);
    }
    if (tree->totals != &tree->first || tree->skip_count == SKIPS_KEPT)
        return;
    struct text path = {0};
    text_add(&path, "%s%s", directory, name);
    tree->skips[tree->skip_count].path = path.bytes;
    tree->skips[tree->skip_count++].number = number;
}

/* Stops at the size that the file had, which saves a call and does not chase a growing log. */
static bool count_file(struct fs_worker *worker, int descriptor, uint64_t size_bytes,
                       uint8_t *buffer, struct word_count *count)
{
    for (;;) {
        const ssize_t moved = read(descriptor, buffer, BUFFER_BYTES);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return moved == 0;
        words_count(count, buffer, (size_t)moved);
        if (count->bytes >= size_bytes || worker_stopping(worker))
            return true;
        worker_continue(worker, "read");
    }
}

static bool read_entry(struct tree_walk *walk, const struct entry *entry)
{
    struct tree *tree = walk->context;
    struct word_count count = {0};
    struct stat status;
    if (entry->is_directory)
        return true;
    const int descriptor = walk_open_regular(entry, &status);
    if (descriptor < 0 ||
        !close_after(descriptor, count_file(walk->worker, descriptor, (uint64_t)status.st_size,
                                            tree->reader.buffer, &count))) {
        worker_leave(walk->worker);
        if (errno)
            note_skip(walk, entry->name, errno);
        else
            tree->totals->others++;
        return true;
    }
    worker_end_transfer(walk->worker, false, count.bytes);
    tree->totals->files++;
    tree->totals->lines += count.lines;
    tree->totals->words += count.words;
    tree->totals->bytes += count.bytes;
    return true;
}

static bool read_tree(struct fs_worker *worker, void *state, struct error *error)
{
    struct tree *tree = state;
    struct tree_walk walk = {
        .worker = worker, .context = tree, .visit = read_entry, .skip = note_skip};
    (void)error;
    return walk_tree(&walk, tree->suite.dirs->directory);
}

static bool survey_cache(struct fs_worker *worker, void *state, struct error *error)
{
    struct tree *tree = state;
    (void)error;
    cache_survey(worker, tree->suite.dirs->directory, false, &tree->warm);
    return true;
}

static bool run_pass(struct tree *tree, struct phase *phase, struct error *error)
{
    tree->later = (struct tree_totals){0};
    tree->totals = tree->totals ? &tree->later : &tree->first;
    if (!suite_time(&tree->suite, phase, read_tree, error))
        return false;
    tree->changed |= memcmp(tree->totals, &tree->first, sizeof tree->first) != 0;
    if (!tree->suite.compared_count || !tree->damage.status)
        return true;
    *error = tree->damage; /* now, while it is known whose turn it is */
    return false;
}

static bool run_trial(void *state, struct error *error)
{
    struct tree *tree = state;
    struct suite *suite = &tree->suite;
    if (!suite_evict(suite, error))
        return false;
    tree->cold = suite->evicted;
    return run_pass(tree, &suite->phases[COLD], error) &&
           (work_dir_in_memory(suite->dirs) ||
            suite_untimed(suite, "checking the cache", survey_cache, error)) &&
           run_pass(tree, &suite->phases[WARM], error);
}

/* Of other users' files the system does not tell, and what the warm pass had to read must. */
static double cached_fraction(const struct tree *tree)
{
    const struct phase *phases = tree->suite.phases;
    const struct measurement *warm = &phases[WARM].sum;
    if (!phases_complete(&tree->suite) || tree->first.bytes == 0)
        return NAN;
    if (work_dir_in_memory(tree->suite.dirs))
        return 1;
    const double resident = residence_fraction(&tree->warm);
    if (isfinite(resident))
        return resident;
    if (phases[COLD].input_blocks > 0 && !phase_was_cached(&phases[COLD]))
        return fmax(0, 1 - (double)phases[WARM].input_blocks / (double)phases[COLD].input_blocks);
    if (!warm->device.known || warm->bytes == 0)
        return NAN;
    return fmax(0, 1 - (double)warm->device.read_bytes / (double)warm->bytes);
}

static void add_totals(const struct tree *tree, struct result *result)
{
    const struct tree_totals *totals = &tree->first;
    struct table table = table_open(result, NULL, NULL);
    TABLE_ROW_INTO(&table, result_part(result, "findings"),
                   field_count("files", "files", UNIT_COUNT, totals->files),
                   field_count("lines", "lines", UNIT_COUNT, totals->lines),
                   field_count("words", "words", UNIT_COUNT, totals->words),
                   field_count("bytes", "bytes", UNIT_COUNT, totals->bytes),
                   field_count("not_regular", NULL, UNIT_COUNT, totals->others));
    if (totals->others)
        view_note(result, "Symlinks and special files, which were not opened: %s.",
                  show_count(totals->others).text);
    if (tree->changed)
        result_warn_about(
            result, 0, "changed",
            "The tree changed while it was read. The totals are those of the first pass.");
}

static void add_skips(const struct tree *tree, struct result *result)
{
    struct table table = table_open(result, "unreadable_paths", "Not read");
    struct table only_saved = {.list = table.list};
    result_find(result, "unreadable", json_count(tree->first.skipped));
    for (size_t i = 0; i < tree->skip_count; i++) {
        TABLE_ROW(i < SKIPS_SHOWN ? &table : &only_saved,
                  field_text("path", "", tree->skips[i].path),
                  field_text("reason", "", reason_for(tree->skips[i].number)));
    }
    if (tree->skip_count > 0)
        result_warn_about(result, 0, "skipped",
                          "The totals leave out %s that could not be read, first %s (%s).",
                          show_count(tree->first.skipped).text, tree->skips->path,
                          reason_for(tree->skips->number));
}

static void add_cache_findings(const struct tree *tree, struct result *result)
{
    const double stayed = residence_fraction(&tree->cold), fraction = cached_fraction(tree);
    const struct phase *phases = tree->suite.phases;
    result_find(result, "cached_fraction", json_decimal(fraction));
    result_find(result, "cold_cached_fraction", json_decimal(stayed));
    if (isfinite(fraction) && !tree->suite.contradicted)
        result_conclude(result,
                        "%s of the tree stayed cached, and the warm pass ran at %s the "
                        "speed of the cold one.",
                        show(UNIT_FRACTION, fraction).text,
                        show(UNIT_RATIO, measurement_iops(&phases[WARM].sum) /
                                             measurement_iops(&phases[COLD].sum))
                            .text);
    if (work_dir_in_memory(tree->suite.dirs))
        view_note(result, "This filesystem lives in memory, so no pass can be cold.");
    else if (isfinite(stayed))
        view_note(result,
                  "Before the cold pass the tree's pages were evicted, which left %s of "
                  "them cached. Directory entries and inodes may have stayed.",
                  show(UNIT_FRACTION, stayed).text);
    else if (tree->cold.bytes > 0)
        view_note(result, "Before the cold pass the tree's pages were evicted, though the system "
                          "does not tell whether they went. Directory entries and inodes may have "
                          "stayed.");
}

static void add_classic(const struct tree *tree, struct result *result)
{
    view_add_classic(result, " %7" PRIu64 " %7" PRIu64 " %7" PRIu64 " total", tree->first.lines,
                     tree->first.words, tree->first.bytes);
    for (size_t i = 0; i < PHASES; i++)
        present_classic_times(result, &tree->suite.phases[i]);
}

static bool run_tree(struct run *run, struct error *error)
{
    struct tree *tree = run->state;
    struct suite *suite = &tree->suite;
    suite_reset_phases(suite, PHASES);
    suite_name_phase(suite, COLD, "cold", PHASE_READ, "file");
    suite_name_phase(suite, WARM, "warm", PHASE_READ, "file");
    if (!stream_prepare(&tree->reader, suite, BUFFER_BYTES, error))
        return false;
    const bool done = suite_repeat(suite, run_trial, error);
    if (suite->compared_count) {
        if ((tree->changed || tree->skip_count > 0) && done)
            result_warn(&run->result, "unmatched",
                        "The trees differ, changed, or were not read whole, so these rates may not "
                        "be of the same work. Compare copies of one tree.");
        return present_comparison(suite, done, error);
    }
    add_totals(tree, &run->result);
    add_skips(tree, &run->result);
    if (tree->first.files > 0)
        present_phases(suite);
    else if (phases_complete(suite))
        result_conclude(&run->result, "There is no regular file here that could be read.");
    add_cache_findings(tree, &run->result);
    if (suite->classic && phases_complete(suite))
        add_classic(tree, &run->result);
    if (done && tree->damage.status)
        *error = tree->damage;
    return done && !tree->damage.status;
}

/* Their "regular files" are the kernel's controls, and reading some of them acts. */
static bool is_kernel_interface(const char *filesystem)
{
    static const char *const names[] = {"proc",     "procfs", "sysfs",   "debugfs", "tracefs",
                                        "configfs", "cgroup", "cgroup2", "kernfs",  "securityfs"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(filesystem, names[i]) == 0)
            return true;
    return false;
}

static bool plan_tree(struct run *run, struct error *error)
{
    struct suite *suite = run->state;
    suite->read_only = true;
    if (!suite_plan(suite, run, run_operands(run), run->operand_count, 0, error))
        return false;
    for (size_t i = 0; i < run->operand_count; i++) {
        const char *filesystem = suite->compared[i].target->device->filesystem;
        if (is_kernel_interface(filesystem))
            return fail_usage(error,
                              "%s is on %s, which stores nothing; name a tree of stored files",
                              run->operands[i], filesystem);
    }
    run_declare(run,
                "Evicts the files under %s from the cache and reads them twice. Writes nothing.",
                suite_where(suite));
    return true;
}

static void release_tree(struct run *run)
{
    struct tree *tree = run->state;
    for (size_t i = 0; i < tree->skip_count; i++)
        free(tree->skips[i].path);
    suite_release(run);
}

static const struct option_spec options[] = {
    SUITE_OPTIONS("Print the totals as wc does, and the times as time(1) does"),
    {0},
};

const struct probe tree_probe = {
    .name = "fs tree",
    .operands = "DIR...",
    .summary = "Read an existing tree cold, then warm",
    .description = "Reads every regular file under DIR and counts lines, words and bytes, as "
                   "find | xargs wc does: first with the tree's pages evicted from the cache, then "
                   "again. It tells how much of the tree stayed cached.\n"
                   "It writes nothing, follows no symlink, enters no other filesystem, and lists "
                   "what it could not read." SUITE_COMPARES,
    .examples = {{"strata fs tree /usr/src/linux", "How much does the cache help?"}},
    .least_operands = 1,
    .most_operands = WORK_DIRS_LIMIT,
    .shared = SUITE_SHARED,
    .options = options,
    .state_bytes = sizeof(struct tree),
    .plan = plan_tree,
    .run = run_tree,
    .release = release_tree,
};
