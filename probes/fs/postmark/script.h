/* PostMark's command language. A script is read whole, into actions, before anything runs. */
#ifndef STRATA_PROBES_FS_POSTMARK_SCRIPT_H
#define STRATA_PROBES_FS_POSTMARK_SCRIPT_H

#include "core/base/units.h"
#include "probes/fs/postmark/settings.h"

#define ACTIONS_LIMIT 256
#define SCRIPT_FILES_LIMIT 64 /* the script and all that it loads */
#define SCRIPT_LIMIT_BYTES MIB

enum action_kind { ACTION_RUN, ACTION_SHOW, ACTION_HELP };

struct action {
    enum action_kind kind;
    struct postmark_settings settings;
    const char *output_path; /* NULL: the report */
};

/* Start from {0}, with `read` set. */
struct script {
    bool (*read)(const char *path, uint64_t limit_bytes, struct text *content, struct error *error);

    struct action actions[ACTIONS_LIMIT];
    size_t action_count;
    bool run_implied;     /* the last run is not in the script */
    bool settings_unused; /* some were changed between the last run and `quit` */

    struct text contents[SCRIPT_FILES_LIMIT]; /* which the actions point into */
    size_t file_count;
};

/* With no path, one run of the defaults. On success there is at least one run. */
bool script_load(struct script *script, const char *path, struct error *error);
void script_free(struct script *script);

#endif
