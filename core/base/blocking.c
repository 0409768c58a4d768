#include "core/base/blocking.h"

#include <stdarg.h>
#include <stdio.h>

static struct blocking_note *kept;

void blocking_note_at(struct blocking_note *note)
{
    kept = note;
}

void blocking_begin(const char *format, ...)
{
    if (!kept)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(kept->access, sizeof kept->access, format, arguments);
    va_end(arguments);
    kept->serial++;
}

void blocking_end(void)
{
    if (kept)
        kept->serial++;
}
