/* To which layer and module a sampled call chain is booked. Pure functions. */
#ifndef STRATA_PROBES_SHARED_PROCESSOR_OWNER_H
#define STRATA_PROBES_SHARED_PROCESSOR_OWNER_H

#include "drivers/graph/graph.h"

/* From the top down. */
enum cpu_layer {
    CPU_APPLICATION,
    CPU_SYSTEM,
    CPU_FILESYSTEM,
    CPU_VOLUME,
    CPU_BLOCK,
    CPU_DRIVER,
    CPU_OTHER,
    CPU_LAYER_COUNT,
};

const char *cpu_layer_name(enum cpu_layer layer);

enum frame_kind {
    FRAME_UNSEEN,
    FRAME_HELPER, /* works for its caller, as memcpy and the ciphers do */
    FRAME_OWNER,
    FRAME_STRANGER,  /* of a module that is not known: a driver, if storage calls it */
    FRAME_INTERRUPT, /* the frames beyond are of what was interrupted */
    FRAME_THREAD,    /* where a kernel thread begins */
    FRAME_IDLE,
};

struct frame {
    enum frame_kind kind;
    enum cpu_layer layer;
    const char *name; /* of the module, or of the one that it would be if not built in */
};

/* `module` is "" for what is built in. The graph names the filesystem and the drivers. */
struct frame frame_of(const struct graph *graph, const char *function, const char *module);

/* The innermost frame comes first. The name is NULL for idle time and other programs'. */
struct frame chain_owner(const struct frame *frames, size_t count, bool own_process);

/* Between the block layer and the controller's driver, as the SCSI layer is. */
bool is_middle_layer(const char *module);

#endif
