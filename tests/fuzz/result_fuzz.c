/* Any bytes as a saved result: through the loader, the three reports and the comparison. */
#include <stdlib.h>
#include <string.h>

#include "cli/report/csv.h"
#include "cli/report/html.h"
#include "cli/report/text.h"
#include "core/base/random.h"
#include "core/result/load.h"
#include "probes/compare/saved.h"
#include "probes/shared/comparison/judgement.h"

#define MARKUP "<script>"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void render(const struct result *result, size_t copies)
{
    const struct result results[] = {*result, *result};
    const char *const labels[] = {"a.json", MARKUP};
    struct text text = {0}, html = {0}, csv = {0};
    const struct page page = {&text, {.blocks = copies > 1}};
    report_text(result, &page, &page);
    report_html(results, labels, copies, &html);
    report_csv(results, labels, copies, &csv);
    require(!strchr(text_string(&text), '\033'));
    require(!strstr(text_string(&html), MARKUP));
    text_free(&text);
    text_free(&html);
    text_free(&csv);
}

/* The last input has its first measurement's rate halved, so that there is something to find. */
static void compare(const struct result *input, size_t copies)
{
    struct result result;
    struct error error;
    struct comparison comparison = {.drift = DRIFT_DEFAULT};
    struct saved saved = {.comparison = &comparison, .result = &result};
    result_init(&result, "compare", 0, NULL);
    for (size_t i = 0; i < copies; i++) {
        json_t *first = json_array_get(result_part(input, "measurements"), 0);
        if (i + 1 == copies) {
            json_put(first, "iops", json_decimal(json_get_number(first, "iops") / 2));
            json_put(json_array_get(result_part(input, "targets"), 0), "model", json_text(MARKUP));
        }
        const bool sided = copies == 4;
        saved_add(&saved,
                  &(struct saved_input){sided ? i / 2 : i, .file = "a.json",
                                        .side = sided ? "side" : NULL},
                  input);
    }
    saved_finish(&saved);
    if (!comparison_judge(&comparison, (struct number){true, 50000}, &result, &error))
        result_add_error(&result, &error);
    render(&result, 1);
    comparison_free(&comparison);
    result_free(&result);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct text content = {0};
    struct result whole, skimmed;
    struct error error;
    text_add_bytes(&content, (const char *)bytes, length);
    const bool loaded = result_parse(&content, "a.json", NULL, &whole, &error);
    if (loaded)
        render(&whole, 1 + length % 2);
    if (result_parse(&content, "a.json", saved_unwanted, &skimmed, &error))
        compare(&skimmed, 1 + length % 5);
    else
        require(!loaded && strstr(error.message, "a.json"));
    result_free(&whole);
    result_free(&skimmed);
    text_free(&content);
    return 0;
}

static json_t *awkward_value(struct random *random)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "0",
                                         "-1",
                                         "0.5",
                                         "65",
                                         "4294967296",
                                         "9223372036854775807",
                                         "1e308",
                                         "-1e308",
                                         "5e-324",
                                         "1e-30",
                                         "1e30",
                                         "\"\"",
                                         "[]",
                                         "{}",
                                         "\"" MARKUP "\\u001b[2J\\n=1,\\\"\\u202e\\u4e16\""};
    return json_loads(values[random_below(random, COUNT_OF(values))], JSON_DECODE_ANY, NULL);
}

/* Replaces one value somewhere under `node`, or repeats an element with a change. */
static void mutate_tree(json_t *node, struct random *random)
{
    for (;;) {
        const size_t count = json_array_size(node) + json_object_size(node);
        if (count == 0)
            return;
        const size_t index = (size_t)random_below(random, count);
        void *member = json_object_iter(node);
        for (size_t i = 0; member && i < index; i++)
            member = json_object_iter_next(node, member);
        json_t *child = member ? json_object_iter_value(member) : json_array_get(node, index);
        const bool branches = json_is_array(child) || json_is_object(child);
        if (!branches || random_below(random, 8) == 0) {
            if (member)
                json_object_iter_set_new(node, member, awkward_value(random));
            else
                json_array_set_new(node, index, awkward_value(random));
            return;
        }
        node = !member && random_below(random, 4) == 0 ? json_push(node, json_deep_copy(child))
                                                       : child;
    }
}

/* Few changes of bytes leave JSON valid, so most mutations here change the tree instead. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned int seed)
{
    struct random random = {seed};
    json_t *tree = seed % 4 ? json_loadb((const char *)bytes, length, 0, NULL) : NULL;
    mutate_tree(tree, &random);
    char *text = json_dumps(tree, JSON_COMPACT);
    const size_t mutated = text ? strlen(text) : 0;
    const bool fits = text && mutated <= room;
    if (fits)
        memcpy(bytes, text, mutated); /* NOLINT(bugprone-not-null-terminated-result): counted */
    free(text);
    json_decref(tree);
    return fits ? mutated : LLVMFuzzerMutate(bytes, length, room);
}
