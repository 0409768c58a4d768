#include "probes/fio/source/written.h"

#include <stdlib.h>

bool written_add(struct written *written, uint32_t file, struct span span, bool alone)
{
    struct write_run *last = written->count ? &written->runs[written->count - 1] : NULL;
    if (last && !alone && last->file == file && last->length == span.length &&
        last->offset + (uint64_t)last->length * last->count == span.offset &&
        last->count < UINT32_MAX) {
        last->count++;
        return true;
    }
    if (!written->runs || written->count == written->capacity) {
        const size_t capacity = written->capacity * 2 + 64;
        struct write_run *runs = capacity < UINT32_MAX && capacity < SIZE_MAX / sizeof *runs
                                     ? realloc(written->runs, capacity * sizeof *runs)
                                     : NULL;
        if (!runs)
            return false;
        written->runs = runs;
        written->capacity = capacity;
    }
    written->runs[written->count] =
        (struct write_run){span.offset, span.length, 1, file, (uint32_t)written->count};
    written->count++;
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const struct write_run *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Each write is compared with those that begin inside it; `count` 0 marks the ones that lose. */
void written_drop_overlaps(struct written *written)
{
    struct write_run *runs = written->runs;
    size_t kept = 0;
    if (written->count > 0)
        qsort(runs, written->count, sizeof *runs, compare_places);
    for (size_t i = 0; i < written->count; i++) {
        for (size_t j = i + 1; j < written->count && runs[j].file == runs[i].file &&
                               runs[j].offset < runs[i].offset + runs[i].length;
             j++) {
            const bool same = runs[j].offset == runs[i].offset && runs[j].length == runs[i].length;
            if (same) { /* one stands for both, or a hot block would cost its writes squared */
                runs[j] = runs[j].age > runs[i].age ? runs[j] : runs[i];
                runs[i].count = 0;
                break;
            }
            runs[runs[j].age > runs[i].age ? i : j].count = 0;
        }
        if (runs[i].count > 0)
            runs[kept++] = runs[i];
    }
    written->count = kept;
}

bool written_take(struct written *written, uint32_t *file, struct span *span)
{
    if (written->next == written->count) {
        written->next = written->count = 0;
        return false;
    }
    struct write_run *run = &written->runs[written->next];
    *file = run->file;
    *span = (struct span){run->offset, run->length};
    run->offset += run->length;
    written->next += --run->count == 0;
    return true;
}
