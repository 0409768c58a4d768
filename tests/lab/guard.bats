#!/usr/bin/env bats
# shellcheck disable=SC2016 # the variables in single quotes are jq's
load helpers

# Two disks with the name and serial number of a third, as behind cheap bridges; and for the long
# run, one namespace behind two controllers.
more_disks() {
    local null=driver=null-co,read-zeroes=on bridge=scsi-hd,bus=virtio.0,lun=0,wwn=0x5000000000000099
    echo "-blockdev $null,node-name=a,size=8388608 -device $bridge,scsi-id=1,drive=a,serial=0123"
    echo "-blockdev $null,node-name=b,size=16777216 -device $bridge,scsi-id=2,drive=b,serial=0123"
    echo "-blockdev $null,node-name=c,size=8388608 -device $bridge,scsi-id=3,drive=c,serial=4567"
    [ -z "${FULL:-}" ] || echo "-device nvme-subsys,id=shared,nqn=shared" \
        "-device nvme,addr=16,serial=TWO,subsys=shared,id=left" \
        "-device nvme,addr=17,serial=TWO,subsys=shared" \
        "-blockdev $null,node-name=d,size=8388608 -device nvme-ns,bus=left,drive=d,shared=on"
}

setup_file() {
    local programs=(--with "$BATS_FILE_TMPDIR/hold")
    cc -D_GNU_SOURCE -o "$BATS_FILE_TMPDIR/hold" "$BATS_TEST_DIRNAME/hold.c"
    [ -z "${FULL:-}" ] || programs+=(--with mkfs.btrfs --with mkfs.xfs --with make-bcache)
    LAB_QEMU_ARGS=$(more_disks | xargs) boot_lab "${programs[@]}"
}

# refused NAME REGEX [CODE]
refused() {
    recorded "$1"
    fails_with 3 "${3:-in-use}"
    says "$2"
    [ -e "$RECORDS/$1.unchanged" ]
}

written() {
    recorded "$1"
    exits 0
    [ ! -e "$RECORDS/$1.unchanged" ]
}

node() { jq -r ".$1" "$RECORDS/names.json"; }

@test "the second path to a mounted disk is refused by every node, naming the first and its user" {
    for name in path-mounted path-sg path-partition; do
        refused $name "$(node first) is another path to the same disk, and $(node first)1 is mounted on /mnt"
    done
}

@test "an idle disk may be written by either path, and so may a free partition" {
    written path-idle
    written path-sibling
}

@test "the claim holds every path, against mounts and against another strata" {
    recorded path-claimed
    [ "$status" -ne 0 ]
    says busy
    refused another-strata 'open for writing by strata \(process [0-9]+\)'
}

@test "targets of one run that share sectors are named as that" {
    recorded path-both
    fails_with 3 in-use
    says "other target.* $(node first), which is on another path"
    recorded own-target
    fails_with 3 in-use
    says 'other target: it shares its sectors with /dev/sd'
}

@test "list and info show which nodes are one disk" {
    recorded list
    holds '.findings.disks[] | select(.path == $n[0].second) |
        .other_paths == [$n[0].first] and (.users[0].use | startswith("ext4 mounted"))' \
        --slurpfile n "$RECORDS/names.json"
    recorded list-text
    says 'several paths /dev/sd[a-z]+ is also /dev/sd'
    fits_80_columns
    recorded info
    holds '.targets[0] | .other_paths == [$first] and (.stack[0].summary | contains("same disk as"))' \
        --arg first "$(node first)"
}

@test "disks that share a name, but not their size or serial number, are not one" {
    written lookalike-size
    recorded lookalikes
    holds '[.findings.disks[] | select(.size_bytes <= 16777216 and .model == "QEMU HARDDISK")] |
        length == 3 and all(.other_paths == [])'
}

@test "a volume is in use if a process writes to what it is made of, but not for multipathd" {
    refused multipath-path-open 'open for writing by hold'
    written multipath-idle
}

@test "a process that has locked a disk, or has any node of it open for writing, is named" {
    refused locked-parent 'sd[a-z]+ is locked by hold \(process [0-9]+\)'
    refused open-partition 'sd[a-z]+1 is open for writing by hold \(process [0-9]+\)'
    refused open-twin "$(<"$RECORDS/twin") is open for writing by hold"
}

@test "readers, writers of a sibling partition and a moment's claim stop nothing" {
    written open-to-read
    written open-sibling
    written claimed-briefly
    recorded own-siblings
    exits 0
}

@test "exports are named" {
    refused nvmet 'exported over NVMe-oF, as namespace 7 of nqn.lab'
    written nvmet-disabled
    refused lio 'LIO, as the backstore shelf'
}

@test "a private volume, which libblkid skips, is blank only if it is blank" {
    refused private-ext4 'ext4' signature
    written private-blank
}

@test "a hibernation image is a signature" {
    only_when_full
    refused hibernated 'swsuspend' signature
}

@test "an external journal, and a filesystem that is mounted out of sight, are named" {
    only_when_full
    refused journal 'external journal of a mounted ext4'
    refused out-of-sight 'mounted out of sight'
}

@test "more processes: a lock, the sg node, a claim, and a lock from outside a container" {
    only_when_full
    refused locked 'locked by hold'
    refused open-sg '/dev/sg[0-9]+ is open for writing by hold'
    refused claimed 'claimed or locked, and held open by hold'
    recorded locked-unseen
    fails_with 3 in-use
    says 'locked by a program out of sight'
}

@test "a second btrfs device, an XFS log and both devices of bcache are named" {
    only_when_full
    refused btrfs 'member of the btrfs that is mounted on /mnt/btrfs'
    refused xfs-log 'the log of the xfs on /mnt/xfs'
    refused bcache-cache 'registered with bcache'
    refused bcache-backing 'member of bcache0'
    written bcache-volume
}

@test "a namespace behind two controllers is one disk" {
    only_when_full
    written nvme-idle
    refused nvme-path 'another path to the same disk.* open for writing by hold'
    refused nvme-path-ng 'another path to the same disk.* held open by hold'
}
