#!/usr/bin/env bats
# list, info and zones on the lab's controllers, and on stacks built there.
load helpers

setup_file() { boot_lab; }

# holds, with $n.sata and the like as the nodes that the guest had.
holds_named() { holds "$1" --argjson n "$(<"$RECORDS/names.out")"; }
slowed_by() { holds "any(.targets[0].slowdowns[]; test(\"$1\"))"; }

@test "the controller's driver and PCI slot are named on every controller" {
    while read -r disk driver slot; do
        recorded "$disk"
        exits 0
        holds ".targets[0] | .controller_driver == \"$driver\" and (.model | test(\"^QEMU\")) and
               [.stack[].kind] == [\"disk\", \"driver\", \"pci\"] and .size_bytes == 268435456 and
               .stack[2].name == \"0000:00:$slot\""
    done <<END
SATA ahci 10.0
SCSI sym53c8xx 11.0
SAS mptsas 12.0
sg mptsas 12.0
MEGARAID megaraid_sas 13.0
VSCSI virtio_scsi 14.0
DISK4KN virtio_scsi 14.0
NVME nvme 15.0
NVME_CHAR nvme 15.0
END
}

@test "sectors, limits and links are those that QEMU was given" {
    recorded DISK4KN
    holds '.targets[0].stack[0].logical_block_bytes == 4096'
    recorded SATA
    holds '.targets[0].stack[0] | .link == "SATA" and .link_gbps == 1.5 and .queue_depth == 32 and
           .write_cache == "write back" and .firmware != null'
    holds ".targets[0].stack[0].max_hw_sectors_kb == $(<"$RECORDS/SATA.limit")"
    holds '.targets[0].slowdowns == []'
    recorded SAS
    holds '.targets[0].stack[0] | .link == "SAS" and .link_gbps == 3 and .link_errors == 0'
    holds '.targets[0].stack[1] | .controller == "QEMU MPT Fusion" and .controller_firmware != null'
    recorded SCSI
    holds '.targets[0].stack[0] | .link == "SPI" and .link_width_bits == 8'
    recorded NVME
    holds '.targets[0].stack[0].rotational == false'
    # On arm64 it is part of the root complex, and so has no link.
    holds ".targets[0].stack[2].link_gt_per_s == $([ "${LAB_ARCH:-}" = arm64 ] && echo null || echo 2.5)"
}

@test "an EIDE disk has its controller and its transfer mode" {
    needs_eide
    recorded IDE
    holds '.targets[0] | .controller_driver == "ata_piix" and .stack[2].name == "0000:00:01.1"'
    holds '.targets[0].stack | .[0].transfer_mode == "MWDMA2" and .[1].parameters["libata.dma"] == "7"'
}

@test "queueing that is off, and a misaligned partition, are pointed out" {
    recorded no-queueing
    slowed_by "Queueing is off"
    recorded misaligned
    slowed_by "misaligned"
    holds '.targets[0].controller_driver == "scsi_debug"'
    recorded aligned
    holds '.targets[0].slowdowns == []'
}

@test "a directory is traced through dm, md, loop and partition" {
    recorded stacked
    holds '[.targets[0].stack[] | "\(.depth) \(.kind)"] | .[:8] == ["0 filesystem", "1 dm", "2 md",
           "3 loop", "4 filesystem", "5 disk", "6 driver", "7 pci"] and
           (.[8:] | sort) == ["3 disk", "3 partition", "4 disk", "4 driver", "5 driver", "5 pci", "6 pci"]'
    holds '.targets[0].controller_driver | split("+") | sort == ["ahci", "loop", "mptsas"]'
    holds '.targets[0].stack[2] | .level == "raid5" and .members == 3 and .chunk_bytes == 65536'
    slowed_by "mounted with sync"
    recorded stacked-text
    says "raid5 of 3"
    fits_80_columns
}

@test "a measurement records the stack too" {
    recorded measured
    holds '.targets[0].stack[0].level == "raid5" and any(.targets[0].stack[]; .name == "mptsas")'
}

@test "a degraded or rebuilding array is pointed out" {
    recorded degraded
    slowed_by "is degraded"
    recorded rebuilding
    slowed_by "is rebuilding"
    holds '.targets[0].stack[0] | .sync_progress < 1 and (.summary | test("rebuilding, [0-9]+% done"))'
}

@test "volumes go by their users' names, and info says what it checked" {
    recorded lvm
    holds '.targets[0].stack | .[0].names == ["my-vg/snap"] and .[0].snapshot_of == "my-vg/db" and
           .[1].level == "raid1" and .[1].members == 2'
    holds '.targets[1].stack[0] | .serial == "LAB-ide" and .settings.nomerges == "0"'
    recorded lvm-text
    says 'snapshot of my-vg/db.*takes discards.*Checked and in order: .*the state of arrays'
    fits_80_columns
}

@test "list gives serial numbers and what a spare disk holds, and hides LVM's private volumes" {
    recorded lvm-list
    says 'kernel driver.*LAB-sata.*my-vg/snap.*not empty.*physical volume of the group old'
    never_says 'rimage|-cow|-real'
    fits_80_columns
}

@test "list tells who uses each disk" {
    recorded list
    # shellcheck disable=SC2016 # jq's variables
    holds_named '(.findings.disks | map({(.path): .}) | add) as $d |
        $d[$n.ide].users == [] and $d[$n.ide].driver == "ata" and
        $d[$n.sata].users == [{device: ($n.sata[5:] + "1"), use: "member of md0"}] and
        $d[$n.sas].controller_driver == "mptsas" and $d[$n.scsi].users[0].use == "swap" and
        $d[$n.nvme].users[0].use == "ext4 mounted on /mnt/nvme0n1" and
        $d["/dev/md0"].driver == "raid" and $d["/dev/md0"].users[0].use == "member of dm-0 (slow)" and
        $d["/dev/loop0"].driver == "vnode" and $d["/dev/loop1"] == null'
    recorded list-text
    says megaraid_sas
    fits_80_columns
}

@test "list and info need no root, and send the drive no command" {
    recorded list-as-nobody
    exits 0
    # Only root may ask device-mapper for a volume's type.
    local known='.findings | del(.disks[] | select(.path == "/dev/dm-0") | .type)'
    holds "($known) == $(jq -c "$known" "$RECORDS/list.out")"
    recorded info-as-nobody
    holds ".targets == $(jq -c .targets "$RECORDS/info-as-root.out")"
    grep -q 0x "$RECORDS/commands-before.out"
    cmp "$RECORDS/commands-before.out" "$RECORDS/commands-after.out"
}

@test "zones takes a slow disk for no spinning one, and its reads are those the kernel counted" {
    recorded zones-slow
    exits 0
    holds '.findings | .media != "spinning" and .rpm == null and all(.seeks[]; .access_ns >= 1e7)'
    holds '.measurements[0] | .bytes == .device.read_bytes'
}

@test "zones works through raw on 4K sectors, and reaches the very last sector" {
    recorded zones-raw
    exits 0
    holds '(.findings.zones | length) == 4 and .measurements[0].backend == "raw"'
    recorded zones-bad
    fails_with 1 io
    holds '.errors[0] | .offset + .length == 8388608'
}
