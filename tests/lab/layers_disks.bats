#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/layers.bash"

setup_file() {
    only_when_full
    export LAB_QEMU_ARGS="-blockdev null-co,node-name=slower,size=268435456,latency-ns=30000000,read-zeroes=on
        -device scsi-hd,bus=virtio.0,scsi-id=0,lun=7,drive=slower"
    LAB_QEMU_ARGS=${LAB_QEMU_ARGS//$'\n'/}
    boot_layers_lab --with mkfs.xfs --with mkfs.btrfs
}

# The map held in every extent, and every paired read gave the same bytes at these levels.
reads_through() {
    exits 0
    holds '.findings.map | .checked_extents == .extents and .extents > 0'
    holds "[.measurements[] | select(.name | startswith(\"random\")).level] | join(\" \") == \"$1\""
    holds 'all(.findings.workloads[]; .mismatches == 0 and .pairs > 0)'
}

@test "slow media" {
    recorded media-30
    blames random-read media
    measures random-read media 30
}

@test "less slow media, and a healthy filesystem on a drive with a rate limit" {
    recorded media-10
    blames random-read media
    recorded media-throttled
    blames random-read media
    blames sequential-read device
    says 'in the link or the media'
    blames write device
    does_not_warn slow-backend
}

@test "an EIDE controller in PIO: the mode is named, and the media are not blamed" {
    needs_eide
    recorded pio-layers
    of sequential-read '(.verdict == "device" or .verdict == "controller") and (.clue | test("is PIO4"))'
    recorded pio-compare
    holds '[.findings.differences[] | select(.what | test("transfer_mode|libata.dma")).other_value] == ["PIO4", "0"]'
}

@test "the map holds for xfs on dm-linear on a partition of a RAID5" {
    recorded map-xfs
    reads_through 'file volume volume disk passthrough'
}

@test "the map holds for each md layout, dm stripes, 4K sectors, a loop device and btrfs" {
    for name in raid0-c64 raid1 raid10-c64{,-pf2,-po2} raid4-c64 raid5-c64-pra raid6-c64 striped; do
        recorded "map-$name"
        reads_through 'file volume disk passthrough'
    done
    recorded map-loop
    reads_through 'file volume volume'
    for name in 4kn btrfs; do
        recorded "map-$name"
        reads_through 'file disk passthrough'
    done
}

@test "a map that the content belies is dropped" {
    recorded wrong-map
    exits 0
    # Since Linux 6.9 null_blk always has a queue, and so counters, which stand in.
    if on_kernel 5.10 6.1; then
        of random-read '.layers | length == 1 and .[0].kind == "flakey" and .[0].unsplit'
    else
        of random-read '.layers | map(.name) == ["volume", "device"] and .[0].kind == "flakey"'
    fi
    says 'not the ones that the map promises'
}
