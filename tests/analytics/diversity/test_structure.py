"""`pca` and `ancestry`, through a warehouse."""

import gzip

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import names, text_of, write_panel
from tests.stats.population.test_admixture import matched, planted
from tests.support import peer, r_script, real, write
from warehouse.analytics.diversity.pca import analysis as pca
from warehouse.analytics.diversity.pca.plots import figures
from warehouse.analytics.shared.distances import trait_table
from warehouse.analytics.shared.distances.trait_table import Trait, TraitTable
from warehouse.analytics.shared.text import Run
from warehouse.errors import DataError, UsageError, WarehouseError
from warehouse.report.texts import run_of, texts_of
from warehouse.stats.population.pca import impute


def wide(rows, column, value, key="accession"):
    return rows.sort(column, key).pivot(column, index=key, values=value).drop(key).to_numpy()


def assert_same_but_for_sign(ours, theirs, atol):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=atol)


def of_traits(values, **options):
    traits = [Trait(f"t{i:02}", "numeric", "value") for i in range(values.shape[1])]
    inputs = pca.Inputs(TraitTable(names(len(values)), traits, values), None, [])
    return pca.compute(pca.Options(of="traits", **options), "", inputs)


@pytest.fixture(scope="module")
def rice_traits():
    rows = pl.read_csv(real("rice-44k-plink") / "44kPhenos.csv", null_values="NA", infer_schema_length=None)
    return rows[:, 2:].to_numpy()


def test_pca_of_genotypes_is_plinks_with_missing_calls(wh, tmp_path):
    folder = real("rice-44k-plink")
    for name in ("UNL.bed", "UNL.bim"):
        (tmp_path / name).write_bytes(gzip.decompress((folder / f"{name}.gz").read_bytes()))
    flags = ["--bfile", "UNL", "--fam", folder / "UNL.fam", "--maf", 0.05, "--geno", 0.2, "--threads", 1]
    peer("plink2", *flags, "--pca", "meanimpute", "--memory", 1000, cwd=tmp_path)
    wh.load(folder / "UNL.bed.gz")
    wh.run("pca", missing_calls="mean", plots=False)
    scores = wh.sql("from pca_scores")
    assert scores["share_missing"].mean() > 0.02
    values = wh.sql("from pca_components order by component")["eigenvalue"].to_numpy()
    # PLINK prints six significant digits.
    np.testing.assert_allclose(values, np.loadtxt(tmp_path / "plink2.eigenval"), rtol=1e-5)
    theirs = pl.read_csv(tmp_path / "plink2.eigenvec", separator="\t", schema_overrides={"IID": pl.String})
    ours = wide(scores, "component", "score") / np.sqrt(values)
    assert_same_but_for_sign(ours, theirs.sort("IID")[:, 2:].to_numpy(), 1e-5)


@pytest.mark.parametrize(
    ("rank", "eigenvalues", "imputed_sum"),
    [
        (2, [5.17064934, 3.98920547, 2.76026138], 16154.5519),
        (5, [5.14265427, 3.9888152, 2.82761584], 15970.9856),
    ],
)
def test_imputation_is_missmdas(rice_traits, rank, eigenvalues, imputed_sum):
    # missMDA 1.20: f = imputePCA(x, ncp = rank, threshold = 1e-14)$completeObs; PCA(f)$eig; sum(f[is.na(x)])
    found = of_traits(rice_traits, impute_components=rank).tables["pca_components"]
    np.testing.assert_allclose(found["eigenvalue"][:3], eigenvalues, rtol=1e-5)
    assert impute(rice_traits, rank)[0][np.isnan(rice_traits)].sum() == pytest.approx(imputed_sum, rel=1e-5)


def test_pca_of_traits_is_factominers(rice_traits, tmp_path):
    np.savetxt(tmp_path / "x.txt", impute(rice_traits, 2)[0])
    code = """p = PCA(read.table(commandArgs(TRUE)[1]), ncp = 10, graph = FALSE)
    write.table(rbind(t(p$eig[1:10, ]), p$var$cor, p$var$contrib, p$ind$coord), row.n = F, col.n = F)"""
    theirs = np.loadtxt(r_script("FactoMineR", code.replace("\n", ";"), tmp_path / "x.txt").splitlines())
    eigen, loadings, contributions, scores = np.split(theirs, [3, 30, 57])
    tables = of_traits(rice_traits).tables
    ours = tables["pca_components"].select("eigenvalue", "share", "cumulative_share").to_numpy()
    np.testing.assert_allclose(ours * [1, 100, 100], eigen.T)
    traits = tables["pca_loadings"]
    assert_same_but_for_sign(wide(traits, "component", "loading", "trait"), loadings, 1e-8)
    np.testing.assert_allclose(
        100 * wide(traits, "component", "contribution", "trait"), contributions, atol=1e-8
    )
    assert_same_but_for_sign(wide(tables["pca_scores"], "component", "score"), scores, 1e-8)
    expected = (np.abs(loadings[:, eigen[0] > 1]) >= 0.5).any(axis=1)
    assert 0 < expected.sum() < len(expected)
    few = of_traits(rice_traits, components=2).tables["pca_loadings"]
    assert few.filter(component=1)["is_discriminant"].to_list() == expected.tolist()


def test_a_pca_of_too_little_is_refused_and_of_sparse_traits_is_flagged():
    values = np.random.default_rng(1).normal(size=(10, 3))
    with pytest.raises(DataError, match="2 traits that vary"):
        of_traits(values * [1, 0, 0])
    with pytest.raises(UsageError, match=r"genotypes .* traits"):
        pca.Options(name="genotypes", trait=("a", "b"))
    values[:4, 1] = np.nan
    assert "t01" in text_of(of_traits(values).notes, "many_values_imputed")


def test_max_missing_counts_only_the_traits_of_the_pca(monkeypatch):
    traits = [Trait(name, "numeric" if name in "ab" else "categorical", "value") for name in "abcde"]
    values = np.array([[1, 2, np.nan, np.nan, np.nan], [1, np.nan, 0, 0, 0]])
    monkeypatch.setattr(
        trait_table,
        "read_trait_table",
        lambda own, *_: trait_table.complete_enough(
            TraitTable(["x", "y"], traits, values), own.max_missing, []
        ),
    )
    assert pca.gather(pca.Options(of="traits", max_missing=0.4), "", None).data.accessions == ["x"]


def test_a_pca_of_traits_is_summarized_and_drawn():
    values = np.random.default_rng(1).normal(size=(50, 1)) + np.random.default_rng(2).normal(0, 0.1, (50, 2))
    tables = {k: v.with_columns(name=pl.lit("traits")) for k, v in of_traits(values).tables.items()}
    assert "--trait t00 --trait t01" in texts_of("pca").summary(tables.get)
    tables["pca_scores"] = tables["pca_scores"].with_columns(group_name=pl.lit("_a"))
    drawn = dict(figures(Run("", "traits", {"of": "traits", "by": "pool"}, {}), tables.get))
    assert list(drawn) == ["pc1-pc2", "scree", "biplot", "contributions"]
    assert [text.get_text() for text in drawn["biplot"].axes[0].get_legend().texts] == [" _a (50)"]


def test_ancestry_of_maize_agrees_with_the_published_proportions(wh):
    folder = real("maize-282-hapmap")
    wh.load(folder / "mdp_genotype.hmp.txt.gz")
    wh.run("ancestry", k=3, plots=False)
    lines = (folder / "mdp_population_structure.txt").read_text().splitlines()[2:]
    published = {name: list(map(float, own)) for name, *own in map(str.split, lines)}
    rows = wh.sql("from ancestries").filter(pl.col("accession").is_in(list(published)))
    theirs = np.array([published[name] for name in rows["accession"].unique().sort()])
    ours = matched(theirs, wide(rows, "population", "proportion"))
    correlations = np.corrcoef(ours.T, theirs.T).diagonal(3)
    assert len(ours) > 250
    assert correlations.min() > 0.9  # theirs are of other markers, by another method


def test_planted_structure_end_to_end(wh, tmp_path):
    q, alt, ref = planted(30, 900, 2, fst=0.4)
    dosages = np.where(alt + ref > 0, alt, np.nan)
    dosages[:, -1] = np.nan
    wh.load(write_panel(tmp_path / "panel.vcf", dosages))
    lines = [f"{name},{'_$a<' if i % 2 else 'b'}\n" for i, name in enumerate(names(15))]
    wh.load(write(tmp_path / "pools.csv", "".join(["accession,pool\n", *lines])), format="passports")
    wh.run("ancestry", by="pool", max_k=3, max_snps=600)
    assert "A029" in wh.notes.of("accessions_left_out")
    assert wh.sql("select k, n_snps from ancestry_fits where is_chosen").rows() == [(2, 600)]
    rows = wh.sql("from ancestries")
    assert np.abs(matched(q[:-1], wide(rows, "population", "proportion")) - q[:-1]).mean() < 0.03
    assert rows.filter(accession="A001")["group_name"].to_list() == ["_$a<"] * 2

    wh.run("pca", by="pool", plots=False)
    first = wh.sql("from pca_scores where component = 1 order by accession")["score"]
    assert first[-1] is None
    assert abs(np.corrcoef(first[:-1], q[:-1, 0])[0, 1]) > 0.99
    assert len(list(wh.path.glob("plots/*/*.png"))) == 2
    for record in wh.sql("from runs").to_dicts():
        text, _ = texts_of(record["analysis"]).methods(run_of(record), lambda view: wh.sql(f"from {view}"))
        assert "29 accessions" in text
    with pytest.raises(WarehouseError, match="too many"):
        wh.run("ancestry", k=30)
