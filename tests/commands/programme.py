"""A small made-up breeding programme, whose trait `hcn` follows the SNP m0."""

import numpy as np
from typer.testing import CliRunner

from tests.analytics.panels import names, write_panel
from tests.support import write
from warehouse.cli.main import app

N = 40
DOSAGES = np.random.default_rng(0).binomial(2, 0.4, (45, N)).astype(float)
SOURCES = '[ingest]\nsettle_seconds = 0\n[[sources]]\npath = "in/*"\n'


def plots(trial, seed, trait="hcn", snp=0, effect=2.0):
    """Rows of trial, rep, plot, accession, trait and value."""
    noise = np.random.default_rng(seed).normal(size=(2, N))
    return [
        (
            trial,
            rep + 1,
            f"{rep + 1}{i:02}",
            name,
            trait,
            round(10 + effect * DOSAGES[snp, i] + noise[rep, i], 3),
        )
        for rep in range(2)
        for i, name in enumerate(names(N))
    ]


def write_plots(path, rows):
    path.parent.mkdir(exist_ok=True)
    return write(
        path, "trial,rep,plot,accession,trait,value\n" + "".join(",".join(map(str, r)) + "\n" for r in rows)
    )


def small_trial(folder, trial, trait="yield"):
    """Write two plots of each of eight accessions. The values depend on the length of the trial's name."""
    places = [(rep, i) for rep in (1, 2) for i in range(8)]
    rows = [
        (trial, rep, f"{rep}{i}", f"A{i}", trait, 10 + (i * 7 + rep * len(trial)) % 11) for rep, i in places
    ]
    return write_plots(folder / f"{trial}.csv", rows)


def analysed(wh):
    write(wh.path / "warehouse.toml", SOURCES)
    write_plots(wh.path / "in/t1.csv", plots("t1", 1))
    write_panel(wh.path / "in/panel.vcf", DOSAGES)
    wh.run("gwas", trait="hcn", plots=False)
    return wh


def command(wh, *words):
    """Run a command in this process, which saves a second of start-up."""
    return CliRunner().invoke(app, ["-C", str(wh.path), *map(str, words)], catch_exceptions=False)


def states(wh):
    return dict(wh.status().filter(kind="result").select("name", "state").rows())


def one(wh, query):
    return wh.sql(query).item()
