/*
 * Preloaded, it makes every read take READ_DELAY_US longer: a slow disk that needs no root.
 * On Linux the blocking backends read through syscall().
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

typedef long system_call(long number, ...);

long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    const char *delay_us = getenv("READ_DELAY_US");
    if (number == SYS_pread64 && delay_us)
        nanosleep(&(struct timespec){0, 1000 * strtol(delay_us, NULL, 10)}, NULL);
    system_call *const real = (system_call *)dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
