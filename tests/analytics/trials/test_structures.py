"""Formulas with structures, through the product. BLUPs are checked against a plain dense model."""

import itertools

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import folder_state
from warehouse import DataError, UsageError
from warehouse.analytics.shared.plots.models import variogram
from warehouse.analytics.shared.trials.formula import parse_formula
from warehouse.analytics.shared.trials.residual import parse_residual
from warehouse.analytics.trials.compare.nesting import has_nested_errors, has_nested_terms

N, SITES = 30, ["L0", "L1", "L2", "L3", "L4"]
NAMES = [f"C{i:02}" for i in range(N)]
KINSHIP = 0.5 * np.eye(N) + 0.5 * np.kron(np.eye(N // 5), np.ones((5, 5)))  # families of full sibs


def simulate():
    """Five sites of 6 × 10 plots with a trend. Some plots are lost, and C00 has no dm."""
    rng = np.random.default_rng(1)
    merit, other, slope = (np.linalg.cholesky(KINSHIP) @ rng.normal(size=(N, 3))).T
    rows = []
    for index, site in enumerate(SITES):
        local = merit * (1 + index / 4) + other * (index - 2) / 2 + 0.5 * rng.normal(size=N)
        field = rng.normal(size=(6, 10)).cumsum(axis=0).cumsum(axis=1) / 5
        order = np.concatenate([rng.permutation(N), rng.permutation(N)])
        for clone, (row, col) in zip(order, itertools.product(range(6), range(10)), strict=True):
            rain, noise = rng.uniform(0, 2), rng.normal(size=2) * (0.6 + index / 8)
            height = 30 + index + local[clone] + slope[clone] * rain / 2 + field[row, col] + noise[0]
            dm = (
                500 + 40 * (merit[clone] - other[clone] + noise.sum())
                if clone and rng.random() < 0.7
                else None
            )
            if rng.random() < 0.9 and (clone, index) != (1, 1):
                rows.append((site, site, 1 + row // 3, row + 1, col + 1, NAMES[clone], rain, height, dm))
    columns = ["trial", "location", "rep", "row", "col", "accession", "rain", "height", "dm"]
    return pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)


PLOTS = simulate()


@pytest.fixture(scope="module")
def sites(new_warehouse, tmp_path_factory):
    wh, folder = new_warehouse(), tmp_path_factory.mktemp("files")
    PLOTS.write_csv(folder / "plots.csv")
    parents = {side: [f"{side}{i // 5}" for i in range(N)] for side in ("female", "male")}
    pl.DataFrame({"accession": NAMES, **parents}).write_csv(folder / "parents.csv")
    wh.load(folder / "plots.csv")
    wh.load(folder / "parents.csv")
    return wh


def fit(wh, formula, residual=None, name="test", analysis="blup", trait="height"):
    return wh.run(analysis, trait=trait, name=name, formula=formula, residual=residual, plots=False)


def view(wh, name, trait="height", result="test"):
    return wh.sql(f"from {name} where name = '{result}' and trait = '{trait}'")


def covariance(parameters, term, levels):
    rows = parameters.filter(term=term)
    variances = dict(rows.filter(parameter="variance").select("level_1", "estimate").rows())
    deviations = np.sqrt([variances[level] for level in levels])
    matrix = np.eye(len(levels))
    for first, second, value in (
        rows.filter(parameter="correlation").select("level_1", "level_2", "estimate").rows()
    ):
        if first is None:
            matrix = np.where(matrix, 1, value)
        else:
            i, j = levels.index(first), levels.index(second)
            matrix[i, j] = matrix[j, i] = value or 0
    return matrix * np.outer(deviations, deviations)


def dummies(column, levels):
    return (np.array(column)[:, None] == np.array(levels)) * 1.0


class Dense:
    """y = Xb + Zu + e, with var(u) = sigma ⊗ kinship and u ordered by component and accession."""

    def __init__(self, y, x, components, accessions, sigma, kinship, errors):
        z = (components[:, :, None] * dummies(accessions, NAMES)[:, None, :]).reshape(len(y), -1)
        self.g = np.kron(sigma, kinship)
        v = z @ self.g @ z.T + errors
        inverse, zg = np.linalg.inv(v), z @ self.g
        fixed = np.linalg.inv(x.T @ inverse @ x)
        p = inverse - inverse @ x @ fixed @ x.T @ inverse
        cross = -fixed @ x.T @ inverse @ zg
        self.effects = np.concatenate([fixed @ x.T @ inverse @ y, zg.T @ p @ y])
        self.errors = np.block([[fixed, cross], [cross.T, self.g - zg.T @ p @ zg]])
        self.criterion = np.linalg.slogdet(v)[1] - np.linalg.slogdet(fixed)[1] + y @ p @ y
        self.scale = y @ p @ y / (len(y) - x.shape[1])
        self.criterion += (len(y) - x.shape[1]) * np.log(2 * np.pi)

    def predict(self, fixed, weights):
        functions = np.hstack([np.tile(fixed, (N, 1)), np.kron(weights, np.eye(N))])
        return functions @ self.effects, np.diag(functions @ self.errors @ functions.T)

    def deregress(self, average, weights):
        functions = np.kron(weights, np.eye(N))
        blup, pev = self.predict(0 * average, weights)
        variance = np.diag(functions @ self.g @ functions.T)
        of_mean = self.predict(average, 0 * weights)[1]
        with_mean = (self.predict(average, weights)[1] - pev - of_mean) / 2
        reliability = 1 - pev / variance
        shrinkage = np.where(reliability > 1e-8, reliability + with_mean**2 / of_mean / variance, np.nan)
        return reliability, blup / shrinkage, pev + (variance - pev) * (1 / shrinkage - 1) ** 2

    def check(self, blups, average, weights, alone=None):
        """`alone` is the model without borrowing, whose overall scale is estimated again."""
        blup, pev = self.predict(0 * average, weights)
        means, variances = self.predict(average, weights)
        _, deregressed, error_variance = (alone or self).deregress(average, weights)
        expected = {
            "blup": blup,
            "pev": pev,
            "adjusted_mean": means,
            "se": np.sqrt(variances),
            "reliability": self.deregress(average, weights)[0],
            "deregressed": deregressed,
            "error_variance": error_variance * (alone.scale if alone else 1),
            "rank": np.argsort(np.argsort(-means)) + 1,
        }
        for name, values in expected.items():
            assert_allclose(blups.sort("accession")[name], values, rtol=1e-4, atol=1e-5, err_msg=name)


def errors_of(parameters, rows):
    """Return the residual covariance matrix, from stored parameters that are overall or by trial."""

    def by_plot(term, parameter, default):
        found = dict(parameters.filter(term=term, parameter=parameter).select("level_1", "estimate").rows())
        return np.array([found.get(trial, found.get(None, default)) for trial in rows["trial"]])

    trend = by_plot("field trend", "variance", 0) * dummies(rows["trial"], rows["trial"])
    for axis in ("row", "col"):
        places = rows[axis].to_numpy()
        trend *= by_plot("field trend", f"{axis}_correlation", 0) ** np.abs(places[:, None] - places)
    return trend + np.diag(by_plot("residual", "variance", 0))


@pytest.mark.parametrize(
    ("term", "residual"),
    [
        ("diag(location|accession)", "ar1(row):ar1(col)"),
        ("cs(location|accession)", "by(trial, ar1(col) + nugget)"),
        ("fa(location|accession, 2)", "by(trial, ar1(row):ar1(col)) + nugget"),
        ("us(location|accession)", "by(trial)"),
        ("fa(location|A(accession), 1)", None),
    ],
)
def test_blups_of_a_structure_equal_the_dense_models(sites, term, residual):
    blups = fit(sites, f"y ~ trial + {term}", residual)
    parameters, at = view(sites, "blup_parameters"), dummies(PLOTS["location"], SITES)
    sigma, kinship = covariance(parameters, term, SITES), KINSHIP if "A(" in term else np.eye(N)
    arrays, errors = (
        (PLOTS["height"].to_numpy(), at, at, PLOTS["accession"], sigma),
        errors_of(parameters, PLOTS),
    )
    dense = Dense(*arrays, kinship, errors)
    alone = Dense(*arrays, np.eye(N), errors) if "A(" in term else None
    mean = np.full(5, 0.2)
    dense.check(blups, mean, mean, alone)
    summary = view(sites, "blup_summary").row(0, named=True)
    assert summary["reml_criterion"] == pytest.approx(dense.criterion, abs=1e-3)
    assert summary["aic"] == pytest.approx(dense.criterion + 2 * summary["n_parameters"], abs=1e-3)
    genetic = view(sites, "variance_components").filter(term="accession")["variance"].item()
    assert genetic == pytest.approx(sigma.mean())

    untested = view(sites, "environment_values").filter(environment="L1").sort("accession")
    values, variances = dense.predict(0 * mean, np.eye(5)[1])
    assert_allclose(untested.select("value", "se"), np.column_stack([values, variances**0.5]), atol=1e-4)
    assert untested["n_plots"][1] == 0

    contrasts = np.diff(np.eye(5, len(dense.effects)), axis=0)
    differences = contrasts @ dense.effects
    wald = differences @ np.linalg.solve(contrasts @ dense.errors @ contrasts.T, differences) / 4
    assert view(sites, "wald_tests").select("df", "f_value").row(0) == pytest.approx((4, wald), rel=1e-4)

    differences = np.kron(mean, np.eye(N) - 1 / N)
    before, after = (np.trace(differences @ m @ differences.T) for m in (dense.g, dense.errors[5:, 5:]))
    assert summary["h2_cullis"] == pytest.approx(1 - after / before, abs=1e-5)


def test_random_slopes_of_a_logarithm_are_held_at_the_mean(sites):
    blups = fit(sites, "log(y) ~ trial + rain + (rain|accession)")
    parameters, rain = view(sites, "blup_parameters"), PLOTS["rain"].to_numpy()
    x, slopes = np.column_stack([dummies(PLOTS["trial"], SITES), rain]), np.column_stack([rain**0, rain])
    sigma = covariance(parameters, "(rain|accession)", ["(Intercept)", "rain"])
    y = np.log(PLOTS["height"].to_numpy())
    dense = Dense(y, x, slopes, PLOTS["accession"], sigma, np.eye(N), errors_of(parameters, PLOTS))
    dense.check(blups, np.append(np.full(5, 0.2), rain.mean()), slopes.mean(axis=0))


def test_traits_borrow_from_each_other(sites):
    traits = ["height", "dm"]
    blups = fit(sites, "height + dm ~ trial + (1|accession)", trait=None)
    parameters = view(sites, "blup_parameters", "dm")
    rows = PLOTS.with_row_index().unpivot(traits, index=["index", "trial", "accession"]).drop_nulls()
    of_trait = dummies(rows["variable"], traits)
    x = (of_trait[:, :, None] * dummies(rows["trial"], SITES)[:, None, :]).reshape(len(rows), -1)
    errors = (
        of_trait
        @ covariance(parameters, "residual", traits)
        @ of_trait.T
        * dummies(rows["index"], rows["index"])
    )
    sigma = covariance(parameters, "us(trait|accession)", traits)
    arrays = rows["value"].to_numpy(), x, of_trait, rows["accession"]
    dense = Dense(*arrays, sigma, np.eye(N), errors)
    alone = Dense(*arrays, np.diag(sigma.diagonal()), np.eye(N), np.diag(errors.diagonal()))
    for trait, weights in zip(traits, np.eye(2), strict=True):
        dense.check(blups.filter(trait=trait), np.repeat(weights, 5) / 5, weights, alone)
    assert blups.filter(trait="dm", accession="C00").select("n_plots", "n_trials").row(0) == (0, 0)
    assert blups.filter(pl.col("deregressed").is_null())["accession"].to_list() == ["C00"]
    assert parameters.filter(parameter="correlation")["se"].count() == 2


def test_several_traits_have_slopes_and_a_field_trend(sites):
    traits, term = ["height", "dm"], "(rain|accession)"
    blups = fit(sites, f"height + dm ~ trial + {term}", "ar1(row):ar1(col) + nugget", trait=None)
    parameters = view(sites, "blup_parameters", "dm")
    design = ["index", "trial", "row", "col", "accession", "rain"]
    rows = PLOTS.with_row_index().unpivot(traits, index=design).drop_nulls()
    of_trait, rain = dummies(rows["variable"], traits), rows["rain"].to_numpy()
    x = (of_trait[:, :, None] * dummies(rows["trial"], SITES)[:, None, :]).reshape(len(rows), -1)
    slopes = (of_trait[:, :, None] * np.column_stack([rain**0, rain])[:, None, :]).reshape(len(rows), -1)
    correlations = parameters.filter(pl.col("parameter").str.ends_with("_correlation"))
    field = dummies(rows["trial"], rows["trial"])
    for axis, correlation in correlations.select(pl.col("parameter").str.head(3), "estimate").rows():
        field *= correlation ** np.abs(np.subtract.outer(*[rows[axis].to_numpy()] * 2))
    errors = sum(
        of_trait @ covariance(parameters, name, traits) @ of_trait.T * pattern
        for name, pattern in [("field trend", field), ("residual", dummies(rows["index"], rows["index"]))]
    )
    sigma = covariance(parameters, term, [f"{t}:{e}" for t in traits for e in ("(Intercept)", "rain")])
    arrays = rows["value"].to_numpy(), x, slopes, rows["accession"]
    dense = Dense(*arrays, sigma, np.eye(N), errors)
    alone = Dense(
        *arrays, sigma * np.kron(np.eye(2), np.ones((2, 2))), np.eye(N), errors * (of_trait @ of_trait.T)
    )
    for trait, weights, is_of in zip(traits, np.eye(2), of_trait.T == 1, strict=True):
        dense.check(blups.filter(trait=trait), np.repeat(weights, 5) / 5, slopes[is_of].mean(axis=0), alone)
        assert len(view(sites, "field_residuals", trait)) == is_of.sum()


@pytest.mark.parametrize("residual", ["known(rain)", "by(trial) + known(rain)"])
def test_known_variances_add_to_the_estimated_ones(sites, residual):
    blups = fit(sites, "y ~ trial + (1|A(accession))", residual)
    parameters, ones = view(sites, "blup_parameters"), np.ones((len(PLOTS), 1))
    errors = errors_of(parameters, PLOTS) + np.diag(PLOTS["rain"])
    sigma = covariance(parameters, "(1|A(accession))", [None])
    arrays = PLOTS["height"].to_numpy(), dummies(PLOTS["trial"], SITES), ones, PLOTS["accession"], sigma
    dense, alone = Dense(*arrays, KINSHIP, errors), Dense(*arrays, np.eye(N), errors)
    alone.scale = 1
    dense.check(blups, np.full(5, 0.2), np.ones(1), alone)
    assert view(sites, "blup_summary").select("residual", "reml_criterion").row(0) == (
        residual,
        pytest.approx(dense.criterion, abs=1e-3),
    )
    found = view(sites, "variance_components").filter(term="residual")["variance"].item()
    assert found == pytest.approx(errors.diagonal().mean())


@pytest.mark.parametrize(
    "formula",
    ["y ~ trial + (1|accession) + (1|accession:trial)", "y ~ trial + (1|accession) + (1|female)"],
)
def test_one_residual_variance_gives_the_plain_results(sites, formula):
    plain, same = fit(sites, formula, name="plain"), fit(sites, formula, "units")
    numbers = pl.selectors.numeric() - pl.selectors.by_name("run_id")
    assert_allclose(same.select(numbers), plain.select(numbers), rtol=1e-3, atol=1e-4)
    for table in "variance_components", "wald_tests":
        plain, same = (view(sites, table, result=name).sort("term") for name in ("plain", "test"))
        assert len(plain) > 0
        assert_allclose(same.select(numbers), plain.select(numbers), rtol=1e-3, atol=1e-4)


def test_plain_blues_are_tested_as_in_an_analysis_of_variance(sites):
    fit(sites, "y ~ accession + trial", analysis="blue")
    y, trials = PLOTS["height"].to_numpy(), dummies(PLOTS["trial"], SITES)
    designs = np.ones((len(y), 1)), trials, np.hstack([trials, dummies(PLOTS["accession"], NAMES[1:])])
    squares, df = [np.linalg.lstsq(x, y)[1][0] for x in designs], len(y) - 4 - N
    tests = view(sites, "blue_wald_tests").sort("position")
    assert tests["term"].to_list() == ["trial", "accession"]
    assert_allclose(tests["f_value"], -np.diff(squares) / [4, N - 1] / (squares[-1] / df), rtol=1e-6)
    assert_allclose(tests["denominator_df"], df, rtol=1e-6)
    assert view(sites, "blue_parameters")["estimate"].item() == pytest.approx(squares[-1] / df)


def test_blues_equal_generalized_least_squares(sites):
    blues = fit(sites, "y ~ accession + trial", "by(trial, ar1(row):ar1(col)) + nugget", analysis="blue")
    inverse = np.linalg.inv(errors_of(view(sites, "blue_parameters"), PLOTS))
    trials = dummies(PLOTS["trial"], SITES)
    x = np.hstack([dummies(PLOTS["accession"], NAMES), trials[:, 1:] - trials[:, :1]])
    variances = np.linalg.inv(x.T @ inverse @ x)
    expected = np.column_stack(
        [variances @ x.T @ inverse @ PLOTS["height"].to_numpy(), variances.diagonal() ** 0.5]
    )
    across = blues.filter(pl.col("environment").is_null()).sort("accession")
    assert_allclose(across.select("blue", "se"), expected[:N], rtol=1e-5)
    assert blues.drop_nulls(["environment", "blue"])["environment"].n_unique() == 5


def test_a_factor_analytic_fit_is_drawn_and_explained(sites):
    fit(sites, "y ~ trial + fa(location|accession, 2)", "ar1(row):ar1(col) + nugget")
    kinds = set(sites.plots("blup", trait="height", name="test"))
    assert {"correlations", "explained", "stability", "residuals-L0"} <= kinds
    methods = sites.explain("blup", trait="height", name="test")[0]["methods"]
    assert all(word in methods for word in ("factor-analytic", "2 factors", "autoregressive", "nugget"))
    # The factors' effects are the environments' values, less what is specific to each.
    parameters, found = view(sites, "blup_parameters"), view(sites, "factor_stability").sort("accession")
    loadings = (
        parameters.filter(parameter="loading").sort("level_1", "level_2")["estimate"].to_numpy().reshape(5, 2)
    )
    values = (
        view(sites, "environment_values").sort("environment", "accession")["value"].to_numpy().reshape(5, N)
    )
    sigma = covariance(parameters, "fa(location|accession, 2)", SITES)
    scores = loadings.T @ np.linalg.pinv(sigma, 1e-10) @ values
    assert_allclose(found["performance"], loadings[:, 0].mean() * scores[0], atol=1e-6)
    assert_allclose(found["rmsd"], np.abs(scores[1]) * np.sqrt(np.mean(loadings[:, 1] ** 2)), atol=1e-6)
    share = parameters.filter(pl.col("level_1").is_null(), parameter="share_explained")["estimate"].item()
    assert share == pytest.approx((loadings**2).sum() / np.trace(sigma))


def test_the_variogram_of_a_slope_grows_with_the_squared_distance():
    grid = np.tile(np.arange(20.0), (12, 1))
    grid[3, 4] = np.nan
    assert_allclose(variogram(grid)[:3, :4], np.tile([0, 0.5, 2, 4.5], (3, 1)))


def test_only_fits_of_the_same_data_and_fixed_terms_are_compared(sites):
    fit(sites, "y ~ trial + (1|accession) + (1|accession:location)", name="simple")
    fit(sites, "y ~ trial + us(location|accession)", name="full")
    rows = sites.run("compare", trait="height", blup_name=["full", "simple"]).sort("n_parameters")
    assert rows.select("n_parameters", "tested_against", "df").rows() == [(3, None, None), (16, "simple", 13)]
    assert rows["likelihood_ratio"][1] == pytest.approx(rows["aic"][0] - rows["aic"][1] + 26)
    for formula, problem in [
        ("y ~ trial + rain + (1|accession)", "rain"),
        ("sqrt(y) ~ trial + (1|accession)", "different values"),
    ]:
        fit(sites, formula)
        with pytest.raises(DataError, match=problem):
            sites.run("compare", trait="height", blup_name=["simple", "test"])


@pytest.mark.parametrize(
    ("small", "large", "is_nested"),
    [
        ("(1|g)", "(x|g)", True),
        ("(x||g)", "(x|g)", True),
        ("(x|g)", "(x + z||g)", False),
        ("(1|g) + (1|g:e)", "cs(e|g)", True),
        ("(1|g) + diag(e|g)", "cs(e|g)", False),
        ("(1|g) + diag(e|g)", "fa(e|g, 1)", True),
        ("(1|g) + fa(e|g, 1)", "fa(e|g, 1)", False),
        ("(1|g)", "diag(e|g)", False),
        ("fa(e|g, 2)", "fa(e|g, 1)", False),
        ("(1|accession)", "us(e|A(accession))", False),
        ("units", "by(trial, ar1(row))", True),
        ("by(trial)", "ar1(row):ar1(col)", False),
        ("ar1(row) + nugget", "ar1(row):ar1(col)", False),
        ("by(trial, ar1(row)) + nugget", "by(trial, ar1(row) + nugget)", True),
        ("known(v)", "by(trial) + known(v)", True),
        ("units", "units + known(v)", False),
        ("us(trait)", "ar1(row):us(trait) + nugget", True),
        ("ar1(row):us(trait)", "us(trait)", False),
    ],
)
def test_likelihood_ratios_need_nested_models(small, large, is_nested):
    if "|" in small:
        formulas = [parse_formula(f"y ~ {text}") for text in (small, large)]
        assert has_nested_terms(*formulas) == is_nested
        assert list(map(str, formulas)) == [f"y ~ {small}", f"y ~ {large}"]
    else:
        assert has_nested_errors(parse_residual(small), parse_residual(large)) == is_nested
        assert [str(parse_residual(text)) for text in (small, large)] == [small, large]


@pytest.mark.parametrize(
    ("options", "error", "facts"),
    [
        ({"formula": "y ~ dig(location|accession)"}, UsageError, "'diag'"),
        ({"formula": "y ~ fa(locaton|accession, 1)"}, DataError, "'location'"),
        ({"formula": "y ~ fa(location|accession, 3)"}, DataError, "fewer factors"),
        ({"formula": "y ~ (1|accession) + us(location|accession)"}, DataError, r"us\(location"),
        ({"formula": "y ~ (1|accession) + us(accession:trial|rep)"}, DataError, "limit"),
        ({"formula": "y ~ us(rain|accession)"}, DataError, r"factor\(rain\)"),
        ({"formula": "y ~ us(trait|accession)"}, UsageError, "several traits"),
        ({"formula": "height + dm ~ us(location|accession)"}, UsageError, r"us\(trait"),
        ({"formula": "y ~ (1|G(accession))"}, DataError, "genotypes"),
        ({"formula": "height + dm ~ (location|accession)"}, UsageError, r"us\(trait"),
        ({"formula": "height + dm ~ (1|accession)", "residual": "known(rain)"}, UsageError, "one trait"),
        (
            {"formula": "height + dm ~ (1|accession)", "residual": "by(trial, ar1(row))"},
            UsageError,
            "one trait",
        ),
        ({"formula": "log(y) ~ (1|accession)", "residual": "known(rain)"}, UsageError, "scale"),
        ({"formula": "y ~ (1|accession)", "residual": "known(location)"}, DataError, "'L0'"),
        ({"residual": "ar(row)"}, UsageError, "'ar1'"),
        ({"residual": "ar1(row):ar1(row)"}, UsageError, "col"),
        ({"residual": "by(trail)"}, DataError, "'trial'"),
        ({"residual": "by(trial)", "two_stage": True}, UsageError, "--two-stage"),
    ],
)
def test_mistakes_get_a_message_and_store_nothing(sites, options, error, facts):
    before = folder_state(sites.path)
    with pytest.raises(error, match=facts):
        sites.run("blup", trait="height", **options)
    assert folder_state(sites.path) == before


def test_a_trial_without_positions_keeps_its_plots(wh, tmp_path):
    is_placed = pl.col("trial") != "L0"
    plots = PLOTS.with_columns(pl.when(is_placed).then(pl.col("row", "col")))
    plots.write_csv(tmp_path / "plots.csv")
    wh.load(tmp_path / "plots.csv")
    for residual in ("by(trial, ar1(row):ar1(col))", "by(trial, ar1(row):ar1(col) + nugget)"):
        blups = fit(wh, "y ~ trial + (1|accession)", residual)
        parameters = view(wh, "variance_parameters")
        sigma, ones = covariance(parameters, "accession", [None]), np.ones((len(PLOTS), 1))
        x, errors = dummies(PLOTS["trial"], SITES), errors_of(parameters, PLOTS)
        dense = Dense(PLOTS["height"].to_numpy(), x, ones, PLOTS["accession"], sigma, np.eye(N), errors)
        dense.check(blups, np.full(5, 0.2), np.ones(1))
    assert "L0" in wh.notes.of("plots_without_position")
