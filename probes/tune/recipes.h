/* How to set what tune proposes: until the next boot, and for good. */
#ifndef STRATA_PROBES_TUNE_RECIPES_H
#define STRATA_PROBES_TUNE_RECIPES_H

#include "probes/tune/tune.h"

/* The findings of those names. */
struct recipes {
    json_t *commands, *udev_rules, *lvm_commands;
};

void tune_list_recipes(struct run *run, const struct tune *tune, struct recipes recipes);

#endif
