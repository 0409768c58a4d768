/* strata fs bonnie: six phases on one file. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/random.h"
#include "probes/fs/present.h"
#include "probes/fs/stream.h"
#include "probes/probe.h"

#define CHUNK_BYTES 8192
#define SEEKS 4000
#define SEEKERS 3
#define SEEKS_PER_WRITE 10
#define DEFAULT_BYTES (100 * MIB)
#define LABEL_COLUMNS 8

enum { PUTC, REWRITE, WRITE, GETC, READ, SEEK, PHASES };

struct bonnie {
    struct suite suite;
    const char *directory, *size;
    struct text_list labels;
    struct stream stream;
    _Atomic uint32_t seeks_taken;
};

/*
 * One call into libc for each byte, as in the original. That had one thread, and so paid for no
 * lock; the pointers keep the compiler from inlining what would be left.
 */
static int (*volatile const put_byte)(int, FILE *) = putc_unlocked;
static int (*volatile const get_byte)(FILE *) = getc_unlocked;

static bool put_chunk(FILE *file, const uint8_t *chunk)
{
    int (*const put)(int, FILE *) = put_byte;
    for (size_t i = 0; i < CHUNK_BYTES; i++)
        if (put(chunk[i], file) == EOF)
            return false;
    return true;
}

static bool get_chunk(FILE *file, uint8_t *chunk)
{
    int (*const get)(FILE *) = get_byte;
    for (size_t i = 0; i < CHUNK_BYTES; i++) {
        const int byte = get(file);
        if (byte == EOF) {
            errno = ferror(file) ? errno : EIO;
            return false;
        }
        chunk[i] = (uint8_t)byte;
    }
    return true;
}

static bool move_characters(struct fs_worker *worker, struct stream *stream, FILE *file,
                            bool writing)
{
    for (uint64_t offset = 0; offset < stream->file_bytes && !worker_stopping(worker);
         offset += CHUNK_BYTES) {
        const uint8_t *data = writing ? stream_data(stream, offset) : NULL;
        worker_begin(worker, writing ? "write" : "read");
        if (!(writing ? put_chunk(file, data) : get_chunk(file, stream->buffer)))
            return false;
        worker_end_transfer(worker, writing, CHUNK_BYTES);
    }
    worker_begin(worker, "write");
    return !writing || fflush(file) == 0;
}

static bool through_stdio(struct fs_worker *worker, struct stream *stream, bool writing,
                          struct error *error)
{
    const int descriptor = stream_open(stream, worker, writing ? STREAM_CREATE : O_RDONLY, error);
    if (descriptor < 0)
        return false;
    const int copy = dup(descriptor); /* stdio closes its own */
    FILE *file = copy < 0 ? NULL : fdopen(copy, writing ? "w" : "r");
    const bool moved = file && move_characters(worker, stream, file, writing);
    const int number = errno;
    if (file)
        fclose(file);
    else if (copy >= 0)
        close(copy);
    errno = number;
    return stream_finish(stream, worker, descriptor, moved, writing, error);
}

static bool write_characters(struct fs_worker *worker, void *state, struct error *error)
{
    return through_stdio(worker, &((struct bonnie *)state)->stream, true, error);
}

static bool read_characters(struct fs_worker *worker, void *state, struct error *error)
{
    return through_stdio(worker, &((struct bonnie *)state)->stream, false, error);
}

static bool write_blocks(struct fs_worker *worker, void *state, struct error *error)
{
    return stream_write(&((struct bonnie *)state)->stream, worker, error);
}

static bool read_blocks(struct fs_worker *worker, void *state, struct error *error)
{
    return stream_read(&((struct bonnie *)state)->stream, worker, error);
}

static bool remove_file(struct fs_worker *worker, void *state, struct error *error)
{
    return stream_remove(&((struct bonnie *)state)->stream, worker, error);
}

/* Dirties the chunk that was just read, seeks back and writes it. */
static bool write_back(int descriptor, uint8_t *chunk)
{
    chunk[0]++;
    return lseek(descriptor, -CHUNK_BYTES, SEEK_CUR) >= 0 &&
           file_write_all(descriptor, chunk, CHUNK_BYTES);
}

static bool rewrite(struct fs_worker *worker, void *state, struct error *error)
{
    struct stream *stream = &((struct bonnie *)state)->stream;
    const int descriptor = stream_open(stream, worker, O_RDWR, error);
    if (descriptor < 0)
        return false;
    bool moved = true;
    for (uint64_t offset = 0; moved && offset < stream->file_bytes && !worker_stopping(worker);
         offset += CHUNK_BYTES) {
        worker_begin(worker, "rewrite");
        moved = read_fully(descriptor, stream->buffer, CHUNK_BYTES) &&
                write_back(descriptor, stream->buffer);
        if (moved)
            worker_end(worker, CHUNK_BYTES, CHUNK_BYTES);
    }
    return stream_finish(stream, worker, descriptor, moved, true, error);
}

/* A seek's offset depends on its number alone, not on which worker takes it. */
static bool seek_once(struct fs_worker *worker, const struct stream *stream, int descriptor,
                      uint32_t number)
{
    _Alignas(64) uint8_t chunk[CHUNK_BYTES];
    struct random random = {derive_key(stream->key, number)};
    const uint64_t offset = random_below(&random, stream->file_bytes / CHUNK_BYTES) * CHUNK_BYTES;
    const bool writes = number % SEEKS_PER_WRITE == 0;
    worker_begin(worker, "seek");
    if (lseek(descriptor, (off_t)offset, SEEK_SET) < 0 ||
        !read_fully(descriptor, chunk, CHUNK_BYTES) || (writes && !write_back(descriptor, chunk)))
        return false;
    worker_end(worker, CHUNK_BYTES, writes ? CHUNK_BYTES : 0);
    return true;
}

static bool seek(struct fs_worker *worker, void *state, struct error *error)
{
    struct bonnie *bonnie = state;
    const int descriptor = stream_open(&bonnie->stream, worker, O_RDWR, error);
    if (descriptor < 0)
        return false;
    bool moved = true;
    while (moved && !worker_stopping(worker)) {
        const uint32_t number = atomic_fetch_add(&bonnie->seeks_taken, 1);
        if (number >= SEEKS)
            break;
        moved = seek_once(worker, &bonnie->stream, descriptor, number);
    }
    if (moved)
        thread_barrier(worker->thread, NULL); /* so that one flush serves all three */
    const bool flushes = !moved || worker->thread->index == 0;
    return stream_finish(&bonnie->stream, worker, descriptor, moved, flushes, error);
}

static bool run_trial(void *state, struct error *error)
{
    static work_function *const work[PHASES] = {
        write_characters, rewrite, write_blocks, read_characters, read_blocks, seek,
    };
    struct bonnie *bonnie = state;
    struct suite *suite = &bonnie->suite;
    bonnie->seeks_taken = 0;
    for (size_t i = 0; i < PHASES; i++) {
        if (i == WRITE && !suite_untimed(suite, "removing", remove_file, error))
            return false;
        if (!suite_evict(suite, error) || !suite_time(suite, &suite->phases[i], work[i], error))
            return false;
    }
    return true;
}

static void add_label(struct text *row, const char *label)
{
    text_add_printable(row, label ? label : "");
    const size_t width = text_width(text_string(row));
    text_add(row, "%*s", width < LABEL_COLUMNS ? (int)(LABEL_COLUMNS - width) : 0, "");
}

static void add_classic(const struct bonnie *bonnie, struct result *result)
{
    static const size_t order[] = {PUTC, WRITE, REWRITE, GETC, READ};
    const struct phase *phases = bonnie->suite.phases;
    struct text *row = arena_text(&result->arena);
    add_label(row, bonnie->labels.values[0]);
    text_add(row, " %4" PRIu64, bonnie->stream.file_bytes / MIB);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        text_add(row, " %5.0f %4.1f", measurement_bytes_per_s(&phases[order[i]].sum) / KIB,
                 100 * phase_cpu_fraction(&phases[order[i]]));
    text_add(row, " %5.1f %4.1f", measurement_iops(&phases[SEEK].sum),
             100 * phase_cpu_fraction(&phases[SEEK]));
    view_add_classic(result, "              -------Sequential Output-------- "
                             "---Sequential Input-- --Random--");
    view_add_classic(result, "              -Per Char- --Block--- -Rewrite-- "
                             "-Per Char- --Block--- --Seeks---");
    view_add_classic(result, "Machine    MB K/sec %%CPU K/sec %%CPU K/sec %%CPU "
                             "K/sec %%CPU K/sec %%CPU  /sec %%CPU");
    view_add_classic(result, "%s", text_string(row));
}

static void name_phases(struct suite *suite)
{
    suite_reset_phases(suite, PHASES);
    suite_name_phase(suite, PUTC, "putc", PHASE_WRITE, "chunk")->in_stdio = true;
    suite_name_phase(suite, REWRITE, "rewrite", PHASE_REWRITE, "chunk");
    suite_name_phase(suite, WRITE, "write", PHASE_WRITE, "chunk");
    suite_name_phase(suite, GETC, "getc", PHASE_READ, "chunk")->in_stdio = true;
    suite_name_phase(suite, READ, "read", PHASE_READ, "chunk");
    suite_name_phase(suite, SEEK, "seek", PHASE_MIXED, "seek")->threads = SEEKERS;
    for (size_t i = 0; i < PHASES; i++)
        suite->phases[i].record_bytes = CHUNK_BYTES;
}

static bool run_bonnie(struct run *run, struct error *error)
{
    struct bonnie *bonnie = run->state;
    struct suite *suite = &bonnie->suite;
    name_phases(suite);
    const bool done = stream_prepare(&bonnie->stream, suite, CHUNK_BYTES, error) &&
                      suite_repeat(suite, run_trial, error);
    result_find(&run->result, "label", json_text(bonnie->labels.values[0]));
    result_find(&run->result, "file_bytes", json_count(bonnie->stream.file_bytes));
    view_note(&run->result, "One file of %s, in chunks of 8 KiB.",
              show_bytes(bonnie->stream.file_bytes).text);
    if (suite->compared_count) {
        present_method(suite);
        return present_comparison(suite, done, error);
    }
    present_phases(suite);
    present_method(suite);
    if (suite->classic && phases_complete(suite))
        add_classic(bonnie, &run->result);
    return done;
}

static bool plan_bonnie(struct run *run, struct error *error)
{
    struct bonnie *bonnie = run->state;
    uint64_t bytes = DEFAULT_BYTES;
    if ((bonnie->directory != NULL) == (run->operand_count > 0))
        return fail_usage(error, "name the directory to work in once, as DIR or with -d");
    if (bonnie->size && !parse_megabytes(bonnie->size, &bytes, error))
        return false;
    bonnie->stream.file_bytes = bytes;
    bonnie->suite.options = json_pack("{so}", "file_bytes", json_count(bytes));
    run->settings.labels = bonnie->labels; /* the shared option, with the original's letter */
    if (!suite_plan(&bonnie->suite, run, bonnie->directory ? &bonnie->directory : run_operands(run),
                    bonnie->directory ? 1 : run->operand_count, bytes, error))
        return false;
    run_declare(run,
                "Writes and reads one file of %s in a private directory under %s, then removes it.",
                show_bytes(bytes).text, suite_where(&bonnie->suite));
    return true;
}

static const struct option_spec options[] = {
    {.name = "directory",
     .letter = 'd',
     .type = OPTION_TEXT,
     .field = offsetof(struct bonnie, directory),
     .value_name = "DIR",
     .help = "Where to work, in place of the operand"},
    {.name = "size",
     .letter = 's',
     .type = OPTION_TEXT,
     .field = offsetof(struct bonnie, size),
     .value_name = "MB",
     .help = "The file's size in megabytes, or with a unit such as 2G (default 100)"},
    {.name = "label",
     .letter = 'm',
     .type = OPTION_TEXT_LIST,
     .field = offsetof(struct bonnie, labels),
     .value_name = "NAME",
     .help = "What the report and the classic table call a directory; give one for each"},
    SUITE_OPTIONS("Flush and evict nothing, and print Bonnie's table"),
    {0},
};

const struct probe bonnie_probe = {
    .name = "fs bonnie",
    .operands = "DIR...",
    .summary = "Bonnie: one file by character, block and seek",
    .description = "Writes a file with putc, rewrites it, writes it in 8 KiB blocks, reads it with "
                   "getc and in blocks, and makes 4,000 random seeks from three workers. Beside "
                   "each phase stands what the device did.\n"
                   "Writes are flushed and the file is evicted from the cache between phases, so "
                   "it need not be larger than memory." SUITE_COMPARES,
    .examples = {{"strata fs bonnie /mnt/data", "All six phases on a 100 MB file"},
                 {"strata fs bonnie -d /mnt/data -s 3000 -m raid5 --classic",
                  "As the original ran and printed it"}},
    .most_operands = WORK_DIRS_LIMIT,
    .shared = SUITE_SHARED | TAKES_SEED,
    .options = options,
    .state_bytes = sizeof(struct bonnie),
    .plan = plan_bonnie,
    .run = run_bonnie,
    .release = suite_release,
};
