/* What else than the storage itself may have changed between two results, and what to do. */
#include "probes/shared/comparison/suspects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/shared/comparison/differences.h"

#define SETTINGS_NAMED 4
#define ARRAYS_TOLD 4

/* Whether it has one, of which `words` then tell. */
static bool find_unwell_array(const struct candidate *candidate, struct node_title *words)
{
    struct graph *graph = candidate_graph(candidate);
    *words->text = '\0';
    EACH_NODE (node, graph->nodes) {
        const struct array_condition *array = &node->array;
        if (*words->text)
            break;
        if (array->activity)
            text_format(words->text, sizeof words->text, "%s was %s%s: let that end", node->name,
                        array->degraded ? "degraded and " : "", array->activity);
        else if (array->degraded)
            text_format(words->text, sizeof words->text, "%s was degraded: mend that first",
                        node->name);
    }
    graph_free(graph);
    return *words->text;
}

void conclude_on_arrays(const struct comparison *comparison, struct result *result)
{
    size_t told = 0;
    for (size_t i = 0; !comparison->live && i < comparison->candidate_count; i++) {
        const struct candidate *candidate = &comparison->candidates[i];
        struct node_title array;
        if (!candidate->failure && find_unwell_array(candidate, &array) && told++ < ARRAYS_TOLD)
            result_conclude(result, "In %s the array %s, and measure again.", candidate->name,
                            array.text);
    }
    if (told > ARRAYS_TOLD)
        result_conclude(result, "The arrays of %zu more were degraded or busy.",
                        told - ARRAYS_TOLD);
}

struct moved_settings {
    const json_t *load; /* the workload, if its requests go straight to a disk; else NULL */
    struct text named;
    size_t count;
};

/* These follow another setting, tell a version, or take a value and keep their own. */
static bool is_no_choice(const char *name)
{
    static const char *const names[] = {"io_poll", "io_poll_delay", "iosched/async_depth", NULL};
    return text_is_among(name, names) || strstr(name, ".inq_") || strstr(name, "version");
}

/* Of limits, the lower is all that a load can meet. */
static bool cannot_touch(const json_t *load, const char *name, double lower)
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

static void name_setting(void *context, const char *what, const char *first, const char *second)
{
    struct moved_settings *moved = context;
    const char *name = strstr(what, ": ") + 2;
    if (is_no_choice(name) ||
        (moved->load && first && second &&
         cannot_touch(moved->load, name, fmin(strtod(first, NULL), strtod(second, NULL)))))
        return;
    if (moved->count++ < SETTINGS_NAMED)
        text_add_item(&moved->named, "%s (%s against %s)", name, first ? first : "not set",
                      second ? second : "not set");
}

static void name_mount_options(void *context, const char *what, const char *first,
                               const char *second)
{
    struct arena arena = {0};
    if (text_ends_with(what, "mount_options") && first && second)
        name_setting(context, what, own_options(&arena, first, second),
                     own_options(&arena, second, first));
    arena_free(&arena);
}

static void find_moved_settings(const struct candidate *const sides[2], const struct row *loss,
                                struct moved_settings *moved)
{
    static const char *const direct[] = {"direct", "libaio", "io_uring", NULL};
    const json_t *load = loss->scores->options;
    /* A fio job, which has no "pattern", may be buffered with any engine. */
    if (strcmp(candidate_fact(sides[1], "kind"), "disk") == 0 && json_object_get(load, "pattern") &&
        text_is_among(json_get_text(load, "backend"), direct))
        moved->load = load;
    struct graph *graphs[2] = {candidate_graph(sides[0]), candidate_graph(sides[1])};
    graph_differences(graphs[0], graphs[1], name_mount_options, moved);
    graph_setting_differences(graphs[0], graphs[1], name_setting, moved);
    visit_kernel_settings(sides, name_setting, moved);
    graph_free(graphs[0]);
    graph_free(graphs[1]);
    if (moved->count > SETTINGS_NAMED)
        text_add(&moved->named, " and %zu more", moved->count - SETTINGS_NAMED);
}

static bool facts_differ(const struct candidate *const sides[2], const char *key)
{
    const json_t *a = json_object_get(json_object_get(sides[0]->about, "target"), key),
                 *b = json_object_get(json_object_get(sides[1]->about, "target"), key);
    return a && b && !json_is_null(a) && !json_is_null(b) && !json_equal(a, b);
}

/* What shows that they are two disks, or one that was resized; or NULL. */
static const char *sign_of_two_disks(const struct candidate *const sides[2])
{
    if (facts_differ(sides, "serial"))
        return "so do the disks, by their serial numbers";
    return strcmp(candidate_fact(sides[0], "kind"), "disk") == 0 &&
                   facts_differ(sides, "size_bytes")
               ? "so does the device's size"
               : NULL;
}

void add_suspects(struct text *out, const struct candidate *baseline, const struct candidate *other,
                  const struct row *loss)
{
    const struct candidate *const sides[2] = {baseline, other};
    const char *first = json_get_text(json_object_get(baseline->about, "host"), "kernel");
    const char *second = json_get_text(json_object_get(other->about, "host"), "kernel");
    /* Between unlike disks, the kernel is not the first suspect. */
    if (!*first || !*second || strcmp(first, second) == 0 ||
        strcmp(candidate_fact(baseline, "model"), candidate_fact(other, "model")) != 0)
        return;
    text_add(out, " The kernel differs (%s against %s)", first, second);
    const char *sign = sign_of_two_disks(sides);
    if (sign || !loss || find_unwell_array(other, &(struct node_title){0})) {
        if (sign)
            text_add(out, ", but %s", sign);
        text_add(out, ".");
        return;
    }
    struct moved_settings moved = {0};
    find_moved_settings(sides, loss, &moved);
    if (moved.count == 1)
        text_add(out, ", and so does %s: set it back to see whether it is the cause",
                 text_string(&moved.named));
    else if (moved.count > 1)
        text_add(out, ", and so do %s: set them back to see whether one is the cause",
                 text_string(&moved.named));
    text_add(out, ". To rule out that the disk itself has slowed, measure again under %s.", first);
    text_free(&moved.named);
}
