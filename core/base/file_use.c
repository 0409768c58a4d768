/* The register of inputs and outputs: a table from each file's identity to its uses. */
#include "core/base/file_use.h"

#include <jansson.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"

struct identity {
    char key[NAME_MAX + 48];
    bool shareable; /* a terminal or /dev/null: the guard allows no other node as an output */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *table; /* identity -> purpose -> {path, written} */

static struct identity identity_of(const struct stat *status, const char *new_name)
{
    const bool node = S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode);
    struct identity identity = {.shareable = S_ISCHR(status->st_mode)};
    text_format(identity.key, sizeof identity.key, "%o %ju %ju %s",
                (unsigned)(status->st_mode & S_IFMT),
                (uintmax_t)(node ? status->st_rdev : status->st_dev),
                (uintmax_t)(node ? 0 : status->st_ino), new_name);
    return identity;
}

/* A file that is yet to be made is known by its directory and its name there. */
static bool identify(const char *path, struct identity *identity)
{
    struct stat status;
    char end[PATH_MAX], directory[PATH_MAX];
    const char *name = "";
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0) {
        file_follow_links(path, end);
        name = file_split_path(end, directory);
        if (stat(directory, &status) != 0)
            return false;
    }
    *identity = identity_of(&status, name);
    return true;
}

static const char *path_of(const json_t *use)
{
    return json_string_value(json_object_get(use, "path"));
}

static bool is_written(const json_t *use)
{
    return json_is_true(json_object_get(use, "written"));
}

static bool check_pair(const json_t *earlier, const json_t *later, const char *key,
                       struct error *error)
{
    struct identity now;
    /* The earlier file may be gone, and its number given to this one. */
    if ((!is_written(earlier) && !is_written(later)) || !identify(path_of(earlier), &now) ||
        strcmp(now.key, key) != 0)
        return true;
    if (is_written(earlier) && is_written(later))
        return fail_usage(error, "%s is named for two outputs: give each its own file",
                          path_of(later));
    const char *input = path_of(is_written(later) ? earlier : later);
    return fail(error, STATUS_REFUSED, "output",
                "the output %s would overwrite %s. Nothing was written; name another file",
                path_of(is_written(later) ? later : earlier),
                strcmp(input, "-") == 0 ? "what standard input is redirected from" : input);
}

static bool enter(json_t *use, const char *purpose, struct error *error)
{
    struct identity identity;
    if (!identify(path_of(use), &identity))
        return true; /* whoever opens it says why not */
    if (!table)
        table = json_object();
    json_t *uses = json_object_get(table, identity.key), *other;
    if (!uses)
        json_object_set_new_nocheck(table, identity.key, uses = json_object());
    const char *its_purpose;
    json_object_foreach(uses, its_purpose, other)
    {
        if (!identity.shareable && strcmp(its_purpose, purpose) != 0 &&
            !check_pair(other, use, identity.key, error))
            return false;
    }
    if (!is_written(json_object_get(uses, purpose)))
        json_object_set_nocheck(uses, purpose, use);
    return true;
}

static bool note(const char *path, const char *purpose, bool written, struct error *error)
{
    json_t *use = json_pack("{so sb}", "path", json_string_nocheck(path), "written", written);
    pthread_mutex_lock(&lock);
    const bool ok = enter(use, purpose ? purpose : "", error);
    pthread_mutex_unlock(&lock);
    json_decref(use);
    return ok;
}

bool file_use_as_input(const char *path, const char *purpose, struct error *error)
{
    /* As a target, "-" is a name like any other. */
    if (strcmp(path, "-") == 0 && access("./-", F_OK) == 0 && !note("./-", "-", false, error))
        return false;
    return note(path, purpose, false, error);
}

bool file_use_as_output(const char *path, const char *purpose, struct error *error)
{
    return note(path, purpose, true, error);
}

bool file_uses_recheck(struct error *error)
{
    pthread_mutex_lock(&lock);
    json_t *before = table, *uses, *use;
    const char *key, *purpose;
    bool ok = true;
    table = NULL;
    json_object_foreach(before, key, uses)
    {
        json_object_foreach(uses, purpose, use) ok = enter(use, purpose, error) && ok;
    }
    pthread_mutex_unlock(&lock);
    json_decref(before);
    return ok;
}

bool file_is_input(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    const char *purpose;
    json_t *use;
    bool found = false;
    pthread_mutex_lock(&lock);
    json_t *uses = json_object_get(table, identity_of(&status, "").key);
    json_object_foreach(uses, purpose, use) found = found || !is_written(use);
    pthread_mutex_unlock(&lock);
    return found;
}
