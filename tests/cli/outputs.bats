#!/usr/bin/env bats
# No output costs the user an input, another output, or an older file for nothing.
# shellcheck disable=SC2094 # reading and writing one file is the slip under test
load helpers

setup() {
    begin_test
    make_file disk 1
    printf 'start_ns,thread,op,offset,length,latency_ns,error\n0,0,read,0,4096,1000,0\n' >trace
    cp trace trace.before
}

@test "no output goes over an input, by any name or through stdin" {
    ln trace hard
    ln -s trace soft
    for option in -o --log --stream --html --csv; do
        for name in trace hard soft; do
            strata replay trace disk $option $name --json
            fails_with 3 output
            strata seq disk $option $name --json <trace
            fails_with 3 output
        done
    done
    strata powercut disk --check --journal - -o trace --json <trace
    fails_with 3 output
    cmp trace trace.before
    printf '[a]\nfilename=disk\n' | tee job >job.before
    strata fio - --output=job <job
    exits 3
    cmp job job.before
}

@test "nor over an input that another input names" {
    echo 'set number 5' >inner
    printf 'load inner\nrun\n' >script
    strata fs postmark . --script script -o inner --json
    fails_with 3 output
    [ "$(cat inner)" = 'set number 5' ]
    printf 'set number 5\nrun report\n' >script
    echo earlier >report
    strata fs postmark . --script script -o report
    exits 2
    [ "$(cat report)" = earlier ]
}

@test "stdout and stderr are not appended to an input" {
    cp disk other
    run -3 bash -c "'$STRATA' report - <trace 2>>trace"
    run -3 bash -c "'$STRATA' compare disk other --replay trace >>trace 2>&1"
    cmp trace trace.before
}

@test "two outputs do not meet in a file that is yet to be made" {
    ln -s new dangling
    strata seq disk --count 1 --log dangling -o new
    exits 2
    says 'two outputs'
    strata fio --name=a --filename=disk --write_bw_log=a --output=a_bw.1.log
    exits 2
    strata fio --name=a --filename=new --size=64k --rw=write --output=dangling
    exits 3
    [ ! -e new ]
    strata seq disk --count 1 -o dangling
    exits 0
    [ -L dangling ]
    file_holds new '.status == "ok"'
}

@test "a log or a stream is replaced only by a run that has a line for it" {
    seq 5000 | tee log >stream
    strata seq disk --count 1 --log log --stream missing/stream
    exits 2
    run -124 timeout 0.3 "$STRATA" seq disk --log log --stream stream --start-at "@$(($(date +%s) + 600))"
    seq 5000 | cmp - log
    # If the host was slow to end that, it had a line.
    seq 5000 | cmp - stream || file_holds stream '.activity == "waiting to start"'
    strata seq disk --count 1 --log log --stream stream
    exits 0
    [ "$(wc -l <log)" -eq 2 ]
    [ "$(head -n 1 log)" = "$(head -n 1 trace)" ]
    jq -se 'map(.ios) | add == 1' stream
}

@test "an output that stderr is appended to keeps what it held" {
    echo earlier >log
    "$STRATA" seq disk --count 1 --log log 2>>log >out
    [ "$(head -n 1 log)" = earlier ]
    grep -q ',read,0,' log
}

@test "a scan that ends early with nothing found leaves the list of bad blocks" {
    echo 17 >list
    truncate -s 1T large
    launch scan large --badblocks list --record 4K --log log
    await has_lines log 2
    reap TERM
    exits 143
    says 'list is left as it was'
    [ "$(cat list)" = 17 ]
    strata scan disk --badblocks list
    exits 0
    [ ! -s list ]
}

@test "an option whose value was forgotten does not take an image or a record of another kind" {
    make_file random 1
    truncate -s 1M image
    /sbin/mkfs.ext4 -qF image
    cp "$ROOT/tests/fixtures/powercut-v1.journal" journal
    strata seq disk --count 1 -o result
    jq -c . result >compact
    cksum random image journal result compact trace >sums
    refused() { strata "$@" --json && fails_with 3 output; }
    for name in random image journal result compact trace; do
        for option in --html --csv --stream --badblocks; do refused scan $option $name disk; done
        [ $name = trace ] || refused seq --log $name disk
    done
    for name in random image journal trace; do
        refused seq -o $name disk
        refused fio --output $name --name=a --filename=disk
    done
    strata report --html compact result
    exits 3
    says 'compact, which holds a saved result'
    cksum random image journal result compact trace | cmp - sums
}

@test "each output replaces an earlier one of its kind, and keeps its owner and mode" {
    all() { strata seq disk --count 1 -o result --html page --csv table --log log --stream stream; }
    all
    chmod 600 result
    [ "$(id -u)" -ne 0 ] || chown 12:34 result
    before=$(stat -c '%a %u %g' result)
    all
    exits 0
    strata fio --name=a --filename=disk -o result
    exits 0
    file_holds result '.probe == "fio"'
    [ "$(stat -c '%a %u %g' result)" = "$before" ]
}
