#include "backends/route.h"

const struct backend libaio_backend = {.name = "libaio",
                                       .missing = "Linux and libaio (libaio-dev)"};
