/* A write waits for a frozen filesystem before it reaches any operation that calls.h sees. */
#ifndef STRATA_PROBES_WATCH_KERNEL_FREEZES_H
#define STRATA_PROBES_WATCH_KERNEL_FREEZES_H

#include "probes/watch/with-libbpf/kernel/calls.h"

ARRAY(freezes, MAP_ARRAY, kernel_freeze, SOURCES_LIMIT, MAP_MMAPABLE)

/* NULL unless it is watched, and frozen. The state's width differs between kernels. */
INLINE struct kernel_freeze *freeze_of(const struct super_block *filesystem)
{
    const uint64_t state = BPF_CORE_READ_BITFIELD(filesystem, s_writers.frozen);
    return state ? freezes_at(source_of_filesystem(filesystem)) : NULL;
}

SEC("?hook_out") int freeze_out(const uint64_t *arguments)
{
    struct kernel_freeze *freeze = freeze_of((void *)arguments[0]);
    if (freeze && !freeze->frozen) {
        freeze->since_ns = bpf_ktime_get_ns();
        freeze->frozen = true;
    }
    return 0;
}

SEC("?hook_in") int thaw_in(const uint64_t *arguments)
{
    struct kernel_freeze *freeze = freeze_of((void *)arguments[0]);
    if (freeze) {
        const uint64_t now_ns = bpf_ktime_get_ns();
        freeze->frozen = false;
        freeze->ns += freeze->since_ns ? since(freeze->since_ns, now_ns) : 0;
        freeze->since_ns = now_ns;
    }
    return 0;
}

#endif
