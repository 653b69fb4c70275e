"""One trial counts once, whatever it is called and in whatever order its files arrive."""

import os
import random
import unicodedata

import pytest

from tests.support import ROOT, cli, folder_state, real, vcf_text, words_of, write
from warehouse.errors import InputError

COPIES, DESIGN = ROOT / "tests/faults/copies", ROOT / "tests/faults/design"
HEADER = ["trial", "year", "location", "rep", "plot", "accession", "dm"]


def trials(wh):
    counts = "select trial, count(*) as n from plot_values where trait = 'dm' group by trial"
    query = f"select trial_name, year, location, n from trials inner join ({counts}) using (trial)"
    return wh.sql(f"{query} order by all").rows()


def field(seed, trial="AYT", year=2023, location="Ib", n=15):
    """Two replicates, with a heritable trait."""
    genetic, noise = random.Random(0), random.Random(seed)
    means = [genetic.gauss(30, 3) for _ in range(n)]
    return [
        dict(
            zip(
                HEADER,
                [trial, year, location, rep, rep * 100 + i, f"G{i}", round(noise.gauss(mean, 1.5), 2)],
                strict=True,
            )
        )
        for rep in (1, 2)
        for i, mean in enumerate(means)
    ]


def changed(rows, **columns):
    """Each column is a value or a function of the row; None removes the column."""
    new = [row | {k: v(row) if callable(v) else v for k, v in columns.items()} for row in rows]
    return [{k: v for k, v in row.items() if v is not None} for row in new]


def save(wh, name, rows):
    lines = [rows[0], *(row.values() for row in rows)]
    return write(wh.path / name, "".join(",".join(map(str, line)) + "\n" for line in lines))


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize("name", ["ayt_ids", "ayt_noyear"])
def test_a_copy_that_contradicts_nothing_joins_the_trial(wh, name):
    wh.load(COPIES / "ayt.csv", COPIES / f"{name}.csv")
    assert trials(wh) == [("AYT", 2023, "Ib", 80)]
    assert len(wh.sql("from observations")) == 80


def test_a_copy_under_another_name_asks_and_each_answer_works(wh):
    wh.load(COPIES / "ayt.csv")
    before = folder_state(wh.path)
    for name in ["ayt_namefix", "ayt_locfix"]:
        with pytest.raises(InputError) as refusal:
            wh.load(COPIES / f"{name}.csv", missing=["-9"])
    assert folder_state(wh.path) == before
    commands = [words_of(line) for line in refusal.value.fix.splitlines() if line.startswith("  ")]
    assert [words[-3:] for words in commands] == [
        ["--missing=-9", "--copies", a] for a in ("correct", "merge", "separate")
    ]
    assert cli(*commands[0][1:]).returncode == 0
    assert trials(wh) == [("AYT", 2023, "Ibadan", 80)]
    assert wh.sql("select trial from trials").rows() == [("AYT",)]
    wh.load(COPIES / "ayt_locfix.csv", copies="merge")
    assert trials(wh) == [("AYT", 2023, "Ib", 80)]
    wh.load(COPIES / "ayt_locfix.csv", copies="separate")
    assert trials(wh) == [("AYT", 2023, "Ib", 80), ("AYT", 2023, "Ibadan", 80)]


@pytest.mark.parametrize("order", ["n1 n2 syn", "syn n1 n2", "n2 syn n1"])
def test_synonyms_join_plots_in_any_order_and_part_them_when_undone(wh, order):
    for name in order.split():
        wh.load(COPIES / f"{name}.csv")
    assert trials(wh) == [("AYT", 2023, "Ib", 80)]
    wh.undo(str(COPIES / "syn.csv"))
    assert wh.sql("select count(*), count(distinct accession) from plot_values").row(0) == (160, 80)


def test_an_edited_copy_inside_a_larger_file_is_found_and_frees_its_old_name(wh):
    rows = field(1)
    wh.load(save(wh, "a.csv", rows))
    copy = changed(rows, year=2022, plot=lambda r: f"P{r['plot']}", dm=lambda r: round(r["dm"], 1))
    copy[3]["dm"], copy[20]["dm"] = 41.5, 19.5
    larger = changed(copy + field(2, "PYT") + field(3, "UYT"), height=lambda r: len(str(r)) + r["dm"])
    random.Random(1).shuffle(larger)
    with pytest.raises(InputError, match="--copies"):
        wh.load(save(wh, "b.csv", larger))
    wh.load(wh.path / "b.csv", copies="correct")
    wh.load(save(wh, "c.csv", field(4)))  # the trial that 2023 really had
    assert trials(wh) == [
        (t, y, "Ib", 30) for t, y in [("AYT", 2022), ("AYT", 2023), ("PYT", 2023), ("UYT", 2023)]
    ]
    values = wh.sql("select value from plot_values where trait = 'dm' and year = 2022")["value"]
    assert sorted(values) == sorted(row["dm"] for row in copy)


def test_a_copy_within_one_file_counts_once(wh):
    rows = field(1)
    wh.load(save(wh, "a.csv", rows + changed(rows, trial="B") + changed(rows, trial="C") + field(2, "D")))
    assert trials(wh) == [("AYT", 2023, "Ib", 30), ("D", 2023, "Ib", 30)]
    assert wh.sql("select count(*) from observations").row(0) == (60,)
    wh.load(save(wh, "b.csv", rows + changed(rows, trial="B")))  # and it needs no answer when it comes again
    assert wh.sql("select count(*) from observations").row(0) == (60,)


def test_trials_that_only_look_alike_stay_apart(wh):
    """One layout at three sites: scores that are nearly all 1, and traits that belong to the accession."""
    for seed, site in enumerate(["Ib", "Mk", "Ub"]):
        number = {f"G{i}": i for i in range(40)}
        rows = changed(
            field(seed, location=site, n=40),
            dm=lambda r: 3 if r["accession"] == "G7" else 1,
            colour=lambda r, number=number: 1 + number[r["accession"]] % 8,
            seed_weight=lambda r, number=number: 20 + 0.37 * number[r["accession"]],
        )
        wh.load(save(wh, f"{site}.csv", rows))
    assert [n for *_, n in trials(wh)] == [80, 80, 80]


def unreplicated(seed, **columns):
    """One measured trait, and four columns that are properties of the accessions."""
    indices = {
        f"gebv{k}": lambda row, k=k: round(random.Random(f"{k}{row['accession']}").gauss(9, 2), 3)
        for k in range(4)
    }
    return changed(field(seed, n=40)[:40], **indices, **columns)


def test_sites_that_share_columns_of_breeding_values_keep_their_own_measurements(wh):
    wh.load(save(wh, "a.csv", unreplicated(1) + unreplicated(2, location="Mk")))
    assert trials(wh) == [("AYT", 2023, "Ib", 40), ("AYT", 2023, "Mk", 40)]


def test_an_unnamed_trial_that_shares_breeding_values_does_not_replace_another(wh):
    unnamed = dict.fromkeys(["trial", "year", "location"])
    wh.load(save(wh, "north.csv", unreplicated(1, **unnamed)))
    with pytest.raises(InputError, match="--copies separate"):
        wh.load(save(wh, "south.csv", unreplicated(2, **unnamed)))
    wh.load(wh.path / "south.csv", copies="separate")
    assert trials(wh) == [("north", None, None, 40), ("south", None, None, 40)]


def test_one_trait_that_was_copied_within_a_file_is_reported(wh):
    first, second = (changed(field(s, name), height=lambda row: 3 * row["dm"]) for s, name in enumerate("AB"))
    wh.load(
        save(wh, "a.csv", first + [row | {"dm": old["dm"]} for row, old in zip(second, first, strict=True)])
    )
    assert "'A'" in wh.notes.of("possible_copy") and "'B'" in wh.notes.of("possible_copy")


def test_saving_next_years_trial_over_a_file_does_not_lose_last_years(wh):
    wh.load(save(wh, "a.csv", field(1, year=2022)))
    with pytest.raises(InputError, match="--replace"):
        wh.load(save(wh, "a.csv", field(2)))
    wh.load((wh.path / "a.csv").rename(wh.path / "b.csv"))
    assert trials(wh) == [("AYT", 2022, "Ib", 30), ("AYT", 2023, "Ib", 30)]
    wh.load(save(wh, "b.csv", field(3, "PYT")), replace=True)
    assert trials(wh) == [("AYT", 2022, "Ib", 30), ("PYT", 2023, "Ib", 30)]


def test_an_acceptance_follows_its_plot_through_a_correction_and_an_undo(wh):
    rows = field(1)
    rows[4]["dm"] = 300.5
    wh.load(save(wh, "a.csv", rows))
    wh.accept(all=True, reason="weighed again")
    wh.load(save(wh, "a.csv", changed(rows, year=2022)))
    assert trials(wh) == [("AYT", 2022, "Ib", 30)]
    wh.undo("last")
    assert trials(wh) == [("AYT", 2023, "Ib", 30)]
    assert wh.sql("select n_values from acceptances").item() == 1


def test_under_ingest_the_doubtful_file_is_refused_and_the_rest_go_on(new_warehouse):
    wh = new_warehouse('[[sources]]\npath = "*.csv"\n[ingest]\nsettle_seconds = 0\n')
    for name, rows in {"a": field(1), "b": field(1, year=2024), "c": field(2, "PYT")}.items():
        save(wh, f"{name}.csv", rows)
    wh.ingest()
    assert trials(wh) == [("AYT", 2023, "Ib", 30), ("PYT", 2023, "Ib", 30)]
    assert "b.csv --copies correct" in wh.notes.text
    wh.load(wh.path / "b.csv", copies="correct")
    save(wh, "b.csv", field(5, year=2024))  # the files stay linked, though all values change
    wh.ingest()
    assert trials(wh) == [("AYT", 2024, "Ib", 30), ("PYT", 2023, "Ib", 30)]


def test_genotypes_that_are_renamed_and_edited_replace_the_old_file(new_warehouse):
    wh = new_warehouse('[[sources]]\npath = "*.vcf"\n[ingest]\nsettle_seconds = 0\n')
    old = write(wh.path / "a.vcf", vcf_text("ABC", [["0/0", "0/1", "1/1"]]))
    wh.ingest()
    old.unlink()
    old = write(wh.path / "b.vcf", vcf_text("ABC", [["0/1", "0/1", "1/1"]]))
    wh.ingest()
    assert wh.sql("select dataset, sum(dosage) from genotype_calls group by all").rows() == [("a", 4)]
    old.unlink()
    with pytest.raises(InputError, match="--copies separate"):
        wh.load(write(wh.path / "c.vcf", vcf_text("ABD", [["0/1", "0/1", "1/1"]])))


def test_unicode_forms_are_one_name(wh):
    wh.load(COPIES / "nfd-location.csv")
    assert len(wh.sql("from trials")) == 1
    text = "trial,rep,accession,matière\nÉté,1,Bónoua,1\nÉté,2,Bónoua,2\n"
    vcf = write(wh.path / "g.vcf", vcf_text([decomposed("Bónoua")], [["0/1"]]))
    wh.load(write(wh.path / "a.csv", text), write(wh.path / "b.csv", decomposed(text)), vcf)
    query = "select count(*) from plot_values semi join samples using (accession) where trait = 'matière'"
    assert wh.sql(query).row(0) == (2,)
    wh.exclude(
        trial=decomposed("Été"), accession=decomposed("Bónoua"), trait=decomposed("matière"), reason="r"
    )
    assert wh.sql(query).row(0) == (0,)


def test_exclusions_follow_the_values_when_two_years_are_swapped_or_a_load_is_undone_first(wh):
    first, second = field(1, year=2022), field(2)
    wh.load(save(wh, "a.csv", first + second))
    wh.exclude(trial="AYT (2022)", reason="flooded")
    wh.load(save(wh, "a.csv", changed(first, year=2023) + changed(second, year=2022)))
    assert trials(wh) == [("AYT", 2022, "Ib", 30)]
    wh.undo("last")
    assert trials(wh) == [("AYT", 2023, "Ib", 30)]
    wh.undo("last")
    wh.load(save(wh, "b.csv", changed(first + second, location="Ibadan")))
    assert trials(wh) == [("AYT", 2023, "Ibadan", 30)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("WAREHOUSE_SEEDS", 2))))
def test_any_history_counts_each_plot_once_and_keeps_its_exclusions(wh, seed):
    choose = random.Random(seed)
    truth = {name: field(10 * seed + n, name) for n, name in enumerate(["AYT", "PYT"], 1)}
    wh.load(save(wh, "first.csv", truth["AYT"] + truth["PYT"]))
    spoilt = choose.choice(truth["AYT"])
    wh.exclude(trial="AYT", plot=str(spoilt["plot"]), reason="spoilt")
    wh.exclude(trial="PYT", reason="flooded")
    edits = [
        {"year": 2021},
        {"location": decomposed("Bouaké")},
        {"trial": lambda row: f"{row['trial']}-b"},
        {"plot": lambda row: f"P{row['plot']}"},
        {"plot": None},
        {"accession": lambda row: f"TMS-{row['accession']}"},
    ]
    steps = ["synonyms", "b.csv", "c.csv", choose.choice(["b.csv", "first.csv"])]
    for step in choose.sample(steps, len(steps)):
        if step == "synonyms":
            rows = [{"accession": f"G{i}", "synonym": f"TMS-G{i}"} for i in range(15)]
            wh.load(save(wh, "names.csv", rows), copies="correct")
            continue
        names = list(truth) if step == "first.csv" else choose.sample(list(truth), choose.randint(1, 2))
        chosen = choose.sample(edits[:-1] if step == "first.csv" else edits, 2)
        rows = changed([row for name in names for row in truth[name]], **chosen[0] | chosen[1])
        wh.load(save(wh, step, choose.sample(rows, len(rows))), copies=choose.choice(["correct", "merge"]))
    expected = sorted((row["accession"], row["dm"]) for row in truth["AYT"] if row is not spoilt)
    assert wh.sql("select accession, value from observations order by all").rows() == expected
    assert wh.sql("select count(*), count(distinct trial) from plots").row(0) == (60, 2)


def test_doubles_that_an_earlier_release_stored_are_joined_once(wh, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("warehouse.loaders.copies.settle.settle_arrival", lambda *_: [])
        earlier.setattr("warehouse.loaders.load.mark_reviewed", lambda *_: None)
        earlier.setattr("warehouse.loaders.load.upgrade_plots", lambda *_: None)
        earlier.setattr("warehouse.loaders.shared.table.sheet.composed", lambda text: text)
        files = {
            "a": field(1, location=decomposed("Bouaké")),
            "b": field(1, location="Bouaké"),
            "c": field(2, "PYT") + field(3, "UYT"),
            "d": field(2, "PYT", 2024) + field(3, "Copy"),
        }
        wh.load(*(save(wh, f"{name}.csv", rows) for name, rows in files.items()))
        wh.exclude(trial="Copy", reason="it is a copy")
    assert len(trials(wh)) == 5
    wh.refresh()
    assert trials(wh) == [("AYT", 2023, "Bouaké", 30), ("PYT", 2024, "Ib", 30), ("UYT", 2023, "Ib", 30)]


def test_real_trials_that_were_uploaded_three_times_count_once(wh):
    import polars as pl

    rows = pl.read_csv(real("cassava-iita-history/trials.csv.gz"), infer_schema=False)
    names = ["13.GS.C0.PYT.88.MK", "13.GS.C0.PYT.95.MK", "13NEXTGenC0MK", "13.GS.C0.PYT.88.IK"]
    rows.filter(pl.col("studyName").is_in(names)).write_csv(wh.path / "a.csv")
    wh.load(wh.path / "a.csv")
    assert sorted(wh.sql("from trials")["trial"]) == ["13.GS.C0.PYT.88.IK", "13.GS.C0.PYT.88.MK"]


def test_an_empty_check_mark_is_false(wh):
    wh.load(DESIGN / "blank_check.csv", save(wh, "a.csv", field(1)))
    counts = wh.sql("select is_check, count(*) from plots group by all order by all").rows()
    assert counts == [(False, 24), (True, 8), (None, 30)]


def test_the_name_with_the_plots_is_proposed_as_the_main_name(wh):
    wh.load(DESIGN / "syn_plots.csv", DESIGN / "syn.vcf")
    cli("-C", wh.path, "check", "--only", "near_matches", "--synonyms", wh.path / "new.csv")
    wh.load(wh.path / "new.csv")
    assert wh.sql("select distinct accession from synonyms").rows() == [("TMEB419",)]


def test_options_take_a_trait_as_it_is_printed_and_are_never_ignored_in_silence(wh):
    wh.load(DESIGN / "dm.csv", rename={"dm_sg": "dm_oven", "dm_ovn": "dm"})
    n_rows = len((DESIGN / "dm.csv").read_text().splitlines()) - 1
    assert wh.sql("select trait, count(*) from observations group by all").rows() == [("dm_oven", n_rows)]
    assert "dm_ovn" in wh.notes.of("rename_not_used")
    wh.load(COPIES / "syn.csv", ordinal=["dm"])
    assert "--ordinal" in wh.notes.of("option_not_used")
