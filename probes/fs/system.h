/* What the filesystem workloads need beyond POSIX. Those returning int give -1 and errno. */
#ifndef STRATA_PROBES_FS_SYSTEM_H
#define STRATA_PROBES_FS_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Writes out the filesystem that holds `descriptor`, or all of them where that is all there is. */
int system_sync(int descriptor);

/* Drops a file's pages from the cache. They must be clean. */
int system_drop_pages(int descriptor);

/* How much of a file is in the cache. False where the system does not tell, or would lie. */
bool system_cached_bytes(int descriptor, const struct stat *status, uint64_t *cached_bytes);

/* How long this thread has been ready to run but kept off the processors. */
bool system_starved_ns(uint64_t *starved_ns);

/*
 * Gives this thread a copy of the descriptor table where that is possible. Calls on a shared one
 * take references and locks that the originals, with their one thread, never paid for.
 */
void system_unshare_descriptors(void);

/* As killall and pkill see it, where that can be changed. */
void system_name_process(const char *name);

/* openat for reading, which leaves the access time alone if the system lets us. */
int system_open_unnoticed(int directory, const char *name, const struct stat *status, int flags);

#endif
