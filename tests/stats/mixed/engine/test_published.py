"""ASReml's published estimates, and the other reference fits of the real data sets, with no starting values.

Each data set's SOURCE.md has the figures. Likelihoods lack the term in 2π, as ASReml's do.
"""

import functools

import numpy as np
import polars as pl
import pytest

from tests.support import real
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances import genomic
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.relationships import Features, Kernel
from warehouse.stats.mixed.engine.covariances.single_step import SingleStep
from warehouse.stats.mixed.engine.covariances.structures import (
    Compound,
    Diagonal,
    FactorAnalytic,
    Unstructured,
)
from warehouse.stats.mixed.engine.fit import fit_model
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual, field_term


def table(name, **options):
    return pl.read_csv(real(name), null_values="NA", infer_schema_length=None, **options)


def codes(rows, *names):
    return rows.select(pl.struct(names).rank("dense")).to_series().to_numpy().astype(np.int64) - 1


def numbers(rows, name):
    return rows[name].to_numpy().astype(float)


def design(rows, *factors, linear=()):
    zeros = np.zeros(len(rows), np.int64)
    terms = [Fixed(codes(rows, *name.split(":"))) for name in factors]
    return FixedDesign([Fixed(zeros), *terms, *(Fixed(zeros, numbers(rows, name)) for name in linear)])


def independent(rows, *names):
    return [RandomTerm(codes(rows, *name.split(":"))) for name in names]


def one_field(rows, row="row", col="col"):
    return field_term(rows[row].to_numpy(), rows[col].to_numpy(), np.zeros(len(rows), np.int64))


def found(fit, kind="variance", what="value", term=None):
    return [
        getattr(e, what)
        for e in fit.estimates
        if e.kind.endswith(kind) and term in (None, e.term) and (kind != "variance" or e.kind == kind)
    ]


def agrees(expected, digits=0.0):
    """Within 0.5%, because ASReml stops early, or within half of the last printed digit."""
    return pytest.approx(expected, rel=0.005, abs=digits / 2)


def lower(matrix):
    return matrix[np.tril_indices(len(matrix))]


def correlations(matrix):
    deviations = np.sqrt(matrix.diagonal())
    return (matrix / np.outer(deviations, deviations))[np.tril_indices(len(matrix), -1)]


def has_likelihood(fit, expected):
    return fit.log_likelihood == pytest.approx(expected, abs=0.01)


def test_a_field_with_empty_plots():
    rows = table("trials-agridat/stroup.nin.csv").drop_nulls("yield")
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, "gen"), [one_field(rows)], Residual(None)))
    assert has_likelihood(fit, -399.3238)
    assert [e.value for e in fit.estimates] == agrees([48.7, 0.4375, 0.6555])
    assert [e.se for e in fit.estimates] == agrees([7.155, 0.0806, 0.05638])


def test_a_field_with_random_rows_and_columns():
    rows = table("trials-asreml/gilmour.slatehall.csv")
    terms = [*independent(rows, "col", "row"), one_field(rows)]
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, "gen", linear=["row"]), terms, Residual(None)))
    assert has_likelihood(fit, -716.1663)
    assert found(fit) == agrees([2519, 20290, 23950])
    assert found(fit, what="se") == agrees([1959, 10260, 4616])
    assert found(fit, "correlation") == agrees([0.125, 0.439], 0.001)


def test_an_unreplicated_field_with_a_nugget():
    rows = table("trials-asreml/cullis.earlygen.csv").drop_nulls("yield")
    terms = [*independent(rows, "gen"), one_field(rows)]
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, linear=["weed", "col"]), terms))
    assert has_likelihood(fit, -4221.7601)
    assert found(fit) == agrees([73780, 54730, 30440])
    assert found(fit, what="se") == agrees([10420, 10630, 8073])
    assert found(fit, "correlation") == agrees([0.84, 0.38], 0.01)


def test_a_split_plot_in_a_field():
    rows = table("trials-asreml/durban.splitplot.csv")
    terms = [*independent(rows, "block", "block:fung"), one_field(rows, col="bed")]
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, "gen", "fung", "gen:fung"), terms))
    assert has_likelihood(fit, 343.7148)
    assert found(fit) == agrees([0, 0.01206, 0.1261, 0.02463])
    assert found(fit, what="at_bound") == [True, False, False, False]
    assert found(fit, "correlation") == agrees([0.8836, 0.9202])


def test_the_three_models_of_the_asreml_manual():
    rows = table("trials-asreml/slatehall1976.csv")
    y, fixed, trend = numbers(rows, "yield"), design(rows, "Variety"), one_field(rows, "Row", "Column")
    blocks = fit_model(Model(y, fixed, independent(rows, "Rep", "Rep:Row", "Rep:Column")))
    assert has_likelihood(blocks, -707.7857)
    assert found(blocks) == agrees([4262.4, 15595, 14812, 8061.8])
    plain, nugget = fit_model(Model(y, fixed, [trend], Residual(None))), fit_model(Model(y, fixed, [trend]))
    assert has_likelihood(plain, -700.3225)
    assert [e.value for e in plain.estimates] == agrees([38756, 0.4586, 0.6838])
    assert has_likelihood(nugget, -696.8227)
    assert [e.value for e in nugget.estimates] == agrees([45795, 0.6826, 0.8438, 4861])


def test_variances_for_each_site():
    rows = table("trials-agridat/damesa.maize.csv")
    site = codes(rows, "site")
    terms = independent(rows, "site", "gen:site")
    terms += [RandomTerm(codes(rows, *names), Diagonal(4), site) for names in (["rep"], ["rep", "block"])]
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, "gen"), terms, Residual(Diagonal(4), site)))
    assert has_likelihood(fit, -125.4628)
    reps, blocks = [0.08819, 1.383, 0, 0.01442], [0.3312, 0.4747, 0, 0.06954]
    assert found(fit) == agrees([10.45, 0.1054, *reps, *blocks, 1.346, 0.1936, 1.153, 0.1112])


def test_a_residual_for_each_of_107_trials():
    rows = table("trials-agridat/barrero.maize.csv.gz").drop_nulls("yield")
    terms = independent(rows, "gen", "rep:loc:year", "gen:year", "gen:loc", "gen:loc:year")
    residual = Residual(Diagonal(107), codes(rows, "env"))
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, "loc", "year", "loc:year"), terms, residual))
    assert found(fit)[:5] == agrees([0.505, 0.111, 0.05157, 0.02283, 0.2068])
    summary = [function(found(fit, term=5)) for function in (min, np.median, np.mean, max)]
    assert summary == agrees([0.1286, 0.5571, 0.8330, 2.9867])


def test_stability_variances():
    rows = table("trials-asreml/besag.met.csv").group_by("county", "gen").agg(pl.mean("yield"))
    residual = Residual(Diagonal(64), codes(rows, "gen"))
    fit = fit_model(Model(numbers(rows, "yield"), design(rows, "gen"), independent(rows, "county"), residual))
    assert has_likelihood(fit, -922.8992)
    assert found(fit)[:7] == agrees([1324, 91.98, 210.6, 63.06, 112.1, 28.35, 237.4])


def test_an_unstructured_residual_alone():
    rows = table("trials-asreml/box.cork.csv")
    residual = Residual(Unstructured(4), codes(rows, "dir"), codes(rows, "tree"))
    fit = fit_model(Model(numbers(rows, "y"), design(rows, "dir"), [], residual))
    expected = [219.93, 223.75, 290.41, 229.06, 288.44, 350.00, 171.37, 226.27, 259.54, 226.00]
    assert lower(fit.covariance(0)) == pytest.approx(expected, abs=0.01)


def lupin(*structures):
    gen = pl.col("gen")
    rows = table("trials-asreml/vsn.lupin3.csv").drop_nulls("yield")
    rows = rows.with_columns(check=gen.clip(0, 7) * (gen < 337), test=gen * gen.is_between(7, 336))
    site, row, col = codes(rows, "site"), rows["row"].to_numpy(), rows["col"].to_numpy()
    genetic = {
        "test": RandomTerm(codes(rows, "test")),
        "site:test": RandomTerm(codes(rows, "site", "test")),
    }
    terms = [
        genetic[s] if isinstance(s, str) else RandomTerm(codes(rows, "test"), s, site) for s in structures
    ]
    terms += [RandomTerm(col, Diagonal(3), site), RandomTerm(np.where(site == 2, row, -1))]
    terms.append(field_term(row, col * (site < 2), site + col * (site == 2), site))
    return fit_model(Model(numbers(rows, "yield"), design(rows, "site", "check:site"), terms, Residual(None)))


def test_lupin_with_a_field_at_each_site():
    fit = lupin("test")
    assert has_likelihood(fit, -314.2616)
    assert found(fit) == agrees([0.1031, 0.6228, 0.159, 0.04832, 0.0235, 2.771, 0.9926, 0.1205])
    assert fit.estimates[0].se == agrees(0.01468)
    assert found(fit, "row_correlation") == agrees([0.6503, 0.5744, 0.6394])
    assert found(fit, "col_correlation") == agrees([0.1959, 0.2868])


@pytest.mark.parametrize(
    ("structures", "likelihood", "covariance"),
    [
        (["test", "site:test"], -310.8794, None),
        ([Compound(3)], -288.4837, None),
        ([Unstructured(3)], -286.8239, [0.992, 0.158, 0.073, 0.132, 0.078, 0.122]),
        ([FactorAnalytic(3, 1)], -286.8484, [0.991, 0.156, 0.092, 0.133, 0.078, 0.122]),
    ],
)
def test_lupin_with_genetic_covariances(structures, likelihood, covariance):
    fit = lupin(*structures)
    assert has_likelihood(fit, likelihood)
    if covariance:
        assert lower(fit.covariance(0)) == agrees(covariance, 0.001)
        assert fit.covariance(1)[0, 0] == 0
    if isinstance(structures[0], FactorAnalytic):
        assert found(fit, "specific_variance", "at_bound") == [False, True, False]


@functools.cache
def potato_means():
    value = pl.col("Yield.Mg.ha")
    plots = table("potato-tetraploid/plots_national.csv").drop_nulls("Yield.Mg.ha")
    means = plots.group_by("loc", "env", "id").agg(
        y=value.mean(), n=pl.len(), squares=value.var(ddof=0) * pl.len()
    )
    variance = (pl.sum("squares") / (pl.col("n") - 1).sum()).over("env")
    return means.with_columns(error=variance / pl.col("n")).sort("env", "id")


def test_potato_fa2_with_known_errors():
    rows = potato_means()
    loc = codes(rows, "loc")
    term = RandomTerm(codes(rows, "id"), FactorAnalytic(8, 2), loc)
    residual = Residual(Diagonal(8), loc, known=numbers(rows, "error"))
    fit = fit_model(Model(numbers(rows, "y"), design(rows, "env"), [term], residual))
    assert len(rows) == 4195
    assert has_likelihood(fit, -11431.630)
    expected = [
        0.642,
        0.685,
        0.665,
        0.728,
        0.711,
        0.932,
        0.839,
        0.699,
        0.860,
        0.921,
        0.686,
        0.699,
        0.930,
        0.998,
    ]
    expected += [
        0.904,
        0.869,
        0.734,
        0.908,
        0.972,
        0.953,
        0.956,
        0.751,
        0.717,
        0.932,
        0.999,
        0.928,
        0.996,
        0.979,
    ]
    assert correlations(fit.covariance(0)) == pytest.approx(expected, abs=0.0015)  # 0.001, and rounding
    assert found(fit, term=0) == agrees([79.3, 19.3, 65.7, 43.4, 21.4, 43.8, 208.6, 95.3], 0.1)
    assert found(fit, term=1) == agrees([54.9, 8.0, 14.1, 4.4, 14.6, 24.0, 55.7, 29.8], 0.1)
    explained = 1 - np.divide(found(fit, "specific_variance"), found(fit, term=0))
    assert explained == agrees([1, 0.5389, 0.8695, 1, 0.9078, 1, 1, 1])
    assert sum(found(fit, "specific_variance", "at_bound")) == 5


def test_potato_fa2_by_markers_with_dominance():
    markers = table("potato-tetraploid/dosages_national.csv.gz").drop("marker")
    dosages = markers.to_numpy().T.astype(float)
    dosages = dosages[:, np.where(dosages.mean(axis=0) > 2, dosages < 4, dosages > 0).sum(axis=0) >= 5]
    additive, dominance = (
        Features(genomic.additive_features(dosages, 4)),
        Features(genomic.dominance_features(dosages, 4)),
    )
    inbreeding = genomic.genomic_inbreeding(dosages, 4)
    means = [additive.diagonal.mean(), dominance.diagonal.mean(), inbreeding.mean()]
    assert means == pytest.approx([0.96247, 0.94594, -0.012509], rel=5e-5)

    rows = potato_means().filter(~pl.col("loc").is_in(["CA", "FL"]))
    loc, clone = codes(rows, "loc"), np.array([markers.columns.index(name) for name in rows["id"]])
    fixed = FixedDesign([Fixed(codes(rows, "env")), Fixed(loc, inbreeding[clone])])
    terms = [
        RandomTerm(clone, FactorAnalytic(6, 2), loc, relationship=additive),
        RandomTerm(clone, Compound(6, given_correlation=0.9999), loc, relationship=dominance),
    ]
    fit = fit_model(
        Model(numbers(rows, "y"), fixed, terms, Residual(Diagonal(6), loc, known=numbers(rows, "error")))
    )
    assert has_likelihood(fit, -16636.96 / 2)
    assert (len(rows), dosages.shape[1], fit.n_parameters) == (3041, 5262, 29)
    expected = [
        0.881,
        0.700,
        0.907,
        0.884,
        0.934,
        0.737,
        0.890,
        0.976,
        0.831,
        0.945,
        0.908,
        0.939,
        0.707,
        0.967,
        0.961,
    ]
    assert correlations(fit.covariance(0)) == pytest.approx(expected, abs=0.0015)
    assert found(fit, term=0) == agrees([41.9, 28.6, 12.9, 24.4, 117.8, 63.6], 0.1)
    assert found(fit, term=1) == agrees([32.4, 23.1, 12.8, 25.3, 107.2, 48.7], 0.1)
    assert found(fit, term=2) == agrees([15.9, 2.9, 12.7, 23.4, 65.6, 26.7], 0.1)


def test_potato_plot_heritabilities():
    plots = table("potato-tetraploid/plots_hancock_2015_2019.csv").drop_nulls(["total.yield", "stand.count"])
    heritabilities = []
    for rows in plots.sort("env").partition_by("env"):
        fixed = design(rows, linear=["stand.count"])
        genetic, _, residual = found(
            fit_model(Model(numbers(rows, "total.yield"), fixed, independent(rows, "id", "block")))
        )
        heritabilities.append(genetic / (genetic + residual))
    assert heritabilities == pytest.approx([0.711, 0.721, 0.702, 0.832, 0.758], abs=0.0005)


def pedigree_of(name, **options):
    rows = pl.read_csv(real(name), infer_schema=False, null_values=["NA", "0"]).rows()
    return Pedigree(
        [row[0] for row in rows], {row[0]: list(filter(None, row[1:])) for row in rows}, **options
    )


def levels_in(pedigree, names):
    return np.array([pedigree.places[str(name)] for name in names])


@pytest.mark.parametrize(
    ("rate", "log_det", "expected"),
    [
        (0, -652.2531, [1.036257, 1.554253, 1, 1.003906, 1.033243, 0.251953, 0.226990]),
        (0.1, -516.5772, [1.150718, 1.768485, 1.136750, 1.141052, 1.175485, 0.284453, 0.256032]),
    ],
)
def test_tetraploid_relationships_match_aghmatrix(rate, log_det, expected):
    pedigree = pedigree_of("potato-tetraploid/pedigree_2018.csv", ploidy=4, double_reduction=rate)
    matrix = pedigree.among(levels_in(pedigree, ["Atlantic", "Snowden", "Lamoka"]))
    actual = [pedigree.diagonal.mean(), pedigree.diagonal.max(), *matrix.diagonal(), *matrix[0, 1:]]
    assert actual == pytest.approx(expected, abs=1e-6)
    assert -pedigree.precision.log_det == pytest.approx(log_det, abs=1e-4)


def gryphons(traits, factors, others):
    pedigree, size = pedigree_of("gryphon-pedigree/gryphonped.csv"), len(traits)
    rows = table("gryphon-pedigree/gryphon.csv").unpivot(traits, index=["id", "mother", "cohort", "sex"])
    rows = rows.drop_nulls("value")
    trait, structure = codes(rows, "variable"), Unstructured(size) if size > 1 else Diagonal()
    terms = [RandomTerm(levels_in(pedigree, rows["id"]), structure, trait, relationship=pedigree)]
    terms += [RandomTerm(codes(rows, name), structure, trait) for name in others]
    residual = Residual(structure, trait, codes(rows, "id"))
    return fit_model(Model(numbers(rows, "value"), design(rows, *factors), terms, residual))


def test_the_animal_model():
    fit = gryphons(["birth_weight"], [], [])
    assert has_likelihood(fit, -1247.1827)
    assert found(fit) == agrees([3.395398, 3.828602])
    assert found(fit, what="se") == agrees([0.63499, 0.51859])
    assert fit.share([0], [0, 1]) == agrees((0.4700, 0.0765))
    fit = gryphons(["birth_weight"], ["sex"], ["cohort", "mother"])
    assert has_likelihood(fit, -1094.815)
    assert found(fit) == agrees([2.298532, 0.882031, 1.118470, 1.629003])


def test_two_traits_with_missing_cells():
    fit = gryphons(["birth_weight", "tarsus_length"], ["variable"], [])
    assert has_likelihood(fit, -2679.7414)
    assert lower(fit.covariance(0)) == agrees([3.368498, 2.460195, 12.346837])
    assert lower(fit.covariance(1)) == agrees([3.849836, 3.312978, 17.645584])
    assert found(fit, "correlation", term=0) + found(fit, "correlation", "se", 0) == agrees([0.3815, 0.1300])
    fit = gryphons(["birth_weight", "tarsus_length"], ["variable", "variable:sex"], ["cohort", "mother"])
    assert has_likelihood(fit, -2380.246)
    expected = [1.989362, 3.316810, 10.227789, 0.974650, 0.162446, 3.738467]
    expected += [1.144503, -1.556695, 4.820666, 1.844311, 4.014404, 12.485717]
    assert np.concatenate([lower(fit.covariance(term)) for term in range(4)]) == agrees(expected)


@pytest.mark.parametrize("form", ["sparse", None])
def test_pine_by_pedigree_and_single_step(form):
    pedigree, rows = pedigree_of("pine-single-step/pedigree.csv"), table("pine-single-step/phenotypes.csv")
    assert pedigree.inbreeding.max() == 0.125
    calls = table("pine-single-step/genotypes.csv.gz")
    dosages = calls.drop("id").to_numpy().astype(float)
    dosages[dosages < 0] = np.nan
    dosages = dosages[:, np.isnan(dosages).mean(axis=0) <= 0.2]
    features = genomic.additive_features(dosages[:, np.abs(np.nanmean(dosages, axis=0) - 1) <= 0.9], 2)
    single_step = SingleStep(pedigree, levels_in(pedigree, calls["id"]), features @ features.T, scale=False)
    for relationship, likelihood, variances, errors in [
        (pedigree, -737.3230, [1.6001, 1.0599], [0.465, 0.254]),
        (single_step, -730.3455, [1.2683, 1.2672], [0.234, 0.123]),
    ]:
        term = RandomTerm(levels_in(pedigree, rows["Genotype"]), relationship=relationship)
        fit = fit_model(Model(numbers(rows, "DBH_Adj"), design(rows), [term]), form=form)
        assert has_likelihood(fit, likelihood)
        assert found(fit) == agrees(variances)
        assert found(fit, what="se") == agrees(errors, 0.001)


@functools.cache
def wheat():
    markers = table("wheat-cimmyt-599/markers.csv.gz").drop("line").to_numpy().astype(float)
    markers -= markers.mean(axis=0)
    kernel = markers @ markers.T
    return table("wheat-cimmyt-599/yields.csv").drop("fold").with_row_index(), Kernel(
        kernel / kernel.diagonal().mean()
    )


def test_wheat_by_markers_and_pedigree():
    rows, markers = wheat()
    pedigree = Kernel(table("wheat-cimmyt-599/pedigree_relationships.csv.gz").drop("line").to_numpy())
    for kernels, likelihood, variances in [
        ([markers], -242.1307, [0.60293, 0.54101]),
        ([pedigree], -265.0100, [0.28435, 0.56249]),
        ([pedigree, markers], -234.8547, [0.10963, 0.49709, 0.43772]),
    ]:
        terms = [RandomTerm(np.arange(599), relationship=kernel) for kernel in kernels]
        fit = fit_model(Model(numbers(rows, "env1"), design(rows), terms))
        assert has_likelihood(fit, likelihood)
        assert found(fit) == agrees(variances)


@pytest.mark.parametrize(
    ("residual", "likelihood", "genetic", "errors"),
    [
        (
            Diagonal(4),
            -850.955,
            [0.6103, -0.1546, 1.2312, -0.2185, 1.1445, 1.0782, -0.2499, 0.7249, 0.7271, 0.7005],
            [0.5414, 0, 0.4013, 0, 0, 0.4685, 0, 0, 0, 0.5560],
        ),
        (
            Unstructured(4),
            -779.061,
            [0.6279, -0.1423, 0.5418, -0.1120, 0.4375, 0.3801, -0.2713, 0.2819, 0.3114, 0.4808],
            [0.5359, 0.0819, 0.5638, -0.1159, 0.2992, 0.6780, 0.0681, 0.1582, 0.1114, 0.5957],
        ),
    ],
)
def test_wheat_has_its_optimum_on_the_boundary(residual, likelihood, genetic, errors):
    rows, markers = wheat()
    rows = rows.unpivot(index=["index", "line"])
    line, env = codes(rows, "index"), codes(rows, "variable")
    term = RandomTerm(line, Unstructured(4), env, relationship=markers)
    fit = fit_model(
        Model(numbers(rows, "value"), design(rows, "variable"), [term], Residual(residual, env, line))
    )
    assert has_likelihood(fit, likelihood)
    assert lower(fit.covariance(0)) == agrees(genetic)
    assert lower(fit.covariance(1)) == agrees(errors)
    assert np.linalg.matrix_rank(fit.covariance(0), 1e-9) == 3
