"""ΔΔG by the built-in model. test_esm.py has what needs the extra `proteins`."""

import json

import numpy as np
import polars as pl
import pytest

from benchmarks.accuracy import stability as study
from tests.analytics.genes.proteins import GFP
from tests.reference_files import variants_text, write_reference
from tests.support import real, write
from warehouse.analytics.genes.protein import DECLARATION, esm, plots, text
from warehouse.analytics.genes.protein.options import DEFAULT_ESM, Options
from warehouse.analytics.genes.protein.stability import BUILT_IN, COEFFICIENTS, WITH_PROFILE, predict
from warehouse.analytics.genes.protein.tables import PREDICTED_DDG
from warehouse.analytics.shared.text import Run
from warehouse.errors import DataError, UsageError
from warehouse.stats.genes import alignments
from warehouse.stats.genes.stability import ONE_HOT, substitution_features, substitutions_of, windows

FITS = json.loads(COEFFICIENTS.read_bytes())["models"]
ALONE = ONE_HOT[alignments.encode([GFP], alignments.AMINO_ACIDS)[0]]


def built_in(names, frequencies=0 * ALONE):
    return predict(substitutions_of(names), GFP, frequencies, None, [])[0]


def test_the_shipped_model_is_the_one_that_cross_validates():
    measured = study.read_measurements(real("protein-stability"))
    assert measured.rows.group_by("protein").agg(pl.n_unique("fold"))["fold"].max() == 1
    ridge = study.Ridge(substitution_features(measured.changes), measured)
    assert study.accuracy(ridge.held_out(), measured)["r"] == FITS[BUILT_IN]["r"] >= 0.30
    assert FITS[BUILT_IN]["coefficients"] == pytest.approx(ridge.fit(), abs=1e-6)  # they have six decimals
    # What a fold holds must not reach its predictions, not even through the penalty.
    noise = np.random.default_rng(1).normal(0, 50, len(measured.rows)) * (measured["fold"] == 3)
    spoilt = study.Measurements(measured.sequences, measured.rows.with_columns(pl.col("ddg") + noise))
    assert study.Ridge(ridge.x, spoilt).fit(3) == pytest.approx(ridge.fit(3))


def test_the_stated_accuracy_is_that_of_the_coefficients():
    assert FITS[DEFAULT_ESM]["r"] >= 0.45
    for name in (BUILT_IN, DEFAULT_ESM):
        assert f"{FITS[name]['r']:.2f}" in PREDICTED_DDG
        assert f"{FITS[name]['rmse']:.1f}" in PREDICTED_DDG
        assert f"{FITS[name]['r']:.2f}" in DECLARATION.guide.reading


def test_losing_a_large_hydrophobic_residue_is_negative():
    drastic, mild = built_in(["W57G", "E5D"])["predicted_ddg"]
    assert drastic < -2 < -0.8 < mild


def test_homologues_count_only_where_they_tell_something():
    names, plain = ["L7D", "F8D"], built_in(["L7D", "F8D"])
    assert built_in(names, ALONE)["predicted_ddg"].equals(plain["predicted_ddg"])
    varied = 0.5 * ALONE + 0.5 / 20
    varied[6], varied[7] = ALONE[6], (ALONE[7] + ONE_HOT[alignments.AMINO_ACIDS.index("D")]) / 2
    invariant, seen = built_in(names, varied)["predicted_ddg"] - plain["predicted_ddg"]
    assert invariant < -0.2 and seen > 0.2
    varied[7] = 0
    assert built_in(names, varied)["ddg_model"].to_list() == [WITH_PROFILE, BUILT_IN]


@pytest.mark.parametrize("length", [1, 1022, 1023, 1533, 1534, 5000])
def test_each_residue_lies_deep_in_its_window(length):
    starts, places = windows(length, 1022), np.arange(length)
    ends = np.minimum(starts + 1022, length)
    assert (ends - starts == min(length, 1022)).all()
    assert (places - starts >= np.minimum(places, 255)).all()
    assert (ends - places >= np.minimum(length - places, 255)).all()


def test_mutations_are_read_as_they_are_typed():
    typed = ("f22y", "p.Phe22Tyr", "A1C, W05G", "p.(Lys3Glu)")
    assert Options(mutation=typed).mutation == ("F22Y", "A1C", "W5G", "K3E")
    for wrong in ("F22", "22Y", "F0Y", "F22F", "F22*", "F22X", "Foo22Tyr", "F22del"):
        with pytest.raises(UsageError, match="F22Y"):
            Options(mutation=(wrong,))
    with pytest.raises(UsageError, match="--esm-folder"):
        Options(esm_model="../models/esm")


def test_a_panel_s_substitutions_and_those_asked_for(wh, tmp_path, monkeypatch):
    files = write_reference(tmp_path)
    gene = next(gene for gene in files.genes if gene.strand == "+")
    bases, places = files.sequences[gene.chrom], [gene.coding_positions[at] for at in (0, 13, 31)]
    variants = [(gene.chrom, pos, bases[pos - 1], "CG"[bases[pos - 1] == "C"]) for pos in places]
    wh.load([files.fasta, files.gff, write(tmp_path / "panel.vcf", variants_text(variants))])
    asked = f"{gene.protein[39]}40{'PG'[gene.protein[39] == 'P']}"
    with pytest.raises(DataError, match=f"only {len(gene.protein)} residues"):
        wh.run("protein", gene=gene.name, mutation="A900C")
    with pytest.raises(DataError, match="has M at 1"):
        wh.run("protein", gene=gene.name, mutation="A1C")
    wh.run("protein", gene=gene.name, mutation=[asked], plots=False)
    assert wh.notes.of("esm_not_installed")
    rows = wh.sql("from protein_mutations order by position")
    assert rows.select("position", "is_requested").rows() == [(1, False), (5, False), (11, False), (40, True)]
    expected = built_in(rows["protein_change"][1:].to_list())["predicted_ddg"].to_list()
    assert rows["predicted_ddg"].to_list() == [None, *expected]  # the first loses the start

    def tables(name):
        return wh.sql(f"from {name}")

    run = Run("", gene.name, {}, {})
    figures = dict(plots.figures(run, tables))
    assert [bar.get_height() for bar in figures["stability"].axes[0].containers[0]] == expected
    titles = [figure.axes[0].get_title("left") for figure in figures.values()]
    wh.export("protein_mutations", tmp_path / "mutations.csv")
    exported = wh.notes.of("column_caveat")
    for shown in (text.summary(tables), text.methods(run, tables)[0], PREDICTED_DDG, exported, *titles):
        assert all(
            fact in shown.lower() for fact in ("negative", f"{FITS[BUILT_IN]['r']:.2f}", "membrane pro")
        )

    with_loaded = {"protein_mutations": rows.with_columns(ddg=1.5)}
    assert "opposite" not in text.summary(tables)
    assert "opposite" in text.summary(lambda name: with_loaded.get(name, tables(name)))

    def fail(name):
        raise DataError(f"{name} could not be downloaded.")

    def states():
        return wh.status().filter(kind="result")["state"].to_list()

    assert states() == ["fresh"]
    monkeypatch.setattr(esm, "is_installed", lambda: True)
    monkeypatch.setattr(esm, "cached_folder", lambda _: None)
    monkeypatch.setattr(esm, "download", fail)
    assert states() == ["stale"]
    wh.run("protein", gene=gene.name, mutation=[asked], plots=False)
    assert DEFAULT_ESM in wh.notes.of("esm_not_downloaded")
    assert wh.sql("from protein_mutations order by position").drop("run_id").equals(rows.drop("run_id"))
    assert states() == ["fresh"]  # or each refresh would try the network
    monkeypatch.setattr(esm, "cached_folder", lambda _: tmp_path)
    assert states() == ["stale"]
