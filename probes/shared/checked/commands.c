/* They are encoded again, as the backend did: keeping each would cost the requests that go well. */
#include "probes/shared/checked/commands.h"

#include <stdlib.h>

#include "core/base/blocking.h"
#include "core/base/memory.h"
#include "drivers/commands/passthrough.h"

void commands_prepare(struct checked_load *load)
{
    const struct route *route = &load->exercise->setup.job.route;
    if (!route->traits.uncounted)
        return;
    struct passthrough *path = arena_allocate(&load->arena, 1, sizeof *path);
    struct error ignored; /* the backend will meet it too */
    blocking_begin("asking %s which commands it takes", route->target->path);
    load->path = passthrough_prepare(path, route->target, route->consent, &ignored) ? path : NULL;
    blocking_end();
}

static uint32_t bytes_of(const struct command *command)
{
    return command->covered_bytes ? command->covered_bytes : command->data_bytes;
}

/* A long request is several commands: the one that holds the byte at `offset`. */
static bool encode_at(const struct passthrough *path, const struct load_action *action,
                      uint64_t offset, struct command *command)
{
    char detail[DETAIL_BYTES];
    uint8_t *memory = must_allocate(1, path->page_bytes + action->buffer_offset + action->length);
    uint8_t *page = memory + (path->page_bytes - (uintptr_t)memory % path->page_bytes);
    struct request request = {action->offset, action->length, action->op,
                              page + action->buffer_offset, .fua = action->fua};
    bool ok;
    do {
        ok = passthrough_encode(path, &request, command, detail) == 0;
        request.moved += bytes_of(command);
    } while (ok && request.moved < request.length && request.offset + request.moved <= offset);
    free(memory);
    return ok;
}

void commands_spell(const struct checked_load *load, struct incident *incident)
{
    const struct load_action *action = &incident->request.action;
    struct exchange *exchange = &incident->exchange;
    struct command command;
    if (!load->path || action->reset || !encode_at(load->path, action, incident->offset, &command))
        return;
    exchange_spell(&command, &(struct reply){0}, exchange);
    text_format(exchange->status, sizeof exchange->status, "%s",
                incident->kind == INCIDENT_DAMAGE ? "success"
                : bytes_of(&command) < action->length
                    ? "none: no answer to this, or to the request's next commands"
                    : "none: no answer");
}
