/* What the backends that work on an ordinary descriptor share. */
#ifndef STRATA_BACKENDS_DESCRIPTOR_H
#define STRATA_BACKENDS_DESCRIPTOR_H

#include "core/engine/backend.h"

/* A backend's `check`: through the page cache if `cached`, else with O_DIRECT or its like. */
bool descriptor_check(const struct route *route, bool cached, uint32_t max_depth,
                      struct backend_traits *traits, struct error *error);

/* For a queued backend: whether the route is to go through the page cache. */
bool descriptor_wants_cache(const struct route *route);

/* The descriptor for a queue, which stays the target's. It is writable only with consent. */
int descriptor_for(const struct queue_setup *setup);

/* Carries a request out in one blocking call: the bytes dealt with, or -errno. */
int64_t descriptor_perform(int descriptor, const struct route *route,
                           const struct request *request);

/* For that, from each system: discards, zeros and forced writes, and whether it has them. */
int64_t descriptor_modify(int descriptor, const struct route *route, const struct request *request);
extern const bool descriptor_can_modify;
bool descriptor_modifies_singly(const struct target *target); /* under a lock of the whole target */

#endif
