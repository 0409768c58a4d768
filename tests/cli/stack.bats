#!/usr/bin/env bats
# list, info and zones, on files and on what sysfs says: no disk is opened.
load helpers

@test "info names the filesystem and device that findmnt names" {
    strata info . --json
    exits 0
    holds ".targets[0].stack[0] | .kind == \"filesystem\" and .depth == 0 and
           .name == \"$(findmnt -no FSTYPE -T . | tail -1)\" and
           .mount_point == \"$(findmnt -no TARGET -T . | tail -1)\""
    local device
    device=/sys/dev/block/$(stat -c %Hd:%Ld .)
    [ ! -e "$device" ] || holds ".targets[0].stack[1].name == \"$(basename "$(realpath "$device")")\""
    holds '.host | .kernel != null and .memory_bytes > 0'
}

@test "info leaves a directory as it was, and fits the screen" {
    mkdir empty
    strata info empty
    exits 0
    says Stack
    fits_80_columns
    rmdir empty
}

@test "info refuses what is missing or no storage, and knows /dev/zero has no stack" {
    strata info missing
    exits 2
    mkfifo pipe
    strata info pipe
    exits 2
    strata info /dev/zero --json
    holds '.status == "ok" and .targets[0].stack == []'
}

@test "list gives the sizes that sysfs does, and takes no operand" {
    strata list --json
    exits 0
    for disk in /sys/block/[hsvx]*d[a-z]; do
        [ ! -e "$disk" ] || holds "any(.findings.disks[]; .path == \"/dev/${disk##*/}\" and
                                       (.size_bytes // 0) == $(<"$disk/size") * 512)"
    done
    strata list
    exits 0
    fits_80_columns
    strata list .
    exits 2
}

@test "zones reads a file from end to end, and changes nothing" {
    make_file data 16
    sha1sum data >sum
    strata zones data --json --zones 4 --seeks 16 --log log.csv
    exits 0
    holds '.findings | (.zones | length) == 4 and .zones[0].offset == 0 and (.seeks | length) >= 4'
    holds '[.measurements[].name] | length == (unique | length)'
    holds ".measurements[0].ios == $(grep -c ,read, log.csv)"
    awk -F, '$4 + $5 == 16777216 { found = 1 } END { exit !found }' log.csv
    sha1sum -c sum
}

@test "zones draws no conclusion from the page cache" {
    make_memory_file 8
    strata zones "$IN_MEMORY" --backend readwrite --seeks 16 --zones 2 --json
    warns cached
    holds '.findings.media == "inconclusive"'
    strata zones . --size 8M --seeks 16
    exits 0
    says "Transfer rate by position"
    fits_80_columns
}

@test "zones refuses bad input at once" {
    make_file small 1
    strata zones small
    exits 2
    says "at least 4 MiB"
    truncate -s 8M data
    for option in --zones=1 --zones=9999 --seeks=3 --record=1000 --record=1G --record=4M --record=4K,8K --backend=all; do
        strata zones data "$option"
        exits 2
    done
}
