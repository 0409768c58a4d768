/* Numbers in commands and replies: SCSI's are big-endian, ATA's and NVMe's little-endian. */
#ifndef STRATA_DRIVERS_COMMANDS_BYTES_H
#define STRATA_DRIVERS_COMMANDS_BYTES_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t get_big_endian(const uint8_t *bytes, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline uint64_t get_little_endian(const uint8_t *bytes, size_t count)
{
    uint64_t value = 0;
    while (count > 0)
        value = value << 8 | bytes[--count];
    return value;
}

static inline void put_big_endian(uint8_t *bytes, size_t count, uint64_t value)
{
    for (; count > 0; value >>= 8)
        bytes[--count] = (uint8_t)value;
}

static inline void put_little_endian(uint8_t *bytes, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++, value >>= 8)
        bytes[i] = (uint8_t)value;
}

#endif
