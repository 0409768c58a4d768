/* What the jobs would do, in plain words. */
#include <inttypes.h>

#include "core/base/memory.h"
#include "probes/fio/fio.h"
#include "probes/fio/routes.h"

#define FILES_SHOWN 8

static void add_verbs(struct text *text, const struct job_spec *spec)
{
    const bool *does = spec->rw.does;
    if (spec->trace)
        text_add(text, "play %s, and so %s", spec->read_iolog,
                 does[DIRECTION_TRIM]    ? "TRIM or WRITE"
                 : does[DIRECTION_WRITE] ? "WRITE"
                                         : "read");
    else if (spec->ioengine == ENGINE_FALLOC)
        text_add(text, does[DIRECTION_TRIM] ? "PUNCH HOLES in" : "allocate");
    else if (!does[DIRECTION_READ] && does[DIRECTION_TRIM])
        text_add(text, does[DIRECTION_WRITE] ? "TRIM and WRITE" : "TRIM");
    else if (does[DIRECTION_READ] && does[DIRECTION_WRITE])
        text_add(text, "read (%u%%) and WRITE", (uint32_t)spec->rwmixread);
    else
        text_add(text, does[DIRECTION_READ] ? "read" : "WRITE");
}

static void add_places(struct text *text, const struct fio_job *job)
{
    const struct fio_job *last = job + job->spec->numjobs - 1;
    const struct bounds reach = extent_reach(job, job->extents);
    const uint64_t end = extent_reach(last, last->extents).high;
    const bool shared = last->extents[0].file == job->extents[0].file;
    const uint64_t files = job->extent_count * (shared ? 1 : job->spec->numjobs);
    const uint32_t shown = job->section->files ? job->extent_count : 1; /* any may be a disk */
    for (uint32_t i = 0; i < shown; i++)
        text_add(text, "%s %s", i ? " and" : "", job->extents[i].file->path);
    if (files > shown)
        text_add(text, " and %s more file%s", show_count(files - shown).text,
                 files > shown + 1 ? "s" : "");
    if (end >= ENDLESS_BYTES)
        text_add(text, ", %s",
                 job->spec->fill_device ? "until its filesystem is FULL" : "all of it");
    else
        text_add(text, ", in bytes %" PRIu64 " to %" PRIu64, reach.low,
                 max_u64(end, reach.high) - 1);
}

static void add_manner(struct text *text, const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    const struct bounds sizes = spec_all_sizes(spec);
    text_add(text, ": %s requests of %s",
             spec->trace       ? "its"
             : spec->rw.random ? "random"
                               : "sequential",
             show_bytes(sizes.low).text);
    if (sizes.high > sizes.low)
        text_add(text, " to %s", show_bytes(sizes.high).text);
    text_add(text, ", %u at a time, by %s%s", job_depth(job), engine_name(spec),
             spec_is_buffered(spec) && spec->ioengine != ENGINE_FALLOC ? " through the page cache"
                                                                       : "");
}

static void add_end(struct text *text, const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    const double loops = (double)max_u64(1, spec->loops);
    const char *who = spec->numjobs > 1 ? "Each" : "It";
    if (spec->time_based)
        text_add(text, ". %s goes on for %s", who, show_ns(spec->runtime).text);
    else if (job->amount_bytes < ENDLESS_BYTES / 2)
        text_add(text, ". %s stops after %s", who,
                 show(UNIT_BYTES, (double)job->amount_bytes * loops).text);
    else
        text_add(text, ". %s stops at the end", who);
    if (!spec->time_based && spec->number_ios)
        text_add(text, " or %s requests", show(UNIT_COUNT, (double)spec->number_ios * loops).text);
    if (!spec->time_based && spec->runtime)
        text_add(text, " or %s", show_ns(spec->runtime).text);
    if (spec->verify && spec->do_verify)
        text_add(text, ", and checks what %s", spec_modifies(spec) ? "it wrote" : "it reads");
    if (spec->unlink_each_loop)
        text_add(text, ". It DELETES its files before each further loop");
    if (spec->zonemode == ZONES_ZBD && spec_modifies(spec))
        text_add(text, ". It RESETS the zones that it needs, which empties them");
}

static void explain_section(struct run *run, const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    struct text *text = arena_text(&run->result.arena);
    text_add(text, "%s %s", job->index > 0 && job[-1].stage < job->stage ? "Then job" : "Job",
             job->name);
    if (spec->numjobs > 1)
        text_add(text, ", in %u copies,", (uint32_t)spec->numjobs);
    text_add(text, " would ");
    if (spec->create_only) {
        text_add(text, "only lay out its files");
    } else if (!job_touches_files(job)) {
        text_add(text, "touch nothing, since %s",
                 spec->to_dev_null ? "it writes to /dev/null" : "its engine is null");
    } else {
        add_verbs(text, spec);
        add_places(text, job);
        add_manner(text, job);
        add_end(text, job);
    }
    run_declare(run, "%s.", text_string(text));
}

static void explain_file(struct run *run, const struct data_file *file)
{
    const struct shown size = show_bytes(file->size_bytes);
    const char *end = !file->unlink_path ? "" : ", and DELETE it in the end";
    if (!file->existed)
        run_declare(run, "It would create %s%s%s%s%s.", file->path,
                    file->size_bytes < ENDLESS_BYTES ? ", of " : "",
                    file->size_bytes < ENDLESS_BYTES ? size.text : "",
                    file->fill_bytes ? ", write that out first" : "", end);
    else if (file->maker)
        run_declare(run, "It would extend %s from %s to %s%s.", file->path,
                    show_bytes(file->old_bytes).text, size.text, end);
    else
        run_declare(run, "It would DELETE %s in the end.", file->unlink_path);
}

/* 0 if any job has no runtime. A job that waits for another is taken to come after all. */
static uint64_t planned_ns(const struct job_list *list)
{
    uint64_t total = 0, longest = 0;
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++) {
        const struct job_spec *spec = job->spec;
        if (!spec->runtime)
            return 0;
        if (job->copy == 0 && (spec->stonewall || spec->wait_for)) {
            total += longest;
            longest = 0;
        }
        longest = max_u64(longest, spec->startdelay.high + spec->ramp_time + spec->runtime);
    }
    return total + longest;
}

void explain_jobs(struct run *run)
{
    const struct job_list *list = &((const struct fio_state *)run->state)->list;
    uint32_t changed = 0;
    run->planned_ns = planned_ns(list);
    for (uint32_t i = 0; i < list->file_count; i++) {
        const struct data_file *file = list->files[i];
        if ((!file->existed || file->maker || file->unlink_path) && changed++ < FILES_SHOWN)
            explain_file(run, file);
    }
    if (changed > FILES_SHOWN)
        run_declare(run, "It would create, extend or delete %s more files.",
                    show_count(changed - FILES_SHOWN).text);
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++) {
        char path[PATH_MAX];
        if (job->copy > 0)
            continue;
        explain_section(run, job);
        if (log_path(job, LOG_BANDWIDTH, path) || log_path(job, LOG_IOPS, path) ||
            log_path(job, LOG_TOTAL, path) || log_path(job, LOG_HISTOGRAM, path))
            run_declare(run, "It would write logs, such as %s.", path);
        if (job->spec->write_iolog)
            run_declare(run, "It would add its requests to %s.", job->spec->write_iolog);
        if (job->spec->cgroup && job->index == 0)
            run_declare(run, "It would run in the cgroup %s, and make that if it is missing.",
                        job->spec->cgroup);
    }
}
