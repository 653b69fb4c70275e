"""Compares `effects` and bcftools csq with each other, and with the translation of the edited genome.

Run from the root: python -m benchmarks.accuracy.effects
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import polars as pl

from tests.analytics.genes.csq import SIZES, as_csq_spells, compared, compared_case, planted, sequences_of
from tests.analytics.genes.oracle import is_described, judged, kind_of
from tests.support import real
from warehouse.loaders.genes.parse import read_models

N_PLANTED = 3000  # of each kind


def report(label: str, rows: pl.DataFrame) -> None:
    ours, theirs = (pl.col(name).str.extract("^([^&]+)") for name in ("consequences", "csq"))
    n_same = len(rows.filter(pl.col("consequences") == pl.col("csq")))
    differing = rows.filter(ours.ne_missing(theirs))
    print(
        f"\n{label}: {len(rows):,}; gravest term equal {len(rows) - len(differing):,}; all terms {n_same:,}"
    )
    kinds = differing.group_by(ours, theirs).agg(pl.len(), pl.first("transcript", "pos", "ref", "alt"))
    for row in kinds.sort("len", descending=True).rows():
        print("   ", *(str(cell)[:30] for cell in row))


def settle(rows: pl.DataFrame, features: pl.DataFrame, sequences: dict[str, str]) -> None:
    errors, n = {"effects": defaultdict(list), "csq": defaultdict(list)}, 0
    for n, (row, truth) in enumerate(judged(rows, features, sequences), 1):  # noqa: B007
        ours = kind_of(row["consequences"]) if is_described(truth, row["protein_change"]) else "misnamed"
        for program, said in (("effects", ours), ("csq", kind_of(row["csq"]))):
            if said != truth.kind:
                errors[program][truth.kind, said].append(
                    [row[c] for c in ("transcript", "pos", "ref", "alt")]
                )
    for program, kinds in errors.items():
        print(f"  {program} agrees with the translation in {n - sum(map(len, kinds.values())):,} of {n:,}")
        for (truth, said), alleles in sorted(kinds.items(), key=lambda item: -len(item[1])):
            print(f"    {truth} called {said}: {len(alleles)}, such as", *alleles[0])


def arabidopsis(folder: Path) -> None:
    features = read_models(real("arabidopsis-slice/tair10.gff")).features
    sequences = sequences_of(real("arabidopsis-slice/tair10.fasta.gz"))
    for kind in SIZES:
        rows = compared(folder, planted(features, sequences, N_PLANTED, kind), features, sequences)
        report(f"Pairs of {kind} and transcript", rows)
        settle(rows, features, sequences)
        if kind == "snp":
            spelt = rows.drop_nulls("csq_change")
            print(f"    protein equal {len(spelt.filter(csq_change=as_csq_spells())):,} of {len(spelt):,}")


def cases(folder: Path) -> None:
    folders = sorted(real("variant-effect-cases").glob("ENST*"))
    rows = pl.concat(compared_case(folder, case) for case in folders)
    is_snp = (pl.col("ref") + pl.col("alt")).str.len_bytes() == 2
    report("SNPs of the cases", rows.filter(is_snp))
    report("Other alleles of the cases", rows.filter(~is_snp))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        arabidopsis(Path(scratch))
        cases(Path(scratch))
