/* SG_IO and the NVMe ioctls. */
#include <errno.h>
#include <linux/nvme_ioctl.h>
#include <sys/ioctl.h>

#include "drivers/commands/with-linux/wire.h"

static void send_scsi(int descriptor, const struct command *command, struct reply *reply)
{
    struct sg_io_hdr header = sg_header_for(command, reply);
    if (ioctl(descriptor, SG_IO, &header) < 0)
        reply->refusal = errno;
    else
        sg_take_reply(&header, reply);
}

static void send_nvme(int descriptor, const struct command *command, struct reply *reply)
{
    struct nvme_passthru_cmd wire = {NVME_FIELDS_OF(command)};
    const bool admin = command->protocol == PROTOCOL_NVME_ADMIN;
    const int result = ioctl(descriptor, admin ? NVME_IOCTL_ADMIN_CMD : NVME_IOCTL_IO_CMD, &wire);
    nvme_take_reply(result < 0 ? -errno : result, reply);
}

void system_transport(int descriptor, const struct command *command, struct reply *reply)
{
    if (command->protocol == PROTOCOL_SCSI)
        send_scsi(descriptor, command, reply);
    else
        send_nvme(descriptor, command, reply);
}
