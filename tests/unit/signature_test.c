/* The signature check of systems without libblkid, on images that the real tools make. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/os/portable/signature.h"

#include "tests/unit/unit.h"

#define COMMAND_NOT_FOUND 127

/* Runs `command` on a blank file, $F, and checks what is then found in it. */
static void assert_finds(uint64_t size_bytes, const char *command, const char *expected)
{
    char path[] = "/tmp/strata-signature-XXXXXX", script[512], found[128];
    struct target target = {.path = path, .size_bytes = size_bytes, .logical_block_bytes = 512};
    target.read_only.cached = mkstemp(path);
    assert_int_equal(ftruncate(target.read_only.cached, (off_t)size_bytes), 0);
    text_format(script, sizeof script, "PATH=$PATH:/usr/sbin:/sbin F=%s; { %s; } >/dev/null 2>&1",
                path, command);
    const int status = system(script);
    unlink(path);
    struct error error;
    const bool read = signature_find(&target, found, sizeof found, &error);
    close(target.read_only.cached);

    if (WEXITSTATUS(status) == COMMAND_NOT_FOUND) {
        print_message("skipped, for want of the tool: %s\n", command);
        skip();
    }
    assert_int_equal(status, 0);
    assert_string_equal(read ? found : error.message + strlen(error.message) - strlen(expected),
                        expected);
}

#define PUT(bytes, offset) "printf '" bytes "' | dd of=$F bs=1 conv=notrunc seek=" #offset

TEST(partition_tables)
{
    assert_finds(8 * MIB, "echo , | sfdisk $F", "a dos partition table");
    assert_finds(8 * MIB, "echo , | sfdisk -X gpt $F", "a gpt partition table");
    assert_finds(8 * MIB,
                 "echo , | sfdisk -X gpt $F && dd if=/dev/zero of=$F count=64 conv=notrunc",
                 "a gpt partition table");
}

TEST(ext4)
{
    assert_finds(8 * MIB, "mkfs.ext4 -F $F", "an ext2, ext3 or ext4 filesystem");
}

TEST(btrfs)
{
    assert_finds(16 * MIB, "mkfs.btrfs --mixed $F", "a btrfs filesystem");
}

TEST(swap)
{
    assert_finds(8 * MIB, "mkswap --pagesize 4096 $F", "Linux swap space");
}

TEST(blank_targets_of_any_size_hold_nothing)
{
    assert_finds(0, "true", "");
    assert_finds(100, "true", "");
    assert_finds(5 * GIB, "true", "");
    assert_finds(4096, "head -c 4096 /dev/zero | tr '\\0' '\\377' >$F", "");
}

TEST(one_stray_byte_at_either_end_is_data)
{
    assert_finds(5 * GIB, PUT("x", 0), SIGNATURE_UNKNOWN);
    assert_finds(5 * GIB, PUT("x", 1048576), SIGNATURE_UNKNOWN);
    assert_finds(5 * GIB, PUT("x", 5368709119), SIGNATURE_UNKNOWN);
}

TEST(an_unreadable_target_is_not_called_blank)
{
    assert_finds(8 * MIB, "true >$F", "it ends early");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partition_tables),
        cmocka_unit_test(ext4),
        cmocka_unit_test(btrfs),
        cmocka_unit_test(swap),
        cmocka_unit_test(blank_targets_of_any_size_hold_nothing),
        cmocka_unit_test(one_stray_byte_at_either_end_is_data),
        cmocka_unit_test(an_unreadable_target_is_not_called_blank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
