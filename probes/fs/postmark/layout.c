#include "probes/fs/postmark/layout.h"

#include <inttypes.h>

#include "core/base/units.h"

/* A count and the time in which it was reached. */
struct figure {
    const char *before, *after;
    uint64_t count;
    double seconds;
};
#define FIGURES 8

static double total_of(const double seconds[STAGES])
{
    return seconds[STAGE_CREATE] + seconds[STAGE_TRANSACTIONS] + seconds[STAGE_DELETE];
}

static double per_second(uint64_t count, double seconds)
{
    return seconds > 0 ? (double)count / seconds : 0;
}

/* Both reports give these, in this order. */
static struct figure figure_at(size_t index, const struct postmark_counts *counts,
                               const double seconds[STAGES])
{
    const uint64_t *mixed = counts->steps[STAGE_TRANSACTIONS];
    const double total = total_of(seconds), mixing = seconds[STAGE_TRANSACTIONS];
    const struct figure figures[FIGURES] = {
        {"", "created", counts_total(counts, STEP_CREATE), total},
        {"\tCreation alone: ", "files", counts->steps[STAGE_CREATE][STEP_CREATE],
         seconds[STAGE_CREATE]},
        {"\tMixed with transactions: ", "files", mixed[STEP_CREATE], mixing},
        {"", "read", mixed[STEP_READ], mixing},
        {"", "appended", mixed[STEP_APPEND], mixing},
        {"", "deleted", counts_total(counts, STEP_DELETE), total},
        {"\tDeletion alone: ", "files", counts->steps[STAGE_DELETE][STEP_DELETE],
         seconds[STAGE_DELETE]},
        {"\tMixed with transactions: ", "files", mixed[STEP_DELETE], mixing},
    };
    return figures[index];
}

static struct shown scaled(double bytes)
{
    struct shown shown;
    const bool large = bytes > (double)MIB;
    text_format(shown.text, sizeof shown.text, "%.2f %s", bytes / (double)(large ? MIB : KIB),
                large ? "megabytes" : "kilobytes");
    return shown;
}

static void add_data(struct text *out, const char *verb, uint64_t bytes, double seconds)
{
    text_add(out, "\t%s %s (%s per second)\n", scaled((double)bytes).text, verb,
             scaled(per_second(bytes, seconds)).text);
}

void layout_verbose(struct text *out, const struct postmark_counts *counts,
                    const double seconds[STAGES])
{
    text_add(out, "Time:\n\t%.6f seconds total\n", total_of(seconds));
    text_add(out, "\t%.6f seconds of transactions (%.0f per second)\n\nFiles:\n",
             seconds[STAGE_TRANSACTIONS],
             per_second(counts->transactions, seconds[STAGE_TRANSACTIONS]));
    for (size_t i = 0; i < FIGURES; i++) {
        const struct figure figure = figure_at(i, counts, seconds);
        text_add(out, "\t%s%" PRIu64 " %s (%.0f per second)\n", figure.before, figure.count,
                 figure.after, per_second(figure.count, figure.seconds));
    }
    text_add(out, "\nData:\n");
    add_data(out, "read", counts->bytes_read, total_of(seconds));
    add_data(out, "written", counts->bytes_written, total_of(seconds));
}

void layout_terse(struct text *out, const struct postmark_counts *counts,
                  const double seconds[STAGES])
{
    text_add(out, "%.6f %.6f %.2f", total_of(seconds), seconds[STAGE_TRANSACTIONS],
             per_second(counts->transactions, seconds[STAGE_TRANSACTIONS]));
    for (size_t i = 0; i < FIGURES; i++) {
        const struct figure figure = figure_at(i, counts, seconds);
        text_add(out, " %.2f", per_second(figure.count, figure.seconds));
    }
    text_add(out, " %.2f %.2f\n", per_second(counts->bytes_read, total_of(seconds)),
             per_second(counts->bytes_written, total_of(seconds)));
}

static struct shown size_of(uint32_t bytes)
{
    struct shown shown = scaled(bytes);
    if (bytes < KIB)
        text_format(shown.text, sizeof shown.text, "%" PRIu32 " bytes", bytes);
    return shown;
}

static void add_locations(struct text *out, const struct postmark_settings *settings)
{
    text_add(out, "Working director%s:\n", settings->location_count > 1 ? "ies" : "y");
    for (size_t i = 0; i < settings->location_count; i++) {
        text_add(out, "\t");
        text_add_printable(out, settings->locations[i].path);
        text_add(out, " (weight=%" PRIu32 ")\n", settings->locations[i].weight);
    }
    if (settings->subdirectories > 1)
        text_add(out, "%" PRIu32 " subdirectories will be used\n", settings->subdirectories);
}

void layout_settings(struct text *out, const struct postmark_settings *settings)
{
    text_add(out, "Current configuration is:\n");
    text_add(out, "The base number of files is %" PRIu32 "\n", settings->number);
    text_add(out, "Transactions: %" PRIu32 "\n", settings->transactions);
    if (settings->low_bytes == settings->high_bytes)
        text_add(out, "Files are %s in size\n", size_of(settings->low_bytes).text);
    else
        text_add(out, "Files range between %s and %s in size\n", size_of(settings->low_bytes).text,
                 size_of(settings->high_bytes).text);
    add_locations(out, settings);
    text_add(out, "Block sizes are: read=%s, write=%s\n", size_of(settings->read_bytes).text,
             size_of(settings->write_bytes).text);
    text_add(out, "Biases are: read/append=%" PRId32 ", create/delete=%" PRId32 "\n",
             settings->read_bias, settings->create_bias);
    text_add(out, "%s Unix buffered file I/O\n", settings->buffering ? "Using" : "Not using");
    text_add(out, "Random number generator seed is %" PRIu32 "\n", settings->seed);
    text_add(out, "Report format is %s.\n", settings->terse ? "terse" : "verbose");
}

void layout_help(struct text *out)
{
    text_add(out, "set size LOW [HIGH]              bytes in a file\n"
                  "set number N                     files to start with\n"
                  "set transactions N\n"
                  "set seed N\n"
                  "set location [+|-]DIR [WEIGHT]   use, add or drop a directory\n"
                  "set subdirectories N\n"
                  "set read N, set write N          bytes for each call\n"
                  "set buffering true|false         stdio or system calls\n"
                  "set bias read|create N           tenths; -1 turns that half off\n"
                  "set report verbose|terse\n"
                  "run [FILE], show [FILE]          with FILE, append the text there\n"
                  "load FILE, help, quit\n");
}
