/* The logic of the BSDs' guard: names, overlap, and FreeBSD's account of who holds what. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "drivers/os/portable/geom.h"

#include "tests/unit/unit.h"

static struct volume *add_part(struct volumes *volumes, const char *name, const char *parent,
                               uint64_t start_bytes, uint64_t size_bytes)
{
    struct volume *volume = volumes_add(volumes, name);
    text_format(volume->parent, sizeof volume->parent, "%s", parent);
    volume->start_bytes = start_bytes;
    volume->size_bytes = size_bytes;
    return volume;
}

static void assert_free(const struct volumes *volumes, const char *name)
{
    struct error error;
    if (!volumes_check_unused(volumes, name, &error))
        fail_msg("%s", error.message);
}

static void assert_refused(const struct volumes *volumes, const char *name, const char *words)
{
    struct error error;
    assert_false(volumes_check_unused(volumes, name, &error));
    assert_int_equal(error.status, STATUS_REFUSED);
    assert_string_equal(error.code, "in-use");
    if (!strstr(error.message, words))
        fail_msg("\"%s\" lacks \"%s\"", error.message, words);
}

TEST(lettered_names)
{
    struct volumes volumes = {0};
    assert_string_equal(volumes_add_by_name(&volumes, "wd0a", 'd')->parent, "wd0");
    assert_string_equal(volumes_add_by_name(&volumes, "raid10e", 'd')->parent, "raid10");
    assert_string_equal(volumes_add_by_name(&volumes, "wd0d", 'd')->name, "wd0");
    assert_string_equal(volumes_add_by_name(&volumes, "sd1c", 'c')->name, "sd1");
    assert_string_equal(volumes_add_by_name(&volumes, "dk12", 'd')->parent, "");
    static const char *const malformed[] = {"", "null", "0a", "wd0aa", "wd0a1", "pts/0", "wd0A"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_null(volumes_add_by_name(&volumes, malformed[i], 'd'));
    volumes_free(&volumes);
}

TEST(numbered_names)
{
    struct volumes volumes = {0};
    assert_string_equal(volumes_add_by_name(&volumes, "disk3s1s12", 0)->parent, "disk3s1");
    assert_string_equal(volumes_find(&volumes, "disk3s1")->parent, "disk3");
    assert_string_equal(volumes_find(&volumes, "disk3")->parent, "");
    assert_null(volumes_add_by_name(&volumes, "disk3s", 0));
    assert_null(volumes_add_by_name(&volumes, "disk3a", 0));
    volumes_free(&volumes);
}

TEST(a_part_of_unknown_place_overlaps_its_whole_disk_and_no_other)
{
    struct volumes volumes = {0};
    strcpy(volumes_add_by_name(&volumes, "wd1a", 'd')->user, "mounted on /");
    add_part(&volumes, "wd1e", "wd1", 1 << 30, 512);
    volumes_add_by_name(&volumes, "wd10a", 'd');
    assert_refused(&volumes, "wd1", "wd1a is mounted on /");
    assert_refused(&volumes, "wd1e", "wd1a is mounted on /");
    assert_free(&volumes, "wd10a");
    assert_free(&volumes, "wd10");
    volumes_free(&volumes);
}

TEST(doubt_is_a_refusal)
{
    struct volumes volumes = {0};
    assert_refused(&volumes, "ada0", "cannot tell");
    strcpy(volumes_add(&volumes, "ada0")->user, "swap");
    add_part(&volumes, "orphan", "gone", 0, 512);
    add_part(&volumes, "ouroboros", "ouroboros", 0, 512);
    assert_refused(&volumes, "orphan", "swap");
    assert_refused(&volumes, "ouroboros", "swap");
    volumes_free(&volumes);
}

/* Random trees of parts on a disk of 64 bytes, against a bitmap of each one's bytes. */
TEST(overlap_agrees_with_bitmaps)
{
    struct random random = {3};
    for (int trial = 0; trial < 300; trial++) {
        struct volumes volumes = {0};
        uint64_t starts[8] = {0}, bitmaps[8] = {UINT64_MAX};
        add_part(&volumes, "0", "", 0, 64);
        for (size_t i = 1; i < COUNT_OF(starts); i++) {
            const size_t parent = (size_t)random_below(&random, i);
            const uint64_t room = volumes.all[parent]->size_bytes;
            const uint64_t start = random_below(&random, room);
            const uint64_t size = 1 + random_below(&random, room - start);
            add_part(&volumes, (char[]){(char)('0' + i), 0}, volumes.all[parent]->name, start,
                     size);
            starts[i] = starts[parent] + start;
            bitmaps[i] = UINT64_MAX >> (64 - size) << starts[i];
        }
        for (size_t a = 0; a < volumes.count; a++)
            for (size_t b = 0; b < volumes.count; b++)
                assert_int_equal(volumes_overlap(&volumes, volumes.all[a], volumes.all[b]),
                                 (bitmaps[a] & bitmaps[b]) != 0);
        volumes_free(&volumes);
    }
}

/* Composed after the format of FreeBSD's geom_dump.c; no FreeBSD machine printed it. */
#define CLASS(name, geoms) "<class id=\"0x1\">\n<name>" name "</name>\n" geoms "</class>\n"
#define GEOM(parts)                                                                                \
    "<geom id=\"0x2\">\n<class ref=\"0x1\"/>\n<name>g</name>\n<rank>1</rank>\n" parts "</geom>\n"
#define CONSUMER(id, mode)                                                                         \
    "<consumer id=\"0x3\">\n<geom ref=\"0x2\"/>\n<provider ref=\"" id "\"/>\n<mode>" mode          \
    "</mode>\n</consumer>\n"
#define PROVIDER(id, name, size, config)                                                           \
    "<provider id=\"" id "\">\n<geom ref=\"0x2\"/>\n<mode>r0w0e0</mode>\n<name>" name              \
    "</name>\n<mediasize>" size "</mediasize>\n<sectorsize>512</sectorsize>\n"                     \
    "<stripesize>4096</stripesize>\n<stripeoffset>7</stripeoffset>\n<config>\n" config             \
    "</config>\n</provider>\n"

// clang-format off
static const char mesh[] = "<mesh>\n"
    CLASS("VFS", GEOM(CONSUMER("0xb1", "r1w0e0")))
    CLASS("SWAP", GEOM(CONSUMER("0xa3", "r1w1e0")))
    CLASS("LABEL", GEOM(CONSUMER("0xa1", "r1w0e1") PROVIDER("0xb1", "gpt/root", "4096", ""))
                   GEOM(CONSUMER("0xa", "r0w0e0") PROVIDER("0xb", "diskid/X", "8000000000000", "")))
    CLASS("PART", GEOM(CONSUMER("0xa", "r2w1e3")
                       PROVIDER("0xa1", "ada0p1", "4096", "<offset>4096</offset>")
                       PROVIDER("0xa2", "ada0p2", "4096", "<offset>8192</offset>")
                       PROVIDER("0xa3", "ada0p3", "4096", "<offset>5000000000000</offset>")))
    CLASS("MIRROR", GEOM(CONSUMER("0xc", "r1w1e1") PROVIDER("0xd", "mirror/gm0", "512", "")))
    CLASS("DEV", GEOM(CONSUMER("0xa2", "r2w0e0")) GEOM(CONSUMER("0xe", "r1w1e0")))
    CLASS("DISK", GEOM(PROVIDER("0xa", "ada0", "8000000000000", "<descr>A&#x26;B 8T</descr>"))
                  GEOM(PROVIDER("0xc", "da0", "1024", "")))
    CLASS("MD", GEOM(PROVIDER("0xe", "md0", "1024", "<file>/a &#x3C;b&#x3E;</file>")))
    "</mesh>\n";
// clang-format on

TEST(geom_gives_names_sizes_and_places)
{
    struct volumes volumes = {0};
    assert_true(geom_read(mesh, &volumes));
    assert_string_equal(volumes_find(&volumes, "ada0")->model, "A&B 8T");
    assert_int_equal(volumes_find(&volumes, "ada0")->size_bytes, 8000000000000);
    assert_string_equal(volumes_find(&volumes, "md0")->backing_file, "/a <b>");
    uint64_t start_bytes = 0;
    const struct volume *label = volumes_find(&volumes, "gpt/root");
    assert_string_equal(volumes_disk_of(&volumes, label, &start_bytes)->name, "ada0");
    assert_int_equal(start_bytes, 4096);
    volumes_free(&volumes);
}

TEST(geom_gives_users_by_every_name)
{
    struct volumes volumes = {0};
    assert_true(geom_read(mesh, &volumes));
    assert_refused(&volumes, "ada0p1", "gpt/root is held by GEOM's VFS"); /* mounted read-only */
    assert_refused(&volumes, "ada0p3", "SWAP");
    assert_refused(&volumes, "ada0", "in use");
    assert_refused(&volumes, "diskid/X", "in use");
    assert_refused(&volumes, "da0", "MIRROR");
    assert_refused(&volumes, "md0", "open for writing");
    assert_free(&volumes, "ada0p2");
    assert_free(&volumes, "mirror/gm0");
    volumes_free(&volumes);
}

TEST(geom_cut_short_is_rejected_and_garbled_does_no_harm)
{
    struct random random = {4};
    for (int trial = 0; trial < 400; trial++) {
        char copy[sizeof mesh];
        struct volumes volumes = {0};
        memcpy(copy, mesh, sizeof mesh);
        for (int i = 0; i < 8; i++)
            copy[random_below(&random, sizeof mesh - 1)] = "<>\"&#x;/0"[random_below(&random, 9)];
        geom_read(copy, &volumes);
        copy[random_below(&random, sizeof mesh - 2)] = '\0';
        assert_false(geom_read(copy, &volumes));
        volumes_free(&volumes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lettered_names),
        cmocka_unit_test(numbered_names),
        cmocka_unit_test(a_part_of_unknown_place_overlaps_its_whole_disk_and_no_other),
        cmocka_unit_test(doubt_is_a_refusal),
        cmocka_unit_test(overlap_agrees_with_bitmaps),
        cmocka_unit_test(geom_gives_names_sizes_and_places),
        cmocka_unit_test(geom_gives_users_by_every_name),
        cmocka_unit_test(geom_cut_short_is_rejected_and_garbled_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
