#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

# throttled LUN LIMIT RATE BURST_RATE SECONDS: a disk with a reserve of BURST_RATE * SECONDS.
throttled() {
    echo "-drive if=none,id=lun$1,format=raw,file=null-co://,file.size=268435456,$(
        printf 'throttling.%s' "$2=$3," "$2-max=$4," "$2-max-length=$5")" \
        "-device scsi-hd,bus=virtio.0,scsi-id=0,lun=$1,drive=lun$1"
}

# A credit of 800 requests lasts for 2.67 s, and a cache of 64 MiB for 5.33 s.
setup_file() {
    local credit cache
    credit=$(throttled 9 iops-total 100 400 2)
    cache=$(throttled 8 bps-write $((4 << 20)) $((16 << 20)) 4),rotation_rate=7200
    LAB_QEMU_ARGS="$credit $cache" boot_lab
}

NEAR='def near($expected): (. / $expected - 1 | fabs) < 0.1;'

@test "burst credit is found within a tenth in size and rate" {
    recorded burst
    exits 0
    holds "$NEAR"'.findings | .steady and (.sustained.iops | near(100)) and (.burst_bytes | near(800 * 4096))'
    # A busy host may not keep up with the burst, which then lasts longer.
    [ -z "${FULL:-}" ] || holds "$NEAR"'.findings | (.first.iops | near(400)) and (.fell_after_ns | near(2.67e9))'
    recorded burst-text
    says "fell after .* It sustains"
    fits_80_columns
}

@test "preconditioning discards once and writes twice, by the kernel's count" {
    recorded precondition-thin
    exits 0
    holds '.findings.precondition | .discarded_bytes == 2097152 and .written_bytes == 4194304'
    recorded precondition-plain
    exits 0
    warns skipped
    [ "$(awk 'NR % 2 {w = $1; d = $2; next} {printf "%d %d ", $1 - w, $2 - d}' "$RECORDS/precondition.sectors")" = \
        "8272 4096 8272 0 " ]
}

@test "a write cache that fills is found within a tenth in size and rate" {
    only_when_full
    recorded cache
    exits 0
    holds "$NEAR"'.findings | .steady and (.burst_bytes | near(64 * 1048576)) and
        (.first.bytes_per_s | near(16 * 1048576)) and (.sustained.bytes_per_s | near(4 * 1048576))'
}

@test "a flat disk gets no cliff" {
    only_when_full
    recorded flat
    holds "$NEAR"'.findings | .steady and .fell_after_ns == null and (.sustained.iops | near(100))'
}
