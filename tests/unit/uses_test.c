/* Users of a disk, and caches under it, that the lab cannot offer. */
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/os.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define SDAB "sys/devices/host0/block/sdab"

static struct error error;

static int set_up(void **state)
{
    tree_make(state);
    tree_put(".", "image=data;other=data;proc/swaps=Filename;proc/self/mountinfo=");
    tree_put(SDAB, "dev=65:176;size=2048");
    tree_put(SDAB "/sdab1", "dev=65:177;partition=1;start=64;size=512");
    tree_put(SDAB "/sdab2", "dev=65:178;partition=2;start=1024;size=512");
    tree_put("sys", "block/sdab>" SDAB ";dev/block/65:176>" SDAB ";class/block/sdab>" SDAB);
    tree_put("sys", "dev/block/65:177>" SDAB "/sdab1;class/block/sdab1>" SDAB "/sdab1");
    tree_put("sys", "dev/block/65:178>" SDAB "/sdab2;class/block/sdab2>" SDAB "/sdab2");
    return 0;
}

/* This asks the kernel's tables, as the guard does, and opens no node. */
static bool disk_is_free(uint32_t minor_number)
{
    const struct stat identity = {.st_mode = S_IFBLK, .st_rdev = makedev(65, minor_number)};
    return os_check_file_unused(tree_path("dev", "disk"), &identity, &error);
}

static bool file_is_free(const char *name)
{
    struct stat identity;
    assert_int_equal(stat(tree_path(".", name), &identity), 0);
    return os_check_file_unused(name, &identity, &error);
}

static void assert_refused(bool granted, const char *words)
{
    assert_false(granted);
    assert_string_equal(error.code, "in-use");
    if (!strstr(error.message, words))
        fail_msg("%s", error.message);
}

TEST(a_xen_guests_partition_is_in_use_and_so_is_its_disk)
{
    tree_put("sys/bus/xen-backend/devices/vbd-4-768", "physical_device=0:0");
    assert_true(disk_is_free(176));
    tree_put("sys/bus/xen-backend/devices/vbd-3-51712", "physical_device=41:b1");
    assert_refused(disk_is_free(177), "exported to a Xen guest, as vbd-3-51712");
    assert_refused(disk_is_free(176), "exported to a Xen guest");
    assert_true(disk_is_free(178));
}

TEST(what_rnbd_exports_is_in_use)
{
    tree_put("sys/class/rnbd-server/ctl/devices/sdab2", "block_dev>" SDAB);
    assert_refused(disk_is_free(178), "exported over RDMA by rnbd");
    assert_refused(disk_is_free(176), "rnbd");
    assert_true(disk_is_free(177));
}

static void check_gadget(const char *unit, const char *words)
{
    char image[PATH_MAX];
    tree_put(unit, "file=");
    assert_true(file_is_free("image"));
    assert_non_null(realpath(tree_path(".", "image"), image));
    tree_put_bytes(unit, "file", image, strlen(image));
    assert_refused(file_is_free("image"), words);
    assert_true(file_is_free("other"));
    tree_put(unit, "file=");
}

TEST(what_a_usb_gadget_exports_is_in_use)
{
    check_gadget("sys/kernel/config/usb_gadget/g1/functions/mass_storage.usb0/lun.0",
                 "exported by a USB gadget, as lun.0 of mass_storage.usb0");
    check_gadget("sys/class/udc/fe980000.usb/device/gadget.0/lun1", "as lun1 of gadget.0");
}

static bool is_blamed_on_zfs(enum target_kind kind, const char *node, dev_t number)
{
    struct target *target = must_allocate(1, sizeof *target);
    *target = (struct target){.kind = kind, .device = must_allocate(1, sizeof(struct device))};
    target->device->identity = (struct stat){.st_mode = S_IFBLK, .st_rdev = number};
    target->device->scratch = target->read_only = (struct descriptors){-1, -1};
    text_format(target->device->node, sizeof target->device->node, "%s", node);
    target->path = must_copy(node);
    target->device->facts = json_object();
    os_locate(target);
    target_add_graph(target);
    const bool blamed = strstr(target->cache_reason, "the ARC");
    target_free(target);
    return blamed;
}

TEST(zfs_and_its_volumes_are_known_to_cache)
{
    char folder[PATH_MAX], line[2 * PATH_MAX];
    tree_put("sys/devices/virtual/block/zd16", "dev=230:16;size=2048");
    tree_put("sys/devices/virtual/block/dm-0",
             "dev=253:0;size=2048;slaves/zd16>sys/devices/virtual/block/zd16");
    tree_put("sys/dev/block",
             "230:16>sys/devices/virtual/block/zd16;253:0>sys/devices/virtual/block/dm-0");
    assert_true(is_blamed_on_zfs(TARGET_DISK, "", makedev(230, 16)));
    assert_true(is_blamed_on_zfs(TARGET_DISK, "", makedev(253, 0)));
    assert_false(is_blamed_on_zfs(TARGET_DISK, "", makedev(65, 176)));

    assert_non_null(realpath(tree_path("tank", "."), folder));
    text_format(line, sizeof line, "40 1 0:52 / %s rw - zfs tank rw,xattr\n", folder);
    tree_put_bytes("proc/self", "mountinfo", line, strlen(line));
    assert_true(is_blamed_on_zfs(TARGET_DIRECTORY, folder, 0));
}

int main(void)
{
#define WITH_TREE(test) cmocka_unit_test_setup_teardown(test, set_up, tree_remove)
    const struct CMUnitTest tests[] = {
        WITH_TREE(a_xen_guests_partition_is_in_use_and_so_is_its_disk),
        WITH_TREE(what_rnbd_exports_is_in_use),
        WITH_TREE(what_a_usb_gadget_exports_is_in_use),
        WITH_TREE(zfs_and_its_volumes_are_known_to_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
