/*
 * The tracer's kernel side: calls, bios and requests. Beside its time, each keeps how much of that
 * the level below was busy, which is what stays true when one request becomes several that overlap.
 */
#include "probes/watch/with-libbpf/kernel/freezes.h"
#include "probes/watch/with-libbpf/kernel/requests.h"

/* The kernel lets only programs under a GPL-compatible licence read its structures. */
char licence[] SEC("license") = "Dual BSD/GPL";
