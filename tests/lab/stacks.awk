# Given /proc/kallsyms and `perf script -F comm,time,ip,sym`, gives the share of busy samples, and each
# innermost module's share of those, as JSON.
function finish() {
    if (command != "" && command !~ /^perf/ && (!idle || owner != "")) { busy++; count[owner]++ }
    command = owner = ""; idle = 0
}
# By address, since perf 6.1 names nothing in some modules of newer kernels.
function page(address) { return substr(address, 1, 13) }
NR == FNR { if ($4 ~ /bfq|dm_crypt|dm_mod|null_blk|scsi_debug|scsi_mod|ext4/) module[page($1)] = substr($4, 2, length($4) - 2); next }
/^[^ \t]/ {
    finish(); first = first ? first : $NF + 0
    if ($NF - first > 0.5 && $NF - first < 3.1) { command = $1; all++ } # while the load is steady
    next
}
$2 == "do_idle" { idle = 1 }
owner != "" { next }
page($1) in module { owner = module[page($1)]; next }
$2 ~ /^_*(blk|submit_bio|bio_endio)/ { owner = "block" }
$2 ~ /^_*(iomap_|dd_|schedule$|try_to_wake_up)/ { owner = "elsewhere" }
END {
    finish()
    printf "{\"busy\": %.4f, \"shares\": {\"\": 0", busy / all
    for (name in count) if (name != "" && name != "elsewhere") printf ", \"%s\": %.4f", name, count[name] / busy
    print "}}"
}
