#!/usr/bin/env bats
# Every way to install strata, tried outside the checkout. Nothing is installed on the machine.
# All of them start from a clone, so it is the last commit that is tested.
load ../cli/helpers

# Unoptimised, because what is tested is the packaging, and there are several builds.
quick_make() {
    env -u MAKEFLAGS -u MAKELEVEL -u BUILD DEB_BUILD_OPTIONS=noopt \
        make -s -j"$(getconf _NPROCESSORS_ONLN)" CFLAGS=-O0 "$@"
}

setup_file() {
    [ -e "$ROOT/.git" ] || skip_file "the tarball and the clone are made from a git checkout"
    [ -z "${FILE_SKIPPED:-}" ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    git clone -q "file://$ROOT" clone
    quick_make -C clone
    export CLONE=$PWD/clone INSTALLED=$PWD/prefix
    quick_make -C clone install PREFIX="$INSTALLED"
}

# surveys PROGRAM
surveys() {
    mkdir -p scratch
    STRATA=$1 strata scratch --size 8M --time 5ms --json
    exits 0
    holds '.probe == "survey" and (.measurements | length > 2 and all(.ios > 0))'
}

# runs_fio_job PROGRAM [WORD]
runs_fio_job() {
    "$@" --name=job --size=64k --rw=write --unlink=1 --output-format=json >out 2>err
    holds '.jobs[0].write.io_bytes == 65536'
}

# carries_everything PREFIX. The ssh here runs the node's command on this machine, in ./scratch.
carries_everything() {
    runs_fio_job "$1/libexec/strata/fio"
    runs_fio_job "$1/libexec/strata/strata-static" fio
    ls "$1"/share/man/man1/strata{,-fleet}.1* "$1"/share/doc/strata/{README,docs/README.md}
    for command in powercut tune accept; do
        grep -qw $command "$1/share/bash-completion/completions/strata"
        grep -qw $command "$1"/share/zsh/*/_strata
        "$1/libexec/strata/strata-static" $command --help | grep "strata $command" >/dev/null
    done
    mkdir bin
    # shellcheck disable=SC2016 # expanded by that script
    printf '#!/bin/bash\ncd scratch && exec sh -c "${!#}"\n' >bin/ssh
    chmod +x bin/ssh
    PATH=$PWD/bin:$PATH "$1/bin/strata-fleet" -w a,b --json seek . --size 1M --count 9 >out 2>err
    holds '.probe == "compare" and (.findings.contenders | length == 2)'
}

@test "installed from a clone, it runs the survey" {
    surveys "$INSTALLED/bin/strata"
    carries_everything "$INSTALLED"
}

@test "install honours DESTDIR and builds nothing, and uninstall takes only its own files" {
    mkdir -p 'a root/opt/x/bin'
    touch 'a root/opt/x/bin/other' before
    (umask 077 && quick_make -C "$CLONE" install DESTDIR="$PWD/a root" PREFIX=/opt/x)
    [ -s 'a root/opt/x/share/man/man1/strata.1' ]
    [ -z "$(find 'a root' ! -name other ! -perm -444)" ]
    [ -z "$(find "$CLONE" -type f -newer before)" ]
    quick_make -C "$CLONE" uninstall DESTDIR="$PWD/a root" PREFIX=/opt/x
    [ "$(find 'a root' ! -type d -o -name '*strata*')" = 'a root/opt/x/bin/other' ]
}

@test "installed from the tarball, and from a .deb made of it, it runs the survey" {
    quick_make -C "$CLONE" dist
    tar xzf "$CLONE"/build/strata-*.tar.gz
    mv strata-* source
    if command -v dpkg-shlibdeps >/dev/null; then
        quick_make -C source deb # which runs the tarball's `make install`
        cp source/build/strata_*.deb "$BATS_FILE_TMPDIR/strata.deb"
        dpkg-deb --extract "$BATS_FILE_TMPDIR/strata.deb" root
        dpkg-deb --field "$BATS_FILE_TMPDIR/strata.deb" Depends | grep -q 'libblkid.*libjansson'
        dpkg-deb --field "$BATS_FILE_TMPDIR/strata.deb" Depends | grep -qvE 'python|ssh|smartmontools'
        dpkg-deb --field "$BATS_FILE_TMPDIR/strata.deb" Recommends | grep -q 'python3-clustershell.*smartmontools'
    else
        quick_make -C source install DESTDIR="$PWD/root" PREFIX=/usr
    fi
    rm -r source
    surveys root/usr/bin/strata
    carries_everything "$PWD/root/usr"
}

@test "lintian finds only what a maintainer must fill in" {
    command -v lintian >/dev/null || skip "lintian is not installed"
    [ -e "$BATS_FILE_TMPDIR/strata.deb" ] || skip "the test above made no package"
    lintian --allow-root --fail-on none "$BATS_FILE_TMPDIR/strata.deb" >out 2>err
    run ! grep -vx 'E: strata: no-copyright-file' out
}

@test "the static program needs no library, keeps the queued backends and tracing, and runs the survey" {
    quick_make -C "$CLONE" static
    cp "$CLONE/build/strata-static" .
    readelf --program-headers strata-static >out 2>err
    says LOAD
    never_says 'INTERP|DYNAMIC'
    surveys ./strata-static
    runs_fio_job ./strata-static fio
    kept() { "$1" --version | sed -n 's/^built with://p' | grep -oE 'liburing|libaio|libbpf' | sort; }
    [ "$(kept ./strata-static)" = "$(kept "$INSTALLED/bin/strata")" ]
}

@test "the static program traces for watch, in the lab" {
    why=$("$ROOT/tests/lab/lab" --check 2>&1) || [ $? != 77 ] || skip "$why"
    program=$INSTALLED/libexec/strata/strata-static
    built_with libbpf || skip "strata was built without libbpf"
    cat >guest <<'END'
dir=$(make_ext4 "$SAS")
strata-static watch "$dir" --json -- strata-static fio --name=job --directory="$dir" --size=400k \
    --rw=write --direct=1 --output=/dev/null
END
    "$ROOT/tests/lab/lab" --with "$program" --timeout 300 guest >out 2>err
    holds '.findings | .source == "trace" and .command_status == 0'
    holds 'any(.measurements[]; .op == "write" and .ios >= 100)'
}
