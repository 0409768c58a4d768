#!/usr/bin/env bats
# The write guard, as far as files show it. The lab has the disks.
load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    head -c 4M /dev/zero >disk
    mkfs.ext4 -qF -L precious disk
    cp disk before
}

refused() { fails_with 3 "$1" && cmp disk before; }

@test "every writing operation needs --destroy, and a signature --force too" {
    for op in write rewrite mixed read,write; do
        strata seq disk --op $op --force --json
        refused consent
        strata seq disk --op $op --destroy --json
        refused signature
        says 'ext4, labelled precious'
    done
    strata seq disk --op write --destroy --force --count 1
    exits 0
    run ! cmp -s disk before
}

@test "a partition table is a signature" {
    head -c 4M /dev/zero >disk
    echo 'label: gpt' | sfdisk --quiet disk
    cp disk before
    strata seq disk --op write --destroy --json
    refused signature
    says gpt
}

@test "one refused target keeps all from being written" {
    head -c 1M /dev/zero >blank
    strata seq blank disk --op write --destroy --json
    refused signature
    cmp -n 1048576 blank /dev/zero
}

@test "a file that another program has locked is in use" {
    exec 7<disk
    flock 7
    strata seq disk --op write --destroy --force --json
    exec 7<&-
    refused in-use
}

@test "so is one that a process has open for writing, which is named" {
    exec 7<>disk
    strata seq disk --op write --destroy --force --json 7<&-
    exec 7<&-
    refused in-use
    says 'open for writing by .*process [0-9]+'
}

@test "--dry-run says what it would do, and does nothing" {
    strata seq disk --op write --destroy --force --offset 1M --time 1h --dry-run --log log
    exits 0
    says 'OVERWRITE disk within 3 MiB \(bytes 1048576 to 4194303\).* 60 min'
    cmp disk before
    [ ! -e log ]
}

@test "no output goes over the target, by any name" {
    ln disk hard
    ln -s disk soft
    for option in -o --log --stream --html --csv; do
        for name in disk hard soft; do
            strata seq disk $option $name --json
            refused output
        done
    done
    # shellcheck disable=SC2094 # that is the slip being tested
    run -3 bash -c "'$STRATA' seq disk --count 1 1<>disk 2>&1"
    cmp disk before
}

@test "a slip does not cost the result saved earlier" {
    strata seq disk --count 1 -o result.json
    cp result.json good.json
    strata seq misspelt -o result.json
    exits 2
    cmp result.json good.json
    strata seq disk -o twice --log ./twice
    exits 2
    strata seq disk -o missing/result.json
    exits 2
}
