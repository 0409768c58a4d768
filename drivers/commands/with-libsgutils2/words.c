#include "drivers/commands/words.h"

#include <scsi/sg_lib.h>
#include <string.h>

#include "core/base/text.h"

void words_for_sense_code(uint8_t code, uint8_t qualifier, char detail[DETAIL_BYTES])
{
    static const char label[] = "Additional sense: ";
    char words[DETAIL_BYTES];
    sg_get_asc_ascq_str(code, qualifier, sizeof words, words);
    text_format(detail, DETAIL_BYTES, "%s",
                words + (text_starts_with(words, label) ? strlen(label) : 0));
}

void words_for_sense(uint8_t key, uint8_t code, uint8_t qualifier, char detail[DETAIL_BYTES])
{
    char key_words[40], code_words[DETAIL_BYTES];
    sg_get_sense_key_str(key, sizeof key_words, key_words);
    words_for_sense_code(code, qualifier, code_words);
    text_format(detail, DETAIL_BYTES, "%s: %s (sense %X/%02X/%02X)", key_words, code_words, key,
                code, qualifier);
}

void words_for_nvme_status(uint16_t status, char detail[DETAIL_BYTES])
{
    char words[128];
    sg_get_nvme_cmd_status_str(status, sizeof words, words);
    text_format(detail, DETAIL_BYTES, "%s (NVMe status 0x%03X)", words, status);
}
