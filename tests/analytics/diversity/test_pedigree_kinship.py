import numpy as np
import polars as pl
import pytest

from tests.analytics.relatives import population, single_step, tabular
from tests.support import real, vcf_text, write
from warehouse.errors import DataError, UsageError

MATERIAL = population(1, size=25)
UNFILTERED = {"min_maf": 0, "plots": False}


def square(warehouse, name):
    query = "select kinship from kinships where name = ? order by accession_1, accession_2"
    values = warehouse.sql(query, [name])["kinship"].to_numpy()
    return values.reshape(round(len(values) ** 0.5), -1)


def inbreeding(warehouse, name):
    return dict(warehouse.sql("select accession, inbreeding from inbreeding where name = ?", [name]).rows())


def test_a_and_h_equal_the_textbook_matrices(wh, tmp_path):
    MATERIAL.load(wh, tmp_path, genotypes=False)
    wh.run("kinship", plots=False)
    listed = wh.sql("select accession from inbreeding order by accession")["accession"]
    places = [MATERIAL.names.index(name) for name in listed]
    assert len(places) > 110
    a = tabular(MATERIAL.parents)
    np.testing.assert_allclose(square(wh, "pedigree"), a[np.ix_(places, places)], atol=1e-12)
    assert inbreeding(wh, "pedigree") == pytest.approx(
        dict(zip(listed, a.diagonal()[places] - 1, strict=True))
    )

    MATERIAL.load_genotypes(wh, tmp_path)
    wh.run("kinship", **UNFILTERED)
    wh.run("kinship", relationship="both", **UNFILTERED)
    np.testing.assert_allclose(square(wh, "pedigree"), a[np.ix_(places, places)], atol=1e-12)
    dosages = MATERIAL.dosages[MATERIAL.genotyped]
    h = single_step(a, MATERIAL.genotyped, dosages[:, np.ptp(dosages, axis=0) > 0])
    np.testing.assert_allclose(square(wh, "single-step"), h[np.ix_(places, places)], atol=1e-5)
    np.testing.assert_allclose([*inbreeding(wh, "vanraden").values()], square(wh, "vanraden").diagonal() - 1)
    sources = wh.sql("select source, count(*) from inbreeding where name = 'single-step' group by all")
    assert dict(sources.rows()) == {"both": 50, "pedigree": len(places) - 50}
    assert "Aguilar" in str(wh.explain("kinship", name="single-step"))


def test_texts_columns_and_synonyms_make_one_pedigree(wh, tmp_path):
    text = (
        "accession,female,male,pedigree\nselfed,F1,F1,\nF1,,,P1/old\nsib,,,P2 x P1\nopen,P1,Unknown,\n"
        "half,,,P2/NA\nthree,,,P1/P2//P3\ngrandchild,three,,\n"
        "unclear,,,P1/P2/P3\nchild,unclear,,\nlandrace,,,farmer's field\n"
    )
    wh.load(write(tmp_path / "pedigree.csv", text))
    wh.load(write(tmp_path / "synonyms.csv", "accession,synonym\nP2,old\n"))
    wh.run("kinship", plots=False)
    pairs = dict(wh.sql("select accession_2, kinship from kinships where accession_1 = 'F1'").rows())
    assert pairs == {
        "F1": 1,
        "P1": 0.5,
        "P2": 0.5,
        "P3": 0,
        "unclear": 0,
        "child": 0,
        "selfed": 1,
        "sib": 0.5,
        "open": 0.25,
        "half": 0.25,
        "three": 0.25,
        "grandchild": 0.125,
    }
    assert inbreeding(wh, "pedigree")["selfed"] == 0.5
    assert "P1/P2/P3" in wh.notes.of("pedigrees_not_read")
    with pytest.raises(UsageError, match="--ploidy"):
        wh.run("kinship", double_reduction=0.1)
    with pytest.raises(UsageError, match="--metric"):
        wh.run("kinship", relationship="pedigree", metric="standardized")

    calls = [["0/0/0/1", "0/1/1/1"], ["0/0/1/1", "0/0/0/0"]]
    wh.load(write(tmp_path / "tetraploid.vcf", vcf_text(["P1", "P2"], calls)))
    wh.run("kinship", relationship="pedigree", plots=False)
    assert inbreeding(wh, "pedigree")["selfed"] == pytest.approx(1 / 6)

    wh.load(write(tmp_path / "cycle.csv", "accession,female,male\nP1,selfed,\n"))
    with pytest.raises(DataError, match=r"own ancestor(?=.*P1)(?=.*F1)(?=.*selfed)"):
        wh.run("kinship", relationship="pedigree")


@pytest.mark.parametrize(
    ("rate", "diagonal", "atlantic_snowden"), [(0, 1.036257, 0.251953), (0.1, 1.150718, 0.284453)]
)
def test_tetraploid_potatoes_agree_with_aghmatrix(wh, rate, diagonal, atlantic_snowden):
    path = real("potato-tetraploid/pedigree_2018.csv")
    wh.load(path, column={"accession": "ID"})
    wh.run("kinship", ploidy=4, double_reduction=rate, plots=False)
    values = np.array([*inbreeding(wh, "pedigree").values()])
    unlinked = len(pl.read_csv(path, infer_schema=False)) - len(values)
    assert np.r_[1 + 3 * values, np.ones(unlinked)].mean() == pytest.approx(diagonal, abs=1e-6)
    pair = wh.sql("select kinship from kinships where accession_1 = 'Atlantic' and accession_2 = 'Snowden'")
    assert pair.item() == pytest.approx(atlantic_snowden, abs=1e-6)
