#include "probes/shared/comparison/moved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/shared/comparison/differences.h"

#define SETTINGS_NAMED 4
#define BOOKKEEPING_SPEED 0.8 /* counting requests takes less than this leaves */

struct search {
    struct moved moved;
    const json_t *load;
    double speed;
    bool on_device; /* with no filesystem, which has requests of its own */
    bool straight;  /* and no page cache */
};

/* These follow another setting, tell a version, or take a value and keep their own. */
static bool is_no_choice(const char *name)
{
    static const char *const names[] = {"io_poll", "io_poll_delay", "iosched/async_depth", NULL};
    return text_is_among(name, names) || strstr(name, ".inq_") || strstr(name, "version");
}

/* Of "127, 4 on sdc", where the members of an array disagree. */
static double lowest_of(const char *values)
{
    double lowest = strtod(values, NULL);
    while ((values = strchr(values, ',')))
        lowest = fmin(lowest, strtod(++values, NULL));
    return lowest;
}

/* Of limits, the lower is all that a load can meet. */
static bool is_out_of_reach(const json_t *load, const char *name, double lower)
{
    const double record = json_get_number(load, "record_bytes"),
                 in_flight = json_get_number(load, "depth") * json_get_number(load, "threads");
    if (strcmp(name, "read_ahead_kb") == 0)
        return true;
    if (strcmp(name, "nr_requests") == 0 || strcmp(name, "queue_depth") == 0)
        return in_flight <= lower && record <= 4 * KIB; /* larger ones may be split */
    const double merged = json_text_is(load, "pattern", "random") ? record : record * in_flight;
    return strcmp(name, "max_sectors_kb") == 0 && merged <= lower * KIB;
}

static bool cannot_explain(const struct search *search, const char *name, const char *first,
                           const char *second)
{
    if (strcmp(name, "iostats") == 0)
        return search->speed < BOOKKEEPING_SPEED;
    const char *op = search->on_device ? json_get_text(search->load, "op") : "";
    if (text_starts_with(name, "discard"))
        return *op && strcmp(op, "discard") != 0;
    if (strcmp(name, "wbt_lat_usec") == 0)
        return strcmp(op, "read") == 0;
    return search->straight && first && second &&
           is_out_of_reach(search->load, name, fmin(lowest_of(first), lowest_of(second)));
}

static void name_setting(void *context, const char *what, const char *first, const char *second)
{
    struct search *search = context;
    const char *name = strstr(what, ": ") + 2;
    if (!is_no_choice(name) && !cannot_explain(search, name, first, second) &&
        search->moved.setting_count++ < SETTINGS_NAMED)
        text_add_item(&search->moved.settings, "%s (%s against %s)", name,
                      first ? first : "not set", second ? second : "not set");
}

static void name_fact(void *context, const char *what, const char *first, const char *second)
{
    static const char *const making[] = {"layers",    "filesystem", "dm: type",
                                         "dm: level", "md: level",  NULL};
    struct search *search = context;
    if (!first || !second)
        return;
    if (text_is_among(what, making))
        text_add_item(&search->moved.layers, "%s (%s against %s)", what, first, second);
    struct arena arena = {0};
    if (text_ends_with(what, "mount_options"))
        name_setting(search, what, own_options(&arena, first, second),
                     own_options(&arena, second, first));
    arena_free(&arena);
}

struct moved moved_between(const struct candidate *const sides[2], const struct pair *loss)
{
    static const char *const direct[] = {"direct", "libaio", "io_uring", NULL};
    struct search search = {.load = loss->other->options, .speed = loss->speed.value};
    /* A fio job, which has no "pattern", may be buffered with any engine. */
    search.on_device = strcmp(candidate_fact(sides[1], "kind"), "disk") == 0 &&
                       json_object_get(search.load, "pattern");
    search.straight =
        search.on_device && text_is_among(json_get_text(search.load, "backend"), direct);
    struct graph *graphs[2] = {candidate_graph(sides[0]), candidate_graph(sides[1])};
    graph_differences(graphs[0], graphs[1], name_fact, &search);
    graph_setting_differences(graphs[0], graphs[1], name_setting, &search);
    visit_kernel_settings(sides, name_setting, &search);
    graph_free(graphs[0]);
    graph_free(graphs[1]);
    if (search.moved.setting_count > SETTINGS_NAMED)
        text_add(&search.moved.settings, " and %zu more",
                 search.moved.setting_count - SETTINGS_NAMED);
    return search.moved;
}

void moved_free(struct moved *moved)
{
    text_free(&moved->layers);
    text_free(&moved->settings);
}
