/*
 * stale_sectors RECORDS ACKNOWLEDGED <IMAGE: prints the offset and length of each stretch that
 * lacks an acknowledged write of `strata powercut`, with none of strata's code. Once a whole pass
 * is acknowledged, every sector must hold one of the last RECORDS writes, or a later one.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const uint64_t oldest =
        (1ULL << 32) + strtoull(argv[2], NULL, 10) - strtoull(argv[1], NULL, 10);
    unsigned long long offset = 0, length = 0;
    for (uint64_t sector[64];; offset += sizeof sector) {
        const size_t got = fread(sector, sizeof sector, 1, stdin);
        if (got && sector[3] <= oldest) {
            length += sizeof sector;
        } else if (length) {
            printf("%llu %llu\n", offset - length, length);
            length = 0;
        }
        if (!got)
            return 0;
    }
}
