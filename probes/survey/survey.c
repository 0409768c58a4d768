#include "probes/shared/transfer/transfer.h"

/* At their longest, the eleven measurements take 19 s. */
static bool survey_plan(struct run *run, struct error *error)
{
    if (!run_open_operands(run, error))
        return false;
    const struct stop_rule full = {
        .warmup_ns = 200 * NS_PER_MS, .settle_ns = 700 * NS_PER_MS, .time_ns = 2500 * NS_PER_MS};
    const struct stop_rule brief = {
        .warmup_ns = 100 * NS_PER_MS, .settle_ns = 400 * NS_PER_MS, .time_ns = NS_PER_S};
    const struct matrix_defaults parts[] = {
        {"seq", false, {1, {in_whole_sectors(run, MIB)}}, {2, {1, 4}}, full, true},
        {"sweep", false, sweep_sizes(run, 4), {0}, brief, true},
        {"seek", true, {1, {in_whole_sectors(run, 4 * KIB)}}, {2, {1, 32}}, full},
    };
    struct transfer *transfer = run->state;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!matrix_plan(run, &parts[i], &transfer->matrix, error))
            return false;
    return true;
}

const struct probe survey_probe = {
    .name = "survey",
    .summary = "What is this, and how fast? The default command",
    .description =
        "Identifies the target and runs a short seq, sweep and seek, in under 30 s and on one "
        "screen. It only reads; in a directory it uses a scratch file of its own.",
    .examples =
        {
            {"strata /dev/sdb", "A disk, read only"},
            {"strata /srv", "A filesystem, through a scratch file"},
            {"strata /dev/sdb -o sdb.json --html sdb.html",
             "Keep the result, and a page with charts"},
        },
    TRANSFER_PROBE,
    .plan = survey_plan,
};
