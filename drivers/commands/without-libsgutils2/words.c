#include "drivers/commands/words.h"

#include "core/base/text.h"

void words_for_sense_code(uint8_t code, uint8_t qualifier, char detail[DETAIL_BYTES])
{
    text_format(detail, DETAIL_BYTES, "sense code %02X/%02X", code, qualifier);
}

void words_for_sense(uint8_t key, uint8_t code, uint8_t qualifier, char detail[DETAIL_BYTES])
{
    text_format(detail, DETAIL_BYTES, "the disk reports an error (sense %X/%02X/%02X)", key, code,
                qualifier);
}

void words_for_nvme_status(uint16_t status, char detail[DETAIL_BYTES])
{
    text_format(detail, DETAIL_BYTES, "the disk reports an error (NVMe status 0x%03X)", status);
}
