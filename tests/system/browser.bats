#!/usr/bin/env bats
# The HTML report, as headless Chromium lays it out at the widths of a phone, a tablet and a desk.
# shellcheck disable=SC2016 # the dollars are jq's
load ../cli/helpers

FIXTURE=$ROOT/tests/fixtures/every-view.json

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    BROWSER=$(command -v chromium || command -v chromium-browser) || skip "chromium is not installed"
    cp "$FIXTURE" a.json
    jq '.views[2].lines[0].points[] |= [.[0], .[1] / 2]' a.json >b.json
    : >err
}

browse() {
    local options=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --user-data-dir="$PWD/profile")
    [ "$(id -u)" -ne 0 ] || options+=(--no-sandbox)
    timeout 120 "$BROWSER" "${options[@]}" "$@" 2>browser.log
}

# inspect light|dark: leaves in `out` what browser.html found at each width.
inspect() {
    cp "$BATS_TEST_DIRNAME/browser.html" .
    browse --allow-file-access-from-files --dump-dom \
        --blink-settings=preferredColorScheme="$([ "$1" = dark ] && echo 0 || echo 1)" \
        "file://$PWD/browser.html" | sed -n 's/^FOUND //p' >out
    holds 'length == 3'
}

is_readable() {
    holds 'all(.sideways == 0 and .labels > 40 and .clipped == 0 and .collisions == 0)'
    holds 'all(.smallest_label >= 11 and .text_contrast >= 4.5 and .line_contrast >= 3)'
}

@test "in light, an overlay is readable, in order, to scale, and needs no colour" {
    "$STRATA" report a.json b.json --html report.html >/dev/null
    inspect light
    is_readable
    holds 'all(.paper > 0.9 and .order == (.order | sort))'
    holds 'all(.dashes | unique | length == 2)'
    holds 'all(.top_label == "600 MiB/s" and (.last_marker - $rate / 600 / 1048576 | fabs) < 0.01)' \
        --argjson rate "$(jq '.views[2].lines[0].points[-1][1]' a.json)"
}

@test "in dark, it is as readable, and long names full of markup stay text" {
    name='</title><script>alert(1)</script><img src=x>"><iframe>'$(printf 'w%.0s' {1..120})
    jq --arg name "$name" '(.targets[0].model, .summary[0], .views[].title, .host.name,
        .targets[0].stack[].name, .measurements[].name, .views[0].rows[0][0]) = $name' \
        "$FIXTURE" >a.json
    "$STRATA" report a.json --html report.html >/dev/null
    inspect dark
    is_readable
    holds 'all(.paper < 0.05)'
    holds 'all(.elements | any(IN("script", "img", "iframe")) | not)'
    holds 'all(.title | contains("script&gt;alert(1)"))'
}

@test "on paper, the verdict and the charts' lettering are there, on white even from a dark screen" {
    command -v pdftotext >/dev/null || skip "pdftotext (poppler-utils) is not installed"
    "$STRATA" report a.json --html report.html >/dev/null
    browse --blink-settings=preferredColorScheme=0 --print-to-pdf=report.pdf \
        "file://$PWD/report.html" >/dev/null
    pdftotext -layout report.pdf out
    says 'Sequential reads reach 476 MiB/s.* 600 MiB/s.*Latency distribution.*megaraid_sas'
    pdftoppm -gray -r 10 -singlefile report.pdf page
    [ "$(od -An -v -tu1 -w1 page.pgm | awk '{sum += $1} END {print int(sum / NR)}')" -gt 220 ]
}
