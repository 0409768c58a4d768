/* The services, processes and files behind the I/O. */
#include "probes/watch/report.h"

#include <math.h>
#include <string.h>

#include "core/result/field.h"
#include "probes/watch/own_work.h"

#define ROWS_SAVED 100
#define NAME_COLUMNS 30
#define PATH_COLUMNS 38

/* So that a table keeps to 80 columns. A path or a title tells most at its end. */
static const char *shorten(struct result *result, const char *text, size_t columns, bool keep_end)
{
    const size_t length = strlen(text), kept = columns - strlen("...");
    if (length <= columns)
        return text;
    size_t cut = keep_end ? length - kept : kept;
    while ((text[cut] & 0xc0) == 0x80)
        cut++;
    return keep_end ? arena_format(&result->arena, "...%s", text + cut)
                    : arena_format(&result->arena, "%.*s...", (int)cut, text);
}

#define FIGURES(process)                                                                           \
    field_count("ios", "Requests", UNIT_COUNT, (process)->ios),                                    \
        field_count("bytes", NULL, UNIT_BYTES, (process)->read_bytes + (process)->write_bytes),    \
        field_count("read_bytes", "Read", UNIT_BYTES, (process)->read_bytes),                      \
        field_count("write_bytes", "Written", UNIT_BYTES, (process)->write_bytes),                 \
        field_number("mean_ns", "Mean", UNIT_NS,                                                   \
                     round((double)(process)->ns / (double)(process)->ios))

static void add_service(struct table *table, const struct topology *topology,
                        const struct process *sum, struct result *result)
{
    const struct service *service = &sum->service;
    const bool limited = *service->limit.value;
    TABLE_ROW(table, field_text("name", NULL, service->name),
              field_text(NULL, "Service", shorten(result, service->name, NAME_COLUMNS + 6, false)),
              FIGURES(sum), field_text("limit", NULL, service->limit.value),
              field_text("limit_cgroup", NULL, service->limit.cgroup),
              field_text("limit_device", NULL,
                         limited ? topology->levels[service->limited_level].node->name : NULL));
}

/* A volume's own work has a row among them. */
void report_services(const struct analysis *analysis, size_t shown, const char *title,
                     struct result *result)
{
    const struct sample *sample = analysis->sample;
    struct table table = table_open(result, "services", title), hidden = {.list = table.list};
    struct processes *rows = arena_allocate(&result->arena, 1, sizeof *rows);
    for (size_t i = 0; i < analysis->services.count && i < ROWS_SAVED; i++)
        rows->at[rows->count++] = analysis->services.at[i];
    for (size_t i = 0; i < sample->topology->level_count; i++) {
        const struct own_work *work = &sample->works[i];
        if (work->ios == 0)
            continue;
        struct process *row = &rows->at[rows->count++];
        *row = (struct process){.ios = work->ios,
                                .read_bytes = work->read_bytes,
                                .write_bytes = work->write_bytes,
                                .ns = work->ns};
        text_format(row->service.name, sizeof row->service.name, "%s",
                    own_work_name(sample, i).text);
    }
    processes_sort(rows);
    for (size_t i = 0; i < rows->count; i++)
        add_service(i < shown ? &table : &hidden, sample->topology, &rows->at[i], result);
}

static void add_process(struct table *table, const struct process *process, struct result *result)
{
    TABLE_ROW(table, field_nonzero("pid", NULL, UNIT_COUNT, process->pid),
              field_json(NULL, "PID", UNIT_TEXT, json_textf("%u", process->pid)),
              field_text("name", NULL, process->name), field_text("title", NULL, process->title),
              field_text(NULL, "Process",
                         shorten(result, *process->title ? process->title : process->name,
                                 NAME_COLUMNS, true)),
              field_text("service", NULL, process->service.name),
              field_flag("kernel_thread", NULL, process->kernel_thread), FIGURES(process));
}

void report_processes(struct processes *processes, uint64_t unattributed, size_t shown,
                      struct result *result)
{
    struct table table = table_open(result, "processes", "Processes"),
                 hidden = {.list = table.list};
    struct process sum = processes->others;
    processes_sort(processes);
    for (size_t i = 0; i < processes->count; i++) {
        if (i < ROWS_SAVED)
            add_process(i < shown ? &table : &hidden, &processes->at[i], result);
        else
            process_add(&sum, &processes->at[i]);
    }
    const struct process others = {.name = "(others)",
                                   .ios = sum.ios + unattributed,
                                   .read_bytes = sum.read_bytes,
                                   .write_bytes = sum.write_bytes,
                                   .ns = sum.ns};
    if (others.ios > 0)
        add_process(&hidden, &others, result);
}

void report_watched_files(struct files *files, const struct topology *topology, size_t shown,
                          struct result *result)
{
    struct table table = table_open(result, "files", "Files, by the time in their calls"),
                 hidden = {.list = table.list};
    files_sort(files);
    for (size_t i = 0; i < files->count && i < ROWS_SAVED; i++) {
        const struct watched_file *file = &files->at[i];
        const char *root = topology->roots[file->root].target->path;
        const char *path =
            arena_format(&result->arena, "%s%s%s", root,
                         !*file->name || text_ends_with(root, "/") ? "" : "/", file->name);
        TABLE_ROW(
            i < shown ? &table : &hidden, field_text("path", NULL, path),
            field_text(NULL, "File",
                       shorten(result, topology->root_count == 1 && *file->name ? file->name : path,
                               PATH_COLUMNS, true)),
            field_count("ios", "Calls", UNIT_COUNT, file->ios),
            field_count("bytes", "Bytes", UNIT_BYTES, file->bytes),
            field_count("syncs", "Syncs", UNIT_COUNT, file->syncs),
            field_number("mean_ns", NULL, UNIT_NS,
                         round((double)file->ns / (double)(file->ios + file->syncs))),
            field_count("total_ns", "Time", UNIT_NS, file->ns));
    }
}
