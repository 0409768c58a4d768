#include "probes/fs/cache.h"

#include <math.h>
#include <unistd.h>

#include "probes/fs/system.h"
#include "probes/fs/walk.h"

#define KNOWN_ENOUGH 0.9

struct survey {
    bool evict;
    struct residence *residence;
};

static bool survey_entry(struct tree_walk *walk, const struct entry *entry)
{
    const struct survey *survey = walk->context;
    struct stat status;
    const int descriptor = entry->is_directory ? -1 : walk_open_regular(entry, &status);
    if (descriptor < 0)
        return true;
    if (survey->evict)
        system_drop_pages(descriptor); /* a failure shows as pages that stayed */
    uint64_t cached_bytes;
    const bool known = system_cached_bytes(descriptor, &status, &cached_bytes);
    close(descriptor);
    worker_end(walk->worker, 0, 0);

    survey->residence->bytes += (uint64_t)status.st_size;
    if (known) {
        survey->residence->known_bytes += (uint64_t)status.st_size;
        survey->residence->cached_bytes += cached_bytes;
    }
    return true;
}

void cache_survey(struct fs_worker *worker, int root, bool evict, struct residence *residence)
{
    struct survey survey = {evict, residence};
    struct tree_walk walk = {.worker = worker, .context = &survey, .visit = survey_entry};
    walk_tree(&walk, root);
}

double residence_fraction(const struct residence *residence)
{
    const double known_bytes = (double)residence->known_bytes;
    if (residence->known_bytes == 0 || known_bytes < KNOWN_ENOUGH * (double)residence->bytes)
        return NAN;
    return (double)residence->cached_bytes / known_bytes;
}
