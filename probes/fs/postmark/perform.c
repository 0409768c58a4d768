/* Carrying out PostMark's steps on real files, in three timed phases. */
#include "probes/fs/postmark/perform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/os/os.h"

_Static_assert(LOCATIONS_LIMIT <= WORK_DIRS_LIMIT, "each location is a work directory");

#define STDIO_LIMIT_BYTES (128 * KIB)

/* One open file: through stdio if `file` is set. */
struct handle {
    int descriptor;
    FILE *file;
    uint32_t start_bytes; /* where an append begins */
};

/* Not by libc's read and write, which cost more in a program with threads than in the original. */
static bool move_directly(const struct postmark_run *current, struct handle handle, bool reading,
                          uint32_t offset, uint32_t length)
{
    for (const uint32_t end = offset + length; offset < end;) {
        const int64_t moved =
            reading ? os_read_at(handle.descriptor, current->read_buffer, end - offset, offset)
                    : os_write_at(handle.descriptor, current->sequence.filler + offset,
                                  end - offset, handle.start_bytes + offset);
        if (moved <= 0 && moved != -EINTR) {
            errno = moved < 0 ? (int)-moved : EIO;
            return false;
        }
        offset += moved > 0 ? (uint32_t)moved : 0;
    }
    return true;
}

static bool move_block(const struct postmark_run *current, struct handle handle, bool reading,
                       uint32_t offset, uint32_t length)
{
    const uint8_t *data = current->sequence.filler + offset;
    if (!handle.file)
        return move_directly(current, handle, reading, offset, length);
    if (!reading)
        return fwrite(data, 1, length, handle.file) == length;
    if (fread(current->read_buffer, 1, length, handle.file) == length)
        return true;
    errno = ferror(handle.file) ? errno : EIO;
    return false;
}

static bool move_blocks(const struct postmark_run *current, struct fs_worker *worker,
                        struct handle handle, const struct postmark_step *step)
{
    const bool reading = step->kind == STEP_READ;
    const uint32_t block_bytes =
        reading ? current->settings->read_bytes : current->settings->write_bytes;
    for (uint32_t offset = 0; offset < step->bytes; offset += block_bytes) {
        if (!move_block(current, handle, reading, offset,
                        (uint32_t)min_u64(block_bytes, step->bytes - offset)))
            return false;
        if (offset / MIB != (offset + block_bytes) / MIB) {
            worker_continue(worker, reading ? "read" : "write");
            if (worker_stopping(worker))
                break;
        }
    }
    return true;
}

/* As a mail server does before it accepts a message. */
static bool sync_if_asked(const struct postmark_run *current, struct fs_worker *worker,
                          struct handle handle, const struct postmark_step *step)
{
    if (!current->sync_each.value || step->kind == STEP_READ)
        return true;
    if (handle.file && fflush(handle.file) != 0)
        return false;
    const uint64_t start_ns = worker_now(worker);
    worker_continue(worker, "fsync");
    if (fsync(handle.descriptor) != 0)
        return false;
    worker_continue(worker, "close");
    measurement_count(worker->stats, KIND_SYNC, 0, worker_now(worker) - start_ns);
    return true;
}

/* The lock is taken once, since the original had one thread and paid for none. */
static bool move_buffered(const struct postmark_run *current, struct fs_worker *worker,
                          int descriptor, const struct postmark_step *step)
{
    FILE *file = fdopen(descriptor, step->kind == STEP_READ ? "r" : "w");
    if (!file)
        return close_after(descriptor, false);
    flockfile(file);
    setvbuf(file, current->stdio_buffer, _IOFBF, current->stdio_bytes[step->file.location]);
    const struct handle handle = {descriptor, file, 0};
    const bool moved =
        move_blocks(current, worker, handle, step) && sync_if_asked(current, worker, handle, step);
    const int number = errno;
    funlockfile(file);
    const bool closed = fclose(file) == 0;
    if (!moved)
        errno = number;
    return moved && closed;
}

static bool touch_file(const struct postmark_run *current, struct fs_worker *worker,
                       const struct postmark_step *step)
{
    static const int flags[STEP_KINDS] = {
        [STEP_CREATE] = O_WRONLY | O_CREAT | O_EXCL,
        [STEP_READ] = O_RDONLY,
        [STEP_APPEND] = O_WRONLY | O_APPEND,
    };
    const struct postmark_settings *settings = current->settings;
    const int directory = current->suite.dirs[step->file.location].directory;
    const struct file_name name = name_of_file(
        settings->subdirectories > 1 ? step->file.subdirectory : NO_SUBDIRECTORY, step->file.name);
    atomic_store_explicit(&worker->thread->call_target,
                          current->suite.dirs[step->file.location].target, memory_order_relaxed);
    if (step->kind == STEP_DELETE)
        return unlinkat(directory, name.text, 0) == 0;
    const int descriptor = openat(directory, name.text, flags[step->kind] | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    if (settings->buffering)
        return move_buffered(current, worker, descriptor, step);
    const struct handle handle = {descriptor, NULL, step->file.size_bytes - step->bytes};
    return close_after(descriptor, move_blocks(current, worker, handle, step) &&
                                       sync_if_asked(current, worker, handle, step));
}

/* One timed operation: a single step, or the two of a transaction. */
static bool operate(struct postmark_run *current, struct fs_worker *worker,
                    enum postmark_stage stage, const struct postmark_step *steps, size_t count,
                    struct error *error)
{
    static const char *const calls[STAGES] = {"create", "transaction", "unlink"};
    static const char *const actions[STEP_KINDS] = {"", "write a file", "read a file",
                                                    "append to a file", "remove a file"};
    struct postmark_counts *counts = &current->counts;
    const uint64_t read_before = counts->bytes_read, written_before = counts->bytes_written;
    worker_begin(worker, calls[stage]);
    for (const struct postmark_step *step = steps; step < steps + count; step++)
        if (step->kind != STEP_NONE && !touch_file(current, worker, step))
            return work_dir_fail(&current->suite.dirs[step->file.location], actions[step->kind],
                                 error);
    if (worker_stopping(worker)) /* which may have cut it short */
        return true;
    for (size_t i = 0; i < count; i++)
        counts_add(counts, stage, &steps[i]);
    counts->transactions += stage == STAGE_TRANSACTIONS;
    worker_end(worker, counts->bytes_read - read_before, counts->bytes_written - written_before);
    return true;
}

static bool finish_stage(struct postmark_run *current, struct fs_worker *worker,
                         struct error *error)
{
    return current->suite.classic || suite_sync(&current->suite, worker, error);
}

static bool create_files(struct fs_worker *worker, void *state, struct error *error)
{
    struct postmark_run *current = state;
    for (uint32_t i = 0; i < current->settings->number && !worker_stopping(worker); i++) {
        const struct postmark_step step = sequence_create(&current->sequence);
        if (!operate(current, worker, STAGE_CREATE, &step, 1, error))
            return false;
    }
    return finish_stage(current, worker, error);
}

static bool transact(struct fs_worker *worker, void *state, struct error *error)
{
    struct postmark_run *current = state;
    for (uint32_t i = 0; i < current->settings->transactions && !worker_stopping(worker); i++) {
        struct postmark_step halves[2];
        if (!sequence_transaction(&current->sequence, halves))
            return fail(error, STATUS_INVALID, "out-of-files",
                        "out of files after %s transactions; raise the number of files or the "
                        "create bias, or ask for fewer transactions",
                        show_count(i).text);
        if (!operate(current, worker, STAGE_TRANSACTIONS, halves, 2, error))
            return false;
    }
    return finish_stage(current, worker, error);
}

static bool delete_files(struct fs_worker *worker, void *state, struct error *error)
{
    struct postmark_run *current = state;
    while (current->sequence.files > 0 && !worker_stopping(worker)) {
        const struct postmark_step step = sequence_leftover(&current->sequence);
        if (!operate(current, worker, STAGE_DELETE, &step, 1, error))
            return false;
    }
    return finish_stage(current, worker, error);
}

/* Asked once, to spare libc a stat and an allocation for each file. glibc stops at BUFSIZ. */
static size_t stdio_bytes_in(int directory)
{
    struct stat status;
    const uint64_t most_bytes = BUFSIZ >= 4 * KIB ? BUFSIZ : STDIO_LIMIT_BYTES;
    if (fstat(directory, &status) != 0 || status.st_blksize <= 0)
        return BUFSIZ;
    return (size_t)min_u64((uint64_t)status.st_blksize, min_u64(most_bytes, STDIO_LIMIT_BYTES));
}

static bool prepare_dirs(struct fs_worker *worker, void *state, struct error *error)
{
    struct postmark_run *current = state;
    const uint32_t wanted = current->settings->subdirectories, count = wanted > 1 ? wanted : 0;
    for (size_t i = 0; i < current->suite.dir_count; i++) {
        const struct work_dir *dir = &current->suite.dirs[i];
        current->stdio_bytes[i] = stdio_bytes_in(dir->directory);
        for (uint32_t made = 0; made < count && !worker_stopping(worker); made++) {
            worker_begin(worker, "mkdir");
            if (mkdirat(dir->directory, name_of_subdirectory(made).text, 0700) != 0)
                return work_dir_fail(dir, "make a directory", error);
            worker_end(worker, 0, 0);
        }
    }
    return count == 0 || finish_stage(current, worker, error);
}

static bool run_trial(void *state, struct error *error)
{
    struct postmark_run *current = state;
    struct suite *suite = &current->suite;
    struct phase *phases = suite->phases;
    const struct postmark_counts earlier = current->counts;
    const bool first = !phase_was_timed(phases);
    current->counts = (struct postmark_counts){0};
    sequence_free(&current->sequence);
    const bool done = sequence_start(&current->sequence, current->settings, error) &&
                      suite_untimed(suite, "preparing", prepare_dirs, error) &&
                      suite_time(suite, &phases[STAGE_CREATE], create_files, error) &&
                      suite_evict(suite, error) &&
                      suite_time(suite, &phases[STAGE_TRANSACTIONS], transact, error) &&
                      suite_evict(suite, error) &&
                      suite_time(suite, &phases[STAGE_DELETE], delete_files, error);
    if (!done && !first)
        current->counts = earlier;
    return done;
}

static void release_sequence(void *sequence)
{
    sequence_free(sequence);
}

bool postmark_perform(struct postmark_run *current, struct error *error)
{
    const struct postmark_settings *settings = current->settings;
    current->counts = (struct postmark_counts){0};
    current->read_buffer = malloc((size_t)min_u64(settings->read_bytes, settings->high_bytes));
    if (!current->read_buffer)
        return fail_errno(error, ENOMEM, "cannot hold a read of %s",
                          show_bytes(settings->read_bytes).text);
    struct arena arena = {0};
    arena_keep(&arena, current->read_buffer);
    current->stdio_buffer = arena_allocate(&arena, 1, STDIO_LIMIT_BYTES);
    arena_defer(&arena, release_sequence, &current->sequence);
    const bool done = suite_repeat(&current->suite, run_trial, error);
    arena_free(&arena);
    return done;
}
