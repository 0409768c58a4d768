#include "probes/watch/own_work.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"

/* Adds the part of `sent` that lies beyond `owed_bytes`. */
static void add_excess(struct own_work *work, enum io_class class, const struct iostat *sent,
                       uint64_t owed_bytes, uint64_t owed_ios)
{
    if (sent->bytes <= owed_bytes || sent->ios <= owed_ios)
        return;
    const uint64_t bytes = sent->bytes - owed_bytes;
    work->ios += sent->ios - owed_ios;
    *(class == CLASS_READ ? &work->read_bytes : &work->write_bytes) += bytes;
    work->ns += (uint64_t)((double)sent->ns * (double)bytes / (double)sent->bytes);
}

struct passage {
    struct iostat given[CLASS_SYNC], sent[CLASS_SYNC];
};

static void gather(const struct sample *step, size_t volume, struct passage *passage)
{
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        add_arrivals(step, volume, class, &passage->given[class != CLASS_READ]);
        add_sent_down(step, volume, class, &passage->sent[class != CLASS_READ]);
    }
}

/* A write goes to each leg of a mirror. With parity it may read and write three members' worth. */
void note_array_work(struct sample *step, size_t array, const char *action)
{
    const struct array_condition *condition = &step->topology->levels[array].node->array;
    const bool parity = array_has_parity(condition);
    const uint64_t copies = parity                                         ? 3
                            : text_starts_with(condition->level, "raid10") ? 2
                                                                           : condition->slots;
    struct own_work *work = &step->works[array];
    struct passage passage = {0};
    gather(step, array, &passage);
    const struct iostat *reads = &passage.given[CLASS_READ], *writes = &passage.given[CLASS_WRITE];
    text_format(work->action, sizeof work->action, "%s", action);
    add_excess(work, CLASS_READ, &passage.sent[CLASS_READ],
               reads->bytes + parity * copies * writes->bytes, reads->ios);
    if (strcmp(action, "check") != 0)
        add_excess(work, CLASS_WRITE, &passage.sent[CLASS_WRITE], copies * writes->bytes, 0);
}

static bool has_type(const struct topology *topology, size_t level, const char *type)
{
    return strcmp(topology->levels[level].node->type, type) == 0;
}

/* The member that holds the data of both, or NULL. */
static const struct bdev *shared_member(const struct topology *topology, size_t snapshot,
                                        size_t origin)
{
    if (!has_type(topology, snapshot, "snapshot") || !has_type(topology, origin, "snapshot-origin"))
        return NULL;
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        if (bdev_flow_from(bdev, snapshot) >= 0 && bdev_flow_from(bdev, origin) >= 0)
            return bdev;
    return NULL;
}

bool is_snapshot_of(const struct topology *topology, size_t snapshot, size_t origin)
{
    return shared_member(topology, snapshot, origin);
}

/* Counters do not tell who reads the old data, so there those reads are foreign. */
static void note_copies(struct sample *step, size_t snapshot, const struct bdev *data)
{
    struct own_work *work = &step->works[snapshot];
    struct passage passage = {0};
    gather(step, snapshot, &passage);
    if (!step->traced)
        iostat_add(&passage.sent[CLASS_READ],
                   flow_iostat(step, (size_t)data->first_flow + FLOW_FOREIGN, CLASS_READ));
    text_format(work->action, sizeof work->action, "copy");
    add_excess(work, CLASS_WRITE, &passage.sent[CLASS_WRITE], passage.given[CLASS_WRITE].bytes, 0);
    if (work->ios > 0)
        add_excess(work, CLASS_READ, &passage.sent[CLASS_READ], passage.given[CLASS_READ].bytes, 0);
}

void note_snapshot_work(struct sample *step)
{
    const struct topology *topology = step->topology;
    for (size_t snapshot = 0; snapshot < topology->level_count; snapshot++)
        for (size_t i = 0; has_type(topology, snapshot, "snapshot") && i < topology->level_count;
             i++) {
            const struct bdev *data = shared_member(topology, snapshot, i);
            if (data)
                note_copies(step, snapshot, data);
        }
}

double own_work_share(const struct sample *sample, size_t volume)
{
    const struct topology *topology = sample->topology;
    if (sample->works[volume].ios == 0)
        return 0;
    struct iostat all = {0};
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        for (enum io_class class = 0; bdev_flow_from(bdev, volume) >= 0 && class < WORKLOADS;
             class ++)
            for (size_t i = 0; i < FLOW_FIRST_HOLDER + (size_t)bdev->holder_count; i++)
                iostat_add(&all, flow_iostat(sample, bdev->first_flow + i, class));
    return fmin(1, (double)sample->works[volume].ns / fmax(1, (double)all.ns));
}

struct node_title own_work_name(const struct sample *sample, size_t volume)
{
    const char *label = sample->topology->levels[volume].node->label,
               *action = sample->works[volume].action;
    struct node_title name;
    if (strcmp(action, "copy") == 0)
        text_format(name.text, sizeof name.text, "snapshot %s", label);
    else
        text_format(name.text, sizeof name.text, "%s's %s", label,
                    strcmp(action, "recover") == 0 ? "rebuild" : action);
    return name;
}
