/* Laying out: writing the files that jobs will read, as one untimed job of the engine. */
#include <stdlib.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "probes/fio/jobs.h"
#include "probes/fio/source/contents.h"

struct layout {
    const struct job_list *list;
    struct route *routes; /* by file */
    uint32_t file;
    uint64_t done_bytes; /* of that file, past what it had */
    uint64_t seed;
    struct contents contents;
};

static bool needs_filling(const struct data_file *file)
{
    return file->fill_bytes > file->old_bytes;
}

/* fio would delete a file that is too short, and write it anew. Here its old bytes stay. */
static struct offer next(void *state, struct request *const *requests, uint32_t count,
                         uint64_t now_ns)
{
    (void)count;
    (void)now_ns;
    struct layout *layout = state;
    const struct job_list *list = layout->list;
    while (layout->file < list->file_count && !needs_filling(list->files[layout->file]))
        layout->file++;
    if (layout->file == list->file_count)
        return (struct offer){.supply = SUPPLY_END};
    const struct data_file *file = list->files[layout->file];
    struct request *request = requests[0];
    request->via = &layout->routes[layout->file];
    request->offset = file->old_bytes + layout->done_bytes;
    request->length = (uint32_t)min_u64(MIB, file->fill_bytes - request->offset);
    if (request->length == 0) {
        request->op = OP_FLUSH;
        request->with_metadata = true;
        layout->file++;
        layout->done_bytes = 0;
        return (struct offer){.count = file->maker->create_fsync};
    }
    if (layout->done_bytes == 0) {
        contents_init(&layout->contents, file->maker, derive_key(layout->seed, layout->file), 0);
        layout->contents.stamped = false;
    }
    request->op = OP_WRITE;
    contents_fill(&layout->contents, request->buffer, (struct span){0, request->length},
                  &(uint32_t){0});
    layout->done_bytes += request->length;
    return (struct offer){.count = 1};
}

static bool write_files(struct layout *layout, const struct route *first, const struct run *run,
                        struct error *error)
{
    const struct job job = {.route = *first,
                            .length = MIB,
                            .workload = {.name = "laying out",
                                         .load = LOAD_WRITE,
                                         .record_bytes = MIB,
                                         .depth = 1,
                                         .threads = 1,
                                         .sync = SYNC_NONE},
                            .source = {.context = layout, .next = next}};
    struct run_context unlogged = run->context;
    unlogged.log = NULL;
    struct measurement *ignored = must_allocate(1, sizeof *ignored);
    const bool ok = measure(&unlogged, &job, 1, ignored, error);
    free(ignored);
    return ok;
}

bool files_lay_out(const struct job_list *list, const struct run *run, struct error *error)
{
    struct layout layout = {list, must_allocate(list->file_count, sizeof *layout.routes),
                            .seed = run->seed};
    const struct route *first = NULL;
    bool ok = true;
    for (uint32_t i = 0; ok && i < list->file_count; i++) {
        const struct data_file *file = list->files[i];
        if (!needs_filling(file))
            continue;
        layout.routes[i] = (struct route){.target = file->target,
                                          .consent = file->consent,
                                          .descriptor = consent_descriptors(file->consent)->cached};
        ok = route_through(&layout.routes[i], &readwrite_backend, error);
        first = first ? first : &layout.routes[i];
    }
    ok = ok && (!first || write_files(&layout, first, run, error));
    for (uint32_t i = 0; ok && i < list->file_count; i++)
        if (needs_filling(list->files[i]))
            os_forget(layout.routes[i].descriptor);
    free(layout.routes);
    return ok;
}
