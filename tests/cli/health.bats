#!/usr/bin/env bats
# Dumps only: given a file or a directory, health would ask this machine's own disk.
load helpers

bytes() { printf '%b' "$(printf '\\x%02x' "$@")"; }
zeros() { head -c "$1" /dev/zero; }

# make_dump VERDICT REALLOCATED [MODEL]: as skdump --save writes it. VERDICT is 1, 0 or none.
make_dump() {
    local slots=(5 1 0 100 100 "$2" 0 0 0 0 0 0  9 0 0 99 99 16 39 0 0 0 0 0
                 194 0 0 60 50 38 0 0 0 0 0 0) sum=0 byte
    for byte in "${slots[@]}"; do sum=$((sum + byte)); done
    printf IDFY; bytes 0 0 2 0; zeros 54
    printf '%-40s' "${3:-Example Drive}" | dd conv=swab status=none
    zeros 70; bytes 1 0 0 0 0 0 1; zeros 341
    [ "$1" = none ] || { printf SMST; bytes 0 0 0 4 0 0 0 "$1"; }
    printf SMDT; bytes 0 0 2 0 0 0 "${slots[@]}"; zeros 473; bytes $((-sum & 255))
    printf SMTH; bytes 0 0 2 0 0 0 5 36; zeros 508
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    built_with libatasmart || skip "built without libatasmart"
    make_dump 1 0 >good
    strata health --load good
}

@test "a sound drive is good, in words and in JSON" {
    exits 0
    says 'Example Drive.*38 C.*10,000 h \(1.1 years\).*reallocated-sector-count.*good health'
    fits_80_columns
    strata health --load - --json <good
    holds '.findings | .status == "good" and .temperature_c == 38 and .power_on_hours == 10000
           and .bad_sectors == 0 and [.attributes[].id] == [5, 9, 194]'
    holds '.warnings == []'
}

@test "the figures are skdump's" {
    command -v skdump >/dev/null || skip "skdump is missing: install libatasmart-bin"
    make_dump 1 7 >worn
    strata health --load worn --json
    holds ".findings | .bad_sectors == $(skdump --load=worn --bad)
           and .power_on_hours * 3600000 == $(skdump --load=worn --power-on)
           and .temperature_c * 1000 + 273150 == $(skdump --load=worn --temperature)"
}

@test "bad sectors warn, a predicted failure fails, and no verdict is never good" {
    make_dump 1 7 >worn
    strata health --load worn --json
    exits 0
    holds '.findings | .status == "warning" and .bad_sectors == 7'
    make_dump 0 0 >dying
    strata health --load dying --json
    fails_with 1 failing
    holds '.findings.status == "failing"'
    make_dump none 0 >silent
    strata health --load silent --json
    fails_with 4 no-health
    holds '.findings | .status == "unavailable" and .temperature_c == 38'
}

@test "a dump that is cut short anywhere is never good" {
    for length in 0 3 8 519 531 600 1051 1571; do
        head -c $length good >short
        strata health --load short --json
        fails_with 2 input
        says 'skdump --save'
    done
    for length in 520 532; do # whole records, but no data
        head -c $length good >short
        strata health --load short --json
        fails_with 4 no-health
    done
}

@test "a changed byte is noticed" {
    bytes 99 | dd of=good bs=1 seek=571 conv=notrunc status=none
    strata health --load good --json
    warns checksum
}

@test "a drive's own text stays text" {
    make_dump 1 0 $'\e[2J\xff"%s' >hostile
    strata health --load hostile
    exits 0
    never_says $'\e'
    strata health --load hostile --json
    holds '.findings.model | endswith("\"%s")'
}

@test "smartctl's report is read however it was saved, and its \"passed\" is not taken on trust" {
    jq -n '{smartctl: {version: [7, 3]}, model_name: "Example Drive", smart_status: {passed: true},
            ata_smart_attributes: {table: [{id: 5, name: "Reallocated_Sector_Ct", value: 99,
                                            raw: {value: 387, string: "387"}}]}}' >plain
    { printf '\xef\xbb\xbf\r\n'; sed 's/$/\r/' plain; } >windows
    iconv -t utf-16 plain >powershell
    for file in plain windows powershell; do
        strata health --load $file --json
        holds '.verdict == "suspect" and .findings.bad_sectors == 387 and .findings.card == null'
    done
    head -c 100 plain >short
    echo '{"format": 1}' >other
    for file in short other; do
        strata health --load $file --json
        fails_with 2 input
        says 'smartctl --json'
    done
}

@test "wrong arguments are named" {
    strata health --json
    fails_with 2 usage
    strata health --load good /dev/zero --json
    fails_with 2 usage
    strata health --load missing --json
    fails_with 2 path
    strata health --load /dev/zero --json
    exits 2
    zeros 1100000 >large
    strata health --load large --json
    fails_with 2 limit
}

@test "what has no disk has no health, and --health says so without failing the run" {
    strata health /dev/zero --json
    fails_with 4 no-health
    holds '.findings | .status == "unavailable" and .temperature_c == null and .attributes == []'
    holds '.verdict == "inconclusive"'
    strata seq /dev/zero --length 4M --count 4 --health --json
    exits 0
    warns health
}
