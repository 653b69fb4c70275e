"""For every analysis, a result that is still fresh after a change equals a forced rerun.

By default a seeded sample of the analyses meets a sample of the changes. WAREHOUSE_SEEDS sets the number of
samples, and WAREHOUSE_ANALYSES=all tries every analysis with every change.
"""

import os
import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.reference_files import fasta_text, write_reference
from tests.support import write
from warehouse import Listener
from warehouse.analytics import CATALOGUE, find_analysis
from warehouse.report.texts import tables_of
from warehouse.runs.runner import Runner
from warehouse.store.project import read_project
from warehouse.store.session import writing

IS_FULL = os.environ.get("WAREHOUSE_ANALYSES") == "all"
N = 48
NAMES = [f"S{number:03}" for number in range(1, N + 1)]
TRACK_RECORD = {"prediction_track_record", "judged_predictions"}  # these depend on the earlier runs
HCN = {"trait": "hcn"}
OF_ONE_TRAIT = "spatial describe anova blue blup stability ammi gge gain gwas farmcpu predict".split()  # noqa: SIM905
OPTIONS = dict.fromkeys(OF_ONE_TRAIT, HCN) | {
    "compare": HCN | {"blup_name": ["default", "plain"]},
    "impute": {"into": "filled"},
    "permute": HCN | {"permutations": 100},
    "meta": HCN | {"gwas_name": ["west", "east"]},
    "replicate": HCN | {"gwas_name": "west", "other_name": "east"},
    "partition": HCN,
    "epistasis": HCN | {"variant": "v10"},
    "locus": HCN | {"variant": "v10"},
    "candidates": HCN,
    "sequences": HCN | {"gene": "G1_1"},
    "phylogeny": {"homologues": "family", "bootstraps": 2},
    "protein": {"protein": "P0", "homologues": "family"},
    "kasp": HCN | {"variant": "v10"},
    "assay": HCN | {"dataset": "returned"},
    "select": {"trait": "dm", "source": "blup"},
    "mantel": {"distance": ["gower", "ibs"], "permutations": 9},
    "ancestry": {"k": 2},
    "fst": {"by": "country"},
    "sweeps": {"by": "country", "min_snps": 1},
    "core": {"size": 10},
}
HALVES = [("gwas", HCN | {"name": n, "accessions": NAMES[i::2]}) for i, n in enumerate(["west", "east"])]
FIRST = {
    "compare": [("blup", HCN | {"name": "plain", "formula": "y ~ trial + (1|accession)"})],
    "meta": HALVES,
    "replicate": HALVES,
}


def trial(folder, year, seed):
    rng, genetic = np.random.default_rng(seed), np.random.default_rng(0).normal(0, 2, (2, N))
    order, places = np.concatenate([rng.permutation(N), rng.permutation(N)]), np.arange(2 * N)
    hcn, dm = 30 + (genetic + rng.normal(size=(2, N)))[:, order] + rng.normal(size=(2, 2 * N)) + year % 4
    columns = {"trial": f"T{year}", "year": year, "rep": 1 + places // N, "plot": 1 + places}
    columns |= {"row": 1 + places // 8, "col": 1 + places % 8, "accession": np.array(NAMES)[order]}
    is_grown = order < N - 3 * max(0, 2023 - year)  # new accessions enter each year
    pl.DataFrame(columns | {"hcn": hcn, "dm": dm}).filter(is_grown).write_csv(
        path := folder / f"{year}.csv", float_precision=2
    )
    return path


def passports(folder, seed):
    rng, rows = random.Random(seed), ["accession,country,latitude,longitude,female,male"]
    for number, name in enumerate(NAMES):
        parents = ",".join(rng.sample(NAMES[:6], 2)) if number >= 24 else ","
        country, latitude, longitude = rng.choice([("Nigeria", 8, 7), ("Brazil", -10, -50)])
        rows.append(f"{name},{country},{latitude + rng.random()},{longitude + rng.random()},{parents}")
    return write(folder / "passports.csv", "\n".join(rows))


def dictionary(folder, better):
    return write(folder / "traits.csv", f"trait,unit,better\nhcn,ppm,{better}\ndm,%,higher\n")


def proteins(folder, seed):
    rng, letters = random.Random(seed), "ACDEFGHIKLMNPQRSTVWY"
    mutated = (
        "".join(rng.choice(letters) if rng.random() < 0.1 else a for a in letters * 3) for _ in range(5)
    )
    return write(folder / "family.faa", fasta_text({f"P{i}": text for i, text in enumerate(mutated)}))


def load_kasp(wh):
    records = (line.split() for line in (wh.path / "panel.vcf").read_text("utf-8").splitlines())
    cells = next(cells for cells in records if cells[2:3] == ["v10"])
    calls = (":".join(cells[3 + int(allele)] for allele in call.split("/")) for call in cells[9:])
    rows = (f"{name},v10,{call}" for name, call in zip(NAMES, calls, strict=True))
    wh.load(write(wh.path / "returned.csv", "\n".join(["SubjectID,SNPID,Call", *rows])), dataset="returned")


CHANGES = [
    lambda wh: wh.load(trial(wh.path, 2024, seed=4)),
    lambda wh: wh.load(trial(wh.path, 2021, seed=5)),
    lambda wh: wh.exclude(accession="S007", trait="dm", reason="a test"),
    lambda wh: wh.exclude(sample="S030", reason="a test"),
    lambda wh: wh.load(passports(wh.path, seed=1)),
    lambda wh: wh.load(dictionary(wh.path, "higher")),
    lambda wh: wh.load(proteins(wh.path, seed=1)),
    lambda wh: write(wh.path / "warehouse.toml", "[filters]\nmin_maf = 0.3\n"),
]


def compare_fresh_results(wh):
    """Rerun each fresh result, the last first, so that it reads what it read before. Return their number."""
    project, n_compared = read_project(wh.path), 0
    with writing(project, Listener()) as draft:
        runner = Runner(project, Listener(), draft)
        for record, reasons in reversed(runner.results()):
            if not reasons:
                analysis, trait = record["analysis"], record["trait"]
                rerun = runner._update_as_recorded(analysis, [trait], record["name"], force=True)[trait]
                both = [tables_of(draft.connection, [run_id]) for run_id in (record["run_id"], rerun.run_id)]
                for view in set(find_analysis(analysis).writes) - TRACK_RECORD:
                    assert_frame_equal(*(tables(view).drop("run_id") for tables in both))
                n_compared += 1
    return n_compared


@pytest.mark.parametrize("seed", range(int(os.environ.get("WAREHOUSE_SEEDS", "1"))))
def test_a_result_that_stays_fresh_equals_a_rerun(wh, seed):
    rng, folder = random.Random(seed), wh.path
    analyses = list(CATALOGUE) if IS_FULL else rng.sample(list(CATALOGUE), 2)
    reference = write_reference(folder, n_snps=40, n_samples=N)
    trials = [trial(folder, 2020 + number, number) for number in (1, 2, 3)]
    others = passports(folder, 0), dictionary(folder, "lower"), proteins(folder, 0)
    wh.load(reference.vcf, reference.fasta, reference.gff, *trials, *others)
    if "assay" in analyses:
        load_kasp(wh)
    for analysis in analyses:
        for name, options in (*FIRST.get(analysis, ()), (analysis, OPTIONS.get(analysis, {}))):
            wh.run(name, plots=False, **options)
    n_compared = 0
    for change in rng.sample(CHANGES, len(CHANGES) if IS_FULL else 2):
        change(wh)
        n_compared += compare_fresh_results(wh)
        assert "failed" not in wh.refresh()["outcome"]
    assert n_compared + compare_fresh_results(wh) >= len(analyses)
