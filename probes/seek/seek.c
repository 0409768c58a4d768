#include "probes/shared/transfer/transfer.h"

static bool seek_plan(struct run *run, struct error *error)
{
    if (!run_open_operands(run, error))
        return false;
    struct transfer *transfer = run->state;
    const struct matrix_defaults defaults = {
        .name = "seek", .random = true, .records = {1, {in_whole_sectors(run, 4 * KIB)}}};
    return matrix_plan(run, &defaults, &transfer->matrix, error);
}

const struct probe seek_probe = {
    .name = "seek",
    .summary = "Random access: IOPS and latency",
    .description =
        "Reads (or writes) records of 4 KiB in shuffled order, each once a pass, at depth 1 unless "
        "told otherwise. Without --time, --bytes or --count, each measurement warms up and then "
        "runs until its rate is known to within 3%, or for 5 s.",
    .examples =
        {
            {"strata seek /dev/nvme0n1 --depth 1..128", "IOPS and latency at each depth"},
            {"strata seek /dev/sdb --backend all", "What each way to the disk costs"},
            {"strata seek /dev/sdb --rate 100 --time 1m --log io.csv",
             "Latency at a steady load, with every request logged"},
            {"strata seek /dev/sdb --op mixed --read-percent 70 --destroy", "Overwrites data"},
        },
    TRANSFER_PROBE,
    .plan = seek_plan,
};
