#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
    command -v fio >/dev/null || skip_file "fio is not installed"
    boot_lab --clock virtual --with fio
}

# agrees NAME: IOPS and mean latency are within 5% of fio's.
agrees() {
    recorded "$1"
    exits 0
    sed -n '/^{/,$p' "$RECORDS/$1.fio.out" >theirs
    holds 'def rate: .jobs[0] | .read.iops + .write.iops;
           def latency: .jobs[0] | (.read.lat_ns | .mean * .N) + (.write.lat_ns | .mean * .N);
           (rate / ($fio[0] | rate) - 1 | fabs) < 0.05 and
           (latency / (.jobs[0] | .read.total_ios + .write.total_ios) /
            ($fio[0] | latency / (.jobs[0] | .read.total_ios + .write.total_ios)) - 1 | fabs) < 0.05' \
        --slurpfile fio theirs
}

# counted NAME FIELD: by how much that field of the disk's stat file rose.
counted() { awk -v field="$2" 'NR == 1 {before = $field} END {print $field - before}' "$RECORDS/$1.stat"; }

@test "on a disk of planted latency, IOPS and latency agree with fio's" {
    agrees planted
}

@test "so they do with blocking jobs, and with a deep queue" {
    agrees planted-sync
    agrees planted-deep
}

@test "the kernel counts the flushes and trims that the job reports" {
    recorded counts
    holds '.jobs[0].sync.total_ios == 7 and .disk_util[0].write_sectors == 512'
    [ "$(counted counts 16)" = 8 ]
    recorded trims
    holds '.jobs[0] | .trim.io_bytes == 1048576 and .write.io_bytes == 1048576'
    [ "$(counted trims 14)" = 2048 ]
    recorded only-trims
    exits 0
    [ "$(counted only-trims 14)" = 512 ]
}

@test "the guard refuses a mounted disk whatever the job says, and a signature, and makes no node" {
    recorded mounted
    exits 3
    says 'mounted'
    recorded signature
    exits 3
    says 'ext4.*--force'
    recorded missing
    exits 2
    diff /dev/null "$RECORDS/missing.listed"
}

@test "directory= keeps a job off the disk that filename= names" {
    recorded sand
    exits 0
    holds '.strata.files | length == 1 and (.[0].path | startswith("/tmp/sand//dev/"))'
    [ "$(counted sand 5)" = 0 ]
}

@test "fill_device fills a filesystem, and a later job checks all of that" {
    recorded filled
    exits 0
    holds '.jobs | .[0].write.io_bytes > 4e6 and .[1].read.io_bytes == .[0].write.io_bytes'
    holds '.jobs[0].write.io_bytes == $saved[0].targets[0].size_bytes' --slurpfile saved "$RECORDS/filled.json"
}

@test "verify finds dropped writes, and a bad sector stops only the job that does not tolerate it" {
    recorded dropped
    exits 1
    holds '.jobs[0].error == 84'
    recorded bad
    exits 1
    holds '[.jobs[] | [.error, .read.total_ios, .total_err]] == [[5, 8, null], [5, 62, 2]]'
    says 'offset 32768'
}

@test "zonemode=zbd keeps to the write pointers and the limit on open zones" {
    recorded unzoned
    exits 4
    says 'add zonemode=zbd'
    recorded zoned
    exits 0
    holds '.jobs[0].write.io_bytes == 24 * 1048576 and .jobs[1].read.io_bytes == 8 * 1048576'
    recorded in-line
    holds '.jobs[0] | .error == 0 and .write.io_bytes == 8 * 1048576'
    recorded behind
    exits 4
}

@test "sg and io_uring_cmd write and check" {
    for name in sg nvme; do
        recorded $name
        if [ $name = nvme ] && on_kernel 5.10; then
            exits 4
            grep -q 'cannot queue commands' err
            continue
        fi
        exits 0
        holds '.jobs[0] | .write.total_ios == 64 and .read.total_ios == 64'
    done
}

@test "latency_target finds the depth of a disk that serves one request in 50 ms" {
    recorded target
    exits 0
    holds '.jobs[0].latency_depth | . >= 4 and . <= 7'
}

@test "polling, an array, and a disk that hangs" {
    if ! on_kernel 5.10; then # whose null_blk has no queues to poll
        recorded polled
        holds '.jobs[0] | .error == 0 and .read.total_ios == 256'
    fi
    recorded array
    holds '.jobs[0].read.io_bytes == 4194304 and (.disk_util | length) == 5'
    holds '.disk_util | .[0].aggr_write_ios == ([.[1:][].write_ios] | add / 4 | floor)'
    recorded hang
    exits 1
    holds '.jobs[0] | .error == 110 and .read.total_ios > 0'
    says 'raise --hang-timeout'
}

@test "a job may be named after its disk, and changes no scheduler" {
    recorded named
    holds '.jobs[0].read.io_kbytes == 65536'
    recorded scheduler
    exits 4
    grep -qF '[mq-deadline]' "$RECORDS/scheduler.after"
}

@test "a job's requests are its cgroup's, which goes afterwards unless it is to stay" {
    recorded passing
    exits 0
    grep -q '/kept/io.stat:.* rbytes=65536 ' "$RECORDS/cgroup.stat"
    run ! grep -q passing "$RECORDS/cgroup.stat"
}
