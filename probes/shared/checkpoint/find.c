/* Finds the targets of a saved run again. Names move at a reboot, and so count for nothing. */
#include "probes/shared/checkpoint/saved.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/blocking.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "drivers/graph/identity.h"
#include "drivers/target/device.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/exercise/plan.h"
#include "probes/shared/exercise/sample.h"

/* A disk or file of this machine that may be one of them. */
struct place {
    char *path;
    struct stat status;
    const char *identity, *attachment, *shape;
    uint64_t size_bytes; /* 0 if only opening it would tell */
    bool is_disk, taken, sampled;
    struct stamp_sample sample;
};

struct search {
    struct run *run;
    const json_t *entries;
    struct place *places;
    size_t count;
};

static struct place place_of_node(const struct node *node, struct arena *arena)
{
    return (struct place){.identity = node_identity(node, arena),
                          .attachment = node_attachment(node, arena),
                          .shape = node_shape(node, arena),
                          .size_bytes = node->size_bytes,
                          .is_disk = true};
}

static struct place place_of_target(const struct target *target, struct arena *arena)
{
    const struct node *block = target_graph(target)->block;
    const bool disk = target->kind == TARGET_DISK;
    if (disk && block)
        return place_of_node(block, arena);
    return (struct place){.identity = "",
                          .attachment = disk ? "" : file_attachment(target->path, arena),
                          .shape = "",
                          .size_bytes = target->size_bytes,
                          .is_disk = disk};
}

json_t *describe_for_finding(const struct target *target)
{
    struct arena arena = {0};
    char resolved[PATH_MAX];
    const bool disk = target->kind == TARGET_DISK;
    const bool as_typed = (disk && *target->path == '/') || !realpath(target->path, resolved);
    const struct node *block = target_graph(target)->block;
    const struct place place = place_of_target(target, &arena);
    json_t *entry = json_pack(
        "{so sb so so sb so so}", "path", json_text(as_typed ? target->path : resolved), "disk",
        disk, "size_bytes", json_count(target->size_bytes), "identity", json_text(place.identity),
        "identity_is_shared", disk && block && node_identity_is_shared(block), "attachment",
        json_text(place.attachment), "shape", json_text(place.shape));
    arena_free(&arena);
    return entry;
}

static void add_place(struct search *search, const char *path, struct place place)
{
    if (stat(path, &place.status) != 0)
        return;
    for (size_t i = 0; i < search->count; i++)
        if (file_same(&search->places[i].status, &place.status))
            return;
    place.path = arena_copy(&search->run->arena, path);
    search->places = must_resize(search->places, search->count + 1, sizeof place);
    search->places[search->count++] = place;
}

/* These come first, so that a disk keeps the name that the user gave it, if that still fits. */
static void add_named_place(struct search *search, const char *path)
{
    struct error absent;
    blocking_begin("looking up %s", path);
    struct target *target = target_describe(path, &absent);
    blocking_end();
    if (target && (target->kind == TARGET_DISK || target->kind == TARGET_FILE))
        add_place(search, path, place_of_target(target, &search->run->arena));
    target_free(target);
}

static bool may_be(const struct place *place, const json_t *entry)
{
    return place->is_disk == json_is_true(json_object_get(entry, "disk")) &&
           json_text_is(entry, "identity", place->identity) &&
           (place->size_bytes == 0 || place->size_bytes == saved_number(entry, "size_bytes"));
}

static bool is_part_of(const json_t *entry, const struct node *disk, struct arena *arena)
{
    const char *key = *json_get_text(entry, "identity") ? "identity" : "shape";
    const struct place whole = place_of_node(disk, arena);
    return text_starts_with(
        json_get_text(entry, key),
        arena_format(arena, "%s, from ", *whole.identity ? whole.identity : whole.shape));
}

/* The machine's graph lists no partitions, so each is tried by its number on every disk. */
static void add_partitions(struct search *search, const struct node *disk)
{
    EACH_JSON (entry, search->entries) {
        const char *path = json_get_text(entry, "path"), *number = path + strlen(path);
        while (number > path && strchr("0123456789", number[-1]))
            number--;
        if (!*number || !is_part_of(entry, disk, &search->run->arena))
            continue;
        add_named_place(search, arena_format(&search->run->arena, "%s%s", disk->path, number));
        add_named_place(search, arena_format(&search->run->arena, "%sp%s", disk->path, number));
    }
}

static void add_machine(struct search *search)
{
    struct arena *arena = &search->run->arena;
    struct graph *machine = graph_of_machine(GRAPH_BRIEF);
    EACH_NODE (node, machine->nodes) {
        if (!*node->sysfs || node->hidden || node->size_bytes == 0)
            continue;
        add_place(search, node->path, place_of_node(node, arena));
        add_partitions(search, node);
    }
    graph_free(machine);
}

/* It only reads. One that cannot be read holds nothing. */
static void take_sample(const struct run *run, struct place *place)
{
    struct run *scout = must_allocate(1, sizeof *scout);
    struct exercise_setup setup = {0};
    struct error unread;
    scout->settings.offset = run->settings.offset;
    scout->settings.length = run->settings.length;
    scout->settings.timeout = run->settings.timeout;
    scout->context = run->context;
    result_init(&scout->result, "", 0, NULL);
    if (run_open(scout, place->path, &unread) && plan_route(scout, 0, &setup, &unread)) {
        struct exercise *exercise = exercise_create(&setup);
        sample_take(exercise, &place->sample, &unread);
        exercise_free(exercise);
    }
    run_close(scout);
    free(scout);
    place->sampled = true;
}

typedef bool proof(const struct search *search, struct place *place, const json_t *entry);

static bool never_left(const struct search *search, struct place *place, const json_t *entry)
{
    (void)search;
    return *place->attachment && json_text_is(entry, "attachment", place->attachment);
}

/* Cheap controllers give many disks one identity. */
static bool has_identity(const struct search *search, struct place *place, const json_t *entry)
{
    EACH_JSON (other, search->entries)
        if (other != entry && json_text_is(other, "identity", place->identity))
            return false;
    return *place->identity && !json_is_true(json_object_get(entry, "identity_is_shared"));
}

/*
 * The stamps also show through whatever is above or under the target, hence the shape. For a run
 * that may write, other content is no proof, since the other half of a mirror has it too; nor are
 * the stamps of a seed that was typed, and so may have been typed for another disk.
 */
static bool has_content(const struct search *search, struct place *place, const json_t *entry)
{
    const struct run *run = search->run;
    if (!json_text_is(entry, "shape", place->shape) && place->is_disk)
        return false;
    if (run->settings.destroy && run->settings.seed.given && place->is_disk)
        return false;
    if (!place->sampled)
        take_sample(run, place);
    const struct stamp latest = sample_latest(&place->sample, run->seed);
    return (latest.generation > 0 && latest.target_number == saved_number(entry, "number")) ||
           (!run->settings.destroy && place->sample.has_data &&
            place->sample.digest == saved_number(json_object_get(entry, "exercise"), "digest"));
}

static char *take_only_one(const struct search *search, const json_t *entry, proof *proves)
{
    struct place *found = NULL;
    for (struct place *place = search->places; place < search->places + search->count; place++) {
        if (place->taken || !may_be(place, entry) || !proves(search, place, entry))
            continue;
        /* With one identity and one run's stamps, they are two paths to the disk. */
        if (found && !(proves == has_content && *place->identity))
            return NULL;
        found = found ? found : place;
    }
    if (found)
        found->taken = true;
    return found ? found->path : NULL;
}

void find_targets(struct run *run, const json_t *entries, char **paths)
{
    static proof *const proofs[] = {never_left, has_identity, has_content};
    struct search search = {run, entries};
    bool any_disk = false;
    EACH_JSON (entry, entries) {
        add_named_place(&search, json_get_text(entry, "path"));
        any_disk |= json_is_true(json_object_get(entry, "disk"));
    }
    if (any_disk)
        add_machine(&search);
    for (size_t i = 0; i < COUNT_OF(proofs) && search.count > 0; i++)
        EACH_JSON (entry, entries)
            if (!paths[entry_index])
                paths[entry_index] = take_only_one(&search, entry, proofs[i]);
    free(search.places);
}
