#!/usr/bin/env bats
load accept

setup_file() {
    only_when_full
    cc -O2 -o "$BATS_FILE_TMPDIR/reset_device" "$BATS_TEST_DIRNAME/reset_device.c"
    boot_lab --clock virtual --with "$BATS_FILE_TMPDIR/reset_device" --file "$BATS_TEST_DIRNAME/accept.library"
}

@test "each fault of the matrix is on a shelf" {
    while read -r fault; do
        grep -Eq "^(shelve|scsi_fault) $fault " "$BATS_TEST_DIRNAME"/accept_{shelf,arrays,stalls}.guest
    done < <(sed -n 's/^plant_\([a-z0-9_]*\).*/\1/p' "$BATS_TEST_DIRNAME/plants.library")
}

@test "each faulty disk gets its own decision" {
    needs_scsi_debug
    # The newest scsi_debug forgets what it had queued, so there a timeout comes first.
    if on_kernel newest; then also='1 timeout and '; else also='^'; fi
    decided disks reset 'look at this' "${also}1 reset"
    decided disks aliased_luns reject 'one medium with aliased_luns2'
    decided disks aliased_luns2 reject 'one medium with aliased_luns'
    decided disks slow_disk 'look at this' 'as long as on its like'
    decided disks dropped_writes reject '2 MiB blank'
    decided disks misplaced_writes reject misplaced
    decided disks bad_sector reject '^4 KiB unreadable'
    decided timeouts timeouts 'look at this' "$(if counts_timeouts; then echo timeouts; else echo stalls; fi)"
    decided aborts aborts 'look at this' retried
    decided recovered_errors recovered_errors 'look at this' 'sense data'
}

@test "their sound neighbours are accepted, also one that another program reads" {
    needs_scsi_debug
    for name in sound1 sound2 foreign_load; do decided disks $name accept ''; done
    for fault in timeouts aborts recovered_errors; do decided $fault beside_$fault accept ''; done
}
