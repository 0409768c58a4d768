#!/usr/bin/env bats
load helpers

# 400 IOPS on a credit of 800 requests that refills at 100 a second, and so lasts for 2.67 s.
setup_file() {
    local drive=if=none,id=burst,format=raw,file=null-co://,file.size=268435456
    drive+=,throttling.iops-total=100,throttling.iops-total-max=400,throttling.iops-total-max-length=2
    LAB_QEMU_ARGS="-drive $drive -device scsi-hd,bus=virtio.0,scsi-id=0,lun=9,drive=burst" boot_lab
}

# shellcheck disable=SC2016 # a variable of jq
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

@test "a writer runs beside the reads, and neither is taken for other traffic" {
    recorded writes
    exits 0
    holds '[.findings.points[] | select(.offered_write_bytes_per_s > 0)] | length == 12 and
        all(.write_bytes_per_s > 0)'
    holds '.findings.ceiling_iops <= 200'
    does_not_warn busy
}

@test "a flat disk gets no cliff" {
    only_when_full
    recorded flat
    holds "$NEAR"'.findings | .steady and .fell_after_ns == null and (.sustained.iops | near(100))'
}

# In M/D/1, p90 is three service times at a load of 0.53.
@test "the rate at a latency target is that of queueing theory, found in under two minutes" {
    only_when_full
    recorded curve
    exits 0
    holds '.findings | (1e9 / .ceiling_iops) as $service | (.within_latency_iops / .ceiling_iops) as $load |
        (30e6 / $service - 1) as $wait |
        ((1 - $load) * (($load * $wait | exp) - $load * ($wait - 1) * ($load * ($wait - 1) | exp))) as $share |
        $share > 0.87 and $share < 0.93'
    holds '[.measurements[].elapsed_ns] | add < 115e9'
}
