/* /dev/klog has one reader, and what strata took from it, syslogd would lose. */
#include "drivers/os/os.h"

#include <errno.h>

int os_open_kernel_log(void)
{
    errno = ENOTSUP;
    return -1;
}

enum log_read os_read_kernel_log(int descriptor, struct log_line *line)
{
    (void)descriptor, (void)line;
    return LOG_DRAINED;
}
