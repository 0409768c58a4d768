/*
 * The speed limit: random reads that are issued and nothing else, with every economy that the
 * backends use. Prints reads a second.
 *
 *     bare_loop readwrite|libaio|io_uring FILE RECORD_BYTES SECONDS
 */
#include <fcntl.h>
#include <libaio.h>
#include <liburing.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "core/base/random.h"

#define DEPTH 32
#define SLOT_BYTES 4096

static volatile sig_atomic_t stop;
static _Alignas(SLOT_BYTES) char buffers[DEPTH][SLOT_BYTES];
static uint64_t record_bytes, records, place;
static struct permutation order;
static struct timespec started;
static double seconds;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "bare_loop: %s failed\n", what);
        exit(1);
    }
}

/* Each record once a pass, as in strata: drawing with repeats would hit the processor's cache. */
static inline uint64_t next_offset(void)
{
    if (place == records) {
        permutation_init(&order, records, order.keys[0]);
        place = 0;
    }
    return permutation_at(&order, place++) * record_bytes;
}

static void on_alarm(int number)
{
    stop = number;
}

static void start(void)
{
    const long micros = (long)(seconds * 1e6);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {micros / 1000000, micros % 1000000}},
              NULL);
    clock_gettime(CLOCK_MONOTONIC, &started);
}

static uint64_t loop_readwrite(int file)
{
    uint64_t done = 0;
    for (start(); !stop; done++)
        require(syscall(SYS_pread64, file, buffers[0], record_bytes, next_offset()) > 0, "pread");
    return done;
}

/* Cached reads are complete when io_submit returns, so the ring's head just follows its tail. */
static uint64_t loop_libaio(int file)
{
    io_context_t context = NULL;
    struct iocb blocks[DEPTH], *batch[DEPTH];
    require(io_setup(DEPTH, &context) == 0 && context, "io_setup");
    _Atomic uint32_t *ring = (_Atomic uint32_t *)context;
    for (int i = 0; i < DEPTH; i++) {
        batch[i] = &blocks[i];
        io_prep_pread(batch[i], file, buffers[i], record_bytes, 0);
    }
    uint64_t done = 0;
    for (start(); !stop; done += DEPTH) {
        for (int i = 0; i < DEPTH; i++)
            blocks[i].u.c.offset = (long long)next_offset();
        require(io_submit(context, DEPTH, batch) == DEPTH, "io_submit");
        atomic_store_explicit(&ring[2], ring[3], memory_order_release);
    }
    return done;
}

static uint64_t loop_io_uring(int file)
{
    const unsigned coop_single_defer = 1 << 8 | 1 << 12 | 1 << 13;
    struct io_uring ring;
    require(io_uring_queue_init(DEPTH, &ring, coop_single_defer) == 0 ||
                io_uring_queue_init(DEPTH, &ring, 0) == 0,
            "io_uring_setup");
    require(io_uring_register_files(&ring, &file, 1) == 0 &&
                io_uring_register_buffers(&ring, &(struct iovec){buffers, sizeof buffers}, 1) == 0,
            "io_uring_register");
    uint64_t done = 0;
    for (start(); !stop; done += DEPTH) {
        for (int i = 0; i < DEPTH; i++) {
            struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
            io_uring_prep_read_fixed(entry, 0, buffers[i], (unsigned)record_bytes, next_offset(),
                                     0);
            entry->flags = IOSQE_FIXED_FILE;
        }
        require(io_uring_submit_and_wait(&ring, DEPTH) == DEPTH, "io_uring_enter");
        io_uring_cq_advance(&ring, DEPTH);
    }
    return done;
}

int main(int argc, char **argv)
{
    require(argc == 5, "reading the arguments");
    const int file = open(argv[2], O_RDONLY | O_NOATIME);
    record_bytes = strtoull(argv[3], NULL, 10);
    seconds = strtod(argv[4], NULL);
    require(file >= 0 && record_bytes > 0 && record_bytes <= SLOT_BYTES, "open");
    place = records = (uint64_t)lseek(file, 0, SEEK_END) / record_bytes;
    posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM);
    const uint64_t done = strcmp(argv[1], "readwrite") == 0 ? loop_readwrite(file)
                          : strcmp(argv[1], "libaio") == 0  ? loop_libaio(file)
                                                            : loop_io_uring(file);
    struct timespec ended;
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%.0f\n", (double)done / ((double)(ended.tv_sec - started.tv_sec) +
                                     (double)(ended.tv_nsec - started.tv_nsec) / 1e9));
    return 0;
}
