#!/usr/bin/env python3
"""Runs the same jobs under fio and under strata, and prints where they differ.

  fio_differ.py STRATA jobs FIRST_SEED COUNT   seeded combinations of options
  fio_differ.py STRATA same JOB...             given jobs, compared in the same way
  fio_differ.py STRATA spread JOB...           the distribution of random requests
  fio_differ.py STRATA keys JOB...             the keys and types of the JSON, and the terse fields

A JOB is options with spaces between them. FIO=PATH names the peer.
Flushes are counted by strace, files by stat, offsets from the logs.
"""
import collections
import concurrent.futures
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from typing import Any, Callable, Iterator, Sequence

STRATA = sys.argv[1]
FIO = os.environ.get("FIO", "fio")
DIRECTIONS = ("read", "write", "trim")
Outcome = collections.namedtuple("Outcome", "status jobs files requests flushes errors")
Job = dict[str, Any]


def run(program: list[str], options: list[str], old_bytes: int = 0, traced: bool = False) -> Outcome:
    with tempfile.TemporaryDirectory(dir=".") as top:
        top = os.path.abspath(top)
        work = top + "/work"
        os.mkdir(work)
        if old_bytes:
            with open(work + "/data", "wb") as old:
                old.write(b"x" * old_bytes)
        trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", top + "/trace"]
        done = subprocess.run(
            (trace if traced else []) + program
            + ["--name=j", "--output-format=json+", "--output=../out", "--write_iops_log=../l",
               "--log_offset=1", "--verify_state_save=0", "--disk_util=0"]
            + ["--" + option for option in options],
            cwd=work, capture_output=True, text=True, timeout=120, check=False,
            env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"} if traced else None)
        text = open(top + "/out").read() if os.path.exists(top + "/out") else ""
        jobs = json.loads(text[text.index("{"):])["jobs"] if "{" in text else []
        files = {os.path.relpath(os.path.join(folder, name), work): os.path.getsize(os.path.join(folder, name))
                 for folder, _, names in os.walk(work) for name in names}
        requests = [[tuple(int(field) for field in line.split(",")[2:5]) for line in open(f"{top}/{name}")]
                    for name in sorted(os.listdir(top)) if name.endswith(".log")]
        flushes = collections.Counter(re.findall(r"\b(f\w*sync)\(", open(top + "/trace").read() if traced else ""))
        return Outcome(done.returncode, jobs, files, requests, dict(flushes), done.stderr)


def both(options: list[str], *more: Any) -> tuple[Outcome, Outcome]:
    return run([FIO], options, *more), run([STRATA, "fio"], options, *more)


def make_job(seed: int) -> tuple[Job, int]:
    """Options by name, and how long the file `data` is beforehand."""
    dice = random.Random(seed)
    job: Job = {"rw": dice.choice(["read", "write", "randread", "randwrite"] * 2 + ["rw", "randrw"])}
    shuffled, writes = "rand" in job["rw"], "read" not in job["rw"]
    bs = dice.choice([512, 1000, 2300, 4096, 4096, 4096, 8192, 65536])
    blocks = dice.randrange(8, 60)

    def maybe(chance: float, **options: Any) -> bool:
        taken = dice.random() < chance
        job.update(options if taken else {})
        return taken

    job["bs"] = bs
    job["size"] = blocks * bs + dice.choice([0, 0, 0, bs // 2])
    if maybe(0.35, ioengine=dice.choice(["libaio", "io_uring"]), iodepth=dice.choice([1, 4, 16])):
        maybe(0.3, iodepth_batch=dice.choice([0, 2]), iodepth_batch_complete_min=dice.choice([1, 2]))
    else:
        maybe(0.6, ioengine=dice.choice(["sync", "psync", "pvsync", "pvsync2", "vsync", "null"]))
    maybe(0.3 * (bs % 4096 == 0), direct=1)
    old_bytes = 0
    if maybe(0.25, nrfiles=dice.choice([2, 3])):
        job["size"] *= job["nrfiles"]
        maybe(0.5, file_service_type=dice.choice(["sequential", "roundrobin:2", "random"]))
        maybe(0.3, filename_format="sub/$jobname-$filenum-$jobnum")
    elif maybe(0.4, filename="data") and dice.random() < 0.6 and job.get("ioengine") != "null":
        old_bytes = 4 * blocks * bs
        if not maybe(0.3, size=f"{dice.choice([25, 50, 100])}%") and dice.random() < 0.3:
            del job["size"]
    if old_bytes and writes and isinstance(job.get("size"), int):
        job["size"] = blocks * bs  # or fio's last write would go past it, and strata's does not
    if not old_bytes and "nrfiles" not in job:
        maybe(0.15, filesize=(blocks + dice.randrange(5, 20)) * bs)
    maybe(0.25, offset=dice.randrange(1, 5) * bs)
    if maybe(0.25, numjobs=2) and "filesize" not in job and "filename" not in job or old_bytes and "numjobs" in job:
        maybe(0.5, offset_increment=2 * bs)
    maybe(0.25, io_size=dice.randrange(3, 3 * blocks) * bs)
    maybe(0.15, number_ios=dice.randrange(1, 2 * blocks))
    maybe(0.2, loops=dice.choice([2, 3]))
    maybe(0.15, fallocate=dice.choice(["none", "posix", "truncate"]))
    maybe(0.1, overwrite=1)
    maybe(0.05, unlink=1)
    maybe(0.03, create_only=1)
    if shuffled:
        whole = not isinstance(job.get("size"), int) or job["size"] % bs == 0  # or fio's zipf ends early
        if not maybe(0.2, norandommap=1) and not maybe(0.1 * whole, random_distribution="zipf:1.2"):
            maybe(0.15, random_generator="lfsr")
    elif job["rw"] != "rw" and "nrfiles" not in job and not maybe(0.15, rw=f"{job['rw']}:{bs}"):
        maybe(0.15, zonemode="strided", zonesize=2 * bs, zoneskip=dice.choice([0, bs, 3 * bs]))
    if writes and job["rw"] not in ("rw", "randrw"):
        if job.get("iodepth", 1) == 1 and "nrfiles" not in job:
            maybe(0.35, **{dice.choice(["fsync", "fdatasync"]): dice.choice([1, 2, 5])})
        maybe(0.25, end_fsync=1)
        plain = not {"numjobs", "norandommap", "random_distribution", "zonemode"} & set(job) and ":" not in job["rw"]
        plain = plain and (shuffled or "io_size" not in job)  # there strata follows fio 3.42
        if plain and job.get("ioengine") != "null" and maybe(0.25, verify=dice.choice(["md5", "crc32c"])):
            maybe(0.3 * (job.get("iodepth", 1) == 1), verify_backlog=dice.choice([1, 4]))
        else:
            maybe(0.15, fsync_on_close=1)
    return job, old_bytes


def differences(job: Job, theirs: Outcome, ours: Outcome) -> Iterator[str]:
    if theirs.status or ours.status:
        yield f"exit code {theirs.status}, and strata {ours.status}: {theirs.errors} {ours.errors}"
        return
    rw = str(job.get("rw", "read")).split(":")[0]
    mixed, shuffled = rw in ("rw", "randrw"), "rand" in rw
    by_chance = shuffled or job.get("file_service_type") == "random"
    # An unallocated file ends where the last write happened to fall.
    loose = by_chance and job.get("fallocate") == "none" and "write" in rw
    if (set(theirs.files) != set(ours.files)) if loose else theirs.files != ours.files:
        yield f"files {theirs.files}, not {ours.files}"
    for their_job, our_job in zip(theirs.jobs, ours.jobs, strict=True):
        counts: list[list[Any]] = [[(each[d]["total_ios"], each[d]["io_bytes"]) for d in DIRECTIONS]
                                   for each in (their_job, our_job)]
        if mixed:  # which direction each request takes is chance, and so is where a sequential one runs out
            counts = [[sum(column) for column in zip(*each)] for each in counts]
        if counts[0] != counts[1] and not (rw == "rw" and 0.5 < counts[0][0] / max(1, counts[1][0]) < 2):
            yield f"requests and bytes {counts[0]}, not {counts[1]}"
        if their_job["sync"]["lat_ns"]["N"] != our_job["sync"]["lat_ns"]["N"]:
            yield f"timed flushes {their_job['sync']['lat_ns']['N']}, not {our_job['sync']['lat_ns']['N']}"
    if theirs.flushes != ours.flushes:
        yield f"flushes {theirs.flushes}, not {ours.flushes}"
    whole_passes = not {"io_size", "number_ios", "filesize", "norandommap", "random_distribution"} & set(job)
    for their_log, our_log in zip(theirs.requests, ours.requests):
        if mixed or by_chance and not whole_passes:
            continue
        if by_chance or int(job.get("iodepth", 1)) > 1:
            their_log, our_log = sorted(their_log), sorted(our_log)
        if their_log != our_log:
            first = next(i for i, pair in enumerate(zip(their_log + [0], our_log + [1])) if pair[0] != pair[1])
            yield f"request {first} on: {their_log[first:first + 3]}, not {our_log[first:first + 3]}"


def compare_job(job: Job, old_bytes: int = 0) -> list[str]:
    options = [f"{name}={value}" for name, value in job.items()]
    # A queue flushes without a system call of that name, and fio lays a shared file out more than once.
    traced = job.get("ioengine") not in ("libaio", "io_uring", "posixaio", "null") \
        and not ("numjobs" in job and "filename" in job)
    found = list(differences(job, *both(options, old_bytes, traced)))
    return [f"{' '.join(options)} (data: {old_bytes} bytes): fio has {each}" for each in found]


def spread(requests: list[tuple[int, int, int]], scattered: bool) -> dict[str, float]:
    """Shares: of each size and direction, of the most popular blocks, of each tenth, of neighbours."""
    count, end = len(requests), max(offset + length for _, length, offset in requests)
    shares = {f"kind {kind}": n / count for kind, n in collections.Counter(r[:2] for r in requests).items()}
    popular = sorted(collections.Counter(offset for _, _, offset in requests).values(), reverse=True)
    shares.update({f"top {top}": sum(popular[:top]) / count for top in (1, 10, 100)})
    shares["in sequence"] = sum(a[2] + a[1] == b[2] for a, b in zip(requests, requests[1:])) / count
    if not scattered:
        for tenth, n in collections.Counter(10 * offset // end for _, _, offset in requests).items():
            shares[f"tenth {tenth}"] = n / count
    return shares


def compare_spread(options: list[str]) -> list[str]:
    scattered = bool(re.search("zipf|pareto|normal", " ".join(options)))  # popular blocks lie where a hash puts them
    usual = ["ioengine=null", "rw=randread", "size=8012k", "io_size=100m"]
    theirs, ours = (spread(each.requests[0], scattered) for each in both(usual + options))
    return [f"{name}: fio has {theirs.get(name, 0):.3f}, not {ours.get(name, 0):.3f}"
            for name in sorted({*theirs, *ours}) if abs(theirs.get(name, 0) - ours.get(name, 0)) > 0.035]


def shape(value: Any, path: str = "") -> set[tuple[str, Any]]:
    if isinstance(value, list):
        return {pair for each in value for pair in shape(each, path + "[]")}
    if not isinstance(value, dict):
        return {(path, value if " options" in path else type(value).__name__)}
    return {(path, "dict")} | {pair for key, each in value.items()
                               for pair in shape(each, f"{path}.{'N' if path.endswith('bins') else key}")}


def compare_keys(options: list[str]) -> list[str]:
    def printed(program: list[str], form: str) -> str:
        with tempfile.TemporaryDirectory(dir=".") as work:
            return subprocess.run(program + ["--" + each for each in options] + ["--output-format=" + form],
                                  cwd=work, capture_output=True, text=True, check=True).stdout
    theirs, ours = printed([FIO], "json+,terse"), printed([STRATA, "fio"], "json+,terse")
    shapes = [shape(json.loads(text[text.index("{"):])) for text in (theirs, ours)]
    lines = [[re.sub(r"(?<=;)[\d]+|(?<=[.=])\d+|fio-[^;]*", "N", line) for line in text.splitlines()
              if re.match("[345];", line)] for text in (theirs, ours)]
    return [f"missing: {pair}" for pair in sorted(shapes[0] - shapes[1])] + \
        ([f"terse: fio has {lines[0]}, not {lines[1]}"] if lines[0] != lines[1] or not lines[0] else [])


def main() -> bool:
    modes: dict[str, Callable[[Any], list[str]]] = {
        "jobs": lambda seed: compare_job(*make_job(seed)),
        "same": lambda job: compare_job(dict(option.split("=", 1) for option in job.split())),
        "spread": lambda job: compare_spread(job.split()),
        "keys": lambda job: compare_keys(job.split()),
    }
    compare = modes[sys.argv[2]]
    cases: Sequence[Any] = sys.argv[3:]
    if sys.argv[2] == "jobs":
        cases = range(int(cases[0]), int(cases[0]) + int(cases[1]))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:  # fio mostly sleeps
        found = [f"{case}: {line}" for case, lines in zip(cases, pool.map(compare, cases)) for line in lines]
    print("\n".join(found))
    return bool(found)


sys.exit(main())
