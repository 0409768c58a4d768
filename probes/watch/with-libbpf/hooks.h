/*
 * Programs that run at the entry or the return of a kernel function (sections hook_in and
 * hook_out). libbpf can find such a function itself, but for one in a module it searches all of the
 * kernel's types again for each loaded module, which takes seconds.
 */
#ifndef STRATA_PROBES_WATCH_HOOKS_H
#define STRATA_PROBES_WATCH_HOOKS_H

#include <bpf/libbpf.h>

/* It must be open from before the object is opened until that is loaded. NULL and errno if not. */
struct hooks *hooks_open(void);

/* Has the program loaded for the function, if that is in the kernel or in `module` (may be NULL).
 */
bool hooks_aim(struct hooks *hooks, struct bpf_program *program, const char *module,
               const char *function);

bool hooks_aim_alike(struct hooks *hooks, struct bpf_program *program); /* as the last one */

bool hooks_kernel_has(const struct hooks *hooks, const char *function);

void hooks_close(struct hooks *hooks);

#endif
