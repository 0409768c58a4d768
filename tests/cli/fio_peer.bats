#!/usr/bin/env bats
# strata fio against the real fio. FULL=1 tries 400 combinations of options in place of 16, and 600 of places.
# Those hold for fio 3.33; later versions differ from it in a few flushes at the end of a pass.
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    for program in "${FIO:-fio}" python3 strace; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

differ() { python3 "$BATS_TEST_DIRNAME/fio_differ.py" "$STRATA" "$@"; }

@test "seeded combinations of options give the same files, requests, offsets and flushes" {
    count=16
    [ -z "${FULL:-}" ] || count=400
    differ jobs 0 $count
}

@test "strata changes no file and no byte that fio leaves alone" {
    count=20
    [ -z "${FULL:-}" ] || count=600
    python3 "$BATS_TEST_DIRNAME/fio_where.py" "$STRATA" 0 $count
}

@test "etcd's check, backward reads, strided zones, a last flush and trimwrite are as under fio" {
    differ same 'ioengine=sync rw=write bs=2300 size=100k fdatasync=1' 'rw=read:-8k size=64k' \
        'size=60k zonemode=strided zonesize=16k zonerange=8k io_size=160k' \
        'ioengine=libaio size=32k filesize=80k io_size=96k zonemode=strided zonesize=12k zoneskip=4k' \
        'rw=write bs=2300 size=9k fdatasync=1 fsync_on_close=1' 'rw=write size=8k verify_pattern=1 verify=0' \
        'ioengine=libaio rw=write size=32k io_size=128k verify=md5 do_verify=0' \
        'rw=trimwrite ioengine=null size=64k' 'kb_base=1000 size=1mib bs=8ki filename=a:b\:c'
}

@test "posixaio, mmap, splice, falloc, file_append and openfiles are as under fio" {
    differ same ioengine={posixaio,mmap,splice}' size=64k rw='{write,'randwrite verify=md5'} \
        'ioengine=falloc size=64k rw='{write,randtrim} 'rw=write size=64k '{file_append=1,'loops=2 unlink_each_loop=1'} \
        'nrfiles=5 size=100k openfiles=2 rw=write io_size='{24k,60k,100k}
}

@test "random requests have the same distribution" {
    differ spread random_distribution={zipf:1.2,pareto:0.2,normal:25,zoned:50/5:30/15:20/} \
        'bssplit=4k/10:8k/:32k/30 rw=randrw rwmixread=30 norandommap=1' 'bsrange=4k-32k size=100m' \
        percentage_random=40 rw=randread:4
}

@test "the JSON has all of fio's keys with their types, and the terse form its fields" {
    differ keys 'bs=8k name=a size=1m rw=randrw fsync=4 description=x continue_on_error=all' \
        'name=a size=1m gtod_reduce=1 unified_rw_reporting=both numjobs=2 group_reporting' \
        'name=a size=1m ioengine=libaio iodepth=4 slat_percentiles=1 terse-version='{4,5} \
        'name=a size=1m lat_percentiles=1 percentile_list=99.5:50 unified_rw_reporting=1'
}
