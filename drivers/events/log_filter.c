/* The kernel's log is prose, so this goes by the words and names that its storage drivers use. */
#include "drivers/events/log_filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/os/sysfs.h"

#define LEVEL_WARNING 4
#define LEVEL_DEBUG 7

/* A query or a request that the device does not know, and remarks on its set-up. */
static const char *const no_trouble[] = {
    "illegal request",  "invalid field",   "invalid command op",
    "invalid log page", "using unchecked", "operation not supported",
    "deprecated",       "experimental",    "no uuid available"};

/* The first that fits. These count at any level: drivers announce even a reset as mere news. */
static const struct {
    const char *words;
    enum event_kind kind;
} troubles[] = {
    {"add. sense:", EVENT_SENSE},
    {"ASC=0x", EVENT_SENSE},
    {"timeout, reset", EVENT_RESET},
    {"ocr is requested", EVENT_RESET},
    {"initiating recovery", EVENT_RESET},
    {" reset", EVENT_RESET},
    {"default/read/poll queues", EVENT_RESET}, /* all that NVMe says of one made through sysfs */

    {"timed out", EVENT_TIMEOUT},
    {"timing out", EVENT_TIMEOUT},
    {" timeout,", EVENT_TIMEOUT},
    {"(timeout)", EVENT_TIMEOUT},
    {"task abort", EVENT_KERNEL_LOG},
    {"sense key", EVENT_KERNEL_LOG},
    {"failed result", EVENT_KERNEL_LOG},
    {"read error", EVENT_KERNEL_LOG},
    {"link down", EVENT_KERNEL_LOG},
};

static bool says(const char *text, const char *words)
{
    for (const size_t length = strlen(words); *text; text++)
        if (strncasecmp(text, words, length) == 0)
            return true;
    return false;
}

static bool predicts_failure(const char *text)
{
    return (says(text, "failure prediction") || says(text, "impending failure") ||
            says(text, "ASC=0x5d")) &&
           !says(text, "(false)") && !says(text, "ASCQ=0xff");
}

bool log_line_event(const struct log_line *line, struct event *event)
{
    for (size_t i = 0; i < COUNT_OF(no_trouble); i++)
        if (says(line->text, no_trouble[i]))
            return false;
    *event = (struct event){EVENT_KERNEL_LOG, .message = line->text,
                            .predicts_failure = predicts_failure(line->text)};
    for (size_t i = 0; i < COUNT_OF(troubles) && line->level < LEVEL_DEBUG; i++) {
        if (says(line->text, troubles[i].words)) {
            event->kind = troubles[i].kind;
            return true;
        }
    }
    return line->level <= LEVEL_WARNING;
}

enum reach {
    OF_DEVICE,
    OF_CONTROLLER, /* which other disks may share */
    OF_BUSY_CARD,  /* it logs every disk's errors under this name, so only its resets count */
};

struct log_name {
    char word[NODE_NAME_BYTES + 8];
    enum reach reach;
    const struct node *node;
};

static void add_name(struct log_names *names, const struct node *node, enum reach reach,
                     const char *format, ...) PRINTF_LIKE(4, 5);

static void add_name(struct log_names *names, const struct node *node, enum reach reach,
                     const char *format, ...)
{
    names->at = must_resize(names->at, names->count + 1, sizeof *names->at);
    struct log_name *name = &names->at[names->count];
    *name = (struct log_name){.reach = reach, .node = node};
    va_list arguments;
    va_start(arguments, format);
    names->count += vsnprintf(name->word, sizeof name->word, format, arguments) > 0;
    va_end(arguments);
}

/* LSI's drivers call a card by their own number for it. */
static void add_card_name(struct log_names *names, const struct node *disk)
{
    static const char *const prefixes[][2] = {{"mpt3sas", "mpt3sas_cm"}, {"mpt3sas", "mpt2sas_cm"},
                                              {"mpi3mr", "mpi3mr"},      {"mptsas", "ioc"},
                                              {"mptspi", "ioc"},         {"mptfc", "ioc"}};
    char host[PATH_MAX];
    text_format(host, sizeof host, "%s/sys/class/scsi_host/%s", system_root(),
                disk->controller.host);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strcmp(disk->controller.driver, prefixes[i][0]) == 0)
            add_name(names, disk, OF_BUSY_CARD, "%s%" PRIu64, prefixes[i][1],
                     sysfs_number(host, "unique_id", 0));
}

/* "2:0:1:0" is also "target2:0:1", and on the port ata3 it is "ata3.01". */
static void add_scsi_names(struct log_names *names, const struct node *disk)
{
    const struct disk_controller *controller = &disk->controller;
    const char *address = controller->address, *unit = strrchr(address, ':');
    char *rest;
    const unsigned long channel = strtoul(strchr(address, ':') + 1, &rest, 10);
    add_name(names, disk, OF_DEVICE, "%s", address);
    add_name(names, disk, OF_CONTROLLER, "target%.*s", (int)(unit - address), address);
    if (*controller->port)
        add_name(names, disk, OF_DEVICE, "%s.%02lu", controller->port,
                 channel + strtoul(rest + 1, NULL, 10));
    add_card_name(names, disk);
}

/* A USB disk is reset by the name of its port: the "2-1" of .../2-1/2-1:1.0/host4/... */
static void add_usb_name(struct log_names *names, const struct node *disk)
{
    const char *host = strstr(disk->sysfs, "/usb") ? strstr(disk->sysfs, "/host") : NULL;
    const char *interface = host;
    while (host && interface > disk->sysfs && interface[-1] != '/')
        interface--;
    if (host)
        add_name(names, disk, OF_DEVICE, "%.*s", (int)strcspn(interface, ":/"), interface);
}

static void add_disk_names(struct log_names *names, const struct node *disk)
{
    const struct disk_controller *controller = &disk->controller;
    if (fnmatch("*:*:*:*", controller->address, 0) == 0)
        add_scsi_names(names, disk);
    else
        add_name(names, disk, OF_CONTROLLER, "%s", controller->address);
    add_usb_name(names, disk);
    add_name(names, disk, OF_CONTROLLER, "%s", controller->port);
    add_name(names, disk, OF_CONTROLLER, "%s", controller->host);
    add_name(names, disk, OF_CONTROLLER, "%s", controller->pci);
}

/* null_blk and md take any name, even an English word. */
static bool is_unmistakable(const char *name)
{
    return strpbrk(name, "0123456789") || fnmatch("[shv]d[a-z]*", name, 0) == 0 ||
           text_starts_with(name, "xvd") || text_starts_with(name, "dasd");
}

struct log_names log_names_of(const struct graph *graph)
{
    struct log_names names = {0};
    EACH_NODE (node, graph->nodes) {
        if (!*node->sysfs)
            continue;
        add_name(&names, node, OF_DEVICE, is_unmistakable(node->name) ? "%s" : "dev %s",
                 node->name);
        if (node->major) /* as device-mapper writes it */
            add_name(&names, node, OF_DEVICE, "%u:%u", node->major, node->minor);
        if (node->kind == NODE_DISK)
            add_disk_names(&names, node);
    }
    return names;
}

void log_names_free(struct log_names *names)
{
    free(names->at);
    *names = (struct log_names){0};
}

/* sda is not in sdaa or sda1, 8:0 not in 2:0:8:0, and ata1 not in ata1.01. */
static bool stands_alone(const char *text, const char *start, const char *end)
{
    const bool number_goes_on = *end && strchr(":.-", *end) && isdigit((unsigned char)end[1]);
    const bool within_number = start > text + 1 && strchr(":.-", start[-1]) &&
                               isdigit((unsigned char)*start) && isxdigit((unsigned char)start[-2]);
    return (start == text || !isalnum((unsigned char)start[-1])) && !isalnum((unsigned char)*end) &&
           !number_goes_on && !within_number;
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if (stands_alone(text, at, at + strlen(word)))
            return true;
    return false;
}

static bool names_a_disk(const char *text)
{
    for (const char *at = text; *at; at++) {
        const size_t length = strspn(at, "0123456789:");
        char number[32];
        text_format(number, sizeof number, "%.*s", (int)length, at);
        if (fnmatch("[0-9]*:[0-9]*:[0-9]*:[0-9]*", number, 0) == 0)
            return true;
    }
    return strstr(text, "[sd") || fnmatch("*nvme[0-9]n[0-9]*", text, 0) == 0;
}

/* Of an array and its member, the member is to blame. */
const struct node *log_names_find(const struct log_names *names, const struct event *event)
{
    const struct node *device = NULL, *behind_controller = NULL;
    for (size_t i = 0; i < names->count; i++) {
        const struct log_name *name = &names->at[i];
        if ((name->reach == OF_BUSY_CARD && event->kind != EVENT_RESET) ||
            !has_word(event->message, name->word))
            continue;
        if (name->reach == OF_DEVICE && (!device || node_rests_on(device, name->node)))
            device = name->node;
        else if (name->reach != OF_DEVICE && !behind_controller)
            behind_controller = name->node;
    }
    return device || !behind_controller || names_a_disk(event->message) ? device
                                                                        : behind_controller;
}
