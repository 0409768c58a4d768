#include "core/base/blocking.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/clock.h"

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

void blocking_allow(uint64_t timeout_ns)
{
    if (kept)
        kept->allowed_s = (uint32_t)(timeout_ns / NS_PER_S);
}
