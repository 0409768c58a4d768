#include "core/result/names.h"

#include "core/base/text.h"

#define NAMED_BY_MODEL_MOST 4 /* on a shelf, people look for a path */

const char *target_name(const json_t *target)
{
    const char *label = json_get_text(target, "label");
    return *label ? label : json_get_text(target, "path");
}

/* As "vg/lv", if the target is such a volume or is on one; else its disks' model. */
static const char *volume_or_model(const json_t *target)
{
    EACH_JSON (layer, json_object_get(target, "stack")) {
        const char *name = json_as_text(json_array_get(json_object_get(layer, "names"), 0));
        if (json_text_is(layer, "kind", "dm") && *name)
            return name;
        if (!json_text_is(layer, "kind", "filesystem"))
            break;
    }
    return json_get_text(target, "model");
}

static json_t *describe_hardware(const json_t *target, bool by_volume)
{
    const char *model = by_volume ? volume_or_model(target) : json_get_text(target, "model");
    const char *controller = json_get_text(target, "controller_driver");
    return json_textf("%s%s%s", model, *model && *controller ? " on " : "", controller);
}

static bool hardware_tells_apart(const json_t *targets)
{
    json_t *first = describe_hardware(json_array_get(targets, 0), false);
    const size_t count = json_array_size(targets);
    bool differs = false;
    for (size_t i = 1; i < count && count <= NAMED_BY_MODEL_MOST; i++) {
        json_t *other = describe_hardware(json_array_get(targets, i), false);
        differs |= !json_equal(first, other);
        json_decref(other);
    }
    json_decref(first);
    return differs;
}

static const char *source_of(const json_t *targets, const json_t *sources, size_t index)
{
    return sources ? json_as_text(json_array_get(sources, index))
                   : json_get_text(json_array_get(targets, index), "path");
}

json_t *names_choose(const json_t *targets, const json_t *sources)
{
    const bool by_hardware = hardware_tells_apart(targets);
    json_t *names = json_array(), *shared = json_object();
    EACH_JSON (target, targets) {
        const char *label = json_get_text(target, "label");
        const char *name = json_as_text(json_push(
            names, by_hardware && !*label ? describe_hardware(target, true) : json_text(label)));
        json_put(shared, name, json_boolean(json_object_get(shared, name) != NULL));
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_as_text(json_array_get(names, i));
        const char *source = source_of(targets, sources, i);
        if (!*name)
            json_array_set_new(names, i, json_text(source));
        else if (json_is_true(json_object_get(shared, name)))
            json_array_set_new(names, i, json_textf("%s (%s)", name, source));
    }
    json_decref(shared);
    return names;
}

json_t *names_of_results(const struct result *results, const char *const *paths, size_t count)
{
    json_t *subjects = json_array(), *sources = json_array();
    for (size_t i = 0; i < count; i++) {
        const json_t *targets = result_part(&results[i], "targets");
        const bool own = result_part(&results[i], "label") || json_array_size(targets) != 1;
        json_array_append(subjects, own ? results[i].document : json_array_get(targets, 0));
        json_push(sources, json_text(paths ? paths[i] : ""));
    }
    json_t *names = names_choose(subjects, sources);
    json_decref(subjects);
    json_decref(sources);
    return names;
}
