#include <ctype.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/fs/words.h"
#include "tests/unit/unit.h"

static struct word_count count_plainly(const uint8_t *bytes, size_t length)
{
    struct word_count count = {.bytes = length};
    for (size_t i = 0; i < length; i++) {
        count.lines += bytes[i] == '\n';
        count.words += isgraph(bytes[i]) && !count.in_word;
        count.in_word = isgraph(bytes[i]) || (count.in_word && !isspace(bytes[i]));
    }
    return count;
}

/* Runs of one byte, some longer than a block, since the carries are what can go wrong. */
static void fill(struct random *random, uint8_t *bytes, size_t length)
{
    static const uint8_t common[] = {' ', '\n', '\t', '\r', 'a', '!', '~', 0, 0x7f, 0xa0, 8, 14};
    const uint64_t longest = random_below(random, 4) ? 3 : 150;
    for (size_t at = 0; at < length;) {
        const uint8_t byte = random_below(random, 4) ? common[random_below(random, sizeof common)]
                                                     : (uint8_t)random_next(random);
        for (uint64_t run = 1 + random_below(random, longest); run > 0 && at < length; run--)
            bytes[at++] = byte;
    }
}

TEST(any_bytes_in_any_pieces_count_as_one_by_one)
{
    struct random random = {8};
    uint8_t bytes[1000];
    for (int round = 0; round < 3000; round++) {
        const size_t length = random_below(&random, sizeof bytes);
        struct word_count count = {0};
        fill(&random, bytes, length);
        for (size_t at = 0, piece; at < length; at += piece) {
            piece = min_u64(length - at, random_below(&random, 400));
            words_count(&count, bytes + at, piece);
        }
        const struct word_count expected = count_plainly(bytes, length);
        assert_int_equal(count.lines, expected.lines);
        assert_int_equal(count.words, expected.words);
        assert_int_equal(count.bytes, length);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_in_any_pieces_count_as_one_by_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
