#!/usr/bin/env bats
load helpers

setup_file() { boot_lab; }

# counted NAME: as `recorded`, and KERNEL is what the device's stat file gained meanwhile.
counted() {
    recorded "$1"
    exits 0
    KERNEL=$(awk 'NR == 1 { split($0, was) } NR == 2 {
        printf "{\"read_ios\": %d, \"read_bytes\": %d, \"write_ios\": %d, \"write_bytes\": %d, \"flushes\": %d}",
            $1 - was[1], ($3 - was[3]) * 512, $5 - was[5], ($7 - was[7]) * 512, $16 - was[16] }' \
        "$RECORDS/$1.counters")
}

# agrees KEY SLACK: the phases add up to the kernel's figure, less what setting up and cleaning cost.
agrees() {
    holds "(\$kernel.$1 - ([.measurements[].device.$1] | add)) as \$gap | \$gap >= 0 and \$gap <= $2" \
        --argjson kernel "$KERNEL" || { echo "kernel: $KERNEL" >&2; false; }
}

@test "files: by default ext4 batches its writes, and names stay cached" {
    counted plain
    holds '.findings | .synchronous == false and .writes_per_file < 0.2 and .metadata_cached'
    holds 'any(.measurements[0].flags[]; . == "cached") and .measurements[1].device.flushes > 0'
    holds '.measurements[1].device.write_bytes >= .findings.files * 4096'
    agrees write_bytes 131072
    agrees write_ios 30
}

@test "files: mounted sync, each file costs device writes, and the report names it" {
    counted sync
    holds '.findings | .synchronous and .writes_per_file >= 2 and .flushes_per_file >= 1'
    holds '.measurements[0].bound == "filesystem"'
    agrees write_bytes 262144
    agrees write_ios 40
    agrees flushes 12
    recorded sync-text
    says 'written synchronously.*sync mount option'
    fits_80_columns
}

@test "bonnie: every sequential phase reaches the device" {
    counted bonnie
    holds 'all(.measurements[0, 1, 2]; .device.write_bytes >= 2097152 and .device.flushes > 0)'
    holds 'all(.measurements[1, 3, 4]; .device.read_bytes == 2097152)'
    holds 'all(.measurements[:5][]; none(.flags[]; . == "cached"))'
    agrees read_bytes 65536
}

@test "postmark: flushed by default; --classic never reaches the device, and is flagged" {
    counted postmark
    holds '.measurements[0] | .device.write_bytes >= .write_bytes'
    holds '.measurements[1].device.read_ios > 0'
    counted classic
    warns cached
    holds 'all(.measurements[]; .flush_ns == null)'
    holds '([.measurements[].device.write_bytes] | add) < .findings.bytes_written / 2'
}

@test "postmark: locations on two devices are both counted" {
    recorded two-devices
    exits 0
    holds '(.targets | length) == 2 and .measurements[0].device.flushes >= 20'
}

@test "tree: cold from the device, warm from the cache, and no mount or device is entered" {
    counted tree
    holds '.findings | .bytes == 2097152 and .cached_fraction == 1 and .cold_cached_fraction == 0'
    holds '.findings | .not_regular == 1 and .unreadable_paths[0].path == "mounted"'
    holds '[.measurements[].device.read_bytes] == [2097152, 0]'
    agrees read_bytes 0
    agrees write_bytes 0
}

@test "iozone: a throttled disk is found to be the bound, at its rate" {
    recorded throttled
    holds 'all(.measurements[]; .bytes_per_s < 1258291)'
    [ -z "${FULL:-}" ] || holds 'all(.measurements[]; .bound == "device")' # needs a fast host
}

@test "a flush that outlasts the timeout is no hang while the device works" {
    only_when_full
    recorded long-flush
    exits 0
    holds '.measurements[0].flush_ns > 4e9'
}

@test "tree: a file that the device cannot give is named, and fails the run" {
    recorded unreadable
    fails_with 1 io
    holds 'any(.findings.unreadable_paths[]; .path == "file")'
}

@test "a full disk is one error, exit 1, and nothing is left" {
    for name in full-postmark full-files; do
        recorded $name
        fails_with 1 no-space
        holds '(.errors | length) == 1'
    done
    recorded full-left
    exits 0
    [ ! -s out ]
}

@test "a stalled device is reported as a hang" {
    recorded hang
    fails_with 1 hang
}

@test "a hang in mkdir names the directory that appears afterwards" {
    for workload in bonnie iozone files postmark; do
        recorded frozen-$workload
        fails_with 1 hang
        says "mkdir has had no answer"
        jq -r '.warnings[] | select(.code == "leftover").message' out >>named
    done
    diff <(grep -oE '/mnt/[^ ]*/strata-[0-9a-f]+' named | sort) <(sort "$RECORDS/frozen-left.out")
    [ "$(wc -l <named)" = 4 ]
}

@test "a disk that is lost fails every workload with exit 1, and so does a later run" {
    for workload in bonnie iozone files postmark tree before; do
        recorded lost-$workload
        exits 1
        holds '.errors[0].code | IN("vanished", "io")'
    done
    recorded lost-tree
    says "the disk has been removed"
}

@test "a filesystem that turns read-only has failed; one that was mounted so is unavailable" {
    for name in aborted aborted-before; do
        recorded $name
        fails_with 1 io
        # That kernel shuts ext4 down instead.
        if on_kernel 6.12; then says "Input/output error"; else says "turned read-only"; fi
    done
    recorded read-only
    fails_with 4 permission
}
