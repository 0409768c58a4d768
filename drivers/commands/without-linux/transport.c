/* Passthrough is written for Linux only. */
#include <errno.h>

#include "drivers/commands/command.h"

void system_transport(int descriptor, const struct command *command, struct reply *reply)
{
    (void)descriptor;
    (void)command;
    reply->refusal = ENOTSUP;
}
