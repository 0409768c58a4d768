#!/usr/bin/env bats
# watch as a database's administrator would use it. ROUNDS=10 asks for nine in ten.
# shellcheck disable=SC2016 # the dollars are jq's
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
    only_when_full
    echo "${ROUNDS:-2}" >"$BATS_FILE_TMPDIR/rounds"
    boot_server --file "$BATS_FILE_TMPDIR/rounds" --timeout $((600 + 300 * ${ROUNDS:-2}))
}

# found CASE JQ_EXPRESSION: it holds in nine runs of ten.
found() {
    jq -se "map(.findings | $2) | length > 0 and (map(select(.)) | length) >= 0.9 * length" "$RECORDS/$1".*.out
}
# always CASE JQ_EXPRESSION
always() { jq -se "length > 0 and all(.findings | $2)" "$RECORDS/$1".*.out; }

# names CASE KIND PATTERN: that cause is named, and never another.
names() {
    local right=".kind == \"$2\" and (.name | test(\"$3\"))"
    found "$1" "any(.causes[]; $right)"
    always "$1" ".lost_events == 0 and all(.causes[]; $right)"
}

@test "with nothing planted nobody is accused, and --fail-if warning passes" {
    for name in healthy lvm-healthy; do
        always $name '.causes == [] and .lost_events == 0'
        [ "$(sort -u "$RECORDS/$name".*.status)" = 0 ]
    done
    # During a checkpoint a table and its index may lead.
    always healthy '.services[0].name == "postgresql@15-main.service" and any(.files[0:3][]; .path | test("/pg_wal/"))'
    always healthy 'any(.processes[]; .title // "" | startswith("postgres: "))'
}

@test "a slow leg is named by its serial number, under md and under LVM" {
    for pair in leg:leg2 lvm-leg:spare2; do
        always "${pair%:*}" "(.disks[] | select(.serial == \"LAB-${pair#*:}\") | .device) as \$slow |
                             all(.causes[]; .kind == \"member\" and .device == \$slow)"
        found "${pair%:*}" '.causes != []'
    done
}

@test "slow disks are named, and neither is singled out" {
    read -r one other <"$RECORDS/slow-disks"
    jq -se --arg both "^Syncs: [0-9]+% of the time is in ($one|$other) [(]serial [0-9]+[)] and ($one|$other) [(]serial" \
        'length > 0 and (map(select(any(.summary[]; test($both)))) | length) >= 0.9 * length' "$RECORDS"/disks.*.out
    always disks '.causes == [] and .lost_events == 0 and .workloads[2].verdict == "device"'
}

@test "systemd's limit is named with its value" {
    names limit throttle '^postgresql@'
    found limit 'any(.services[]; .limit == "wiops=5")'
}

@test "four kinds of backup are each named by their unit" {
    for unit in tar script basebackup reader; do names $unit neighbour "^$unit.service"; done
}

@test "a scrub is named" { names scrub array check; }

@test "a snapshot is named" { names snapshot snapshot vg/old; }
