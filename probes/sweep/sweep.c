#include "probes/shared/transfer/transfer.h"

static bool sweep_plan(struct run *run, struct error *error)
{
    if (!run_open_operands(run, error))
        return false;
    struct transfer *transfer = run->state;
    const struct matrix_defaults defaults = {.name = "sweep", .records = sweep_sizes(run, 2)};
    return matrix_plan(run, &defaults, &transfer->matrix, error);
}

const struct probe sweep_probe = {
    .name = "sweep",
    .summary = "Sequential rate at each record size",
    .description = "Measures the sequential rate at each record size from one sector to 4 MiB, and "
                   "fits time = cost per request + size / rate. The cost belongs to the driver and "
                   "controller, the rate to the link and media. It also names the sizes at which "
                   "the curve steps. Without --time, --bytes or --count, each measurement warms up "
                   "and then runs until its rate is known to within 3%, or for 5 s.",
    .examples =
        {
            {"strata sweep /dev/sdb", "Read only"},
            {"strata sweep /dev/sdb --record 4K..256K --time 500ms", "Fewer sizes, faster"},
            {"strata sweep /srv --op read,write --html sweep.html",
             "Two curves of a scratch file, with charts"},
        },
    TRANSFER_PROBE,
    .figures = "per_request_ns stream_bytes_per_s",
    .plan = sweep_plan,
};
