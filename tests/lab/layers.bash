# shellcheck shell=bash
# Assertions on the result of strata layers.

boot_layers_lab() { boot_lab --file "$BATS_TEST_DIRNAME/layers.library" "$@"; }

# The first strength always; the others in a full run.
strengths() { if [ -n "${FULL:-}" ]; then echo "$@"; else echo "$1"; fi; }

of() { holds "def near_1: . > 0.85 and . < 1.15; .findings.workloads[] | select(.name == \"$1\") | $2"; }
blames() { exits 0 && of "$1" ".verdict == \"$2\""; }

# measures WORKLOAD LAYER MILLISECONDS
measures() { of "$1" ".layers[] | select(.name == \"$2\") | .added_ns / ($3 * 1e6) | near_1"; }

md_counts() { [ "$(<"$RECORDS/md-iostats.out")" = 1 ]; }
lacks_counters() { blames "$1" inconclusive && says 'inconclusive, as the device keeps no counters'; }
