#!/usr/bin/env bats
# Every command that the README, the guides and --help show, with the lab's disks and files in place
# of those that it names. The README's run for a second. The others are parsed, planned and passed
# by the guard under --dry-run; with FULL=1 they too run, for a few seconds.
load helpers

help_examples() {
    "$STRATA" --help | sed -n '/^[A-Z].*?$/,/^$/s/^  \([a-z ]*[a-z]\)  .*/\1/p' | while read -ra words; do
        "$STRATA" "${words[@]}" --help | sed -n '/^Examples:/,/^$/s/^  \([a-z]\)/    \1/p'
    done
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    help_examples >help
    {
        (cd "$ROOT" && awk -f tests/lab/examples.awk README docs/*.md)
        awk -f "$ROOT/tests/lab/examples.awk" help
    } | awk -F '\t' '{ gsub(/\/dev\/[sv]d[a-z]/, "/dev/sdb", $2) } !seen[$2]++' OFS='\t' >examples
    printf 'planted\t%s\n' 'strata seek /dev/sdb --no-such-option' 'strata seq /dev/sdb --op write' >>examples
    truncate -s 32G large.img
    export LAB_QEMU_ARGS="-drive if=none,id=large,format=raw,cache=unsafe,discard=unmap,file=$PWD/large.img"
    LAB_QEMU_ARGS+=" -device scsi-hd,bus=virtio.0,scsi-id=0,lun=5,drive=large"
    boot_lab --file examples --file "$ROOT"/tests/fixtures/trace-log.csv \
        --file "$ROOT"/tests/fixtures/trace-fio-3.txt --file "$ROOT"/tests/fixtures/postmark-mail.pm
}

@test "the commands in the README, the guides and --help work" {
    local expected=(-e '^planted')
    ! on_kernel 5.10 || expected+=(-e 'exit code 4: .*--record needs tracing')
    run grep -v "${expected[@]}" "$RECORDS/failures"
    echo "$output"
    [ -z "$output" ]
}

@test "no source of examples is missed, and a wrong example would be noticed" {
    for source in README docs/measuring.md docs/filesystems.md help; do
        grep -q "^$source:" "$RECORDS/passed"
    done
    grep -q '^planted.*no-such-option: exit code 2' "$RECORDS/failures"
    grep -q '^planted.*write: exit code 3' "$RECORDS/failures"
}
