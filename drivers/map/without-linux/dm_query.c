#include "drivers/map/dm_query.h"

#include <errno.h>

bool dm_query(const char *sysfs, enum dm_question question, struct dm_lines *lines)
{
    (void)sysfs, (void)question;
    *lines = (struct dm_lines){0};
    errno = ENOSYS;
    return false;
}

void dm_lines_free(struct dm_lines *lines)
{
    (void)lines;
}
