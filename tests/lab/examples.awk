# Prints "FILE:LINE<tab>COMMAND" for each strata command that a page shows: in a block of code, or
# between backticks if it names a path. In a block with a prompt, the other lines are output,
# and a command whose output starts with an error is marked "FILE:LINE:refused".
function emit(command, line) {
    release("")
    sub(/^(sudo |ssh [^ ]+ |build\/)+/, "", command)
    if (command !~ /^strata /) return
    sub(/ +(#|\||&|;|[0-9]?>>? ?[a-z\/]|< ?[a-z\/]).*/, "", command)
    if (command !~ /\.\.\.|[ =]\[?(TARGET|PATH|DIR|FILE|COMMAND|TRACE|JOB|[A-Z])\]?( |$)/)
        { place = FILENAME ":" line; held = command }
}

function release(mark) {
    if (held != "") print place mark "\t" held
    held = ""
}

function end_block() { prompted = 0; pending = "" }

{ release(/^ *strata: / ? ":refused" : "") }
END { release("") }
FNR == 1 { fenced = 0; end_block() }
/^```/ { fenced = !fenced; end_block(); next }

fenced || /^    / {
    text = $0
    sub(/^ +/, "", text)
    if (pending == "") {
        if (text ~ /^[$#] (sudo |ssh |build\/|strata )/) { prompted = 1; text = substr(text, 3) }
        else if (prompted) next
        first = FNR
    }
    pending = pending text
    if (!sub(/\\$/, "", pending)) { emit(pending, first); pending = "" }
    next
}

/./ {
    end_block()
    count = split($0, parts, "`")
    for (i = 2; i < count; i += 2)
        if (parts[i] ~ /[ =]\//) emit(parts[i], FNR)
}
