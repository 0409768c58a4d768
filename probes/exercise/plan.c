#include "probes/exercise/plan.h"

#include <inttypes.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/memory.h"

#define BATCH_BUFFER_BYTES (24 * MIB)

bool plan_route(struct run *run, size_t subject, struct exercise_setup *setup, struct error *error)
{
    uint64_t backend;
    setup->context = &run->context;
    if (!settings_single(&run->settings.backends, "backend", BACKEND_AUTO, &backend, error))
        return false;
    if (!run_job(run, subject, backend, &setup->job, error))
        return false;
    const struct route *route = &setup->job.route;
    if (route->target->kind == TARGET_MEMORY)
        return fail_usage(error, "%s keeps no data: name a disk or a file", route->target->path);
    if (route->traits.no_io)
        return fail_usage(error,
                          "--backend %s never touches the target, so it can tell nothing about it",
                          route->backend->name);
    return true;
}

uint64_t plan_record_room(const struct exercise_setup *setup)
{
    const struct job job = exercise_job(setup, NULL, LOAD_READ);
    const uint64_t buffers = (uint64_t)setup->threads * (setup->depth + job_lanes(&job));
    return setup->targets > 1 ? exercise_share(setup, BATCH_BUFFER_BYTES) / buffers : UINT32_MAX;
}

uint32_t plan_default_record(const struct exercise_setup *setup)
{
    const uint64_t sector = exercise_sector_bytes(setup);
    uint64_t grain = sector;
    while (grain % DATA_SECTOR_BYTES != 0)
        grain += sector;
    uint64_t bytes = MIB;
    while (bytes > plan_record_room(setup))
        bytes /= 2;
    return (uint32_t)max_u64(grain, round_down(bytes, grain));
}

bool plan_queues(const struct run *run, struct exercise_setup *setup, struct error *error)
{
    const struct settings *settings = &run->settings;
    const uint64_t sector = exercise_sector_bytes(setup);
    uint64_t record, depth, threads;
    if (!settings_single(&settings->records, "record", setup->record_bytes, &record, error) ||
        !settings_single(&settings->depths, "depth", setup->depth, &depth, error) ||
        !settings_single(&settings->threads, "threads", setup->threads, &threads, error))
        return false;
    if (record % sector != 0)
        return fail_usage(error, "--record must be a multiple of the %" PRIu64 "-byte sector of %s",
                          sector, setup->job.route.target->path);
    setup->record_bytes = (uint32_t)min_u64(record, divide_up(setup->job.length, sector) * sector);
    setup->depth = (uint32_t)depth;
    setup->threads = (uint32_t)threads;
    if (settings->backends.count == 0 || settings->backends.values[0] == BACKEND_AUTO) {
        struct job job = exercise_job(setup, NULL, LOAD_READ);
        route_suit(&job);
        setup->job.route = job.route;
    }
    return true;
}

void command_add_word(struct text *command, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@%";
    if (word[strspn(word, plain)] == '\0') {
        text_add(command, " %s", word);
        return;
    }
    text_add(command, " '");
    for (; *word; word++) {
        if (*word == '\'')
            text_add(command, "'\\''");
        else
            text_add_bytes(command, word, 1);
    }
    text_add(command, "'");
}

void command_add_number(struct text *command, const char *option, struct number number)
{
    if (number.given)
        text_add(command, " --%s %" PRIu64, option, number.value);
}

static struct number first_of(const struct number_list *list)
{
    return (struct number){list->count > 0, list->values[0]};
}

struct text *command_begin(struct exercise *exercise, const struct run *run, const char *probe,
                           const char *key, const char *title)
{
    const struct exercise_setup *setup = &exercise->setup;
    struct text *command = &exercise->outcome.command;
    exercise->outcome.command_key = key;
    exercise->outcome.command_title = title;
    const struct settings *settings = &run->settings;
    const char *path = setup->job.route.target->path;
    struct text target = {0};
    text_add(&target, "%s%s", path[0] == '-' ? "./" : "", path);
    text_add(command, "strata %s", probe);
    command_add_word(command, text_string(&target));
    text_free(&target);

    if (settings->backends.count > 0)
        text_add(command, " --backend %s", setup->job.route.backend->name);
    command_add_number(command, "record", first_of(&settings->records));
    command_add_number(command, "depth", first_of(&settings->depths));
    command_add_number(command, "threads", first_of(&settings->threads));
    if (settings->timeout.given)
        text_add(command, " --timeout %" PRIu64 "ms",
                 divide_up(settings->timeout.value, NS_PER_MS));
    if (setup->every_sector)
        text_add(command, " --every-sector");
    return command;
}

void command_add_range(struct text *command, const struct run *run)
{
    command_add_number(command, "size", run->settings.size);
    command_add_number(command, "offset", run->settings.offset);
    command_add_number(command, "length", run->settings.length);
}

void command_add_consent(struct text *command, const struct run *run)
{
    text_add(command, "%s%s", run->settings.destroy ? " --destroy" : "",
             run->settings.force ? " --force" : "");
}

void command_add_time(struct text *command, uint64_t time_ns)
{
    const bool whole = time_ns % NS_PER_S == 0;
    text_add(command, " --time %" PRIu64 "%s", divide_up(time_ns, whole ? NS_PER_S : NS_PER_MS),
             whole ? "s" : "ms");
}
