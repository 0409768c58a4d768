#!/usr/bin/env bats
# The long hunt for false answers: every backend and the main commands on every stack.
# shellcheck disable=SC2016 # jq has variables of its own
load helpers

# Beyond what a loaded host causes, only a slow backend may be warned of, and a cache that was
# really in the way: the page cache, or md's stripe cache, which holds much of so small a range.
cries_no_wolf() {
    holds '[.warnings[].code] - ["noisy", "cpu-bound", "depth", "shifted", "skipped", "cached",
                                 "slow-backend"] == []' &&
        holds 'all(.measurements[]; .backend == "readwrite" or (.flags | index("cached") | not) or
                   (.device.bottom != null and .device.bottom.read_bytes < 0.9 * .bytes))'
}

# The last measurement is auto's. Its interval must come within 20% of every other's.
auto_keeps_up() {
    holds '[.measurements[] | select(.backend != "readwrite" and none(.flags[]; . == "cached"))] as $all |
           all($all[]; $all[-1].iops * (1 + $all[-1].margin) >= 0.8 * .iops * (1 - (.margin // 0)))'
}

disagreement_is_told() {
    holds '([.measurements[] | select(.backend != "readwrite" and none(.flags[]; . == "cached")) | .iops] |
            min >= 0.8 * max) or
           any(.warnings[]; .code == "slow-backend") or (tostring | test("within the noise"))'
}

check_stacks() {
    only_when_full
    echo "$@" >stacks
    boot_lab --clock virtual --timeout 600 --file stacks --with mkfs.btrfs --with mkfs.xfs
    local stack name expected faults=0
    for stack in "$@"; do
        for name in "$RECORDS/$stack"-*.status; do
            name=$(basename "$name" .status)
            recorded "$name"
            expected=0
            [[ ! $name =~ ^degraded-(verify|scan|stress)$ ]] || expected=1
            { exits $expected && cries_no_wolf; } || { echo "in $name"; faults=$((faults + 1)); }
            [[ $name =~ -(seq|seek|write)$ ]] || continue
            { auto_keeps_up && disagreement_is_told; } || { echo "in $name"; faults=$((faults + 1)); }
        done
    done
    [ "$faults" -eq 0 ]
}

@test "md without parity" { check_stacks raid0 raid1 raid10; }
@test "md with parity" { check_stacks raid4 raid5 raid6; }
@test "degraded, uncounted and dm's RAID5" { check_stacks degraded uncounted dmraid; }
@test "dm that maps" { check_stacks linear striped mirror; }
@test "dm that works on requests" { check_stacks delay crypt; }
@test "multipath" { check_stacks multipath; }
@test "dm that copies" { check_stacks thin snapshot origin; }
@test "filesystems" { check_stacks ext4 xfs btrfs overlay; }
