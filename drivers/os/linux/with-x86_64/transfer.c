/*
 * The system call with no wrapper. The kernel's mitigations clear the processor's guesses of
 * returns, so each function to be left afterwards costs 2% of a cached read.
 */
#include "drivers/os/os.h"

#include <sys/syscall.h>

static inline int64_t transfer(int64_t call, int descriptor, const void *buffer, size_t length,
                               uint64_t offset)
{
    register uint64_t fourth __asm__("r10") = offset;
    __asm__ volatile("syscall"
                     : "+a"(call)
                     : "D"((int64_t)descriptor), "S"((uint64_t)(uintptr_t)buffer),
                       "d"((uint64_t)length), "r"(fourth)
                     : "rcx", "r11", "memory");
    return call;
}

int64_t os_read_at(int descriptor, void *buffer, size_t length, uint64_t offset)
{
    return transfer(SYS_pread64, descriptor, buffer, length, offset);
}

int64_t os_write_at(int descriptor, const void *buffer, size_t length, uint64_t offset)
{
    return transfer(SYS_pwrite64, descriptor, buffer, length, offset);
}
