/* From sections to jobs: their copies, their order, and what they need of each file. */
#include "probes/fio/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"

#define REPEATED_SEED 0x89

bool blame_job(const struct fio_job *job, struct error *error)
{
    error_prefix(error, "%s: job %.80s: ", job->section->place, job->name);
    return false;
}

size_t extent_target(const struct fio_job *job, const struct extent *extent)
{
    const struct data_file *file =
        extent->file->subject ? extent->file : (job - job->copy)->extents->file;
    return file->subject ? file->target->index : NO_TARGET;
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

/* fio puts a new file in the place of one that it lays out or has unlinked, and so spares the old.
 */
static bool check_sole_name(const struct job_spec *spec, const struct extent *extent,
                            struct error *error)
{
    const struct data_file *file = extent->file;
    const bool anew =
        (extent->offset + extent->length > file->old_bytes && !spec->create_on_open) ||
        (file->unlink_path && spec_modifies(spec)) || file->renewed;
    struct stat name;
    if (!file->existed || !file->regular || !anew || lstat(extent->path, &name) != 0 ||
        (!S_ISLNK(name.st_mode) && name.st_nlink == 1))
        return true;
    return fail(error, STATUS_INVALID, "path",
                "%s is a %s link, which fio would replace with a new file, leaving the data behind "
                "it alone: remove the link, or name a file that has no other name",
                extent->path, S_ISLNK(name.st_mode) ? "symbolic" : "hard");
}

/* Laying out what a job is to check would only hide that it is gone. */
static bool check_not_missing(const struct job_spec *spec, const struct data_file *file,
                              uint64_t end, struct error *error)
{
    if (spec->verify != VERIFY_STAMP || spec_modifies(spec) || spec->create_only)
        return true;
    if (!file->existed && file->size_bytes == 0)
        return fail(error, STATUS_INVALID, "path",
                    "it would check %s, which does not exist: write it first, with verify",
                    file->path);
    return fail(
        error, STATUS_FAILED, "damage",
        "it would check %s of %s, which has only %s: the rest is lost, or was never written",
        show_bytes(end).text, file->path, show_bytes(file->size_bytes).text);
}

/* A job that reads, or has `overwrite`, wants real data there; any other only wants the room. */
static bool need_length(const struct fio_job *job, const struct extent *extent, struct error *error)
{
    const struct job_spec *spec = job->spec;
    struct data_file *file = extent->file;
    const uint64_t end = extent->offset + extent->length;
    const bool reads = spec->rw.does[DIRECTION_READ];
    if (!file->regular ||
        (end <= file->size_bytes && !((reads || spec->ioengine == ENGINE_MMAP) &&
                                      !spec->create_on_open && grows_unsurely(file, end))))
        return true;
    if (end > file->size_bytes && !check_not_missing(spec, file, end, error))
        return false;
    if (reads && (spec->create_on_open || end == ENDLESS_BYTES))
        return fail_usage(error, "it would read %s before anything is written there: remove %s",
                          file->path, spec->create_on_open ? "create_on_open" : "fill_device");
    file->size_bytes = max_u64(file->size_bytes, end);
    if (spec->create_on_open || end == ENDLESS_BYTES)
        return true;
    if (!file->maker)
        file->maker = spec;
    if (reads || spec->overwrite || spec->ioengine == ENGINE_MMAP)
        file->fill_bytes = end;
    widen(&file->written, (struct bounds){file->old_bytes, end});
    return true;
}

static bool stamps_everything(const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    return spec->verify == VERIFY_STAMP && spec->rw.does[DIRECTION_WRITE] && !spec->trace &&
           !spec->rw.does[DIRECTION_READ] && !spec->runtime && !spec->number_ios &&
           !spec->create_only && !spec->zonemode && !spec->rw.skip_bytes && spec->rw.run == 1 &&
           !spec->steadystate.name && !spec->latency_target && job->extent_count == 1 &&
           spec->percentage_random[DIRECTION_WRITE] == 100 && spec_covers_blocks(spec) &&
           job->amount_bytes >= job->extents[0].length;
}

/* Only the job itself follows the name to a new file, so nothing else may rely on the old one. */
static bool check_renewal(const struct fio_job *job, struct data_file *file, struct error *error)
{
    file->renewed = file->renewed || job->spec->unlink_each_loop;
    return !file->renewed ||
           (file->users == 1 && file->regular && section_formats_names(job->section)) ||
           fail_usage(error,
                      "unlink_each_loop needs files of the job's own, which %s is not: leave "
                      "their names to filename_format",
                      file->path);
}

static bool use_files(struct fio_job *job, struct error *error)
{
    const struct job_spec *spec = job->spec;
    const bool disposes =
        (!spec_only_reads(spec) && !spec->create_only) || section_formats_names(job->section);
    for (struct extent *extent = job->extents; extent < job->extents + job->extent_count;
         extent++) {
        struct data_file *file = extent->file;
        if (spec->ioengine == ENGINE_FALLOC && !file->regular)
            return fail_usage(error, "ioengine=falloc needs a file, and %s is none", file->path);
        if (file->regular && spec->rw.does[DIRECTION_TRIM] && spec->ioengine != ENGINE_FALLOC)
            return fail_usage(error, "rw=%s needs a disk, and %s is a file", spec->rw.name,
                              file->path);
        file->users++;
        if (!check_renewal(job, file, error) || !check_sole_name(spec, extent, error) ||
            !need_length(job, extent, error))
            return false;
        const struct bounds reach = extent_reach(job, extent);
        if (spec->rw.does[DIRECTION_READ] && !spec->create_only) {
            /* Holes that a check meets fail it, and it skips those that it never wrote. */
            file->read_as_it_is = file->read_as_it_is || (!file->written.high && !spec->verify);
            widen(&file->read, reach);
        }

        if (spec_modifies(spec) && !spec->create_only)
            widen(&file->written, reach);
        extent->stamped = file->stamped.low <= reach.low && reach.high <= file->stamped.high &&
                          file->last_stage < job->stage;
        if (stamps_everything(job))
            file->stamped = (struct bounds){
                reach.low, reach.low + round_down(extent->length, spec_all_sizes(spec).low)};
        if (spec->unlink && file->regular)
            file->unlink_path = extent->path;
        file->at_disposal = file->at_disposal || disposes;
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
    job->extent_count = (uint32_t)spec->nrfiles;
    job->extents = arena_allocate(&run->arena, job->extent_count, sizeof *job->extents);
    bool ok = job->copy > 0 || !job_touches_files(job) || check_directories(spec, error);
    for (uint32_t i = 0; ok && i < job->extent_count; i++) {
        struct extent *extent = &job->extents[i];
        if (!check_not_interrupted(error))
            return false;
        extent->path = arena_keep(&run->arena, section_file_path(job->section, job->copy, i));
        extent->file = file_find(list, run, extent->path, spec, job->copy == 0 && i == 0, error);
        ok = extent->file != NULL;
    }
    return (ok && job_size(job, error) && (!job_touches_files(job) || use_files(job, error))) ||
           blame_job(job, error);
}

/* An extent among all the others. */
struct claimed_range {
    struct extent *extent;
    struct bounds reach;
    uint32_t stage;
    bool modified;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* 0 for ranges of one file in one stage. */
static int compare_settings(const struct claimed_range *a, const struct claimed_range *b)
{
    const int order = compare_numbers((uintptr_t)a->extent->file, (uintptr_t)b->extent->file);
    return order ? order : compare_numbers(a->stage, b->stage);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct claimed_range *a = left, *b = right;
    const int order = compare_settings(a, b);
    return order ? order : compare_numbers(a->reach.low, b->reach.low);
}

/* Sorted by their starts, a range meets one that began before it, or the next that begins. */
static void mark_contended(const struct claimed_range *ranges, size_t count)
{
    uint64_t highest = 0, next_low = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        ranges[i].extent->contended = ranges[i].reach.low < highest;
        highest = max_u64(highest, ranges[i].modified ? ranges[i].reach.high : 0);
    }
    for (size_t i = count; i-- > 0;) {
        ranges[i].extent->contended |= next_low < ranges[i].reach.high;
        next_low = ranges[i].modified ? ranges[i].reach.low : next_low;
    }
}

static void find_contention(const struct job_list *list, size_t extent_count)
{
    struct claimed_range *ranges = must_allocate(extent_count, sizeof *ranges);
    size_t count = 0;
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++)
        for (uint32_t i = 0; i < job->extent_count; i++)
            ranges[count++] =
                (struct claimed_range){&job->extents[i], extent_reach(job, &job->extents[i]),
                                       job->stage, spec_modifies(job->spec)};
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_settings(&ranges[first], &ranges[end]) == 0)
            end++;
        mark_contended(ranges + first, end - first);
    }
    free(ranges);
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
    *list = (struct job_list){
        .jobs = arena_allocate(&run->arena, script->job_count, sizeof *list->jobs),
        .files = arena_allocate(&run->arena, FILES_LIMIT, sizeof *list->files),
        .file_index = arena_json(&run->arena, json_object())};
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
    find_contention(list, (size_t)script->extent_count);
    return true;
}
