#include "drivers/commands/command.h"

#include <errno.h>
#include <string.h>

#include "core/base/text.h"

static transport *chosen_transport = system_transport;

void command_transport_set(transport *fixture)
{
    chosen_transport = fixture ? fixture : system_transport;
}

void command_send(int descriptor, const struct command *command, struct reply *reply)
{
    *reply = (struct reply){0};
    chosen_transport(descriptor, command, reply);
}

int command_explain_refusal(int refusal, char detail[DETAIL_BYTES])
{
    if (refusal == EPERM || refusal == EACCES)
        text_format(detail, DETAIL_BYTES, "only root may send the disk this command (use sudo)");
    else if (refusal == ENODEV || refusal == ENXIO)
        text_format(detail, DETAIL_BYTES, "the disk is offline or gone");
    else if (refusal == ENOTSUP)
        text_format(detail, DETAIL_BYTES, "strata cannot send a disk its own commands here");
    else
        text_format(detail, DETAIL_BYTES, "the system did not deliver the command (%s)",
                    strerror(refusal));
    return -refusal;
}
