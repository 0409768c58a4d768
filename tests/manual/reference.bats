#!/usr/bin/env bats
# The manual page and the completions, as `make manual` leaves them beside the program.
load ../cli/helpers

MANUAL=${STRATA%/*}/manual

# The options that --help lists for a command.
options_of() { "$STRATA" "$@" --help | grep -oE '^  (-., )?--[a-z-]+' | grep -oE -- '--.*'; }

# in_bash WORD...: the offers for the last word.
in_bash() {
    # shellcheck disable=SC2016 # expanded by the inner shell
    bash -c '. "$0"; COMP_WORDS=(strata "$@") COMP_CWORD=$#; _strata; echo "${COMPREPLY[*]}"' \
        "$MANUAL/strata.bash" "$@"
}

@test "the manual page is well formed, and it and the completions have what --help has" {
    command -v mandoc >/dev/null || skip "mandoc is not installed"
    mandoc -Tlint -Wwarning "$MANUAL/strata.1"
    mandoc -Tascii "$MANUAL/strata.1" | sed 's/.\x08//g' >manual
    sed -n 's/^   strata \([a-z ]*[a-z]\).*/\1/p' manual >commands
    "$STRATA" --help | sed -n '/^[A-Z].*?$/,/^$/s/^  \([a-z ]*[a-z]\)  .*/\1/p' | diff - commands
    grep -qx 'fs postmark' commands
    while read -ra words; do
        options_of "${words[@]}" | grep -vx -- --help | sort >expected
        in_bash "${words[@]}" -- | tr ' ' '\n' | grep -vx -- --help | sort >offered
        [ "${words[0]}" != fio ] || { comm -12 expected offered >own; mv own offered; }
        diff expected offered
        while read -r option; do grep -qE -- "^ {5,7}(-., )?$option( |$)" manual; done <expected
    done <commands
}

@test "the fleet's manual page is well formed, and has the script's options" {
    command -v mandoc >/dev/null || skip "mandoc is not installed"
    mandoc -Tlint -Wwarning "$MANUAL/strata-fleet.1"
    diff <(sed -n 's/^ *add(\("-.", \)\{0,1\}"\(--[a-z-]*\)".*/\2/p' "$ROOT/contrib/fleet") \
        <(mandoc -Tascii "$MANUAL/strata-fleet.1" | sed 's/.\x08//g' |
            sed -n '/^OPTIONS/,$s/^ \{5,7\}\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
}

@test "bash completes commands, options and values, and leaves paths to the shell" {
    [ "$(in_bash sw)" = sweep ]
    [ "$(in_bash fs po)" = postmark ]
    [ "$(in_bash /dev/sdb --dr)" = --dry-run ]
    [ "$(in_bash seek --op read,mi)" = read,mixed ]
    [ "$(in_bash seq --sync = ea)" = each ]
    [ "$(in_bash power)" = powercut ]
    [ "$(in_bash tu)" = tune ]
    [ "$(in_bash accept --resu)" = --resume ]
    [ "$(in_bash fio --numj)" = --numjobs ]
    [ "$(in_bash fio --ioengine = lib)" = libaio ]
    [ "$(in_bash fio --stonewall --numj)" = --numjobs ]
    [ -z "$(in_bash report --destr)" ]
    [ -z "$(in_bash seek --json se)" ]
}

@test "zsh completes them too, at a real prompt" {
    command -v zsh >/dev/null || skip "zsh is not installed"
    touch result.json
    install -D "$MANUAL/strata.zsh" functions/_strata
    timeout 60 zsh -f "$BATS_TEST_DIRNAME/complete.zsh" "$PWD/functions" \
        'strata sw' 'strata fs po' 'strata fs postmark --transa' 'strata seek --op read,mi' \
        'strata report resu' 'strata fio --numj' 'strata fio --ioengine=lib' >out
    diff - out <<'END'
strata sweep
strata fs postmark
strata fs postmark --transactions=
strata seek --op read,mixed
strata report result.json
strata fio --numjobs=
strata fio --ioengine=libaio
END
}
