/* A command may have a front end of its own, to stand in for another program. */
#ifndef STRATA_CLI_FRONT_END_H
#define STRATA_CLI_FRONT_END_H

#include "probes/probe.h"

enum printed { PRINTED_NOTHING, PRINTED_REPORT, PRINTED_WITH_WARNINGS };

struct front_end {
    const struct probe *command; /* started under that name, strata runs it */
    const char *version;         /* in place of strata's */

    /* In place of parse_arguments. It may add errors to the result, besides the one it returns. */
    bool (*parse)(int argc, char **argv, int command_place, struct run *run, struct error *error);

    /* May print in place of strata's report. It is also called after a failed parse. */
    enum printed (*print)(struct run *run);

    void (*release)(void);
};

/* Of the command with that name; NULL if it has none. */
const struct front_end *front_end_named(const char *name);

/* Started under such a command's name, the arguments become those of `strata NAME`. */
void front_end_adopt_name(int *argc, char ***argv);
bool front_end_is_adopted(void);

#endif
