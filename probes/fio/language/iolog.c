/* read_iolog: the log says which files a job has, and what it does to them. */
#include <string.h>

#include "core/base/memory.h"
#include "probes/fio/language/script.h"
#include "probes/shared/trace/trace.h"

static void free_trace(void *trace)
{
    trace_free(trace);
}

static bool check_options(const struct job_spec *spec, struct error *error)
{
    if (spec->directories || spec->zonemode || spec->verify_only || spec->write_iolog)
        return fail_usage(
            error,
            "read_iolog takes no directory, zonemode, verify_only or write_iolog: remove that");
    return !strchr(spec->read_iolog, ':') ||
           fail_usage(error, "read_iolog takes one log here: give each a job");
}

/* As in fio, the log is played once and whole, and no file is laid out for it. */
static void take_pattern(struct job_spec *spec, const struct trace *trace)
{
    static const enum operation operations[] = {OP_READ, OP_WRITE, OP_DISCARD};
    spec->rw = (struct access){.name = "rw", .run = 1};
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        const struct trace_totals *totals = &trace->ops[operations[i]];
        const uint64_t grain = max_u64(1, totals->alignment_bits & -totals->alignment_bits);
        spec->rw.does[i] = totals->count > 0;
        spec->bsrange[i] = (struct bounds){grain, max_u64(grain, totals->longest_bytes)};
        spec->bssplit[i] = NULL;
    }
    if (!spec_modifies(spec))
        spec->rw = default_spec.rw;
    spec->rwmixread = default_spec.rwmixread;
    spec->size = spec->io_size = (struct quantity){0};
    spec->loops = 1;
    spec->number_ios = spec->iomem_align = 0;
    spec->time_based = spec->fill_device = spec->unlink = false;
    spec->create_on_open = true;
    spec->trace = trace;
}

bool section_read_iolog(struct section *section, struct arena *arena, struct error *error)
{
    struct job_spec *spec = &section->spec;
    struct trace *trace = arena_allocate(arena, 1, sizeof *trace);
    arena_defer(arena, free_trace, trace);
    if (!check_options(spec, error) || !trace_survey(trace, spec->read_iolog, error))
        return false;
    if (trace->parser.format < TRACE_FIO_2 || trace->appended || trace->file_count == 0)
        return fail_usage(error, "%s is not one iolog of fio's: play it with strata replay",
                          spec->read_iolog);
    take_pattern(spec, trace);
    spec->nrfiles = spec->replay_redirect ? 1 : trace->file_count;
    section->files = arena_allocate(arena, spec->nrfiles, sizeof *section->files);
    for (size_t i = 0; i < spec->nrfiles; i++)
        section->files[i].name =
            spec->replay_redirect ? spec->replay_redirect : trace->files[i].name;
    return true;
}
