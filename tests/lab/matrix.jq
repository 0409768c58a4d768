# Judges one cell of the matrix: {row, command, harm, sees, proven, status, result}. It adds
# "outcome": told, undecided, blind or calm if all is as it should be; else what is wrong.

def last_sentence: .result.summary[-1] // "";
def open_events: [.result.events[]? | select(.harmless | not)];
def warned($code): any(.result.warnings[]; .code == $code);
def says($words): any(.result.summary[]; test($words; "i"));

def accuses: (.result.verdict | IN("suspect", "fail")) or .status == 1
    or any(.result.checks[]?; .outcome | IN("suspect", "fail"));
def closes_in_doubt: last_sentence | test("^(SUSPECT|FAIL|INCONCLUSIVE|Meanwhile|No .* is given)");

# A disk's first five flushes may take 10 s, as it may have a cache to drain. By its seed,
# stress may have one of those in flight as the short pause begins.
def pause_met_an_early_flush: .row == "plant_short_stall" and .command == "stress" and
    any(.result.measurements[].by_op.sync // empty; .ios <= 5 and .latency_ns.max > 1e9);

def trouble: {
    told: ((open_events != [] and closes_in_doubt) or (last_sentence | test("kept a request waiting"))),
    claim: "stall|time.?out|reset|no (new )?(fault|error)"};

# For each harm: how a command that sees it tells of it, and the words in which one that cannot
# would claim its absence.
def harms: {
    answers: trouble,
    pauses: trouble,
    loss: {told: (says("degraded|lacks|lost a member") and (closes_in_doubt or .command == "info")), claim: "member"},
    redundancy: {told: (last_sentence | test("degraded|lacks|parity"; "i")), claim: "member|parity|mismatch"},
    pace: {told: (accuses and says("as long as") or any(.result.findings.comparisons[]?; .verdict == "faster")), claim: "pace"},
    member: {told: (says("slower|as long") and (accuses or .result.findings.slow_members != [])), claim: "slower|as long"},
    data: {told: accuses, claim: "as written|intact|no damage|is lost|checks of.* data"},
    medium: {told: accuses, claim: "medium"},
    sharing: {told: (warned("busy") and (last_sentence | test("^Other traffic"))), claim: "alone|no other|idle"}
};

# The verdict, the checks, the last sentence and the exit code are one story.
def consistent: .result.verdict as $verdict | if $verdict == null then true else
    (last_sentence | startswith($verdict | ascii_upcase)) or ($verdict == "inconclusive" and .status != 0) end
    and ($verdict != "pass" or (.status == 0 and open_events == []))
    and ($verdict == null or $verdict == "pass" or .status != 0 or (.command | IN("raid", "health")));

.outcome =
    if .result == null or .status > 4 or .status == 2 or .status == 3 then "did not run"
    elif .proven | not then "the plant was not at work"
    elif consistent | not then "inconsistent"
    elif .harm == "none" then
        if accuses or open_events != [] or warned("busy") or
            if warned("stopped") then says("did not keep") else last_sentence | test("^No .* is given") end
        then "wolf" else "calm" end
    else harms[.harm] as $harm | .harm as $name |
        if $harm.told then "told"
        elif .result.verdict == "inconclusive" then "undecided"
        elif pause_met_an_early_flush then "blind"
        elif .sees | split(" ") | index($name) then "false all-clear"
        elif (closes_in_doubt | not) and (last_sentence | test($harm.claim)) then "claims what it cannot see"
        else "blind" end
    end
