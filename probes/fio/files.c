/* The jobs' disks and files: finding them, getting consent, and making those that are missing. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "drivers/guard/guard.h"
#include "probes/fio/jobs.h"
#include "probes/fio/system.h"

#define SPARE_DESCRIPTORS 64

bool check_not_interrupted(struct error *error)
{
    return !interrupt_signal() ||
           fail(error, STATUS_INTERRUPTED, "interrupted", "stopped before any job had begun");
}

/* The nearest directory above a missing path that exists. Returns the rest of the path. */
static const char *find_ancestor(const char *path, char resolved[PATH_MAX])
{
    char directory[PATH_MAX];
    for (size_t length = strlen(path);; length--) {
        if (length > 0 && path[length - 1] != '/')
            continue;
        text_format(directory, sizeof directory, "%.*s.", (int)length, path);
        if (realpath(directory, resolved))
            return path + length;
        if (length == 0 || errno != ENOENT)
            return NULL;
    }
}

static bool is_within(const char *path, const char *directory)
{
    return text_starts_with(path, directory) && strchr("/", path[strlen(directory)]);
}

/* A mistyped disk would become a file in memory, and be measured as very fast. */
static bool check_creatable(const char *path, const struct job_spec *spec, struct stat *directory,
                            char key[2 * PATH_MAX], struct error *error)
{
    char ancestor[PATH_MAX];
    const char *rest = find_ancestor(path, ancestor);
    if (!rest || stat(ancestor, directory) != 0)
        return fail_errno(error, errno, "%s", path);
    if (is_within(ancestor, "/dev") && !is_within(ancestor, "/dev/shm"))
        return fail(error, STATUS_INVALID, "path",
                    "%s does not exist, and strata creates nothing under /dev: see strata list",
                    path);
    if (lstat(path, &(struct stat){0}) == 0 || strstr(rest, "../") || path[strlen(path) - 1] == '/')
        return fail(error, STATUS_INVALID, "path", "%s leads nowhere: name the file itself", path);
    if (!spec->allow_file_create)
        return fail(error, STATUS_INVALID, "path",
                    "%s does not exist, and the job has allow_file_create=0", path);
    text_format(key, 2 * PATH_MAX, "%s/%s", ancestor, rest);
    return access(ancestor, W_OK | X_OK) == 0 || fail_errno(error, errno, "cannot create %s", path);
}

static void describe_again(struct run *run, const struct data_file *file)
{
    if (!file->subject)
        return;
    json_t *targets = result_part(&run->result, "targets");
    json_object_update_new(json_array_get(targets, (size_t)(file->subject - run->subjects)),
                           target_to_json(file->target));
}

static void close_file(void *object)
{
    const struct data_file *file = object;
    if (file->own && file->consent && consent_descriptors(file->consent)->cached >= 0)
        file_mark(consent_descriptors(file->consent)->cached);
    if (!file->subject) {
        guard_release(file->consent);
        target_free(file->target);
    }
    free(file->emulated_pointers);
}

/* The result lists every disk and the first file of each section, as far as it has room. */
static bool open_file(struct data_file *file, struct run *run, const char *path, bool listed,
                      struct error *error)
{
    if ((listed || !file->regular) && run->subject_count < TARGETS_LIMIT) {
        file->subject = run_describe(run, path, error);
        file->target = file->subject ? file->subject->target : NULL;
    } else {
        file->target = target_describe(path, error);
    }
    arena_defer(&run->arena, close_file, file); /* so that it comes before the subject's release */
    if (file->target && file->target->kind == TARGET_DIRECTORY)
        return fail(error, STATUS_INVALID, "path",
                    "%s is a directory: give it as directory=, not as filename=", path);
    if (!file->target || !target_attach(file->target, 0, error))
        return false;
    describe_again(run, file);
    return true;
}

static struct data_file *add_file(struct job_list *list, struct run *run, const char *key,
                                  const char *path, struct error *error)
{
    if (list->file_count == FILES_LIMIT) {
        error_set(error, STATUS_INVALID, "limit", "there are more files than the limit of %s",
                  show_count(FILES_LIMIT).text);
        return NULL;
    }
    struct data_file *file = arena_allocate(&run->arena, 1, sizeof *file);
    file->path = path;
    json_object_set_new_nocheck(list->file_index, key, json_count(list->file_count));
    return list->files[list->file_count++] = file;
}

static struct data_file *known_file(const struct job_list *list, const char *key)
{
    const json_t *index = json_object_get(list->file_index, key);
    return index ? list->files[json_integer_value(index)] : NULL;
}

/* The null engine takes only a size from what it names. Its requests go to /dev/zero's target. */
static struct data_file *find_pretended(struct job_list *list, struct run *run, const char *path,
                                        struct error *error)
{
    struct error ignored;
    struct target *named = target_describe(path, &ignored);
    const uint64_t size_bytes = named ? named->size_bytes : 0;
    target_free(named);
    char key[32];
    text_format(key, sizeof key, "null %" PRIu64, size_bytes);
    struct data_file *file = known_file(list, key);
    if (file || !(file = add_file(list, run, key, "/dev/zero", error)))
        return file;
    file->existed = true;
    file->size_bytes = size_bytes;
    return open_file(file, run, file->path, true, error) ? file : NULL;
}

static bool identify(const char *path, const struct job_spec *spec, struct stat *status,
                     char key[2 * PATH_MAX], struct error *error)
{
    if (strcmp(path, "-") == 0 || !*path || strlen(path) >= PATH_MAX - 1)
        return fail(error, STATUS_INVALID, "path", "'%.80s' is no disk or file to measure", path);
    if (stat(path, status) != 0)
        return errno == ENOENT ? check_creatable(path, spec, status, key, error)
                               : fail_errno(error, errno, "%s", path);
    const bool node = S_ISBLK(status->st_mode) || S_ISCHR(status->st_mode);
    text_format(key, 2 * PATH_MAX, "%c %ju %ju",
                S_ISBLK(status->st_mode) ? 'b'
                : node                   ? 'c'
                                         : 'f',
                (uintmax_t)(node ? status->st_rdev : status->st_dev),
                (uintmax_t)(node ? 0 : status->st_ino));
    return true;
}

struct data_file *file_find(struct job_list *list, struct run *run, const char *path,
                            const struct job_spec *spec, bool listed, struct error *error)
{
    if (spec->ioengine == ENGINE_NULL || spec->to_dev_null)
        return find_pretended(list, run, path, error);
    struct stat status;
    char key[2 * PATH_MAX];
    if (!identify(path, spec, &status, key, error))
        return NULL;
    struct data_file *file = known_file(list, key);
    if (file || !(file = add_file(list, run, key, path, error)))
        return file;
    file->existed = key[0] != '/';
    file->regular = !file->existed || S_ISREG(status.st_mode);
    file->listed = listed;
    file->filesystem = status.st_dev;
    file->own =
        file->regular && (!file->existed || status.st_size == 0 || file_is_marked(path, &status));
    file->old_bytes = file->existed ? (uint64_t)status.st_size : 0;
    if (file->existed && (listed || !file->regular)) {
        if (!open_file(file, run, path, listed, error))
            return NULL;
        file->old_bytes = file->target->size_bytes;
    }
    file->size_bytes = file->old_bytes;
    return file;
}

/* A file takes two to be read, and three more to be claimed and written. */
static uint64_t descriptors_needed(const struct job_list *list)
{
    uint64_t needed = SPARE_DESCRIPTORS, of_stage = 0, most = 0;
    for (uint32_t i = 0; i < list->file_count; i++)
        needed += list->files[i]->written.high || list->files[i]->unlink_path ? 5 : 2;
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++) {
        if (job->index > 0 && job[-1].stage < job->stage)
            of_stage = 0;
        of_stage += (job->spec->ioengine >= ENGINE_LIBAIO) +
                    2U * (job->spec->ioengine == ENGINE_SPLICE) +
                    (job_touches_files(job) ? job->extent_count : 0);
        most = max_u64(most, of_stage);
    }
    return needed + most;
}

static bool check_descriptors(const struct job_list *list, struct error *error)
{
    const uint64_t needed = descriptors_needed(list);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || needed <= (uint64_t)limit.rlim_cur)
        return true;
    const struct rlimit raised = {(rlim_t)needed,
                                  (rlim_t)max_u64(needed, (uint64_t)limit.rlim_max)};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ||
           fail(error, STATUS_UNAVAILABLE, "limit",
                "the jobs need %" PRIu64 " open files, and ulimit -n allows %" PRIu64
                ". Nothing was written; raise that, or lower nrfiles or numjobs",
                needed, (uint64_t)limit.rlim_cur);
}

bool files_open(struct job_list *list, struct run *run, struct error *error)
{
    bool ok = check_descriptors(list, error);
    for (uint32_t i = 0; ok && i < list->file_count; i++) {
        struct data_file *file = list->files[i];
        if (file->existed && !file->target)
            ok = check_not_interrupted(error) && open_file(file, run, file->path, false, error);
    }
    return ok;
}

static bool ask_guard(struct data_file *file, bool force, bool dry_run, struct error *error)
{
    const struct permission permission = {.destroy = true,
                                          .force = force,
                                          .dry_run = dry_run,
                                          .offset = file->written.low,
                                          .length = file->written.high - file->written.low};
    file->consent = guard_grant(file->target, &permission, error);
    if (file->subject)
        file->subject->consent = file->consent;
    return file->consent != NULL;
}

static uint64_t growth_of(const struct data_file *file)
{
    const bool sparse = file->maker && (file->maker->fallocate == ALLOCATE_NONE ||
                                        file->maker->fallocate == ALLOCATE_TRUNCATE);
    if (!file->maker || file->size_bytes == ENDLESS_BYTES || file->maker->fill_device)
        return 0;
    return max_u64(sparse ? file->fill_bytes : file->size_bytes, file->old_bytes) - file->old_bytes;
}

/* Checks the filesystem of files[first], for that file and those after it. */
static bool check_room(const struct job_list *list, uint32_t first, struct error *error)
{
    const struct data_file *file = list->files[first];
    uint64_t needed = 0;
    for (uint32_t i = first; i < list->file_count; i++) {
        if (list->files[i]->filesystem != file->filesystem)
            continue;
        needed = min_u64(ENDLESS_BYTES, needed + growth_of(list->files[i]));
        list->files[i]->has_room = true;
    }
    char directory[PATH_MAX];
    struct statvfs space;
    if (!find_ancestor(file->path, directory) || statvfs(directory, &space) != 0 ||
        space.f_blocks == 0)
        return true;
    const uint64_t free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
    return needed <= free_bytes ||
           fail(
               error, STATUS_FAILED, "no-space",
               "%s has %s free, and the jobs' files need %s there. Nothing was written; lower size",
               directory, show_bytes(free_bytes).text, show_bytes(needed).text);
}

bool files_declare(struct job_list *list, struct run *run, struct error *error)
{
    if (!files_check_ownership(list, run->settings.destroy, error))
        return false;
    run->settings.destroy = true; /* a job that writes is consent */
    for (uint32_t i = 0; i < list->file_count; i++) {
        struct data_file *file = list->files[i];
        if ((file->unlink_path || file->renewed) && file->existed)
            file->written = (struct bounds){0, max_u64(1, file->size_bytes)};
        const struct bounds range = file->written.high ? file->written : file->read;
        if (file->subject) {
            file->subject->offset = range.low;
            file->subject->length = range.high - range.low;
            file->subject->reads = file->read.high > 0;
            file->subject->writes = file->written.high > 0;
            file->subject->keeps_to_zones = true; /* see job_check_routes */
            file->subject->skip_fill = !file->read_as_it_is || file->maker;
        } else if (file->existed && file->written.high &&
                   !ask_guard(file, run->settings.force, run->settings.dry_run, error)) {
            return false;
        }
        if (!check_not_interrupted(error) ||
            (growth_of(file) > 0 && !file->has_room && !check_room(list, i, error)))
            return false;
    }
    return true;
}

static bool create_file(struct data_file *file, struct run *run, struct error *error)
{
    for (const char *slash = file->path; (slash = strchr(slash + 1, '/'));) {
        char directory[PATH_MAX];
        text_format(directory, sizeof directory, "%.*s", (int)(slash - file->path), file->path);
        mkdir(directory, 0777); /* if it fails, so does the open */
    }
    const int descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (descriptor < 0)
        return fail_errno(error, errno, "cannot create %s", file->path);
    close(descriptor);
    file->created = true;
    return open_file(file, run, file->path, file->listed, error) &&
           ask_guard(file, true, false, error);
}

static bool allocate(const struct data_file *file, struct error *error)
{
    const int descriptor = consent_descriptors(file->consent)->cached;
    const uint64_t how = file->maker->fallocate;
    int number = 0;
    if (how == ALLOCATE_TRUNCATE)
        number = ftruncate(descriptor, (off_t)file->size_bytes) == 0 ? 0 : errno;
    else if (how != ALLOCATE_NONE && !file->maker->fill_device)
        number = file_allocate(descriptor, file->size_bytes, how == ALLOCATE_KEEP);
    return number == 0 || fail_errno(error, number, "cannot make %s %s long", file->path,
                                     show_bytes(file->size_bytes).text);
}

bool files_create(struct job_list *list, struct run *run, struct error *error)
{
    for (uint32_t i = 0; i < list->file_count && !interrupt_signal(); i++) {
        struct data_file *file = list->files[i];
        if (file->subject)
            file->consent = file->subject->consent;
        if (!file->existed && !create_file(file, run, error))
            return false;
        if (file->maker && file->size_bytes < ENDLESS_BYTES && !allocate(file, error))
            return false;
        if (file->regular && file->size_bytes < ENDLESS_BYTES)
            file->target->size_bytes = file->size_bytes;
        describe_again(run, file);
    }
    return true;
}

void files_note_filled(const struct job_list *list, struct run *run)
{
    for (uint32_t i = 0; i < list->file_count; i++) {
        struct data_file *file = list->files[i];
        struct stat status;
        if (file->written.high != ENDLESS_BYTES ||
            fstat(file->target->read_only.cached, &status) != 0)
            continue;
        file->size_bytes = file->target->size_bytes = (uint64_t)status.st_size;
        describe_again(run, file);
    }
}
