/* What a disk shows only beside the others: that it lags, lost a whole run, or is one of them. */
#include "probes/shared/exercise/batch.h"

#include <string.h>

#include "core/base/interrupt.h"
#include "core/result/verdict.h"
#include "core/stats/rules.h"
#include "drivers/graph/graph.h"
#include "drivers/target/device.h"
#include "probes/shared/exercise/pace.h"

static const char *name_of(const struct target_batch *batch, size_t index)
{
    return subject_name(&batch->run->subjects[index]);
}

/* Each disk's own check can pass on a shared medium, if they happen to take turns. */
static bool take_sample(struct batch_disk *disk, void *context, struct error *error)
{
    (void)context;
    return !disk->exercise->numbered || sample_take(disk->exercise, &disk->sample, error);
}

void batch_sample(struct target_batch *batch)
{
    struct error error;
    if (!interrupt_signal() && !batch_each(batch, take_sample, NULL, &error))
        result_add_error(&batch->run->result, &error);
}

static void check_medium(const struct target_batch *batch, size_t index)
{
    struct result *result = &batch->run->result;
    const struct batch_disk *own = &batch->disks[index];
    for (size_t i = 0; i < batch->count; i++) {
        if (!samples_overlap(&own->sample, &batch->disks[i].sample, own->exercise->report.run) ||
            target_same(batch->run->subjects[i].target, batch->run->subjects[index].target))
            continue;
        check_fail(result, "medium", index, "one medium with %s, or a copy of it",
                   name_of(batch, i));
        return;
    }
    if (!own->exercise->numbered)
        return;
    if (own->sample.count > 0 && !interrupt_signal())
        check_pass(result, "medium", index, "no other target holds its stamps");
    else if (own->exercise->report.complete && exercise_is_clean(own->exercise))
        check_skip(result, "medium", index, "its stamps were not set beside the others'");
}

/* A disk that has lost a whole run looks sound by itself. Without a majority, any may be that one.
 */
static void check_run(const struct target_batch *batch, size_t index)
{
    const struct exercise_report *own = &batch->disks[index].exercise->report;
    size_t same = 0, others = 0, other = 0;
    for (size_t i = 0; own->run_was_found && i < batch->count; i++) {
        const struct exercise_report *report = &batch->disks[i].exercise->report;
        same += report->run_was_found && report->run == own->run;
        if (report->run_was_found && report->run != own->run && others++ == 0)
            other = i;
    }
    if (others == 0 || same > others)
        return;
    struct result *result = &batch->run->result;
    check_suspect(result, "run", index, "holds another run than %s", name_of(batch, other));
    result_warn_about(result, index, "other-run",
                      "if it was written together with %s, one of them has lost all of that run, "
                      "and the run's --seed shows which. If not, check each by itself",
                      name_of(batch, other));
}

static bool can_be_paced(const struct batch_disk *disk)
{
    const struct exercise_report *report = &disk->exercise->report;
    return batch_disk_is_sound(disk) && !report->cached && !report->shared;
}

static bool nodes_alike(const struct node *a, const struct node *b)
{
    const bool one_disk = a->kind == NODE_DISK && strcmp(a->sysfs, b->sysfs) == 0;
    return !one_disk && a->kind == b->kind && a->start_bytes == b->start_bytes &&
           strcmp(a->type, b->type) == 0 && strcmp(a->model, b->model) == 0 &&
           strcmp(a->controller.driver, b->controller.driver) == 0;
}

bool targets_alike(const struct target *a, const struct target *b)
{
    const struct node_list first = target_graph(a)->nodes, second = target_graph(b)->nodes;
    bool alike = a->size_bytes == b->size_bytes && first.count == second.count &&
                 strcmp(a->device->model, b->device->model) == 0;
    for (size_t i = 0; alike && i < first.count; i++)
        alike = nodes_alike(first.at[i], second.at[i]);
    return alike;
}

/* A disk behind a quieter controller has an advantage, and so sets no standard. */
static bool is_peer(const struct target_batch *batch, size_t own, size_t other)
{
    const struct batch_disk *a = &batch->disks[own], *b = &batch->disks[other];
    const struct job *first = &a->exercise->setup.job, *second = &b->exercise->setup.job;
    return own != other && can_be_paced(b) && b->controller_disks >= a->controller_disks &&
           a->exercise->setup.record_bytes == b->exercise->setup.record_bytes &&
           first->route.backend == second->route.backend &&
           targets_alike(first->route.target, second->route.target);
}

static void check_pace(const struct target_batch *batch, size_t index, size_t phase)
{
    struct result *result = &batch->run->result;
    const struct measurement *own = batch->disks[index].exercise->report.phases[phase];
    const bool busy = is_cpu_bound(batch->cpu_share, BUSY_MACHINE);
    struct disk_pace peers[TARGETS_LIMIT];
    size_t count = 0;
    for (size_t i = 0; own && i < batch->count; i++) {
        const struct measurement *other = batch->disks[i].exercise->report.phases[phase];
        if (other && is_peer(batch, index, i))
            peers[count++] = pace_of(other, busy);
    }
    if (count == 0)
        return;
    double ratio;
    const enum pace_finding finding = pace_judge(pace_of(own, busy), peers, count, &ratio);
    const char *check = arena_format(&result->arena, "%s-pace", own->op);
    if (finding == PACE_LAGS)
        check_suspect(result, check, index, "%s take %.1f times as long as on its like",
                      own->write_bytes == 0  ? "reads"
                      : own->read_bytes == 0 ? "writes"
                                             : "requests",
                      ratio);
    else if (finding == PACE_KEPT)
        check_pass(result, check, index, "it kept pace with its like");
    else
        check_skip(result, check, index, "the run was too short, or the machine too busy");
}

void batch_check_peers(const struct target_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        check_medium(batch, i);
        check_run(batch, i);
        for (size_t phase = 0; phase < PHASES_MAX && can_be_paced(&batch->disks[i]); phase++)
            check_pace(batch, i, phase);
    }
}
