import base64
import gzip
import html
import itertools
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tests.report.html.conftest import NAMES, TRAIT
from tests.support import ROOT, Notes, folder_state, vcf_text, write
from warehouse import Warehouse
from warehouse.analytics import CATALOGUE, declaration_of, find_analysis
from warehouse.analytics.shared.text import Run
from warehouse.errors import UsageError
from warehouse.report.html import accessions, changes, comparison, figures, loci, rankings, result_tables
from warehouse.report.html.decisions import Decisions
from warehouse.report.html.results import Result, one_per_trait
from warehouse.report.html.tables import Table, within_total
from warehouse.runs.records import is_outdated, title_of
from warehouse.runs.runner import Runner


def unpacked(packed):
    columns = json.loads(gzip.decompress(base64.b64decode(packed)))["columns"]
    return {
        column["name"]: column["values"]
        if "values" in column
        else [[*column["levels"], None][code] for code in itertools.accumulate(column["steps"])]
        for column in columns
    }


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    """Until a write has stored the migration, each query repeats it."""
    folder = tmp_path_factory.mktemp("old")
    zipfile.ZipFile(ROOT / "tests/store/format-2.zip").extractall(folder)
    wh = Warehouse(folder)
    wh.load()
    return wh


@pytest.fixture
def old_warehouse(migrated, copy_of, monkeypatch):
    monkeypatch.setattr(figures, "MAX_FIGURES", 0)
    monkeypatch.setattr(Runner, "why_stale", lambda *_: [])  # slow, and tested elsewhere
    monkeypatch.setattr("warehouse.commands.report.check", lambda *_: [])
    return copy_of(migrated)


def test_results_of_an_earlier_method_are_left_out_and_listed(old_warehouse, monkeypatch):
    every = old_warehouse.sql("from runs where is_current").to_dicts()
    runs = [run for run in every if is_outdated(run)] + [run for run in every if not is_outdated(run)][:1]
    monkeypatch.setattr("warehouse.commands.report.current_records", lambda *_: [(run, []) for run in runs])
    text = old_warehouse.report()[0].read_text("utf-8")
    outdated = [run for run in runs if run["revision"] < find_analysis(run["analysis"]).revision]
    assert 0 < len(outdated) < len(runs)
    assert [run for run in runs if f'id="run-{run["run_id"]}"' not in text] == outdated
    problems = unpacked(re.search(r'(?s)data-name="Data problems".*?octet-stream">(.*?)<', text)[1])
    assert {title_of(run) for run in outdated} <= set(problems["subject"])
    assert f"{len(every) - 1} results" in text.split('class="tiles"')[0].split('id="summary"')[1]


def test_every_kind_of_result_shows_with_tables_and_methods(old_warehouse, monkeypatch):
    """The old warehouse is the cheapest source of every kind of result, so outdated ones are shown too.

    Their methods cannot be written, because they lack this release's options and columns.
    """
    wh = old_warehouse
    outdated = {run["run_id"] for run in wh.sql("from runs").to_dicts() if is_outdated(run)}
    monkeypatch.setattr("warehouse.commands.report.is_outdated", lambda _: False)
    text = wh.report()[0].read_text("utf-8")
    for run in wh.sql("from runs where is_current").to_dicts():
        section = CATALOGUE[run["analysis"]]
        within = text.split(f'<section id="{section}">')[1].split("</section>")[0]
        block = html.unescape(within.split(f'id="run-{run["run_id"]}"')[1].split('class="result"')[0])
        assert declaration_of(run["analysis"]).guide.reading in html.unescape(within)
        assert 'class="table"' in block
        assert run["run_id"] in outdated or re.search(r"Methods and notes</summary>\s*<p [^>]*>.{40}", block)
        assert all(note in re.sub("</?code>", "`", block) for note in run["notes"])
    assert "plots of this result are left out" in text
    n_outliers = len(wh.sql("from outliers where verdict != 'unreplicated'"))
    assert n_outliers and re.search(rf">{n_outliers} plot values?</a> flagged", text)


def test_the_workbook_keeps_names_as_text_and_numbers_whole(study):
    book = CalamineWorkbook.from_path(study.path / "report.xlsx")
    assert {"Best accessions", "Significant loci", "Failed trials", "Data problems"} < set(book.sheet_names)
    heading, *rows = book.get_sheet_by_name("BLUPs", load_merged_cells=False).to_python()
    values = {row[0]: row[heading.index(f"BLUP {TRAIT}")] for row in rows}
    assert set(NAMES.values()) < values.keys()
    stored = dict(study.sql("from blups").filter(trait=TRAIT).select("accession", "blup").rows())
    assert values == pytest.approx(stored, rel=1e-14)
    with zipfile.ZipFile(study.path / "report.xlsx") as file:
        assert not any(b"<f>" in file.read(name) for name in file.namelist())


def test_the_workbook_marks_stale_values(cramped):
    book = CalamineWorkbook.from_path(cramped.path / "report.xlsx")
    headings = book.get_sheet_by_name("BLUPs", load_merged_cells=False).to_python()[0]
    assert headings == ["accession", f"BLUP {TRAIT} (stale)", "BLUP height", "is_check"]
    assert "as stale" in cramped.notes.text


def test_a_full_page_cuts_tables_and_says_so_without_writing_or_locking(cramped):
    changed = dict(folder_state(cramped.path).items() - cramped.before.items())
    assert changed.keys() == {"report.html", "report.xlsx"}
    text = (cramped.path / "report.html").read_text("utf-8")
    table = text.split('data-name="blup height BLUPs"')[1].split("</details>")[0]
    # All six heights of S048 are above the trait's maximum, so it has no BLUP.
    assert len(cramped.sql("from suspect_values where accession = 'S048'")) == 6
    assert "hold 10 of 47 rows: the furthest from the mean" in table
    assert "Some rows of" in text.split('<section id="about">')[1]
    assert "Left out" in cramped.notes.text and "over 10 MB" in cramped.notes.text
    extremes = cramped.sql("from blups where trait = 'height' order by abs(blup) desc limit 10")
    shown = unpacked(re.search('octet-stream">(.*?)<', table)[1])
    assert shown["accession"] == extremes.sort("blup", descending=True)["accession"].to_list()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "trial,accession,dm\nT,A,1\nT,B,2\n", "warehouse run anova"),
        ("a.vcf", vcf_text(["A", "B"], [["0/0", "0/1"]]), "No trials are loaded"),
    ],
)
def test_trials_or_genotypes_alone_give_a_report(wh, name, content, said):
    wh.load(write(wh.path / name, content))
    write(wh.path / name, content + "\n")
    text = wh.report()[0].read_text("utf-8")
    assert said in text and "2 accessions" in text and "No trial failed" not in text
    assert f"{name} has changed since it was loaded" in text


def test_other_files_are_not_replaced(wh):
    mine = write(wh.path / "notes.xlsx", "mine")
    with pytest.raises(UsageError, match=r"notes\.xlsx"):
        wh.report(wh.path / "notes.html")
    with pytest.raises(UsageError, match=r"End it in \.html"):
        wh.report(mine)
    assert mine.read_text("utf-8") == "mine" and not mine.with_suffix(".html").exists()


def result(run_id, analysis, trait="", name="default", **options):
    return Result(run_id, analysis, analysis, Run(trait, name, options, {}), "", [], [], [], None, None)


def test_relatives_are_by_markers_alone():
    results = [
        result(n, "distance", metric=metric) for n, metric in enumerate(["geographic", "gower", "ibs"])
    ]
    tables = {
        item.run_id: {"distances": Table("", pl.DataFrame({"accession": "a", **item.run.options}))}
        for item in results
    }
    assert accessions._relatives(None, results, tables).rows["metric"].to_list() == ["ibs"]
    assert accessions._relatives(None, results[:2], tables).rows.is_empty()


def test_a_named_result_neither_ranks_before_an_unnamed_one_nor_counts_twice():
    results = [result(1, "blue", "dm"), result(2, "blup", "dm", "elite"), result(3, "blue", "dm", "elite")]
    values = pl.DataFrame({"run_id": [1, 2, 3], "accession": "a", "value": 1.0, "trial_group": None})
    assert [item.result.run_id for item in rankings.rank_traits(results, values)] == [1]
    assert one_per_trait(results, "blue") == results[:1]


def test_the_best_five_say_who_is_tied_and_who_is_within_the_error():
    rows = {"accession": list("abcdefg"), "value": [9.0, 7, 6, 5, 4, 4, 4], "error": 1.0}
    values = pl.DataFrame(rows | {"run_id": 1, "trial_group": None})
    (ranking,) = rankings.rank_traits([result(1, "blup", "dm")], values)
    assert ranking.n_close == {"Highest": 1, "Lowest": 4}  # the least difference is 1.96 * sqrt(2)
    assert ranking.n_tied == {"Highest": 2, "Lowest": 0}
    assert [row["is_tied"] for row in ranking.ends["Highest"]] == [False] * 4 + [True]


@pytest.mark.parametrize("is_shrunk", [True, False])
def test_the_index_divides_by_the_spread_of_the_true_values(is_shrunk):
    rng = np.random.default_rng(0)
    means = rng.normal(0, 2, 20_000) + rng.normal(0, 2, 20_000)  # the reliability is a half
    rows = {"value": means / 2, "error": 2**0.5} if is_shrunk else {"value": means, "error": 2.0}
    assert comparison.genetic_sd(pl.DataFrame(rows), is_shrunk=is_shrunk) == pytest.approx(2, rel=0.03)


def test_newcomers_move_no_accession():
    def values(run_id, **by_name):
        rows = {"accession": list(by_name), "value": list(by_name.values())}
        return pl.DataFrame(rows | {"run_id": run_id, "result": "dm", "trial_group": None})

    pairs = [(result(2, "blup"), result(1, "blup"))]
    overall, moves = changes.compare_rankings(
        pairs, values(2, new=9, a=3, b=1, c=2), values(1, a=3, b=2, c=1)
    )
    assert overall.rows["n_accessions", "n_added", "rank_correlation"].row(0) == pytest.approx((3, 1, 0.5))
    assert moves.rows["accession", "places_gained"].rows() == [("c", 1), ("b", -1)]


def test_only_candidates_of_both_results_can_change_their_decision():
    def decided(**by_name):
        return pl.DataFrame(
            {"accession": list(by_name), "decision": list(by_name.values()), "reason": "", "run_id": 1}
        )

    table = changes.compare_decisions(
        decided(new="advance", a="advance", b="drop"), decided(a="retest", b="drop")
    )
    assert table.rows["accession", "decision_before", "decision_now"].rows() == [("a", "retest", "advance")]


def test_the_blups_behind_fresh_decisions_rank_their_traits_and_weight_orders_the_traits():
    results = [result(1, "blup", "dm"), result(2, "blup", "yield"), result(3, "blup", "yield", "check=A")]
    values = pl.DataFrame({"run_id": [1, 2, 3], "accession": "a", "value": 1.0, "trial_group": None})
    fresh = Decisions(result(4, "advance"), None, None, {"dm": 1, "yield": -2}, [], {"yield": "check=A"})
    stale = replace(fresh, result=replace(fresh.result, reasons=["changed"]))
    found = [rankings.rank_traits(results, values, decided) for decided in (fresh, stale)]
    assert [[item.result.run_id for item in ranked] for ranked in found] == [[3, 1], [2, 1]]


def test_a_locus_whose_lead_moves_is_neither_gained_nor_lost(monkeypatch):
    def leads(**chroms):
        places = dict.fromkeys(("pos", "start_pos", "end_pos"), 100)
        rows = {"variant": list(chroms), "chrom": list(chroms.values()), **places}
        return pl.DataFrame(rows | {"run_id": 2, "threshold": "fdr", "neg_log10_p": 6.0})

    monkeypatch.setattr(changes, "rows_of", lambda *_: leads(old="1", lost="2"))
    now = leads(moved="1", gained="3")
    table = changes._loci(None, [result(2, "gwas")], {2: 1}, loci.Loci(now, now, now))
    assert table.rows["variant", "change"].rows() == [("gained", "new"), ("lost", "no longer significant")]


def test_a_page_remembers_the_report_before_it(study, cramped, tmp_path):
    (first,) = changes.read_snapshots([study.path / "report.html"])
    damaged = write(tmp_path / "other.html", '<meta name="warehouse-report" content="AAAA">')
    now, before = changes.read_snapshots([damaged, cramped.path / "report.html", tmp_path / "none.html"])
    assert before == first and set(now.trials) - set(first.trials) == {"T4"}


def test_short_room_for_plots_is_shared_and_the_least_important_go(monkeypatch):
    def draw(root, stored, record, limit, n_points):
        return figures.Gallery([figures.Picture("", "", 1, 1, None)] * min(limit, 3))

    def drawn(max_figures):
        monkeypatch.setattr(figures, "MAX_FIGURES", max_figures)
        results = [result(n, "gwas" if n < 4 else "anova") for n in range(6)]
        galleries = figures.draw_all(None, None, results, 10**7, Notes())
        return [len(galleries[n].pictures) for n in range(6)]

    monkeypatch.setattr(figures, "_draw", draw)
    monkeypatch.setattr(figures, "StoredTables", lambda _: None)
    monkeypatch.setattr(figures, "frame", lambda *_: pl.DataFrame({"run_id": range(6)}))
    assert drawn(18) == [3] * 6
    assert drawn(10) == [3, 1, 1, 1, 3, 1]
    assert drawn(8) == [3, 1, 0, 0, 3, 1]


def test_a_cut_table_of_unconnected_groups_keeps_both_ends_and_shows_each_group_apart():
    rows = pl.DataFrame(
        {"blup": [3.0, 0, -4, 5, 1, -2], "trial_group": [1, 1, 1, 2, 2, 2], "rank": [1, 2, 3] * 2}
    )
    table = result_tables._table("blups", result(1, "blup"), rows, 6)
    assert unpacked(table.head(4).packed)["blup"] == [3, -4, 5, -2]


def test_an_allele_is_named_only_where_the_coding_has_a_direction(monkeypatch):
    rows = {"coding": [None, "simplex-alt", "general"], "coding_effect": [None, -2.0, None], "effect": 0.1}
    alike = {"effect_allele": "ALT", "other_allele": "REF", "stale": False, "threshold": "fdr"}
    leads = pl.DataFrame(rows | alike | {"run_id": 1, "variant": list("abc"), "neg_log10_p": 6.0})
    genes = leads.clear().with_columns(gene="variant", symbol="variant")
    monkeypatch.setattr(loci, "_genes", lambda *_: genes)
    leads = leads.with_columns(genotype=0, n_accessions=0, mean_value=0)
    examined = pl.DataFrame({"run_id": 2, "variant": ["c"], "favourable_allele": "ALT"})

    def rows_of(_, view, results):
        return examined.head(len(results)) if view == "loci" else leads

    monkeypatch.setattr(loci, "rows_of", rows_of)
    scan = replace(result(1, "gwas", coding="additive"), better="lower")
    found = loci.read_loci(None, [scan]).leads
    assert found["raising_allele", "favourable_allele"].rows() == [
        ("ALT", "REF"),
        ("REF", "ALT"),
        (None, None),
    ]
    found = loci.read_loci(None, [scan, result(2, "locus", gwas_name="default")]).leads
    assert found["favourable_allele"].to_list() == ["REF", "ALT", "ALT"]


def test_a_lead_of_several_scans_of_a_trait_counts_once():
    leads = pl.DataFrame(
        {"run_id": [1, 2, 3], "trait": ["dm", "dm", "hcn"], "variant": "m1", "threshold": "fdr"}
    )
    assert loci.Loci(leads, leads, leads).distinct["run_id"].to_list() == [1, 3]


def test_packing_keeps_text_gaps_and_extremes():
    rows = {
        "text": ["</script>", None, "", "</script>"],
        "real": [1e-310, float("nan"), float("inf"), -1.23456789],
        "empty": pl.Series([None] * 4, dtype=pl.String),
    }
    expected = rows | {"real": [1e-310, None, "Infinity", -1.23457], "empty": [None] * 4}
    assert unpacked(Table("", pl.DataFrame(rows)).packed) == expected


@pytest.mark.parametrize("digits", [3, 6])
def test_packed_numbers_of_any_size_have_exactly_the_digits_asked_for(digits):
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-45, 45, 5000)
    table = Table("", pl.DataFrame({"real": values, "flag": values > 0}), digits=digits)
    expected = [float(f"{value:.{digits}g}") for value in values]
    assert unpacked(table.packed) == {"real": expected, "flag": (values > 0).tolist()}
    assert unpacked(table.head(0).packed) == {"real": [], "flag": []}


def test_a_part_that_is_too_large_loses_whole_groups_and_names_them():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"trait": np.repeat(list("abcd"), 500), "value": rng.normal(size=2000)})
    table = Table("", rows).within(7000, "trait", "trait")
    assert len(table.packed) <= 7000 and table.rows.equals(rows.head(1000))
    assert table.left_out.endswith("2 traits: c, d.")


def test_parts_that_are_too_large_together_shrink_but_for_the_spared_one():
    rows = pl.DataFrame({"key": np.repeat(range(20), 500), "value": np.random.default_rng(0).random(10_000)})
    parts = {name: Table("", rows).within(10**6, "key", "key") for name in ("a", "b", "spared")}
    limit = 2 * len(parts["a"].packed)
    shrunk = within_total(parts, limit, "spared")
    assert 0.9 * limit < sum(len(part.packed) for part in shrunk.values()) <= limit
    assert [bool(part.left_out) for part in shrunk.values()] == [True, True, False]


def test_a_thinned_scan_keeps_its_peaks():
    rng, n = np.random.default_rng(0), 50_000
    scan = pl.DataFrame({"pos": np.arange(n), "neg_log10_p": -np.log10(rng.random(n))})
    scan = scan.with_columns(variant=pl.col("pos").cast(str), chrom=pl.lit("1"))
    points = figures._points(np.diag([1, 1 / 6, 1]), scan, 1000)
    assert len(points.rows) <= 1000 and points.total == n
    assert set(scan.top_k(250, by="neg_log10_p")["variant"]) < set(points.rows["variant"])
