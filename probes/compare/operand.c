#include "probes/compare/operand.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/base/units.h"

#define HEAD_BYTES 512
#define SMALL_BYTES MIB

/* Leaves out a byte order mark and, in UTF-16, the zero halves. */
static size_t narrow(uint8_t *head, size_t length)
{
    const bool wide =
        length >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0);
    const bool marked = length >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0;
    size_t kept = 0;
    for (size_t i = wide ? 2 : marked ? 3 : 0; i < length; i++)
        if (!wide || head[i] != 0)
            head[kept++] = head[i];
    return kept;
}

static bool is_text(const uint8_t *head, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (head[i] < ' ' && !isspace(head[i]) && head[i] != '\033')
            return false;
    return true;
}

static bool opens_json(const uint8_t *head, size_t length)
{
    size_t i = 0;
    while (i < length && isspace(head[i]))
        i++;
    return i == length || head[i] == '{' || head[i] == '[';
}

/*
 * By content, since results and disk images go by any name. A small file that is text, or is
 * named as a result, is a result gone wrong: the loader will say how, where timing it would not.
 */
static bool file_is_result(const char *path, uint64_t size_bytes, bool *result, struct error *error)
{
    uint8_t head[HEAD_BYTES];
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_errno(error, errno, "cannot open %s", path);
    const ssize_t got = read(descriptor, head, sizeof head);
    const int number = errno;
    close(descriptor);
    if (got < 0)
        return fail_errno(error, number, "cannot read %s", path);

    const size_t length = narrow(head, (size_t)got);
    const char *slash = strrchr(path, '/');
    if (size_bytes < SMALL_BYTES)
        *result = is_text(head, length) || strcasestr(slash ? slash : path, ".json");
    else
        *result = is_text(head, length) && opens_json(head, length);
    return true;
}

static bool is_result(const char *path, bool *result, struct error *error)
{
    struct stat status;
    *result = strcmp(path, "-") == 0;
    if (*result)
        return true;
    if (stat(path, &status) != 0)
        return fail_errno(error, errno, "cannot open %s", path);
    if (S_ISREG(status.st_mode))
        return file_is_result(path, (uint64_t)status.st_size, result, error);
    *result = S_ISFIFO(status.st_mode);
    return true;
}

bool operands_classify(char *const *paths, size_t count, bool *saved, struct error *error)
{
    if (!is_result(paths[0], saved, error))
        return false;
    for (size_t i = 1; i < count; i++) {
        bool result = false;
        if (!is_result(paths[i], &result, error))
            return false;
        if (result != *saved)
            return fail_usage(error,
                              "%s looks like a saved result, but %s like a target to time. Give "
                              "only results or only targets; -o FILE saves a run's result",
                              paths[result ? i : 0], paths[result ? 0 : i]);
    }
    return true;
}
