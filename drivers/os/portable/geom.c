/*
 * The kernel writes this XML in one fixed shape, with every < in a name escaped, so it is searched
 * and not parsed. (libgeom parses it, but could be tested nowhere but on FreeBSD.)
 *
 * A class has geoms; a geom offers providers, and reaches others' providers through consumers.
 */
#include "drivers/os/portable/geom.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"

#define TAG_BYTES 64

struct xml_span {
    const char *start, *end;
};

static const char *search(struct xml_span span, const char *text)
{
    const size_t length = strlen(text);
    for (const char *at = span.start; (size_t)(span.end - at) >= length; at++)
        if (*at == *text && memcmp(at, text, length) == 0)
            return at;
    return NULL;
}

/* What lies between the next `open` and its `close`. `rest` moves on past it. */
static bool next_between(struct xml_span *rest, const char *open, const char *close,
                         struct xml_span *found)
{
    const char *start = search(*rest, open);
    const char *end =
        start ? search((struct xml_span){start + strlen(open), rest->end}, close) : NULL;
    if (!end)
        return false;
    *found = (struct xml_span){start + strlen(open), end};
    rest->start = end;
    return true;
}

static bool next_element(struct xml_span *rest, const char *tag, struct xml_span *element)
{
    char open[TAG_BYTES], close[TAG_BYTES];
    text_format(open, sizeof open, "<%s id=\"", tag);
    text_format(close, sizeof close, "</%s>", tag);
    return next_between(rest, open, close, element);
}

/* The first <tag> in `span`, with its &#xNN; undone; "" if there is none. */
static void copy_field(struct xml_span span, const char *tag, char *text, size_t size)
{
    char open[TAG_BYTES];
    text_format(open, sizeof open, "<%s>", tag);
    struct xml_span field = {0};
    size_t length = 0;
    next_between(&span, open, "<", &field);
    for (const char *at = field.start; at != field.end && length + 1 < size; at++) {
        char *after = NULL;
        const unsigned long code = text_starts_with(at, "&#x") ? strtoul(at + 3, &after, 16) : 0;
        if (code && *after == ';') {
            text[length++] = (char)code;
            at = after;
        } else {
            text[length++] = *at;
        }
    }
    text[length] = '\0';
}

static uint64_t number_field(struct xml_span span, const char *tag)
{
    char text[TAG_BYTES];
    copy_field(span, tag, text, sizeof text);
    return min_u64(strtoull(text, NULL, 10), INT64_MAX);
}

/* The name of the provider that a consumer is attached to. False if the reference dangles. */
static bool consumed_name(struct xml_span mesh, struct xml_span consumer,
                          char name[VOLUME_NAME_BYTES])
{
    struct xml_span id, provider;
    char open[2 * TAG_BYTES];
    name[0] = '\0';
    if (!next_between(&consumer, "<provider ref=\"", "\"", &id))
        return true;
    text_format(open, sizeof open, "<provider id=\"%.*s\"", (int)(id.end - id.start), id.start);
    if (!next_between(&mesh, open, "</provider>", &provider))
        return false;
    copy_field(provider, "name", name, VOLUME_NAME_BYTES);
    return true;
}

static void add_provider(struct volumes *volumes, struct xml_span provider, const char *parent)
{
    char name[VOLUME_NAME_BYTES];
    copy_field(provider, "name", name, sizeof name);
    struct volume *volume = volumes_add(volumes, name);
    text_format(volume->parent, sizeof volume->parent, "%s", parent);
    volume->start_bytes = *parent ? number_field(provider, "offset") : 0;
    volume->size_bytes = number_field(provider, "mediasize");
    volume->sector_bytes = (uint32_t)number_field(provider, "sectorsize");
    volume->physical_bytes = (uint32_t)number_field(provider, "stripesize");
    copy_field(provider, "descr", volume->model, sizeof volume->model);
    copy_field(provider, "file", volume->backing_file, sizeof volume->backing_file);
}

/* The mode counts readers, writers and exclusive holders. DEV's readers include ourselves. */
static void note_user(struct volume *volume, const char *class_name, const char *mode)
{
    const bool by_node = strcmp(class_name, "DEV") == 0;
    const char *writers = strchr(mode, 'w');
    if (by_node ? writers && strcmp(writers, "w0e0") == 0 : strcmp(mode, "r0w0e0") == 0)
        return;
    if (by_node)
        text_format(volume->user, sizeof volume->user, "open for writing in a process");
    else
        text_format(volume->user, sizeof volume->user, "held by GEOM's %s", class_name);
}

/* Partitions and labels are other names for a provider's bytes. Every other class uses them. */
static bool add_geom(struct volumes *volumes, struct xml_span mesh, struct xml_span geom,
                     const char *class_name)
{
    const bool renames = strcmp(class_name, "PART") == 0 || strcmp(class_name, "LABEL") == 0;
    char below[VOLUME_NAME_BYTES] = "", mode[TAG_BYTES];
    struct xml_span part;
    for (struct xml_span rest = geom; next_element(&rest, "consumer", &part);) {
        if (!consumed_name(mesh, part, below))
            return false;
        copy_field(part, "mode", mode, sizeof mode);
        if (*below && !renames)
            note_user(volumes_add(volumes, below), class_name, mode);
    }
    for (struct xml_span rest = geom; next_element(&rest, "provider", &part);)
        add_provider(volumes, part, renames ? below : "");
    return true;
}

bool geom_read(const char *xml, struct volumes *volumes)
{
    struct xml_span document = {xml, xml + strlen(xml)}, mesh, class, geom;
    if (!next_between(&document, "<mesh>", "</mesh>", &mesh))
        return false;
    for (struct xml_span classes = mesh; next_element(&classes, "class", &class);) {
        char class_name[TAG_BYTES];
        copy_field(class, "name", class_name, sizeof class_name);
        while (next_element(&class, "geom", &geom))
            if (!add_geom(volumes, mesh, geom, class_name))
                return false;
    }
    return true;
}
