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
    says "checked.0.0: 256 KiB read back through the page cache, all of it intact \(by strata's stamp"
    grep -q checked a.html
    strata fio "$ROOT/tests/fixtures/fio-mixed.fio" --json
    holds '[.measurements[] | [.name, .threads, .group]] == [["mix", 2, 0], ["checked", 1, 1]]'
    holds '.measurements[1].by_op.write.bytes == 262144'
    cp out b.json
    strata compare a.json b.json --json
    holds 'any(.findings.comparisons[]; .workload | test("mix"))'
}

@test "all that is unsupported is refused at once, with file and line, before any I/O" {
    printf '[a]\nsize=1m\npre_read=1\nexec_prerun=touch ran\n\n[b]\nioengine=rbd\nblocksiez=4k\nbs=1.5k\n' >j.fio
    strata fio j.fio --rbdname=x --client=host --output-format=json
    exits 2
    [ ! -s out ]
    says 'j.fio:3: pre_read=1: strata does not support'
    says 'j.fio:4: exec_prerun=touch ran: a job runs no commands'
    says 'j.fio:7: ioengine=rbd: that is not supported'
    says 'j.fio:7.* j.fio:8: blocksiez=4k: .* mean blocksize\? .* j.fio:9: bs=1.5k: it takes a whole number'
    says 'client is not supported'
    says 'command line: rbdname=x: strata does not support'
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
    printf '\xef\xbb\xbf# x\r\n[Global] ; all\r\n\tSize\t= 64K # each\r\n\r\nreadwrite =RandWrite\r\n [a b]\r\nblocksize= 8KB \r\nnorandomm' >typed.fio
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

@test "as in fio, filenames add up, and directory= stands before all that follow" {
    mkdir d
    printf '[global1]\nfilename=a:/b\ndirectory=d\n[j]\nfilename=c\nsize=16k\nrwmixread=5%%\n' >j.fio
    strata fio --filename=e j.fio --dry-run
    says 'would read e and d/a and d//b and d/c, in bytes 0 to 4095'
    strata fio --filename=e j.fio
    only_files d/a d/b d/c e j.fio
}

@test "what is past a limit is refused, naming it" {
    echo 'include self.fio' >self.fio
    printf '[a]\ninclude self.fio\n' >deep.fio
    seq -f '[j%g]' 5000 >many.fio
    head -c 1100000 <(yes '; filler') >large.fio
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
        job --filename=image "$options" --destroy --name=other --size=4k --json
        fails_with 3 signature
    done
    status=0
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
    job --filename=data --size=2m --destroy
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

@test "a job that only reads lengthens or removes a user's file only with --destroy" {
    make_file mine 1
    cp mine old
    for options in --size=2m --unlink=1 '--size=2m --rw=randrw --rwmixread=100' '--size=2m --rw=write --create_only=1'; do
        # shellcheck disable=SC2086 # several words
        job --filename=mine $options --json
        fails_with 3 consent
    done
    cmp mine old
    job --filename=mine --unlink=1 --destroy
    exits 0
    cp old j.0.0
    job --size=2m --unlink=1
    exits 0
    : >empty
    job --filename=empty --size=8k --create_only=1
    exits 0
    only_files empty old
}

@test "a file that an earlier run laid out is the job's own, until something else changes it" {
    python3 -c 'import os; os.setxattr(".", "user.test", b"")' || skip "no extended attributes here, or no python3"
    job --filename=laid --size=8k
    job --filename=laid --size=8k --rw=write
    job --filename=laid --size=16k
    exits 0
    touch -d yesterday laid
    job --filename=laid --size=32k --json
    fails_with 3 consent
}

@test "a need for more descriptors than there may be is named before any file is made" {
    limited=(setpriv --bounding-set=-sys_resource) # or root would raise the limit
    "${limited[@]}" true 2>/dev/null || limited=()
    status=0
    (ulimit -n 1024 && exec "${limited[@]}" "$STRATA" fio --name=j --nrfiles=400 --size=2m --rw=write --json) \
        >out 2>err || status=$?
    fails_with 4 limit
    says 'need 2464 open files, and ulimit -n allows 1024'
    only_files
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
        --runtime=1h --gtod_reduce=1 --filename=test.fio --group_reporting --minimal
    awk -F';' '/rand_rw_4k/ {ok = $7 > 0 && $8 > 0 && $48 > 0 && $49 > 0 && $6 + $47 == 2048} END {exit !ok}' out
    [ "$(wc -l <out)" = 1 ]
    as_fio --output-format=json --create_only=1 --filename=mark --size=1m --zero_buffers=1 --name=prepare
    cmp -n 1M mark /dev/zero
    as_fio --output-format=json --randrepeat=0 --refill_buffers --end_fsync=1 --filename=mark \
        --name=m --size=1m --bs=4k --runtime=5 --rw=write --invalidate=0 --loops=2
    holds '.jobs[0].write | .bw > 0 and .iops > 0 and .clat_ns.mean > 0'
    as_fio --directory . --name=m --filename=mark --iodepth=2 --output-format json
    holds 'any(.strata.warnings[]; .code == "depth")'
    [ ! -s err ]
    as_fio --name=m --filename=mark --output=report
    [ ! -s out ]
    grep -q '^  read: IOPS=.*(1024KiB/' report
}

@test "what kubestr and bench-fio read: samples under gtod_reduce, the options as typed, the logs" {
    printf '%s\n' '[global]' gtod_reduce=1 '[job1]' name=read_iops readwrite=randread size=16k \
        iopsavgtime=5 thinktime=10ms write_lat_log=l write_iops_log=l >k.fio
    as_fio --directory . k.fio --output-format=json
    holds '."global options" == {directory: ".", gtod_reduce: "1"}'
    holds '.jobs[0] | ."job options".rw == "randread" and .jobname == "read_iops" and .read.iops_samples > 0'
    only_files job1.0.0 k.fio l_iops.1.log
    as_fio --name=j --size=8k --slat_percentiles=1 --write_lat_log=m --disable_lat=1 --output-format=json
    holds '.jobs[0].read | .slat_ns.N == 0 and .clat_ns.N == 2'
    [ "$(wc -l <m_clat.1.log)" = 2 ]
}

@test "a queued engine's latency is split into slat and clat, unless the job turns that off" {
    for engine in libaio io_uring posixaio; do
        has_backend $engine || continue
        job --size=256k --ioengine=$engine --iodepth=4 --slat_percentiles=1 --write_lat_log=l --output-format=json+
        holds '.jobs[0].read | .slat_ns.N == 64 and .slat_ns.min > 0 and (.slat_ns.bins | add) == 64 and
            (.slat_ns.mean + .clat_ns.mean - .lat_ns.mean | fabs) < 1'
        paste -d, l_{slat,clat,lat}.1.log | awk -F, '$2 > 0 && $2 + $7 == $12 {n++} END {exit n != 64}'
        job --size=256k --ioengine=$engine --iodepth=4 --gtod_reduce=1 --output-format=json
        holds '.jobs[0].read | .slat_ns.N == 0 and .total_ios == 64'
    done
}

@test "a request's slat is its own system call, and later calls count in its clat" {
    for engine in libaio io_uring; do
        has_backend $engine || continue
        job --size=16k --ioengine=$engine --iodepth=4 --iodepth_batch_submit=1 --output-format=json
        holds '.jobs[0].read | .slat_ns.N == 4 and .clat_ns.max >= 4 * .slat_ns.mean - .slat_ns.max - 1'
    done
}

@test "a job that only reads checks in spite of do_verify=0, and holes that it skips are no warning" {
    same=(--filename=data --size=256k --verify=crc32c)
    job "${same[@]}" --rw=randwrite --io_size=64k
    job "${same[@]}" --rw=randwrite --io_size=64k --verify_only
    exits 0
    never_says 'sparse|--destroy'
    job "${same[@]}" --rw=write --do_verify=0
    job "${same[@]}" --rw=read --do_verify=0
    says 'all of it intact'
    printf spoilt | dd of=data bs=1 seek=9000 conv=notrunc status=none
    job "${same[@]}" --rw=read --do_verify=0 --json
    fails_with 1 damage
}

@test "verify_pattern is written even where nothing checks it, and fio's header is no corruption" {
    for verify in 0 null; do
        job --filename="data$verify" --size=16k --rw=write --verify=$verify --verify_pattern='"a"'
        head -c 16K /dev/zero | tr '\0' a | cmp - "data$verify"
    done
    printf '\xca\xac' | dd of=data0 conv=notrunc status=none
    job --filename=data0 --rw=read --verify_pattern='"a"'
    says "holds fio's checksums"
}

@test "the kernel gets fio's hints for read-ahead" {
    command -v strace >/dev/null || skip "strace is not installed"
    make_file data 1
    for pair in rw=read:SEQUENTIAL rw=randread:RANDOM fadvise_hint=random:RANDOM fadvise_hint=0:; do
        ASAN_OPTIONS=detect_leaks=0 strace -f -o trace -P "$PWD/data" -e trace=/fadvise \
            "$STRATA" fio --name=j --filename=data --invalidate=0 "--${pair%:*}" >out 2>err
        [ "$(sed -n 's/.*FADV_\([A-Z]*\).*/\1/p' trace | tail -n 1)" = "${pair#*:}" ]
    done
}

@test "the null engine does all of its size, whatever file it names" {
    make_file data 1
    job --filename=data --ioengine=null --rw=write --size=4m --output-format=json
    holds '.jobs[0].write.io_kbytes == 4096'
}

@test "what blktests and xfstests ask before they trust it" {
    as_fio --parse-only --terse-version=4
    exits 0
    as_fio --cmdhelp=zonemode
    says zbd
    as_fio --cmdhelp=pre_read
    exits 2
    as_fio --enghelp
    [ "$(grep -cwE 'libaio|posixaio|mmap|splice|e4defrag' out)" = 4 ]
    printf '[global]\nsize=8k\n[a b]\nfilename=it'\''s\ndirect\n' >j.fio
    as_fio --warnings-fatal --showcmd j.fio
    exits 0
    eval "words=($(cat out))"
    # shellcheck disable=SC2154 # set by eval
    [ "$(printf '%s|' "${words[@]}")" = "fio|--name=global|--size=8k|--name=a b|--direct|--filename=it's|" ]
    as_fio --name=trims --ioengine=null --size=1t --rw=randtrim --bsrange=4k-4g --number_ios=200 --minimal --terse-version=4
    (($(cut -d';' -f88 out) > 200 * 1048576))
    as_fio --name=j --size=8k --iodepth=2 --unlink=1 --description=mine --minimal
    exits 0
    [ ! -s err ]
    [ "$(wc -l <out)" = 1 ]
    grep -q '^3;fio-3[^;]* warning (depth): [^;]*;j;0;0;.*;mine$' out
    echo pre_read=1 >>j.fio
    as_fio --warnings-fatal --showcmd j.fio
    exits 2
    only_files j.fio
}

@test "--output does not replace a job file, as when its own name is forgotten" {
    printf '\xef\xbb\xbf; mine\r\n\r\n[a] \r\nsize=8k\r\n' | tee a.fio b.fio >old
    strata fio --output a.fio b.fio
    exits 2
    says 'a.fio, which is a job file'
    cmp a.fio old
    for form in normal json json; do
        strata fio --name='[x]' --size=8k --output=report --output-format=$form
        exits 0
    done
}

@test "what fio takes where the meaning is plain" {
    make_file data 1
    job --filename=data --size=50%% --threads=1 --time_based=10 --ss=iops:50%% --ss_dur=3 --ss_ramp=100 --output-format=json
    holds '.jobs[0] | .read.io_kbytes == 512 and .steadystate.data.iops == [0, 0, 0]'
    job --filename=/dev/null --rw=write --size=64k --significant_figures=10 --output-format=normal
    says '[(]65536B/'
    job --ioengine=null --size=8k --rw=randtrim --readonly --json
    fails_with 3 consent
    job --size=64k --io_size=256k --rw=write --verify=md5 --do_verify=0 --output-format=json
    holds '.jobs[0].write.io_kbytes == 256'
}

@test "verify_only reads just what the same job wrote, and writes nothing" {
    for options in --rw=write:4k '--rw=randwrite --norandommap --bsrange=1k-9k' '--rw=randrw --bs=8k,4k' \
        '--rw=write --verify_pattern=%o --verify_pattern_interval=1000 --verify=pattern_hdr'; do
        rm -f data
        # shellcheck disable=SC2206 # several words
        same=(--filename=data --size=256k --verify=md5 --write_bw_log=l --log_offset $options --output-format=json)
        job "${same[@]}" --do_verify=0
        awk -F', ' '$3 == 1 {print $5, $4}' l_bw.1.log >written
        cp data old
        job "${same[@]}" --verify_only --readonly
        exits 0
        awk -F', ' '{print $5, $4}' l_bw.1.log | diff - written
        cmp data old
        printf 'wrong' | dd of=data bs=1 seek=$(($(tail -n 1 written | cut -d' ' -f1) + 700)) conv=notrunc status=none
        job "${same[@]}" --verify_only
        holds '.jobs[0].error == 84'
    done
}

@test "a pattern may come from a file, and a decimal end where 0x begins" {
    printf '\xef\xbb\xbf\0\r\n' >bytes
    job --filename=data --size=4k --rw=write --buffer_pattern="'bytes'120xab"
    [ "$(od -An -tx1 -N9 data)" = ' ef bb bf 00 0d 0a 0c ab ef' ]
    job --filename=data --size=4k --rw=write --buffer_pattern="'missing'"
    exits 2
    says 'missing is no file'
}

@test "ignore_error lets pass the errors that it lists, and no others" {
    command -v strace >/dev/null || skip "strace is not installed"
    make_file data 1
    for each in ,ENOSPC:EIO=0 ,28=0 ENOSPC,EIO=1; do
        status=0
        ASAN_OPTIONS=detect_leaks=0 strace -f -o trace -P "$PWD/data" -e inject=pwrite64:error=ENOSPC:when=3 "$STRATA" \
            fio --name=j --filename=data --rw=write --ignore_error="${each%=*}" --output-format=json >out 2>err || status=$?
        exits "${each#*=}"
        holds '.jobs[0] | .first_error == 28 and .write.total_ios == (if $failed == 1 then 2 else 255 end)' --argjson failed "${each#*=}"
    done
}

@test "mmap writes what psync reads, and a page that is gone is an error and no crash" {
    job --filename=data --size=256k --ioengine=mmap --rw=randwrite --verify=md5 --fsync=8 \
        --name=r --stonewall --filename=data --verify=md5
    exits 0
    says '512 KiB read back'
    launch fio --name=j --filename=data --ioengine=mmap --time_based --runtime=1h --rate_iops=1000 \
        --status-interval=50ms --output=status --json
    await test -s status
    : >data
    reap
    exits 1
    says 'a read of 4 KiB at offset [0-9]* failed'
}

@test "splice writes what psync reads and the other way round, also more than a pipe holds" {
    for engines in splice:psync psync:splice; do
        strata fio --filename=data --size=1m --verify=md5 --name=w --ioengine="${engines%:*}" --rw=randwrite \
            --bsrange=1k-300k --do_verify=0 --name=r --stonewall --ioengine="${engines#*:}" --bs=256k
        exits 0
        says '1 MiB read back'
        rm data
    done
    (ulimit -f 100 && job --size=256k --bs=128k --rw=write --ioengine=splice --fallocate=none --json && fails_with 1 no-space)
}

@test "falloc allocates and punches holes, and moves no data" {
    : >probe
    fallocate -l 4k probe && fallocate -p -l 4k probe || skip "this filesystem has no fallocate"
    make_file data 1
    cp data old
    job --filename=data --ioengine=falloc --rw=write --size=2m --bs=256k --fallocate=none
    says '1 job allocated 2 MiB'
    cmp -n 1M data old
    (($(stat -c %b data) >= 4096))
    job --filename=data --ioengine=falloc --rw=randtrim --offset=256k --size=512k --bs=64k
    exits 0
    cmp -n 256K data old
    cmp -i 256K -n 512K data /dev/zero
    cmp -i 768K -n 256K data old
    job --filename=data --ioengine=falloc --rw=trim --readonly
    exits 3
}

@test "file_append keeps what is there, and unlink_each_loop removes only a job's own files" {
    make_file data 1
    cp data old
    job --filename=data --rw=write --size=64k --file_append=1 --verify=md5
    exits 0
    cmp -n 1M data old
    [ "$(stat -c %s data)" = 1114112 ]
    job --filename=data --rw=write --loops=2 --unlink_each_loop=1
    exits 2
    job --rw=write --size=8k --loops=2 --unlink_each_loop=1 --name=k --filename=j.0.0 --size=8k
    exits 2
    echo old >j.0.0
    exec 5<j.0.0
    job --rw=write --size=8k --loops=3 --unlink_each_loop=1 --verify=md5
    says '24 KiB read back'
    [ "$(stat -L -c %h /dev/fd/5) $(stat -c %s j.0.0)" = '0 8192' ]
}

@test "the histogram log counts each request once, in the bin of its clat; stats=0 leaves a job out" {
    job --ioengine=null --size=80k --thinktime=2ms --write_lat_log=l --write_hist_log=l --log_hist_msec=1 \
        --log_hist_coarseness=6 --name=quiet --ioengine=null --size=4k --stats=0 --output-format=json
    holds '[.jobs[].jobname] == ["j"]'
    # 29 bins: two for up to 127 ns, and then one for each doubling.
    diff <(awk -F', ' 'NF == 32 {for (i = 4; i <= NF; i++) for (n = $i; n > 0; n--) print i - 4}' l_clat_hist.1.log | sort -n) \
        <(awk -F', ' '{for (bin = 0; $2 >= 64 * 2 ^ bin && bin < 28;) bin++; print bin}' l_clat.1.log | sort -n)
}

@test "io_size past size writes it all, and checks the last write of each block" {
    for each in 128k 160k 96k; do
        job --filename=data --size=64k --io_size=$each --rw=write --verify=md5 --output-format=json
        holds '.jobs[0] | [.write.io_kbytes, .read.io_kbytes] == [$all, 64]' --argjson all "${each%k}"
    done
    job --filename=data --size=64k --io_size=128k --rw=write --verify=md5 --verify_only --output-format=json
    holds '.jobs[0].read.io_kbytes == 64'
    job --filename=data --size=64k --io_size=1t --rw=write --verify=md5 --runtime=10ms
    says 'NOT verified'
}

@test "under the name fio, blocks of another size than were written are not checked, as fio cannot" {
    job --filename=data --size=64k --rw=write --verify=md5
    as_fio --name=j --filename=data --verify=md5
    exits 0
    as_fio --name=j --filename=data --verify=md5 --bs=8k
    exits 2
    says 'written in blocks of 4 KiB'
    job --filename=data --verify=md5 --bs=8k
    exits 0
}

@test "direct=1 takes any size on a filesystem that has no sectors" {
    file=$(mktemp -p /dev/shm) || skip "there is no /dev/shm"
    dd if=/dev/zero of="$file" bs=3 count=1 oflag=direct status=none || { rm "$file"; skip "no direct I/O on tmpfs"; }
    job --filename="$file" --direct=1 --bs=1 --output-format=json
    rm "$file"
    holds '.jobs[0].read.total_ios == 3'
}

@test "an iolog is played as it was written, to its own file or to another" {
    job --filename=data --size=64k --rw=randrw --fsync=4 --write_iolog=log --write_bw_log=first --log_offset
    exits 0
    cp data other
    cp data old
    job --read_iolog=log --replay_redirect=other --write_bw_log=second --log_offset --output-format=json
    holds '.jobs[0].sync.total_ios == $flushes' --argjson flushes "$(grep -c ' sync ' log)"
    diff <(cut -d, -f3- first_bw.1.log) <(cut -d, -f3- second_bw.1.log)
    cmp data old
    job --read_iolog=log --readonly
    exits 3
    printf 'fio version 3 iolog\n0 data add\n0 data open\n200000 data read 61440 4096\n' >late
    job --read_iolog=late --output-format=json
    holds '.jobs[0].job_runtime >= 200'
    : >data
    job --read_iolog=late
    exits 2
    says 'needs 64 KiB of data'
}

@test "flow shares the requests out by weight, and exit_what=all spares later jobs" {
    strata fio --ioengine=null --size=1g --output-format=json --flow_sleep=100 --exitall --exit_what=all \
        --name=a --flow=1 --number_ios=100 --startdelay=20ms --name=b --flow=4 --name=later --stonewall
    exits 0
    # One more may begin between b's look at its stop and its look at the flow.
    holds '[.jobs[].read.total_ios] | .[0] == 100 and .[1] >= 396 and .[1] <= 402 and .[2] == 0'
    job --ioengine=null --size=8k --flow=1 --name=k --ioengine=null --size=8k --flow=1 --wait_for=j
    exits 0
}

@test "a job's name stays text in every form" {
    strata fio --name=$'a;"b"\e[2J\n<c>' --ioengine=null --size=8k --output-format=terse,normal
    exits 0
    run ! grep -q $'\e' out
    [ "$(grep '^3;' out | cut -d';' -f6)" = 8 ]
    strata fio --name=$'a;"b"\n' --ioengine=null --size=8k --output-format=json
    holds '.jobs[0].jobname == "a;\"b\"\n"'
}

@test "verify finds changed bytes, also in a later run, and lets the other jobs finish" {
    job --filename=data --size=256k --rw=randwrite --bsrange=4k-16k --verify=md5 --do_verify=0
    job --filename=data --verify=sha1 --bs=64k
    exits 0
    printf 'spoilt' | dd of=data bs=1 seek=70000 conv=notrunc status=none
    printf 'spoilt' | dd of=data bs=1 seek=200000 conv=notrunc status=none
    job --filename=data --verify=md5 --name=other --size=64k --output-format=json
    exits 1
    holds '[.jobs[] | [.error, .read.total_ios]] == [[84, 18], [0, 16]]'
    says 'data fails verify at offset 69632: it is corrupt'
    job --filename=data --verify=md5 --continue_on_error=verify --output-format=json
    holds '.jobs[0] | .total_err == 2 and .read.total_ios == 64'
    make_file foreign 1
    job --filename=foreign --verify=crc32c
    exits 1
    says 'it holds other data'
    printf '\xca\xac' | dd of=foreign conv=notrunc status=none
    job --filename=foreign --verify=crc32c
    says "it holds fio's checksums"
    job --size=64k --rw=write --verify=md5 --time_based --runtime=20ms
    says 'NOT verified'
}

@test "a later run finds a torn block, a zeroed or misplaced one and a short file, and tells of older blocks" {
    same=(--filename=data --size=64k --verify=crc32c --rw=write)
    plant() { cp new data && dd of=data conv=notrunc status=none "$@" && job "${same[@]}" --verify_only; }
    job "${same[@]}" --verify_only
    exits 2
    only_files
    job "${same[@]}"
    cp data old
    job "${same[@]}"
    cp data new
    plant if=new
    says 'all of it intact'
    never_says 'more than one run'
    plant if=old skip=42 seek=42 count=3
    exits 1
    says 'offset 21504: a write was torn'
    plant if=old bs=4k skip=5 seek=5 count=1
    says 'more than one run'
    plant if=/dev/zero bs=4k seek=5 count=1
    says 'offset 20480: it is all zeros'
    plant if=new bs=4k skip=9 seek=5 count=1
    says 'another place, offset 36864'
    truncate -s 32k data
    job "${same[@]}" --verify_only --destroy
    exits 1
    says 'has only 32 KiB: the rest is lost'
}

@test "whole writes of other sizes and places, in other runs, are not taken for torn ones" {
    job --filename=data --size=256k --verify=md5 --rw=write --bs=64k
    for options in '--bs=12k' '--bs=8k --offset=1k --size=64k' '--bsrange=1k-9k' '--bs=16k --ba=512' '--bs=8k --rw=write:-20k' \
        '--bs=8k --numjobs=2' '--bs=8k --zonemode=strided --zonesize=16k --zoneskip=3k' '--bs=4k --percentage_random=50'; do
        # shellcheck disable=SC2086 # several words
        job --filename=data --verify=md5 --rw=randwrite --number_ios=6 --randrepeat=0 --do_verify=0 $options
        exits 0
        job --filename=data --verify=md5 --bs=256k
        exits 0
    done
}

@test "what fio would misread or warn of is not passed over" {
    printf '[a]\nrw=write\nsize=8k\noffset = 8k\n' >j.fio
    strata fio j.fio --dry-run
    exits 0
    echo filename=data >>j.fio
    strata fio j.fio
    exits 2
    says 'drop the unit at j.fio:4'
    job '--size=${STRATA_NO_SUCH_VARIABLE}'
    says 'NO_SUCH_VARIABLE.: that variable is empty'
    job --size=8k --ioengine=null --time_based --lockfile=none
    says 'time_based but no runtime'
    job --size=8m --bs=1m --rw=write --max_latency=1 --unlink=1 --json
    fails_with 1 condition
    job --filename=data --size=8k --rw=write --verify=md5 --numjobs=2 --unlink=1
    says 'side by side'
    only_files j.fio
}

# losing WHEN OPTION...: of each thread's writes to `data`, those numbered WHEN only pretend to be done.
losing() {
    local when=$1
    shift
    : >data
    status=0
    ASAN_OPTIONS=detect_leaks=0 strace -f -o trace -P "$PWD/data" -e "inject=pwrite64:retval=8192:when=$when" \
        "$STRATA" fio --json --filename=data --verify=crc32c --verify_interval=8k --size=64k --bs=8k "$@" >out 2>err || status=$?
}

@test "verify finds the lost writes of a job, or a pass, that overwrites another's" {
    command -v strace >/dev/null || skip "strace is not installed"
    first='--name=w1 --rw=write --bs=64k --name=w2 --rw=randwrite'
    for jobs in "$first --stonewall" "$first --stonewall --numjobs=2" \
        "$first --wait_for=w1 --do_verify=0 --number_ios=3 --name=check --wait_for=w2"; do
        # shellcheck disable=SC2086 # several words
        losing 99 --verify_pattern=0xab $jobs
        exits 0
        says 'all of it intact'
    done
    for jobs in "$first --stonewall" "--verify_pattern=0xab $first --stonewall --do_verify=0 --name=check --stonewall" \
        "$first --stonewall --numjobs=2" "$first --wait_for=w1 --do_verify=0 --number_ios=3 --name=check --wait_for=w2"; do
        # shellcheck disable=SC2086
        losing 2+ $jobs
        fails_with 1 damage
        says 'it holds older data: the write was lost'
    done
    losing 9+ --name=w --rw=write --loops=2 --do_verify=0 --name=check --stonewall
    fails_with 1 damage
    for lost in 9 16 18; do
        losing $lost --name=w --rw=write --io_size=160k
        exits $((lost > 9)) # the ninth is overwritten later
    done
}

@test "verify raises no alarm where jobs overwrite in part, side by side, or in split sectors" {
    for second in '--rw=randwrite --number_ios=5 --bsrange=1k-9k' '--rw=write --loops=3 --offset=6k --size=20k' \
        '--rw=randwrite --numjobs=3 --ba=512' '--rw=write --bs=2300 --size=9200' '--rw=write --verify_backlog=2'; do
        # shellcheck disable=SC2086 # several words
        strata fio --json --filename=data --verify=md5 --size=64k --name=w1 --rw=write --name=w2 --stonewall $second \
            --name=check --stonewall
        exits 0
        says 'all of it intact'
    done
}

@test "verify errors that a job bears with fail its check, and compare does not rank it" {
    job --filename=data --size=64k --rw=write --verify=md5
    job --filename=data --verify=md5 --continue_on_error=verify -o good.json
    printf 'spoilt' | dd of=data bs=1 seek=9000 conv=notrunc status=none
    job --filename=data --verify=md5 --continue_on_error=verify -o bad.json
    exits 0
    says 'FAIL: .*verify'
    strata compare good.json bad.json
    exits 1
    says 'failed verify|continue_on_error'
}

@test "the report names each file that was made, lengthened or removed" {
    make_file short 1
    make_file gone 1
    make_file kept 1
    job --size=8k --write_bw_log=l --name=a --filename=short --size=2m --name=b --filename=gone --unlink=1 \
        --name=c --size=4k --unlink=1 --name=d --filename=kept --destroy -o result
    says 'Made j.0.0 .8 KiB.. Made and removed c.0.0 .4 KiB.. Lengthened short .1 MiB to 2 MiB.. Removed gone .1 MiB.. Logged to l_bw.1.log'
    file_holds result '[.findings.files[].path] == ["j.0.0", "short", "gone", "c.0.0"]'
    as_fio --name=k --size=8k
    says 'strata: Made k.0.0'
}

@test "an older log stays until its job has something to put there, and a name stays as it is" {
    echo old | tee a_bw.1.log >b_bw.2.log
    launch fio --name=a --size=8k --write_bw_log=a --name=b --startdelay=1h --size=8k --write_bw_log=b
    await grep -q , a_bw.1.log
    reap INT
    [ "$(cat b_bw.2.log)" = old ]
    [ "$(wc -l <a_bw.1.log)" = 2 ]
    job --filename=db--time --size=1m --readonly
    says 'create db--time,'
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

# A host can only make things later. tests/unit/fio_source_test.c has the exact times.
@test "rates, think time, delays, wait_for and exitall order the jobs" {
    strata fio --ioengine=null --size=1t --output-format=json --exitall \
        --name=slow --rate_iops=100 \
        --name=think --thinktime=20ms --number_ios=10 \
        --name=first --new_group --exitall=0 --rate=400k --io_size=44k --startdelay=50ms \
        --name=second --exitall=0 --wait_for=first --io_size=4k --ramp_time=0
    exits 0
    holds '.jobs[0] | .read.total_ios <= .job_runtime / 10 + 2'
    holds '.jobs[1].job_runtime >= 180 and .jobs[2].job_runtime >= 100'
    holds '.jobs[3].job_start - .jobs[2].job_start >= 99'
}

@test "ramp_time is left out, and logs are averaged" {
    job --ioengine=null --size=1m --ramp_time=50ms --thinktime=30ms --number_ios=8 \
        --log_avg_msec=50 --write_bw_log=l --write_lat_log --minimal
    exits 0
    [ "$(cut -d';' -f6 out)" = 32 ]
    only_files j_clat.1.log j_lat.1.log j_slat.1.log l_bw.1.log
    awk -F', ' '$1 % 50 || $4 || (NR > 1 && $1 != last + 50) {wrong = 1} {last = $1} END {exit wrong || NR < 3}' l_bw.1.log
}

@test "a steady state ends a job, and a missed latency_target fails it" {
    job --ioengine=null --size=1m --time_based --runtime=1h --rate_iops=1000 --ss=iops:80% \
        --ss_dur=200ms --ss_interval=100ms --output-format=json
    holds '.jobs[0] | .steadystate.attained == 1 and .job_runtime < 3600000'
    job --size=8m --bs=1m --rw=write --latency_target=1 --latency_window=1s
    exits 1
    says 'even at depth 1'
}

@test "sync, batch sizes and priorities reach the kernel" {
    command -v strace >/dev/null || skip "strace is not installed"
    make_file data 1
    cpu=$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')
    ((cpu < 63)) || skip "no processor that a mask can name"
    ASAN_OPTIONS=detect_leaks=0 strace -f -o trace "$STRATA" fio --name=j --filename=data --rw=write \
        --sync=dsync --ioengine=libaio --iodepth=8 --iodepth_batch=2 --iodepth_batch_complete=4 \
        --size=64k --prioclass=2 --prio=6 --iomem_align=512 --cpumask=$((1 << cpu)) >out
    grep -qE "sched_setaffinity\(0, [0-9]+, \[$cpu\]" trace
    grep -q '"data", O_RDWR.*O_DSYNC' trace
    grep -q 'ioprio_set(.*6' trace
    [ "$(grep -o 'io_submit(0x[0-9a-f]*, [0-9]*' trace | cut -d' ' -f2 | sort -u)" = 2 ]
    [ "$(grep -o 'io_getevents(0x[0-9a-f]*, [0-9]*, [0-9]*' trace | cut -d' ' -f2- | sort -u)" = '4, 4' ]
}

@test "the status comes at intervals; an interrupt leaves a report, and no file that only looks laid out" {
    reported_twice() { [ "$(grep -sc 'total_ios.*[1-9]' out)" -ge 2 ]; }
    launch fio --name=j --size=64k --time_based --runtime=1h --unlink=1 --status-interval=20ms --output-format=json
    await reported_twice
    reap INT
    exits 130
    holds 'length >= 3 and .[-1].jobs[0].read.total_ios > 0' --slurp
    only_files
    (ulimit -f 512 && job --size=2m --fallocate=none && exits 1)
    only_files
}

@test "--readonly says what a job that only reads would change" {
    make_file mine 1
    strata fio --readonly --name=a --filename=mine --size=2m
    exits 3
    says 'lengthen mine from 1 MiB to 2 MiB'
    strata fio --readonly --name=a --filename=mine --unlink=1
    exits 3
    says 'delete mine'
}
