#include "probes/shared/own_workload.h"

#include "backends/route.h"
#include "core/result/workload_id.h"

bool standard_workload_plan(struct run *run, const struct standard_workload *standard,
                            struct matrix *matrix, struct error *error)
{
    const struct matrix_defaults defaults = {
        .name = standard->name,
        .random = standard->random,
        .load = standard->load,
        .backend = standard->buffered ? backend_number(&readwrite_backend) : BACKEND_AUTO,
        .records = {1, {in_whole_sectors(run, standard->record_bytes)}},
        .depths = {1, {standard->depth}},
        .beside_random = true,
    };
    const bool ok = matrix_plan(run, &defaults, matrix, error);
    for (size_t i = 0; i < run->subject_count; i++)
        run->subjects[i].reads = true;
    return ok;
}

bool own_workload_is_given(const struct settings *settings, struct number pattern)
{
    const struct number_list *backends = &settings->backends;
    return pattern.given || settings->ops.count || settings->records.count ||
           settings->depths.count || settings->threads.count || settings->rate.given ||
           settings->bandwidth.given || settings->bytes.given || settings->record_mix.count ||
           backends->count > 1 || (backends->count == 1 && backends->values[0] == BACKEND_ALL);
}

bool own_workload_plan(struct run *run, struct number pattern, struct matrix *matrix,
                       struct error *error)
{
    const bool sequential = pattern.given && pattern.value != 0;
    const struct matrix_defaults defaults = {
        .name = "seek",
        .beside_random = !sequential,
        .records = {1, {in_whole_sectors(run, sequential ? MIB : RANDOM_RECORD_BYTES)}}};
    if (!matrix_plan(run, &defaults, matrix, error))
        return false;
    for (size_t i = 0; i < matrix->count; i++) {
        struct workload *workload = &matrix->cells[i].workload;
        workload->random = pattern.given ? !sequential : workload->record_bytes < TRANSFER_BYTES;
        workload->name = workload->random ? "seek" : "seq";
    }
    return true;
}
