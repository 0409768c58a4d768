/* Wording the block for a bug report, and hiding what would name the machine. */
#include "probes/stress/bug_report.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/target/advertised.h"
#include "drivers/target/device.h"
#include "probes/shared/checked/evidence.h"

#define LINE_COLUMNS 78
#define LABEL_COLUMNS 12
#define DISKS_MOST 4
#define FAILURES_MOST 10
#define TRACE_ROWS_MOST 12
#define WORLD_WIDE_NAME_DIGITS 16

struct paste_block {
    json_t *lines;
    json_t *secrets;
    struct text item; /* what add_item is to add */
};

const char *target_placeholder(const struct target *target)
{
    return target->kind == TARGET_DISK   ? "/dev/DISK"
           : target->kind == TARGET_FILE ? "FILE"
                                         : "DIRECTORY";
}

/* The length of a secret that stands here as a word, or of a WWN or a SAS address; or 0. */
static size_t secret_at(const struct paste_block *block, const char *text, const char *at)
{
    const size_t prefix = text_starts_with(at, "0x") ? 2 : 0;
    const size_t digits = strspn(at + prefix, "0123456789abcdefABCDEF");
    if (at > text && isalnum((unsigned char)at[-1]))
        return 0;
    if (digits >= WORLD_WIDE_NAME_DIGITS && strchr("256", at[prefix]))
        return prefix + digits;
    EACH_JSON (secret, block->secrets) {
        const size_t length = strlen(json_as_text(secret));
        if (length > 0 && strncasecmp(at, json_as_text(secret), length) == 0 &&
            !isalnum((unsigned char)at[length]))
            return length;
    }
    return 0;
}

/* For all that the kernel, a disk or the user has worded. */
static void add_foreign(const struct paste_block *block, const char *text, struct text *out)
{
    for (const char *at = text; *at;) {
        const size_t length = secret_at(block, text, at);
        text_add_bytes(out, length ? "[hidden]" : at, length ? strlen("[hidden]") : 1);
        at += length ? length : 1;
    }
}

/* Folded at its spaces, under a label. An empty item is left out. */
static void add_item(struct paste_block *block, const char *label)
{
    struct text clean = {0};
    add_foreign(block, text_string(&block->item), &clean);
    text_free(&block->item);
    for (const char *rest = text_string(&clean); *(rest += strspn(rest, " ")); label = "") {
        size_t length = strlen(rest);
        if (length > LINE_COLUMNS - LABEL_COLUMNS) {
            for (length = LINE_COLUMNS - LABEL_COLUMNS; length > 0 && rest[length] != ' ';)
                length--;
            length = length ? length : strcspn(rest, " ");
        }
        json_push(block->lines, json_textf("%-*s%.*s", LABEL_COLUMNS, label, (int)length, rest));
        rest += length;
    }
    text_free(&clean);
}

static void add_known(struct paste_block *block, const char *words, const char *value)
{
    if (*value)
        text_add_item(&block->item, "%s%s", words, value);
}

static void add_settings(struct paste_block *block, const struct node *node)
{
    for (const struct node_setting *at = node->settings; at < node->settings + node->setting_count;
         at++)
        text_add(&block->item, strchr(at->value, ' ') ? " %s='%s'" : " %s=%s", at->name, at->value);
    add_item(block, "Settings:");
}

static void add_controller(struct paste_block *block, const struct disk_controller *controller)
{
    const char *name, *former = "";
    json_t *value;
    add_known(block, "", controller->driver);
    add_known(block, "version ", controller->driver_version);
    add_item(block, "Driver:");
    json_object_foreach(json_object_get(controller->driver_facts, "parameters"), name, value)
    {
        const size_t module = strcspn(name, ".") + (strchr(name, '.') != NULL);
        if (strncmp(name, former, module) != 0)
            text_add(&block->item, " [%.*s]", (int)strcspn(name, "."), name);
        text_add(&block->item, " %s=%s", name + module, json_as_text(value));
        former = name;
    }
    add_item(block, "Parameters:");
    add_known(block, "", controller->model);
    add_known(block, "PCI ", json_get_text(controller->pci_facts, "pci_id"));
    add_known(block, "at ", controller->pci);
    add_known(block, "firmware ", controller->firmware);
    add_item(block, "Controller:");
}

static void add_device(struct paste_block *block, const struct node *node)
{
    const struct node *whole = node->whole;
    text_add(&block->item, "%s", node->name);
    add_known(block, "", whole->type);
    add_known(block, "", whole->model);
    add_known(block, "firmware ", json_get_text(whole->facts, "firmware"));
    text_add_item(&block->item, "%s, sectors of %" PRIu64 " bytes",
                  show_bytes(node->size_bytes).text, whole->queue.logical_block_bytes);
    add_known(block, "link ", whole->link.mode);
    if (whole->kind == NODE_DM && node_read_activity(whole).suspended)
        text_add_item(&block->item, "SUSPENDED, which holds up every request");
    add_item(block, node->bottom ? "Disk:" : "Volume:");
    add_controller(block, &whole->controller);
    if (node->bottom)
        add_settings(block, whole);
}

static void add_machine(struct paste_block *block, const struct exercise_setup *setup,
                        const json_t *host)
{
    const struct target *target = setup->job.route.target;
    const struct graph *graph = target_graph(target);
    text_add(&block->item, "%s %s, %s, processors: %.0f", json_get_text(host, "system"),
             json_get_text(host, "kernel"), json_get_text(host, "architecture"),
             json_get_number(host, "cpus"));
    add_item(block, "Kernel:");
    if (target->device && target->kind != TARGET_DISK)
        add_known(block, "", target->device->filesystem);
    add_item(block, "Filesystem:");
    for (size_t i = 0, disks = 0; i < graph->devices.count && disks < DISKS_MOST; i++) {
        add_device(block, graph->devices.at[i]);
        disks += graph->devices.at[i]->bottom;
    }
    text_add(&block->item, "strata " STRATA_VERSION " stress, through %s, threads: %u, depth: %u",
             setup->job.route.backend->name, setup->threads, setup->depth);
    add_item(block, "Load:");
}

/* A disk's places are given as its kernel gives them: sectors of 512 bytes, from its very start. */
static void add_place(const struct target *target, const char *joint, uint64_t offset,
                      uint64_t length, struct text *out)
{
    json_t *sector = kernel_sector(target, offset);
    const bool disk = !json_is_null(sector);
    text_add(out, "%s %s %" PRIu64, joint, disk ? "sector" : "byte",
             disk ? (uint64_t)json_integer_value(sector) : offset);
    if (length > 0)
        text_add(out, " + %" PRIu64, disk ? divide_up(length, DATA_SECTOR_BYTES) : length);
    json_decref(sector);
}

static void add_request(const struct target *target, const struct past_request *request,
                        struct text *out)
{
    past_request_spell(request, out);
    if (request->action.length > 0)
        add_place(target, ",", request->action.offset, request->action.length, out);
}

static void add_failure(struct paste_block *block, const struct target *target,
                        const struct incident *incident)
{
    add_request(target, &incident->request, &block->item);
    text_add(&block->item, ": %s", incident->words);
    if (incident->kind == INCIDENT_DAMAGE) {
        add_place(target, ", first at", incident->offset, 0, &block->item);
        text_add(&block->item,
                 incident->expected_write == ZEROING_WRITE ? ", in place of zeros"
                                                           : ", in place of write %" PRIu32,
                 incident->expected_write);
    }
    if (incident->found_write) {
        text_add(&block->item, "; it is what write %" PRIu32 " sent", incident->found_write);
        add_place(target, " to", incident->found_offset, 0, &block->item);
    }
    add_item(block, "Failure:");
    add_known(block, "", incident->exchange.command);
    add_item(block, "Command:");
    add_known(block, "", incident->exchange.status);
    add_item(block, "Status:");
    add_known(block, "", incident->exchange.sense);
    add_item(block, "Sense:");
}

static void add_history(struct paste_block *block, const struct target *target,
                        const struct incident *incident)
{
    for (size_t i = incident->count; i-- > 0;) {
        const struct past_request *event = &incident->events[i];
        text_add(&block->item, "%.6f ", (double)event->start_ns / 1e9);
        add_request(target, event, &block->item);
        text_add(&block->item, ": %s",
                 event->ended && !event->failed ? show_ns(event->end_ns - event->start_ns).text
                                                : past_request_outcome(event));
        add_item(block, i + 1 == incident->count ? "History:" : "");
    }
}

static void add_failures(struct paste_block *block, const struct target *target,
                         const struct history *history)
{
    for (size_t i = 0; i < min_u64(history->incident_count, FAILURES_MOST); i++) {
        add_failure(block, target, &history->incidents[i]);
        if (i == 0)
            add_history(block, target, history->incidents);
    }
    if (history->incident_count > FAILURES_MOST)
        text_add(&block->item, "%s%zu more, which --json lists",
                 history->incident_count == FAILURES_MAX ? "at least " : "",
                 history->incident_count - FAILURES_MOST);
    add_item(block, "Failures:");
}

static void add_kernel_lines(struct paste_block *block, const json_t *lines)
{
    if (json_array_size(lines) == 0) {
        text_add(&block->item, lines ? "nothing about this device" : "could not be read");
        add_item(block, "Kernel log:");
        return;
    }
    json_push(block->lines, json_text("Kernel log:"));
    EACH_JSON (line, lines) {
        text_add(&block->item, "  ");
        add_foreign(block, json_as_text(line), &block->item);
        json_push(block->lines, json_take_text(&block->item));
    }
}

static void add_trace(struct paste_block *block, const struct bug_facts *facts)
{
    const struct recipe *recipe = &facts->shrunk->recipe;
    add_known(block, "", text_string(&facts->shrunk->cause));
    add_item(block, "It takes:");
    json_push(block->lines,
              json_text(recipe->count <= TRACE_ROWS_MOST ? "With these lines in the file TRACE:"
                                                         : "With the attached file as TRACE:"));
    struct text rows = {0};
    recipe_spell(recipe, &rows);
    for (char *rest = rows.bytes; recipe->count <= TRACE_ROWS_MOST && *rest;)
        json_push(block->lines, json_text(strsep(&rest, "\n")));
    text_free(&rows);
    json_push(block->lines, json_text("this repeats it, and OVERWRITES the target:"));
    json_push(block->lines, json_text(facts->replay_command));
}

static json_t *list_secrets(const struct graph *graph, const json_t *host)
{
    const char *name = json_get_text(host, "name");
    json_t *secrets =
        json_pack("[oo]", json_text(name), json_textf("%.*s", (int)strcspn(name, "."), name));
    EACH_NODE (node, graph->nodes)
        json_push(secrets, json_text(node->serial));
    return secrets;
}

json_t *bug_report_lines(const struct bug_facts *facts, const json_t *host)
{
    const struct checked_load *load = facts->load;
    const struct target *target = load->exercise->setup.job.route.target;
    struct paste_block block = {json_array(), list_secrets(target_graph(target), host)};
    add_machine(&block, &load->exercise->setup, host);
    if (load->history.incident_count > 0) {
        add_failures(&block, target, &load->history);
    } else {
        add_known(&block, "", facts->verdict);
        add_item(&block, "Failure:");
    }
    add_kernel_lines(&block, facts->kernel_lines);
    if (facts->shrunk->recipe.count > 0) {
        add_trace(&block, facts);
    } else {
        json_push(block.lines, json_text("This runs the same load, and OVERWRITES the target:"));
        json_push(block.lines, json_text(facts->load_command));
    }
    json_decref(block.secrets);
    return block.lines;
}
