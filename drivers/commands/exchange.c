#include "drivers/commands/exchange.h"

#include "core/base/memory.h"
#include "core/base/text.h"

/* As sg_raw and sg_decode_sense take them. `out` has room for three characters a byte. */
static void spell_bytes(const uint8_t *bytes, size_t count, char *out)
{
    *out = '\0';
    for (size_t i = 0; i < count; i++)
        text_format(out + (i ? 3 * i - 1 : 0), 4, i ? " %02x" : "%02x", bytes[i]);
}

void exchange_spell(const struct command *command, const struct reply *reply,
                    struct exchange *exchange)
{
    *exchange = (struct exchange){0};
    if (command->protocol == PROTOCOL_SCSI) {
        spell_bytes(command->scsi.cdb, command->scsi.cdb_bytes, exchange->command);
        spell_bytes(reply->sense, (size_t)min_u64(reply->sense_bytes, SENSE_BYTES),
                    exchange->sense);
        text_format(exchange->status, sizeof exchange->status, "0x%02x, host 0x%02x, driver 0x%02x",
                    reply->status, reply->host_status, reply->driver_status);
    } else {
        text_format(exchange->command, sizeof exchange->command,
                    "opcode 0x%02x nsid %u cdw10 0x%08x cdw11 0x%08x cdw12 0x%08x",
                    command->nvme.opcode, command->nvme.namespace_id, command->nvme.dword10,
                    command->nvme.dword11, command->nvme.dword12);
        text_format(exchange->status, sizeof exchange->status, "0x%04x", reply->status);
    }
    if (reply->refusal)
        text_format(exchange->status, sizeof exchange->status, "none: errno %d", reply->refusal);
}
