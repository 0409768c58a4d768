/* /dev/kmsg. Each reader has its own place in it, and each read gives one record. */
#include "drivers/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "drivers/os/sysfs.h"

#define RECORD_BYTES 8192
#define LEVELS 8 /* a higher priority has a facility in it: a program wrote the line */

int os_open_kernel_log(void)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/dev/kmsg", system_root());
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (descriptor >= 0)
        lseek(descriptor, 0, SEEK_END);
    return descriptor;
}

/* A record is "priority,sequence,time,flags;text", and further lines of keys. */
enum log_read os_read_kernel_log(int descriptor, struct log_line *line)
{
    char record[RECORD_BYTES + 1];
    const ssize_t length = read(descriptor, record, RECORD_BYTES);
    if (length <= 0)
        return length < 0 && errno == EPIPE ? LOG_OVERRUN : LOG_DRAINED;
    record[length] = '\0';
    const char *text = strchr(record, ';');
    const unsigned long priority = strtoul(record, NULL, 10);
    text = text && priority < LEVELS ? text + 1 : "";
    line->level = (uint32_t)(priority % LEVELS);
    text_format(line->text, sizeof line->text, "%.*s", (int)strcspn(text, "\n"), text);
    return LOG_LINE;
}
