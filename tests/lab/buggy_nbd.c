/* buggy_nbd DEVICE MIB BUG: serves an nbd device from memory, with a bug: none, length or wrap. */
#include <endian.h>
#include <fcntl.h>
#include <linux/nbd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define SECTOR 512
#define PAGE 4096
#define LONG_TRIM (1 << 20)

static uint8_t data[32 << 20];

static void receive(int from, void *bytes, size_t length)
{
    if (length > 0 && recv(from, bytes, length, MSG_WAITALL) != (ssize_t)length)
        exit(0);
}

/* length: a write of over 64 KiB loses its last sector. wrap: its offset is cut to 32 bits. */
static void serve(int kernel, uint8_t *store, const char *bug)
{
    struct nbd_request request;
    receive(kernel, &request, sizeof request);
    const uint32_t type = be32toh(request.type) & 0xffff, length = be32toh(request.len);
    const uint64_t offset = be64toh(request.from);
    struct nbd_reply reply = {.magic = htobe32(NBD_REPLY_MAGIC)};
    memcpy(reply.handle, request.handle, sizeof reply.handle);
    if (type == NBD_CMD_WRITE) {
        receive(kernel, data, length);
        memcpy(store + (strcmp(bug, "wrap") == 0 ? (uint32_t)offset : offset), data,
               length - (strcmp(bug, "length") == 0 && length > 65536 ? SECTOR : 0));
    }
    if (type == NBD_CMD_TRIM && length > LONG_TRIM) /* frees the pages within it */
        madvise(store + offset / PAGE * PAGE + PAGE, length / PAGE * PAGE - PAGE, MADV_DONTNEED);
    else if (type == NBD_CMD_TRIM)
        memset(store + offset, 0x5a, length);
    send(kernel, &reply, sizeof reply, 0);
    if (type == NBD_CMD_READ)
        send(kernel, store + offset, length, 0);
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    int ends[2];
    const int device = open(arguments[1], O_RDWR);
    const size_t bytes = strtoul(arguments[2], NULL, 10) << 20;
    uint8_t *store =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (store == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        ioctl(device, NBD_SET_BLKSIZE, SECTOR) ||
        ioctl(device, NBD_SET_SIZE_BLOCKS, bytes / SECTOR) ||
        ioctl(device, NBD_SET_FLAGS,
              NBD_FLAG_HAS_FLAGS | NBD_FLAG_SEND_FLUSH | NBD_FLAG_SEND_FUA | NBD_FLAG_SEND_TRIM) ||
        ioctl(device, NBD_SET_SOCK, ends[0])) {
        perror("buggy_nbd");
        return 1;
    }
    /* Open for reading only from here on, or the write guard would take this for a user. */
    const int waiting = open(arguments[1], O_RDONLY);
    close(device);
    if (fork() == 0)
        return ioctl(waiting, NBD_DO_IT) != 0;
    for (;;)
        serve(ends[1], store, arguments[3]);
}
