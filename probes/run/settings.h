/* The options that commands share. Each probe names the groups of them that it honours. */
#ifndef STRATA_PROBES_RUN_SETTINGS_H
#define STRATA_PROBES_RUN_SETTINGS_H

#include "core/base/options.h"
#include "core/engine/workload.h"

enum option_group {
    TAKES_BACKEND = 1 << 0, /* --backend */
    TAKES_RECORD = 1 << 1,  /* --record */
    TAKES_QUEUE = 1 << 2,   /* --depth --threads */
    TAKES_RANGE = 1 << 3,   /* --offset --length */
    TAKES_SIZE = 1 << 4,    /* --size */
    TAKES_TIME = 1 << 5,    /* --time */
    TAKES_LOAD = 1 << 6,    /* --op, and all else that shapes a workload */
    TAKES_SEED = 1 << 7,    /* --seed */
    TAKES_DESTROY = 1 << 8, /* --destroy --force */
    TAKES_LOG = 1 << 9,     /* --log */
    TAKES_RUN = 1 << 10,    /* --timeout --dry-run --stream --health --start-at --runs */
    TAKES_RESULT = 1 << 11, /* --json -o --fail-if */
    TAKES_REPORT = 1 << 12, /* --html --csv --label --title */
    TAKES_PACE = 1 << 13,   /* what paces or ends one: --rate --bytes --warmup... */
    TAKES_LISTS = 1 << 14,  /* no option: it measures every combination of their lists */
    TAKES_RESUME = 1 << 20, /* --resume */
};
#define TAKES_OUTPUT (TAKES_RESULT | TAKES_REPORT)
#define TAKES_EVERYTHING 0x7fff

/* --backend's values: these two, then the backends in their order. */
enum { BACKEND_AUTO, BACKEND_ALL, BACKEND_FIRST };

struct sync_rule {
    enum sync_mode mode;
    uint64_t writes; /* of SYNC_EVERY */
};

struct settings {
    struct number_list backends;
    struct number_list ops; /* enum load */
    struct number_list records, depths, threads;
    struct number read_percent;
    struct number offset, length, size;
    struct number time, bytes, count, warmup, rate, bandwidth;
    struct sync_rule sync;
    struct record_mix record_mix;
    struct skew skew;
    struct cpu_list cpus;
    struct number compress;
    struct number poisson; /* --arrivals: 0 even, 1 poisson */
    struct number poll;    /* as route.poll */
    struct number zeros;   /* --data: 0 random, 1 zeros */
    struct number seed, timeout, runs;
    bool buffered, destroy, force, dry_run, health, json;
    struct text_list fail_if, labels;
    const char *title;
    const char *start_at, *resume_path;
    const char *output_path, *html_path, *csv_path, *stream_path, *log_path;
};

extern const struct option_spec shared_options[];

/* For probes that take one value where others take a list. `option` is its name, for the error. */
bool settings_single(const struct number_list *list, const char *option, uint64_t otherwise,
                     uint64_t *value, struct error *error);

/* There is no --label, or one for each of `count` things. */
bool labels_check(const struct text_list *labels, size_t count, struct error *error);

#endif
