#include "backends/route.h"

const struct backend io_uring_backend = {.name = "io_uring",
                                         .missing = "Linux and liburing (liburing-dev)"};
