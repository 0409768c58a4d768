#!/usr/bin/env bats
# The guides hang together. tests/lab/manual.bats runs their commands.
load ../cli/helpers

# anchors PAGE: its headings, spelt as links spell them.
anchors() {
    sed -n '/^\x60\x60/,/^\x60\x60/d; s/^##* //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'
}

@test "every link between the guides leads to a page and a heading" {
    cd "$ROOT/docs"
    broken=$(grep -oE '\]\([a-zA-Z.#0-9_-]+\)' ./*.md | while IFS=':#' read -r from page anchor; do
        page=${page#](} page=${page%)} anchor=${anchor%)}
        [ -f "${page:=$from}" ] && { [ -z "$anchor" ] || anchors "$page" | grep -xe "$anchor" >/dev/null; } ||
            echo "$from: $page#$anchor"
    done)
    echo "$broken"
    [ -z "$broken" ]
}

@test "the index names every guide and every command" {
    for page in "$ROOT"/docs/[a-z]*.md; do
        [[ $page == */README.md ]] || grep -qF "(${page##*/})" "$ROOT/docs/README.md" || echo "$page"
    done >missing
    [ -f "$page" ]
    "$STRATA" --help | sed -n '/^[A-Z].*?$/,/^$/s/^  \([a-z]*\) .*/\1/p' >commands
    grep -qx verify commands
    while read -r command; do
        grep -qF "\`$command\`" "$ROOT/docs/README.md" || echo "$command"
    done <commands >>missing
    cat missing
    [ ! -s missing ]
}

@test "the reference's tables are the code's" {
    grep -q '^| .--depth. | 1 | 4,096 |' "$ROOT/docs/reference.md"
    cmp "$ROOT/docs/reference.md" "${STRATA%/*}/manual/reference.md" # make reference mends it
}

@test "the guides come to 15,000 words at most" {
    for page in "$ROOT"/docs/*.md; do
        [[ ${page##*/} =~ ^(reference|methods|architecture|benchmarks).md$ ]] || cat "$page"
    done >guides
    wc -w <guides
    [ "$(wc -w <guides)" -le 15000 ]
}
