/* What a tracer needs to know of the kernel, and of the things that it meets there by number. */
#ifndef STRATA_DRIVERS_OS_LINUX_TRACING_H
#define STRATA_DRIVERS_OS_LINUX_TRACING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* If not, programs attach to functions and never run. */
bool kernel_traces_functions(void);

/* Whether running kernel code may be preempted. One that can do so lazily usually does. */
bool kernel_preempts(bool can_be_lazy);

bool block_device_name(dev_t number, char *name, size_t size); /* "sda2" */

/*
 * Only a title that begins with the program's name and a colon, as PostgreSQL's and nginx's do, and
 * else "": arguments may hold passwords, and results get passed around.
 */
void process_read_title(uint32_t pid, const char *program, char *title, size_t size);

#endif
