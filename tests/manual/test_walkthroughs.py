"""Runs the README, the tutorial, the cookbook and the clients' page, as a reader would."""

import contextlib
import gzip
import io
import os
import re

import duckdb
import polars as pl
import pytest

from tests.manual.pages import read, shell_commands, warehouse_arguments
from tests.support import PEERS, ROOT, peer, write
from warehouse import Listener
from warehouse.analytics import declaration_of
from warehouse.cli.main import app
from warehouse.commands.init import EXAMPLE
from warehouse.runs import needs
from warehouse.store.project import read_project
from warehouse.store.session import reading

PLANTED = ["S16_1613987", "S14_11394854"]
TRIALS = pl.read_csv(EXAMPLE / "simulated_trials.csv", skip_rows=1)
PEDIGREE = pl.read_csv(EXAMPLE / "simulated_pedigree.csv")
# Lines that install are passed over: .ci/run and .ci/try-installs do that.
INSTALLING = re.compile(r"python3 (-m venv|dev\.py) |pip install |\. .*/activate")


@pytest.fixture(autouse=True)
def _only_the_plots_of_gwas(monkeypatch):
    """The others have their own tests, and would double the time of these."""
    monkeypatch.setattr("warehouse.report.plots.has_plots", lambda analysis: analysis == "gwas")


def call(arguments):
    """Run a command in this process, and return all that it prints."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        pytest.raises(SystemExit) as end,
    ):
        app(arguments, prog_name="warehouse")
    text = printed.buffer.getvalue().decode()
    assert not end.value.code, f"{arguments}: {text}"
    return text


def run_shell(code):
    printed = ""
    for words in shell_commands(code):
        if INSTALLING.match(" ".join(words)):
            continue
        if words[0] == "cd":
            os.chdir(words[1])
        elif words[:2] == ["duckdb", "-readonly"]:  # the same engine as the client's
            with duckdb.connect(words[2], read_only=True) as connection:
                assert connection.execute(words[3]).fetchall()
        else:
            assert warehouse_arguments(words), f"This test cannot run {words}."
            printed += call(warehouse_arguments(words))
    return printed


def follow(page, folder):
    """Run a page's shell and Python blocks, check the output that it shows, and return Python's variables."""
    variables, printed = {}, ""
    with contextlib.chdir(folder):
        for block in read(ROOT / page).blocks:
            if block.file:
                with open(block.file, "a", encoding="utf-8") as file:  # noqa: PTH123
                    file.write(block.code)
            elif block.language == "sh":
                printed = run_shell(block.code)
            elif block.language == "python":
                exec(block.code, variables)
            elif block.language == "text":
                lines = [line.split() for line in printed.splitlines()]
                for line in block.code.splitlines():
                    assert line == "..." or line.split() in lines, f"{line}\nis not in\n{printed}"
    return variables


def answers(page, root):
    with reading(read_project(root), Listener()) as connection:
        return [connection.sql(b.code).pl() for b in read(ROOT / page).blocks if b.language == "sql"]


def vcf_records():
    lines = gzip.decompress((EXAMPLE / "simulated_genotypes.vcf.gz").read_bytes()).decode().splitlines()
    unphased = (line.replace("|", "/").replace("1/0", "0/1") for line in lines if not line.startswith("##"))
    return [line.split("\t") for line in unphased]


def check_tutorial(demo):
    assert all(variant in (demo / "report.html").read_text("utf-8") for variant in PLANTED)
    for name in ("report.xlsx", "crosses.xlsx", "plots/gwas/hcn.manhattan.png"):
        assert (demo / name).stat().st_size


def check_cookbook(demo):
    """Every question has an answer, and those that the raw files can give agree with them."""
    rows = dict(enumerate(answers("docs/guide/cookbook.md", demo), 1))
    assert len(rows) == 20
    for number, frame in rows.items():
        assert 0 < frame.height <= 100 and not frame.is_duplicated().any(), number
        assert {column.name for column in frame if column.is_null().all()} <= {"note"}, number
    header, *records = vcf_records()
    calls = {r[2]: dict(zip(header[9:], r[9:], strict=True)) for r in records if r[2] in PLANTED}
    traits = pl.col("dry_matter", "hcn")  # as deviations from their trial's mean
    raw = TRIALS.with_columns(traits - traits.mean().over("trial")).group_by("accession").agg(traits.mean())
    dry_matter, hcn = (dict(raw.select("accession", trait).iter_rows()) for trait in ("dry_matter", "hcn"))

    measured = TRIALS.select(
        "hcn", "dry_matter", "fresh_yield", dry=pl.col("dry_matter") * pl.col("fresh_yield")
    )
    assert rows[1]["plots_measured"].sum() == sum(measured.count().row(0)) - 1
    assert rows[2]["heritability"].is_sorted() and rows[2].height == 6
    assert rows[3].rows() == [(2021, 2022, 144), (2021, 2023, 72), (2022, 2023, 144)]
    for row in rows[4].iter_rows(named=True):  # after a title and the header
        assert TRIALS.select("accession", "hcn").row(row["line"] - 3) == (row["accession"], row["value"])
    assert rows[5].height == 6 and abs(rows[5]["over_trial_mean"].mean() - dry_matter["SIM180"]) < 0.5
    assert all(hcn[name] < -1.5 for name in rows[6].filter(trait="hcn")["accession"])
    assert all(dry_matter[name] > 4 for name in rows[6].filter(trait="dry_matter")["accession"])
    assert all(dry_matter[name] > 1 and hcn[name] < 0 for name in rows[7]["accession"])
    assert all(dry_matter[name] > dry_matter["SIM150"] + 1 for name in rows[8]["accession"])
    assert all(dry_matter[name] > 2 for number in (9, 10) for name in rows[number]["accession"])
    for parent, n_progeny in rows[11].select("parent", "progeny").rows():
        progeny = [name for name, *parents in PEDIGREE.rows() if parent in parents]
        assert len(progeny) == n_progeny and sum(dry_matter[name] for name in progeny) > 0
    assert rows[12].rows() == [("SIM999", "GHA", False, False)]
    missing = {name: sum(r[at] == "./." for r in records) for at, name in enumerate(header) if at >= 9}
    assert missing[rows[13]["sample"][0]] == max(missing.values())
    assert (rows[14].height, rows[14]["snps"].sum()) == (18, 3325)
    ref = {r[2]: r[3] for r in records}  # ALT was planted to raise hcn
    assert rows[15].select("variant", "favourable_allele").rows() == [(v, ref[v]) for v in PLANTED]
    by_dosage = rows[16].filter(trait="hcn")
    assert by_dosage["mean_blup"].is_sorted()
    assert list(by_dosage["accessions"]) == [
        list(calls[PLANTED[0]].values()).count(call) for call in ("0/0", "0/1", "1/1")
    ]
    assert set(rows[17]["accession"]) == {n for n in header[9:] if all(calls[v][n] == "0/0" for v in PLANTED)}
    parents = {name: set(pair) for name, *pair in PEDIGREE.rows()}
    relative = rows[18]["relative"][0]
    assert (parents["SIM009"] | {"SIM009"}) & parents[relative]
    assert "SIM311" not in rows[19]["mate"] and rows[19]["rank"].max() < 20
    chance = {name: {"0/0": 1, "0/1": 0.5, "1/1": 0}.get(call) for name, call in calls[PLANTED[0]].items()}
    for _, one, other, _, share in rows[20].iter_rows():
        assert share == (None if None in (chance[one], chance[other]) else chance[one] * chance[other])


def check_clients(demo, variables):
    assert (variables["wide"].height, variables["stock"].height) == (10, 2) and variables["figure"].axes
    assert (demo.parent / "blups.parquet").exists()
    (comments,) = answers("docs/guide/clients.md", demo)
    assert comments["comment"].null_count() == 0
    (script,) = (block.code for block in read(ROOT / "docs/guide/clients.md").blocks if block.language == "r")
    checks = "stopifnot(dim(dosages) == c(360, 220), nrow(plots) == 2473)"
    if (PEERS / "r").exists() or os.environ.get("WAREHOUSE_REQUIRE_PEERS"):  # a skip would hide the rest
        peer("r/bin/Rscript", write(demo.parent / "client.R", script + checks), cwd=demo.parent)


def test_the_tutorial_and_the_pages_that_go_on_from_it(tmp_path):
    demo = tmp_path / "demo"
    follow("docs/guide/tutorial.md", tmp_path)
    check_tutorial(demo)
    follow("docs/guide/cookbook.md", demo)
    check_cookbook(demo)
    check_clients(demo, follow("docs/guide/clients.md", tmp_path))


def test_the_readme(tmp_path, monkeypatch):
    """Its reader's own files are here a small part of the example, and `run all` stops at the scan."""
    monkeypatch.setattr(needs, "declarations", lambda: {a: declaration_of(a) for a in ("blup", "gwas")})
    header, *records = vcf_records()
    kept = [header, *(r for r in records[::10] if r[0] in ("14", "16") and r[2] not in PLANTED)]
    kept += [r for r in records if r[2] in PLANTED]
    text = "##fileformat=VCFv4.2\n" + "".join("\t".join(r[: 9 + 60]) + "\n" for r in kept)
    (tmp_path / "genotypes.vcf.gz").write_bytes(gzip.compress(text.encode()))
    plots = TRIALS.filter(pl.col("accession").is_in(header[9:69]), year=2021).drop(
        "dry_matter", "fresh_yield"
    )
    plots.write_csv(tmp_path / "trials.csv")
    variables = follow("README.md", tmp_path)
    assert variables["leads"]["variant"][0] in PLANTED
    assert variables["leads"]["variant"][0] in (tmp_path / "report.html").read_text("utf-8")
