#!/usr/bin/env python3
"""strata may change no file and no byte that fio leaves alone. Prints each case in which it does.

  fio_where.py STRATA FIRST_SEED COUNT

Each seed makes a command line or job files out of all that decides where writes go. Both programs
run them in a folder of files that hold only x, and write only w. Seeds below 0 are fixed cases.
"""
import concurrent.futures
import os
import random
import subprocess
import sys
import tempfile

STRATA = sys.argv[1]
FIO = os.environ.get("FIO", "fio")
KIB = 1024
SEEDED = {name: 256 * KIB for name in ("a", "b", "c", "d/a", "d/b", "e/a", "j.0.0", "k.1.0", "d/j.0.0", "f.0", "f.1")}
SEEDED |= {"short": 16 * KIB, "twinned": 16 * KIB, "behind": 16 * KIB, "odd": 100_000, "l_bw.1.log": 9, "j_bw.1.log": 9,
           "l_bw.2.log": 9, "k_bw.2.log": 9, "l_bw.log": 9}
LINKS = {"link": "b", "shortlink": "behind"}
INCLUDES = {"more": "offset=128k\n", "jobs/more": "offset=0\n",
            "played": "fio version 2 iolog\nb add\nc add\nb open\nc open\nc write 8192 4096\nb write 4096 512\n"}
ALWAYS = ["buffer_pattern=0x77", "thread", "disk_util=0", "clocksource=clock_gettime"]

Section = tuple[str, list[str]]
Case = tuple[list[str], list[Section], list[list[Section]]]  # arguments, the command line's sections, files


def in_file(*sections: str) -> Case:
    return [], [], [[(title, options) for title, *options in map(str.split, sections)]]


def on_line(*sections: str) -> Case:
    return [], in_file(*sections)[2][0], []


FIXED: list[Case] = [
    in_file("global directory=d", "j filename=TOP/a rw=write size=8k"),
    in_file("global filename=a:b", "j rw=write size=64k nrfiles=1"),
    in_file("global offset=50% filename=a", "j rw=write size=8k offset=0"),
    in_file("global size=25% filename=a", "j rw=write size=128k"),
    in_file("global filename=a:b", "global nrfiles=1", "j rw=write size=64k"),
    in_file("j filename=a rw=write size=32k zonemode=strided zonesize=8k zoneskip=8k openfiles=2"),
    in_file("Global filename=a", "j rw=write size=8k"),
    in_file("j filename=a rw=write size=8k include"),
    in_file("j filename=b size=8k", "k filename=link size=8k unlink=1"),
    in_file("j filename=shortlink rw=write size=64k"),
    in_file("j filename=twinned rw=write size=64k"),
    in_file("global write_bw_log=l", "j filename=a write_bw_log"),
    in_file("j filename_format=f.$filenum rw=write size=8k numjobs=2 offset_increment=8k"),
    in_file("j filename=a rw=write bs=4k,32k offset=30% size=32k"),
    in_file("j filename=a rw=write:-8k offset=16k size=64k io_size=8k"),
    in_file("j filename=odd rw=write filesize=8k-1m"),
    in_file("j filename=a rw=write:-8k filesize=32k zonemode=strided zonesize=8k zonerange=16k zoneskip=8k"),
    in_file("j filename=a rw=write size=8k bs=8k io_size=25%"),
    in_file("link rw=write size=8k"),
    in_file("j filename=a rw=write verify=md5 verify_only continue_on_error=all"),
    in_file("j filename=a:b:c rw=write size=96k io_size=40k openfiles=1"),
    in_file("j filename=a ioengine=mmap rw=write offset=20k size=8k"),
    in_file("j filename=a read_iolog=played offset=16k unlink=0"),
    in_file("j filename=a rw=write size=8k file_append=1 offset=16k"),
    in_file("j filename=short rw=write filesize=32k file_append=1"),
    in_file("j rw=write size=8k loops=2 unlink_each_loop=1"),
    in_file("j filename=a ioengine=falloc rw=trim offset=20k size=8k"),
    in_file("j read_iolog=played replay_redirect=a loops=2"),
    on_line("j filename=a#b rw=write size=8k"),
    on_line("j filename=a${NOTHING} rw=write size=8k"),
    on_line("j filename=a rw=write size=8k offset=0x1000k"),
    (["--section=k"], on_line("j offset=64k", "k filename=a rw=write size=8k")[1], []),
    ([], [("global", ["filename=a"])], in_file("j size=8k")[2] + in_file("k rw=write size=8k")[2]),
]

CHOICES: list[tuple[float, str, str]] = [
    (0.45, "filename", r"a a a b a:b b:a:c odd new short link TOP/a d/a a\:b :a::b: shortlink twinned"),
    (0.15, "directory", "d e d:e TOP/d"),
    (0.15, "nrfiles", "1 1 2 3"),
    (0.1, "filename_format", "f.$filenum f.$jobnum $JOBNAME.$filenum.$jobnum d/$jobname.$jobnum.$filenum a"),
    (0.5, "size", "8k 32k 32k 50k 64k 300k 10% 33% 50% 100% 0"),
    (0.08, "filesize", "32k 100k 300k"),
    (0.3, "offset", "0 4k 20k 1000 128k 0% 10% 33% 50%"),
    (0.12, "offset_increment", "0 16k 64k 10% 25%"),
    (0.06, "offset_align", "512 16k"),
    (0.15, "numjobs", "2 3"),
    (0.12, "io_size", "8k 24k 600k 25% 50%"),
    (0.06, "number_ios", "1 5"),
    (0.25, "bs", "512 2300 8k 4k,16k 16k,4k"),
    (0.4, "rw", "write write write read write:4k write:20k write:-8k write:-12k"),
    (0.06, "zonemode", "strided"),
    (0.06, "loops", "2"),
    (0.08, "ioengine", "libaio posixaio mmap null splice falloc"),
    (0.06, "unlink", "0 1 1"),
    (0.04, "file_append", "1"),
    (0.04, "unlink_each_loop", "1"),
    (0.03, "create_only", "1"),
    (0.03, "create_on_open", "1"),
    (0.03, "allow_file_create", "0"),
    (0.04, "overwrite", "1"),
    (0.04, "kb_base", "1000"),
    (0.05, "file_service_type", "sequential roundrobin:3"),
    (0.08, "write_bw_log", "l d/l"),
    (0.03, "per_job_logs", "0"),
    (0.03, "name", "j k"),
    (0.08, "openfiles", "1 2"),
    (0.03, "read_iolog", "played"),
    (0.05, "replay_redirect", "a new"),
]


def make_case(seed: int) -> Case:
    if seed < 0:
        return FIXED[seed]
    dice = random.Random(seed)
    filed = dice.random() < 0.65

    def options(scale: float) -> list[str]:
        chosen = [f"{name}={dice.choice(values.split())}" for chance, name, values in CHOICES
                  if dice.random() < chance * scale and (filed or name != "name")]
        if "zonemode=strided" in chosen:
            chosen += [f"zone{name}={dice.choice(values)}k"
                       for name, values in (("size", (8, 16)), ("range", (8, 16, 64)), ("skip", (0, 8, 100)))]
        dice.shuffle(chosen)
        return chosen

    sections = [("global", ["rw=write"] + ["size=48k"] * (dice.random() < 0.6) + options(0.7))]
    for title in "jk"[:dice.choice([1, 1, 2])]:
        sections += [("global", options(0.4))] * (dice.random() < 0.2)
        sections += [(title, ["stonewall"] + options(1))]
    if not filed:
        return [], sections, []
    return ([], sections[:1], [sections[1:]]) if dice.random() < 0.2 else ([], [], [sections])


def seed_folder(top: str, case: Case) -> list[str]:
    """Returns the arguments."""
    def put(name: str, text: str) -> None:
        os.makedirs(os.path.dirname(f"{top}/{name}"), exist_ok=True)
        with open(f"{top}/{name}", "w") as file:
            file.write(text)

    for name, text in (INCLUDES | {name: "x" * size for name, size in SEEDED.items()}).items():
        put(name, text)
    for name, target in LINKS.items():
        os.symlink(target, f"{top}/{name}")
    os.link(f"{top}/twinned", f"{top}/twin")
    arguments = case[0] + [f"--{each}" for title, options in case[1] for each in [f"name={title}"] + ALWAYS + options]
    for number, sections in enumerate(case[2]):
        lines = [each for title, options in sections for each in [f"[{title}]"] + ALWAYS + options]
        put(f"jobs/{number}", "\n".join(lines).replace("include", "include more").replace("TOP", top) + "\n")
        arguments.append(f"jobs/{number}")
    return [each.replace("TOP", top) for each in arguments]


def contents(top: str) -> dict[str, bytes]:
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names]
    return {path.removeprefix(top + "/").replace(top, "/TOP"):
            b"-> " + os.readlink(path).encode() if os.path.islink(path) else open(path, "rb").read() for path in paths}


def changed_bytes(old: bytes, new: bytes | None) -> int:
    """A bit for each byte. A file that is gone, or has another length, is changed all over."""
    if new is None or len(new) != len(old):
        return -1
    return int.from_bytes(new.translate(bytes(byte != ord("x") for byte in range(256))), "little")


def run(program: list[str], case: Case) -> tuple[int, dict[str, int]]:
    with tempfile.TemporaryDirectory(dir=".") as name:
        top = os.path.abspath(name)
        arguments = seed_folder(top, case)
        before = contents(top)
        done = subprocess.run(program + arguments, cwd=top, capture_output=True, timeout=120, check=False)
        after = contents(top)
    return done.returncode, {path: changed_bytes(before[path], after.get(path)) if path in before else -1
                             for path in {*before, *after} if before.get(path) != after.get(path)}


def compare(seed: int) -> tuple[bool, list[str]]:
    """Whether both ran and strata changed something; and what it should not have."""
    case = make_case(seed)
    their_status, theirs = run([FIO, "--minimal"], case)
    our_status, ours = run([STRATA, "fio", "--minimal", "--destroy"], case)
    found = [f"exits with {our_status}"] if not 0 <= our_status <= 4 else []
    for path, changed in sorted(ours.items()):
        excess = changed & ~theirs.get(path, 0)
        spared = their_status > 0 and path in SEEDED and not path.endswith(".log")  # not by a crash of fio's
        if excess and (their_status == 0 or spared):
            found.append(f"changes {path} from byte {(excess & -excess).bit_length() // 8} on")
    words = [f"{seed}: {case}: fio exits with {their_status}; strata {each}" for each in found[:1]]
    return their_status == our_status == 0 and bool(ours), words


def main() -> bool:
    first, count = int(sys.argv[2]), int(sys.argv[3])
    with concurrent.futures.ThreadPoolExecutor(8) as pool:  # fio mostly sleeps
        outcomes = list(pool.map(compare, [*range(-len(FIXED), 0), *range(first, first + count)]))
    found = [line for _, lines in outcomes for line in lines]
    ran = sum(both_ran for both_ran, _ in outcomes)
    print("\n".join(found + [f"both ran and wrote in {ran} of {len(outcomes)} cases"]))
    return bool(found) or ran < len(outcomes) // 2  # refusing everything is no pass


sys.exit(main())
