/* The raw backend's queue, and the carriers that keep several of its commands in flight. */
#ifndef STRATA_BACKENDS_RAW_WITH_LINUX_CARRIER_H
#define STRATA_BACKENDS_RAW_WITH_LINUX_CARRIER_H

#include "drivers/commands/passthrough.h"

struct slot {
    struct request *request;
    struct command command;
    struct reply reply;
    char detail[DETAIL_BYTES];
};

struct queue {
    const struct carrier *carrier; /* NULL: one command at a time, by ioctl */
    struct carrier_state *state;   /* each carrier's own */
    int descriptor;                /* of the block node */
    bool wrote;
    uint32_t in_flight; /* with the carrier */

    struct slot *slots;
    struct request **waiting; /* submitted, and not yet started */
    uint32_t waiting_count;
    struct request **done; /* where the present reap gathers */
    uint32_t done_count;

    struct passthrough path;
};

struct carrier {
    bool (*usable)(const struct passthrough *path);
    bool (*open)(struct queue *queue, const struct queue_setup *setup, struct error *error);

    /* False if the command is over already, with its reply in the slot. */
    bool (*start)(struct queue *queue, struct slot *slot);

    /* Waits up to `wait_ns` for a reply, and calls raw_arrive for each. 0 or -errno. */
    int (*collect)(struct queue *queue, uint64_t wait_ns);

    void (*close)(struct queue *queue); /* also after an open that failed */
};

extern const struct carrier sg_carrier, ng_carrier;

/* A command that was in flight has its reply in the slot. */
void raw_arrive(struct queue *queue, struct slot *slot);

/* Opens the disk's sg or ng node, having made sure that it is that. -1 and errno on failure. */
int raw_open_twin(const struct passthrough *path, int flags);

#endif
