import json
import random

import duckdb
import numpy as np
import pytest

from tests.commands.programme import command
from warehouse import Warehouse
from warehouse.commands.init import RECIPES, lay_out, recipe_names
from warehouse.errors import DataError, InputError, UsageError
from warehouse.execution.progress import Listener
from warehouse.runs.options import resolve_options
from warehouse.runs.runner import Runner
from warehouse.runs.study_order import ordered_steps
from warehouse.store.project import read_project
from warehouse.store.session import reading

SOURCES = '[[sources]]\npath = "calls.vcf"\n[[sources]]\npath = "plots.csv"\nnumeric = ["flat"]\n'


def entry(analysis, **options):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in {"analysis": analysis, **options}.items())
    return "[[analyses]]\n" + "".join(lines)


def project_of(folder, *entries):
    (folder / "warehouse.toml").write_text("".join(entries))
    return read_project(folder)


def outcomes(table):
    return {(analysis, name): outcome for analysis, name, outcome, _ in table.rows()}


def write_sources(folder):
    """40 accessions in one trial, of which A39 is a clone of A00; `flat` is constant."""
    rng = np.random.default_rng(1)
    calls, names = rng.binomial(2, 0.4, (80, 40)), [f"A{n:02}" for n in range(40)]
    calls[:, 39] = calls[:, 0]
    lines = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(names)]
    for n, row in enumerate(calls):
        cells = " ".join(["0/0", "0/1", "1/1"][call] for call in row)
        lines.append(f"{1 + n // 40} {1000 * (n + 1)} s{n} A G . . . GT {cells}")
    (folder / "calls.vcf").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    rows = [
        f"T,{rep},{name},{3 * call + rng.normal():.2f},1.5\n"
        for rep in (1, 2)
        for name, call in zip(names, calls[5], strict=True)
    ]
    (folder / "plots.csv").write_text("trial,rep,accession,hcn,flat\n" + "".join(rows))


STUDY = [
    entry("gwas", name="unique", trait="hcn", accessions="unique-near", blup_name="plain", pcs=1),
    entry("duplicates", name="near", max_distance=0.01),
    entry("blup", name="plain", trait=["hcn", "flat"]),
    entry("parentage", optional=True),
    entry("kinship", metric="standardized"),
]


@pytest.fixture(scope="module")
def studied(new_warehouse):
    study = "".join(STUDY).replace(', "flat"', "")
    wh = new_warehouse(f"{SOURCES}[gwas]\npcs = 2\nalpha = 0.01\n{study}")
    write_sources(wh.path)
    wh.first = wh.run_all(plots=False)
    return wh


def edit(wh, old, new):
    path = wh.path / "warehouse.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_study_runs_from_raw_files_with_each_entry_s_options(studied):
    assert studied.first.select("analysis", "name", "outcome").rows() == [
        ("blup", "plain", "ran"),
        ("duplicates", "near", "ran"),
        ("gwas", "unique", "ran"),
        ("kinship", "standardized", "ran"),
        ("parentage", "default", "skipped"),
    ]
    assert studied.first["detail"][-1] == "No parents are recorded."
    options = json.loads(studied.sql("select options from runs where analysis = 'gwas'").item())
    assert (options["pcs"], options["alpha"], len(options["accessions"])) == (1, 0.01, 39)
    assert studied.sql("select variant from gwas_results order by p_value limit 1").item() == "s5"


def test_only_an_edited_entry_is_stale_and_runs_again(studied, copy_of):
    wh = copy_of(studied)
    edit(wh, "pcs = 1", "pcs = 0")
    stale = wh.status().filter(state="stale")
    assert stale.select("name", "detail").rows() == [("gwas hcn (unique)", "its options changed (pcs)")]
    assert wh.run_all(plots=False)["outcome"].to_list() == ["fresh", "fresh", "ran", "fresh", "skipped"]


def test_one_run_makes_the_entries_that_it_reads(studied, copy_of):
    wh = copy_of(studied)
    edit(wh, '"plain"', '"renamed"')
    wh.run("gwas", name="unique", plots=False)
    assert wh.sql("select count(*) from blups where name = 'renamed'").item() == 40
    assert wh.sql("select n_accessions from gwas_summary").item() == 39


def test_failures_lose_no_other_result(studied, copy_of, monkeypatch):
    wh, run = copy_of(studied), Runner.run
    more = entry("candidates", effects_name="default")
    more += entry("effects") + entry("describe") + entry("pca", optional=True, accessions=["nobody"])
    (wh.path / "warehouse.toml").write_text(SOURCES + "".join(STUDY).replace("plain", "both") + more)
    monkeypatch.setattr(
        Runner, "run", lambda self, a, *r, **k: 1 / 0 if a == "describe" else run(self, a, *r, **k)
    )
    done = command(wh, "run", "all", "--no-plots", "--json")
    assert done.exit_code == 1
    rows = {row["analysis"]: (row["outcome"], row["detail"]) for row in json.loads(done.stdout)}
    assert rows["gwas"] == ("ran", "hcn")
    assert rows["blup"][1].startswith("hcn; not possible for flat. flat: flat is constant")
    assert rows["candidates"] == ("failed", "It needs effects, which failed.")
    assert rows["effects"] == ("failed", "No gene models are loaded.")
    assert "ZeroDivisionError" in rows["describe"][1]
    assert [rows[own][0] for own in ("blup", "pca", "kinship")] == ["failed", "failed", "fresh"]
    assert wh.sql("select distinct trait from blups where name = 'both'").item() == "hcn"


def test_missing_plots_are_drawn_once(studied, copy_of, monkeypatch):
    def draw(project, run_ids, ending):
        return {run_ids[0]: {project.root / f"plots/kinship/standardized.heatmap.{ending}": b""}}

    wh = copy_of(studied)
    monkeypatch.setattr("warehouse.report.drawing.draw", draw)
    (wh.path / "warehouse.toml").write_text(STUDY[-1])
    details = [wh.run_all(plot_format=ending)["detail"].item() for ending in ("png", "png")]
    assert details == ["1 plot drawn", ""]
    assert ": duplicates (near), gwas hcn (unique)." in wh.notes.of("stale_results")


def test_the_default_study_suits_the_data_and_keeps_chosen_options(wh):
    with pytest.raises(DataError, match="nothing to analyse"):
        wh.run_all()
    write_sources(wh.path)
    wh.load(wh.path / "plots.csv")
    chosen = wh.run("describe", trait="hcn", alpha=0.2, plots=False)["run_id"][0]
    done = outcomes(wh.run_all(plots=False))
    assert (
        {"describe", "anova", "blue", "blup"}
        <= {analysis for analysis, _ in done}
        <= {"describe", "anova", "blue", "blup", "correlation", "advance"}
    )
    assert done["blup", "default"] == "ran"
    assert wh.sql("select is_current from runs where run_id = ?", [chosen]).item()


def test_order_follows_need_whatever_the_file_s(tmp_path):
    entries = [
        entry("impute", into="full", accessions="core"),
        entry("core", size=5, distance="far"),
        entry("distance", name="far", snps="thin"),
        entry("prune", name="thin"),
        entry("gwas", dataset="full"),
        entry("cluster", name="b"),
        entry("cluster", name="a", compare=["b"]),
        entry("fst", by="cluster:a"),
    ]
    for seed in range(5):
        random.Random(seed).shuffle(entries)
        names = [step.options.name for step in ordered_steps(project_of(tmp_path, *entries))]
        assert names == ["thin", "far", "default", "full", "default", "b", "a", "default"]


def test_the_pca_of_traits_goes_before_what_takes_its_discriminant_ones(tmp_path):
    project = project_of(tmp_path, (RECIPES / "yam-diversity.toml").read_text())
    keys = [step.key for step in ordered_steps(project)]
    assert keys.index(("pca", "traits")) < keys.index(("distance", "gower"))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[analyses]\nanalysis = "gwas"', "double brackets"),
        ('[[analyses]]\nname = "x"', "1 names no analysis"),
        (entry("gwsa"), "Did you mean 'gwas'"),
        (entry("blup") + entry("gwas", pcz=1), r"2 \(gwas\): there is no option 'pcz'"),
        (entry("gwas", pcs="three"), "must be a whole number"),
        (entry("gwas", optional="yes"), "true or false"),
        (entry("gwas", accessions=3), "must be a list's name"),
        (entry("pca") + entry("pca", name="genotypes"), "named 'genotypes' too"),
        (entry("impute"), "must name the new dataset"),
        (
            entry("prune", accessions="unique") + entry("duplicates", snps="default"),
            "prune needs duplicates needs",
        ),
    ],
)
def test_a_wrong_entry_stops_all_work(tmp_path, text, problem):
    (tmp_path / "warehouse.toml").write_text(SOURCES + text)
    with pytest.raises(InputError, match=problem):
        Warehouse(tmp_path).run_all()
    assert not (tmp_path / "store").exists()


def test_an_entry_is_found_by_the_name_that_options_imply(tmp_path):
    project = project_of(tmp_path, entry("pca", components=3), entry("distance", metric="nei", min_maf=0.2))
    assert resolve_options(project, "pca", {}, None).components == 3
    assert resolve_options(project, "pca", {"components": 4}, None).components == 4
    assert resolve_options(project, "pca", {"of": "traits"}, None).components == 10
    assert resolve_options(project, "distance", {"name": "nei"}, None).min_maf == 0.2
    assert resolve_options(project, "distance", {}, None).min_maf is None


def test_each_recipe_makes_a_warehouse_with_sound_entries(tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'cassava-gwas'"):
        Warehouse.init(tmp_path / "none", recipe="casava-gwas")
    assert not (tmp_path / "none").exists()
    for name in recipe_names():
        lay_out(tmp_path / name, example=True, recipe=name)
        project = read_project(tmp_path / name)
        assert len(ordered_steps(project)) == len(project.entries) > 0
        assert len(project.sources) >= 2


VALUES = """
[values]
traits = []
dataset = ""
focus = "hcn"
best.sql = "select variant from gwas_results where trait in $focus order by p_value limit 1"
chrom.sql = "select chrom from variants where variant in $best"
both.sql = "select unnest($best || ['s50'])"
none = { sql = "select trait from traits where false", if_empty = "Nothing hit." }
"""


def test_entries_follow_queries_of_earlier_results(studied, copy_of):
    wh = copy_of(studied)
    more = entry("ld", variant="$both", region="$chrom", dataset="$dataset", flank_kb=0.5)
    more += entry("describe", trait="$none", optional=True)
    edit(wh, "[gwas]", f"{VALUES}{more}[gwas]")
    done = wh.run_all(plots=False)
    assert done.row(0) == ("describe", "default", "skipped", "Nothing hit.")
    options = json.loads(wh.sql("select options from runs where analysis = 'ld'").item())
    assert (options["variant"], options["region"], options["dataset"]) == (["s5", "s50"], ["1"], None)
    assert set(wh.sql("from ld_regions")["region"]) == {"1", "chosen variants"}  # neither has a neighbour
    edit(wh, "p_value limit 1", "p_value limit 2")
    assert wh.status().filter(state="stale")["name"].to_list() == ["ld"]

    # Only the new scan makes `ld` stale, and one refresh follows it there.
    edit(wh, "p_value limit 2", "p_value limit 1")
    edit(wh, "pcs = 1", "pcs = 1\nmin_maf = 0.47")
    assert wh.refresh()["result", "outcome"].rows() == [
        ("gwas hcn (unique)", "recomputed"),
        ("ld", "recomputed"),
    ]
    best = wh.sql("select variant from gwas_results order by p_value limit 1").item()
    assert (
        best != "s5"
        and best in wh.sql("select options from runs where analysis = 'ld' and is_current").item()
    )


def test_a_query_waits_for_the_entries_whose_views_it_reads(tmp_path):
    entries = [entry("blup", trait="$chrom"), entry("gwas", name="given", condition="$best"), entry("gwas")]
    steps = ordered_steps(project_of(tmp_path, VALUES, *entries))
    assert steps[0].key == ("gwas", "default")


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("select unnest(['a', 'b'])", "takes one value, and the query of .x finds 2"),
        ("select 1, 2", "several columns"),
        ("select nothing", "fails: Binder Error"),
        ("copy (select 1) to 'written.csv'", "not a single query"),
        ("select $later", r"\[values\] has no later"),
        ("select 'G1'", 'name = "NAME"'),
    ],
)
def test_a_wrong_query_is_explained(tmp_path, sql, problem):
    def settle():
        project = project_of(
            tmp_path, f'[values]\nx.sql = "{sql}"\nlater = 1\n', entry("sequences", gene="$x")
        )
        return resolve_options(project, "sequences", {}, duckdb.connect())

    with pytest.raises(InputError, match=problem):
        settle()


@pytest.mark.parametrize(
    ("years", "is_the_paper_s"), [([1, 2], True), ([1, 1, 2], False), ([None, None], False)]
)
def test_the_cassava_recipe_takes_the_paper_s_model_only_for_one_trial_a_year(
    tmp_path, years, is_the_paper_s
):
    project = project_of(tmp_path, (RECIPES / "cassava-gwas.toml").read_text())
    connection = duckdb.connect()
    connection.execute("create table trials as select unnest(?::int[]) as year", [years])
    model = "y ~ year + (1|accession) + (1|accession:year) + (1|year:rep)"
    assert resolve_options(project, "blup", {}, connection).formula == (model if is_the_paper_s else None)


@pytest.mark.parametrize(
    ("traits", "focus", "leads"),
    [("[]", "hcn", ("peak", "other")), ('["DM"]', "dm", ("weak",)), ('["CO:1"]', "dm", ("weak",))],
)
def test_the_cassava_recipe_follows_distinct_loci_of_the_chosen_traits(tmp_path, traits, focus, leads):
    text = (RECIPES / "cassava-gwas.toml").read_text().replace("traits = []", f"traits = {traits}")
    connection = duckdb.connect()
    connection.execute("""
        create table traits as from (values ('hcn', null), ('dm', 'CO:1')) as own(trait, ontology_id);
        create table loci as select *, 'default' as name from (
            values ('hcn', 'peak', 30, 1), ('hcn', 'shadow', 20, null), ('hcn', 'other', 9, 2),
                ('dm', 'weak', 6, 3)
        ) as own(trait, variant, neg_log10_p, n_credible)
    """)
    options = resolve_options(project_of(tmp_path, text), "partition", {"name": "leads"}, connection)
    assert (options.trait, set(options.variant)) == ((focus,), set(leads))


def test_the_queries_of_every_recipe_fit_the_views(studied, tmp_path):
    texts = [path.read_text() for path in RECIPES.glob("*.toml")]
    entries = [own for text in texts for own in project_of(tmp_path, text).entries]
    queries = {
        own.sql: own for of in entries for query in of.queries.values() for own in query.with_those_used()
    }
    with reading(read_project(studied.path), Listener()) as connection:
        for sql, query in queries.items():
            assert len(connection.execute(sql, {name: ["s5"] for name in query.uses}).description) == 1
    assert len(queries) >= 9
