/* Which files the jobs may lengthen or remove, removing them, and the account of both. */
#include <errno.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/result/field.h"
#include "drivers/guard/guard.h"
#include "probes/fio/jobs.h"

enum { MADE, PASSING, LENGTHENED, REMOVED };

bool files_check_ownership(const struct job_list *list, bool destroy, struct error *error)
{
    for (uint32_t i = 0; i < list->file_count && !destroy; i++) {
        const struct data_file *file = list->files[i];
        if (file->own || file->at_disposal)
            continue;
        if (file->unlink_path)
            return fail(error, STATUS_REFUSED, "consent",
                        "the jobs only read %s, but unlink would delete it. Nothing was written; "
                        "remove unlink, or add --destroy if the file may be lost",
                        file->unlink_path);
        if (file->maker)
            return fail(
                error, STATUS_REFUSED, "consent",
                "the jobs only read %s, but would first lengthen it from %s to %s. Nothing "
                "was written; lower size%s",
                file->path, show_bytes(file->old_bytes).text, show_bytes(file->size_bytes).text,
                access(file->path, W_OK) == 0 ? ", or add --destroy if the file may be changed"
                                              : "");
    }
    return true;
}

void files_restore(const struct job_list *list)
{
    for (uint32_t i = 0; i < list->file_count; i++) {
        struct data_file *file = list->files[i];
        if (file->created)
            file->removed = unlink(file->path) == 0;
        else if (file->maker && file->consent &&
                 ftruncate(consent_descriptors(file->consent)->cached, (off_t)file->old_bytes) != 0)
            continue; /* the failure that led here is the one to report */
    }
}

bool files_unlink(const struct job_list *list, uint32_t first_stage, uint32_t last_stage,
                  struct error *error)
{
    bool ok = true;
    for (uint32_t i = 0; i < list->file_count; i++) {
        struct data_file *file = list->files[i];
        if (!file->unlink_path || file->removed || file->last_stage < first_stage ||
            file->last_stage > last_stage || (file->existed && file->last_stage > first_stage))
            continue;
        file->removed = unlink(file->unlink_path) == 0;
        if (!file->removed && errno != ENOENT)
            ok = fail_errno(error, errno, "cannot remove %s", file->unlink_path);
    }
    return ok;
}

static uint64_t size_now(const struct data_file *file)
{
    struct stat status;
    if (file->renewed)
        return stat(file->path, &status) == 0 ? (uint64_t)status.st_size : file->size_bytes;
    const bool changes = file->regular && file->target && file->written.high;
    return changes && fstat(file->target->read_only.cached, &status) == 0 ? (uint64_t)status.st_size
                                                                          : file->old_bytes;
}

static void account_for(const struct data_file *file, json_t *list, struct text *names)
{
    const uint64_t size_bytes = size_now(file);
    const bool lengthened = file->existed && size_bytes > file->old_bytes;
    const char *path = file->removed && file->existed ? file->unlink_path : file->path;
    if (!file->created && !file->removed && !lengthened)
        return;
    FIELDS_SAVE(json_push(list, json_object()), field_text("path", NULL, path),
                field_flag("made", NULL, file->created), field_flag("lengthened", NULL, lengthened),
                field_flag("removed", NULL, file->removed),
                field_count("old_bytes", NULL, UNIT_BYTES, file->old_bytes),
                field_count("size_bytes", NULL, UNIT_BYTES, size_bytes));
    struct text *text = &names[file->removed ? (file->created ? PASSING : REMOVED)
                                             : (file->created ? MADE : LENGTHENED)];
    text_add_item(text, "%s (", path);
    if (lengthened)
        text_add(text, "%s%s to ", file->removed ? "first lengthened from " : "",
                 show_bytes(file->old_bytes).text);
    text_add(text, "%s)", show_bytes(size_bytes).text);
}

void files_report(const struct job_list *list, struct result *result, struct text *account)
{
    static const char *const verbs[] = {"Made", "Made and removed", "Lengthened", "Removed"};
    struct text names[COUNT_OF(verbs)] = {0};
    json_t *files = result_find(result, "files", json_array());
    for (uint32_t i = 0; i < list->file_count; i++)
        account_for(list->files[i], files, names);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (names[i].length > 0)
            text_add(account, "%s%s %s.", account->length ? " " : "", verbs[i],
                     text_string(&names[i]));
        text_free(&names[i]);
    }
}
