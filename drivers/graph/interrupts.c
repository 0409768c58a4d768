/* Which interrupts a PCI controller raises: its own vectors, a pin, or the old IDE lines. */
#include "drivers/graph/interrupts.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/os/sysfs.h"

static const uint32_t ide_lines[] = {14, 15};

static void add_line(struct interrupt_lines *lines, uint32_t number)
{
    size_t at = 0;
    while (at < lines->count && lines->numbers[at] < number)
        at++;
    if (at < lines->count && lines->numbers[at] == number)
        return;
    lines->numbers = must_resize(lines->numbers, lines->count + 1, sizeof number);
    memmove(&lines->numbers[at + 1], &lines->numbers[at], (lines->count++ - at) * sizeof number);
    lines->numbers[at] = number;
}

/* The names of a line's handlers, with commas between. */
static void read_handlers(uint32_t number, char *names, size_t size)
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s/sys/kernel/irq/%u", system_root(), number);
    sysfs_text(directory, "actions", names, size);
}

static void add_controller(struct interrupt_lines *lines, const struct disk_controller *controller)
{
    char device[PATH_MAX], handlers[256];
    struct sysfs_list vectors = {0};
    text_format(device, sizeof device, "%s/sys/bus/pci/devices/%s", system_root(), controller->pci);
    sysfs_list(device, "msi_irqs", &vectors);
    for (size_t i = 0; i < vectors.count; i++)
        add_line(lines, (uint32_t)strtoul(sysfs_name(vectors.paths[i]), NULL, 10));
    const bool pinned = vectors.count == 0;
    sysfs_list_free(&vectors);
    if (!pinned)
        return;
    const uint32_t pin = (uint32_t)sysfs_number(device, "irq", 0);
    read_handlers(pin, handlers, sizeof handlers);
    if (pin > 0 && *handlers) {
        add_line(lines, pin);
        lines->shared |= strchr(handlers, ',') != NULL;
    }
    for (size_t i = 0; *controller->port && i < COUNT_OF(ide_lines); i++) {
        read_handlers(ide_lines[i], handlers, sizeof handlers);
        if (*handlers && strcmp(handlers, controller->driver) == 0)
            add_line(lines, ide_lines[i]);
    }
}

struct interrupt_lines graph_interrupt_lines(const struct graph *graph)
{
    struct interrupt_lines lines = {0};
    EACH_NODE (node, graph->nodes) {
        if (*node->controller.pci)
            add_controller(&lines, &node->controller);
        if (lines.count > 0 && !*lines.driver)
            text_format(lines.driver, sizeof lines.driver, "%s", node->controller.driver);
    }
    return lines;
}
