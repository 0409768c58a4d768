/* The raw backend's queue, and the transports that keep several of its commands in flight. */
#ifndef STRATA_BACKENDS_RAW_WITH_LINUX_ASYNC_TRANSPORT_H
#define STRATA_BACKENDS_RAW_WITH_LINUX_ASYNC_TRANSPORT_H

#include "drivers/commands/exchange.h"
#include "drivers/commands/passthrough.h"

struct slot {
    struct request *request;
    struct command command;
    struct reply reply;
    char detail[DETAIL_BYTES];
    struct exchange exchange;
};

struct queue {
    const struct async_transport *transport; /* NULL: one command at a time, by ioctl */
    struct transport_state *state;           /* each transport's own */
    int descriptor;                          /* of the block node */
    bool wrote;
    uint32_t in_flight; /* with the transport */

    struct slot *slots;
    struct request **waiting; /* submitted, and not yet started */
    uint32_t waiting_count;
    struct request **done; /* where the present reap gathers */
    uint32_t done_count;

    struct passthrough path;
    struct event_sink *events;
};

struct async_transport {
    bool (*usable)(const struct passthrough *path);
    bool (*open)(struct queue *queue, const struct queue_setup *setup, struct error *error);

    /* False if the command is over already, with its reply in the slot. */
    bool (*start)(struct queue *queue, struct slot *slot);

    /* Waits up to `wait_ns` for a reply, and calls raw_arrive for each. 0 or -errno. */
    int (*collect)(struct queue *queue, uint64_t wait_ns);

    void (*close)(struct queue *queue); /* also after an open that failed */
};

extern const struct async_transport sg_transport, ng_transport;

/* A command that was in flight has its reply in the slot. */
void raw_arrive(struct queue *queue, struct slot *slot);

/* Opens the disk's sg or ng node, having made sure that it is that. -1 and errno on failure. */
int raw_open_twin(const struct passthrough *path, int flags);

#endif
