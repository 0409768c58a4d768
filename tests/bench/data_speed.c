/* Prints the bytes a second at which write data is made, into one 1 MiB record. */
#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/units.h"
#include "core/engine/data.h"

int main(void)
{
    static _Alignas(4096) uint8_t record[MIB];
    const uint64_t start_ns = clock_now(clock_real());
    uint64_t bytes = 0, elapsed_ns = 0;
    for (; elapsed_ns < 200 * NS_PER_MS; bytes += MIB) {
        data_fill(record, 1, bytes, MIB);
        elapsed_ns = clock_now(clock_real()) - start_ns;
    }
    printf("%.0f\n", (double)bytes * 1e9 / (double)elapsed_ns);
    return 0;
}
