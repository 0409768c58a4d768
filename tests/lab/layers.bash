# shellcheck shell=bash
# Assertions on the result of strata layers.

# The first strength always; the others in a full run.
strengths() { if [ -n "${FULL:-}" ]; then echo "$@"; else echo "$1"; fi; }

of() { holds ".findings.workloads[] | select(.name == \"$1\") | $2"; }
blames() { exits 0 && of "$1" ".verdict == \"$2\""; }

# Within 15% of 1 in a full run; the usual run has to pass on a loaded host too.
near_1() { if [ -n "${FULL:-}" ]; then echo '. > 0.85 and . < 1.15'; else echo '. > 0.5 and . < 2'; fi; }

# measures WORKLOAD LAYER MILLISECONDS
measures() { of "$1" ".layers[] | select(.name == \"$2\") | .added_ns / ($3 * 1e6) | $(near_1)"; }
