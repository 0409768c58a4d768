#include "probes/shared/transfer/transfer.h"

static bool seq_plan(struct run *run, struct error *error)
{
    if (!run_open_operands(run, error))
        return false;
    struct transfer *transfer = run->state;
    const struct matrix_defaults defaults = {.name = "seq",
                                             .records = {1, {in_whole_sectors(run, MIB)}}};
    return matrix_plan(run, &defaults, &transfer->matrix, error);
}

const struct probe seq_probe = {
    .name = "seq",
    .summary = "Sequential transfer rate",
    .description = "Reads (or writes) records of 1 MiB one after another, at depth 1 unless told "
                   "otherwise. Several targets run at once, with a total: that finds a "
                   "controller's ceiling. Without --time, --bytes or --count, each measurement "
                   "warms up and then runs until its rate is known to within 3%, or for 5 s.",
    .examples =
        {
            {"strata seq /dev/sdb", "Read only"},
            {"strata seq /dev/sdb /dev/sdc /dev/sdd",
             "Three disks at once: is the controller the limit?"},
            {"strata seq /srv --op write --size 4G", "Write a scratch file, with the flush timed"},
            {"strata seq /dev/zero --length 1G", "The memory-copy ceiling"},
        },
    TRANSFER_PROBE,
    .plan = seq_plan,
};
