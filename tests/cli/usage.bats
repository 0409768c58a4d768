#!/usr/bin/env bats
# Arguments, help and limits.
load helpers

@test "every command's help has examples and fits the screen" {
    strata --help
    exits 0
    fits_80_columns
    commands=$(sed -n '/^[A-Z].*?$/,/^$/s/^  \([a-z]*\( [a-z]*\)\{0,1\}\)  .*/\1/p' out | sed 's/ *$//')
    [ "$(wc -l <<<"$commands")" -ge 26 ]
    while read -ra words; do
        strata "${words[@]}" --help
        exits 0
        says "Examples: .*strata "
        fits_80_columns
    done <<<"$commands"
}

@test "no arguments give the usage and exit 2; --version names the libraries" {
    strata
    exits 2
    says Usage
    strata --version
    exits 0
    says 'strata [0-9]+\.[0-9]+.* built with'
}

@test "slips get a suggestion" {
    strata seek . --deph 4
    exits 2
    says 'Did you mean --depth'
    strata seek . --iodepth=4
    says 'Did you mean --depth'
    strata swep .
    says 'Did you mean strata sweep'
    strata verfy . --write-only
    says 'Did you mean strata verify'
    strata smart .
    says 'Did you mean strata health'
    strata frobnicate --json
    fails_with 2 path
    says 'neither a command nor a path'
    strata seek . --record 4k:70
    says 'use --record-mix'
    strata seq . --backend iouring
    says 'Did you mean io_uring'
}

@test "a command's help has its common options first, and the rest in groups" {
    "$STRATA" seek --help | sed -n '/^Common options:/,/^$/p' >common
    grep -q -- '--depth' common
    grep -q -- '--destroy' common
    [ "$(grep -c '^  -' common)" -le 10 ]
    "$STRATA" seek --help | sed -n '/^The workload:/,/^$/p' | grep -q -- --skew
}

@test "bad arguments still give one JSON document" {
    for bad in '--record 4x' '--depth 0' '--time' '--nonsense' '--op erase' '--read-percent 5' \
        '--start-at noon' '--start-at 2026-02-30T00:00:00Z'; do
        # shellcheck disable=SC2086 # an option and its value
        strata --json seq . $bad
        fails_with 2 usage
        holds 'length == 1 and .[0].status == "invalid"' --slurp
    done
}

@test "what is past a limit is refused, naming it" {
    make_file disk 1
    for past in '--record 2G' '--depth 5000' '--threads 2000' '--record 1G --depth 64' \
        '--backend direct --depth 4096 --threads 2' '--record 512..1M --depth 1..4096 --threads 1..1024 --op read,write,mixed'; do
        # shellcheck disable=SC2086 # options and their values
        strata seq disk $past --json
        fails_with 2 limit
        says 'limit of'
    done
}

@test "a missing path is an error and is not created" {
    strata seq missing --op write --destroy --json
    fails_with 2 path
    [ ! -e missing ]
}

@test "paths are literal, whatever is in them" {
    name=$'-pci-0000:00:1f.2, *\e[31m\xff\n'
    make_file "./$name" 1
    strata seq --count 1 --json -- "$name"
    exits 0
    holds '.targets[0].path | startswith("-pci-0000:00:1f.2, *")'
    iconv -f UTF-8 -t UTF-8 out >/dev/null
    strata seq --count 1 -- "$name"
    says '\\x1b\[31m\\xff\\x0a'
    never_says $'\e'
}

@test "what is no storage is refused without blocking" {
    mkfifo pipe
    : >empty
    for path in pipe /dev/null /dev/urandom empty; do
        strata seq $path --json
        fails_with 2 path
    done
}

@test "a permission error says what access is needed" {
    make_file locked 1
    chmod 0 locked
    as_user=()
    [ "$(id -u)" != 0 ] || as_user=(setpriv '--bounding-set=-dac_override,-dac_read_search')
    status=0
    "${as_user[@]}" "$STRATA" seq locked --json >out 2>err || status=$?
    fails_with 4 permission
    says 'needs read permission'
}

@test "no option is silently rounded" {
    strata seq /dev/zero --length 1.1M --record 4K..20K --count 1 --json
    warns rounded
    says 'length 1.1M is taken as 1,153,433 bytes.*record 4K..20K doubles, and so ends at 16 KiB'
    strata seq /dev/zero --length 1.5M --record 512,4K..16K --time 0.001 --json
    does_not_warn rounded
}

@test "no locale changes a number" {
    LC_ALL=de_DE.UTF-8 strata seq /dev/zero --length 1.5M --bytes '1.5 MiB' --json
    holds '.measurements[0].bytes == 1572864 and (.measurements[0].iops | type) == "number"'
}

@test "a terminal gets a progress line with time left, and no colour under NO_COLOR" {
    command -v script >/dev/null || skip "script is missing"
    TERM=xterm script -qec "$STRATA seq /dev/zero --length 1G --time 300ms" /dev/null >out 2>err
    says '% .*left'
    says $'\e\\[1m'
    NO_COLOR=1 TERM=xterm script -qec "$STRATA seq /dev/zero --length 1G --time 300ms" /dev/null >out
    never_says $'\e\\[[0-9]*m'
}
