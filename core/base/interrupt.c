#include "core/base/interrupt.h"

#include <stdatomic.h>

static atomic_int raised;

void interrupt_raise(int signal_number)
{
    atomic_store(&raised, signal_number);
}

int interrupt_signal(void)
{
    return atomic_load_explicit(&raised, memory_order_relaxed);
}
