/* Any bytes are either refused with a reason, or give jobs whose requests keep to their range. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/fio/source/contents.h"

#define SMALL_BYTES (64 * KIB)

static void require(bool truth)
{
    if (!truth)
        abort();
}

static void try_contents(const struct job_spec *spec, struct span span)
{
    struct contents contents;
    uint64_t at;
    uint8_t *buffer = malloc(span.length);
    contents_init(&contents, spec, 1, 2);
    contents_fill(&contents, buffer, span, &(uint32_t){0});
    require(!contents_check(&contents, buffer, span, EXPECT_LAST_WRITE, &at));
    free(buffer);
}

/* On a pretended file: nothing is opened. */
static void try_requests(const struct section *section)
{
    char path[] = "file";
    struct data_file file = {.path = path, .regular = true, .size_bytes = MIB};
    struct extent extent = {&file};
    struct fio_job job = {section, &section->spec, .copy = 1, .extents = &extent,
                          .extent_count = 1};
    struct error error;
    free(section_file_path(section, 1, 0));
    if (!job_size(&job, &error) || extent.length / spec_all_sizes(job.spec).low > 1 << 24 ||
        job.spec->zonerange / spec_all_sizes(job.spec).low > 1 << 24)
        return;
    const struct bounds reach = extent_reach(&job, &extent);
    struct walk walk;
    struct cursor cursor = {&extent};
    walk_init(&walk, job.spec, 1);
    require(cursor_rewind(&cursor, &walk));
    for (uint32_t i = 0; i < 90; i++) {
        const enum direction direction = i % DIRECTIONS;
        const struct span span = job.spec->rw.does[direction]
                                     ? cursor_next(&cursor, &walk, direction)
                                     : (struct span){0};
        if (span.length == 0)
            continue;
        require(span.offset >= reach.low && span.offset + span.length <= reach.high &&
                span.length <= spec_sizes(job.spec, direction).high);
        if (i < DIRECTIONS && span.length <= SMALL_BYTES)
            try_contents(job.spec, span);
    }
    cursor_free(&cursor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job_script script;
    char *text = memcpy(must_allocate(size + 1, 1), data, size);
    job_script_init(&script);
    script.closed = true;
    job_script_add_text(&script, "fuzz.fio", text, size);
    const bool ok = job_script_finish(&script);
    require(ok ? script.section_count > 0 : script.problems[0].message[0] != '\0');
    for (size_t i = 0; ok && i < min_u64(script.section_count, 3); i++)
        try_requests(&script.sections[i]);
    job_script_free(&script);
    free(text);
    return 0;
}
