#include "probes/watch/tracer.h"

struct tracer *tracer_open(const struct trace_plan *plan, struct text *missing, struct error *error)
{
    (void)plan;
    (void)missing;
    error_set(error, STATUS_UNAVAILABLE, "unsupported",
              "this strata was built without libbpf, which needs Linux and clang");
    return NULL;
}

void tracer_read(struct tracer *tracer, struct sample *sample, struct users *users)
{
    (void)tracer;
    (void)sample;
    (void)users;
}

void tracer_drain(struct tracer *tracer)
{
    (void)tracer;
}

void tracer_close(struct tracer *tracer)
{
    (void)tracer;
}
