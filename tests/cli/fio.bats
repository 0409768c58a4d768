#!/usr/bin/env bats
# strata fio by itself. fio_peer.bats holds it against the real fio.
# shellcheck disable=SC2016 # job files have variables of their own
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

job() { strata fio --name=j "$@"; }
as_fio() {
    ln -sf "$STRATA" fio
    STRATA=./fio strata "$@"
}
only_files() { [ "$(find . -type f ! -name out ! -name err -printf '%P\n' | sort | xargs)" = "$*" ]; }

@test "a job file gives strata's report, which saves, draws and compares like any other" {
    strata fio "$ROOT/tests/fixtures/fio-mixed.fio" -o a.json --html a.html
    exits 0
    fits_80_columns
    says 'mix read .* mix write .* checked write'
    says "checked read back 256 KiB through the page cache, all of it intact \(by strata's stamp"
    grep -q checked a.html
    strata fio "$ROOT/tests/fixtures/fio-mixed.fio" --json
    holds '[.measurements[] | [.name, .threads, .group]] == [["mix", 2, 0], ["checked", 1, 1]]'
    holds '.measurements[1].by_op.write.bytes == 262144'
    cp out b.json
    strata compare a.json b.json --json
    holds 'any(.findings.comparisons[]; .workload | test("mix"))'
}

@test "all that is unsupported is refused at once, with file and line, before any I/O" {
    printf '[a]\nsize=1m\nflow=1\nexec_prerun=touch ran\n\n[b]\nioengine=mmap\nblocksiez=4k\nbs=1.5k\n' >j.fio
    strata fio j.fio --nice=3 --client=host --output-format=json
    exits 2
    [ ! -s out ]
    says 'j.fio:3: flow=1: strata does not support'
    says 'j.fio:4: exec_prerun=touch ran: a job runs no commands'
    says 'j.fio:7: ioengine=mmap: that is not supported'
    says 'j.fio:7.* j.fio:8: blocksiez=4k: .* mean blocksize\? .* j.fio:9: bs=1.5k: it takes a whole number'
    says 'client is not supported'
    says 'command line: nice=3'
    only_files j.fio
    strata fio j.fio --section=a --json
    fails_with 2 unsupported
    holds '.errors | length == 2'
}

@test "a file as people save it reads like the clean one" {
    printf '[global]\nsize=64k\nrw=randwrite\n[a b]\nbs=8k\nnorandommap\n' >clean.fio
    strata fio clean.fio --dry-run
    exits 0
    mv out expected
    printf '\xef\xbb\xbf# x\r\n[Global] ; all\r\n\tSize\t= 64K # each\r\n\r\nreadwrite =RandWrite\r\n [ a b ]\r\nblocksize= 8KB \r\nnorandomm' >typed.fio
    strata fio typed.fio --dry-run
    cmp out expected
    strata fio - --dry-run <typed.fio
    cmp out expected
}

@test "includes, variables, keywords and several files" {
    mkdir jobs
    echo 'bs=${BLOCK}' >jobs/inner.fio
    printf 'ioengine=null\ninclude inner.fio\n' >jobs/common.fio
    printf '[global]\ninclude common.fio\n[a]\nsize=4*$pagesize\n' >jobs/a.fio
    printf '[b]\nioengine=null\nsize=(2^16)\n' >b.fio
    BLOCK=1k strata fio jobs/a.fio b.fio --output-format=json
    holds '[.jobs[] | [.groupid, .read.total_ios]] == [[0, $page / 256], [1, 16]]' --argjson page "$(getconf PAGESIZE)"
}

@test "as in fio, filenames add up, and directory= stands before the relative ones that follow" {
    mkdir d
    printf '[global1]\nfilename=a:%s/b\ndirectory=d\n[j]\nfilename=c\nsize=16k\nrwmixread=5%%\n' "$PWD" >j.fio
    strata fio --filename=e j.fio --dry-run
    says 'would read e and d/a and /.*/b and d/c, in bytes 0 to 4095'
    strata fio --filename=e j.fio
    only_files b d/a d/c e j.fio
}

@test "what is past a limit is refused, naming it" {
    echo 'include self.fio' >self.fio
    printf '[a]\ninclude self.fio\n' >deep.fio
    seq -f '[j%g]' 5000 >many.fio
    yes '; filler' | head -c 1100000 >large.fio
    printf '[a]\ndescription=%09000d\n' 0 >long.fio
    printf '[a]\nsize=1m\nnumjobs=4000\nnrfiles=10000\n' >files.fio
    for each in deep:8 many:4,096 large:1 long:8,192 files:100,000; do
        strata fio "${each%:*}.fio" --json
        fails_with 2 limit
        says "limit of ${each#*:}"
    done
}

@test "the guard: a signature needs --force, in use is final, and nothing is made under /dev" {
    truncate -s 8M image
    PATH=$PATH:/sbin:/usr/sbin mkswap -q image
    before=$(cksum <image)
    for options in --rw=write --size=9m --unlink=1; do
        job --filename=image "$options" --name=other --size=4k --json
        fails_with 3 signature
    done
    flock image "$STRATA" fio --name=j --filename=image --rw=write --force --allow_mounted_write=1 \
        --json >out || status=$?
    fails_with 3 in-use
    job --filename=image --rw=write --force --readonly --json
    fails_with 3 consent
    for option in --output=image --html=image; do
        job --filename=image "$option"
        exits 3
    done
    ln -s image l_bw.1.log
    job --filename=image --write_bw_log=l
    exits 3
    [ "$(cksum <image)" = "$before" ]
    ln -s /dev devices
    for path in /dev/strata-no-such-disk devices/strata-no/such; do
        job --filename=$path --size=4k --rw=write --dry-run --json
        fails_with 2 path
    done
    only_files image
    job --filename=image --rw=write --force
    exits 0
}

@test "a file that is too short keeps its bytes, and a write keeps to its range" {
    make_file data 1
    cp data old
    job --filename=data --size=2m
    exits 0
    [ "$(stat -c %s data)" = 2097152 ]
    cmp -n 1M data old
    job --filename=data --rw=write --offset=4k --size=10k --io_size=1m
    cmp -n 4K data old
    cmp -i 14K -n 900K data old
    run ! cmp -s -n 8K data old
    job --size=64k --rw=write --fallocate=none --io_size=8k --name=r --stonewall --filename=j.0.0 --size=64k
    exits 0
}

@test "--dry-run says what would be read and written, and does none of it" {
    job --size=1m --rw=randwrite --numjobs=2 --unlink=1 --name=r --stonewall --size=2m --runtime=5 --dry-run
    exits 0
    says 'create j.0.0, of 1 MiB, and DELETE it'
    says 'Job j, in 2 copies, would WRITE j.0.0 and 1 more file, in bytes 0 to 1048575: random'
    says 'Then job r would read r.0.0.* stops after 2 MiB or 5 s'
    only_files
}

@test "under the name fio it is fio to the programs that call it" {
    as_fio --version
    says '^fio-3[.0-9]*-strata'
    as_fio --name=setup --ioengine=libaio --rw=read --bs=64k --iodepth=64 --numjobs=2 --size=1M \
        --runtime=1 --gtod_reduce=1 --filename=test.fio --minimal
    exits 0
    as_fio --name=rand_rw_4k --rw=randrw --rwmixread=50 --bs=4k --iodepth=64 --numjobs=2 --size=1M \
        --runtime=30 --gtod_reduce=1 --filename=test.fio --group_reporting --minimal
    awk -F';' '/rand_rw_4k/ {exit !($7 > 0 && $8 > 0 && $48 > 0 && $49 > 0 && $6 + $47 == 2048)}' out
    [ "$(wc -l <out)" = 1 ]
    as_fio --output-format=json --create_only=1 --filename=mark --size=1m --zero_buffers=1 --name=prepare
    cmp -n 1M mark /dev/zero
    as_fio --output-format=json --randrepeat=0 --refill_buffers --end_fsync=1 --filename=mark \
        --name=m --size=1m --bs=4k --runtime=5 --rw=write --invalidate=0 --loops=2
    holds '.jobs[0].write | .bw > 0 and .iops > 0 and .clat_ns.mean > 0'
    as_fio --directory . --name=m --filename=mark --invalidate=0 --output-format json
    holds 'any(.strata.warnings[]; .code == "cached")'
    [ ! -s err ]
    as_fio --name=m --filename=mark --output=report
    [ ! -s out ]
    grep -q '^  read: IOPS=.*(1024KiB/' report
}

@test "what kubestr and bench-fio read: samples under gtod_reduce, the options as typed, the logs" {
    printf '%s\n' '[global]' gtod_reduce=1 '[job1]' name=read_iops readwrite=randread size=64k time_based \
        runtime=250ms iopsavgtime=100 rate_iops=1000 write_lat_log=l write_iops_log=l >k.fio
    as_fio --directory . k.fio --output-format=json
    holds '."global options" == {directory: ".", gtod_reduce: "1"}'
    holds '.jobs[0] | ."job options".rw == "randread" and .jobname == "read_iops" and .read.iops_samples > 0'
    only_files job1.0.0 k.fio l_iops.1.log
    as_fio --name=j --size=8k --slat_percentiles=1 --write_lat_log=m --disable_lat=1 --output-format=json
    holds '.jobs[0].read.slat_ns.percentile["99.000000"] == 0 and any(.strata.warnings[]; .code == "skipped")'
    [ "$(wc -l <m_clat.1.log)" = 2 ]
}

@test "a job's name stays text in every form" {
    strata fio --name=$'a;"b"\e[2J\n<c>' --ioengine=null --size=8k --output-format=terse,normal
    exits 0
    run ! grep -q $'\e' out
    [ "$(grep '^3;' out | cut -d';' -f6)" = 8 ]
    strata fio --name=$'a;"b"\n' --ioengine=null --size=8k --output-format=json
    holds '.jobs[0].jobname == "a;\"b\"\n"'
}

@test "verify finds a changed byte, also in a later run, and lets the other jobs finish" {
    job --filename=data --size=256k --rw=randwrite --bsrange=4k-16k --verify=md5 --do_verify=0
    job --filename=data --verify=sha1 --bs=64k
    exits 0
    printf 'x' | dd of=data bs=1 seek=70000 conv=notrunc status=none
    printf 'y' | dd of=data bs=1 seek=200000 conv=notrunc status=none
    job --filename=data --verify=md5 --name=other --size=64k --output-format=json
    exits 1
    holds '[.jobs[] | [.error, .read.total_ios]] == [[84, 18], [0, 16]]'
    says 'data fails verify at offset 69632: it is corrupt'
    job --filename=data --verify=md5 --continue_on_error=verify --output-format=json
    holds '.jobs[0] | .total_err == 2 and .read.total_ios == 64'
    make_file foreign 1
    job --filename=foreign --verify=crc32c
    exits 1
    says 'not what fio wrote'
    job --size=64k --rw=write --verify=md5 --time_based --runtime=20ms
    says 'NOT verified'
}

@test "with a queued engine, a time_based job reads back each pass" {
    job --size=64k --rw=randwrite --verify=md5 --time_based --runtime=300ms --ioengine=libaio \
        --iodepth=4 --output-format=json
    exits 0
    holds '.jobs[0] | .write.total_ios - .read.total_ios <= 16'
}

@test "what is written is what the buffer options ask for" {
    written() { job --filename=data --size=1m --rw=write --bs=16k "$@" && exits 0; }
    packed() { echo $(($(gzip -c data | wc -c) * 100 / 1048576)); }
    distinct() { split -b "$1" --filter=cksum data | sort -u | wc -l; }
    written --buffer_pattern='0xdead"ab"'
    [ "$(od -An -tx1 -j16384 -N6 data)" = ' de ad 61 62 de ad' ]
    written --refill_buffers
    (($(packed) >= 99))
    written --buffer_compress_percentage=70
    (($(packed) >= 29 && $(packed) <= 35))
    written
    (($(distinct 16k) == 64))
    written --scramble_buffers=0
    (($(distinct 16k) == 1))
    written --dedupe_percentage=50
    (($(distinct 16k) > 20 && $(distinct 16k) < 44))
}

@test "rates, think time, delays, wait_for and exitall order the jobs" {
    strata fio --ioengine=null --size=1g --output-format=json --exitall \
        --name=mix --rw=rw --rate_iops=100,200 --runtime=5 \
        --name=think --thinktime=20ms --number_ios=10 \
        --name=first --new_group --exitall=0 --rate=400k --io_size=44k --startdelay=50ms \
        --name=second --exitall=0 --wait_for=first --io_size=4k --ramp_time=0
    exits 0
    holds '.jobs[0] | .job_runtime < 4000 and .read.iops < 112 and (.write.total_ios - 2 * .read.total_ios | fabs) <= 2'
    holds '.jobs[1].job_runtime >= 180 and .jobs[2].job_runtime >= 100'
    holds '.jobs[3].job_start - .jobs[2].job_start >= 99'
}

@test "ramp_time is left out, logs are averaged, and the status comes at intervals" {
    job --ioengine=null --size=1m --time_based --ramp_time=100ms --runtime=350ms --rate_iops=1000 \
        --log_avg_msec=100 --write_bw_log=l --write_lat_log --status-interval=150ms --minimal
    exits 0
    (($(wc -l <out) >= 2 && $(tail -n 1 out | cut -d';' -f6) <= 4 * 351))
    only_files j_clat.1.log j_lat.1.log j_slat.1.log l_bw.1.log
    [ "$(head -n 3 l_bw.1.log | cut -d, -f1,3- | xargs)" = '100, 0, 0, 0 200, 0, 0, 0 300, 0, 0, 0' ]
}

@test "a steady state ends a job, and a missed latency_target fails it" {
    job --ioengine=null --size=1m --time_based --runtime=60 --rate_iops=1000 --ss=iops:80% \
        --ss_dur=200ms --ss_interval=100ms --output-format=json
    holds '.jobs[0] | .steadystate.attained == 1 and .job_runtime < 30000'
    job --size=8m --bs=1m --rw=write --latency_target=1 --latency_window=1s
    exits 1
    says 'even at depth 1'
}

@test "sync, batch sizes and priorities reach the kernel" {
    command -v strace >/dev/null || skip "strace is not installed"
    make_file data 1
    ASAN_OPTIONS=detect_leaks=0 strace -f -o trace "$STRATA" fio --name=j --filename=data --rw=write \
        --sync=dsync --ioengine=libaio --iodepth=8 --iodepth_batch=2 --iodepth_batch_complete=4 \
        --size=64k --prioclass=2 --prio=6 --iomem_align=512 >out
    grep -q '"data", O_RDWR.*O_DSYNC' trace
    grep -q 'ioprio_set(.*6' trace
    [ "$(grep -o 'io_submit(0x[0-9a-f]*, [0-9]*' trace | cut -d' ' -f2 | sort -u)" = 2 ]
    [ "$(grep -o 'io_getevents(0x[0-9a-f]*, [0-9]*, [0-9]*' trace | cut -d' ' -f2- | sort -u)" = '4, 4' ]
}

@test "an interrupt leaves a report, and no file that only looks laid out" {
    timeout -s INT 0.3 "$STRATA" fio --name=j --size=64k --time_based --runtime=60 --unlink=1 \
        --output-format=json >out 2>err || :
    holds '.jobs[0].read.total_ios > 0'
    only_files
    (ulimit -f 512 && job --size=2m --fallocate=none && exits 1)
    only_files
}
