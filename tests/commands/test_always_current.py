"""After any loads, corrections, exclusions, undos and runs, a fresh result equals a rerun from nothing.

The model below knows nothing of the store. It keeps each file's versions, and writes the data that should
count into one clean table and one VCF, with excluded rows cut out and synonyms replaced.
WAREHOUSE_SEEDS sets how many sequences to try.
"""

import os
import random
from contextlib import suppress

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from tests.analytics.panels import names
from tests.commands.programme import DOSAGES, SOURCES, N, plots, write_plots
from tests.support import vcf_text, write
from warehouse import DataError, Listener
from warehouse.runs.records import title_of
from warehouse.runs.runner import Runner
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import reading, writing

COLUMNS = {"trial": 0, "plot": 2, "accession": 3, "trait": 4}
RUNS = [
    ("blup", {"trait": "hcn"}),
    ("gwas", {"trait": "hcn"}),
    ("gwas", {"trait": "yield"}),
    ("blup", {"trait": "hcn", "name": "some", "accessions": "some"}),
]
COMPARED = {
    "blup": "accession, blup, pev, n_plots from blups",
    "gwas": "variant, effect, se, n_called from gwas_results",
}


def write_vcf(path, columns):
    calls = [[("0/0", "0/1", "1/1")[int(d)] for d in row] for row in np.array(list(columns.values())).T]
    records = [f"{1 + i // 15} {i + 1}000 m{i} A G . . . GT {' '.join(row)}" for i, row in enumerate(calls)]
    return write(path, vcf_text(list(columns), records))


class Model:
    def __init__(self, wh, rng):
        self.wh, self.rng, self.versions, self.exclusions, self.min_maf = wh, rng, {}, {}, 0.05
        self.batches(), self.batches(), self.trial("t0", "hcn"), self.trial("y0", "yield"), self.relist()
        for analysis, options in RUNS:
            wh.run(analysis, plots=False, **options)

    def settings(self):
        batches = '[[sources]]\npath = "*.vcf"\ndataset = "panel"\njoin = true\n'
        return f"{SOURCES}{batches}[filters]\nmin_maf = {self.min_maf}\n"

    def deliver(self, name, content, writer):
        write(self.wh.path / "warehouse.toml", self.settings())
        writer(self.wh.path / name, content)
        assert "failed" not in self.wh.ingest()["outcome"]
        self.versions.setdefault(name, []).append(content)

    def trial(self, name=None, trait=None):
        """A new trial, or a correction of one, which may lose rows. Some call A000 by another name."""
        name = name or self.rng.choice(["t0", "t1", "t2", "y0", "y1"])
        rows = plots(name, self.rng.randrange(2**32), trait or ("hcn" if name[0] == "t" else "yield"))
        alias = self.rng.choice(["A000", "Mavuno"])
        rows = [(*r[:3], alias, *r[4:]) if r[3] == "A000" else r for r in rows if self.rng.random() > 0.05]
        self.deliver(f"in/{name}.csv", rows, write_plots)

    def synonym(self):
        if not self.versions.get("in/synonyms.csv"):
            text = f"synonym,accession\nMavuno,A000\nx{self.rng.random()},A001\n"
            self.deliver("in/synonyms.csv", text, write)

    def batches(self):
        number = len(self.versions) if len(self.versions) < 2 else self.rng.randrange(2)
        dosages = DOSAGES.copy()
        dosages[1:] = np.random.default_rng(self.rng.randrange(2**32)).permutation(dosages[1:])
        own = range(25) if number == 0 else range(25, N)
        self.deliver(f"b{number}.vcf", {names(N)[i]: dosages[:, i] for i in own}, write_vcf)

    def undo(self):
        name = self.rng.choice([name for name, versions in self.versions.items() if versions])
        self.wh.undo(name)
        self.versions[name].pop()

    def exclude(self):
        row = self.rng.choice(self.current(".csv", list) or [("", "", "", "", "")])
        keys = self.rng.choice([["trial"], ["trial", "plot"], ["accession", "trait"], ["sample"]])
        scope = {key: row[COLUMNS.get(key, 3)] for key in keys}
        with suppress(DataError):  # it may match nothing
            self.exclusions[self.wh.exclude(reason="at random", **scope)] = scope

    def restore(self):
        if self.exclusions:
            self.wh.restore(number := self.rng.choice(list(self.exclusions)))
            del self.exclusions[number]

    def relist(self):
        self.listed = self.wh.save_list("some", self.rng.sample(names(N), 30))

    def refilter(self):
        self.min_maf = self.rng.choice([0.05, 0.3, 0.35])
        write(self.wh.path / "warehouse.toml", self.settings())

    def run(self):
        analysis, options = self.rng.choice(RUNS)
        with suppress(DataError):  # its data may all be gone
            self.wh.run(analysis, plots=False, **options)

    def refresh(self):
        refreshed = self.wh.refresh()
        stale = self.wh.status().filter(kind="result", state="stale")["name"]
        assert set(stale) == set(refreshed.filter(outcome="failed")["result"])

    def current(self, ending, kind):
        latest = (v[-1] for name, v in self.versions.items() if v and name.endswith(ending))
        return [
            item for own in latest if isinstance(own, kind) for item in (own.items() if kind is dict else own)
        ]

    def from_nothing(self, wh):
        main = {"Mavuno": "A000"} if self.versions.get("in/synonyms.csv") else {}
        scopes = [
            {k: main.get(v, v) if k == "accession" else v for k, v in scope.items()}
            for scope in self.exclusions.values()
        ]
        rows = [(*r[:3], main.get(r[3], r[3]), *r[4:]) for r in self.current(".csv", list)]
        for scope in (scope for scope in scopes if "sample" not in scope):
            rows = [row for row in rows if any(row[COLUMNS[key]] != value for key, value in scope.items())]
        columns = {
            name: calls for name, calls in self.current(".vcf", dict) if {"sample": name} not in scopes
        }
        write(wh.path / "warehouse.toml", f"[filters]\nmin_maf = {self.min_maf}\n")
        wh.load(
            [
                write_plots(wh.path / "all.csv", rows),
                *([write_vcf(wh.path / "panel.vcf", columns)] if columns else []),
            ]
        )
        return wh

    def check(self, new_warehouse):
        """Compare each fresh result, and return how many there were."""
        fresh = set(self.wh.status().filter(kind="result", state="fresh")["name"])
        if not fresh:
            return 0
        ours, clean = read_project(self.wh.path), read_project(self.from_nothing(new_warehouse()).path)
        with reading(ours, Listener()) as connection, writing(clean, Listener()) as draft:
            runner = Runner(clean, Listener(), draft)
            for analysis, options in RUNS:
                trait, name = options["trait"], options.get("name", "default")
                if title_of({"analysis": analysis, "trait": trait, "name": name}) in fresh:
                    listed = {"accessions": self.listed} if "accessions" in options else {}
                    runner.run(analysis, options | listed, force=False)
                    query = (
                        f"select {COMPARED[analysis]} where trait = '{trait}' and name = '{name}' order by 1"
                    )
                    both = (frame(own, query) for own in (connection, draft.connection))
                    # Scans work in float32, whose sums depend on the order of the SNPs.
                    assert_frame_equal(*both, rel_tol=1e-4, abs_tol=1e-5)
        return len(fresh)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WAREHOUSE_SEEDS", "1"))))
def test_every_fresh_result_equals_a_rerun_from_nothing(new_warehouse, seed):
    rng = random.Random(seed)
    model = Model(new_warehouse(), rng)
    changes = [model.trial, model.undo, model.exclude] * 2
    changes += [model.batches, model.synonym, model.restore, model.relist, model.refilter]
    compared = 0
    for step, change in enumerate(rng.sample(changes, len(changes)), 1):
        change()
        if step % 3 == 0:
            compared += model.check(new_warehouse)
            rng.choice([model.run, model.refresh, model.refresh])()
    model.refresh()
    assert compared + model.check(new_warehouse) > 0
