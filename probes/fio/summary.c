#include "probes/fio/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/fio/source/source.h"

static const struct disk_use *find_disk(const struct fio_summary *summary, const struct node *node)
{
    for (uint32_t i = 0; i < summary->disk_count; i++)
        if (strcmp(summary->disks[i].node->name, node->name) == 0)
            return &summary->disks[i];
    return NULL;
}

static void add_disk(struct fio_summary *summary, const struct node *node)
{
    struct disk_use disk = {node};
    if (find_disk(summary, node) || !node_read_stat(node, disk.before))
        return;
    summary->disks = must_resize(summary->disks, summary->disk_count + 1, sizeof disk);
    summary->disks[summary->disk_count++] = disk;
}

void summary_begin(struct fio_summary *summary, const struct job_script *script,
                   const struct job_list *list, uint64_t now_ns)
{
    *summary = (struct fio_summary){script, list, .start_ns = now_ns};
    summary->entries = must_allocate(list->job_count, sizeof *summary->entries);
    clock_gettime(CLOCK_REALTIME, &summary->started);
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++) {
        for (uint32_t i = 0; job->spec->disk_util && i < job->extent_count; i++) {
            EACH_NODE (device, target_graph(job->extents[i].file->target)->devices)
                add_disk(summary, device->whole);
        }
    }
}

static void drop_entries(struct fio_summary *summary)
{
    while (summary->entry_count > 0)
        free(summary->entries[--summary->entry_count].stats);
}

static void take_job(struct fio_summary *summary, struct job_run *run)
{
    if (!run->spec->stats)
        return;
    if (!joins_previous(run->job) || summary->entry_count == 0 ||
        summary->entries[summary->entry_count - 1].job->group != run->job->group)
        summary->entries[summary->entry_count++] =
            (struct summary_entry){run->job, .stats = job_stats_new(), .steady = run->steady};
    struct summary_entry *entry = &summary->entries[summary->entry_count - 1];
    const struct job_stats *stats = run->record.stats;
    entry->job_count++;
    if (run->watched)
        pthread_mutex_lock(&run->lock);
    job_stats_merge(entry->stats, stats);
    if (!entry->start_ns && run->record.start_ns)
        entry->start_ns = run->record.start_ns - summary->start_ns;
    entry->latency_depth =
        run->spec->latency_target ? run->search.depth : (uint32_t)run->spec->iodepth;
    if (!entry->error_number)
        entry->error_number = run->error_number ? run->error_number : stats->first_error;
    if (run->watched)
        pthread_mutex_unlock(&run->lock);
}

static void take_disks_under(const struct fio_summary *summary, struct disk_use *disk)
{
    struct disk_figures *all = &disk->under;
    uint64_t count = 0;
    *all = (struct disk_figures){0};
    EACH_EDGE (edge, disk->node->below) {
        const struct disk_use *slave =
            edge->role == ROLE_BACKING ? NULL : find_disk(summary, edge->lower->whole);
        if (!slave)
            continue;
        count++;
        for (size_t field = 0; field < STAT_FIELDS; field++)
            all->counts[field] += slave->own.counts[field];
        all->busy_percent = fmax(all->busy_percent, slave->own.busy_percent);
    }
    for (size_t field = 0; field < STAT_FIELDS; field++)
        all->counts[field] /= max_u64(1, count);
    disk->stacked = count > 0;
}

void summary_take(struct fio_summary *summary, struct job_run *runs, uint64_t now_ns)
{
    drop_entries(summary);
    summary->elapsed_ns = max_u64(1, now_ns - summary->start_ns);
    clock_gettime(CLOCK_REALTIME, &summary->taken);
    for (uint32_t i = 0; i < summary->list->job_count; i++)
        take_job(summary, &runs[i]);
    for (struct disk_use *disk = summary->disks; disk < summary->disks + summary->disk_count;
         disk++) {
        uint64_t *counts = disk->own.counts;
        node_read_stat(disk->node, counts);
        for (size_t i = 0; i < STAT_FIELDS; i++)
            counts[i] -= min_u64(counts[i], disk->before[i]);
        disk->own.busy_percent =
            fmin(100, 1e8 * (double)counts[STAT_BUSY_MS] / (double)summary->elapsed_ns);
    }
    for (uint32_t i = 0; i < summary->disk_count; i++)
        take_disks_under(summary, &summary->disks[i]);
}

void summary_free(struct fio_summary *summary)
{
    drop_entries(summary);
    free(summary->entries);
    free(summary->disks);
    *summary = (struct fio_summary){0};
}
