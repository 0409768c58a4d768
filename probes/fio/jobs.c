/* From sections to jobs: their copies, their order, and what they need of each file. */
#include "probes/fio/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"

#define REPEATED_SEED 0x89

bool blame_job(const struct fio_job *job, struct error *error)
{
    struct error blamed = *error;
    text_format(blamed.message, sizeof blamed.message, "%s: job %.80s: %s", job->section->place,
                job->name, error->message);
    *error = blamed;
    return false;
}

static void widen(struct bounds *bounds, struct bounds more)
{
    bounds->low = bounds->high ? min_u64(bounds->low, more.low) : more.low;
    bounds->high = max_u64(bounds->high, more.high);
}

/* Whether only the writes of earlier jobs, which may stop short, would make it that long. */
static bool grows_unsurely(const struct data_file *file, uint64_t end)
{
    const struct job_spec *maker = file->maker;
    return file->size_bytes < ENDLESS_BYTES && end > max_u64(file->old_bytes, file->fill_bytes) &&
           (!maker || maker->fallocate == ALLOCATE_NONE || maker->fallocate == ALLOCATE_KEEP);
}

/* A job that reads, or has `overwrite`, wants real data there; any other only wants the room. */
static bool need_length(const struct fio_job *job, const struct extent *extent, struct error *error)
{
    const struct job_spec *spec = job->spec;
    struct data_file *file = extent->file;
    const uint64_t end = extent->offset + extent->length;
    const bool reads = spec->rw.does[DIRECTION_READ];
    if (!file->regular ||
        (end <= file->size_bytes && !(reads && !spec->create_on_open && grows_unsurely(file, end))))
        return true;
    if (reads && (spec->create_on_open || end == ENDLESS_BYTES))
        return fail_usage(error, "it would read %s before anything is written there: remove %s",
                          file->path, spec->create_on_open ? "create_on_open" : "fill_device");
    file->size_bytes = max_u64(file->size_bytes, end);
    if (spec->create_on_open || end == ENDLESS_BYTES)
        return true;
    if (!file->maker)
        file->maker = spec;
    if (reads || spec->overwrite)
        file->fill_bytes = end;
    widen(&file->written, (struct bounds){file->old_bytes, end});
    return true;
}

static bool stamps_everything(const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    return spec->verify == VERIFY_STAMP && spec->rw.does[DIRECTION_WRITE] &&
           !spec->rw.does[DIRECTION_READ] && !spec->runtime && !spec->number_ios &&
           !spec->create_only && !spec->zonemode && !spec->rw.skip_bytes && spec->rw.run == 1 &&
           !spec->steadystate.name && !spec->latency_target && job->extent_count == 1 &&
           spec->percentage_random[DIRECTION_WRITE] == 100 && spec_covers_blocks(spec) &&
           job->amount_bytes >= job->extents[0].length;
}

static bool use_files(struct fio_job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    for (struct extent *extent = job->extents; extent < job->extents + job->extent_count;
         extent++) {
        struct data_file *file = extent->file;
        if (file->regular && spec->rw.does[DIRECTION_TRIM])
            return fail_usage(error, "rw=%s needs a disk, and %s is a file", spec->rw.name,
                              file->path);
        if (!need_length(job, extent, error))
            return false;
        const struct bounds reach = extent_reach(job, extent);
        if (spec->rw.does[DIRECTION_READ] && !spec->create_only) {
            file->read_as_it_is = file->read_as_it_is || !file->written.high;
            widen(&file->read, reach);
        }

        if (spec_modifies(spec) && !spec->create_only)
            widen(&file->written, reach);
        extent->stamped = file->stamped.low <= reach.low && reach.high <= file->stamped.high &&
                          file->last_stage < job->stage;
        if (stamps_everything(job))
            file->stamped = (struct bounds){
                reach.low, reach.low + round_down(extent->length, spec_all_sizes(spec).low)};
        file->unlinked = file->unlinked || (spec->unlink && file->regular);
        file->last_stage = job->stage;
    }
    return true;
}

static bool add_job(struct job_list *list, struct fio_job made, struct run *run,
                    struct error *error)
{
    const struct job_spec *spec = made.spec;
    struct fio_job *job = &list->jobs[list->job_count];
    *job = made;
    job->index = list->job_count++;
    job->name = job->copy == 0 ? spec->name : job->section->title; /* so does fio */
    job->seed = derive_key(number_or(spec->randseed, spec->randrepeat && !run->settings.seed.given
                                                         ? REPEATED_SEED
                                                         : run->seed),
                           job->index);
    job->extent_count = section_file_count(job->section);
    job->extents = must_allocate(job->extent_count, sizeof *job->extents);
    bool ok = job->copy > 0 || !job_touches_files(job) || check_directories(spec, error);
    for (uint32_t i = 0; ok && i < job->extent_count; i++) {
        char *path = section_file_path(job->section, job->copy, i);
        job->extents[i].file = file_find(list, run, path, spec, job->copy == 0 && i == 0, error);
        ok = job->extents[i].file != NULL;
        free(path);
    }
    return (ok && job_size(job, error) && (!job_touches_files(job) || use_files(job, error))) ||
           blame_job(job, error);
}

static bool meets(const struct fio_job *job, const struct extent *extent,
                  const struct fio_job *other)
{
    const struct bounds own = extent_reach(job, extent);
    for (uint32_t i = 0; i < other->extent_count; i++) {
        const struct bounds theirs = extent_reach(other, &other->extents[i]);
        if (other->extents[i].file == extent->file && theirs.low < own.high &&
            own.low < theirs.high)
            return true;
    }
    return false;
}

static void find_contention(const struct job_list *list, struct fio_job *job)
{
    for (const struct fio_job *other = list->jobs; other < list->jobs + list->job_count; other++)
        for (uint32_t i = 0; other != job && other->stage == job->stage &&
                             spec_modifies(other->spec) && i < job->extent_count;
             i++)
            job->extents[i].contended =
                job->extents[i].contended || meets(job, &job->extents[i], other);
}

static bool check_wait_for(const struct job_script *script, const struct section *section,
                           struct error *error)
{
    const char *awaited = section->spec.wait_for;
    size_t count = 0;
    for (const struct section *other = script->sections; awaited && other < section; other++)
        count += strcmp(other->spec.name, awaited) == 0;
    return !awaited || count == 1 ||
           fail_usage(error, "%s: wait_for=%.80s must name one job, which stands above this one",
                      section->place, awaited);
}

bool jobs_plan(struct job_list *list, const struct job_script *script, struct run *run,
               struct error *error)
{
    *list = (struct job_list){.jobs = must_allocate(script->job_count, sizeof *list->jobs),
                              .files = must_allocate(FILES_LIMIT, sizeof *list->files),
                              .file_index = json_object()};
    uint64_t extents = 0;
    for (size_t i = 0; i < script->section_count; i++)
        extents += script->sections[i].spec.numjobs * section_file_count(&script->sections[i]);
    if (extents > EXTENTS_LIMIT)
        return fail_limit(error,
                          "jobs times files is past the limit of %s: lower numjobs or nrfiles",
                          show_count(EXTENTS_LIMIT).text);
    for (size_t i = 0; i < script->section_count; i++) {
        const struct section *section = &script->sections[i];
        list->stage_count += i == 0 || section->spec.stonewall;
        list->group_count += i == 0 || section->spec.stonewall || section->spec.new_group;
        struct fio_job job = {section, &section->spec, .stage = list->stage_count - 1,
                              .group = list->group_count - 1};
        if (!check_wait_for(script, section, error))
            return false;
        for (; job.copy < section->spec.numjobs; job.copy++)
            if (!add_job(list, job, run, error))
                return false;
    }
    for (struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++)
        if (job->spec->verify)
            find_contention(list, job);
    return true;
}

void jobs_free(struct job_list *list)
{
    for (uint32_t i = 0; i < list->job_count; i++)
        free(list->jobs[i].extents);
    for (uint32_t i = 0; i < list->file_count; i++)
        file_free(list->files[i]);
    free(list->jobs);
    free(list->files);
    json_decref(list->file_index);
    *list = (struct job_list){0};
}
