#!/usr/bin/env bats
load helpers

CONTROLLERS=(IDE SATA SCSI SAS MEGARAID NVME DISK4KN)

setup_file() {
    cc -o "$BATS_FILE_TMPDIR/forbid" "$BATS_TEST_DIRNAME/forbid.c"
    boot_lab --with dd --with setpriv --with "$BATS_FILE_TMPDIR/forbid"
}

# refused NAME CODE [REGEX]
refused() {
    recorded "$1"
    fails_with 3 "$2"
    says "${3:-Nothing was written}"
    [ -e "$RECORDS/$1.unchanged" ]
}

@test "bytes equal the kernel's counters on every controller and backend" {
    for name in "${CONTROLLERS[@]}"; do
        recorded "$name"
        exits 0
        holds '(.measurements | length) == 6 and all(.measurements[];
            .bytes == 163840 and .device.read_bytes + .device.write_bytes == .bytes)'
        does_not_warn cached
        # A blank disk that takes discards also has 32 blocks read beforehand, in the look for data.
        # One more wakes a disk of which the kernel cannot tell whether it spins.
        waking=0
        if on_kernel 5.10 && [ "$name" != NVME ]; then waking=1; fi
        sampled=$(jq --argjson waking $waking '.targets[0].logical_block_bytes / 512 *
                      ($waking + if any(.warnings[]; .message | test("32 places")) then 32 else 0 end)' out)
        awk -v sampled="$sampled" 'NR == 1 {r = $1; w = $2}
            NR == 2 {ok = $1 - r == 960 + sampled && $2 - w == 960} END {exit !ok}' "$RECORDS/$name.sectors"
    done
}

@test "a signature and swap are refused on every controller" {
    for name in "${CONTROLLERS[@]}"; do
        refused "$name-signature" signature swap
        refused "$name-swap" in-use 'active swap'
    done
}

@test "a sweep on 4K sectors skips the smaller records and names the sector" {
    recorded sweep-4kn
    exits 0
    holds '[.measurements[].record_bytes] == [4096, 8192, 16384]'
    says '4096-byte sectors'
}

@test "caches, holes and neighbours are flagged" {
    for name in buffered loop journal; do
        recorded $name
        warns cached
    done
    recorded loop
    warns sparse
    holds '.targets[0].driver == "vnode"'
    recorded busy
    warns busy
}

@test "the survey of a 10 ms disk takes under 30 s" {
    only_when_full
    recorded survey
    exits 0
    fits_80_columns
    says 'real.0m [12]?[0-9]\.'
}

@test "consent and signatures are asked for" {
    refused consent consent
    refused table signature 'partition table'
    refused stopped-array signature linux_raid_member
}

@test "a mounted disk is refused by every name, but its sibling partition is not" {
    for name in mounted mounted-partition symlink alias; do
        refused $name in-use 'is mounted on /mnt'
    done
    recorded sibling
    exits 0
    [ ! -e "$RECORDS/sibling.unchanged" ]
}

@test "members of dm and md are refused" {
    refused dm-member in-use 'member of dm-'
    refused md-member in-use 'member of md'
}

@test "what is behind a loop device is refused, and so is a second way to it" {
    for name in behind-loop disk-behind-loop backing-file second-loop deleted-name; do
        refused $name in-use 'behind the loop device'
    done
    refused loop-over-mounted in-use 'is mounted on'
}

@test "a check that cannot be made is a refusal" {
    refused no-sysfs in-use 'cannot tell'
    refused unreadable signature 'cannot tell'
}

@test "no output goes to a disk" {
    refused output-disk output
    for name in output-sg output-redirected output-backing; do
        recorded $name
        exits 3
    done
}

@test "the claim keeps mounts out for the whole run, and ends with it" {
    recorded claim-held
    says busy
    recorded claim-ended
    exits 0
}

@test "a full filesystem and a bad sector are each one clear error" {
    for name in no-space fills-up; do
        recorded $name
        fails_with 1 no-space
        holds '(.errors | length) == 1'
    done
    recorded bad
    fails_with 1 io
    holds '.errors[0].offset == 2097152 and .measurements[0].ios == 2'
}

@test "a blocked backend names its limit and prints no figure; auto falls back" {
    recorded aio-pool
    fails_with 4 limit
    says aio-max-nr
    holds '.measurements == []'
    recorded forbidden
    fails_with 4 backend
    recorded fallback
    warns fallback
    holds '.measurements[0].backend == "libaio"'
    recorded no-memlock
    holds '.measurements[0] | .backend == "io_uring" and .ios == 9'
}

@test "a hang is reported with its offset, and strata ends while the disk still hangs" {
    for backend in direct libaio io_uring; do
        recorded hang-$backend
        fails_with 1 hang
        holds '.errors[0].offset == 1048576'
    done
    recorded hang-interrupt
    exits 130
    holds '.status == "interrupted"'
}

@test "a disk that goes offline gives one error and the partial result" {
    recorded offline
    fails_with 1 vanished
    holds '(.errors | length) == 1 and .measurements[0].ios > 0'
}
