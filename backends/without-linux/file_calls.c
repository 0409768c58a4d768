#include "backends/route.h"

const struct backend splice_backend = {.name = "splice", .missing = "Linux"};
const struct backend falloc_backend = {.name = "falloc", .missing = "Linux"};
