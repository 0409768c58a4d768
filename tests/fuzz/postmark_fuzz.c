/* Any bytes are either refused with a reason, or give settings that can be run. */
#include <stdlib.h>
#include <string.h>

#include "probes/fs/postmark/layout.h"
#include "probes/fs/postmark/script.h"

#define SMALL 2000

static const uint8_t *input;
static size_t input_bytes;

/* No file is opened: `load` gets the second half of the input, which may load itself. */
static bool read_input(const char *path, uint64_t limit_bytes, struct text *content,
                       struct error *error)
{
    const size_t start = strcmp(path, "-") == 0 ? 0 : input_bytes / 2;
    (void)limit_bytes;
    (void)error;
    text_add_bytes(content, (const char *)input + start, input_bytes - start);
    return true;
}

static void require(bool truth)
{
    if (!truth)
        abort();
}

static void try_sequence(const struct postmark_settings *settings)
{
    struct sequence sequence;
    struct postmark_step halves[2];
    struct error error;
    require(sequence_start(&sequence, settings, &error));
    for (uint32_t i = 0; i < settings->number; i++)
        require(sequence_create(&sequence).bytes <= settings->high_bytes);
    for (uint32_t i = 0; i < 50 && sequence_transaction(&sequence, halves); i++)
        require(halves[0].bytes <= settings->high_bytes && halves[1].bytes <= settings->high_bytes);
    sequence_free(&sequence);
}

static void check_action(const struct action *action, bool last)
{
    const struct postmark_settings *settings = &action->settings;
    struct text text = {0};
    require(settings->low_bytes >= 1 && settings->low_bytes <= settings->high_bytes);
    require(settings->number >= 1 && settings->read_bytes >= 1 && settings->write_bytes >= 1);
    layout_settings(&text, settings);
    require(strchr(text_string(&text), '\033') == NULL);
    text_free(&text);
    if (last && settings->number <= SMALL && settings->high_bytes <= 10 * SMALL)
        try_sequence(settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct script script;
    struct error error = {0};
    input = data;
    input_bytes = size;
    script.read = read_input;
    if (script_load(&script, "-", &error)) {
        require(script.action_count > 0);
        for (size_t i = 0; i < script.action_count; i++)
            check_action(&script.actions[i], i + 1 == script.action_count);
    } else {
        require(error.status == STATUS_INVALID && error.message[0]);
    }
    script_free(&script);
    return 0;
}
