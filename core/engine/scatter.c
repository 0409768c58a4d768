#include "core/engine/scatter.h"

#include <string.h>

/* Where in the data a piece begins. */
static uint32_t start_of(const struct request *request, uint32_t piece)
{
    const struct scatter *scatter = request->scatter;
    const uint64_t grains = request->length / scatter->grain_bytes;
    return (uint32_t)(grains * piece / scatter->pieces) * scatter->grain_bytes;
}

static struct iovec piece_of(const struct request *request, uint32_t piece)
{
    const uint32_t end = start_of(request, piece + 1);
    return (struct iovec){request->buffer + request->length - end, end - start_of(request, piece)};
}

int scatter_vectors(const struct request *request)
{
    int count = 0;
    for (uint32_t i = 0; i < request->scatter->pieces; i++) {
        const struct iovec piece = piece_of(request, i);
        const uint32_t start = start_of(request, i);
        const size_t done = request->moved > start ? request->moved - start : 0;
        if (done < piece.iov_len)
            request->scatter->vectors[count++] =
                (struct iovec){(uint8_t *)piece.iov_base + done, piece.iov_len - done};
    }
    return count;
}

void scatter_spread(const struct request *request, const uint8_t *from)
{
    for (uint32_t i = 0; i < request->scatter->pieces; i++) {
        const struct iovec piece = piece_of(request, i);
        memcpy(piece.iov_base, from + start_of(request, i), piece.iov_len);
    }
}

void scatter_gather(const struct request *request, uint8_t *to)
{
    for (uint32_t i = 0; i < request->scatter->pieces; i++) {
        const struct iovec piece = piece_of(request, i);
        memcpy(to + start_of(request, i), piece.iov_base, piece.iov_len);
    }
}
