/* reset_device SG_NODE: has the kernel reset that SCSI device, as sg_reset -d does. */
#include <fcntl.h>
#include <scsi/sg.h>
#include <stdio.h>
#include <sys/ioctl.h>

int main(int count, char **arguments)
{
    int what = SG_SCSI_RESET_DEVICE;
    if (count == 2 && ioctl(open(arguments[1], O_RDWR), SG_SCSI_RESET, &what) == 0)
        return 0;
    perror("reset_device");
    return 1;
}
