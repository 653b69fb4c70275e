"""Time warehouse against its peers and print a Markdown table, one row as each job ends.

    benchmarks/install-peers
    python benchmarks/run.py                      # every job
    python benchmarks/run.py --once-over 30       # the same, without repeating the slow sides
    python benchmarks/run.py loco --only ours     # one side of one job, for tuning

Each input is prepared once, untimed. The peers and we then run in turn as whole processes, each from
a fresh copy of its inputs, so that no cache or stored result carries over. A first run under 30 s is
discarded as a warm-up. Time is the median wall time, or a single run's where marked ¹; CPU is the processor
seconds of all threads; memory is the highest peak RSS of any one process.
Speed-up is the fastest peer's time over ours. A goal is met only if both sides' results also agree.

Peers come from PATH and from $WAREHOUSE_PEERS (default: .peers in the repository). Each side's last
output stays in WORK/runs/JOB/SIDE. The exit status is 1 if a command fails or results disagree; a
missed goal only shows in the table.
"""

import argparse
import math
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

from inputs import WAREHOUSE
from jobs import JOBS
from measure import CORES, HERE, PEERS, BenchmarkError, call, compile_bytecode, measure

COLUMNS = ["Job", "Data", "Peers", "Ours", "Speed-up", "Goal", "Met", "Agreement"]


def python_package(name):
    return [PEERS / "python/bin/python", "-c", f"import importlib.metadata as m; print(m.version('{name}'))"]


def r_package(rscript, name):
    return [rscript, "-e", f"cat(format(packageVersion('{name}')))"]


VERSION_COMMANDS = {
    "warehouse": [WAREHOUSE, "--version"],
    "PANICLE": python_package("panicle"),
    "JAMMA": python_package("jamma"),
    "JanusX": python_package("janusx"),
    "gaston": r_package(PEERS / "r/bin/Rscript", "gaston"),
    "rrBLUP": r_package(PEERS / "r/bin/Rscript", "rrBLUP"),
    "glmmTMB": r_package(PEERS / "r/bin/Rscript", "glmmTMB"),
    "lme4": r_package("Rscript", "lme4"),
    "emmeans": r_package("Rscript", "emmeans"),
    "vegan": r_package("Rscript", "vegan"),
    "GEMMA": ["gemma"],
    "plink1.9": ["plink1.9", "--version"],
    "plink2": ["plink2", "--version"],
    "VCFtools": ["vcftools", "--version"],
}


def program_version(command):
    try:
        found = re.search(r"\d+\.\d[\w.]*", call(*command))
    except BenchmarkError:
        found = None
    return found[0] if found else "unknown"


def describe_machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text(encoding="utf-8"))
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{name} {version(name)}" for name in ["numpy", "scipy", "duckdb", "polars"]]
    versions += [f"{name} {program_version(command)}" for name, command in VERSION_COMMANDS.items()]
    return f"{model[1] if model else platform.machine()}, {CORES} cores.\n{', '.join(versions)}.\n"


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_header(columns):
    print_row(columns)
    print_row("---" for _ in columns)


def cost(measurement):
    return f"{measurement}{' ¹' if measurement.n_runs == 1 else ''}"


def run_job(name, args):
    """Print the job's row, and return False if the two sides' results disagree."""
    entry, folder = JOBS[name], args.work / "runs" / name
    job = entry.build(args.work, entry.data)
    sides = {"peers": job.peers, "ours": [job.ours], None: [*job.peers, job.ours]}[args.only]
    peers = measure(sides, folder, args.repeats, args.warm_up, args.once_over)
    ours = peers.pop(job.ours.name, None)
    row = {
        "Job": name,
        "Data": entry.data,
        "Peers": "; ".join(f"{peer} {cost(measured)}" for peer, measured in peers.items()),
        "Ours": cost(ours) if ours else "",
        "Goal": f"{entry.speed_up:g}" + (f", in {entry.megabytes:,.0f} MB" if entry.megabytes else ""),
    }
    same = True
    if ours and peers:
        agreements = {peer: job.check(folder / job.ours.name, folder / peer) for peer in peers}
        same = all(agreement.same for agreement in agreements.values())
        speed_up = min(getattr(peer, entry.time) for peer in peers.values()) / getattr(ours, entry.time)
        met = speed_up >= entry.speed_up and ours.megabytes <= (entry.megabytes or float("inf"))
        row["Speed-up"] = f"{speed_up:.2f}"
        row["Met"] = "results differ" if not same else "yes" if met else "no"
        row["Agreement"] = "; ".join(f"{peer}: {each.figures}" for peer, each in agreements.items())
    print_row(row.get(column, "") for column in COLUMNS)
    return same


def parser_of(description):
    """The arguments that growth.py has too."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(JOBS)}")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each side (default: 3)")
    parser.add_argument(
        "--work", type=Path, default=HERE / "work", help="folder for data and runs (default: benchmarks/work)"
    )
    parser.add_argument(
        "--once-over", type=float, default=math.inf, metavar="SECONDS", help="do not repeat a slower side"
    )
    parser.add_argument("--no-warm-up", dest="warm_up", action="store_false", help="count every run")
    return parser


def parse_arguments(parser):
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.jobs if name not in JOBS]:
        parser.error(f"no job named {', '.join(unknown)}; choose from {', '.join(JOBS)}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    args.work = args.work.resolve()
    return args


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--only", choices=["ours", "peers"], help="time one side, and compare nothing")
    args = parse_arguments(parser)
    compile_bytecode()
    print(describe_machine())
    print_header(COLUMNS)
    sound = True
    for name in args.jobs or JOBS:
        try:
            sound &= run_job(name, args)
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            row = {"Job": name, "Data": JOBS[name].data, "Met": "failed"}
            print_row(row.get(column, "") for column in COLUMNS)
            sound = False
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
