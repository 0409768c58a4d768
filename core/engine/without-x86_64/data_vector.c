#include "core/engine/data_kernel.h"

const struct data_kernel *data_kernel_at(size_t index)
{
    return index == 0 ? &portable_data_kernel : NULL;
}
