#include "core/engine/data_kernel.h"

const struct data_kernel *best_data_kernel(void)
{
    return &portable_data_kernel;
}
