/* The fio command's own ways: fio's command line, fio's forms of output, and the name fio. */
#ifndef STRATA_CLI_FIO_H
#define STRATA_CLI_FIO_H

#include "probes/fio/fio.h"

/* Started under the name fio, the arguments become those of `strata fio`. */
void fio_adopt_name(int *argc, char ***argv);

/* In place of parse_arguments. Reads the job files too, and adds all that is wrong to the result.
 */
bool fio_parse_arguments(int argc, char **argv, int command_place, struct run *run,
                         struct error *error);

/* Puts fio's options for strata's in the advice of warnings and errors. */
void fio_reword(struct result *result);

/* Whether fio's forms were asked for; and if so, they take the place of strata's report. */
bool fio_forms_wanted(const struct run *run);

/* Returns whether they hold the warnings, so that stderr need not. */
bool fio_print(struct run *run);

void fio_release(void);

#endif
