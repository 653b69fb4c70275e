"""Each recipe runs from raw files, and makes every view and plot that its page names."""

import re
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

from tests.loaders.genotypes.marker_files import table
from tests.support import ROOT, vcf_text, write
from warehouse.commands.init import RECIPES
from warehouse.errors import UsageError
from warehouse.report.plots import figures_of
from warehouse.report.texts import tables_of
from warehouse.runs.runner import Runner
from warehouse.runs.study_order import ordered_steps
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import reading, writing

COUNTRIES = ("NGA", "TGO", "GHA")


def start(new_warehouse, recipe, names):
    wh = new_warehouse((RECIPES / f"{recipe}.toml").read_text(encoding="utf-8"))
    rows = [[name, COUNTRIES[i % 3], 300] for i, name in enumerate(names)]
    wh.load(write(wh.path / "passports.csv", table([["ACCENUMB", "ORIGCTY", "SAMPSTAT"], *rows])))
    return wh


def run_as_documented(wh, page, trait):
    """Return the rows of the page's queries."""
    text, kinds = (ROOT / "docs/guide" / page).read_text(encoding="utf-8"), defaultdict(set)
    rows = re.findall(r"^\|[^|]*\|[^|]*\| (`\w+`[^|]*)\|([^|]*)\|$", text, re.M)
    views = {view for own, _ in rows for view in re.findall(r"`(\w+)`", own)}
    for analysis, result, kind in re.findall(r"`(\w+)/(\w+)\.([\w-]+)`", "".join(own for _, own in rows)):
        kinds[(analysis, trait, "default") if result == "TRAIT" else (analysis, "", result)].add(kind)
    assert len(views) > 15
    assert len(kinds) > 8
    project = read_project(wh.path)
    steps = ordered_steps(project)
    # These are made when another reads them, which saves reading their inputs again.
    upstream = {key for step in steps for key in step.needs if key[0] != "gwas"} | {("pca", "traits")}
    with writing(project, wh.notes) as draft:  # one commit, where `run all` makes one a step
        runner = Runner(project, wh.notes, draft)
        for step in steps:
            if step.key not in upstream:
                runner.run(step.analysis, {"name": step.options.name}, force=False)
        assert {(own.analysis, own.name) for own in runner.made} == {step.key for step in steps}
    with reading(project, wh.notes) as connection:
        assert not [view for view in views if frame(connection, f"from {view} limit 1").is_empty()]
        records = frame(connection, "from runs where is_current").to_dicts()
        for record in records:
            wanted = kinds.pop((record["analysis"], record["trait"], record["name"]), set())
            figures = figures_of(record, tables_of(connection, [record["run_id"]]))
            while wanted:
                wanted.discard(next(figures)[0])
        assert not kinds
    return [wh.sql(query) for query in re.findall(r"```sql\n(.*?)```", text, re.S)]


def test_yam_diversity(new_warehouse):
    """Three populations differ in SNPs and two traits. `noise` does not, and one accession has only that."""
    rng, n = np.random.default_rng(5), 37
    names, population = [f"Y{i:02}" for i in range(n)], np.arange(n) % 3
    wh = start(new_warehouse, "yam-diversity", names)
    calls = rng.binomial(2, rng.choice([0.1, 0.9], (150, 3))[:, population])
    cells = [[f"{('0/0', '0/1', '1/1')[call]}:6:21" for call in row] for row in calls]
    cells += [[f"0/1:{low}", *cells[0][1:]] for low in ("5:99", "99:20")]
    write(wh.path / "calls.vcf", vcf_text(names, cells, "GT:DP:GQ"))
    genetic = np.c_[10 * population, 4 * population, np.arange(n) // 3 % 2] + rng.normal(50, 0.3, (n, 3))
    genetic[:, 2] += 0.02 * genetic[:, 0]
    plots = [["year", "trial", "rep", "accession", "yield", "length", "noise", "flesh"]]
    for year, rep, i in np.ndindex(2, 2, n):
        values = [*(genetic[i] + year + rng.normal(0, 0.2, 3)).round(2), ("white", "cream")[i % 3 == 0]]
        values = ["", "", values[2], ""] if i == n - 1 else values
        plots.append([2018 + year, f"T{year}", rep + 1, names[i], *values])
    write(wh.path / "trials.csv", table(plots))
    wh.load(wh.path / "calls.vcf", wh.path / "trials.csv", categorical=["flesh"])

    cophenetic, summaries, origins = run_as_documented(wh, "recipe-yam.md", "yield")
    assert cophenetic.shape == (9, 2 + 6)
    assert summaries["trait"].to_list() == ["length", "yield"]
    assert summaries["mean"][1] == pytest.approx(60.5, abs=0.2)
    assert sorted(origins.select("name", "cluster", "country").rows()) == [
        (name, i + 1, country)
        for name in ("joint", "markers", "traits")
        for i, country in enumerate(COUNTRIES)
    ]
    used = wh.sql("select distinct variable from cluster_profiles where name = 'joint' and source = 'traits'")
    assert set(used["variable"]) == {"yield", "length", "flesh"}
    assert wh.sql("select name from clusters where accession = 'Y36'").rows() == [("markers",)]
    assert wh.sql("from marker_stats where variant in ('m151', 'm152')").is_empty()
    assert wh.sql("select p_value from mantel_tests")["p_value"].to_list() == [1e-4] * 3
    with pytest.raises(UsageError, match="--discriminant already chooses"):
        wh.run("distance", trait="noise")


def dart_report(names, calls, positions):
    """Tags 0 and 1 are not to pass: one is unaligned, and the other not reproducible."""
    head = ["AlleleID", "Chrom_cowpea", "ChromPosSnp_cowpea", "Strand_cowpea", "SNP", "RepAvg"]
    rows = [["*"] * len(head) + ["DBam-1"] * len(names), head + names]
    for i, (row, (chrom, pos)) in enumerate(zip(calls, positions, strict=True)):
        snp, place = (
            "5:A>T" if i % 4 == 3 else ("5:A>G", "5:G>A")[i % 2],
            [f"Vu0{chrom}", pos] if i else ["", 0],
        )
        rows.append([f"{i}|F|0-{snp}-{snp}", *place, "Plus", snp, 0.94 if i == 1 else 1, *row])
    return table(rows)


def test_bambara_gwas(new_warehouse):
    """Tag 60 raises `pods` at both sites, tag 180 moves it in opposite ways, and tag 260 makes coats red."""
    rng, n, m = np.random.default_rng(2), 80, 300
    names = [f"TVSu-{i}" for i in range(n)]
    wh = start(new_warehouse, "bambara-gwas", names)
    calls = (rng.random((m, n)) < np.r_[0.5, np.full(m - 1, 0.14)][:, None]).cumsum(axis=0) % 2
    positions = [(1 + i // 100, 50_000 * (1 + i % 100)) for i in range(m)]
    write(wh.path / "report.csv", dart_report(names, calls, positions))
    plots, other = (
        [["location", "rep", "block", "accession", "pods", "days", "Seed coat colour"]],
        rng.normal(size=n),
    )
    for site, rep in np.ndindex(2, 2):
        pods = 30 + 4 * calls[60] + 4 * (site - 0.5) * calls[180] + other / 2 + rng.normal(0, 0.7, n)
        for at, i in enumerate(rng.permutation(n)):
            values = (
                round(pods[i], 2),
                round(50 + other[i] + rng.normal(), 1),
                ("cream", "red")[calls[260, i]],
            )
            plots.append([("Jimma", "Tepi")[site], rep + 1, at // 10 + 1, names[i], *values])
    write(wh.path / "trials.csv", table(plots))
    genes = [
        [f"Vu0{c}", ".", "gene", p - 99, p + 99, ".", "+", ".", f"ID=g{i}"]
        for i, (c, p) in enumerate(positions)
    ]
    write(wh.path / "genes.gff3", "##gff-version 3\n" + table(genes, "\t"))
    wh.load(wh.path / "report.csv", wh.path / "genes.gff3")
    wh.load(wh.path / "trials.csv", categorical=["Seed coat colour"])

    anova, hits, genes, substitutions = run_as_documented(wh, "recipe-bambara.md", "pods")
    assert anova["trait"].to_list() == ["days", "pods"]
    assert anova["h2"][0] == pytest.approx(80, abs=10)  # 1 / (1 + 1/4)
    assert substitutions.select("bases", "snps").rows() == [("A/G", 223), ("A/T", 75)]
    for trait, tag in (("pods", 60), ("Seed coat colour=red", 260)):
        best = hits.filter(trait=trait).row(0, named=True)
        assert (best["variant"].split("|")[0], best["effect"] > 0) == (str(tag), True)
        assert genes.filter(trait=trait, lead=best["variant"])["gene"][0] == f"g{tag}"
    varying = wh.sql("from meta_leads where trait = 'pods' and test = 'heterogeneity' order by q_p_value")
    assert varying["variant"][0].startswith("180|")
    reach = wh.sql("select decay_distance from ld_decay where chrom is null").item()
    assert set(
        wh.sql("from candidate_genes").select(pl.col("interval_end") - pl.col("lead_pos")).to_series()
    ) == {reach}
