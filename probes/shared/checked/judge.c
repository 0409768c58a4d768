#include "probes/shared/checked/judge.h"

#include "probes/shared/checked/commands.h"
#include "probes/shared/exercise/inspect.h"
#include "probes/shared/exercise/narrow.h"

struct judging_read {
    struct checked_load *load;
    const struct load_slot *slot;
    bool closely;
    bool wrong;
    size_t judged;
};

static void keep_damage(const struct judging_read *read, const struct read_data *rest,
                        uint32_t write)
{
    struct checked_load *load = read->load;
    const struct damage damage = diagnose(rest);
    struct incident incident = {INCIDENT_DAMAGE,         read->slot->request,
                                damage.offset,           damage.length,
                                .expected_write = write, .found_offset = damage.belongs_at};
    if (damage.kind != DAMAGE_CORRUPT && damage.found.run == load->run)
        incident.found_write = (uint32_t)(damage.found.generation - STAMP_STRESS_BASE);
    text_format(incident.words, sizeof incident.words, "%s data", damage_kind_name(damage.kind));
    if (!read->slot->request.failed) /* else it is from a second try at a part */
        commands_spell(load, &incident);
    pthread_mutex_lock(&load->exercise->lock);
    history_keep(&load->history, &incident);
    pthread_mutex_unlock(&load->exercise->lock);
}

static void judge_stretch(struct judging_read *read, struct worker *worker,
                          const struct read_data *reading, uint32_t write)
{
    const size_t good = matching_bytes(reading);
    read->judged += reading->length;
    if (good == reading->length)
        return;
    struct read_data rest = *reading;
    rest.data += good;
    rest.offset += good;
    rest.length -= good;
    if (read->closely && !read->wrong && !exercise_is_full(read->load->exercise))
        keep_damage(read, &rest, write);
    read->wrong = true;
    if (read->closely)
        inspect_closely(worker, reading);
    else
        inspect_passes(worker, reading);
}

/* Any part of the slot's read. A stretch is as far as one write made it. */
static size_t judge_piece(void *context, struct worker *worker, const uint8_t *data,
                          uint64_t offset, size_t length)
{
    struct judging_read *read = context;
    const struct sector_map *map = &read->load->map;
    const uint32_t *writes = map->writes + read->slot->first +
                             (offset - read->slot->request.action.offset) / map->cell_bytes;
    const size_t cells = length / map->cell_bytes;
    for (size_t first = 0, end = 0; first < cells; first = end) {
        while (end < cells && writes[end] == writes[first])
            end++;
        const size_t at = first * map->cell_bytes;
        const struct read_data reading = {data + at, offset + at, (end - first) * map->cell_bytes,
                                          stamp_of_write(read->load, writes[first]),
                                          .zeroed = writes[first] == ZEROING_WRITE};
        if (writes[first] != UNKNOWN_WRITE)
            judge_stretch(read, worker, &reading, writes[first]);
    }
    return length;
}

bool judge_quickly(struct checked_load *load, struct worker *worker, const struct load_slot *slot,
                   const struct request *request, size_t *judged)
{
    struct judging_read read = {load, slot};
    judge_piece(&read, worker, request->buffer, request->offset, request->length);
    *judged = read.judged;
    return !read.wrong;
}

bool judge_closely(struct checked_load *load, struct worker *worker, const struct load_slot *slot,
                   const struct request *request, struct error *error)
{
    struct judging_read read = {load, slot, .closely = true};
    if (!request_failed(request)) {
        judge_piece(&read, worker, request->buffer, request->offset, request->length);
        return true;
    }
    struct narrowing narrowing = {.worker = worker,
                                  .request = request,
                                  .limit = request->offset + request->length,
                                  .salvage = judge_piece,
                                  .context = &read,
                                  .reached = request->offset};
    return narrow(&narrowing, error);
}
