#!/usr/bin/env bats
# strata report, --html and --csv. How the page looks is for tests/system/browser.bats.
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

FIXTURE=$ROOT/tests/fixtures/every-view.json

# variant NAME JQ_FILTER [JQ_OPTION]...: the fixture, changed.
variant() { jq "${@:3}" "$2" "$FIXTURE" >"$1"; }

# read_csv FILE: into `out` as an array of objects, by a parser that is not ours.
read_csv() {
    python3 -c 'import csv, json, sys
with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:
    json.dump(list(csv.DictReader(file, strict=True)), sys.stdout)' "$1" >out
}

has() { grep -qF -- "$2" "$1" || show_run "$1 lacks: $2"; }
lacks() { ! grep -qE -- "$2" "$1" || show_run "$1 has: $2"; }
occurs() { [ "$(grep -oF -- "$2" "$1" | wc -l)" -eq "$3" ] || show_run "not $3 times in $1: $2"; }

@test "a saved result gives the text, page and rows that the live run gave" {
    make_file data 2
    strata seek data --backend readwrite --depth 1,2 --count 200 -o r.json --html live.html --csv live.csv
    exits 0
    mv out live.txt
    strata report r.json
    cmp out live.txt
    strata report r.json --html saved.html --csv saved.csv
    exits 0
    cmp live.html saved.html
    has live.html 'Latency against depth'
    has live.html 'Latency distribution'
    diff <(cut -d, -f2- live.csv) <(cut -d, -f2- saved.csv)
    read_csv saved.csv
    holds 'map([.file, .host, .target, .depth, .ios]) ==
           [["r.json", $host, "data", "1", "200"], ["r.json", $host, "data", "2", "200"]]' \
        --arg host "$(uname -n)"
}

@test "the page refers to nothing outside itself" {
    strata report "$FIXTURE" --html page.html
    exits 0
    lacks page.html '<script|<link|<img|src=|url\(|@import|href="[^#]|https?:'
}

@test "a probe that the report has never heard of gets every kind of view" {
    variant new.json '.probe = "novel" | .measurements = [] | .views += [{kind: "hologram"}]'
    strata report new.json --html page.html
    exits 0
    occurs page.html '<figure' 4
    has page.html '<title>4 MiB: 492 MiB/s (468 MiB/s to 517 MiB/s)</title>'
    has page.html '40.0 us</span><span class="number aside">40%'
    occurs page.html '<g class="tone-bad">' 1
    has page.html '<td class="number">72.4k</td>'
    has page.html 'example,1G,476,12'
    occurs page.html 'small records cannot hide' 1
    occurs page.html 'Depth is the number' 1
}

@test "an untitled table keeps the title of the chart that it follows" {
    variant r.json '.views = [.views[5], (.views[0] | .title = null)]'
    strata report r.json --html page.html
    occurs page.html '<h3>Where a random read spends its time' 2
}

@test "like views of several results share a chart, and past eight the rest are counted" {
    for n in 0 1 2 3 4 5 6 7 8 9; do cp "$FIXTURE" $n.json; done
    strata report {0..9}.json --html page.html
    exits 0
    occurs page.html '<h3>Transfer rate by record size' 1
    occurs page.html 'small records cannot hide' 1
    has page.html '</svg>7.json</li>'
    has page.html '</svg>2 more</li>'
}

@test "the rows hold the result's own numbers, and nothing where it has none" {
    strata report "$FIXTURE" "$FIXTURE" --csv rows.csv
    exits 0
    read_csv rows.csv
    holds 'map([.record_bytes, .iops, .bytes_per_s, .latency_p99_ns | tonumber]) ==
           ($r[0].measurements | . + . | map([.record_bytes, .iops, .bytes_per_s, .latency_ns.p99]))' \
        --slurpfile r "$FIXTURE"
    holds '.[3] | .flags == "noisy" and .device_read_ios == "" and .model == "Made-up disk"'
    [ "$(head -c 5 rows.csv)" = file, ]
}

@test "no text becomes a formula, breaks a row or loses its accents" {
    variant r.json '.targets[0] += {path: "=1+1", model: " @a,\"b\"\r\nc;+d", driver: "-é"}'
    strata report r.json --csv rows.csv
    read_csv rows.csv
    holds 'length == 4 and .[0].target == $q + "=1+1" and .[0].driver == $q + "-é"' --arg q "'"
    holds '.[0].model | startswith($q + " @a,\"b\"") and endswith("c;" + $q + "+d")' --arg q "'"
    [ "$(wc -l <rows.csv)" -eq 5 ]
    [ "$(head -c 3 rows.csv)" = $'\xef\xbb\xbf' ]
}

@test "markup and escape codes in any text of a result, or in its name, stay text" {
    variant '<evil>.json' 'walk(if type == "object" then with_entries(
        if .key | IN("kind", "unit", "status", "probe") then . else
        .value |= walk(if type == "string" and (test("^(table|note|series|stack|map|verbatim|ok|survey)$") | not)
                       then "\"><evil>\u001b[2J" else . end) end) else . end) | .host["<evil>"] = 1'
    strata report '<evil>.json' "$FIXTURE" --html page.html --csv rows.csv
    exits 0
    has page.html '&#34;&#62;&#60;evil&#62;'
    lacks page.html $'<evil|\e'
    lacks rows.csv $'\e'
    strata report '<evil>.json'
    lacks out $'\e'
}

@test "zero, negative, huge and missing values give no broken coordinate" {
    for value in 0 -5 1e-300 1e300 null '"text"' '[]'; do
        variant r.json "(.views, .measurements[].timeline, .measurements[].latency_histogram,
            .measurements[].latency_ns[], .targets[0].stack) |= walk(if type == \"number\" then $value else . end)"
        strata report r.json --html page.html --csv rows.csv
        exits 0
        lacks page.html '[^a-z](nan|inf)[^a-z]|(x|y|width)="-?[0-9]{5}'
        lacks rows.csv ',-?(nan|inf)'
    done
}

@test "a failed run says so before anything else" {
    variant r.json '.status = "failed" | .errors = [{code: "io", message: "sector 7 is unreadable"}]'
    strata report r.json --html page.html
    sed '/<figure/,$d' page.html >out
    says 'Status: failed.*sector 7 is unreadable.*These figures'
}

@test "a unit that this version does not know is named, and its figures are marked" {
    variant later.json 'del(.classic) | .views = [{kind: "table", title: "T",
        rows: [[1.25, {value: 7, unit: "kelvin"}]],
        columns: [{title: "a", unit: "joules"}, {title: "b", unit: "count"}]}]'
    strata report later.json
    exits 0
    says '1.25 \[\?\] 7 \[\?\].*warning \(unit\).*"joules".*"kelvin"'
    strata report later.json --html later.html
    has later.html '1.25 [?]'
    has later.html joules
}

@test "the page's command line has no --force, and a disk's stable name" {
    make_file disk 1
    strata seq disk --op write --backend readwrite --count 1 --destroy --force -o saved.json
    exits 0
    jq '.targets[0].stack[0].names = ["vg/lv", "/dev/disk/by-id/lvm-pv-uuid-1", "/dev/disk/by-id/wwn-0x5"]' \
        saved.json >named.json
    strata report named.json --html page.html
    exits 0
    grep -q 'seq /dev/disk/by-id/wwn-0x5 --op write .* --destroy -o saved.json</pre>' page.html
    run ! grep -e --force page.html
}
