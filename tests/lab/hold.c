/*
 * hold read|write|lock|claim NODE SECONDS: keeps a disk open in that way. `lock` is how QEMU holds
 * a guest's read-only disk. It prints a line once it has.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const int descriptor = open(argv[2], strcmp(argv[1], "write") == 0   ? O_RDWR
                                         : strcmp(argv[1], "claim") == 0 ? O_RDONLY | O_EXCL
                                                                         : O_RDONLY);
    struct flock lock = {.l_type = F_RDLCK, .l_start = 100, .l_len = 1};
    if (descriptor < 0 ||
        (strcmp(argv[1], "lock") == 0 && fcntl(descriptor, F_OFD_SETLK, &lock) != 0))
        return 1;
    puts("held");
    fflush(stdout);
    return usleep((useconds_t)(strtod(argv[3], NULL) * 1e6));
}
