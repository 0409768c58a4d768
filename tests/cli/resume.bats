#!/usr/bin/env bats
# The commands that carry a run on write only to the target that holds that run's stamps.
load helpers

# stop 'FILE...' ARGUMENT...: stops a run once it writes to each file. Its result is kept in `stopped`.
stop() {
    launch_writer "$@" --json
    reap TERM
    cp out stopped
    holds '.findings | [.resume, .targets[]?.resume | strings] | length > 0 and all(test("--force") | not)'
}

# The printed command, cut down to one pass or a moment.
carry_on() { # [JQ_PATH]
    eval "$(jq -r ".findings${1:-}.resume | sub(\"--passes [0-9]+\"; \"\") | sub(\"--time [0-9a-z]+\"; \"--time 50ms\")" stopped) --json"
}

refused_whole() { # FILE ERROR_CODE COMMAND...
    cp "$1" before
    "${@:3}"
    fails_with 3 "$2"
    cmp "$1" before
}

resume() { strata verify disk --destroy --seed 4 --json "$@"; }
format() { /sbin/mkfs.ext4 -qF -E nodiscard "$1" 1M; }

@test "no form of resuming writes to a disk without the run's stamps, even with --force" {
    make_file disk 4
    for at in 0 2M; do
        refused_whole disk resume resume --force --pass 1 --resume-write $at
        refused_whole disk resume resume --force --pass 1 --passes 2 --resume-check $at
    done
    refused_whole disk resume resume --pass 1 --resume-write 2M --dry-run
    strata verify disk --destroy --seed 5
    refused_whole disk resume resume --pass 1 --resume-write 2M
    refused_whole disk resume strata stress disk --destroy --force --again 5 --json
}

@test "a first pass resumes only from where its stamps reach" {
    make_file disk 4
    strata verify disk --destroy --seed 4 --length 2M --write-only
    refused_whole disk resume resume --pass 1 --resume-write 3M
    refused_whole disk resume resume --pass 1 --passes 2 --resume-check 1M
    resume --pass 1 --resume-write 2M
    exits 0
    holds '.findings.checked_bytes == 4194304'
}

@test "a later pass needs the earlier one's stamps throughout" {
    make_file disk 4
    strata verify disk --destroy --seed 4
    resume --pass 2 --resume-write 0
    exits 0
    dd if=/dev/urandom of=disk bs=4K seek=900 count=1 conv=notrunc status=none
    refused_whole disk resume resume --pass 3 --resume-write 0
}

@test "a disk that was given a filesystem since is refused" {
    truncate -s 4M disk
    stop disk verify disk --destroy --passes 1000000
    format disk
    refused_whole disk resume carry_on
}

@test "the signature that a run was forced over needs no --force again, but a new one does" {
    for command in "verify --passes 1000000" "stress --time 1m"; do
        truncate -s 4M disk
        format disk
        # shellcheck disable=SC2086 # words
        stop disk $command disk --destroy --force --offset 2M
        carry_on
        exits 0
        carry_on
        exits 0
        format disk
        refused_whole disk signature carry_on
        rm disk
    done
}

@test "each target of a batch resumes on itself, and on no other" {
    for command in verify stress; do
        truncate -s 1M a b
        stop 'a b' $command a b --destroy --time 1h
        mv a c; mv b a; mv c b
        refused_whole a resume carry_on '.targets[0]'
        mv b a
        carry_on '.targets[0]'
        exits 0
    done
}

@test "a printed command survives any name" {
    local name=$'-it\'s $a \n\e[1m\xff'
    truncate -s 1M "./$name"
    strata verify "./$name" --destroy --write-only --json
    eval "$(jq -r .findings.check out) --json"
    exits 0
    holds '.findings.checked_bytes == 1048576'
}

@test "stress is not repeated on a target that was used since, though stamps survive" {
    for size in 4M 8G; do # covered whole, and only here and there
        truncate -s $size disk
        stop disk stress disk --destroy --time 1m --record 64K
        carry_on
        exits 0
        dd if=/dev/urandom of=disk bs=1K seek=1 count=1 conv=notrunc status=none # no signature
        written=$(stat -c %y disk)
        carry_on
        fails_with 3 resume
        says 'other data at offset 1,024'
        dd if=/dev/urandom of=disk bs=512 count=1 conv=notrunc status=none
        written=$(stat -c %y disk)
        strata stress disk --destroy --again "$(jq -r .findings.run stopped)" --stamped 0 --json
        fails_with 3 resume
        says 'other data at offset 0'
        [ "$(stat -c %y disk)" = "$written" ]
        rm disk
    done
}

@test "a check that lacks the range of the writes says so, before it blames the target" {
    truncate -s 8M disk
    strata verify disk --destroy --write-only --length 2M
    strata verify disk --check-only
    exits 1
    says 'give the same --offset and --length'
    says 'holds only 2 MiB, if all was written'
    strata verify disk --check-only --length 2M
    exits 0
    never_says 'give the same'
}
