#include "drivers/commands/own_errors.h"

#include <pthread.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "core/result/json.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/graph/graph.h"
#include "drivers/os/sysfs.h"

#define HOST_TIMED_OUT 0x03  /* counted as a timeout instead */
#define HELPER_ERRORS_MAX 16 /* smartctl sends few commands, and not all of those fail */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *all, *recovered, *doubtful; /* by disk */

static void count(json_t **counts, const char *disk, uint64_t more)
{
    if (!*counts)
        *counts = json_object();
    json_put(*counts, disk,
             json_integer(json_integer_value(json_object_get(*counts, disk)) + (json_int_t)more));
}

static bool is_counted(const struct reply *reply)
{
    return (reply->status || reply->host_status) && reply->host_status != HOST_TIMED_OUT;
}

void own_error_note(const char *disk, const struct reply *reply)
{
    if (!is_counted(reply))
        return;
    pthread_mutex_lock(&lock);
    const struct sense sense = sense_of(reply);
    count(&all, disk, 1);
    if (sense.key == SENSE_RECOVERED && sense.code != 0)
        count(&recovered, disk, 1);
    pthread_mutex_unlock(&lock);
}

static bool find_disk(const struct stat *node, char disk[PATH_MAX])
{
    char device[PATH_MAX];
    if (!S_ISBLK(node->st_mode) || !sysfs_of_number("block", node->st_rdev, device))
        return false;
    sysfs_whole_disk(device, disk);
    return true;
}

void own_error_note_on(int descriptor, const struct reply *reply)
{
    struct stat node;
    char disk[PATH_MAX];
    if (is_counted(reply) && fstat(descriptor, &node) == 0 && find_disk(&node, disk))
        own_error_note(disk, reply);
}

static struct disk_activity read_activity(const char *path, char disk[PATH_MAX])
{
    struct stat status;
    uint64_t fields[STAT_FIELDS] = {0};
    if (stat(path, &status) != 0 || !find_disk(&status, disk))
        return (struct disk_activity){0};
    const struct node node = {NODE_DISK, .sysfs = disk};
    node_read_stat(&node, fields);
    return (struct disk_activity){node_read_activity(&node).errors, fields[STAT_IN_FLIGHT],
                                  fields[STAT_READS] + fields[STAT_WRITES] + fields[STAT_DISCARDS]};
}

struct disk_activity disk_activity_of(const char *node)
{
    char disk[PATH_MAX];
    return read_activity(node, disk);
}

void own_errors_between(const char *disk, struct disk_activity before, struct disk_activity after)
{
    if (after.errors <= before.errors)
        return;
    const uint64_t more = after.errors - before.errors;
    const bool alone = after.requests == before.requests && after.in_flight == 0;
    pthread_mutex_lock(&lock);
    count(&all, disk, alone ? more : min_u64(more, HELPER_ERRORS_MAX));
    count(&doubtful, disk, alone ? 0 : min_u64(more, HELPER_ERRORS_MAX));
    pthread_mutex_unlock(&lock);
}

void own_errors_since(const char *node, struct disk_activity before)
{
    char disk[PATH_MAX];
    own_errors_between(disk, before, read_activity(node, disk));
}

static uint64_t counted(json_t *const *counts, const char *disk)
{
    pthread_mutex_lock(&lock);
    const uint64_t total = (uint64_t)json_integer_value(json_object_get(*counts, disk));
    pthread_mutex_unlock(&lock);
    return total;
}

uint64_t own_errors(const char *disk)
{
    return counted(&all, disk);
}

uint64_t own_recovered_errors(const char *disk)
{
    return counted(&recovered, disk);
}

uint64_t own_doubtful_errors(const char *disk)
{
    return counted(&doubtful, disk);
}
