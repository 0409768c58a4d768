/* The standards' words for a device's codes. Without libsgutils2, the numbers stand alone. */
#ifndef STRATA_DRIVERS_COMMANDS_WORDS_H
#define STRATA_DRIVERS_COMMANDS_WORDS_H

#include "drivers/commands/command.h"

void words_for_sense(uint8_t key, uint8_t code, uint8_t qualifier, char detail[DETAIL_BYTES]);
void words_for_sense_code(uint8_t code, uint8_t qualifier, char detail[DETAIL_BYTES]);
void words_for_nvme_status(uint16_t status, char detail[DETAIL_BYTES]);

#endif
