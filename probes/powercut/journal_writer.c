#include "probes/powercut/journal_writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "drivers/os/os.h"

/* Lines are a millisecond apart, and further as the run goes on, so that a day's journal is small.
 */
#define PAUSE_NS_PER_MS 10
#define PAUSE_MOST_NS (50 * NS_PER_MS)

struct journal_writer {
    int descriptor;
    bool regular;
    const char *name;
    uint64_t run;
    pthread_t thread;
    atomic_int error_number;
    atomic_bool ended;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct journal_entry latest;
    bool pending, closing;
};

static bool put(struct journal_writer *writer, struct text *line)
{
    if (!file_write_all(writer->descriptor, line->bytes, line->length) ||
        (writer->regular && os_flush(writer->descriptor) != 0))
        writer->error_number = errno;
    text_free(line);
    return writer->error_number == 0;
}

/* False once it is closed and there is no more. */
static bool take(struct journal_writer *writer, struct journal_entry *entry)
{
    pthread_mutex_lock(&writer->lock);
    while (!writer->pending && !writer->closing)
        pthread_cond_wait(&writer->changed, &writer->lock);
    const bool taken = writer->pending;
    *entry = writer->latest;
    writer->pending = false;
    pthread_mutex_unlock(&writer->lock);
    return taken;
}

static void pause_for(uint64_t ns)
{
    const struct timespec pause = timespec_of(ns);
    nanosleep(&pause, NULL);
}

static void *write_entries(void *context)
{
    struct journal_writer *writer = context;
    for (struct journal_entry entry; take(writer, &entry);) {
        struct text line = {0};
        journal_add_entry(&line, writer->run, entry);
        if (!put(writer, &line))
            break;
        pause_for(min_u64(PAUSE_MOST_NS, max_u64(NS_PER_MS, entry.elapsed_ms * PAUSE_NS_PER_MS)));
    }
    writer->ended = true;
    return NULL;
}

static bool release(struct journal_writer *writer, struct error *error)
{
    const int number = writer->error_number;
    if (number)
        error_set(error, STATUS_UNAVAILABLE, "journal",
                  "cannot write the journal %s: %s. Without it a cut shows nothing", writer->name,
                  strerror(number));
    close(writer->descriptor);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
    return number == 0;
}

struct journal_writer *journal_writer_open(int descriptor, const char *name,
                                           const struct journal_header *header, struct error *error)
{
    struct journal_writer *writer = must_allocate(1, sizeof *writer);
    struct stat file;
    writer->descriptor = descriptor;
    writer->regular = fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode);
    writer->name = name;
    writer->run = header->sequence.run;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    struct text line = {0};
    journal_add_header(&line, header);
    const int number =
        put(writer, &line) ? pthread_create(&writer->thread, NULL, write_entries, writer) : -1;
    if (number == 0)
        return writer;
    if (number > 0)
        writer->error_number = number;
    release(writer, error);
    return NULL;
}

bool journal_writer_note(struct journal_writer *writer, struct journal_entry entry)
{
    pthread_mutex_lock(&writer->lock);
    writer->latest = entry;
    writer->pending = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    return writer->error_number == 0;
}

/* A thread that is stuck keeps its writer. */
bool journal_writer_close(struct journal_writer *writer, uint64_t timeout_ns, struct error *error)
{
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    const uint64_t until_ns = clock_now(clock_real()) + max_u64(NS_PER_S, timeout_ns);
    while (!writer->ended && clock_now(clock_real()) < until_ns)
        pause_for(NS_PER_MS);
    if (!writer->ended) {
        pthread_detach(writer->thread);
        return fail(error, STATUS_UNAVAILABLE, "journal",
                    "the journal %s takes no more lines, and lacks the last ones", writer->name);
    }
    pthread_join(writer->thread, NULL);
    return release(writer, error);
}
