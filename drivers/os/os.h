/* All that differs between systems. The makefile picks one directory that implements it. */
#ifndef STRATA_DRIVERS_OS_OS_H
#define STRATA_DRIVERS_OS_OS_H

#include "drivers/target/device.h"

/* Identity. None of these opens a disk where the system can tell without. */

/*
 * Whether device->node, a device node, is a disk. A character twin is replaced by its block node.
 * If not, `error` says what it is instead.
 */
bool os_identify_disk(struct device *device, struct error *error);

/* Fills in where the target lives, and its sizes as far as they are known without opening it. */
void os_locate(struct target *target);

void os_read_counters(const struct target *target, struct device_counters *counters);

void os_name_number(dev_t number, char *name, size_t size); /* "8:16" */
bool os_is_vnode_disk(const struct device *device);         /* loop, md or vnd: made of a file */

/* Descriptors. Those returning int give -1 and errno, or 0 or a descriptor. */

/* Sets the sizes, and cache_reason, from the target's open descriptors. */
bool os_measure_geometry(struct target *target, struct error *error);

int os_open_cached(const char *path, int access);
int os_open_direct(const char *path, int access);

/*
 * A file in `directory` that behaves as a user's file does. It has a name only where that takes
 * one, which descriptors_close(writable) or the end of the process removes.
 */
int os_create_scratch(const char *directory, struct descriptors *writable,
                      struct descriptors *read_only);

/* pread and pwrite at their cheapest: bytes moved, or -errno. */
int64_t os_read_at(int descriptor, void *buffer, size_t length, uint64_t offset);
int64_t os_write_at(int descriptor, const void *buffer, size_t length, uint64_t offset);

int os_flush(int descriptor);  /* through the drive's cache */
int os_evict(int descriptor);  /* flushes, then drops the file's pages from the page cache */
int os_forget(int descriptor); /* drops those that are clean, and waits for nothing */

enum advice { ADVISE_NORMAL, ADVISE_RANDOM, ADVISE_SEQUENTIAL, ADVISE_EVICT };
void os_advise(int descriptor, enum advice advice);

/* Bytes of a file's range that are holes or were never written, and so read without I/O. */
uint64_t os_unwritten_bytes(int descriptor, uint64_t offset, uint64_t length);

/* Of an attached, zoned disk. Only drivers/target/zoned.c resets a zone, as it asks the guard
 * first. */
int os_report_zones(const struct target *target, struct disk_zone *zones);
int os_reset_zone(int descriptor, uint64_t offset, uint64_t length);

/* The file behind a vnode disk, and where in it the target starts. False if none is known. */
bool os_backing_file(const struct target *target, char path[PATH_MAX], uint64_t *start_bytes);

/* The guard's questions. A check that cannot be made is a refusal. */

struct claim;

/*
 * Makes sure that nothing uses the disk or file by any path, and keeps it so as far as the system
 * can. NULL if something does. For one thread at a time.
 */
struct claim *os_claim(const struct target *target, struct error *error);
void os_release_claim(struct claim *claim); /* takes NULL */

/* Lets a writable descriptor reach the sector of the disk's label, or protects that again. */
void os_unprotect_label(int descriptor, bool writable);

/* Refuses a file that serves as a disk: behind a loop or vnode device, or as swap. */
bool os_check_file_unused(const char *path, const struct stat *identity, struct error *error);

/* Names what the target holds, or gives "" if nothing is recognised. */
bool os_find_signature(const struct target *target, char *found, size_t size, struct error *error);

/* The kernel's log, from now on. -1 and errno if it cannot be read. */
int os_open_kernel_log(void);

struct log_line {
    uint32_t level; /* syslog's: 3 is an error, 4 a warning */
    char text[1024];
};
enum log_read { LOG_LINE, LOG_DRAINED, LOG_OVERRUN };
enum log_read os_read_kernel_log(int descriptor, struct log_line *line); /* never waits */

/* The machine. */

void os_adapt_clock(void); /* before any is read */

json_t *os_describe_host(void); /* name, system, kernel, architecture, cpu, cpus, memory_bytes */
extern const struct machine_readers os_machine;

/* How much more memory this process can use, and what sets that: "the machine", "ulimit -v". */
struct memory_room {
    uint64_t bytes; /* UINT64_MAX if nothing is known */
    const char *limit;
};
struct memory_room os_memory_room(void);

/* What the main thread of another process is doing, where the system tells. */
struct process_wait {
    enum {
        PROCESS_UNKNOWN,
        PROCESS_RUNNABLE, /* or stopped */
        PROCESS_ASLEEP,
        PROCESS_BLOCKED, /* in a wait that no handled signal ends, as for a disk */
        PROCESS_ENDING,  /* that thread is gone, and the others are not */
    } state;
    uint64_t wakeups;
};
struct process_wait os_process_wait(pid_t process);

int64_t os_prepare_worker(void); /* gives the id of the thread */
bool os_worker_is_runnable(int64_t id);
void os_isolate_worker(void); /* see run context.h; it may do nothing */

#endif
