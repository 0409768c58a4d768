#include "probes/shared/command.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                            "0123456789_-+=.,/:@%";

static bool is_printable(const char *word)
{
    struct text shown = {0};
    text_add_printable(&shown, word);
    const bool same = strcmp(text_string(&shown), word) == 0;
    text_free(&shown);
    return same;
}

/* Reports write control characters out, so those need the quotes in which a shell reads them back.
 */
void command_add_word(struct text *command, const char *word)
{
    if (*word && word[strspn(word, plain)] == '\0') {
        text_add(command, " %s", word);
        return;
    }
    const bool printable = is_printable(word);
    text_add(command, printable ? " '" : " $'");
    for (; *word; word++) {
        if (!printable && !strchr(plain, *word))
            text_add(command, "\\%03o", (unsigned)(uint8_t)*word);
        else if (*word == '\'')
            text_add(command, "'\\''");
        else
            text_add_bytes(command, word, 1);
    }
    text_add(command, "'");
}

bool is_stable_link(const char *link)
{
    return text_starts_with(link, "/dev/") && !strstr(link, "/lvm-pv-uuid-");
}

static bool add_link(struct text *command, const char *pattern, const struct stat *disk)
{
    glob_t links = {0};
    bool found = false;
    glob(pattern, 0, NULL, &links);
    for (size_t i = 0; !found && i < links.gl_pathc; i++) {
        const char *link = links.gl_pathv[i];
        struct stat node;
        found = is_stable_link(link) && stat(link, &node) == 0 && S_ISBLK(node.st_mode) &&
                node.st_rdev == disk->st_rdev;
        if (found)
            command_add_word(command, link);
    }
    globfree(&links);
    return found;
}

void command_add_target(struct text *command, const char *path)
{
    /* Best first: by the disk, by the name that a volume was given, by where it is plugged in. */
    static const char *const patterns[] = {"/dev/disk/by-id/*", "/dev/mapper/*", "/dev/md/*",
                                           "/dev/disk/by-path/*"};
    struct stat disk;
    if (stat(path, &disk) == 0 && S_ISBLK(disk.st_mode))
        for (size_t i = 0; i < COUNT_OF(patterns); i++)
            if (add_link(command, patterns[i], &disk))
                return;
    struct text operand = {0};
    text_add(&operand, "%s%s", path[0] == '-' ? "./" : "", path);
    command_add_word(command, text_string(&operand));
    text_free(&operand);
}

void command_add_number(struct text *command, const char *option, struct number number)
{
    if (number.given)
        text_add(command, " --%s %" PRIu64, option, number.value);
}

void command_add_time(struct text *command, const char *option, uint64_t time_ns)
{
    const bool whole = time_ns % NS_PER_S == 0;
    text_add(command, " --%s %" PRIu64 "%s", option,
             divide_up(time_ns, whole ? NS_PER_S : NS_PER_MS), whole ? "s" : "ms");
}
