/* Telling saved results from targets by their content, and sorting them into sides. */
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

/* How much of every path is the same leading directories, which names can do without. */
static size_t shared_directory_length(char *const *paths, size_t count)
{
    size_t length = strlen(paths[0]);
    for (size_t i = 1; i < count; i++)
        while (strncmp(paths[0], paths[i], length) != 0)
            length--;
    while (length > 0 && paths[0][length - 1] != '/')
        length--;
    return text_starts_with(paths[0], "/dev/fd/") ? 0 : length;
}

/* One more than the last of `marks` that stands at or before the operand; 0 if none does. */
static uint64_t last_mark(const struct number_list *marks, size_t operand)
{
    uint64_t last = 0;
    for (size_t i = 0; i < marks->count && marks->values[i] <= operand; i++)
        last = marks->values[i] + 1;
    return last;
}

/* A file that counted twice would pass for two runs that agree. */
static bool check_distinct(const struct run *run, struct error *error)
{
    json_t *seen = json_object();
    const char *twice = NULL;
    for (size_t i = 0; i < run->operand_count && !twice; i++) {
        struct stat status = {0};
        char key[48];
        stat(run->operands[i], &status);
        text_format(key, sizeof key, "%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
        twice = json_object_get(seen, key) ? run->operands[i] : NULL;
        json_put(seen, key, json_null());
    }
    json_decref(seen);
    return !twice ||
           fail_usage(error, "%s is given twice: each run counts once, on one side", twice);
}

bool operands_group(const struct run *run, const struct number_list *before,
                    const struct number_list *after, struct saved_input *inputs,
                    struct error *error)
{
    static const char *const sides[] = {"before", "after"};
    const struct text_list *labels = &run->settings.labels;
    const bool sided = before->count + after->count > 0;
    if (sided && (before->count == 0 || after->count == 0 ||
                  last_mark(before, 0) + last_mark(after, 0) == 0))
        return fail_usage(error, "give the results as --before RESULT... --after RESULT...");
    if (!labels_check(labels, sided ? 2 : run->operand_count, error) ||
        (sided && !check_distinct(run, error)))
        return false;
    const size_t skipped = shared_directory_length(run->operands, run->operand_count);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < run->operand_count; i++) {
            if ((last_mark(after, i) > last_mark(before, i)) != side)
                continue;
            const size_t index = sided ? side : i;
            *inputs++ = (struct saved_input){index, run->operands[i], run->operands[i] + skipped,
                                             sided ? sides[side] : NULL,
                                             labels->count ? labels->values[index] : NULL};
        }
    }
    return true;
}
