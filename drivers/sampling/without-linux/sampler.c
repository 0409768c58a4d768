#include "drivers/sampling/sampler.h"

struct sampler *sampler_start(const struct interrupt_lines *lines,
                              void (*see)(void *context, const struct chain *chain), void *context,
                              struct error *error)
{
    (void)lines, (void)see, (void)context;
    error_set(error, STATUS_UNAVAILABLE, "unavailable", "only Linux can be sampled");
    return NULL;
}

struct sampling sampler_stop(struct sampler *sampler)
{
    (void)sampler;
    return (struct sampling){0};
}
