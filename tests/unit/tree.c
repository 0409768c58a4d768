#include "tests/unit/tree.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/sysfs.h"

#include "tests/unit/unit.h"

static char root[PATH_MAX];

const char *tree_path(const char *directory, const char *name)
{
    static char path[PATH_MAX];
    text_format(path, sizeof path, "%s/%s/%s", root, directory, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

void tree_put_bytes(const char *directory, const char *name, const void *bytes, size_t length)
{
    FILE *file = fopen(tree_path(directory, name), "wb");
    assert_non_null(file);
    fwrite(bytes, 1, length, file);
    fclose(file);
}

void tree_put(const char *directory, const char *attributes)
{
    char *copy = must_copy(attributes), *rest = NULL, path[PATH_MAX];
    for (char *name = strtok_r(copy, ";", &rest); name; name = strtok_r(NULL, ";", &rest)) {
        char *value = name + strcspn(name, "=>");
        const bool link = *value == '>';
        *value++ = '\0';
        if (link) {
            text_format(path, sizeof path, "%s", tree_path(value, "."));
            assert_int_equal(symlink(path, tree_path(directory, name)), 0);
        } else {
            text_format(path, sizeof path, "%s\n", value);
            tree_put_bytes(directory, name, path, strlen(path));
        }
    }
    free(copy);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int tree_make(void **state)
{
    (void)state;
    char pattern[] = "/tmp/strata-tree-XXXXXX";
    if (!mkdtemp(pattern) || !realpath(pattern, root))
        return -1;
    system_root_set(root);
    return 0;
}

int tree_remove(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
