/* From the command line to a command, its options and its operands. */
#ifndef STRATA_CLI_ARGUMENTS_H
#define STRATA_CLI_ARGUMENTS_H

#include "probes/probe.h"

/* What can be told before the command is known, and even if the rest is wrong. */
struct intent {
    const struct probe *command; /* NULL if none was named */
    bool help, version, json;
    bool empty;        /* no command and no operand */
    int words[3];      /* the places in argv of "help" and the command's name; 0 where unused */
    const char *group; /* "fs", when that was given without a workload */
};

struct intent read_intent(int argc, char **argv);

/* Fills the run's settings, state and operands. `run->operands` is the caller's to free. */
bool parse_arguments(int argc, char **argv, const struct intent *intent,
                     const struct probe *command, struct run *run, struct error *error);

#endif
