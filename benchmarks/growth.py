"""Time our side of each job on a data set and on one of ten times its size, and print a Markdown table.

    python benchmarks/growth.py --repeats 1 [JOB...]

Runs are measured as by run.py; only the small set gets a warm-up. cassava-10x and yam-10x have ten times
the calls; a table of trials grows as in tenfold.py. Beside each growth stands that of the method's
largest terms, with n accessions and m SNPs. Start-up does not grow, so a quick job grows by less.

All pairs of epistasis would take most of an hour. It runs on two shares of them, and the line through
the two times is extended to all pairs, so that the kinship and REML count once. Its memory is the shares'.

The first run also simulates yam-10x and ingests 4,729 files, for many minutes, and keeps both in WORK.
"""

import sys
from dataclasses import dataclass, replace
from functools import cache

import epistasis
import inputs
from jobs import JOBS
from measure import BenchmarkError, Measurement, compile_bytecode, measure
from run import cost, parse_arguments, parser_of, print_header, print_row

COLUMNS = ["Job", "Small", "Cost", "Ten times", "Cost", "Time ×", "CPU ×", "Method ×", "Memory ×", "Method ×"]
TERMS = {
    "n": lambda size: size["accessions"],
    "n²": lambda size: size["accessions"] ** 2,
    "n³": lambda size: size["accessions"] ** 3,
    "n²m": lambda size: size["accessions"] ** 2 * size["SNPs"],
    "calls": lambda size: size["accessions"] * size["SNPs"],
    "pairs × n": lambda size: (
        size["SNPs"] ** 2 * size["accessions"]
    ),  # also in windows: the genome is one length
    "plots": lambda size: size["plots"],
    "files": lambda size: size["files"],
}
PANEL = 'select (select count(*) from samples) as accessions, count(*) as "SNPs" from variants'
TRIALS = "select count(*) as plots, count(distinct trial) as trials, count(distinct accession) as accessions"
FILES = "select count(*) as files, (select count(*) from plots) as plots from loads"


@dataclass(frozen=True)
class Method:
    size: str  # a query of the warehouse that the job leaves
    time: list[str]  # of TERMS
    memory: str


MIXED_MODEL = Method(PANEL, ["n²m", "n³"], "n²")
LOAD = Method(PANEL, ["calls"], "n")
PAIRS = Method(PANEL, ["pairs × n"], "n²")
INGEST = Method(FILES, ["files"], "files")


def trial_model(trait):
    return Method(f"{TRIALS} from plot_values where trait = '{trait}'", ["plots"], "plots")


METHODS = {
    "raw-to-gwas": MIXED_MODEL,
    "loco": MIXED_MODEL,
    "loco-20-traits": MIXED_MODEL,
    "no-loco": MIXED_MODEL,
    "load": LOAD,
    "load-depths": LOAD,
    "sql-snp": Method(PANEL, ["n"], "n"),
    "ingest-nothing": INGEST,
    "ingest-one-more": INGEST,
    "blue": trial_model("yield"),
    "predict": MIXED_MODEL,
    "ibs": Method(PANEL, ["n²m"], "n²"),
    "pca": Method(PANEL, ["n²m"], "n²"),
    "mantel": Method(PANEL, ["n²"], "n²"),
    "epistasis": PAIRS,
    "ld": replace(PAIRS, memory="n"),
    "blup-history": trial_model("DM"),
    "blup-network": trial_model("hcn"),
}
SAME_COMMAND = {"loco-10x": "loco", "load-depths-vcftools": "load-depths"}
FEW_PAIRS = ["1:1-10000000"]
MANY_PAIRS = {"cassava": range(1, 7), "cassava-10x": range(1, 4)}  # chromosomes
CHROMOSOMES, KEPT_PAIRS = 18, 2000


@dataclass(frozen=True)
class Result:
    data: str
    size: dict[str, int]
    cost: Measurement
    note: str = ""

    def cells(self):
        counts = ", ".join(f"{count:,} {name}" for name, count in self.size.items())
        return f"{self.data}: {counts}", cost(self.cost) + self.note


def all_pairs(work, data, timed, folder):
    """The cost of all pairs of SNPs from that of two shares of them, and a note of the larger share."""
    costs, pairs = [], []
    keep = round(KEPT_PAIRS * (len(MANY_PAIRS[data]) / CHROMOSOMES) ** 2)  # the threshold of all pairs
    for regions in (FEW_PAIRS, MANY_PAIRS[data]):
        costs.append(timed(epistasis.our_side(work, data, regions, ["--keep", keep])))
        pairs.append(inputs.table(folder, "select n_pairs from epistasis_summary").item())
    total = inputs.table(folder, "select count(*) * (count(*) - 1) // 2 from variants").item()
    (few, many), scale = costs, (total - pairs[0]) / (pairs[1] - pairs[0])
    whole = Measurement(
        few.seconds + scale * (many.seconds - few.seconds),
        few.cpu_seconds + scale * (many.cpu_seconds - few.cpu_seconds),
        max(few.megabytes, many.megabytes),
        many.n_runs,
    )
    return whole, f", scaled from {pairs[1] / total:.1%} of the pairs"


def result_of(name, data, args):
    folder = args.work / "runs" / "growth" / name / data
    warm_up = args.warm_up and not data.endswith("-10x")

    def timed(side):
        return measure([side], folder, args.repeats, warm_up, args.once_over)[side.name]

    if name == "epistasis":
        measured = all_pairs(args.work, data, timed, folder / "ours")
    else:
        measured = [timed(JOBS[name].build(args.work, data).ours)]
    return Result(data, inputs.table(folder / "ours", METHODS[name].size).row(0, named=True), *measured)


def cells_of(name, args):
    method, data = METHODS[name], JOBS[name].data.removesuffix("-10x")
    small, large = result_of(name, data, args), result_of(name, f"{data}-10x", args)

    def needed(term):
        return f"{TERMS[term](large.size) / TERMS[term](small.size):.1f} ({term})"

    return [
        *small.cells(),
        *large.cells(),
        f"{large.cost.seconds / small.cost.seconds:.1f}",
        f"{large.cost.cpu_seconds / small.cost.cpu_seconds:.1f}",
        ", ".join(map(needed, method.time)),
        f"{large.cost.megabytes / small.cost.megabytes:.1f}",
        needed(method.memory),
    ]


def main():
    args = parse_arguments(parser_of(__doc__))
    compile_bytecode()
    print_header(COLUMNS)
    cells, status = cache(lambda name: cells_of(name, args)), 0
    for name in args.jobs or [*METHODS, *SAME_COMMAND]:
        try:
            print_row([name, *cells(SAME_COMMAND.get(name, name))])
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            print_row([name, "failed", *[""] * (len(COLUMNS) - 2)])
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
