/* A recipe: actions in order. On disk it is a checked trace (docs/reference.md), a stored format.
 */
#ifndef STRATA_PROBES_SHARED_CHECKED_RECIPE_H
#define STRATA_PROBES_SHARED_CHECKED_RECIPE_H

#include "probes/shared/checked/action.h"

#define RECIPE_MARK "# strata checked trace, version "

/* Start from {0}. */
struct recipe {
    struct load_action *actions;
    size_t count;
};

void recipe_add(struct recipe *recipe, const struct load_action *action);
struct recipe recipe_copy(const struct recipe *recipe);
void recipe_free(struct recipe *recipe);

/* How many of the actions after that one may begin while it is in flight. */
size_t recipe_alongside(const struct recipe *recipe, size_t index);

enum reset_kind recipe_reset(const struct recipe *recipe); /* all its resets are of one kind */

void recipe_spell(const struct recipe *recipe, struct text *out);
bool recipe_parse(struct recipe *recipe, const char *path, char *content, struct error *error);

/* Whether the file begins as a checked trace does. If it cannot be read, it does not. */
bool recipe_is_at(const char *path);
bool recipe_read(struct recipe *recipe, const char *path, struct error *error);

#endif
